#include "server/controllers/records.h"

#include "handlers/objects/gardener.h"
#include "handlers/reconcile/records.h"
#include "server/kube/resources.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/shoots/content.h"
#include "server/shoots/shoot_records.h"

#define PATIENCE_FOR_TARGET (10 * MINUTE) /* after that, a Node that cannot be read shows nothing */

static Look recent(bool live) {
    return (Look){.live = live, .not_before = g_get_monotonic_time() - (live ? SECOND : READINGS_KEPT)};
}

/* If the cache lacks the record, creating it will tell. */
static bool check_recorded(Shoot *shoot, GoneFacts *facts, GError **error) {
    g_autoptr(Record) known = NULL, live = NULL;
    Look cached = recent(false), fresh = recent(true);
    if (shoot_records_get(shoot, facts->machine, &cached, &known, NULL) && known &&
        !shoot_get(shoot, QUERY(KIND_RECORD, known->meta.namespace, known->meta.name), &fresh, &live, error))
        return false;
    facts->is_recorded = live != NULL;
    return true;
}

/* gardenlet writes the Cluster before it touches a Machine, but our watch of it may lag. */
static bool check_migrating(Shoot *shoot, GoneFacts *facts, GError **error) {
    g_autoptr(GardenerCluster) cluster = NULL;
    Look fresh = recent(true);
    if (shoot->policy.seed &&
        !shoot_get(shoot, QUERY(KIND_GARDENER_CLUSTER, .name = shoot->namespace), &fresh, &cluster, error))
        return false;
    facts->is_migrating = cluster && cluster->is_migrating;
    return true;
}

static bool read_node(Shoot *shoot, const GoneMachine *gone, Node **node, GError **error) {
    const Query *query = QUERY(KIND_NODE, .name = gone->machine->node_name);
    g_autoptr(Node) cached = store_is_filled(shoot->nodes) ? store_get(shoot->nodes, "", query->name) : NULL;
    if (!gone->missed_states || !shoot->target || (store_is_filled(shoot->nodes) && !cached))
        return true;
    bool is_patient = g_get_monotonic_time() < gone->noted_at + PATIENCE_FOR_TARGET;
    return shoot_read(shoot, query, node, is_patient ? error : NULL) || !is_patient;
}

static bool decide(Shoot *shoot, const GoneMachine *gone, Plan *plan, GError **error) {
    const Machine *machine = gone->machine;
    g_autoptr(Machine) user = caches_find_vm_user(shoot->caches, shoot->namespace, machine->provider_id);
    g_autoptr(Node) node = NULL;
    g_autoptr(Snapshot) content = NULL;
    Look look = recent(false);
    GoneFacts facts = {.machine = machine,
                       .class = gone->class,
                       .missed_states = gone->missed_states,
                       .now = g_get_real_time(),
                       .vm_has_machine = user != NULL};
    if (!check_recorded(shoot, &facts, error))
        return false;
    if (!facts.is_recorded && (!check_migrating(shoot, &facts, error) || !read_node(shoot, gone, &node, error) ||
                               !content_of_vm(shoot, machine, gone->class, &look, &content, error)))
        return false;
    facts.node = node;
    facts.content = content ? content->content : NULL;
    records_decide(&facts, &shoot->policy, plan);
    return true;
}

/* A Shoot that has gone only observes, so this does not go through the actor. */
static bool store(const Keeper *keeper, Shoot *shoot, GoneMachine *gone, const Plan *plan, GError **error) {
    const char *reason = reason_name(plan->reason);
    g_autofree char *subject = resource_subject(KIND_MACHINE, shoot->namespace, gone->machine->meta.name);
    g_autoptr(GError) failure = NULL;
    if (shoot_write(shoot, plan->write, loop_fence(keeper->actor->loop), &failure)) {
        log_line(LOG_WARN, subject, reason, "%s", plan->message);
        metrics_add(METRIC_ACTIONS, LABELS(reason), 1);
    }
    if (!failure || kube_error_is(failure, KUBE_ERROR_EXISTS)) {
        gone->is_stored = true;
        return true;
    }
    bool is_hopeless = kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING);
    g_autofree char *record = cJSON_PrintUnformatted(cJSON_GetObjectItemCaseSensitive(plan->write->body, "data"));
    log_line(LOG_ERROR, subject, reason, "%s: %s (%s)",
             is_hopeless ? "This line is the only record" : "This record is not stored yet", record, failure->message);
    if (!is_hopeless)
        g_propagate_error(error, g_steal_pointer(&failure));
    return is_hopeless;
}

bool records_reconcile(void *data, Work *work, GError **error) {
    Keeper *keeper = data;
    GoneMachines *table = &keeper->actor->registry->gone;
    g_autoptr(GoneMachine) gone = gone_machines_find(table, work->name);
    if (!gone || gone->is_stored)
        return true;
    g_autoptr(Machine) present = store_get(keeper->caches->machines, work->namespace, gone->machine->meta.name);
    if (present && g_str_equal(present->meta.uid, work->name))
        return true;

    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, work->namespace);
    bool enforces = keeper_serves(keeper, work->namespace) ? !shoot->policy.observe : gone->was_enforced;
    g_auto(Plan) plan = {0};
    if (!decide(shoot, gone, &plan, error) || (plan.write && enforces && !store(keeper, shoot, gone, &plan, error)))
        return false;
    if (plan.write && !enforces) {
        reporter_tell_pretence(&keeper->actor->reporter, &gone->machine->meta, &plan);
        reporter_forget(&keeper->actor->reporter, KIND_MACHINE, work->namespace, gone->machine->meta.name);
    }
    /* Until the cache has the record, the entry is what keeps a stand-in from costing that VM. */
    g_autoptr(GPtrArray) cached = shoot_records_cached(shoot, RECORDS_BY_VM, gone->machine->provider_id);
    if (!gone->is_stored || cached->len)
        gone_machines_remove(table, work->name);
    if (!gone->is_stored && !cached->len)
        keeper_enqueue_deletions(keeper, shoot, "record");
    return true;
}

static bool remove_if_in_use(Keeper *keeper, Shoot *shoot, const Record *record, Work *work, GError **error) {
    g_autoptr(Machine) cached = caches_find_vm_user(keeper->caches, shoot->namespace, record->provider_id), live = NULL;
    if (cached && !shoot_read(shoot, QUERY(KIND_MACHINE, shoot->namespace, cached->meta.name), &live, error))
        return false;
    if (!live || !records_vm_is_used_by(record->provider_id, live))
        return true;
    g_auto(Plan) plan = {0};
    plan_step(&plan, write_delete(&record->meta));
    plan_because(&plan, REASON_RECORD_REMOVED, "Deleting it: Machine %s has its VM \"%s\"", live->meta.name,
                 record->provider_id);
    return actor_apply(keeper->actor, shoot, &record->meta, &plan, work, error);
}

bool record_sweep_reconcile(void *data, Work *work, GError **error) {
    Keeper *keeper = data;
    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, work->namespace);
    g_autoptr(GPtrArray) records = shoot_records_cached(shoot, RECORDS_BY_NAMESPACE, shoot->namespace);
    bool all_done = true;
    for (guint i = 0; i < records->len; i++)
        all_done &= remove_if_in_use(keeper, shoot, records->pdata[i], work, all_done ? error : NULL);
    return all_done;
}
