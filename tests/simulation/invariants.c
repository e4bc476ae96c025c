#include "tests/simulation/invariants.h"

#include "handlers/objects/names.h"
#include "tests/simulation/accounts.h"
#include "tests/simulation/clock.h"
#include "tests/simulation/mcm.h"
#include "tests/simulation/reclaims.h"
#include "tests/simulation/trace.h"

#include <stdio.h>
#include <unistd.h>

#define LEASE_DURATION (15 * SECOND)
#define BROKEN_NODE_AGE (5 * MINUTE)
#define MOST_ENQUEUES_AT_ONCE 3000000 /* each of hundreds of lost records may enqueue a whole pool */

static gint64 last_write;

void invariants_fail(const Vm *about, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *violation = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    trace_print(about ? KEYS(about->machine, about->node, about->pool->name) : KEYS("pool-", "stand-in"));
    printf("%s VIOLATION: %s\n", time_format_micro(clock_wall()).text + 11, violation);
    fflush(stdout);
    _exit(1);
}

gint64 invariants_last_write(void) { return last_write; }
void invariants_note_eviction_request(const char *pod) {
    const cJSON *found = cluster_get(PODS, pod);
    if (found)
        cloud_vm_of(found)->unasked_since[g_ascii_digit_value(pod[strlen("pod-")])] = NEVER;
}

static bool is_stand_in(const cJSON *object) { return *label_of(object, LABEL_STAND_IN); }
static bool is_asked_for(const cJSON *machine) { return *annotation_of(machine, ANNOTATION_RELEASE); }

static void check_mcm_was_alive(const Vm *vm, const cJSON *machine, const Writer *writer) {
    if (!vm->is_doomed)
        invariants_fail(vm, "the deletion of %s is helped on, though its VM is to survive", vm->machine);
    if (!is_asked_for(machine) && writer->sent_at > mcm_renewed_at() + LEASE_DURATION + RACE)
        invariants_fail(vm, "the deletion of %s is helped on while MCM is stopped", vm->machine);
}

static bool is_older_than_a_race(const cJSON *object) {
    return object &&
           strcmp(text_at(object, "metadata", "creationTimestamp"), time_format(clock_wall() - RACE).text) < 0;
}

/* With the Machine's class, or with a stand-in. */
static bool could_have_vm_deleted(const Vm *vm, const cJSON *machine) {
    g_autofree char *snapshot =
        g_strdup_printf("mcm-keeper-class-%s." NAMESPACE, annotation_of(machine, ANNOTATION_CLASS_FINGERPRINT));
    return !accounts_may_have_vms_at_risk() && is_older_than_a_race(cluster_get(SECRETS, vm->pool->credentials)) &&
           (is_older_than_a_race(cluster_get(CONFIG_MAPS, snapshot)) ||
            is_older_than_a_race(cluster_get(CLASSES, text_at(machine, "spec", "class", "name"))));
}

void invariants_check_all_are_repointed(void) {
    for (guint i = 0; i < vms->len; i++) {
        const Vm *vm = vms->pdata[i];
        const cJSON *machine = cloud_machine_of(vm);
        if (is_deleting(machine) && !is_asked_for(machine) && could_have_vm_deleted(vm, machine) &&
            !mcm_can_use(cluster_get(CLASSES, text_at(machine, "spec", "class", "name"))))
            invariants_fail(vm, "%s still has no stand-in", vm->machine);
    }
}

bool invariants_waive_drain(const cJSON *machine, const Vm *owner) {
    return *label_of(machine, LABEL_FORCE_DELETION) ||
           (owner->broken_at && clock_now() + SECOND >= owner->broken_at + BROKEN_NODE_AGE);
}

static bool differs(const Change *change, const char *const *keys) {
    const cJSON *old = document_find(change->old, keys), *now = document_find(change->now, keys);
    return (old || now) && !cJSON_Compare(old, now, true);
}

