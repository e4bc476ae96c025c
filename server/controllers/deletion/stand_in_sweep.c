#include "server/controllers/deletion/stand_in_sweep.h"

#include "handlers/deletion/stand_in.h"
#include "handlers/deletion/stand_in_sweep.h"
#include "handlers/machine/triggers.h"
#include "server/controllers/deletion/state.h"
#include "server/controllers/enqueue.h"
#include "server/controllers/work.h"

typedef struct {
    Work *work;
    GPtrArray *unwanted; /* of Object */
} Sweep;

static void spare_those_wanted_by(void *data, void *view) {
    Sweep *sweep = data;
    g_autoptr(Machine) machine = view;
    g_autoptr(MachineClass) class =
        store_get(sweep->work->client->caches->classes, machine->meta.namespace, machine->class_name);
    for (guint i = sweep->unwanted->len; i-- > 0;)
        if (sweep_stand_in_is_wanted_by(machine, class, sweep->unwanted->pdata[i]))
            g_ptr_array_remove_index_fast(sweep->unwanted, i);
}

static bool remove_object(Sweep *sweep, const Object *listed, GError **error) {
    g_autoptr(Object) object = object_ref(listed);
    for (int step = 0; step < MAX_STEPS && object && g_str_equal(object->uid, listed->uid); step++) {
        g_auto(Plan) plan = {0};
        sweep_decide_removal(object, &plan);
        if (!work_apply(sweep->work, object, &plan, error))
            return false;
        if (!work_advances(sweep->work, &plan))
            break;
        g_clear_pointer(&object, object_unref);
        if (!shoot_read(sweep->work->client, QUERY(listed->kind, listed->namespace, listed->name), &object, error))
            return false;
    }
    return true;
}

/* One that cannot be removed keeps none of the others. */
static bool remove_unwanted(Sweep *sweep, GError **error) {
    ShootClient *client = sweep->work->client;
    if (!sweep->unwanted->len)
        return true;
    g_autoptr(GPtrArray) machines = store_in(client->caches->machines, client->namespace);
    for (guint i = 0; sweep->unwanted->len && i < machines->len; i++)
        spare_those_wanted_by(sweep, object_ref(machines->pdata[i]));
    if (sweep->unwanted->len && !kube_list_each(client->control, QUERY(KIND_MACHINE, client->namespace),
                                                spare_those_wanted_by, sweep, NULL, error))
        return false;
    bool all_removed = true;
    EACH (const Object, object, sweep->unwanted)
        all_removed &= remove_object(sweep, object, all_removed ? error : NULL);
    return all_removed;
}

/* A placeholder waits for the classes that refer to it. The loss of a stand-in brings the sweep back. */
static bool sweep_placeholders(Sweep *sweep, GPtrArray *classes, GError **error) {
    ShootClient *client = sweep->work->client;
    Deletions *deletions = deletions_of(sweep->work->shoot);
    if (!atomic_exchange(&deletions->may_have_placeholders, false))
        return true;
    g_autoptr(GPtrArray) secrets =
        kube_list(client->control, QUERY(KIND_SECRET, client->namespace, .labels = STAND_IN_SELECTOR), error);
    if (!secrets || secrets->len)
        deletions->may_have_placeholders = true;
    if (!secrets)
        return false;
    EACH (const MachineClass, class, classes)
        for (guint j = secrets->len; j-- > 0;)
            if (sweep_placeholder_is_used_by(class, secrets->pdata[j]))
                g_ptr_array_remove_index_fast(secrets, j);
    sweep->unwanted = secrets;
    return remove_unwanted(sweep, error);
}

static bool reconcile(Work *work, GError **error) {
    g_autoptr(GPtrArray) classes = store_in(work->loop->caches->classes, work->namespace);
    g_autoptr(GPtrArray) stand_ins = g_ptr_array_new();
    EACH (MachineClass, class, classes)
        if (class->stand_in)
            g_ptr_array_add(stand_ins, class);
    Sweep sweep = {work, stand_ins};
    bool classes_swept = remove_unwanted(&sweep, error);
    bool placeholders_swept = sweep_placeholders(&sweep, classes, classes_swept ? error : NULL);
    return classes_swept && placeholders_swept;
}

/* Stand-ins and placeholders may be left in a namespace that has no Machine any more. */
static bool find_leftovers(Work *work, GError **error) {
    Loop *loop = work->loop;
    EACH_OF (const MachineClass, class, store_all(loop->caches->classes))
        if (class->stand_in)
            enqueue_sweep(loop, &stand_in_sweep_controller, class->meta.namespace, "leftover");
    g_autoptr(GPtrArray) secrets =
        kube_list(loop->control, QUERY(KIND_SECRET, loop->policy->namespace, .labels = STAND_IN_SELECTOR), error);
    EACH (const Object, secret, secrets) {
        g_autoptr(Shoot) shoot = registry_get(loop->registry, secret->namespace);
        deletions_of(shoot)->may_have_placeholders = true;
        enqueue_sweep(loop, &stand_in_sweep_controller, shoot->namespace, "leftover");
    }
    return secrets != NULL;
}

static void enqueue_all(Loop *loop, const char *namespace, const char *reason) {
    enqueue_sweep(loop, *namespace ? &stand_in_sweep_controller : &stand_in_search_controller, namespace, reason);
}

/* deletion_end() asks for the sweep when a deletion is over. These are the other ways to give a stand-in up. */
static void on_machine(Loop *loop, const Machine *old, const Machine *now) {
    const char *reason = old ? trigger_of_machine(old, now) : NULL;
    if (!reason)
        return;
    g_autoptr(MachineClass) class = store_get(loop->caches->classes, old->meta.namespace, old->class_name);
    bool left_stand_in = class && class->stand_in && (!now || TEXT_DIFFERS(class_name));
    if (left_stand_in || (now && now->paused && machine_awaits_mcm(now)))
        enqueue_sweep(loop, &stand_in_sweep_controller, old->meta.namespace, reason);
}

/* A sweep would leave it, and only cost a request. */
static bool is_wanted(const Loop *loop, const MachineClass *stand_in) {
    EACH_OF (const Machine, machine, store_in(loop->caches->machines, stand_in->meta.namespace))
        if (sweep_stand_in_is_wanted_by(machine, NULL, &stand_in->meta))
            return true;
    return false;
}

static void on_class(Loop *loop, const MachineClass *old, const MachineClass *now) {
    const MachineClass *either = now ? now : old;
    if (either->stand_in && (!now || !is_wanted(loop, now)))
        enqueue_sweep(loop, &stand_in_sweep_controller, either->meta.namespace, "stand-in");
}

const Controller stand_in_sweep_controller = {
    "stand-in-sweep",           LANE_DELETIONS,           .serves_shoots = true, .reconcile = reconcile,
    .enqueue_all = enqueue_all, .on_machine = on_machine, .on_class = on_class};
const Controller stand_in_search_controller = {"stand-in-sweep", LANE_DELETIONS, .reconcile = find_leftovers};
