#include "server/cli/scene.h"

#include "handlers/reconcile/standing.h"
#include "server/cli/output.h"

static void instance_free(void *data) {
    Instance *instance = data;
    object_unref(instance->lease);
    g_ptr_array_unref(instance->storage);
    g_free(instance);
}

static void forget(Scene *scene) {
    g_clear_pointer(&scene->shoots, g_hash_table_unref);
    g_clear_pointer(&scene->instances, g_ptr_array_unref);
    g_clear_pointer(&scene->absent, instance_free);
    g_clear_pointer(&scene->texts, g_string_chunk_free);
    remarks_clear(&scene->remarks);
}

bool scene_open(Scene *scene, const Options *options, GError **error) {
    *scene = (Scene){.options = options, .clusters = clusters_open(options, error)};
    if (!scene->clusters)
        return false;
    scene->namespace = scene->clusters->policy.namespace;
    scene->sources = sources_new(options->watch);
    scene->leases = leases_new(scene->clusters->control);
    return true;
}

void scene_clear(Scene *scene) {
    if (!scene->clusters)
        return;
    forget(scene);
    clusters_stop(scene->clusters);
    sources_free(scene->sources);
    leases_free(scene->leases);
    clusters_free(scene->clusters);
}

static Instance *instance_new(Scene *scene, const Lease *lease) {
    Instance *instance = g_new(Instance, 1);
    Json description = json_trusted(lease ? lease->description : "");
    *instance = (Instance){.lease = object_ref(lease),
                           .description = description,
                           .health = description_health(description),
                           .options = *scene->options};
    instance->options.storage = instance->storage = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GError) error = NULL;
    if (lease && !description_follow(description, &instance->options, scene->texts, &error)) {
        remarks_add(&scene->remarks, REMARK_WARNING, NULL, "the settings on Lease %s/" KEEPER_NAME " are left out: %s",
                    lease->meta.namespace, error->message);
        instance->options = *scene->options;
    }
    const char *state = lease ? lease->meta.namespace : scene->clusters->policy.state_namespace;
    instance->policy = instance->options.policy;
    instance->policy.namespace = scene->namespace;
    instance->policy.own_namespace = instance->policy.state_namespace = state;
    instance->policy.record_namespace = instance->options.record_namespace ? instance->options.record_namespace : state;
    return instance;
}

/* Whoever may not look everywhere still finds an instance that is in the namespace itself. */
static bool find_leases(Scene *scene, Store *found, GError **error) {
    KubeClient *control = scene->clusters->control;
    const char *only = scene->options->state_namespace;
    g_autoptr(GError) everywhere = NULL, here = NULL;
    if (store_fill(found, control, QUERY(KIND_LEASE, only, KEEPER_NAME), &everywhere))
        return true;
    if (!kube_error_is_refusal(everywhere)) {
        g_propagate_error(error, g_steal_pointer(&everywhere));
        return false;
    }
    const char *namespace = only ? only : scene->clusters->policy.state_namespace;
    store_fill(found, control, QUERY(KIND_LEASE, namespace, KEEPER_NAME), &here);
    g_autoptr(Lease) lease = store_get(found, namespace, KEEPER_NAME);
    if (!lease || !*scene->namespace)
        remarks_add_gap(&scene->remarks, "the instance's settings", here ? here : everywhere);
    return true;
}

bool scene_look(Scene *scene, GError **error) {
    const KubeConfig *config = scene->clusters->control_config;
    g_autofree char *text = g_strconcat("Looking for mcm-keeper in ", config->server, NULL);
    if (!scene->instances && !config->exec.arguments) /* a plugin may prompt */
        output_progress(text);
    forget(scene);
    scene->texts = g_string_chunk_new(256);
    scene->instances = g_ptr_array_new_with_free_func(instance_free);
    scene->shoots = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    scene->absent = instance_new(scene, NULL);
    g_autoptr(Store) found = store_new(NO_INDEXES, NULL, NULL);
    bool answered = find_leases(scene, found, error);
    output_progress(NULL);
    g_autoptr(GPtrArray) leases = store_all(found);
    for (guint i = 0; i < leases->len; i++) {
        const Lease *lease = leases->pdata[i];
        Json description = json_trusted(lease->description);
        bool is_of_interest =
            !*scene->namespace || !description.start || description_covers(description, scene->namespace);
        if (is_of_interest)
            g_ptr_array_add(scene->instances, instance_new(scene, lease));
    }
    return answered;
}

