#include "server/cli/context.h"

#include "server/cli/output.h"

static void instance_free(void *data) {
    Instance *instance = data;
    object_unref(instance->lease);
    g_ptr_array_unref(instance->storage);
    g_free(instance);
}

static void forget(CliContext *context) {
    g_clear_pointer(&context->shoots, g_hash_table_unref);
    g_clear_pointer(&context->instances, g_ptr_array_unref);
    g_clear_pointer(&context->absent, instance_free);
    g_clear_pointer(&context->texts, g_string_chunk_free);
    warnings_clear(&context->warnings);
}

bool cli_context_open(CliContext *context, const Options *options, GError **error) {
    *context = (CliContext){.options = options, .clusters = clusters_open(options, error)};
    if (!context->clusters)
        return false;
    context->namespace = context->clusters->policy.namespace;
    context->sources = sources_new(options->watch);
    context->leases = lease_wait_new();
    return true;
}

void cli_context_clear(CliContext *context) {
    if (!context->clusters)
        return;
    forget(context);
    clusters_stop(context->clusters);
    sources_free(context->sources);
    g_tree_unref(context->leases);
    clusters_free(context->clusters);
}

static Instance *instance_new(CliContext *context, const Lease *lease) {
    Instance *instance = g_new(Instance, 1);
    Json description = json_trusted(lease ? lease->description : "");
    *instance = (Instance){.lease = object_ref(lease),
                           .description = description,
                           .health = description_health(description),
                           .options = *context->options};
    instance->options.storage = instance->storage = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GError) error = NULL;
    if (lease && !description_follow(description, &instance->options, context->texts, &error)) {
        warnings_add(&context->warnings, LEVEL_UNSEEN, NULL,
                     "the settings on Lease %s/" KEEPER_NAME " are left out: %s", lease->meta.namespace,
                     error->message);
        instance->options = *context->options;
    }
    const char *state = lease ? lease->meta.namespace : context->clusters->policy.state_namespace;
    instance->policy = instance->options.policy;
    instance->mode = mode_by_label("", &instance->policy);
    instance->policy.namespace = context->namespace;
    instance->policy.own_namespace = instance->policy.state_namespace = state;
    instance->policy.record_namespace = instance->options.record_namespace ? instance->options.record_namespace : state;
    return instance;
}

/* Whoever may not look everywhere still finds an instance that is in the namespace itself. */
static bool find_leases(CliContext *context, Store *found, GError **error) {
    KubeClient *control = context->clusters->control;
    const char *only = context->options->state_namespace;
    g_autoptr(GError) everywhere = NULL, here = NULL;
    if (kube_fill(control, QUERY(KIND_LEASE, only, KEEPER_NAME), found, &everywhere))
        return true;
    if (!kube_error_is_refusal(everywhere))
        return pass_on(&everywhere, error);
    const char *namespace = only ? only : context->clusters->policy.state_namespace;
    kube_fill(control, QUERY(KIND_LEASE, namespace, KEEPER_NAME), found, &here);
    g_autoptr(Lease) lease = store_get(found, namespace, KEEPER_NAME);
    if (!lease || !*context->namespace)
        warnings_add_unreadable(&context->warnings, "the instance's settings", here ? here : everywhere);
    return true;
}

bool cli_context_find_instances(CliContext *context, GError **error) {
    const KubeConfig *config = context->clusters->control_config;
    g_autofree char *text = g_strconcat("Looking for mcm-keeper in ", config->server, NULL);
    if (!context->instances && !config->exec.arguments) /* a plugin may prompt */
        output_progress(text);
    forget(context);
    context->texts = g_string_chunk_new(256);
    context->instances = g_ptr_array_new_with_free_func(instance_free);
    context->shoots = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    context->absent = instance_new(context, NULL);
    g_autoptr(Store) found = store_new(NO_INDEXES, NULL, NULL);
    bool answered = find_leases(context, found, error);
    output_progress(NULL);
    EACH_OF (const Lease, lease, store_all(found)) {
        Json description = json_trusted(lease->description);
        if (description.start && (!*context->namespace || description_covers(description, context->namespace)))
            g_ptr_array_add(context->instances, instance_new(context, lease));
    }
    return answered;
}

McmLiveness *cli_context_mcm(CliContext *context, const Instance *instance, const char *namespace) {
    const char *name = instance->policy.mcm_lease;
    return name ? lease_wait_add(context->leases, namespace, name) : NULL;
}

McmLiveness *cli_context_manager(CliContext *context, const Instance *instance, const char *namespace) {
    const char *name = instance->policy.mcm_manager_lease;
    return name ? lease_wait_add(context->leases, namespace, name) : NULL;
}

static void expect_mcm(CliContext *context, const Instance *instance, const char *namespace, bool has_pools) {
    cli_context_mcm(context, instance, namespace);
    if (has_pools)
        cli_context_manager(context, instance, namespace);
}

