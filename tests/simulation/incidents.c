#include "tests/simulation/incidents.h"

#include "handlers/objects/names.h"
#include "tests/simulation/accounts.h"
#include "tests/simulation/dice.h"
#include "tests/simulation/mcm.h"
#include "tests/simulation/moves.h"
#include "tests/simulation/network.h"
#include "tests/simulation/reclaims.h"
#include "tests/simulation/replicas.h"
#include "tests/simulation/trace.h"

static gint64 a_while(void) { return dice_between(SECOND, dice_chance(0.3) ? 20 * MINUTE : MINUTE); }

static void annotate(const Vm *vm, const char *key, const char *json) {
    trace_detail("An operator sets %s to %s on %s", key, json, vm->machine);
    cluster_patch(MACHINES, vm->machine, document_new("{'metadata':{'annotations':{'%s':%s}}}", key, json), &OPERATOR);
}

static void lose(Collection collection, const char *name) {
    if (!cluster_get(collection, name))
        return;
    tallies[TALLY_LOSS]++;
    trace_detail("%s is lost", name);
    cluster_purge(collection, name, &GARDENER);
}

static void delete_machine(Vm *vm) {
    if (!vm->is_doomed && mcm_can_use(cluster_get(CLASSES, vm->pool->name)))
        cloud_add_vm(vm->pool, NULL);
    cloud_doom(vm);
}

static void lose_class(Vm *vm) {
    lose(CLASSES, vm->pool->name);
    if (dice_chance(0.6))
        lose(SECRETS, vm->pool->user_data);
    if (dice_chance(0.5))
        lose(SECRETS, vm->pool->credentials);
}

static void delete_machines_of(const Pool *pool) {
    for (guint i = 0; i < vms->len; i++)
        if (((Vm *)vms->pdata[i])->pool == pool && !((Vm *)vms->pdata[i])->is_doomed)
            cloud_doom(vms->pdata[i]);
}

void incidents_orphan(const Pool *pool) {
    lose(CLASSES, pool->name);
    lose(SECRETS, pool->user_data);
    delete_machines_of(pool);
}

static void lose_pool(Vm *vm) {
    lose_class(vm);
    delete_machines_of(vm->pool);
    Pool *successor = cloud_add_pool();
    for (gint64 count = dice_between(2, 10); count > 0; count--)
        cloud_add_vm(successor, NULL);
}

static void lose_secret(Vm *vm) { lose(SECRETS, dice_chance(0.7) ? vm->pool->user_data : vm->pool->credentials); }

static void give_class_up(Vm *vm) {
    trace_detail("%s is deleted, and another finalizer holds it", vm->pool->name);
    cluster_patch(CLASSES, vm->pool->name, document_new("{'metadata':{'finalizers':['other']}}"), &GARDENER);
    cluster_delete(CLASSES, vm->pool->name, &GARDENER);
}

static void prune_a_class(G_GNUC_UNUSED Vm *vm) {
    g_autoptr(GPtrArray) classes = cluster_list(CLASSES);
    const char *name = name_of(dice_pick(classes));
    trace_event("Gardener deletes the class %s", name);
    cluster_delete(CLASSES, name, &GARDENER);
}

static void bring_class_back(Vm *vm) {
    trace_detail("%s and its Secrets are back", vm->pool->name);
    cloud_provide(vm->pool);
}

/* By a PUT, which omits our annotations. */
static void edit_class(Vm *vm) {
    const cJSON *class = cluster_get(CLASSES, vm->pool->name);
    if (!class || is_deleting(class))
        return;
    trace_detail("%s is edited", vm->pool->name);
    vm->pool->revision++;
    cluster_write(CLASSES, cloud_class_of(vm->pool), false, &GARDENER);
}

static void move_class(Vm *vm) {
    tallies[TALLY_CLASS_MOVED]++;
    vm->pool->region = (vm->pool->region + (int)dice_between(1, REGIONS - 1)) % REGIONS;
    trace_detail("%s moves to region %d", vm->pool->name, vm->pool->region);
    edit_class(vm);
}

/* People do it to keep a VM, and to be rid of a Machine that is stuck. */
static void strip_finalizer(Vm *vm) {
    tallies[TALLY_FINALIZER_STRIPPED]++;
    trace_detail("An operator removes the finalizer of %s", vm->machine);
    if (dice_chance(0.5))
        cloud_doom(vm);
    cluster_strip_finalizers(MACHINES, vm->machine, &OPERATOR);
    cloud_doom(vm);
}

static void keep_vm_of_lost_class(Vm *vm) {
    lose(CLASSES, vm->pool->name);
    strip_finalizer(vm);
    clock_sleep(a_while() / 4);
    delete_machines_of(vm->pool);
}

