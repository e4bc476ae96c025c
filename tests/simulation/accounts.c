#include "tests/simulation/accounts.h"

#include "handlers/objects/names.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/mcm.h"
#include "tests/simulation/network.h"
#include "tests/simulation/reclaims.h"
#include "tests/simulation/shoots.h"
#include "tests/simulation/trace.h"

#define GRACE (10 * MINUTE)
#define LONGEST_RETRY (5 * MINUTE)
#define LONGEST_LAG (8 * MINUTE) /* of a watch that has fallen silent */
#define TERM_GAP (8 * SECOND)    /* without a renewal for longer, a leader may have stepped down */
#define LOOK_INTERVAL (10 * SECOND)

static int release_limit;
static const Process *leader;
static gint64 led_since, renewed_at, moved_at, rolled_back_at, hindered_at, at_risk_at, listed_at[REGIONS];

bool accounts_is_record(const cJSON *object) { return g_str_equal(label_of(object, LABEL_RECORD), RECORD_RELEASE); }
static bool has_trigger(const cJSON *record, const char *trigger) {
    return g_str_equal(text_at(record, "data", "trigger"), trigger);
}
static bool keeps_vm(const cJSON *record) { return has_trigger(record, "vanished") || has_trigger(record, "operator"); }
static Vm *vm_of(const cJSON *record) { return cloud_vm_of_machine(text_at(record, "data", "machine")); }
static bool has_machine(const Vm *vm) { return cloud_machine_of(vm) != NULL; }
static bool is_before(const char *time, gint64 ago) { return strcmp(time, time_format(clock_wall() - ago).text) <= 0; }

GPtrArray *accounts_records(void) {
    GPtrArray *maps = cluster_list(CONFIG_MAPS);
    for (guint i = maps->len; i-- > 0;)
        if (!accounts_is_record(maps->pdata[i]))
            g_ptr_array_remove_index(maps, i);
    return maps;
}

/* With any trigger when that is NULL. */
static const cJSON *find_record(const Vm *vm, const char *trigger) {
    g_autoptr(GPtrArray) records = accounts_records();
    for (guint i = 0; i < records->len; i++)
        if (g_str_equal(text_at(records->pdata[i], "data", "providerID"), vm->provider_id) &&
            (!trigger || has_trigger(records->pdata[i], trigger)))
            return records->pdata[i];
    return NULL;
}

void accounts_close(const cJSON *record, bool with_vm) {
    Vm *vm = vm_of(record);
    if (has_machine(vm))
        return;
    trace_detail("An operator deletes the record%s of %s", with_vm ? " and the VM" : "", vm->machine);
    vm->is_given_up = true;
    if (with_vm)
        cloud_terminate(vm);
    cluster_delete(CONFIG_MAPS, name_of(record), &OPERATOR);
}

static void forget_dues(void) {
    for (guint i = 0; i < vms->len; i++)
        ((Vm *)vms->pdata[i])->record_due_since = 0;
}

void accounts_note_move(void) {
    moved_at = clock_now();
    forget_dues();
}

void accounts_note_rollback(void) {
    rolled_back_at = at_risk_at = clock_now();
    for (guint i = 0; i < vms->len; i++) {
        Vm *vm = vms->pdata[i];
        vm->origin_is_unknown |= vm->pool->moved_at != 0;
        vm->grace_from = 0;
        vm->lost_at = has_machine(vm) ? 0 : clock_now();
        vm->is_owed_record = vm->is_exposed = false;
        *vm->finished_uid = '\0';
    }
}

void accounts_note_logged_record(const char *machine) { cloud_vm_of_machine(machine)->has_logged_record = true; }

/* The keeper judges by the class in its cache. */
void accounts_note_vm_deletion(Vm *vm) {
    vm->origin_is_unknown |= vm->pool->moved_at && clock_now() < vm->pool->moved_at + LONGEST_LAG;
}

void accounts_note_loss_seen(const Change *change) {
    Vm *vm = cloud_vm_of_machine(name_of(change->old));
    if (shoots && ((ModelShoot *)shoots->pdata[0])->enforced_until != NEVER) /* it then owes no record */
        return;
    bool is_leader = clock_process() == leader && clock_now() < renewed_at + TERM_GAP;
    if (is_leader && vm->is_owed_record && change->time == vm->lost_at && change->time > moved_at + LONGEST_LAG)
        vm->record_due_since = clock_now();
}

static void note_renewal(const Writer *writer) {
    if (writer->process != leader || clock_now() > renewed_at + TERM_GAP) {
        forget_dues();
        led_since = clock_now();
    }
    leader = writer->process;
    renewed_at = writer->sent_at;
}

gint64 accounts_led_since(void) {
    return leader && !leader->is_dead && clock_now() < renewed_at + TERM_GAP ? led_since : NEVER;
}

