#include "tests/simulation/cluster.h"

#include "handlers/base/containers.h"
#include "tests/simulation/accounts.h"
#include "tests/simulation/clock.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/mcm.h"
#include "tests/simulation/reclaims.h"
#include "tests/simulation/replicas.h"
#include "tests/simulation/seed_checks.h"

#define CORDON_ENTRY "[{'manager':'%s','operation':'Update','fieldsV1':{'f:spec':{'f:unschedulable':{}}}}]"

const char *const PLURALS[] = {"machines",
                               "machineclasses",
                               "configmaps",
                               "nodes",
                               "pods",
                               "secrets",
                               "events",
                               "namespaces",
                               "machinesets",
                               "machinedeployments",
                               "poddisruptionbudgets",
                               "clusters",
                               "managedresources",
                               "deployments",
                               "leases",
                               NULL};
GArray *changes[COLLECTION_COUNT];
GPtrArray *spaces;
Space *here;

static gint64 versions[2], uids; /* the second version is the target's */

/* The model hands out pointers to any state of an object, so it frees none but a Lease's. The leak check must not count
 * them. */
static void *keep(void *memory) {
    static GSList *kept;
    kept = g_slist_prepend(kept, memory);
    return kept->data;
}

bool cluster_is_in_target(Collection collection) {
    return collection == NODES || collection == PODS || collection == BUDGETS;
}

Space *cluster_add_space(const char *name) {
    Space *space = g_new0(Space, 1);
    g_strlcpy(space->name, name, sizeof space->name);
    for (Collection collection = 0; collection < COLLECTION_COUNT; collection++)
        space->stored[collection] = g_tree_new_full(text_compare, NULL, g_free, NULL);
    space->pods_by_node = g_tree_new_full(text_compare, NULL, g_free, NULL);
    g_ptr_array_add(spaces, space);
    return space;
}

Space *cluster_find_space(const char *name) {
    EACH (Space, space, spaces)
        if (g_str_equal(space->name, name))
            return space;
    return NULL;
}

void cluster_init(void) {
    for (Collection collection = 0; collection < COLLECTION_COUNT; collection++)
        changes[collection] = g_array_new(FALSE, FALSE, sizeof(Change));
    spaces = g_ptr_array_new();
    here = cluster_add_space(NAMESPACE);
}

const cJSON *cluster_get(Collection collection, const char *name) {
    return g_tree_lookup(here->stored[collection], name);
}

gint64 cluster_version(Collection collection) { return versions[cluster_is_in_target(collection)]; }

GPtrArray *cluster_list(Collection collection) {
    GPtrArray *all = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(here->stored[collection]); node; node = g_tree_node_next(node))
        g_ptr_array_add(all, g_tree_node_value(node));
    return all;
}

GPtrArray *cluster_list_pods(const char *node) {
    GPtrArray *pods = g_ptr_array_new();
    g_autofree char *prefix = g_strconcat(node, "/", NULL);
    for (GTreeNode *entry = g_tree_lower_bound(here->pods_by_node, prefix);
         entry && g_str_has_prefix(g_tree_node_key(entry), prefix); entry = g_tree_node_next(entry))
        g_ptr_array_add(pods, g_tree_node_value(entry));
    return pods;
}

static char *index_key_of(const cJSON *pod) {
    return g_strconcat(text_at(pod, "spec", "nodeName"), "/", name_of(pod), NULL);
}

static void index_pod(const cJSON *old, cJSON *now) {
    g_autofree char *old_key = index_key_of(old);
    g_tree_remove(here->pods_by_node, old_key);
    if (now)
        g_tree_insert(here->pods_by_node, index_key_of(now), now);
}

/* Takes `now`, which may be NULL. */
static void commit(Change change, cJSON *now) {
    Collection collection = change.collection;
    change.now = now;
    change.version = ++versions[cluster_is_in_target(collection)];
    change.time = clock_now();
    change.space = here;
    if (now) {
        json_set_text(now, integer_format(change.version).text, "metadata", "resourceVersion");
        document_sort(now);
        g_tree_insert(here->stored[collection], g_strdup(name_of(now)), now);
    } else {
        g_tree_remove(here->stored[collection], name_of(change.old));
    }
    if (collection == PODS)
        index_pod(change.old, now);
    bool is_first = here == spaces->pdata[0]; /* only that has VMs and an MCM */
    if (is_first)
        accounts_check_change(&change);
    if (collection == LEASES) {
        cJSON_Delete((cJSON *)change.old);
        return;
    }
    keep(now);
    if (here->shoot)
        seed_check_change(&change);
    if (is_first) {
        invariants_check_change(&change);
        reclaims_check_change(&change);
        mcm_notice(&change);
    }
    g_array_append_val(changes[collection], change);
    clock_notify(changes);
}

static void raise_generation(cJSON *object) {
    cJSON *generation = at(object, "metadata", "generation");
    cJSON_SetNumberValue(generation, generation->valuedouble + 1);
}

