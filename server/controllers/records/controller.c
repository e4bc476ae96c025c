#include "server/controllers/records/controller.h"

#include "handlers/records/records.h"
#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/base/steady_time.h"
#include "server/controllers/class/content.h"
#include "server/controllers/enqueue.h"
#include "server/controllers/records/losses.h"
#include "server/controllers/work.h"
#include "server/shoots/records.h"

/* gardenlet lets go of all Machines at once, and only those that are not deleting show that it is a migration. */
#define RECORD_DELAY SECOND
#define KEPT_FOR_NEXT_LEADER HOUR
#define NODE_READ_TIMEOUT (10 * MINUTE) /* after that, a Node that cannot be read shows nothing */

/* If the cache lacks the record, creating it will tell. */
static bool check_recorded(ShootClient *client, GoneFacts *facts, GError **error) {
    g_autoptr(Record) known = NULL, live = NULL;
    if (shoot_records_get(client, facts->machine, read_recent(), &known, NULL) && known &&
        !shoot_get(client, QUERY(KIND_RECORD, known->meta.namespace, known->meta.name), read_live(), &live, error))
        return false;
    facts->is_recorded = live != NULL;
    return true;
}

/* gardenlet writes the Cluster before it touches a Machine, but our watch of it may lag. */
static bool check_migrating(ShootClient *client, GoneFacts *facts, GError **error) {
    g_autoptr(GardenerCluster) cluster = NULL;
    if (client->policy.seed &&
        !shoot_get(client, QUERY(KIND_GARDENER_CLUSTER, .name = client->namespace), read_live(), &cluster, error))
        return false;
    facts->is_migrating = cluster && cluster->is_migrating;
    return true;
}

static bool read_node(ShootClient *client, const GoneMachine *gone, Node **node, GError **error) {
    const Query *query = QUERY(KIND_NODE, .name = gone->machine->node_name);
    g_autoptr(Node) cached = store_get(client->nodes, "", query->name);
    if (!gone->missed_states || !client->target || (store_is_filled(client->nodes) && !cached))
        return true;
    bool is_patient = g_get_monotonic_time() < gone->noted_at + NODE_READ_TIMEOUT;
    return shoot_read(client, query, node, is_patient ? error : NULL) || !is_patient;
}

/* The watch of the classes can lag behind that of the Machines. */
static bool read_class(ShootClient *client, const GoneMachine *gone, MachineClass **class, GError **error) {
    const char *name = gone->machine->class_name;
    if (gone_machine_lacks_class(gone) && *name &&
        !shoot_get(client, QUERY(KIND_MACHINE_CLASS, client->namespace, name), read_live(), class, error))
        return false;
    if (!*class)
        *class = object_ref(gone->class);
    return true;
}

static bool decide(ShootClient *client, const GoneMachine *gone, Plan *plan, GError **error) {
    const Machine *machine = gone->machine;
    g_autoptr(Machine) user = caches_find_vm_user(client->caches, client->namespace, machine->provider_id);
    g_autoptr(Node) node = NULL;
    g_autoptr(Snapshot) content = NULL;
    g_autoptr(MachineClass) class = NULL;
    if (!read_class(client, gone, &class, error))
        return false;
    GoneFacts facts = {.machine = machine,
                       .class = class,
                       .missed_states = gone->missed_states,
                       .now = steady_time_now(),
                       .vm_has_machine = user != NULL};
    if (!check_recorded(client, &facts, error))
        return false;
    if (!facts.is_recorded && (!check_migrating(client, &facts, error) || !read_node(client, gone, &node, error) ||
                               !content_of_vm(client, machine, class, read_recent(), &content, error)))
        return false;
    facts.node = node;
    facts.content = content ? content->content : NULL;
    records_decide(&facts, &client->policy, plan);
    return true;
}

/* A Shoot that has gone takes no step, so this does not go through work_apply. */
static bool store(Work *work, GoneMachine *gone, const Plan *plan, GError **error) {
    const char *reason = reason_name(plan->reason);
    g_autofree char *subject = resource_subject(KIND_MACHINE, work->namespace, gone->machine->meta.name);
    g_autoptr(GError) failure = NULL;
    if (record_key_sign(&work->loop->registry->record_key, work->client, plan->write, &work->loop->leads_until,
                        &failure) &&
        shoot_write(work->client, plan->write, &work->loop->leads_until, &failure)) {
        log_line(LOG_WARN, subject, reason, "%s", plan->message);
        metrics_add_for_shoot(METRIC_ACTIONS, LABELS(work->namespace, reason), 1);
        LOOP_CALL(work->loop, on_action, &gone->machine->meta, plan->reason, plan->message);
    }
    if (!failure || kube_error_is(failure, KUBE_ERROR_EXISTS)) {
        gone->is_stored = true;
        return true;
    }
    bool is_hopeless = kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING);
    g_autofree char *record = cJSON_PrintUnformatted(cJSON_GetObjectItemCaseSensitive(plan->write->body, "data"));
    log_line(LOG_ERROR, subject, reason, "%s: %s (%s)",
             is_hopeless ? "This line is the only record" : "This record is not stored yet", record, failure->message);
    return is_hopeless || pass_on(&failure, error);
}

