#include "server/cli/status_report.h"

#include "handlers/diagnosis/provider_error.h"
#include "server/base/steady_time.h"
#include "server/cli/output.h"
#include "server/cli/pool_status.h"
#include "server/cli/record_report.h"
#include "server/cli/status_filter.h"

#define MACHINES_PER_PAGE 1000 /* about 5 MiB. Each page costs the API server a walk over all that are left */

typedef struct {
    CliContext *context;
    StatusReport *report;
    GTree *namespaces; /* that have Machines or pools: whether they have pools, by name */
    Store *listed;     /* the Machines */
    bool sees_all;     /* they are all of their namespaces' Machines */
    Caches caches;
    const KubeClient *target; /* that was last asked for its Nodes */
    Store *nodes;
    bool nodes_examined;
    ReleaseLimiter limiter;
    ExtraReads extra_reads;
} ReportBuilder;

static void builder_clear(ReportBuilder *builder) {
    g_clear_pointer(&builder->namespaces, g_tree_unref);
    g_clear_pointer(&builder->caches.records, store_free);
    release_limiter_clear(&builder->limiter);
    extra_reads_clear(&builder->extra_reads);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportBuilder, builder_clear)

void status_report_clear(StatusReport *report) {
    GPtrArray **arrays[] = {&report->pools,  &report->examined,   &report->machines,
                            &report->nodes,  &report->released,   &report->releasing,
                            &report->groups, &report->unselected, &report->unselected_examined};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_clear_pointer(arrays[i], g_ptr_array_unref);
}

static Store *read_or_warn(CliContext *context, KubeClient *client, const Query *query, const char *subject) {
    g_autoptr(GError) error = NULL;
    Store *store = sources_get(context->sources, client, query, &error);
    if (!store)
        warnings_add_unreadable(&context->warnings, subject, error);
    return store;
}

/* A record has none of its Machine's labels, and one whose Machine was not asked for would pass for released. */
static void sort_records(ReportBuilder *builder) {
    const Options *options = builder->context->options;
    const char *scope = builder->context->namespace;
    EACH_OF (const Record, record, store_all(builder->caches.records)) {
        g_autoptr(Machine) machine = store_get(builder->listed, record->machine_namespace, record->machine);
        release_limiter_note_record(&builder->limiter, record, steady_time_now());
        if (record_is_releasing(record, machine))
            g_ptr_array_add(builder->report->releasing, object_ref(record));
        else if (!options->selector && (!*scope || g_str_equal(record->machine_namespace, scope)))
            g_ptr_array_add(builder->report->released, object_ref(record));
    }
}

static const Record *record_of(const StatusReport *report, const Machine *machine) {
    EACH (const Record, record, report->releasing)
        if (record_is_releasing(record, machine))
            return record;
    return NULL;
}

/* Either all namespaces share one cluster, or each has its own. */
static Store *read_nodes(ReportBuilder *builder, KubeClient *target, const Policy *policy, GPtrArray *machines) {
    const Machine *named = builder->context->options->machine && machines->len ? machines->pdata[0] : NULL;
    const char *only = named && !machine_awaits_mcm(named) ? named->node_name : NULL; /* an orphan needs all */
    if (target && target != builder->target) {
        builder->nodes =
            read_or_warn(builder->context, target, QUERY(KIND_NODE, .name = only, .policy = policy), "Nodes");
        builder->target = target;
        builder->nodes_examined = false;
    }
    return target ? builder->nodes : NULL;
}

/* For a report on some of a namespace's Machines. Whoever may not list them gets it without the comparison. */
static GPtrArray *list_all_or(GPtrArray *some, KubeClient *client, const Query *query) {
    GPtrArray *all = kube_list(client, query, NULL);
    return all ? all : g_ptr_array_ref(some);
}

static bool has_their_nodes(ReportBuilder *builder, const NamespaceInputs *inputs, GPtrArray *nodes,
                            GPtrArray *machines) {
    if (!nodes_are_of_another_cluster(nodes, machines, steady_time_now()))
        return true;
    if (builder->sees_all)
        return false;
    const ShootClient *client = inputs->client;
    g_autoptr(GPtrArray) all_nodes = list_all_or(nodes, inputs->target.client, QUERY(KIND_NODE));
    g_autoptr(GPtrArray) all_machines = list_all_or(machines, client->control, QUERY(KIND_MACHINE, client->namespace));
    return !nodes_are_of_another_cluster(all_nodes, all_machines, steady_time_now());
}

/* Those that an error can be compared with. */
static GPtrArray *read_siblings(const ReportBuilder *builder, const ShootClient *client, GPtrArray *machines) {
    EACH (const Machine, machine, builder->sees_all ? NULL : machines)
        if (provider_error_stands(machine))
            return list_all_or(machines, client->control, QUERY(KIND_MACHINE, client->namespace));
    return g_ptr_array_ref(machines);
}