static bool has_same_content(const cJSON *a, const cJSON *b) {
    for (const cJSON *member = a->child; member; member = member->next)
        if (!g_str_equal(member->string, "metadata") && !cJSON_Compare(member, at(b, member->string), true))
            return false;
    return cJSON_GetArraySize(a) == cJSON_GetArraySize(b);
}

static void set_system_fields(Collection collection, cJSON *object, const cJSON *old) {
    g_autoptr(cJSON) fresh = old ? NULL
                                 : document_new("{'uid':'uid-%" G_GINT64_FORMAT "','creationTimestamp':'%s',"
                                                "'generation':1,'namespace':'%s'}",
                                                ++uids, time_format(clock_wall()).text, here->name);
    for (const char *const *key =
             KEYS("uid", "creationTimestamp", "deletionTimestamp", "generation", "namespace", "resourceVersion");
         *key; key++)
        document_put(at(object, "metadata"), *key, at(old ? at(old, "metadata") : fresh, *key));
    if (collection == NODES || collection == NAMESPACES || collection == CLUSTERS)
        document_put(at(object, "metadata"), "namespace", NULL);
    if (old || collection == MACHINES)
        document_put(object, "status", at(old, "status"));
}

static void note_cordon_owner(cJSON *node, const cJSON *old, const Writer *writer) {
    if (is_cordoned(node) == is_cordoned(old))
        return;
    g_autoptr(cJSON) entries = is_cordoned(node) ? document_new(CORDON_ENTRY, writer->manager) : NULL;
    document_put(at(node, "metadata"), "managedFields", entries);
}

static cJSON *with_status_of(cJSON *object, const cJSON *old) {
    cJSON *result = cJSON_Duplicate(old, true);
    document_put(result, "status", at(object, "status"));
    cJSON_Delete(object);
    return result;
}

const cJSON *cluster_write(Collection collection, cJSON *object, bool is_status, const Writer *writer) {
    const cJSON *old = cluster_get(collection, name_of(object));
    Change change = {.collection = collection, .old = old, .writer = writer};
    if (is_status) {
        object = with_status_of(object, old);
    } else {
        set_system_fields(collection, object, old);
        if (collection == NODES)
            note_cordon_owner(object, old, writer);
        document_sort(object);
        change.was_reviewed = replicas_review(collection, object, old, writer);
        if (old && !has_same_content(object, old))
            raise_generation(object);
    }
    if (writer->is_dry_run || cJSON_Compare(object, old, true))
        return keep(object);
    bool is_gone = is_deleting(object) && !cJSON_GetArraySize(at(object, "metadata", "finalizers"));
    commit(change, is_gone ? NULL : object);
    return is_gone ? keep(object) : object;
}

void cluster_patch(Collection collection, const char *name, cJSON *patch, const Writer *writer) {
    cJSON *object = cJSON_Duplicate(cluster_get(collection, name), true);
    if (object) {
        document_merge(object, patch);
        cluster_write(collection, object, at(patch, "status") != NULL, writer);
    }
    cJSON_Delete(patch);
}

void cluster_delete(Collection collection, const char *name, const Writer *writer) {
    const cJSON *old = cluster_get(collection, name);
    if (!old || is_deleting(old))
        return;
    cJSON *now = cJSON_GetArraySize(at(old, "metadata", "finalizers")) ? cJSON_Duplicate(old, true) : NULL;
    if (now) {
        json_set_text(now, time_format(clock_wall()).text, "metadata", "deletionTimestamp");
        raise_generation(now);
    }
    commit((Change){.collection = collection, .old = old, .writer = writer}, now);
}

void cluster_strip_finalizers(Collection collection, const char *name, const Writer *writer) {
    cluster_patch(collection, name, document_new("{'metadata':{'finalizers':null}}"), writer);
}

void cluster_purge(Collection collection, const char *name, const Writer *writer) {
    cluster_delete(collection, name, writer);
    cluster_strip_finalizers(collection, name, writer);
}

struct Backup {
    GPtrArray *objects[COLLECTION_COUNT];
    gint64 version;
};

Backup *cluster_back_up(void) {
    Backup *backup = g_new0(Backup, 1);
    backup->version = versions[0];
    for (Collection collection = 0; collection < COLLECTION_COUNT; collection++)
        backup->objects[collection] = cluster_list(collection);
    for (guint i = 0; i < backup->objects[LEASES]->len; i++)
        backup->objects[LEASES]->pdata[i] = cJSON_Duplicate(backup->objects[LEASES]->pdata[i], true);
    return keep(backup);
}

void cluster_roll_back(const Backup *backup) {
    versions[0] = backup->version;
    keep(cluster_list(LEASES));
    for (Collection collection = 0; collection < COLLECTION_COUNT; collection++) {
        if (cluster_is_in_target(collection))
            continue;
        g_tree_remove_all(here->stored[collection]);
        g_array_set_size(changes[collection], 0);
        for (guint i = 0; i < backup->objects[collection]->len; i++) {
            cJSON *object = backup->objects[collection]->pdata[i];
            g_tree_insert(here->stored[collection], g_strdup(name_of(object)), object);
        }
    }
}
