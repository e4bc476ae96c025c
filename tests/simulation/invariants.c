#include "tests/simulation/invariants.h"

#include "handlers/objects/names.h"
#include "tests/simulation/clock.h"
#include "tests/simulation/journal.h"
#include "tests/simulation/mcm.h"

#include <stdio.h>
#include <unistd.h>

/* No write has a precondition on another object, so a step may rest on what was true when its facts were read. Each
 * of those reads can take 30 s. */
#define RACE (90 * SECOND)
#define LEASE_DURATION (15 * SECOND)
#define BROKEN_NODE_AGE (5 * MINUTE)

static gint64 last_write;

void invariants_fail(const Vm *about, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *violation = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    journal_print(about ? KEYS(about->machine, about->node, about->pool->name) : KEYS("pool-", "stand-in"));
    printf("%s VIOLATION: %s\n", time_format_micro(clock_wall()).text + 11, violation);
    fflush(stdout);
    _exit(1);
}

gint64 invariants_last_write(void) { return last_write; }
void invariants_note_logged_record(const char *machine) { cloud_vm_of_machine(machine)->has_logged_record = true; }

static bool is_record(const cJSON *map) { return g_str_equal(label_of(map, LABEL_RECORD), RECORD_RELEASE); }
static bool is_stand_in(const cJSON *object) { return *label_of(object, LABEL_STAND_IN); }
static bool is_asked_for(const cJSON *machine) { return *annotation_of(machine, ANNOTATION_RELEASE); }

static void check_has_record(const Vm *vm) {
    if (!vm->is_running || vm->has_logged_record || cluster_get(MACHINES, vm->machine))
        return;
    g_autoptr(GPtrArray) maps = cluster_list(CONFIG_MAPS);
    for (guint i = 0; i < maps->len; i++)
        if (is_record(maps->pdata[i]) && g_str_equal(text_at(maps->pdata[i], "data", "providerID"), vm->provider_id))
            return;
    invariants_fail(vm, "the VM of %s is left without a record", vm->machine);
}

void invariants_check_records(void) {
    for (guint i = 0; i < vms->len; i++)
        check_has_record(vms->pdata[i]);
}

static void check_interlock(const Vm *vm, const cJSON *machine, const Writer *writer) {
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
    return is_older_than_a_race(cluster_get(SECRETS, vm->pool->credentials)) &&
           (is_older_than_a_race(cluster_get(CONFIG_MAPS, snapshot)) ||
            is_older_than_a_race(cluster_get(CLASSES, text_at(machine, "spec", "class", "name"))));
}

void invariants_check_all_are_repointed(void) {
    for (guint i = 0; i < vms->len; i++) {
        const Vm *vm = vms->pdata[i];
        const cJSON *machine = cluster_get(MACHINES, vm->machine);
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
    if (!old)
        vm->handed_over_at = vm->repointed_at = 0;
    if (now && change->was_reviewed && differs(change, KEYS("metadata", "annotations", ANNOTATION_PAUSED)))
        vm->drain_from = clock_now();
    if (!now && writer != &GARDENER)
        check_has_record(vm);
    if (!writer->is_keeper)
        return;
    if (*annotation_of(old, ANNOTATION_PAUSED))
        invariants_fail(vm, "%s is written to while it is paused", vm->machine);
    bool is_repoint = now && differs(change, KEYS("spec", "class"));
    if (!now || is_repoint)
        check_interlock(vm, old, writer);
    if (!now && !is_asked_for(old) && could_have_vm_deleted(vm, old))
        invariants_fail(vm, "%s is released, though MCM could have deleted its VM", vm->machine);
    if (is_repoint && !vm->repointed_at && !*annotation_of(old, ANNOTATION_ORIGINAL_DRAIN_TIMEOUT))
        vm->repointed_at = writer->sent_at;
    if (is_deleting(old) && differs(change, KEYS("metadata", "generation")))
        vm->handed_over_at = writer->sent_at;
    tallies[TALLY_REPOINT] += is_repoint;
    tallies[TALLY_RELEASE] += !now;
    tallies[TALLY_DISOWNING] += now && differs(change, KEYS("metadata", "labels", LABEL_NODE));
}

static void check_node_deletion(const Vm *vm, const Writer *writer) {
    const cJSON *machine = cluster_get(MACHINES, vm->machine);
    if (!machine) /* it has gone while the request was under way */
        return;
    check_interlock(vm, machine, writer);
    if (cloud_is_drained(vm) || invariants_waive_drain(machine, vm))
        return;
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

static void check_record(const Change *change) {
    Vm *vm = cloud_vm_of_machine(text_at(change->now ? change->now : change->old, "data", "machine"));
    if (change->now)
        vm->drain_from = MAX(vm->drain_from, change->writer->sent_at);
    else
        check_has_record(vm);
}

void invariants_check_change(const Change *change) {
    bool is_keepers = change->writer->is_keeper;
    if (is_keepers)
        last_write = clock_now();
    if (change->collection == MACHINES)
        check_machine(change);
    else if (change->collection == NODES)
        check_node(change);
    else if (is_keepers && change->collection == PODS)
        check_eviction(change);
    else if (is_keepers && is_record(change->now ? change->now : change->old))
        check_record(change);
}

/* What MCM does to a name that is reused later, or in a deletion that needed no help, is MCM's own fault. */
void invariants_check_mcm_touch(const Vm *vm, const Vm *owner) {
    if (owner != vm && vm->handed_over_at > owner->joined_at + RACE)
        invariants_fail(vm, "another Machine's Node is touched: MCM is sent from %s to %s of %s", vm->machine,
                        owner->node, owner->machine);
}

void invariants_check_forced_drain(const Vm *vm, const cJSON *machine, const Vm *owner) {
    if (vm->repointed_at && !cloud_is_drained(owner) && !invariants_waive_drain(machine, owner) &&
        clock_now() + RACE < vm->repointed_at + vm->pool->drain_timeout)
        invariants_fail(vm, "%s is deleted undrained: MCM has had only %s with the stand-in", owner->node,
                        duration_format(clock_now() - vm->repointed_at).text);
}

void invariants_check_mcm_cleanup(const Vm *vm, const Vm *owner) {
    invariants_check_mcm_touch(vm, owner);
    if (owner == vm && vm->handed_over_at && !cloud_is_drained(vm))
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
    return NULL;
}