static void check_release(const Vm *vm, const cJSON *machine) {
    if (*annotation_of(machine, ANNOTATION_RELEASE)) {
        if (vm->is_running && !vm->has_logged_record && !find_record(vm, NULL))
            invariants_fail(vm, "the VM of %s is left without a record", vm->machine);
        return;
    }
    if (!find_record(vm, "automatic"))
        invariants_fail(vm, "%s is released automatically without a stored record", vm->machine);
    if (!is_before(text_at(machine, "metadata", "deletionTimestamp"), GRACE) ||
        clock_now() + RACE < vm->grace_from + GRACE)
        invariants_fail(vm, "%s is released before its grace period is over", vm->machine);
}

static void note_machine(const Change *change) {
    const cJSON *old = change->old, *now = change->now;
    const Writer *writer = change->writer;
    Vm *vm = cloud_vm_of_machine(name_of(old ? old : now));
    if (!old) {
        vm->lost_at = vm->record_due_since = 0;
        vm->is_owed_record = vm->is_exposed = false;
        vm->origin_is_unknown |= vm->pool->moved_at && clock_now() < vm->pool->moved_at + LONGEST_LAG;
    }
    if (writer->is_keeper && *annotation_of(now, ANNOTATION_ORPHAN_SINCE) &&
        !*annotation_of(old, ANNOTATION_ORPHAN_SINCE))
        vm->grace_from = writer->sent_at;
    if (now)
        return;
    if (writer->is_keeper)
        check_release(vm, old);
    bool is_finished = mcm_stage_of(old) >= STAGE_DELETE_NODE;
    if (writer == &MCM)
        g_strlcpy(vm->finished_uid, text_at(old, "metadata", "uid"), sizeof vm->finished_uid);
    else if (!writer->is_keeper || *annotation_of(old, ANNOTATION_RELEASE))
        at_risk_at = clock_now();
    vm->lost_at = clock_now();
    vm->has_once_vanished |= writer != &MCM; /* a restore of etcd can bring that Machine back */
    vm->was_recorded = find_record(vm, NULL) != NULL;
    vm->is_owed_record = vm->is_running && writer != &GARDENER && !(is_finished && vm->origin_is_unknown);
}

/* The deletion of a record frees its place, and the keeper learns from a watch that a restore has brought it back. */
static bool has_just_returned(const cJSON *record) {
    return vm_of(record)->record_was_deleted && clock_now() < rolled_back_at + RACE;
}

/* A new leader may not know yet of what the last one had under way. */
static void check_limit(const Vm *vm) {
    g_autoptr(GPtrArray) records = accounts_records();
    int count = 0;
    for (guint i = 0; i < records->len; i++) {
        const char *created = text_at(records->pdata[i], "metadata", "creationTimestamp");
        count += has_trigger(records->pdata[i], "automatic") && !is_before(created, HOUR - RACE) &&
                 !has_just_returned(records->pdata[i]) &&
                 (vm_of(records->pdata[i])->recorded_by == vm->recorded_by || is_before(created, RACE));
    }
    if (count > release_limit)
        invariants_fail(vm, "%s is one of %d automatic releases in an hour, over the limit", vm->machine, count);
}

static void check_record(const Change *change) {
    const cJSON *record = change->now ? change->now : change->old;
    const Writer *writer = change->writer;
    Vm *vm = vm_of(record);
    if (keeps_vm(record))
        at_risk_at = clock_now();
    if (change->old && change->now)
        return;
    vm->record_was_deleted |= !change->now;
    if (!change->now) {
        if (writer->is_keeper && vm->is_running && vm->lost_at && vm->lost_at < writer->sent_at - RACE &&
            !find_record(vm, NULL) && !vm->was_adopted && !(vm->was_reclaimed && vm->origin_is_unknown))
            invariants_fail(vm, "the VM of %s is left without a record", vm->machine);
        vm->is_given_up |= vm->lost_at != 0;
        return;
    }
    vm->was_recorded = true;
    vm->recorded_by = writer->process;
    if (has_trigger(record, "automatic"))
        check_limit(vm);
    if (has_trigger(record, "vanished") && !vm->has_once_vanished && *vm->finished_uid &&
        g_str_has_suffix(name_of(record), vm->finished_uid))
        invariants_fail(vm, "the ordinary deletion of %s leaves a record", vm->machine);
}

/* Whether the keeper could tell that somebody may be keeping this VM. */
static bool is_visibly_kept(const Vm *vm, gint64 since) {
    if (!vm->is_running || !vm->lost_at || vm->lost_at > since || vm->is_given_up || find_record(vm, "automatic") ||
        find_record(vm, "unproven"))
        return false;
    const cJSON *record = find_record(vm, NULL);
    return (record && is_before(text_at(record, "metadata", "creationTimestamp"), clock_now() - since)) ||
           cloud_node_of(vm);
}

