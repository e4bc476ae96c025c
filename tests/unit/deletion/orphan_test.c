/* The whole table of what becomes of a deleting Machine. Each row is played to its end. */
#include "handlers/deletion/orphan.h"
#include "handlers/deletion/stand_in.h"
#include "tests/unit/deletion/world.h"

typedef enum { CLASS_WHOLE, CLASS_DELETING, CLASS_GIVEN_UP, CLASS_MISSING, CLASS_OF_OTHER_KIND, CLASSES } Class;
typedef enum { NOTHING_YET, IN_GRACE, RELEASING, PASTS } ClassHistory;

static bool row_holds(size_t *digits) {
    World world = world_new();
    Machine *machine = &world.machine;
    Class class = (Class)unit_digit(digits, CLASSES);
    world.has_class = class < CLASS_MISSING;
    world.class.meta.deleted_at = class == CLASS_DELETING || class == CLASS_GIVEN_UP ? NOW : 0;
    world.class.meta.finalizers = class == CLASS_GIVEN_UP ? "[\"other\"]" : world.class.meta.finalizers;
    machine->unknown_class_kind = class == CLASS_OF_OTHER_KIND ? "AWSMachineClass" : "";
    size_t snapshot = unit_digit(digits, 5);
    bool has_earlier = snapshot == 4;
    machine->earlier_fingerprint = has_earlier ? "earlier" : "";
    world.has_snapshot = snapshot < 3;
    world.snapshot.state = (SnapshotState)(snapshot % 3);
    world.has_credentials = unit_digit(digits, 2);
    world.has_user_data = unit_digit(digits, 2);
    world.mcm.state = (McmState)unit_digit(digits, 3);
    machine->paused = unit_digit(digits, 2);
    machine->release_now = unit_digit(digits, 2);
    world.terminating = unit_digit(digits, 2);
    world.policy.orphan_release = unit_digit(digits, 2);
    ClassHistory history = (ClassHistory)unit_digit(digits, PASTS);
    machine->orphan_since = history == IN_GRACE ? NOW - MINUTE : history == RELEASING ? NOW - HOUR : 0;
    world.recorded = history == RELEASING;

    bool alone = machine->paused || class == CLASS_OF_OTHER_KIND, alive = world.mcm.state == MCM_ALIVE;
    bool orphan = class == CLASS_MISSING || class == CLASS_GIVEN_UP || (world.has_class && !world.has_user_data);
    orphan |= machine->release_now && world.terminating && world.mcm.state == MCM_DOWN; /* MCM cannot come back */
    bool by_operator = !alone && orphan && machine->release_now;
    bool sound = has_earlier || (world.has_snapshot && world.snapshot.state == SNAPSHOT_SOUND);
    bool mcm_can = world.has_class || (sound && world.has_credentials);
    bool last_resort = !alone && !by_operator && !mcm_can && (sound || !world.has_snapshot);
    bool released = by_operator || (last_resort && alive && world.policy.orphan_release &&
                                    (!world.terminating || history == RELEASING));
    bool repointed =
        !alone && !by_operator && orphan && mcm_can && world.has_credentials && alive && !world.terminating;
    bool cancelled =
        history == RELEASING && !alone && !by_operator && (mcm_can || (last_resort && !world.policy.orphan_release));

    world_play(&world, 11 * MINUTE);
    bool waited_out_grace = by_operator || !released || world.now >= machine->orphan_since + world.policy.orphan_grace;
    return !world.broke_a_rule && waited_out_grace && (!alone || !world.did) && (alone || world.is_orphan == orphan) &&
           !!(world.did & DID_RELEASE) == released && !!(world.did & DID_DELETE_NODE) == released &&
           machine_names_stand_in(machine) == repointed &&
           (!repointed || machine->earlier_snapshot_used == (has_earlier && !world.has_class)) &&
           !!(world.did & DID_WAKE) == repointed && !!(world.did & DID_CANCEL) == cancelled &&
           world.recorded == (released || (history == RELEASING && !cancelled));
}

TEST(every_deleting_machine_ends_as_the_rules_say) { unit_table(row_holds, 14400); }

