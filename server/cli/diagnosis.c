#include "server/cli/diagnosis.h"

#include "handlers/reconcile/machine.h"
#include "handlers/reconcile/wake.h"
#include "server/controllers/examination.h"

/* MCM renews every 2 s. An operator should not have to wait out the Lease's whole 15 s. */
#define LEASE_PATIENCE (5 * SECOND)
#define LEASE_POLL (250 * MILLISECOND)

/* The lists that stand in for an instance's caches, and the shoot at hand. Machines come ordered by namespace. */
typedef struct {
    const Clusters *clusters;
    const Options *options;
    Caches caches;
    Store *nodes;
    Tickets tickets;
    Shoot *shoot;
    char *state_namespace;
    bool mcm_watched;
    McmReport mcm;
} Surveyor;

static void leave_shoot(Surveyor *surveyor) {
    g_clear_pointer(&surveyor->shoot, shoot_unref);
    g_clear_pointer(&surveyor->state_namespace, g_free);
    g_clear_pointer(&surveyor->mcm.fault, g_free);
    surveyor->mcm_watched = false;
}

static void surveyor_clear(Surveyor *surveyor) {
    leave_shoot(surveyor);
    store_free(surveyor->caches.classes);
    store_free(surveyor->caches.records);
    store_free(surveyor->nodes);
    tickets_clear(&surveyor->tickets);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Surveyor, surveyor_clear)

static void diagnosis_free(void *data) {
    Diagnosis *diagnosis = data;
    object_unref(diagnosis->machine);
    object_unref(diagnosis->node);
    object_unref(diagnosis->record);
    plan_clear(&diagnosis->plan);
    plan_clear(&diagnosis->stamps);
    g_free(diagnosis);
}

void survey_clear(Survey *survey) {
    g_clear_pointer(&survey->diagnoses, g_ptr_array_unref);
    g_clear_pointer(&survey->released, g_ptr_array_unref);
    g_clear_pointer(&survey->releasing, g_ptr_array_unref);
    g_free(survey->target_fault);
}

static bool fill(Store *store, KubeClient *client, const Query *query, GError **error) {
    g_autoptr(GPtrArray) views = kube_list(client, query, error);
    if (views)
        store_replace(store, views);
    return views != NULL;
}

static McmReport watch_mcm(const Shoot *shoot) {
    McmReport report = {.state = MCM_UNPROVEN};
    Pulse pulse = {0};
    for (gint64 started = g_get_monotonic_time();; g_usleep(LEASE_POLL)) {
        g_autoptr(Lease) lease = NULL;
        g_autoptr(GError) error = NULL;
        gint64 asked_at = g_get_monotonic_time();
        if (!kube_get(shoot->control, QUERY(KIND_LEASE, shoot->namespace, shoot->policy.mcm_lease), &lease, &error))
            report.fault = g_strdup(error->message);
        pulse_observe(&pulse, lease, asked_at, g_get_monotonic_time());
        report.state = pulse_state(&pulse, started, g_get_monotonic_time());
        if (report.state == MCM_UNPROVEN && asked_at - started >= LEASE_PATIENCE)
            report.state = MCM_DOWN;
        if (report.state != MCM_UNPROVEN)
            return report;
    }
}

static McmReport ask_about_mcm(void *data) {
    Surveyor *surveyor = data;
    if (!surveyor->mcm_watched)
        surveyor->mcm = watch_mcm(surveyor->shoot);
    surveyor->mcm_watched = true;
    return (McmReport){.state = surveyor->mcm.state, .fault = g_strdup(surveyor->mcm.fault)};
}

