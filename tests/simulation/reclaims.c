#include "tests/simulation/reclaims.h"

#include "handlers/base/containers.h"
#include "handlers/objects/names.h"
#include "tests/simulation/accounts.h"
#include "tests/simulation/dice.h"
#include "tests/simulation/invariants.h"
#include "tests/simulation/mcm.h"
#include "tests/simulation/trace.h"

#define ADOPTER "-adopter"

static bool is_reclaim(const cJSON *machine) { return *label_of(machine, LABEL_RECLAIM); }
static const char *class_of(const cJSON *machine) { return text_at(machine, "spec", "class", "name"); }

bool reclaims_is_later_machine(const cJSON *machine) {
    return is_reclaim(machine) || g_str_has_suffix(name_of(machine), ADOPTER);
}

static ShortText adopter_of(const Vm *vm) {
    ShortText name;
    g_snprintf(name.text, sizeof name.text, "%s" ADOPTER, vm->machine);
    return name;
}

/* One whose Machine has gone, or NULL. It prefers one that is being reclaimed. */
static const cJSON *pick_record(Vm **vm) {
    g_autoptr(GPtrArray) records = accounts_records();
    const cJSON *record = NULL, *machine = NULL;
    for (int tries = 0; records->len && tries < 3 && !is_reclaim(machine); tries++) {
        record = dice_pick(records);
        *vm = cloud_vm_of_machine(text_at(record, "data", "machine"));
        machine = cluster_get(MACHINES, (*vm)->machine);
    }
    return record && (!machine || is_reclaim(machine)) && (*vm)->is_doomed ? record : NULL;
}

/* As the command does it, which may be interrupted. */
void reclaims_by_hand(void) {
    Vm *vm;
    const cJSON *record = pick_record(&vm);
    if (!record || cluster_get(MACHINES, vm->machine) || cluster_get(MACHINES, adopter_of(vm).text))
        return;
    trace_detail("An operator reclaims the VM of %s", vm->machine);
    vm->may_be_collected = true;
    cJSON *machine =
        document_new("{'metadata':{'name':'%s','finalizers':['" FINALIZER_MCM "'],'labels':{'" LABEL_RECLAIM
                     "':'true','node':'" NO_SUCH_NODE "'}},"
                     "'spec':{'class':{'kind':'MachineClass','name':'" NO_SUCH_CLASS "'},'providerID':'%s'}}",
                     vm->machine, vm->provider_id);
    for (const char *const *pair = KEYS("fingerprint", ANNOTATION_CLASS_FINGERPRINT, "createdFingerprint",
                                        ANNOTATION_CREATED_FINGERPRINT, "createdLocation", ANNOTATION_CREATED_LOCATION);
         *pair; pair += 2)
        if (at(record, "data", pair[0]))
            json_set_text(machine, text_at(record, "data", pair[0]), "metadata", "annotations", pair[1]);
    cluster_write(MACHINES, machine, false, &OPERATOR);
    if (dice_chance(0.8))
        cluster_delete(MACHINES, vm->machine, &OPERATOR);
}

void reclaims_adopt_vm(void) {
    Vm *vm;
    if (!pick_record(&vm) || cluster_get(MACHINES, adopter_of(vm).text))
        return;
    trace_detail("An operator gives the VM of %s a new Machine", vm->machine);
    vm->is_given_up = vm->was_adopted = true;
    cluster_write(MACHINES,
                  document_new("{'metadata':{'name':'%s'},'spec':{'class':{'kind':'MachineClass','name':'%s'},"
                               "'providerID':'%s'}}",
                               adopter_of(vm).text, vm->pool->name, vm->provider_id),
                  false, &OPERATOR);
}

void reclaims_forge_record(void) {
    Vm *vm;
    const cJSON *record = pick_record(&vm);
    if (!record || at(record, "data", "signature"))
        return;
    trace_detail("Somebody forges the record of %s", vm->machine);
    vm->may_be_collected = true;
    cluster_patch(CONFIG_MAPS, name_of(record),
                  document_new("{'data':{'trigger':'unproven','signature':'%064d','forged':'true'}}", 0), &OPERATOR);
}

void reclaims_register_node(void) {
    Vm *vm;
    if (pick_record(&vm) && vm->is_running && !cluster_get(NODES, vm->node))
        cloud_rejoin(vm);
}

static bool is_older(const cJSON *object, gint64 age) {
    return object && strcmp(text_at(object, "metadata", "creationTimestamp"), time_format(clock_wall() - age).text) < 0;
}

