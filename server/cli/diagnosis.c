#include "server/cli/diagnosis.h"

#include "handlers/reconcile/machine.h"
#include "handlers/reconcile/preservation.h"
#include "handlers/reconcile/wake.h"
#include "server/controllers/orphan_facts.h"
#include "server/kube/store.h"

/* MCM renews every 2 s. An operator should not have to wait out the Lease's whole 15 s. */
#define LEASE_PATIENCE (5 * SECOND)
#define LEASE_POLL (250 * MILLISECOND)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

static void diagnosis_free(void *data) {
    Diagnosis *diagnosis = data;
    object_unref(diagnosis->machine);
    object_unref(diagnosis->node);
    plan_clear(&diagnosis->plan);
    plan_clear(&diagnosis->stamps);
    g_free(diagnosis);
}

void survey_clear(Survey *survey) {
    g_clear_pointer(&survey->diagnoses, g_ptr_array_unref);
    g_clear_pointer(&survey->records, g_ptr_array_unref);
    g_free(survey->target_fault);
}

static bool fill(Store *store, KubeClient *client, const Query *query, GError **error) {
    g_autoptr(GPtrArray) views = kube_list(client, query, error);
    if (views)
        store_replace(store, views);
    return views != NULL;
}

static void watch_mcm(const Clusters *clusters, const char *namespace, OrphanFacts *facts) {
    Pulse pulse = {0};
    gint64 started = g_get_monotonic_time();
    facts->mcm = clusters->policy.mcm_lease ? MCM_UNPROVEN : MCM_ALIVE;
    while (facts->mcm == MCM_UNPROVEN) {
        g_autoptr(Lease) lease = NULL;
        g_autoptr(GError) error = NULL;
        gint64 asked_at = g_get_monotonic_time();
        if (!kube_get(clusters->control, QUERY(KIND_LEASE, namespace, clusters->policy.mcm_lease), &lease, &error))
            facts->mcm_fault = g_strdup(error->message);
        pulse_observe(&pulse, lease, asked_at, g_get_monotonic_time());
        facts->mcm = pulse_state(&pulse, started, g_get_monotonic_time());
        if (facts->mcm == MCM_UNPROVEN && asked_at - started >= LEASE_PATIENCE)
            facts->mcm = MCM_DOWN;
        if (facts->mcm == MCM_UNPROVEN)
            g_usleep(LEASE_POLL);
    }
}

typedef struct {
    const Clusters *clusters;
    const Options *options;
    const char *namespace; /* whose MCM has been watched; Machines come ordered by namespace */
    OrphanFacts mcm;
    char *state_namespace;
} Examiner;

/* Across namespaces, either each has an instance of its own, or one instance keeps all state in one place. */
static bool find_state_namespace(Examiner *examiner, GError **error) {
    const Clusters *clusters = examiner->clusters;
    g_free(examiner->state_namespace);
    examiner->state_namespace = g_strdup(clusters->policy.state_namespace);
    if (!examiner->options->all_namespaces || examiner->options->state_namespace)
        return true;
    g_autofree char *selector = g_strconcat(LABEL_RECORD "," LABEL_NAMESPACE "=", examiner->namespace, NULL);
    g_autoptr(GPtrArray) state = kube_list(clusters->control, QUERY(KIND_CONFIG_MAP, .labels = selector), error);
    g_free(examiner->state_namespace);
    examiner->state_namespace =
        g_strdup(state && state->len ? ((const Object *)state->pdata[0])->namespace : examiner->namespace);
    return state != NULL;
}

