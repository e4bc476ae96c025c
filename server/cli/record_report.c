#include "server/cli/record_report.h"

#include "handlers/reclaim/machine.h"
#include "server/base/steady_time.h"
#include "server/controllers/reclaim/assess.h"
#include "server/shoots/records.h"

#include <string.h>

static void add_records(CliContext *context, const char *namespace, GPtrArray *records) {
    g_autoptr(GError) error = NULL;
    Store *store = sources_get(context->sources, context->clusters->control,
                               QUERY(KIND_RECORD, namespace, .labels = RECORD_SELECTOR), &error);
    if (!store)
        warnings_add_unreadable(&context->warnings, "release records", error);
    g_ptr_array_extend_and_steal(records, store_all(store));
}

/* Those of other namespaces count too, for the limit over all of them. */
Store *cli_records_read(CliContext *context) {
    g_autoptr(GPtrArray) records = views_new();
    if (*context->namespace || context->options->state_namespace) {
        const Policy *policy = &cli_context_instance(context, context->namespace)->policy;
        add_records(context, policy->record_namespace, records);
        add_records(context, policy->state_namespace, records);
        if (*context->namespace) /* an earlier instance may have left some */
            add_records(context, context->namespace, records);
    } else {
        add_records(context, NULL, records);
    }
    Store *store = store_new(INDEXES(RECORD_INDEXES), NULL, NULL);
    store_replace(store, records);
    return store;
}

static void feasibility_free(void *feasibility) {
    feasibility_clear(feasibility);
    g_free(feasibility);
}

static void namespace_free(void *data) {
    RecordNamespace *namespace = data;
    shoot_client_clear(&namespace->client);
    store_free(namespace->caches.machines);
    store_free(namespace->caches.classes);
    g_clear_pointer(&namespace->client.nodes, store_free);
    g_hash_table_unref(namespace->feasibilities);
    g_free(namespace);
}

static void status_free(void *data) {
    RecordStatus *one = data;
    object_unref(one->record);
    feasibility_clear(&one->feasibility);
    g_clear_pointer(&one->creation, write_free);
    g_free(one);
}

void record_report_clear(RecordReport *report) {
    if (!report->context)
        return;
    g_ptr_array_unref(report->records);
    g_hash_table_unref(report->namespaces);
    store_free(report->stored);
}

static RecordNamespace *open_namespace(RecordReport *report, const char *name, GError **error) {
    RecordNamespace *namespace = g_hash_table_lookup(report->namespaces, name);
    if (namespace)
        return namespace;
    KubeClient *control = report->context->clusters->control;
    namespace =
        NEW(RecordNamespace, .feasibilities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, feasibility_free),
            .caches = {store_new(INDEXES(BY_NODE, BY_VM), NULL, NULL), store_new(NO_INDEXES, NULL, NULL),
                       .records = report->stored, .old_records = report->stored});
    namespace->client = (ShootClient){name, .caches = &namespace->caches, .control = control};
    g_hash_table_insert(report->namespaces, (char *)name, namespace);
    return kube_fill(control, QUERY(KIND_MACHINE, name), namespace->caches.machines, error) ? namespace : NULL;
}

static int by_machine(const void *a, const void *b) {
    const Record *left = (*(const RecordStatus *const *)a)->record, *right = (*(const RecordStatus *const *)b)->record;
    int order = strcmp(left->machine_namespace, right->machine_namespace);
    order = order ? order : strcmp(left->machine, right->machine);
    return order ? order : (left->time < right->time) - (left->time > right->time);
}

static bool check_names(const RecordReport *report, const char *const *names, GError **error) {
    for (; names && *names; names++) {
        bool is_found = false;
        EACH (const RecordStatus, one, report->records)
            is_found |= g_str_equal(one->record->machine, *names);
        if (!is_found)
            return fail(error, "Machine \"%s\" has left no record in namespace %s; `records` lists those that have",
                        *names, report->context->namespace);
    }
    return true;
}

bool record_report_gather(RecordReport *report, CliContext *context, const char *const *names, GError **error) {
    *report = (RecordReport){context, cli_records_read(context),
                             g_hash_table_new_full(g_str_hash, g_str_equal, NULL, namespace_free),
                             g_ptr_array_new_with_free_func(status_free)};
    EACH_OF (const Record, record, store_all(report->stored)) {
        const char *name = record->machine_namespace;
        if ((*context->namespace ? !g_str_equal(name, context->namespace) : !text_is_object_name(name)) ||
            (names && *names && !g_strv_contains(names, record->machine)))
            continue;
        RecordNamespace *namespace = open_namespace(report, name, error);
        if (!namespace)
            return false;
        g_autoptr(Machine) machine = store_get(namespace->caches.machines, name, record->machine);
        if (!record_is_releasing(record, machine))
            g_ptr_array_add(report->records, NEW(RecordStatus, object_ref(record), .namespace = namespace));
    }
    g_ptr_array_sort(report->records, by_machine);
    return (report->records->len || cli_context_check_namespace(context, error)) && check_names(report, names, error);
}

