#include "server/controllers/reclaim/follow.h"

#include "handlers/reclaim/feasibility.h"
#include "handlers/reclaim/machine.h"
#include "server/base/log.h"
#include "server/base/steady_time.h"
#include "server/controllers/deletion/state.h"
#include "server/controllers/work.h"
#include "server/shoots/records.h"

#define KEPT_FOR_NEXT_LEADER (10 * MINUTE)

/* A Machine that has gone, or with which MCM has deleted the VM. */
typedef struct {
    Machine *machine;
    bool has_succeeded;
    gint64 noted_at; /* monotonic */
} Ending;

typedef struct {
    enum { NONE_HAS_ENDED, LAST_HAS_FAILED, LAST_HAS_SUCCEEDED } last; /* for the reconcile alone */

    Lock lock;           /* guards endings */
    GHashTable *endings; /* by the Machine's UID */
} Endings;

static void ending_free(void *ending) {
    object_unref(((Ending *)ending)->machine);
    g_free(ending);
}

static void endings_init(void *data) {
    ((Endings *)data)->endings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, ending_free);
}

static void endings_clear(void *data) { g_hash_table_unref(((Endings *)data)->endings); }

static gboolean is_stale(G_GNUC_UNUSED void *uid, void *ending, G_GNUC_UNUSED void *data) {
    return ((Ending *)ending)->noted_at < g_get_monotonic_time() - KEPT_FOR_NEXT_LEADER;
}

static bool endings_are_empty(void *data) {
    Endings *endings = data;
    HOLD(&endings->lock);
    g_hash_table_foreach_remove(endings->endings, is_stale, NULL);
    return !g_hash_table_size(endings->endings);
}

static const ShootDataType ENDINGS = {sizeof(Endings), endings_init, endings_clear, endings_are_empty};

void reclaim_note_machine(Loop *loop, Shoot *shoot, const Machine *old, const Machine *now) {
    const Machine *machine = now ? now : old;
    g_autoptr(MachineClass) class = store_get(loop->caches->classes, shoot->namespace, machine->class_name);
    bool has_succeeded = reclaim_machine_has_succeeded(machine, class);
    if (now && !has_succeeded)
        return;
    Endings *endings = shoot_data(shoot, &ENDINGS);
    HOLD(&endings->lock);
    g_hash_table_foreach_remove(endings->endings, is_stale, NULL);
    if (!g_hash_table_contains(endings->endings, machine->meta.uid))
        g_hash_table_insert(endings->endings, (char *)machine->meta.uid,
                            NEW(Ending, object_ref(machine), has_succeeded, g_get_monotonic_time()));
}

bool reclaim_is_doubtful(Shoot *shoot, const Record *record) {
    const Endings *endings = shoot_data(shoot, &ENDINGS);
    return endings->last == LAST_HAS_FAILED || (endings->last == NONE_HAS_ENDED && record->failure.count);
}

static void set_failed(Shoot *shoot, bool has_failed) {
    ((Endings *)shoot_data(shoot, &ENDINGS))->last = has_failed ? LAST_HAS_FAILED : LAST_HAS_SUCCEEDED;
}

/* With what we have written ourselves, which the cache may lack. A record that is younger than the Machine is about a
 * later loss. */
static GPtrArray *records_of(Work *work, const Machine *machine) {
    GPtrArray *records = views_new();
    EACH_OF (const Object, cached, shoot_records_cached(work->client, RECORDS_BY_VM, machine->provider_id)) {
        Record *record = NULL;
        if (cached->created_at <= machine->meta.created_at)
            shoot_get(work->client, QUERY(KIND_RECORD, cached->namespace, cached->name), read_recent(), &record, NULL);
        if (record)
            g_ptr_array_add(records, record);
    }
    return records;
}

/* A reclaim that has failed has to end even if we may not write that on its record. */
static bool apply_to_record(Work *work, const Object *about, const Plan *plan, bool *is_refused, GError **error) {
    g_autoptr(GError) failure = NULL;
    if (work_apply(work, about, plan, &failure) || kube_error_is(failure, KUBE_ERROR_NOT_FOUND))
        return true;
    *is_refused = kube_error_is_refusal(failure);
    g_autofree char *subject = resource_subject(KIND_RECORD, plan->write->namespace, plan->write->name);
    if (*is_refused)
        log_line(LOG_ERROR, subject, reason_name(plan->reason), "%s (%s)", plan->message, failure->message);
    return *is_refused || pass_on(&failure, error);
}

bool reclaim_note_refusal(Work *work, const Record *record, const char *why, GError **error) {
    g_auto(Plan) plan = {0};
    bool is_refused = false;
    reclaim_plan_failure(record, "", why, steady_time_now(), &plan);
    plan.reason = REASON_RECLAIM_WITHDRAWN; /* there is no Machine for an Event */
    set_failed(work->shoot, true);
    return apply_to_record(work, &record->meta, &plan, &is_refused, error);
}