TEST(silence_of_mcms_cancels_a_release_and_the_grace_period_starts_again) {
    World world = world_new();
    world.has_class = world.has_snapshot = false;
    world.pods = PODS_GUARDED;
    world_play(&world, 15 * MINUTE);
    CU_ASSERT(world.recorded && world.machine.drain_since);
    world.mcm = (McmReport){.state = MCM_DOWN, .silent_at = world.now};
    world_play(&world, 0);
    CU_ASSERT(!world.recorded && !world.machine.orphan_since && !world.machine.drain_since &&
              world.rests_at == REASON_MCM_DOWN);
    world.mcm.state = MCM_ALIVE;
    world.now += SECOND;
    world_play(&world, 5 * MINUTE);
    CU_ASSERT(!world.recorded && world.rests_at == REASON_GRACE_PERIOD && world.has_node && !world.broke_a_rule);
}

TEST(withdrawing_release_now_cancels_the_release) {
    World world = world_new();
    world.has_class = world.has_snapshot = false;
    world.pods = PODS_GUARDED;
    world.machine.release_now = true;
    world_play(&world, 0);
    CU_ASSERT(world.recorded);
    world.machine.release_now = false;
    world_play(&world, 0);
    CU_ASSERT(!world.recorded && world.rests_at == REASON_GRACE_PERIOD && !world.broke_a_rule);
}

/* Which Secret goes, and whether the Machine has its own class or a stand-in. */
static bool return_holds(size_t *digits) {
    World world = world_new();
    bool *secret = unit_digit(digits, 2) ? &world.has_credentials : &world.has_user_data;
    world.has_class = unit_digit(digits, 2);
    world_play(&world, 0);
    *secret = false;
    world.mcm.state = MCM_DOWN; /* so that no placeholder comes first */
    world.did = 0;
    world_play(&world, MINUTE);
    bool only_noted = world.did == DID_NOTE_SECRET;
    *secret = true;
    world.mcm.state = MCM_ALIVE;
    world.did = 0;
    world_play(&world, MINUTE);
    return only_noted && world.did == (DID_WAKE | DID_EXTEND) && !*world.machine.missing_secret && !world.broke_a_rule;
}

TEST(secret_that_comes_back_wakes_mcm) { unit_table(return_holds, 4); }

/* An orphan whose credentials exist, beside a Machine that uses its VM, or a VM that somebody keeps. */
static bool others_hold(size_t *digits) {
    World world = world_new();
    Machine *machine = &world.machine;
    world.has_class = unit_digit(digits, 2);
    world.has_user_data = false;
    world.has_snapshot = unit_digit(digits, 2);
    world.vm_is_in_use = unit_digit(digits, 2);
    world.has_kept_vm = unit_digit(digits, 2);
    machine->release_now = unit_digit(digits, 2);
    size_t history = unit_digit(digits, 3); /* nothing, an automatic release under way, or an operator's */
    world.recorded = history > 0;
    world.trigger = history == 2 ? TRIGGER_OPERATOR : TRIGGER_AUTOMATIC;
    machine->orphan_since = history ? NOW - HOUR : 0;
    world.releases.in_namespace.count = unit_digit(digits, 2) ? 10 : 0;
    world.pods = PODS_EVICTABLE;

    bool lent =
        !machine->release_now && !world.vm_is_in_use && !world.has_kept_vm && (world.has_class || world.has_snapshot);
    bool released =
        machine->release_now || (!lent && !world.vm_is_in_use && (history == 1 || !world.releases.in_namespace.count));
    world_play(&world, 11 * MINUTE);
    return !world.broke_a_rule && world.has_stand_in == lent && !!(world.did & DID_RELEASE) == released &&
           world.recorded == (released && !world.vm_is_in_use) && world.has_node == !world.recorded &&
           (!world.vm_is_in_use || !(world.did & (DID_CORDON | DID_EVICT | DID_WAKE))) &&
           (world.rests_at == REASON_VM_IN_USE) == (world.vm_is_in_use && !released);
}

TEST(no_orphan_costs_another_vm_and_no_withdrawn_request_skips_the_limit) { unit_table(others_hold, 192); }

TEST(grace_period_that_a_restored_machine_brings_does_not_count_from_before_its_deletion) {
    Machine machine = {.meta.deleted_at = NOW, .orphan_since = NOW - 4 * MINUTE};
    CU_ASSERT_EQUAL(orphan_grace_end(&machine, &(Policy){.orphan_grace = HOUR}, NOW), NOW + HOUR);
}
