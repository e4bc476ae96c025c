#include "server/controllers/diagnosis/leader_reads.h"

#include "handlers/diagnosis/diagnosis.h"
#include "handlers/objects/disruption_budget.h"
#include "server/base/log.h"
#include "server/base/steady_time.h"
#include "server/controllers/deletion/state.h"

#define LASTING_DRAIN (15 * SECOND) /* most are over by then */
#define REREAD (30 * SECOND)
#define REREAD_PODS (2 * MINUTE)
#define NODES_AT_ONCE 10 /* so 500 drains cost a request a second, and have all been looked at in nine minutes */
#define MAX_KEPT_PODS 20 /* of a Node; a finding names five at most */

typedef struct {
    GPtrArray *pods;
    gint64 read_at;
    bool has_failed;
} NodePods;

/* Only the shoot's reconcile writes it. Times are monotonic. */
typedef struct {
    gint64 budgets_read_at, namespace_read_at;
    char *fault;
    atomic_bool namespace_is_terminating, lacks_budgets;

    Lock lock;          /* guards the rest against the scrapes */
    GPtrArray *budgets; /* NULL while no drain lasts */
    GHashTable *pods;   /* of NodePods, by the Node's name */
} LeaderReads;

static void node_pods_free(void *data) {
    g_ptr_array_unref(((NodePods *)data)->pods);
    g_free(data);
}

static void reads_init(void *reads) {
    ((LeaderReads *)reads)->pods = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, node_pods_free);
}

static void reads_clear(void *data) {
    LeaderReads *reads = data;
    g_clear_pointer(&reads->budgets, g_ptr_array_unref);
    g_hash_table_unref(reads->pods);
    g_free(reads->fault);
}

static bool reads_are_dispensable(G_GNUC_UNUSED void *reads) { return true; }

static const ShootDataType LEADER_READS = {sizeof(LeaderReads), reads_init, reads_clear, reads_are_dispensable};

void leader_reads_recall(Shoot *shoot, Symptoms *symptoms) {
    LeaderReads *reads = shoot_data(shoot, &LEADER_READS);
    HOLD(&reads->lock);
    const NodePods *found = g_hash_table_lookup(reads->pods, symptoms->machine->node_name);
    symptoms->pods = found ? g_ptr_array_ref(found->pods) : NULL;
    symptoms->budgets = reads->budgets ? g_ptr_array_ref(reads->budgets) : NULL;
    symptoms->namespace_is_terminating = reads->namespace_is_terminating;
}

bool leader_reads_have_failed(Shoot *shoot) {
    LeaderReads *reads = shoot_data(shoot, &LEADER_READS);
    HOLD(&reads->lock);
    EACH_IN_TABLE (const NodePods, found, reads->pods)
        if (found->has_failed)
            return true;
    return reads->budgets && reads->lacks_budgets;
}

void leader_reads_put_back(Symptoms *symptoms) {
    g_clear_pointer(&symptoms->pods, g_ptr_array_unref);
    g_clear_pointer(&symptoms->budgets, g_ptr_array_unref);
}

static bool is_due(gint64 read_at, gint64 period) { return !read_at || g_get_monotonic_time() >= read_at + period; }

/* Until an orphan has its stand-in, MCM does not drain its Node. */
static bool has_lasting_drain(Shoot *shoot, const Examined *one) {
    gint64 since = one->node ? diagnosis_draining_since(one->machine, one->node) : 0;
    if (!since || steady_time_now() < since + LASTING_DRAIN)
        return false;
    g_autoptr(Deletion) deletion = deletions_find(shoot, one->machine->meta.name);
    return !deletion || !deletion->is_orphan || deletion->reason == REASON_STAND_IN_IN_USE;
}

static void set_budgets(LeaderReads *reads, GPtrArray *budgets) {
    HOLD(&reads->lock);
    g_clear_pointer(&reads->budgets, g_ptr_array_unref);
    reads->budgets = budgets;
}

static bool read_budgets(Shoot *shoot, LeaderReads *reads, GError **error) {
    reads->budgets_read_at = g_get_monotonic_time();
    g_autoptr(GPtrArray) all = shoot_list(&shoot->client, QUERY(KIND_BUDGET), read_live(), error);
    GPtrArray *spent = views_new();
    EACH (const DisruptionBudget, budget, all)
        if (budget->allowed <= 0)
            g_ptr_array_add(spent, object_ref(budget));
    reads->lacks_budgets = !all;
    set_budgets(reads, spent);
    return all != NULL;
}