static void note_listers(void) {
    for (int region = 0; region < REGIONS; region++) {
        const cJSON *class = mcm_lister_of(region);
        if (class && !*label_of(class, LABEL_STAND_IN))
            listed_at[region] = clock_now();
    }
}

static void note_new_stand_in(const cJSON *class, gint64 since) {
    int region = cloud_region_of(class);
    note_listers();
    for (guint i = 0; i < vms->len && listed_at[region] < since; i++) {
        Vm *vm = vms->pdata[i];
        vm->is_exposed |= vm->region == region && is_visibly_kept(vm, since);
    }
}

static void note_class(const Change *change) {
    if (change->now && !change->old && change->writer->is_keeper)
        note_new_stand_in(change->now, change->writer->sent_at - RACE);
    if (!change->now || *label_of(change->now, LABEL_STAND_IN))
        return;
    listed_at[cloud_region_of(change->now)] = clock_now();
    for (guint i = 0; i < vms->len; i++) {
        Vm *vm = vms->pdata[i];
        if (!g_str_equal(vm->pool->name, name_of(change->now)) ||
            (change->old ? cloud_region_of(change->old) : vm->region) == cloud_region_of(change->now))
            continue;
        vm->pool->moved_at = clock_now();
        const cJSON *machine = cluster_get(MACHINES, vm->machine);
        vm->origin_is_unknown |=
            !*annotation_of(machine, ANNOTATION_CREATED_LOCATION) || mcm_stage_of(machine) > STAGE_DELETE_VM;
    }
}

void accounts_check_change(const Change *change) {
    if (change->collection == LEASES && change->writer->is_keeper)
        note_renewal(change->writer);
    else if (change->collection == MACHINES && !reclaims_is_later_machine(change->old ? change->old : change->now))
        note_machine(change);
    else if (change->collection == CLASSES)
        note_class(change);
    else if (accounts_is_record(change->now ? change->now : change->old))
        check_record(change);
}

void accounts_check_collection(const Vm *vm, const cJSON *class) {
    tallies[TALLY_COLLECTED]++;
    if (vm->is_exposed && !vm->is_given_up && !vm->may_be_collected && *label_of(class, LABEL_STAND_IN))
        invariants_fail(vm, "our stand-in has cost the VM of %s, which MCM alone would have spared", vm->machine);
}

/* A record that cannot be stored yet counts too, until its next attempt. */
bool accounts_may_have_vms_at_risk(void) {
    return clock_now() < at_risk_at + 2 * RACE || (at_risk_at && clock_now() < hindered_at + LONGEST_RETRY + RACE);
}

static void check_due(Vm *vm) {
    if (vm->was_recorded || (vm->origin_is_unknown && *vm->finished_uid)) {
        tallies[TALLY_RECORD] += vm->was_recorded;
        vm->record_due_since = 0;
    } else if (clock_now() > MAX(vm->record_due_since, hindered_at) + 2 * LONGEST_RETRY &&
               clock_now() < renewed_at + TERM_GAP) {
        invariants_fail(vm, "the VM of %s is left without a record, though the leader saw its Machine go", vm->machine);
    }
}

static void look(G_GNUC_UNUSED void *data) {
    clock_after(LOOK_INTERVAL, look, NULL);
    if (clock_now() - LOOK_INTERVAL < MAX(control.quota_full_until, MAX(control.down_until, target.down_until)))
        hindered_at = clock_now();
    const ModelShoot *shoot = here->shoot;
    if (shoot && (clock_now() - LOOK_INTERVAL < MAX(target.slow_until, target.overloaded_until) ||
                  shoot->token < target.oldest_token))
        hindered_at = clock_now();
    note_listers();
    g_autoptr(GPtrArray) records = accounts_records();
    for (guint i = 0; i < records->len; i++)
        if (keeps_vm(records->pdata[i]))
            at_risk_at = clock_now();
    for (guint i = 0; i < vms->len; i++) {
        Vm *vm = vms->pdata[i];
        if (vm->lost_at && vm->is_running && cloud_node_of(vm))
            at_risk_at = clock_now();
        if (vm->record_due_since)
            check_due(vm);
    }
}

void accounts_start(int limit) {
    release_limit = limit;
    look(NULL);
}

const char *accounts_unfinished(const Vm **about) {
    g_autoptr(GPtrArray) records = accounts_records();
    for (guint i = 0; i < records->len; i++)
        if (has_machine(*about = vm_of(records->pdata[i])))
            return "the removal of a record whose VM has a Machine";
    for (guint i = 0; i < vms->len; i++)
        if ((*about = vms->pdata[i])->record_due_since)
            return "the wait for a record";
    *about = NULL;
    return NULL;
}
