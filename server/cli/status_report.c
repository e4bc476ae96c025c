#include "server/cli/status_report.h"

#include "server/cli/machine_status.h"
#include "server/cli/output.h"

typedef struct {
    CliContext *context;
    StatusReport *report;
    GPtrArray *machines; /* by namespace and name */
    Store *listed;       /* the same */
    bool sees_all;       /* they are all of their namespaces' Machines */
    Caches caches;
    Store *nodes;
    bool nodes_asked, target_is_certain;
    ReleaseLimiter limiter;
    ExtraReads extra_reads;
} ReportBuilder;

static void builder_clear(ReportBuilder *builder) {
    g_clear_pointer(&builder->machines, g_ptr_array_unref);
    g_clear_pointer(&builder->caches.records, store_free);
    release_limiter_clear(&builder->limiter);
    extra_reads_clear(&builder->extra_reads);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportBuilder, builder_clear)

static void node_status_free(void *data) {
    NodeStatus *one = data;
    object_unref(one->node);
    finding_clear(&one->finding);
    g_free(one);
}

void status_report_clear(StatusReport *report) {
    g_clear_pointer(&report->machines, g_ptr_array_unref);
    g_clear_pointer(&report->nodes, g_ptr_array_unref);
    g_clear_pointer(&report->released, g_ptr_array_unref);
    g_clear_pointer(&report->releasing, g_ptr_array_unref);
}

static Store *read_or_warn(CliContext *context, KubeClient *client, const Query *query, const char *subject) {
    g_autoptr(GError) error = NULL;
    Store *store = sources_get(context->sources, client, query, &error);
    if (!store)
        warnings_add_unreadable(&context->warnings, subject, error);
    return store;
}

static const Machine *machine_at(const ReportBuilder *builder, guint index) { return builder->machines->pdata[index]; }

static void add_records(ReportBuilder *builder, const char *namespace, GPtrArray *records) {
    CliContext *context = builder->context;
    Store *store = read_or_warn(context, context->clusters->control,
                                QUERY(KIND_RECORD, namespace, .labels = RECORD_SELECTOR), "release records");
    g_ptr_array_extend_and_steal(records, store_all(store));
}

/* Those of other namespaces count too, for the limit over all of them. */
static void read_records(ReportBuilder *builder) {
    CliContext *context = builder->context;
    g_autoptr(GPtrArray) records = views_new();
    if (*context->namespace || context->options->state_namespace) {
        const Policy *policy = &cli_context_instance(context, context->namespace)->policy;
        add_records(builder, policy->record_namespace, records);
        add_records(builder, policy->state_namespace, records);
        if (*context->namespace) /* an earlier instance may have left some */
            add_records(builder, context->namespace, records);
    } else {
        add_records(builder, NULL, records);
    }
    builder->caches.records = builder->caches.old_records = store_new(INDEXES(RECORD_INDEXES), NULL, NULL);
    store_replace(builder->caches.records, records);
}