static bool serves(const Scene *scene, const Instance *instance, const char *namespace) {
    if (instance->description.start)
        return description_covers(instance->description, namespace);
    return scene->options->state_namespace || g_str_equal(instance->lease->meta.namespace, namespace);
}

const WatchedLease *scene_mcm(Scene *scene, const Instance *instance, const char *namespace) {
    const char *name = instance->policy.mcm_lease;
    return name ? leases_add(scene->leases, namespace, name, NULL) : NULL;
}

void scene_expect(Scene *scene, const char *namespace) {
    bool is_served = false;
    for (guint i = 0; i < scene->instances->len; i++) {
        Instance *instance = scene->instances->pdata[i];
        if (!serves(scene, instance, namespace))
            continue;
        is_served = true;
        if (!instance->watched)
            instance->watched =
                leases_add(scene->leases, instance->lease->meta.namespace, KEEPER_NAME, instance->lease);
        scene_mcm(scene, instance, namespace);
    }
    if (!is_served)
        scene_mcm(scene, scene->absent, namespace);
}

void scene_wait(Scene *scene) {
    leases_wait(scene->leases);
    for (guint i = 0; i < scene->instances->len; i++) {
        Instance *instance = scene->instances->pdata[i];
        if (instance->watched && instance->watched->lease)
            instance->health = description_health(json_trusted(instance->watched->lease->description));
    }
}

KeeperState instance_state(const Instance *instance) {
    if (instance->watched && leases_state(instance->watched) == MCM_DOWN)
        return KEEPER_IS_DOWN;
    if (instance->policy.observe)
        return KEEPER_OBSERVES;
    return instance->lease ? KEEPER_ENFORCES : KEEPER_NOT_FOUND;
}

/* Whoever may not read the namespace gets the instance's own mode, and is told so. */
static Mode mode_in(Scene *scene, const Instance *instance, const char *namespace) {
    g_autoptr(GError) error = NULL;
    Store *namespaces =
        sources_get(scene->sources, scene->clusters->control, QUERY(KIND_NAMESPACE, .name = scene->namespace), &error);
    g_autoptr(Namespace) found = namespaces ? store_get(namespaces, "", namespace) : NULL;
    if (!namespaces)
        remarks_add_gap(&scene->remarks, "the label " LABEL_MODE, error);
    return mode_by_label(found ? found->mode : "", &instance->policy);
}

static Json latest_description(const Instance *instance) {
    const Lease *renewed = instance->watched ? instance->watched->lease : NULL;
    return renewed ? json_trusted(renewed->description) : instance->description;
}

static bool leaves_alone(const Instance *instance, const char *namespace) {
    return instance->policy.seed && description_health_in(latest_description(instance), namespace, false).is_unserved;
}

/* The copy borrows from the instance. */
static const Instance *in_shoot(Scene *scene, const Instance *instance, const char *namespace) {
    Instance *copy = g_hash_table_lookup(scene->shoots, namespace);
    if (!copy) {
        Mode mode = leaves_alone(instance, namespace) ? MODE_OFF : mode_in(scene, instance, namespace);
        if (description_health_in(latest_description(instance), namespace, false).is_lowered)
            mode = MIN(mode, MODE_OBSERVE);
        copy = g_memdup2(instance, sizeof *instance);
        copy->policy.state_namespace = g_string_chunk_insert(scene->texts, namespace);
        copy->policy.observe = mode != MODE_ENFORCE;
        copy->options.mode = mode_name(mode);
        copy->health = description_health_in(latest_description(instance), namespace, mode == MODE_ENFORCE);
        copy->health.is_unserved = mode == MODE_OFF;
        g_hash_table_insert(scene->shoots, (char *)copy->policy.state_namespace, copy);
    }
    return copy;
}