/* Across namespaces, either each has an instance of its own, or one instance keeps all state in one place. */
static bool find_state(Surveyor *surveyor, GError **error) {
    const Options *options = surveyor->options;
    Shoot *shoot = surveyor->shoot;
    if (!options->all_namespaces)
        return true;
    if (!options->state_namespace) {
        g_autofree char *selector = g_strconcat(SNAPSHOT_SELECTOR "," LABEL_NAMESPACE "=", shoot->namespace, NULL);
        g_autoptr(GPtrArray) snapshots = kube_list(shoot->control, QUERY(KIND_SNAPSHOT, .labels = selector), error);
        if (!snapshots)
            return false;
        surveyor->state_namespace =
            g_strdup(snapshots->len ? ((const Object *)snapshots->pdata[0])->namespace : shoot->namespace);
        shoot->policy.state_namespace = surveyor->state_namespace;
    }
    if (!options->record_namespace)
        shoot->policy.record_namespace = shoot->policy.state_namespace;
    return true;
}

static bool enter_shoot(Surveyor *surveyor, const char *namespace, GError **error) {
    if (surveyor->shoot && g_str_equal(surveyor->shoot->namespace, namespace))
        return true;
    leave_shoot(surveyor);
    surveyor->shoot = shoot_new(namespace, surveyor->clusters, &surveyor->caches, &surveyor->tickets);
    surveyor->shoot->nodes = surveyor->nodes;
    return find_state(surveyor, error);
}

static bool examine_deletion(Surveyor *surveyor, Diagnosis *diagnosis, const MachineClass *class, GError **error) {
    const Machine *machine = diagnosis->machine;
    if (!enter_shoot(surveyor, machine->meta.namespace, error))
        return false;
    if (diagnosis->record) /* wherever the instance keeps them */
        surveyor->shoot->policy.record_namespace = diagnosis->record->meta.namespace;
    Examination examination = {.shoot = surveyor->shoot,
                               .machine = &machine->meta,
                               .bookkeeping_aside = true,
                               .ask_about_mcm = ask_about_mcm,
                               .data = surveyor};
    g_auto(OrphanFacts) facts = {0};
    g_autoptr(GError) failure = NULL;
    if (examination_decide(&examination, &facts, &diagnosis->plan, &failure)) {
        diagnosis->is_orphan = diagnosis->plan.is_orphan;
        if (!facts.machine)
            plan_because(&diagnosis->plan, REASON_DELETING, "MCM's finalizer has just been removed");
        return true;
    }
    plan_clear(&diagnosis->plan);
    diagnosis->is_orphan = orphan_is_evident(machine, class);
    if (diagnosis->is_orphan)
        plan_because(&diagnosis->plan, REASON_REQUEST_FAILED, "%s", failure->message);
    else /* somebody who may not read Secrets still learns the rest */
        machine_decide(machine, class, diagnosis->node, &surveyor->shoot->policy, g_get_real_time(), &diagnosis->plan);
    return true;
}

static Record *record_of(const Survey *survey, const Machine *machine) {
    for (guint i = 0; i < survey->releasing->len; i++)
        if (record_is_releasing(survey->releasing->pdata[i], machine))
            return object_ref(survey->releasing->pdata[i]);
    return NULL;
}

static bool examine(Surveyor *surveyor, const Machine *machine, Survey *survey, GError **error) {
    g_autoptr(MachineClass) class = store_get(surveyor->caches.classes, machine->meta.namespace, machine->class_name);
    Diagnosis *diagnosis = g_new0(Diagnosis, 1);
    *diagnosis = (Diagnosis){.machine = object_ref(machine),
                             .node = *machine->node_name ? store_get(surveyor->nodes, "", machine->node_name)
                                                         : shoot_find_node(surveyor->nodes, machine),
                             .record = record_of(survey, machine),
                             .has_class = class != NULL};
    g_ptr_array_add(survey->diagnoses, diagnosis);
    wake_decide(machine, class, &diagnosis->stamps);
    if (machine_awaits_mcm(machine))
        return examine_deletion(surveyor, diagnosis, class, error);
    /* Preservation, like MCM, goes by the label alone. */
    machine_decide(machine, class, *machine->node_name ? diagnosis->node : NULL, &surveyor->clusters->policy,
                   g_get_real_time(), &diagnosis->plan);
    return true;
}