static gint64 race_of(const Writer *writer) { return clock_now() - writer->sent_at + RACE; }

static void check_start(const Vm *vm, const Writer *writer) {
    tallies[TALLY_RECLAIM]++;
    bool has_own_record = vm->own_record_went_at > writer->sent_at - RACE;
    EACH_OF (const cJSON, record, accounts_records())
        has_own_record |= g_str_equal(text_at(record, "data", "providerID"), vm->provider_id) &&
                          g_strv_contains(KEYS("automatic", "unproven"), text_at(record, "data", "trigger")) &&
                          !at(record, "data", "forged");
    if (!has_own_record)
        invariants_fail(vm, "the VM of %s is reclaimed unasked, though the keeper has no record of its own",
                        vm->machine);
    if (is_older(cluster_get(MACHINES, adopter_of(vm).text), race_of(writer)))
        invariants_fail(vm, "the VM of %s is reclaimed, though a live Machine has it", vm->machine);
}

static void check_repoint(Vm *vm, const cJSON *machine, const Writer *writer) {
    const cJSON *node = cloud_node_of(vm);
    bool is_proven = at(node, "spec", "providerID") || *label_of(node, LABEL_MACHINE_NAME);
    if (is_older(cluster_get(MACHINES, adopter_of(vm).text), race_of(writer)))
        invariants_fail(vm, "the VM of %s is reclaimed, though a live Machine has it", vm->machine);
    if (is_proven && !vm->is_given_up && is_older(node, race_of(writer)) &&
        !g_str_equal(label_of(machine, LABEL_NODE), vm->node))
        invariants_fail(vm, "the reclaim of %s leaves its Node undrained", vm->machine);
    if (writer->sent_at > mcm_renewed_at() + 2 * RACE)
        invariants_fail(vm, "the reclaim of %s is helped on while MCM is stopped", vm->machine);
    vm->handed_over_at = writer->sent_at;
    vm->rescued_at = 0;
}

/* MCM launches a VM for a live Machine that has a class and lacks a providerID or the label. A restore that misses the
 * webhook can bring one back with its stand-in, so it has to keep both. */
static void check_alive(const Vm *vm, const Change *change) {
    const cJSON *machine = change->now;
    bool is_ours = change->was_reviewed && !change->old;
    if (!*label_of(machine, LABEL_NODE) || !*text_at(machine, "spec", "providerID") ||
        ((is_ours || change->writer->is_keeper) && !g_str_equal(class_of(machine), NO_SUCH_CLASS) &&
         !g_str_equal(class_of(machine), class_of(change->old))))
        invariants_fail(vm, "the reclaim of %s may launch or adopt a VM", vm->machine);
}

static void check_machine(const Change *change) {
    const cJSON *old = change->old, *now = change->now;
    const Writer *writer = change->writer;
    Vm *vm = cloud_vm_of_machine(name_of(old ? old : now));
    vm->was_reclaimed = true;
    if (now && !is_deleting(now))
        check_alive(vm, change);
    tallies[TALLY_RECLAIM_MOVED] += !old && writer != &OPERATOR && !writer->is_keeper;
    if (!old || (!now && !writer->is_keeper))
        vm->handed_over_at = vm->rescued_at = 0;
    if (!writer->is_keeper)
        return;
    if (*annotation_of(old, ANNOTATION_PAUSED))
        invariants_fail(vm, "%s is written to while it is paused", vm->machine);
    if (!old)
        check_start(vm, writer);
    else if (now && !g_str_equal(class_of(now), class_of(old)) && !g_str_equal(class_of(now), NO_SUCH_CLASS))
        check_repoint(vm, now, writer);
    tallies[TALLY_RECLAIM_GIVEN_UP] += !now;
}

void reclaims_check_change(const Change *change) {
    if (change->collection == MACHINES && is_reclaim(change->old ? change->old : change->now))
        check_machine(change);
    if (change->collection == CONFIG_MAPS && !change->now && at(change->old, "data", "signature") &&
        !at(change->old, "data", "forged"))
        cloud_vm_of_machine(text_at(change->old, "data", "machine"))->own_record_went_at = clock_now();
}

const char *reclaims_unfinished(const Vm **about) {
    EACH_OF (const cJSON, machine, cluster_list(MACHINES))
        if (is_reclaim(machine)) {
            *about = cloud_vm_of_machine(name_of(machine));
            return "a reclaim";
        }
    return NULL;
}