/* A record has none of its Machine's labels, and one whose Machine was not asked for would pass for released. */
static void sort_records(ReportBuilder *builder) {
    const Options *options = builder->context->options;
    const char *scope = builder->context->namespace;
    EACH_OF (const Record, record, store_all(builder->caches.records)) {
        g_autoptr(Machine) machine = store_get(builder->listed, record->machine_namespace, record->machine);
        release_limiter_note_record(&builder->limiter, record, g_get_real_time());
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

/* All instances that we can follow to their Nodes have them in one cluster. */
static Store *read_nodes(ReportBuilder *builder, KubeClient *target, const Policy *policy) {
    const Machine *named = builder->context->options->machine && builder->machines->len ? machine_at(builder, 0) : NULL;
    const char *only = named && !machine_awaits_mcm(named) ? named->node_name : NULL; /* an orphan needs all */
    if (target && !builder->nodes_asked)
        builder->nodes =
            read_or_warn(builder->context, target, QUERY(KIND_NODE, .name = only, .policy = policy), "Nodes");
    builder->nodes_asked |= target != NULL;
    return target ? builder->nodes : NULL;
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

/* Returns the index of the first Machine after those of this namespace. */
static guint examine_namespace(ReportBuilder *builder, const char *namespace, guint index) {
    CliContext *context = builder->context;
    const Instance *instance = cli_context_instance(context, namespace);
    Target target = cli_context_target(context, instance);
    builder->target_is_certain |= target.client && !target.is_assumed;
    Store *nodes = read_nodes(builder, target.client, &instance->policy);
    g_auto(ShootClient) client = {namespace,
                                  policy_for(builder, instance, namespace),
                                  &builder->caches,
                                  context->clusters->control,
                                  target.is_the_instances ? target.client : NULL,
                                  .nodes = nodes};
    NamespaceInputs inputs = {context, &builder->extra_reads, instance, cli_context_mcm(context, instance, namespace),
                              &client, &builder->limiter,     target};
    cli_context_warn_about(context, namespace);

    for (; index < builder->machines->len && g_str_equal(machine_at(builder, index)->meta.namespace, namespace);
         index++) {
        const Machine *machine = machine_at(builder, index);
        g_autofree char *text =
            machine->meta.deleted_at ? g_strconcat("Examining Machine ", machine->meta.name, NULL) : NULL;
        output_progress(context->options->watch ? NULL : text);
        g_ptr_array_add(builder->report->machines,
                        machine_status_new(&inputs, machine, record_of(builder->report, machine)));
    }
    output_progress(NULL);
    return index;
}

static void examine_machines(ReportBuilder *builder) {
    for (guint i = 0; i < builder->machines->len;)
        i = examine_namespace(builder, machine_at(builder, i)->meta.namespace, i);
    if (!builder->machines->len && *builder->context->namespace) /* it may still have Nodes and an instance */
        examine_namespace(builder, builder->context->namespace, 0);
}

/* A cluster that is only assumed to be the target may be a seed, whose Nodes have no Machines here. */
static void examine_nodes(ReportBuilder *builder) {
    bool is_target = builder->target_is_certain;
    EACH (const MachineStatus, one, builder->report->machines)
        is_target |= one->node != NULL;
    EACH_OF (const Node, node, store_all(is_target && builder->sees_all ? builder->nodes : NULL)) {
        NodeStatus one = {0};
        if (!diagnosis_of_node(node, builder->machines, g_get_real_time(), &one.finding))
            continue;
        one.node = object_ref(node);
        g_ptr_array_add(builder->report->nodes, g_memdup2(&one, sizeof one));
    }
}

static bool read_machines(ReportBuilder *builder, GError **error) {
    CliContext *context = builder->context;
    const Options *options = context->options;
    KubeClient *control = context->clusters->control;
    builder->listed = sources_get(
        context->sources, control,
        QUERY(KIND_MACHINE, context->namespace, options->machine, options->selector, .parse = machine_parse_fully),
        error);
    if (!builder->listed)
        return false;
    builder->machines = store_all(builder->listed);
    builder->sees_all = !options->machine && !options->selector;
    if (builder->sees_all) /* some Machines are no cache of them all */
        builder->caches.machines = builder->listed;
    builder->caches.classes =
        read_or_warn(context, control, QUERY(KIND_MACHINE_CLASS, context->namespace), "MachineClasses");
    return true;
}

bool status_report_gather(StatusReport *report, CliContext *context, GError **error) {
    *report = (StatusReport){g_ptr_array_new_with_free_func(machine_status_free),
                             g_ptr_array_new_with_free_func(node_status_free), views_new(), views_new()};
    g_auto(ReportBuilder) builder = {.context = context, .report = report, .extra_reads.context = context};
    if (!cli_context_find_instances(context, error) || !read_machines(&builder, error))
        return false;
    if (*context->namespace)
        cli_context_expect(context, context->namespace);
    const char *last = "";
    EACH (const Object, machine, builder.machines)
        if (!g_str_equal(machine->namespace, last))
            cli_context_expect(context, last = machine->namespace);
    cli_context_wait(context);

    read_records(&builder);
    sort_records(&builder);
    if (!builder.machines->len && !report->released->len && !cli_context_check_namespace(context, error))
        return false;
    examine_machines(&builder);
    examine_nodes(&builder);
    return true;
}
