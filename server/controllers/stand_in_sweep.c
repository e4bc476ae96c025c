/* Removes a shoot's stand-ins and placeholder Secrets that no Machine uses or is about to, whether MCM is alive
 * or not: Gardener waits until no class is left. */
#include "handlers/reconcile/stand_in.h"
#include "handlers/reconcile/sweep.h"
#include "server/controllers/keeper.h"

typedef struct {
    Keeper *keeper;
    Shoot *shoot;
    Work *work;
    GPtrArray *unwanted; /* of Object */
} Sweep;

static void spare_those_wanted_by(void *data, void *view) {
    Sweep *sweep = data;
    g_autoptr(Machine) machine = view;
    g_autoptr(MachineClass) class =
        store_get(sweep->shoot->caches->classes, machine->meta.namespace, machine->class_name);
    for (guint i = sweep->unwanted->len; i-- > 0;)
        if (sweep_stand_in_is_wanted_by(machine, class, sweep->unwanted->pdata[i]))
            g_ptr_array_remove_index_fast(sweep->unwanted, i);
}

static bool remove_object(Sweep *sweep, const Object *listed, GError **error) {
    g_autoptr(Object) object = object_ref(listed);
    for (int step = 0; step < MAX_STEPS && object && g_str_equal(object->uid, listed->uid); step++) {
        g_auto(Plan) plan = {0};
        sweep_decide_removal(object, &plan);
        if (!actor_apply(sweep->keeper->actor, sweep->shoot, object, &plan, sweep->work, error))
            return false;
        if (!actor_advances(sweep->shoot, &plan))
            break;
        g_clear_pointer(&object, object_unref);
        if (!shoot_read(sweep->shoot, QUERY(listed->kind, listed->namespace, listed->name), &object, error))
            return false;
    }
    return true;
}

/* One that cannot be removed keeps none of the others. */
static bool remove_unwanted(Sweep *sweep, GError **error) {
    Shoot *shoot = sweep->shoot;
    if (!sweep->unwanted->len)
        return true;
    g_autoptr(GPtrArray) machines = store_in(shoot->caches->machines, shoot->namespace);
    for (guint i = 0; sweep->unwanted->len && i < machines->len; i++)
        spare_those_wanted_by(sweep, object_ref(machines->pdata[i]));
    if (sweep->unwanted->len && !kube_list_each(shoot->control, QUERY(KIND_MACHINE, shoot->namespace),
                                                spare_those_wanted_by, sweep, NULL, error))
        return false;
    bool all_removed = true;
    for (guint i = 0; i < sweep->unwanted->len; i++)
        all_removed &= remove_object(sweep, sweep->unwanted->pdata[i], all_removed ? error : NULL);
    return all_removed;
}

static GPtrArray *stand_ins_among(GPtrArray *classes) {
    GPtrArray *stand_ins = g_ptr_array_new();
    for (guint i = 0; i < classes->len; i++)
        if (((const MachineClass *)classes->pdata[i])->stand_in)
            g_ptr_array_add(stand_ins, classes->pdata[i]);
    return stand_ins;
}

/* A placeholder waits for the classes that refer to it. The loss of a stand-in brings the sweep back. */
static bool sweep_placeholders(Sweep *sweep, GPtrArray *classes, GError **error) {
    Shoot *shoot = sweep->shoot;
    if (!atomic_exchange(&shoot->may_have_placeholders, false))
        return true;
    g_autoptr(GPtrArray) secrets =
        kube_list(shoot->control, QUERY(KIND_SECRET, shoot->namespace, .labels = STAND_IN_SELECTOR), error);
    if (!secrets || secrets->len)
        shoot->may_have_placeholders = true;
    if (!secrets)
        return false;
    for (guint i = 0; i < classes->len; i++)
        for (guint j = secrets->len; j-- > 0;)
            if (sweep_placeholder_is_used_by(classes->pdata[i], secrets->pdata[j]))
                g_ptr_array_remove_index_fast(secrets, j);
    sweep->unwanted = secrets;
    return remove_unwanted(sweep, error);
}

/* What an earlier leader has left may be in a namespace that has no Machine any more. */
static bool find_leftovers(Keeper *keeper, GError **error) {
    g_autoptr(GPtrArray) classes = store_all(keeper->caches->classes);
    g_autoptr(GPtrArray) stand_ins = stand_ins_among(classes);
    for (guint i = 0; i < stand_ins->len; i++)
        keeper_request_sweep(&keeper->stand_in_sweep, ((const Object *)stand_ins->pdata[i])->namespace, "leftover");
    const Query *query = QUERY(KIND_SECRET, keeper->clusters->policy.namespace, .labels = STAND_IN_SELECTOR);
    g_autoptr(GPtrArray) secrets = kube_list(keeper->clusters->control, query, error);
    for (guint i = 0; secrets && i < secrets->len; i++) {
        g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, ((const Object *)secrets->pdata[i])->namespace);
        shoot->may_have_placeholders = true;
        keeper_request_sweep(&keeper->stand_in_sweep, shoot->namespace, "leftover");
    }
    return secrets != NULL;
}

bool stand_in_sweep_reconcile(void *data, Work *work, GError **error) {
    Keeper *keeper = data;
    if (!caches_are_ready(keeper->caches))
        return true;
    if (!*work->namespace)
        return find_leftovers(keeper, error);
    g_autoptr(Shoot) shoot = registry_get(keeper->actor->registry, work->namespace);
    g_autoptr(GPtrArray) classes = store_in(keeper->caches->classes, shoot->namespace);
    g_autoptr(GPtrArray) stand_ins = stand_ins_among(classes);
    Sweep sweep = {keeper, shoot, work, stand_ins};
    bool classes_swept = remove_unwanted(&sweep, error);
    bool placeholders_swept = sweep_placeholders(&sweep, classes, classes_swept ? error : NULL);
    return classes_swept && placeholders_swept;
}