static bool examine_orphan(Examiner *examiner, Diagnosis *diagnosis, GError **error) {
    const Object *machine = &diagnosis->machine->meta;
    if (g_strcmp0(examiner->namespace, machine->namespace) != 0) {
        examiner->namespace = machine->namespace;
        orphan_facts_clear(&examiner->mcm);
        watch_mcm(examiner->clusters, machine->namespace, &examiner->mcm);
        if (!find_state_namespace(examiner, error))
            return false;
    }
    Policy policy = examiner->clusters->policy;
    policy.state_namespace = examiner->state_namespace;
    g_auto(OrphanFacts) facts = {.mcm = examiner->mcm.mcm, .mcm_fault = g_strdup(examiner->mcm.mcm_fault)};
    g_autoptr(GError) failure = NULL;
    if (!orphan_facts_gather(examiner->clusters, &policy, machine, &facts, &failure) ||
        (orphan_is_due_for_release(&facts, &policy) &&
         !orphan_facts_gather_release(examiner->clusters, &policy, &facts, &failure)))
        plan_because(&diagnosis->plan, REASON_REQUEST_FAILED, "%s", failure->message);
    else if (facts.machine && machine_awaits_mcm(facts.machine))
        orphan_decide(&facts, &policy, &diagnosis->plan);
    else
        plan_because(&diagnosis->plan, REASON_DELETING, "MCM's finalizer has just been removed");
    return true;
}

static bool examine(Examiner *examiner, const Machine *machine, Store *classes, Store *nodes, Survey *survey,
                    GError **error) {
    g_autoptr(MachineClass) class = store_get(classes, machine->meta.namespace, machine->class_name);
    Diagnosis *diagnosis = g_new0(Diagnosis, 1);
    *diagnosis = (Diagnosis){.machine = object_ref(machine),
                             .node = store_get(nodes, "", machine->node_name),
                             .has_class = class != NULL,
                             .is_orphan = orphan_is_ours(machine, class)};
    g_ptr_array_add(survey->diagnoses, diagnosis);
    if (!machine->paused)
        wake_decide(machine, class, &diagnosis->stamps);
    if (diagnosis->is_orphan)
        return examine_orphan(examiner, diagnosis, error);
    machine_decide(machine, class, diagnosis->node, &examiner->clusters->policy, g_get_real_time(), &diagnosis->plan);
    return true;
}

static void read_nodes(Store *nodes, const Clusters *clusters, GPtrArray *machines, Survey *survey) {
    const char *only = machines->len == 1 ? ((const Machine *)machines->pdata[0])->node_name : NULL;
    g_autoptr(GError) error = NULL;
    if (clusters->target && machines->len && (!only || *only) &&
        !fill(nodes, clusters->target, QUERY(KIND_NODE, .name = only), &error))
        survey->target_fault = g_strdup(error->message);
}

static bool read_records(Survey *survey, const Clusters *clusters, const Options *options, GError **error) {
    const Policy *policy = &clusters->policy;
    g_autofree char *selector =
        g_strconcat(RECORD_SELECTOR, *policy->namespace ? "," LABEL_NAMESPACE "=" : "", policy->namespace, NULL);
    const char *namespace = options->all_namespaces ? options->state_namespace : policy->state_namespace;
    survey->records = kube_list(clusters->control,
                                QUERY(KIND_CONFIG_MAP, namespace, .labels = selector, .parse = record_parse), error);
    return survey->records != NULL;
}

bool survey_take(Survey *survey, const Clusters *clusters, const Options *options, GError **error) {
    const char *namespace = clusters->policy.namespace;
    g_autoptr(Store) classes = store_new(NO_INDEXES, NULL, NULL);
    g_autoptr(Store) nodes = store_new(NO_INDEXES, NULL, NULL);
    g_autoptr(GPtrArray) machines =
        kube_list(clusters->control, QUERY(KIND_MACHINE, namespace, options->machine), error);
    survey->diagnoses = g_ptr_array_new_with_free_func(diagnosis_free);
    if (!machines || !fill(classes, clusters->control, QUERY(KIND_MACHINE_CLASS, namespace), error) ||
        !read_records(survey, clusters, options, error))
        return false;
    read_nodes(nodes, clusters, machines, survey);

    Examiner examiner = {.clusters = clusters, .options = options};
    bool examined = true;
    for (guint i = 0; examined && i < machines->len; i++)
        examined = examine(&examiner, machines->pdata[i], classes, nodes, survey, error);
    orphan_facts_clear(&examiner.mcm);
    g_free(examiner.state_namespace);
    return examined;
}
