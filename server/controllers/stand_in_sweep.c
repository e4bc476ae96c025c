/* Removes the stand-ins and placeholder Secrets that no Machine uses or is about to, whether MCM is alive
 * or not: Gardener waits until no class is left. */
#include "handlers/reconcile/stand_in.h"
#include "handlers/reconcile/sweep.h"
#include "server/controllers/mcm.h"

typedef struct {
    Mcm *mcm;
    GPtrArray *unwanted; /* of Object */
} Sweep;

static void spare_those_wanted_by(void *data, void *view) {
    Sweep *sweep = data;
    g_autoptr(Machine) machine = view;
    g_autoptr(MachineClass) class = store_get(sweep->mcm->classes, machine->meta.namespace, machine->class_name);
    for (guint i = sweep->unwanted->len; i-- > 0;) {
        const Object *object = sweep->unwanted->pdata[i];
        if (g_str_equal(object->namespace, machine->meta.namespace) &&
            sweep_stand_in_is_wanted_by(machine, class != NULL, object->name))
            g_ptr_array_remove_index_fast(sweep->unwanted, i);
    }
}

static bool remove_object(Mcm *mcm, const Object *listed, GError **error) {
    g_autoptr(Object) object = object_ref(listed);
    for (int step = 0; step < MAX_STEPS && object && g_str_equal(object->uid, listed->uid); step++) {
        g_auto(Plan) plan = {0};
        sweep_decide_removal(object, &plan);
        if (!actor_apply(mcm->actor, object, &plan, error))
            return false;
        if (!actor_advances(mcm->actor, &plan))
            break;
        g_clear_pointer(&object, object_unref);
        if (!kube_get(mcm->clusters->control, QUERY(listed->kind, listed->namespace, listed->name), &object, error))
            return false;
    }
    return true;
}

static bool remove_unwanted(Mcm *mcm, const char *namespace, GPtrArray *candidates, GError **error) {
    Sweep sweep = {mcm, candidates};
    g_autoptr(GPtrArray) machines = candidates->len ? store_all(mcm->machines) : NULL;
    for (guint i = 0; candidates->len && i < machines->len; i++)
        spare_those_wanted_by(&sweep, object_ref(machines->pdata[i]));
    if (candidates->len && !kube_list_each(mcm->clusters->control, QUERY(KIND_MACHINE, namespace),
                                           spare_those_wanted_by, &sweep, NULL, error))
        return false;
    for (guint i = 0; i < candidates->len; i++)
        if (!remove_object(mcm, candidates->pdata[i], error))
            return false;
    return true;
}

/* A Secret waits for the classes that refer to it. The loss of a stand-in brings the sweep back. */
static void spare_referenced_secrets(GPtrArray *classes, GPtrArray *secrets) {
    for (guint i = 0; i < classes->len; i++) {
        const MachineClass *class = classes->pdata[i];
        Json name = json_at(json_trusted(class->content), "secretRef", "name");
        for (guint j = secrets->len; j-- > 0;) {
            const Object *secret = secrets->pdata[j];
            if (json_is(name, secret->name) && g_str_equal(class->meta.namespace, secret->namespace))
                g_ptr_array_remove_index_fast(secrets, j);
        }
    }
}

bool stand_in_sweep_reconcile(void *data, Work *work, GError **error) {
    Mcm *mcm = data;
    if (!mcm_is_ready(mcm))
        return true;
    g_autoptr(GPtrArray) classes = store_all(mcm->classes);
    g_autoptr(GPtrArray) stand_ins = g_ptr_array_new();
    for (guint i = 0; i < classes->len; i++)
        if (((const MachineClass *)classes->pdata[i])->stand_in)
            g_ptr_array_add(stand_ins, classes->pdata[i]);
    if (!remove_unwanted(mcm, work->namespace, stand_ins, error))
        return false;
    g_autoptr(GPtrArray) secrets =
        kube_list(mcm->clusters->control, QUERY(KIND_SECRET, work->namespace, .labels = STAND_IN_SELECTOR), error);
    if (!secrets)
        return false;
    spare_referenced_secrets(classes, secrets);
    return remove_unwanted(mcm, work->namespace, secrets, error);
}