void cli_context_expect(CliContext *context, const char *namespace, bool has_pools) {
    bool is_served = false;
    EACH (Instance, instance, context->instances) {
        if (!description_covers(instance->description, namespace))
            continue;
        is_served = true;
        if (!instance->liveness)
            instance->liveness = lease_wait_add(context->leases, instance->lease->meta.namespace, KEEPER_NAME);
        expect_mcm(context, instance, namespace, has_pools);
    }
    if (!is_served)
        expect_mcm(context, context->absent, namespace, has_pools);
}

void cli_context_wait(CliContext *context) {
    lease_wait_run(context->leases, context->clusters->control);
    EACH (Instance, instance, context->instances)
        if (instance->liveness && instance->liveness->lease)
            instance->health = description_health(json_trusted(instance->liveness->lease->description));
}

KeeperState instance_state(const Instance *instance) {
    if (instance->liveness && mcm_liveness_state(instance->liveness) == MCM_DOWN)
        return KEEPER_IS_DOWN;
    if (instance->mode != MODE_ENFORCE)
        return KEEPER_OBSERVES;
    return instance->lease ? KEEPER_ENFORCES : KEEPER_NOT_FOUND;
}

/* Whoever may not read the namespace gets the instance's own mode, and is told so. */
static Mode mode_in(CliContext *context, const Instance *instance, const char *namespace) {
    g_autoptr(GError) error = NULL;
    Store *namespaces = sources_get(context->sources, context->clusters->control,
                                    QUERY(KIND_NAMESPACE, .name = context->namespace), &error);
    g_autoptr(Namespace) found = store_get(namespaces, "", namespace);
    if (!namespaces)
        warnings_add_unreadable(&context->warnings, "the label " LABEL_MODE, error);
    return mode_by_label(found ? found->mode : "", &instance->policy);
}

static Json latest_description(const Instance *instance) {
    const Lease *renewed = instance->liveness ? instance->liveness->lease : NULL;
    return renewed ? json_trusted(renewed->description) : instance->description;
}

FindingsState instance_findings(const Instance *instance, const char *namespace) {
    bool is_alive = instance->liveness && mcm_liveness_state(instance->liveness) == MCM_ALIVE;
    return is_alive && instance->mode == MODE_ENFORCE ? description_findings(latest_description(instance), namespace)
                                                      : FINDINGS_UNTOLD;
}

static bool leaves_alone(const Instance *instance, const char *namespace) {
    return instance->policy.seed && description_health_in(latest_description(instance), namespace, false).is_unserved;
}

/* The copy borrows from the instance. */
static const Instance *in_shoot(CliContext *context, const Instance *instance, const char *namespace) {
    Instance *copy = g_hash_table_lookup(context->shoots, namespace);
    if (!copy) {
        Mode mode = leaves_alone(instance, namespace) ? MODE_OFF : mode_in(context, instance, namespace);
        if (description_health_in(latest_description(instance), namespace, false).is_lowered)
            mode = MIN(mode, MODE_OBSERVE);
        copy = g_memdup2(instance, sizeof *instance);
        copy->policy.state_namespace = g_string_chunk_insert(context->texts, namespace);
        copy->mode = mode;
        copy->health = description_health_in(latest_description(instance), namespace, mode == MODE_ENFORCE);
        copy->health.is_unserved = mode == MODE_OFF;
        g_hash_table_insert(context->shoots, (char *)copy->policy.state_namespace, copy);
    }
    return copy;
}

/* One that is alive comes first, and then one that serves this namespace alone. */
const Instance *cli_context_instance(CliContext *context, const char *namespace) {
    const Instance *best = context->absent;
    int best_rank = -1;
    EACH (const Instance, instance, context->instances) {
        if (!description_covers(instance->description, namespace))
            continue;
        int rank = 2 * (instance_state(instance) != KEEPER_IS_DOWN) +
                   !json_is(json_get(instance->description, "namespace"), "");
        if (leaves_alone(instance, namespace))
            rank = -1;
        if (best == context->absent || rank > best_rank) {
            best = instance;
            best_rank = rank;
        }
    }
    return best->policy.seed && *namespace ? in_shoot(context, best, namespace) : best;
}

/* One client serves both roles of one cluster, so that an exec plugin runs once. */
Target cli_context_target(CliContext *context, const char *namespace) {
    Clusters *clusters = context->clusters;
    const Instance *instance = cli_context_instance(context, namespace);
    TargetPlace place = instance->health.target;
    if (context->options->target_kubeconfig || context->options->target_context) {
        g_autoptr(GError) error = NULL;
        KubeClient *client = clusters_target_of(clusters, context->options, namespace, &error);
        if (error)
            warnings_add_unreadable(&context->warnings, "the Nodes of some namespaces", error);
        return (Target){client, .is_the_instances = instance->lease ? place != TARGET_IS_NONE : client || error};
    }
    if (instance->lease)
        return (Target){.client = place == TARGET_IS_CONTROL ? clusters->control : NULL,
                        .is_the_instances = place != TARGET_IS_NONE};
    return (Target){.client = clusters->target ? clusters->control : NULL,
                    .is_the_instances = clusters->target != NULL,
                    .is_assumed = true};
}

