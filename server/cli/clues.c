#include "server/cli/clues.h"

#include "handlers/objects/class_secrets.h"

void clues_clear(Clues *clues) {
    g_clear_pointer(&clues->secrets, g_hash_table_unref);
    g_clear_pointer(&clues->budgets, g_ptr_array_unref);
    g_clear_pointer(&clues->losses, g_hash_table_unref);
}

/* The Secrets of one name: first in one namespace, then in all. */
typedef struct {
    Store *found;
    char *namespace; /* "" for all */
} Namesakes;

static void namesakes_free(void *data) {
    Namesakes *namesakes = data;
    store_free(namesakes->found);
    g_free(namesakes->namespace);
    g_free(namesakes);
}

/* Gardener gives the credentials the same name in every shoot, so a whole seed takes two requests. */
static bool is_missing(Clues *clues, const char *namespace, const char *name) {
    if (clues->secrets_refused)
        return false;
    if (!clues->secrets)
        clues->secrets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, namesakes_free);
    Namesakes *namesakes = g_hash_table_lookup(clues->secrets, name);
    if (!namesakes || (*namesakes->namespace && !g_str_equal(namesakes->namespace, namespace))) {
        const char *scope = namesakes && text_is_object_name(name) ? "" : namespace;
        namesakes = g_memdup2(&(Namesakes){store_new(NO_INDEXES, NULL, NULL), g_strdup(scope)}, sizeof(Namesakes));
        g_hash_table_replace(clues->secrets, g_strdup(name), namesakes);
        g_autoptr(GError) error = NULL;
        if (!store_fill(namesakes->found, clues->scene->clusters->control, QUERY(KIND_SECRET, scope, name), &error)) {
            remarks_add_gap(&clues->scene->remarks, "Secrets", error);
            clues->secrets_refused = true;
            return false;
        }
    }
    g_autoptr(Object) secret = store_get(namesakes->found, namespace, name);
    return !secret;
}

/* Once there is a VM, its userData is missed only in the deletion, which then gets a stand-in. */
char *clues_missing_secret(Clues *clues, const Machine *machine, const MachineClass *class) {
    const char *namespace = class->meta.namespace;
    g_auto(ClassSecrets) secrets = class_secrets_of(class->content, namespace);
    if (secrets.credentials && is_missing(clues, namespace, secrets.credentials))
        return g_strdup(secrets.credentials);
    if (secrets.user_data && !*machine->provider_id && is_missing(clues, namespace, secrets.user_data))
        return g_strdup(secrets.user_data);
    return NULL;
}

void clues_add_drain(Clues *clues, KubeClient *target, Symptoms *symptoms) {
    g_autoptr(GError) no_budgets = NULL, no_pods = NULL;
    if (!clues->budgets_asked)
        clues->budgets = kube_list(target, QUERY(KIND_BUDGET), &no_budgets);
    clues->budgets_asked = true;
    symptoms->budgets = clues->budgets;
    g_autofree char *on_node = g_strconcat("spec.nodeName=", symptoms->node->meta.name, NULL);
    if (!clues->pods_refused && diagnosis_needs_pods(symptoms))
        symptoms->pods = kube_list(target, QUERY(KIND_POD, .fields = on_node), &no_pods);
    clues->pods_refused |= no_pods != NULL;
    if (no_budgets)
        remarks_add_gap(&clues->scene->remarks, "disruption budgets", no_budgets);
    if (no_pods)
        remarks_add_gap(&clues->scene->remarks, "pods", no_pods);
}

static void note_loss(void *losses, void *view) {
    g_autoptr(WholeObject) event = view;
    g_hash_table_replace(losses, json_string(json_at(json_trusted(event->json), "involvedObject", "uid")),
                         g_memdup2(&event->meta.created_at, sizeof event->meta.created_at));
}

gint64 clues_class_lost_at(Clues *clues, const Machine *machine) {
    if (!clues->losses) {
        g_autofree char *selector =
            g_strconcat("source=" KEEPER_NAME ",reason=", reason_name(REASON_CLASS_MISSING), NULL);
        g_autoptr(GError) error = NULL;
        clues->losses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        if (!kube_list_each(clues->scene->clusters->control,
                            QUERY(KIND_EVENT, clues->scene->namespace, .fields = selector, .parse = whole_object_parse),
                            note_loss, clues->losses, NULL, &error))
            remarks_add_gap(&clues->scene->remarks, "Events", error);
    }
    const gint64 *time = g_hash_table_lookup(clues->losses, machine->meta.uid);
    return time ? *time : 0;
}