/* Without a Lease to tell, a namespace's snapshots show where its instance keeps its state. */
static Object *find_snapshot(ReportBuilder *builder, const char *namespace) {
    CliContext *context = builder->context;
    Store *store = read_or_warn(context, context->clusters->control, QUERY(KIND_SNAPSHOT, .labels = SNAPSHOT_SELECTOR),
                                "snapshots");
    EACH_OF (const Snapshot, snapshot, store_all(store))
        if (g_str_equal(snapshot_class_namespace(snapshot), namespace))
            return object_ref(snapshot);
    return NULL;
}

static Policy policy_for(ReportBuilder *builder, const Instance *instance, const char *namespace) {
    CliContext *context = builder->context;
    Policy policy = instance->policy;
    policy.namespace = namespace;
    if (instance->lease || *context->namespace || context->options->state_namespace)
        return policy;
    g_autoptr(Object) snapshot = find_snapshot(builder, namespace);
    policy.state_namespace = g_string_chunk_insert(context->texts, snapshot ? snapshot->namespace : namespace);
    if (!context->options->record_namespace)
        policy.record_namespace = policy.state_namespace;
    return policy;
}

/* Returns them as Examined, which the report owns. */
static GPtrArray *examine_machines(ReportBuilder *builder, const NamespaceInputs *inputs, GPtrArray *machines) {
    StatusReport *report = builder->report;
    GPtrArray *examined = g_ptr_array_new();
    EACH (const Machine, machine, machines) {
        g_autofree char *text =
            machine->meta.deleted_at ? g_strconcat("Examining Machine ", machine->meta.name, NULL) : NULL;
        output_progress(builder->context->options->watch ? NULL : text);
        MachineStatus *one = machine_status_new(inputs, machine, record_of(report, machine));
        Examined *member = NEW(Examined, one->machine, inputs->sees_nodes ? one->node : NULL, &one->finding);
        g_ptr_array_add(report->machines, one);
        g_ptr_array_add(report->examined, member);
        g_ptr_array_add(examined, member);
    }
    output_progress(NULL);
    return examined;
}

/* A cluster that is only assumed to be the target may be a seed, whose Nodes have no Machines here. */
static void examine_nodes(ReportBuilder *builder, const NamespaceInputs *inputs, GPtrArray *nodes,
                          GPtrArray *examined) {
    bool is_target = !inputs->target.is_assumed;
    EACH (const Examined, one, examined)
        is_target |= one->node != NULL;
    if (!is_target || builder->nodes_examined)
        return;
    bool is_shared = !options_have_target_per_namespace(builder->context->options);
    g_autoptr(GPtrArray) machines = store_in(builder->listed, is_shared ? "" : inputs->client->namespace);
    nodes_find_left_behind(builder->report->nodes, inputs->client->namespace, nodes, machines, steady_time_now());
    builder->nodes_examined = true;
}

static void add_reported_nodes(ReportBuilder *builder, const NamespaceInputs *inputs) {
    EACH_IN_TABLE (const FindingEvent, event, inputs->reported) {
        g_auto(Finding) finding = {0};
        if (g_str_equal(event->about_kind, "Node") && g_str_equal(event->meta.namespace, inputs->client->namespace) &&
            finding_event_decode(event, NULL, &finding))
            finding_copy(
                &node_findings_add(builder->report->nodes, event->meta.namespace, event->about_name, "")->finding,
                &finding);
    }
}