static void read_nodes(Surveyor *surveyor, GPtrArray *machines, Survey *survey) {
    KubeClient *target = surveyor->clusters->target;
    const char *only = machines->len == 1 ? ((const Machine *)machines->pdata[0])->node_name : NULL;
    g_autoptr(GError) error = NULL;
    if (target && machines->len && !fill(surveyor->nodes, target, QUERY(KIND_NODE, .name = only), &error))
        survey->target_fault = g_strdup(error->message);
}

/* Those of other namespaces count too, for the limit over all of them. */
static bool read_records(Surveyor *surveyor, GError **error) {
    const Policy *policy = &surveyor->clusters->policy;
    KubeClient *control = surveyor->clusters->control;
    bool anywhere = surveyor->options->all_namespaces && !surveyor->options->state_namespace;
    g_autoptr(GPtrArray) records = kube_list(
        control, QUERY(KIND_RECORD, anywhere ? NULL : policy->record_namespace, .labels = RECORD_SELECTOR), error);
    if (!records)
        return false;
    if (!anywhere && !g_str_equal(policy->record_namespace, policy->state_namespace)) {
        GPtrArray *old =
            kube_list(control, QUERY(KIND_RECORD, policy->state_namespace, .labels = RECORD_SELECTOR), error);
        if (!old)
            return false;
        g_ptr_array_extend_and_steal(records, old);
    }
    store_replace(surveyor->caches.records, records);
    return true;
}

static void sort_records(Surveyor *surveyor, Store *machines, Survey *survey) {
    const char *scope = surveyor->clusters->policy.namespace;
    g_autoptr(GPtrArray) records = store_all(surveyor->caches.records);
    for (guint i = 0; i < records->len; i++) {
        const Record *record = records->pdata[i];
        g_autoptr(Machine) machine = store_get(machines, record->machine_namespace, record->machine);
        tickets_note_record(&surveyor->tickets, record, g_get_real_time());
        if (!*scope || g_str_equal(record->machine_namespace, scope))
            g_ptr_array_add(record_is_releasing(record, machine) ? survey->releasing : survey->released,
                            object_ref(record));
    }
}

bool survey_take(Survey *survey, const Clusters *clusters, const Options *options, GError **error) {
    const char *namespace = clusters->policy.namespace;
    g_autoptr(Store) machines = store_new((const size_t[STORE_MAX_INDEXES]){BY_NODE}, NULL, NULL);
    g_auto(Surveyor) surveyor = {
        .clusters = clusters,
        .options = options,
        .caches = {.classes = store_new(NO_INDEXES, NULL, NULL), .records = store_new(NO_INDEXES, NULL, NULL)},
        .nodes = store_new((const size_t[STORE_MAX_INDEXES])NODE_INDEXES, NULL, NULL)};
    surveyor.caches.old_records = surveyor.caches.records;
    survey->diagnoses = g_ptr_array_new_with_free_func(diagnosis_free);
    survey->released = g_ptr_array_new_with_free_func(object_unref);
    survey->releasing = g_ptr_array_new_with_free_func(object_unref);
    if (!fill(machines, clusters->control, QUERY(KIND_MACHINE, namespace, options->machine), error) ||
        !fill(surveyor.caches.classes, clusters->control, QUERY(KIND_MACHINE_CLASS, namespace), error) ||
        !read_records(&surveyor, error))
        return false;
    sort_records(&surveyor, machines, survey);
    g_autoptr(GPtrArray) listed = store_all(machines);
    read_nodes(&surveyor, listed, survey);
    if (!options->machine) /* one Machine is no cache of them all */
        surveyor.caches.machines = machines;
    for (guint i = 0; i < listed->len; i++)
        if (!examine(&surveyor, listed->pdata[i], survey, error))
            return false;
    return true;
}