/* One that is alive comes first, and then one that serves this namespace alone. */
const Instance *scene_instance(Scene *scene, const char *namespace) {
    const Instance *best = scene->absent;
    int best_rank = -1;
    for (guint i = 0; i < scene->instances->len; i++) {
        const Instance *instance = scene->instances->pdata[i];
        if (!serves(scene, instance, namespace))
            continue;
        int rank = 2 * (instance_state(instance) != KEEPER_IS_DOWN) +
                   !json_is(json_get(instance->description, "namespace"), "");
        if (leaves_alone(instance, namespace))
            rank = -1;
        if (best == scene->absent || rank > best_rank) {
            best = instance;
            best_rank = rank;
        }
    }
    return best->policy.seed && *namespace ? in_shoot(scene, best, namespace) : best;
}

/* One client serves both roles of one cluster, so that an exec plugin runs once. */
Target scene_target(const Scene *scene, const Instance *instance) {
    const Clusters *clusters = scene->clusters;
    TargetPlace place = instance->health.target;
    bool is_described = instance->description.start != NULL;
    if (scene->options->target_kubeconfig || scene->options->target_context)
        return (Target){.client = clusters->target,
                        .is_the_instances = is_described ? place != TARGET_IS_NONE : clusters->target != NULL};
    if (is_described)
        return (Target){.client = place == TARGET_IS_CONTROL ? clusters->control : NULL,
                        .is_the_instances = place != TARGET_IS_NONE};
    return (Target){.client = clusters->target ? clusters->control : NULL,
                    .is_the_instances = clusters->target != NULL,
                    .is_assumed = true};
}

static void remark_on_instance(Remarks *remarks, const Instance *instance, const char *where) {
    KeeperState state = instance_state(instance);
    if (instance->health.is_unserved) {
        remarks_add(remarks, REMARK_NOTE, where, "the seed's mcm-keeper " LEAVES_IT_ALONE);
        return;
    }
    if (state == KEEPER_NOT_FOUND)
        remarks_add(remarks, REMARK_NOTE, where,
                    "no mcm-keeper was found, so the flags of this command stand in for its own");
    if (state == KEEPER_OBSERVES)
        remarks_add(remarks, REMARK_NOTE, where, "mcm-keeper only observes, and takes no step");
    if (state == KEEPER_IS_DOWN) {
        remarks_add(remarks, REMARK_WARNING, where,
                    "no replica of mcm-keeper is alive: its Lease is not being renewed");
        return;
    }
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++)
        if (instance->health.reach[webhook] == REACH_NO)
            remarks_add(remarks, REMARK_WARNING, where, "the webhook %s is not being called", WEBHOOK_NAMES[webhook]);
    if (instance->health.target != TARGET_IS_NONE && !instance->health.watches_nodes && !instance->health.is_resting)
        remarks_add(remarks, REMARK_WARNING, where, "mcm-keeper cannot watch the Nodes");
}

void scene_remark_on(Scene *scene, const char *namespace) {
    const Instance *instance = scene_instance(scene, namespace);
    const char *where = *scene->namespace ? NULL : namespace;
    remark_on_instance(&scene->remarks, instance, where);
    const WatchedLease *mcm = scene_mcm(scene, instance, namespace);
    if (mcm && mcm->fault)
        remarks_add_gap(&scene->remarks, "MCM's Leases", mcm->fault);
    else if (mcm && !mcm->lease)
        remarks_add(&scene->remarks, REMARK_NOTE, where, "MCM has no Lease %s, so it counts as stopped", mcm->name);
    else if (mcm && leases_state(mcm) == MCM_DOWN && !instance->health.is_resting)
        remarks_add(&scene->remarks, REMARK_WARNING, where, "MCM is not renewing its Lease %s", mcm->name);
    if (target_is_unseen(scene_target(scene, instance)))
        remarks_add(&scene->remarks, REMARK_WARNING, where, "Nodes are left out: " NAME_THE_TARGET);
}

bool scene_check_namespace(const Scene *scene, GError **error) {
    g_autoptr(Object) namespace = NULL;
    if (!*scene->namespace ||
        !kube_get(scene->clusters->control, QUERY(KIND_NAMESPACE, .name = scene->namespace), &namespace, NULL))
        return true;
    return namespace || fail(error, "namespace \"%s\" does not exist", scene->namespace);
}
