#include "tests/simulation/moves.h"

#include "handlers/objects/names.h"
#include "tests/simulation/accounts.h"
#include "tests/simulation/dice.h"
#include "tests/simulation/mcm.h"
#include "tests/simulation/network.h"
#include "tests/simulation/replicas.h"
#include "tests/simulation/shoots.h"
#include "tests/simulation/trace.h"

static const Writer VELERO = {.user = "velero", .manager = "velero"};

typedef struct {
    Collection collection;
    const cJSON *object;
} Item;

static Backup *backup;

/* The model can take only one namespace back. */
void moves_back_up(void) { backup = shoots ? NULL : cluster_back_up(); }

static void shuffle(GArray *items) {
    for (guint i = 1; i < items->len; i++) {
        Item *other = &g_array_index(items, Item, dice_between(0, i)), item = *other;
        *other = g_array_index(items, Item, i);
        g_array_index(items, Item, i) = item;
    }
}

/* Release records are left out: they lie in a namespace that stays. */
static GArray *take_stock(void) {
    GArray *items = g_array_new(FALSE, FALSE, sizeof(Item));
    const Collection collections[] = {MACHINES, CLASSES, SECRETS, CONFIG_MAPS};
    for (size_t i = 0; i < G_N_ELEMENTS(collections); i++) {
        g_autoptr(GPtrArray) objects = cluster_list(collections[i]);
        for (guint j = 0; j < objects->len; j++)
            if (!g_str_equal(label_of(objects->pdata[j], LABEL_RECORD), RECORD_RELEASE))
                g_array_append_vals(items, &(Item){collections[i], objects->pdata[j]}, 1);
    }
    return items;
}

static void for_each_in_any_order(GArray *items, void (*act)(Collection, const char *, const Writer *)) {
    shuffle(items);
    for (guint i = 0; i < items->len; i++) {
        const Item *item = &g_array_index(items, Item, i);
        act(item->collection, name_of(item->object), &GARDENER);
        clock_sleep(dice_between(0, 2 * MINUTE / items->len));
    }
}

static bool is_wanted_by_gardener(const Item *item) {
    return item->collection == MACHINES ||
           (item->collection != CONFIG_MAPS && !is_deleting(item->object) && !*label_of(item->object, LABEL_STAND_IN));
}

static void recreate(GArray *items, bool is_migration) {
    shuffle(items);
    for (guint i = 0; i < items->len; i++) {
        const Item *item = &g_array_index(items, Item, i);
        if (!cluster_get(item->collection, name_of(item->object)) && (!is_migration || is_wanted_by_gardener(item)))
            cluster_write(item->collection, cJSON_Duplicate(item->object, true), false,
                          is_migration ? &GARDENER : &VELERO);
        clock_sleep(dice_between(0, MINUTE / items->len));
    }
}

static void move_objects(bool is_migration) {
    tallies[is_migration ? TALLY_MIGRATION : TALLY_RESTORE]++;
    trace_event("MCM stops for a %s, and all objects are deleted", is_migration ? "migration" : "restore");
    if (here->shoot && is_migration)
        shoot_set_migrating(here->shoot, true);
    clock_sleep(dice_between(0, 20 * SECOND));
    g_autoptr(GArray) items = take_stock();
    bool deletes_first = !is_migration && dice_chance(0.7);
    for_each_in_any_order(items, deletes_first ? cluster_delete : cluster_strip_finalizers);
    clock_sleep(dice_chance(0.2) ? 15 * MINUTE : 0); /* longer than the grace period */
    for_each_in_any_order(items, cluster_purge);
    for (Process *process; is_migration && (process = replicas_pick());)
        replicas_crash(process);
    clock_sleep(dice_between(0, MINUTE));
    trace_event("The objects come back");
    if (here->shoot)
        shoot_set_migrating(here->shoot, false);
    recreate(items, is_migration);
}

static void restore_etcd(void) {
    tallies[TALLY_RESTORE]++;
    trace_event("MCM and the control cluster stop, and etcd is restored");
    control.down_until = NEVER;
    clock_sleep(3 * MINUTE);
    cluster_roll_back(g_steal_pointer(&backup));
    for (guint i = 0; i < vms->len; i++) {
        Vm *vm = vms->pdata[i];
        vm->handed_over_at = vm->rescued_at = vm->drain_from = 0;
        if (!cluster_get(MACHINES, vm->machine)) /* nothing is left that knows of it */
            cloud_terminate(vm);
    }
    accounts_note_rollback();
    control.down_until = 0;
}

void moves_begin_one(void) {
    mcm_stop_until(NEVER);
    accounts_note_move();
    if (backup && dice_chance(0.3))
        restore_etcd();
    else
        move_objects(dice_chance(0.5));
    for (guint i = 0; i < vms->len; i++) {
        Vm *vm = vms->pdata[i];
        if (cluster_get(MACHINES, vm->machine) && (vm->is_doomed || !cloud_node_of(vm)))
            cloud_doom(vm);
    }
    accounts_note_move();
    trace_event("MCM starts");
    mcm_stop_until(0);
}