static void check_machine(const Change *change) {
    const cJSON *old = change->old, *now = change->now;
    const Writer *writer = change->writer;
    Vm *vm = cloud_vm_of_machine(name_of(old ? old : now));
    if (!old || (!now && writer == &OPERATOR))
        vm->handed_over_at = vm->rescued_at = 0;
    if (now && change->was_reviewed && differs(change, KEYS("metadata", "annotations", ANNOTATION_PAUSED)))
        vm->drain_from = clock_now();

    if (!writer->is_keeper)
        return;
    if (*annotation_of(old, ANNOTATION_PAUSED))
        invariants_fail(vm, "%s is written to while it is paused", vm->machine);
    bool is_repoint = now && differs(change, KEYS("spec", "class"));
    if (!now || is_repoint)
        check_mcm_was_alive(vm, old, writer);
    if (!now && !is_asked_for(old) && could_have_vm_deleted(vm, old))
        invariants_fail(vm, "%s is released, though MCM could have deleted its VM", vm->machine);
    bool wakes = is_deleting(old) && differs(change, KEYS("metadata", "generation"));
    if (wakes)
        vm->handed_over_at = writer->sent_at;
    if (now && wakes && (is_repoint || mcm_stage_of(old) < STAGE_DRAIN) && !vm->rescued_at)
        vm->rescued_at = writer->sent_at;
    const cJSON *node = cloud_node_of(vm);
    if (now && differs(change, KEYS("metadata", "labels", LABEL_NODE)))
        vm->was_disowned = at(node, "spec", "providerID") || *label_of(node, LABEL_MACHINE_NAME);
    tallies[TALLY_REPOINT] += is_repoint;
    tallies[TALLY_RELEASE] += !now;
    tallies[TALLY_DISOWNING] += now && differs(change, KEYS("metadata", "labels", LABEL_NODE));
}

static void check_node_deletion(const Vm *vm, const Writer *writer) {
    const cJSON *machine = cluster_get(MACHINES, vm->machine);
    if (!machine) /* it has gone while the request was under way */
        return;
    check_mcm_was_alive(vm, machine, writer);
    if (cloud_is_drained(vm) || invariants_waive_drain(machine, vm))
        return;
    for (int i = 1; i < PODS_PER_NODE; i++)
        if (cloud_first_pod_of(vm, i) && !is_deleting(cloud_pod_of(vm, i)) &&
            vm->unasked_since[i] < writer->sent_at - RACE)
            invariants_fail(vm, "%s is deleted, and %s has never been asked to leave", vm->node,
                            name_of(cloud_pod_of(vm, i)));
    if (clock_now() + (writer->sent_at < vm->drain_from + RACE ? HOUR : 0) < vm->drain_from + vm->pool->drain_timeout)
        invariants_fail(vm, "%s is deleted undrained, %s into a drain of %s", vm->node,
                        duration_format(clock_now() - vm->drain_from).text,
                        duration_format(vm->pool->drain_timeout).text);
    tallies[TALLY_TIMED_OUT_DRAIN]++;
}

static void check_node(const Change *change) {
    const Writer *writer = change->writer;
    Vm *vm = cloud_vm_of(change->old ? change->old : change->now);
    bool was = is_cordoned(change->old), is = is_cordoned(change->now);
    bool cordons = is && !was, uncordons = was && !is && change->now;
    if (uncordons && vm->has_foreign_cordon && (writer->is_keeper || (writer == &MCM && change->was_reviewed)))
        invariants_fail(vm, "a foreign cordon is lifted from %s", vm->node);
    if (cordons) {
        vm->has_foreign_cordon = writer != &MCM;
        vm->cordon_was_reviewed = change->was_reviewed;
    }
    if (!writer->is_keeper)
        return;
    if ((cordons || differs(change, KEYS("metadata", "finalizers")) || !change->now) && !vm->is_doomed)
        invariants_fail(vm, "another Machine's Node is touched: %s of %s", vm->node, vm->machine);
    if (cordons)
        vm->drain_from = MAX(vm->drain_from, writer->sent_at);
    if (!change->now)
        check_node_deletion(vm, writer);
    tallies[TALLY_UNCORDON] += uncordons;
}

static void check_eviction(const Change *change) {
    const Vm *vm = cloud_vm_of(change->old);
    if (!vm->is_doomed && change->writer->sent_at > vm->joined_at + RACE)
        invariants_fail(vm, "another Machine's Node is touched: %s is evicted", name_of(change->old));
    if (g_str_has_prefix(name_of(change->old), "pod-0"))
        invariants_fail(vm, "a DaemonSet's pod is evicted: %s", name_of(change->old));
}

/* A new release drains afresh. The late record of an earlier Machine of that name is none. */
static void note_record(const Change *change) {
    Vm *vm = cloud_vm_of_machine(text_at(change->now, "data", "machine"));
    const cJSON *machine = cluster_get(MACHINES, vm->machine);
    if (machine && g_str_has_suffix(name_of(change->now), text_at(machine, "metadata", "uid")))
        vm->drain_from = MAX(vm->drain_from, change->writer->sent_at);
}