/* The instance looks at the Nodes in any case. Here they only spare an attempt that it would hold. */
static void complete_namespace(CliContext *context, RecordNamespace *namespace) {
    ShootClient *client = &namespace->client;
    namespace->instance = cli_context_instance(context, client->namespace);
    client->policy = namespace->instance->policy;
    client->policy.namespace = client->namespace;
    McmLiveness *mcm = cli_context_mcm(context, namespace->instance, client->namespace);
    namespace->mcm = mcm && mcm_liveness_state(mcm) == MCM_DOWN ? MCM_DOWN : MCM_ALIVE;
    Target target = cli_context_target(context, client->namespace);
    if (target.client && target.is_the_instances && !target.is_assumed) {
        client->nodes = store_new(INDEXES(NODE_INDEXES), NULL, NULL);
        client->target = kube_fill(target.client, QUERY(KIND_NODE), client->nodes, NULL) ? target.client : NULL;
    }
    g_autoptr(GError) error = NULL;
    if (!kube_fill(client->control, QUERY(KIND_MACHINE_CLASS, client->namespace), namespace->caches.classes, &error))
        warnings_add_unreadable(&context->warnings, "MachineClasses", error);
}

/* A record is worth showing even to somebody who may not read all that its reclaim depends on. */
static Feasibility unknown_for(const GError *failure) {
    return (Feasibility){FEASIBILITY_HELD, REASON_REQUEST_FAILED, .message = g_strdup(failure->message)};
}

static void assess_with(RecordStatus *one, const MachineClass *lent) {
    RecordNamespace *namespace = one->namespace;
    g_autofree char *content = feasibility_content_key(one->record);
    g_autofree char *key = g_strconcat(content, lent ? "\nlent" : "", NULL);
    const Feasibility *known = g_hash_table_lookup(namespace->feasibilities, key);
    g_autoptr(GError) failure = NULL;
    g_autoptr(Write) creation = known && known->state != FEASIBILITY_READY
                                    ? NULL
                                    : reclaim_prepare(&namespace->client, one->record, lent, &failure);
    if (known && !failure)
        one->feasibility = feasibility_copy(known);
    else if (failure ||
             !reclaim_assess_deletion(&namespace->client, creation, namespace->mcm, &one->feasibility, NULL, &failure))
        one->feasibility = unknown_for(failure);
    if (!known) {
        Feasibility copy = feasibility_copy(&one->feasibility);
        g_hash_table_insert(namespace->feasibilities, g_steal_pointer(&key), g_memdup2(&copy, sizeof copy));
    }
    one->creation = one->feasibility.state == FEASIBILITY_READY ? g_steal_pointer(&creation) : NULL;
}

static bool assess_content(RecordStatus *one, const char *class_name, GError **error) {
    const ShootClient *client = &one->namespace->client;
    g_autoptr(MachineClass) lent =
        class_name ? store_get(client->caches->classes, client->namespace, class_name) : NULL;
    if (class_name && !lent)
        return fail(error, "MachineClass \"%s\" not found in namespace %s", class_name, client->namespace);
    g_clear_pointer(&one->creation, write_free);
    assess_with(one, NULL);
    if (!lent || one->feasibility.state != FEASIBILITY_NO_CONTENT)
        return true;
    feasibility_clear(&one->feasibility);
    one->feasibility = feasibility_by_class(one->record, lent);
    one->borrows = one->feasibility.state == FEASIBILITY_READY;
    if (one->borrows)
        assess_with(one, lent);
    return true;
}

/* What is in the way of these is none of the others. */
static bool may_become_ready(const RecordStatus *one) {
    return one->feasibility.state == FEASIBILITY_READY || one->feasibility.state == FEASIBILITY_OTHER_VMS_AT_RISK;
}

static bool assess_contents(RecordReport *report, GError **error) {
    EACH_IN_TABLE (RecordNamespace, namespace, report->namespaces)
        g_hash_table_remove_all(namespace->feasibilities);
    EACH (RecordStatus, one, report->records) {
        if (!may_become_ready(one))
            continue;
        feasibility_clear(&one->feasibility);
        if (!assess_content(one, report->context->options->class_name, error))
            return false;
    }
    return true;
}

/* A VM that has a reclaim's Machine is not at risk from a stand-in. */
static void pretend_to_reclaim(RecordReport *report) {
    EACH (RecordStatus, one, report->records) {
        g_autoptr(Write) creation = reclaim_machine_create(one->record, false, NULL);
        g_autoptr(Machine) planned = reclaim_machine_preview(creation, steady_time_now());
        if (may_become_ready(one))
            store_put(one->namespace->caches.machines, planned);
    }
}

bool record_report_assess(RecordReport *report, bool together, GError **error) {
    CliContext *context = report->context;
    EACH_IN_TABLE (const RecordNamespace, namespace, report->namespaces)
        cli_context_expect(context, namespace->client.namespace, false);
    cli_context_wait(context);
    EACH_IN_TABLE (RecordNamespace, namespace, report->namespaces)
        complete_namespace(context, namespace);
    EACH (RecordStatus, one, report->records) {
        const Instance *instance = one->namespace->instance;
        const ShootClient *client = &one->namespace->client;
        g_autoptr(GPtrArray) of_vm = shoot_records_cached(client, RECORDS_BY_VM, one->record->provider_id);
        g_autoptr(GPtrArray) machines = together ? store_all(client->caches->machines) : NULL;
        one->feasibility =
            machines ? feasibility_by_machines(one->record, machines) : reclaim_assess_machines(client, one->record);
        one->is_automatic =
            instance_state(instance) == KEEPER_ENFORCES &&
            feasibility_is_automatic(one->record, of_vm, instance->health.target != TARGET_IS_NONE, &client->policy);
    }
    if (!assess_contents(report, error))
        return false;
    if (together)
        pretend_to_reclaim(report);
    return !together || assess_contents(report, error);
}