static gboolean examine_namespace(void *name, void *has_pools, void *data) {
    const char *namespace = name;
    ReportBuilder *builder = data;
    CliContext *context = builder->context;
    const Instance *instance = cli_context_instance(context, namespace);
    Target target = cli_context_target(context, namespace);
    g_autoptr(GPtrArray) machines = store_in(builder->listed, namespace);
    g_autoptr(GPtrArray) groups = caches_list_groups(&builder->caches, namespace);
    g_auto(ShootClient) client = {namespace, policy_for(builder, instance, namespace), &builder->caches,
                                  context->clusters->control, .target = target.is_the_instances ? target.client : NULL};
    NamespaceInputs inputs = {context,  &builder->extra_reads,
                              instance, cli_context_mcm(context, instance, namespace),
                              &client,  &builder->limiter,
                              target,   .needs_mcm = !pools_can_do_without_mcm(groups, machines, steady_time_now())};
    if (inputs.needs_mcm || !has_pools) /* a hibernated shoot would not answer */
        client.nodes = read_nodes(builder, target.client, &instance->policy, machines);
    cli_context_warn_about(context, namespace, inputs.needs_mcm, has_pools != NULL);

    g_autoptr(GPtrArray) nodes = store_all(client.nodes);
    inputs.sees_nodes = client.nodes && has_their_nodes(builder, &inputs, nodes, machines);
    if (client.nodes && !inputs.sees_nodes)
        warnings_add(&context->warnings, LEVEL_UNSEEN, *context->namespace ? NULL : namespace,
                     "Nodes are left out: %s " NONE_OF_THEIR_NODES "; " NAME_THE_TARGET, target.client->config->server);
    if (instance_findings(instance, namespace) == FINDINGS_SOME && (!inputs.sees_nodes || has_pools))
        inputs.reported = extra_reads_findings(&builder->extra_reads);
    g_autoptr(GPtrArray) siblings = read_siblings(builder, &client, machines);
    g_autoptr(GPtrArray) classes = store_in(builder->caches.classes, namespace);
    g_autoptr(Failures) failures = failures_new(siblings, classes);
    inputs.failures = failures;

    g_autoptr(GPtrArray) examined = examine_machines(builder, &inputs, machines);
    if (!builder->sees_all)
        return false;
    g_ptr_array_extend_and_steal(builder->report->pools, pool_status_gather(&inputs, groups, examined));
    g_ptr_array_extend_and_steal(builder->report->groups, g_steal_pointer(&groups));
    if (inputs.sees_nodes)
        examine_nodes(builder, &inputs, nodes, examined);
    else if (inputs.reported)
        add_reported_nodes(builder, &inputs);
    return false;
}

static bool read_objects(ReportBuilder *builder, GError **error) {
    CliContext *context = builder->context;
    const Options *options = context->options;
    KubeClient *control = context->clusters->control;
    Caches *caches = &builder->caches;
    const Query queries[] = {*QUERY(KIND_MACHINE, context->namespace, options->machine, options->selector,
                                    .parse = machine_parse_fully, .page_size = MACHINES_PER_PAGE),
                             *QUERY(KIND_MACHINE_CLASS, context->namespace),
                             *QUERY(KIND_MACHINE_SET, context->namespace),
                             *QUERY(KIND_MACHINE_DEPLOYMENT, context->namespace)};
    builder->sees_all = !options->machine && !options->selector;
    sources_fetch(context->sources, control, queries, builder->sees_all ? 4 : 2);
    builder->listed = sources_get(context->sources, control, &queries[0], error);
    if (!builder->listed)
        return false;
    builder->report->classes = caches->classes = read_or_warn(context, control, &queries[1], "MachineClasses");
    if (builder->sees_all) { /* some Machines are no cache of them all, and make no pool */
        caches->machines = builder->listed;
        caches->sets = read_or_warn(context, control, &queries[2], "pools");
        caches->deployments = read_or_warn(context, control, &queries[3], "pools");
    }
    return true;
}

static gboolean expect(void *namespace, void *has_pools, void *context) {
    cli_context_expect(context, namespace, has_pools != NULL);
    return false;
}

static void find_namespaces(ReportBuilder *builder) {
    builder->namespaces = g_tree_new_full(text_compare, NULL, g_free, NULL);
    if (*builder->context->namespace) /* without Machines, it may still have Nodes and an instance */
        g_tree_insert(builder->namespaces, g_strdup(builder->context->namespace), NULL);
    EACH_OF (const Object, machine, store_all(builder->listed))
        g_tree_insert(builder->namespaces, g_strdup(machine->namespace), NULL);
    EACH_OF (const Object, group, caches_list_groups(&builder->caches, ""))
        g_tree_insert(builder->namespaces, g_strdup(group->namespace), builder);
}

bool status_report_gather(StatusReport *report, CliContext *context, GError **error) {
    *report = (StatusReport){.machines = g_ptr_array_new_with_free_func(machine_status_free),
                             .examined = g_ptr_array_new_with_free_func(g_free),
                             .pools = g_ptr_array_new_with_free_func(pool_free),
                             .nodes = node_findings_new(),
                             .released = views_new(),
                             .releasing = views_new(),
                             .groups = views_new(),
                             .unselected = g_ptr_array_new_with_free_func(machine_status_free),
                             .unselected_examined = g_ptr_array_new_with_free_func(g_free)};
    g_auto(ReportBuilder) builder = {.context = context, .report = report, .extra_reads.context = context};
    if (!cli_context_find_instances(context, error) || !read_objects(&builder, error))
        return false;
    find_namespaces(&builder);
    g_tree_foreach(builder.namespaces, expect, context);
    cli_context_wait(context);

    builder.caches.records = builder.caches.old_records = cli_records_read(context);
    sort_records(&builder);
    if (!store_size(builder.listed) && !report->released->len && !cli_context_check_namespace(context, error))
        return false;
    g_tree_foreach(builder.namespaces, examine_namespace, &builder);
    return status_filter_apply(report, context, error);
}