static bool read_pods(Shoot *shoot, LeaderReads *reads, const Symptoms *symptoms, GError **error) {
    g_autofree char *on_node = pod_selector_for_node(symptoms->node->meta.name);
    g_autoptr(GPtrArray) all = shoot_list(&shoot->client, QUERY(KIND_POD, .fields = on_node), read_live(), error);
    NodePods *kept = NEW(NodePods, views_new(), g_get_monotonic_time(), .has_failed = !all);
    EACH (const Pod, pod, all)
        if (kept->pods->len < MAX_KEPT_PODS && diagnosis_pod_matters(symptoms, pod))
            g_ptr_array_add(kept->pods, object_ref(pod));
    HOLD(&reads->lock);
    g_hash_table_insert(reads->pods, g_strdup(symptoms->node->meta.name), kept);
    return all != NULL;
}

static gboolean is_unwanted(void *node, G_GNUC_UNUSED void *pods, void *wanted) {
    return !g_hash_table_contains(wanted, node);
}

/* A Node that has never been looked at goes first. Returns how many were read. */
static int refresh_pods(Shoot *shoot, LeaderReads *reads, GPtrArray *examined, GError **error) {
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    int count = 0;
    for (int again = 0; again < 2; again++)
        EACH (const Examined, one, examined) {
            Symptoms symptoms = {steady_time_now(), .machine = one->machine, .node = one->node,
                                 .budgets = reads->budgets};
            bool is_draining = diagnosis_draining_since(one->machine, one->node) != 0;
            if (!diagnosis_needs_pods(&symptoms) || (is_draining && !has_lasting_drain(shoot, one)))
                continue;
            g_hash_table_add(wanted, (char *)one->node->meta.name);
            const NodePods *known = g_hash_table_lookup(reads->pods, one->node->meta.name);
            gint64 period = g_hash_table_size(reads->pods) > NODES_AT_ONCE ? REREAD_PODS : REREAD;
            if (!*error && count < NODES_AT_ONCE && (!known || (again && is_due(known->read_at, period))))
                count += read_pods(shoot, reads, &symptoms, error);
        }
    HOLD(&reads->lock);
    g_hash_table_foreach_remove(reads->pods, is_unwanted, wanted);
    return count;
}

static void forget_target(LeaderReads *reads) {
    set_budgets(reads, NULL);
    HOLD(&reads->lock);
    g_hash_table_remove_all(reads->pods);
}

bool leader_reads_refresh(Shoot *shoot, GPtrArray *examined, McmState mcm) {
    LeaderReads *reads = shoot_data(shoot, &LEADER_READS);
    if (memory_account_fault(shoot_account(&shoot->client)))
        forget_target(reads);
    bool has_drain = false, has_deletion = false, has_read = false;
    EACH (const Examined, one, examined) {
        has_drain |= has_lasting_drain(shoot, one);
        has_deletion |= machine_awaits_mcm(one->machine);
    }
    if (mcm == MCM_DOWN && has_deletion && !reads->namespace_is_terminating &&
        is_due(reads->namespace_read_at, REREAD)) {
        g_autoptr(Object) namespace = NULL;
        reads->namespace_read_at = g_get_monotonic_time();
        shoot_get(&shoot->client, QUERY(KIND_NAMESPACE, .name = shoot->namespace), read_recent(), &namespace, NULL);
        has_read = namespace && namespace->deleted_at;
        reads->namespace_is_terminating = has_read;
    }
    if (!has_deletion)
        reads->namespace_is_terminating = false;

    g_autoptr(GError) no_budgets = NULL, no_pods = NULL;
    has_drain &= mcm != MCM_DOWN;
    if (!has_drain)
        set_budgets(reads, NULL);
    else if (!reads->budgets || is_due(reads->budgets_read_at, REREAD))
        has_read |= read_budgets(shoot, reads, &no_budgets);
    has_read |= refresh_pods(shoot, reads, examined, &no_pods) > 0;
    if (no_budgets || no_pods)
        log_fault(&reads->fault, shoot->namespace, "DiagnosisIncomplete", no_budgets ? no_budgets : no_pods);
    return has_read || no_budgets || no_pods;
}