static bool close_one(Work *work, const Ending *ending, GError **error) {
    const Machine *machine = ending->machine;
    EACH_OF (const Record, record, records_of(work, machine)) {
        g_auto(Plan) plan = {0};
        bool is_refused = false;
        if (ending->has_succeeded) {
            plan_step(&plan, write_delete(&record->meta));
            plan_because(&plan, REASON_RECLAIMED, "MCM has deleted the VM \"%s\", so its record %s/%s goes",
                         machine->provider_id, record->meta.namespace, record->meta.name);
        } else if (!g_str_equal(record->failure.machine_uid, machine->meta.uid) &&
                   record->failure.time <= machine->meta.created_at) {
            reclaim_plan_failure(record, machine->meta.uid, "its Machine went, and MCM was not seen to delete the VM",
                                 steady_time_now(), &plan);
        } else {
            continue;
        }
        bool is_applied = apply_to_record(work, &machine->meta, &plan, &is_refused, error);
        set_failed(work->shoot, !ending->has_succeeded || is_refused); /* a record that stays is reclaimed again */
        if (!is_applied)
            return false;
        reporter_forget(&work->loop->reporter, KIND_MACHINE, work->namespace, machine->meta.name);
    }
    return true;
}

static GPtrArray *copy_endings(Endings *endings) {
    GPtrArray *copies = g_ptr_array_new_with_free_func(ending_free);
    HOLD(&endings->lock);
    EACH_IN_TABLE (const Ending, ending, endings->endings)
        g_ptr_array_add(copies, NEW(Ending, object_ref(ending->machine), .has_succeeded = ending->has_succeeded));
    return copies;
}

bool reclaim_close_ended(Work *work, GError **error) {
    Endings *endings = shoot_data(work->shoot, &ENDINGS);
    bool all_closed = true;
    EACH_OF (const Ending, ending, copy_endings(endings)) {
        bool is_closed = close_one(work, ending, all_closed ? error : NULL);
        all_closed &= is_closed;
        HOLD(&endings->lock);
        if (is_closed)
            g_hash_table_remove(endings->endings, ending->machine->meta.uid);
    }
    return all_closed;
}

bool reclaim_is_ours(const Work *work, const Record *record, const char *key) {
    const ShootClient *client = work->client;
    g_autoptr(GPtrArray) of_vm = shoot_records_cached(client, RECORDS_BY_VM, record->provider_id);
    return key && feasibility_is_automatic(record, of_vm, client->target, &client->policy) &&
           record_is_authentic(record, key);
}

bool reclaim_confirm(Work *work, const Record *record, bool *is_confirmed, GError **error) {
    g_autoptr(Record) live = NULL;
    if (!shoot_get(work->client, QUERY(KIND_RECORD, record->meta.namespace, record->meta.name), read_live(), &live,
                   error))
        return false;
    g_autoptr(GPtrArray) machines = shoot_list(work->client, QUERY(KIND_MACHINE, work->namespace), read_live(), error);
    *is_confirmed = live && g_str_equal(live->meta.resource_version, record->meta.resource_version);
    EACH (const Machine, machine, machines)
        *is_confirmed &= !reclaim_machine_is_in_the_way(machine, record);
    return machines != NULL;
}

/* Whoever has made a live Machine, the loop deletes it only for a record that it would have acted on itself. */
static bool check_ours(Work *work, ReclaimFacts *facts, GError **error) {
    g_autofree char *key = NULL;
    if (facts->machine->meta.deleted_at || !facts->record || !*facts->record->signature ||
        !g_str_equal(facts->record->machine, facts->machine->meta.name) || work->shoot->is_migrating)
        return true;
    return record_key_get(&work->loop->registry->record_key, work->client, &key, error) &&
           (!reclaim_is_ours(work, facts->record, key) || reclaim_confirm(work, facts->record, &facts->is_ours, error));
}

static Machine *find_vm_user(const Work *work, const Machine *reclaim) {
    EACH_OF (const Machine, machine,
             store_find(work->loop->caches->machines, BY_VM, work->namespace, reclaim->provider_id))
        if (!machine->is_reclaim && !g_str_equal(machine->meta.name, reclaim->meta.name))
            return object_ref(machine);
    return NULL;
}

static bool decide(Work *work, const Machine *machine, bool can_note, Plan *plan, GError **error) {
    g_autoptr(GPtrArray) records = records_of(work, machine);
    g_autoptr(Machine) vm_user = find_vm_user(work, machine);
    g_autoptr(Deletion) deletion = deletions_find(work->shoot, machine->meta.name);
    ReclaimFacts facts = {machine, records->len && can_note ? records->pdata[0] : NULL, vm_user,
                          .state = deletion ? deletion->reason : REASON_WAITING_FOR_MCM};
    if (!check_ours(work, &facts, error))
        return false;
    facts.now = steady_time_now();
    reclaim_machine_decide(&facts, plan);
    return true;
}

bool reclaim_follow(Work *work, const char *name, GError **error) {
    bool is_refused = false;
    for (int step = 0; step < MAX_STEPS; step++) {
        g_autoptr(Machine) machine = shoot_recall(work->client, KIND_MACHINE, name);
        g_auto(Plan) plan = {0};
        if (!machine || !machine->is_reclaim)
            return true;
        if (!decide(work, machine, !is_refused, &plan, error))
            return false;
        if (plan.recheck_at)
            work_again_in(work, plan.recheck_at - steady_time_now());
        if (!plan.write)
            return true;
        bool is_note = plan.write->kind == KIND_RECORD;
        if (is_note)
            set_failed(work->shoot, true);
        if (!(is_note ? apply_to_record(work, &machine->meta, &plan, &is_refused, error)
                      : work_apply(work, &machine->meta, &plan, error)))
            return false;
        if (!work_advances(work, &plan))
            return true;
    }
    return work_fail_to_settle(error);
}
