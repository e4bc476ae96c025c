/* The whole tables of what the two sweeps may remove. */
#include "handlers/reconcile/sweep.h"
#include "tests/unit/world.h"

static bool snapshot_holds(size_t *digits) {
    static const char *const namespaces[] = {"shoot", "other", ""};
    World world = world_new();
    size_t whose = unit_digit(digits, 3), user_namespace = unit_digit(digits, 2), user = unit_digit(digits, 3);
    bool same_fingerprint = unit_digit(digits, 2), serves_all = unit_digit(digits, 2);
    world.snapshot.state = (SnapshotState)unit_digit(digits, 3);
    world.snapshot.class_namespace = namespaces[whose];
    world.snapshot.fingerprint = same_fingerprint ? world.class.fingerprint : (Hash){"other"};
    world.policy.namespace = serves_all ? "" : "shoot";
    world.stand_in.fingerprint = world.class.fingerprint;
    Object *users[] = {&world.machine.meta, &world.class.meta, &world.stand_in.meta};
    users[user]->namespace = namespaces[user_namespace];

    bool ours = world.snapshot.state != SNAPSHOT_NEWER_FORMAT && (whose == 0 || (whose == 1 && serves_all));
    bool used = same_fingerprint && whose == user_namespace && user != 2;
    return sweep_may_remove_snapshot(&world.snapshot, &world.policy) == ours &&
           sweep_snapshot_is_used_by(&world.snapshot, users[user]) == used;
}

TEST(snapshot_goes_only_when_it_is_ours_and_nothing_has_its_fingerprint) { unit_table(snapshot_holds, 216); }

static bool stand_in_holds(size_t *digits) {
    World world = world_new();
    Machine *machine = &world.machine;
    bool here = unit_digit(digits, 2), points = unit_digit(digits, 2), deleting = unit_digit(digits, 2),
         held = unit_digit(digits, 2);
    bool machine_matches = unit_digit(digits, 2), has_class = unit_digit(digits, 2),
         class_matches = unit_digit(digits, 2);
    machine->paused = unit_digit(digits, 2);
    machine->meta.namespace = here ? "shoot" : "other";
    machine->class_name = points ? world_stand_in_name() : "small";
    machine->meta.deleted_at = deleting ? NOW : 0;
    machine->meta.finalizers = held ? machine->meta.finalizers : "[]";
    machine->class_fingerprint = machine_matches ? machine->class_fingerprint : "other";
    world.class.fingerprint = class_matches ? world.class.fingerprint : (Hash){"other"};

    bool may_come = deleting && held && !machine->paused && (has_class ? class_matches : machine_matches);
    return sweep_stand_in_is_wanted_by(machine, has_class ? &world.class : NULL, &world.stand_in.meta) ==
           (here && (points || may_come));
}

TEST(stand_in_stays_for_each_machine_that_uses_it_or_may_come_to) { unit_table(stand_in_holds, 256); }

static bool placeholder_holds(size_t *digits) {
    World world = world_new();
    bool refers = unit_digit(digits, 2), here = unit_digit(digits, 2);
    world.class.content = world_content(refers);
    world.class.meta.namespace = here ? "shoot" : "other";
    return sweep_placeholder_is_used_by(&world.class, &world.stand_in.meta) == (refers && here);
}

TEST(placeholder_stays_for_each_class_that_refers_to_it) { unit_table(placeholder_holds, 4); }

static bool removal_holds(size_t *digits) {
    bool deleting = unit_digit(digits, 2), of_class = unit_digit(digits, 2), of_secret = unit_digit(digits, 2);
    g_autoptr(Object) object = unit_view(object_parse, KIND_SECRET,
                                         "{'metadata':{'uid':'1','deletionTimestamp':'%s','finalizers':[%s%s'other']}}",
                                         deleting ? "2030-01-01T00:00:00Z" : "", of_class ? "'" FINALIZER_MCM "'," : "",
                                         of_secret ? "'" FINALIZER_MCM_SECRET "'," : "");
    g_auto(Plan) plan = {0};
    sweep_decide_removal(object, &plan);
    if (!plan.write)
        return deleting && !of_class && !of_secret;
    if (plan.write->verb == WRITE_DELETE)
        return !deleting && unit_writes(plan.write, KEYS("preconditions", "uid"));
    g_autofree char *kept = cJSON_PrintUnformatted(unit_writes(plan.write, KEYS("metadata", "finalizers")));
    return deleting && (of_class || of_secret) && g_str_equal(kept, "[\"other\"]");
}

TEST(removal_deletes_first_and_takes_off_only_mcms_finalizers) { unit_table(removal_holds, 8); }