static void close_a_record(G_GNUC_UNUSED Vm *vm) {
    g_autoptr(GPtrArray) records = accounts_records();
    if (records->len)
        accounts_close(dice_pick(records), dice_chance(0.5));
}

static void fill_quota(G_GNUC_UNUSED Vm *vm) {
    tallies[TALLY_QUOTA]++;
    gint64 duration = a_while();
    trace_event("The quota of ConfigMaps is full for %s", duration_format(duration).text);
    control.quota_full_until = clock_now() + duration;
}

static void reuse_node_name(Vm *vm) {
    if (!cloud_node_of(vm))
        return;
    tallies[TALLY_NAME_REUSED]++;
    trace_detail("The cloud terminates the VM of %s", vm->machine);
    cloud_terminate(vm);
    cloud_doom(vm);
    Pool *newest = pools->pdata[pools->len - 1];
    cloud_add_vm(mcm_can_use(cluster_get(CLASSES, newest->name)) ? newest : cloud_add_pool(), vm->node);
}

static void patch_node(const Vm *vm, const char *deed, cJSON *patch) {
    trace_detail("%s %s", vm->node, deed);
    cluster_patch(NODES, cloud_node_of(vm) ? vm->node : "", patch, &OPERATOR);
}

static void cordon(Vm *vm) { patch_node(vm, "is cordoned by hand", document_new("{'spec':{'unschedulable':true}}")); }

static void uncordon(Vm *vm) {
    patch_node(vm, "is uncordoned by hand, and gets pods", document_new("{'spec':{'unschedulable':null}}"));
    if (cloud_node_of(vm))
        cloud_add_pods(vm);
}

/* Of a cordon that the webhook missed too, nothing at all would be known. */
static void forget_cordon_owner(Vm *vm) {
    if (vm->cordon_was_reviewed)
        patch_node(vm, "forgets who cordoned it", document_new("{'metadata':{'managedFields':null}}"));
}

static void break_node(Vm *vm) {
    if (vm->broken_at)
        return;
    vm->broken_at = clock_now();
    patch_node(vm, "is no longer Ready",
               document_new("{'status':{'conditions':[{'type':'Ready','status':'Unknown','lastTransitionTime':'%s'}]}}",
                            time_format(clock_wall()).text));
}

static void unpause(void *vm) { annotate(vm, ANNOTATION_PAUSED, "null"); }

static void pause_machine(Vm *vm) {
    annotate(vm, ANNOTATION_PAUSED, "'true'");
    if (dice_chance(0.5))
        uncordon(vm);
    clock_after(a_while(), unpause, vm);
}

static void force_deletion(Vm *vm) {
    trace_detail("%s gets the label " LABEL_FORCE_DELETION, vm->machine);
    cluster_patch(MACHINES, vm->machine, document_new("{'metadata':{'labels':{'" LABEL_FORCE_DELETION "':'1'}}}"),
                  &OPERATOR);
}

static void withdraw_release(void *vm) { annotate(vm, ANNOTATION_RELEASE, "null"); }

static void ask_for_release(Vm *vm) {
    if (!vm->is_doomed)
        return;
    annotate(vm, ANNOTATION_RELEASE, "'now'");
    if (dice_chance(0.4))
        clock_after(a_while() / 4, withdraw_release, vm);
}

static void stop_mcm(G_GNUC_UNUSED Vm *vm) {
    gint64 duration = a_while();
    tallies[TALLY_MCM_STOPPED]++;
    trace_event("MCM stops for %s", duration_format(duration).text);
    mcm_stop_until(clock_now() + duration);
}

static void cut_off(G_GNUC_UNUSED Vm *vm) {
    Server *server = dice_chance(0.5) ? &control : &target;
    gint64 duration = a_while() / 4;
    tallies[TALLY_OUTAGE]++;
    trace_event("The %s cannot be reached for %s", server == &target ? "target" : "control cluster",
                duration_format(duration).text);
    server->down_until = MAX(server->down_until, clock_now() + duration);
}

static void crash_or_freeze(G_GNUC_UNUSED Vm *vm) {
    Process *process = replicas_pick();
    if (!process)
        return;
    bool crashes = dice_chance(0.5);
    tallies[crashes ? TALLY_CRASH : TALLY_FREEZE]++;
    if (crashes) {
        replicas_crash(process);
        return;
    }
    process->frozen_until = clock_now() + dice_between(SECOND, MINUTE);
    trace_event("A replica freezes for %s", duration_format(process->frozen_until - clock_now()).text);
}

static void set_clock(G_GNUC_UNUSED Vm *vm) {
    tallies[TALLY_CLOCK_SET]++;
    gint64 limit = dice_chance(0.5) ? 4 * MINUTE : 250 * DAY;
    clock_error = dice_chance(0.3) ? 0 : dice_between(-limit / MINUTE, limit / MINUTE) * MINUTE;
    trace_event("Our wall clock is now off by %d minutes", (int)(clock_error / MINUTE));
}