static void warn_about_instance(Warnings *warnings, const Instance *instance, const char *where, bool needs_nodes) {
    KeeperState state = instance_state(instance);
    if (instance->health.is_unserved) {
        warnings_add(warnings, LEVEL_NOTE, where, "the seed's mcm-keeper " LEAVES_IT_ALONE);
        return;
    }
    if (state == KEEPER_NOT_FOUND)
        warnings_add(warnings, LEVEL_NOTE, where,
                     "no mcm-keeper was found, so the flags of this command stand in for its own");
    if (state == KEEPER_OBSERVES)
        warnings_add(warnings, LEVEL_NOTE, where, "mcm-keeper only observes, and takes no step");
    if (state == KEEPER_IS_DOWN) {
        warnings_add(warnings, LEVEL_FAULT, where, "no replica of mcm-keeper is alive: its Lease is not being renewed");
        return;
    }
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++)
        if (instance->health.reach[webhook] == REACH_NO)
            warnings_add(warnings, LEVEL_FAULT, where, "the webhook %s is not being called", WEBHOOK_NAMES[webhook]);
    if (needs_nodes && instance->health.target != TARGET_IS_NONE && !instance->health.watches_nodes)
        warnings_add(warnings, LEVEL_FAULT, where, "mcm-keeper cannot watch the Nodes");
    if (instance->health.lacks_pools)
        warnings_add(warnings, LEVEL_FAULT, NULL, "mcm-keeper " CANNOT_WATCH_POOLS);
}

static void warn_about_lease(Warnings *warnings, McmLiveness *mcm, const char *where, bool is_needed) {
    if (mcm && mcm->fault)
        warnings_add_unreadable(warnings, "MCM's Leases", mcm->fault);
    else if (mcm && !mcm->lease)
        warnings_add(warnings, is_needed ? LEVEL_FAULT : LEVEL_NOTE, where,
                     "MCM has no Lease %s, so it counts as stopped", mcm->name);
    else if (mcm && mcm_liveness_state(mcm) == MCM_DOWN && is_needed)
        warnings_add(warnings, LEVEL_FAULT, where, "MCM is not renewing its Lease %s", mcm->name);
}

void cli_context_warn_about(CliContext *context, const char *namespace, bool needs_mcm, bool has_pools) {
    const Instance *instance = cli_context_instance(context, namespace);
    const char *where = *context->namespace ? NULL : namespace;
    bool is_awake = !instance->health.is_resting;
    warn_about_instance(&context->warnings, instance, where, is_awake && (needs_mcm || !has_pools));
    warn_about_lease(&context->warnings, cli_context_mcm(context, instance, namespace), where, is_awake && needs_mcm);
    if (has_pools)
        warn_about_lease(&context->warnings, cli_context_manager(context, instance, namespace), where,
                         is_awake && needs_mcm);
    /* The leader's Events say whether anything is wrong with a Node, but not all that there is to say of one Machine.
     */
    bool leader_tells = !context->options->machine && instance->health.watches_nodes &&
                        instance_findings(instance, namespace) != FINDINGS_UNTOLD;
    bool has_no_way = !instance->lease && !*context->namespace && !context->options->target_kubeconfig &&
                      !context->options->target_context;
    if (needs_mcm && (has_no_way || (!leader_tells && target_is_unseen(cli_context_target(context, namespace)))))
        warnings_add(&context->warnings, LEVEL_UNSEEN, where, "Nodes are left out: " NAME_THE_TARGET);
}

bool cli_context_check_enforces(CliContext *context, const char *task, GError **error) {
    switch (instance_state(cli_context_instance(context, context->namespace))) {
    case KEEPER_NOT_FOUND:
        return fail(error, "no mcm-keeper was found that serves namespace %s, and %s needs one", context->namespace,
                    task);
    case KEEPER_IS_DOWN: return fail(error, "no replica of mcm-keeper is alive, and %s needs one", task);
    case KEEPER_OBSERVES:
        return fail(error, "mcm-keeper takes no step in namespace %s, so it cannot finish %s", context->namespace,
                    task);
    default: return true;
    }
}

const char *cli_context_scope(const CliContext *context) {
    g_autofree char *scope =
        g_strconcat(*context->namespace ? "namespace " : "any namespace", context->namespace, NULL);
    return g_intern_string(scope);
}

void cli_context_print_data(const CliContext *context, cJSON *object) {
    json_set(object, warnings_json(&context->warnings), "remarks");
    output_print_data(context->options, object);
}

bool cli_context_check_namespace(const CliContext *context, GError **error) {
    g_autoptr(Object) namespace = NULL;
    if (!*context->namespace ||
        !kube_get(context->clusters->control, QUERY(KIND_NAMESPACE, .name = context->namespace), &namespace, NULL))
        return true;
    return namespace || fail(error, "namespace \"%s\" does not exist", context->namespace);
}