/* Virtual time stands still while any thread has work, so a busy loop would never end. */
void invariants_note_enqueue(void) {
    static gint64 counted_at, count;
    count = counted_at == clock_now() ? count + 1 : 1;
    counted_at = clock_now();
    if (count > MOST_ENQUEUES_AT_ONCE)
        invariants_fail(NULL, "the controllers enqueue each other in a busy loop");
}

static gint64 last_timestamp(const cJSON *event) {
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text_at(event, "lastTimestamp"), NULL);
    return g_date_time_to_unix(time) * SECOND;
}

/* A finding that lasts has its Event renewed twice an hour, or the API server would drop it. */
static bool renews_finding(const Change *change) {
    return change->collection == EVENTS && change->old && change->now &&
           g_str_equal(annotation_of(change->old, ANNOTATION_FINDING),
                       annotation_of(change->now, ANNOTATION_FINDING)) &&
           last_timestamp(change->now) - last_timestamp(change->old) >= 25 * MINUTE;
}

void invariants_check_change(const Change *change) {
    bool is_keepers = change->writer->is_keeper;
    if (is_keepers && !renews_finding(change))
        last_write = clock_now();
    if (change->collection == MACHINES && !reclaims_is_later_machine(change->old ? change->old : change->now))
        check_machine(change);
    else if (change->collection == NODES)
        check_node(change);
    else if (is_keepers && change->collection == PODS)
        check_eviction(change);
    else if (is_keepers && accounts_is_record(change->now))
        note_record(change);
}

/* What MCM does to a name that is reused later, or in a deletion that needed no help, is MCM's own fault. */
void invariants_check_mcm_touch(const Vm *vm, const Vm *owner) {
    if (owner != vm && vm->handed_over_at > owner->joined_at + RACE)
        invariants_fail(vm, "another Machine's Node is touched: MCM is sent from %s to %s of %s", vm->machine,
                        owner->node, owner->machine);
}

void invariants_check_forced_drain(const Vm *vm, const cJSON *machine, const Vm *owner) {
    if (vm->rescued_at && !cloud_is_drained(owner) && !invariants_waive_drain(machine, owner) &&
        clock_now() + RACE < vm->rescued_at + vm->pool->drain_timeout)
        invariants_fail(vm, "%s is deleted undrained: MCM has had only %s since we woke it", owner->node,
                        duration_format(clock_now() - vm->rescued_at).text);
}

void invariants_check_skipped_drain(const Vm *vm) {
    if (vm->was_disowned && cloud_node_of(vm) && !cloud_is_drained(vm))
        invariants_fail(vm, "%s is not drained: we took the label from its own Machine", vm->node);
}

/* No client can spare a Node that registers in the moment between the Machine's end and MCM's answer to that. */
void invariants_check_mcm_cleanup(const Vm *vm, const Vm *owner) {
    invariants_check_mcm_touch(vm, owner);
    if (owner == vm && vm->handed_over_at > vm->joined_at && !cloud_is_drained(vm))
        invariants_fail(vm, "%s is deleted undrained: the label of the released Machine names it", vm->node);
}

static const char *unfinished_of(const Vm *vm, const cJSON *machine) {
    const cJSON *class = cluster_get(CLASSES, text_at(machine, "spec", "class", "name")), *node = cloud_node_of(vm);
    if (is_deleting(machine))
        return "a deletion";
    if (class &&
        !g_str_equal(annotation_of(machine, ANNOTATION_CLASS_GENERATION), annotation_of(class, ANNOTATION_GENERATION)))
        return "the wake for a class's edit";
    if (node && at(machine, "status", "currentStatus", "preserveExpiryTime"))
        return "a preservation";
    return NULL;
}

const char *invariants_unfinished(const Vm **about) {
    for (guint i = 0; i < vms->len; i++) {
        *about = vms->pdata[i];
        const cJSON *machine = cluster_get(MACHINES, (*about)->machine);
        const char *unfinished = machine ? unfinished_of(*about, machine) : NULL;
        if (unfinished)
            return unfinished;
    }
    *about = NULL;
    g_autoptr(GPtrArray) lent = cluster_list(CLASSES);
    g_ptr_array_extend_and_steal(lent, cluster_list(SECRETS));
    for (guint i = 0; i < lent->len; i++)
        if (is_stand_in(lent->pdata[i]))
            return "the sweep of a stand-in or placeholder";
    const char *unfinished = reclaims_unfinished(about);
    return unfinished ? unfinished : accounts_unfinished(about);
}