static bool reconcile(Work *work, GError **error) {
    Loop *loop = work->loop;
    GoneMachines *table = &loop->registry->gone;
    g_autoptr(GoneMachine) gone = gone_machines_find(table, work->name);
    if (!gone || gone->is_stored)
        return true;
    g_autoptr(Machine) present = store_get(loop->caches->machines, work->namespace, gone->machine->meta.name);
    if (present && g_str_equal(present->meta.uid, work->name))
        return true;

    Mode mode = work->shoot->mode;
    bool enforces = mode == MODE_OFF ? gone->was_enforced : mode == MODE_ENFORCE;
    g_auto(Plan) plan = {0};
    if (!decide(work->client, gone, &plan, error) || (plan.write && enforces && !store(work, gone, &plan, error)))
        return false;
    if (plan.write && !enforces) {
        reporter_tell_skipped_step(&loop->reporter, &gone->machine->meta, &plan);
        reporter_forget(&loop->reporter, KIND_MACHINE, work->namespace, gone->machine->meta.name);
    }

    /* Until the cache has the record, the entry is what keeps a stand-in from costing that VM. */
    g_autoptr(GPtrArray) cached = shoot_records_cached(work->client, RECORDS_BY_VM, gone->machine->provider_id);
    if (!gone->is_stored || cached->len)
        gone_machines_remove(table, work->name);
    if (!gone->is_stored && !cached->len)
        enqueue_deleting_machines(loop, work->namespace, "record");
    return true;
}

static void enqueue_if_noted(Loop *loop, const Machine *machine, const char *reason) {
    g_autoptr(GoneMachine) gone = gone_machines_find(&loop->registry->gone, machine->meta.uid);
    if (!gone)
        return;
    Lane lane = gone->missed_states ? LANE_DELETIONS : LANE_WAKES; /* only the first kind asks the target */
    Job job = {machine->meta.uid, {lane, machine->meta.namespace, records_controller.name}, RECORD_DELAY};
    loop_enqueue_job(loop, &records_controller, &job, reason);
}

static void on_machine_deleted(Loop *loop, const Machine *last) {
    losses_note_deletion(loop, last);
    enqueue_if_noted(loop, last, "gone");
}

static void on_machine(Loop *loop, const Machine *old, const Machine *now) {
    losses_note_change(loop, old, now);
    if (old && (!now || TEXT_DIFFERS(meta.uid)))
        enqueue_if_noted(loop, old, "gone");
}

static void on_class(Loop *loop, const MachineClass *old, const MachineClass *now) {
    if (now)
        EACH_OF (const Machine, machine, losses_note_class(loop, old, now))
            enqueue_if_noted(loop, machine, "class");
}

static void on_record(Loop *loop, const Record *old, const Record *now) {
    const char *uid = (now ? now : old)->machine_uid;
    g_autoptr(GoneMachine) gone = gone_machines_find(&loop->registry->gone, uid);
    if (gone && (gone->is_stored || !loop_leads(loop)))
        gone_machines_remove(&loop->registry->gone, uid);
}

static void enqueue_all(Loop *loop, G_GNUC_UNUSED const char *namespace, const char *reason) {
    GoneMachines *table = &loop->registry->gone;
    gint64 now = g_get_monotonic_time();
    gone_machines_prune_notes(table, now);
    class_moves_prune(&loop->registry->class_moves, now);
    EACH_OF (const GoneMachine, gone, gone_machines_list(table, NULL)) {
        if (gone->is_stored || (!loop_leads(loop) && gone->noted_at < now - KEPT_FOR_NEXT_LEADER))
            gone_machines_remove(table, gone->machine->meta.uid);
        enqueue_if_noted(loop, gone->machine, reason);
    }
}

/* Anybody who may write ConfigMaps can make a record, so its namespace is checked before it becomes a label. */
static void update_metrics(Loop *loop) {
    const char *scope = loop->policy->namespace;
    metrics_drop(METRIC_RELEASE_RECORDS);
    if (*scope)
        metrics_add_series(METRIC_RELEASE_RECORDS, LABELS(scope), 0);
    if (!store_is_filled(loop->caches->machines))
        return;
    EACH_OF (const Record, record, caches_list_records(loop->caches)) {
        const char *namespace = record->machine_namespace;
        g_autoptr(Machine) machine = store_get(loop->caches->machines, namespace, record->machine);
        if ((!*scope || g_str_equal(namespace, scope)) && !record_is_releasing(record, machine))
            metrics_add_for_shoot(METRIC_RELEASE_RECORDS, LABELS(text_is_object_name(namespace) ? namespace : ""), 1);
    }
}

/* It runs in any namespace, since a record is owed even if the shoot has gone since. */
const Controller records_controller = {"records",
                                       .reconcile = reconcile,
                                       .enqueue_all = enqueue_all,
                                       .update_metrics = update_metrics,
                                       .on_machine = on_machine,
                                       .on_class = on_class,
                                       .on_record = on_record,
                                       .on_machine_deleted = on_machine_deleted};