static void use_up_threads(G_GNUC_UNUSED Vm *vm) {
    tallies[TALLY_NO_THREADS]++;
    clock_no_threads_until = clock_now() + dice_between(SECOND, 10 * SECOND);
    trace_event("No thread can be started for %s", duration_format(clock_no_threads_until - clock_now()).text);
}

static void move(G_GNUC_UNUSED Vm *vm) { moves_begin_one(); }

/* Credentials that return let the loop reclaim. What follows then meets reclaims that are under way. */
static void deal_with_records(G_GNUC_UNUSED Vm *vm) {
    static void (*const deeds[])(void) = {reclaims_by_hand,      reclaims_by_hand,       reclaims_adopt_vm,
                                          reclaims_forge_record, reclaims_register_node, reclaims_register_node,
                                          moves_begin_one};
    g_autoptr(GPtrArray) records = accounts_records();
    if (!records->len)
        return;
    if (dice_chance(0.3))
        reclaims_register_node();
    cloud_provide_secret(
        cloud_vm_of_machine(text_at((cJSON *)dice_pick(records), "data", "machine"))->pool->credentials);
    for (gint64 count = dice_between(0, 2); count > 0; count--) {
        clock_sleep(dice_between(0, 20 * SECOND));
        deeds[dice_between(0, G_N_ELEMENTS(deeds) - 1)]();
    }
}

static struct {
    void (*cause)(Vm *vm);
    int weight;
} incidents[] = {
    {delete_machine, 40},  {lose_class, 6},      {lose_pool, 6},
    {lose_secret, 4},      {give_class_up, 2},   {prune_a_class, 4},
    {bring_class_back, 5}, {edit_class, 12},     {reuse_node_name, 16},
    {cordon, 16},          {uncordon, 16},       {forget_cordon_owner, 10},
    {break_node, 4},       {pause_machine, 16},  {force_deletion, 3},
    {ask_for_release, 8},  {mcm_preserve, 20},   {mcm_uncordon, 20},
    {stop_mcm, 2},         {cut_off, 3},         {crash_or_freeze, 5},
    {set_clock, 4},        {use_up_threads, 4},  {move, 2},
    {move_class, 5},       {strip_finalizer, 8}, {keep_vm_of_lost_class, 3},
    {close_a_record, 6},   {fill_quota, 2},      {deal_with_records, 10},
};

/* It prefers Machines in the middle of something. */
static Vm *pick_vm(void) {
    g_autoptr(GPtrArray) machines = cluster_list(MACHINES);
    const cJSON *machine = dice_pick(machines);
    for (gint64 tries = dice_between(0, 3) * 4; machine && tries > 0; tries--) {
        if (*annotation_of(machine, ANNOTATION_DRAIN_SINCE) ||
            (tries < 4 && is_cordoned(cluster_get(NODES, label_of(machine, LABEL_NODE)))))
            break;
        machine = dice_pick(machines);
    }
    return machine ? cloud_vm_of_machine(name_of(machine)) : cloud_add_vm(cloud_add_pool(), NULL);
}

void incidents_vary(void) {
    for (size_t i = 1; i < G_N_ELEMENTS(incidents); i++)
        incidents[i].weight *= (int[]){0, 0, 1, 1, 1, 4}[dice_between(0, 5)];
}

void incidents_cause_one(void) {
    gint64 total = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(incidents); i++)
        total += incidents[i].weight;
    size_t chosen = 0;
    for (gint64 left = dice_between(1, total); left > incidents[chosen].weight; chosen++)
        left -= incidents[chosen].weight;
    incidents[chosen].cause(pick_vm());
}

void incidents_cure_holds(void) {
    g_autoptr(GPtrArray) records = accounts_records();
    for (guint i = 0; i < records->len; i++)
        if (!g_str_equal(text_at(records->pdata[i], "data", "trigger"), "automatic"))
            accounts_close(records->pdata[i], true);
    for (guint i = 0; i < vms->len; i++) {
        Vm *vm = vms->pdata[i];
        if (cloud_node_of(vm) && !cloud_machine_of(vm))
            cloud_terminate(vm);
    }
    g_autoptr(GPtrArray) machines = cluster_list(MACHINES);
    for (guint i = 0; i < machines->len; i++) {
        Vm *vm = cloud_vm_of_machine(name_of(machines->pdata[i]));
        if (*annotation_of(machines->pdata[i], ANNOTATION_PAUSED))
            unpause(vm);
        if (cluster_get(CLASSES, text_at(machines->pdata[i], "spec", "class", "name")))
            cloud_provide_secret(vm->pool->credentials);
    }
}
