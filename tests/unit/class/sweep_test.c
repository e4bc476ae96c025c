/* The whole tables of what the two sweeps may remove. */
#include "handlers/class/snapshot_sweep.h"
#include "handlers/deletion/stand_in_sweep.h"
#include "tests/unit/deletion/world.h"

#define RETENTION DAY

static Snapshot *snapshot_of(const char *namespace, const char *class_name, int number, gint64 created_at) {
    return unit_view(
        snapshot_parse, KIND_SNAPSHOT,
        "{'metadata':{'name':'mcm-keeper-class-%016x%048d.%s','resourceVersion':'%d','creationTimestamp':'%s'},"
        "'data':{'class':'%s'}}",
        number, 0, namespace, number, time_format(created_at).text, class_name);
}

static bool snapshot_holds(size_t *digits) {
    enum { MACHINE, MACHINE_EARLIER, CLASS, STAND_IN, HISTORY, NEWER_HISTORY, USERS };
    static const char *const namespaces[] = {"shoot", "other"};
    World world = world_new();
    world.policy.namespace = "shoot";
    world.policy.history_retention = RETENTION;
    size_t whose = unit_digit(digits, 2), user_namespace = unit_digit(digits, 2), user = unit_digit(digits, USERS);
    bool refers = unit_digit(digits, 2), is_old = unit_digit(digits, 2);
    g_autoptr(Snapshot) snapshot = snapshot_of(namespaces[whose], "small", 7, NOW - RETENTION + (is_old ? 0 : SECOND));
    snapshot->state = (SnapshotState)unit_digit(digits, 3);
    Hash named = refers ? snapshot_fingerprint(snapshot) : (Hash){"abc"};
    *(user == MACHINE ? &world.machine.class_fingerprint : &world.machine.earlier_fingerprint) = named.hex;
    world.class.fingerprint = world.stand_in.fingerprint = named;
    History history = {.meta.kind = KIND_HISTORY,
                       .class_namespace = namespaces[user_namespace],
                       .count = 2,
                       .fingerprints = {1, hash_shorten(named.hex)}};
    History newer = {.meta.kind = KIND_HISTORY,
                     .class_namespace = namespaces[user_namespace],
                     .has_newer_format = true,
                     .class_key = refers ? snapshot_class_key(snapshot) : "abc"};
    Object *users[] = {&world.machine.meta,  &world.machine.meta, &world.class.meta,
                       &world.stand_in.meta, &history.meta,       &newer.meta};
    users[user]->namespace = user < HISTORY ? namespaces[user_namespace] : "state";

    g_autoptr(GHashTable) references = sweep_references_new();
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new();
    g_ptr_array_add(snapshots, snapshot);
    sweep_note_user(references, users[user], &world.policy);
    gint64 recheck_at;
    g_autoptr(GPtrArray) due = sweep_pick_snapshots(snapshots, references, &world.policy, NOW, &recheck_at);
    bool is_ours = snapshot->state != SNAPSHOT_NEWER_FORMAT && whose == 0;
    bool is_loose = is_ours && !(refers && user_namespace == 0 && user != STAND_IN);
    return due->len == (is_loose && is_old) && recheck_at == (is_loose && !is_old ? NOW + SECOND : 0);
}

TEST(snapshot_goes_only_when_it_is_ours_and_old_and_nothing_refers_to_it) { unit_table(snapshot_holds, 288); }

TEST(oldest_loose_snapshots_of_a_class_go_early_when_it_has_too_many) {
    Policy policy = {.namespace = "shoot", .history_retention = RETENTION};
    g_autoptr(GHashTable) references = sweep_references_new();
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new_with_free_func(object_unref);
    for (int i = 1; i <= 2 * MAX_LOOSE_SNAPSHOTS + 1; i++)
        g_ptr_array_add(snapshots, snapshot_of("shoot", i % 2 ? "restless" : "calm", i, NOW));
    gint64 recheck_at;
    g_autoptr(GPtrArray) just_restored = sweep_pick_snapshots(snapshots, references, &policy, NOW, &recheck_at);
    CU_ASSERT(just_restored->len == 0 && recheck_at == NOW + SURPLUS_RETENTION);
    g_autoptr(GPtrArray) due = sweep_pick_snapshots(snapshots, references, &policy, recheck_at, &recheck_at);
    CU_ASSERT(due->len == 1 && due->pdata[0] == snapshots->pdata[0]);
}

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

    size_t older = unit_digit(digits, 4); /* none, the one that made its VM, an earlier one, or that while it serves */
    machine->created_fingerprint = older == 1 ? "0123456789abcdef" : "other";
    machine->earlier_fingerprint = older >= 2 ? "0123456789abcdef" : "other";
    machine->earlier_snapshot_used = older == 3;

    bool may_come =
        deleting && held && !machine->paused && (older % 2 || (has_class ? class_matches : machine_matches));
    return sweep_stand_in_is_wanted_by(machine, has_class ? &world.class : NULL, &world.stand_in.meta) ==
           (here && (points || may_come));
}

TEST(stand_in_stays_for_each_machine_that_uses_it_or_may_come_to) { unit_table(stand_in_holds, 1024); }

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
