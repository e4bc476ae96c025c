#include "handlers/reconcile/sweep.h"

#include "handlers/reconcile/stand_in.h"

bool sweep_may_remove_snapshot(const Snapshot *snapshot, const Policy *policy) {
    return snapshot->state != SNAPSHOT_NEWER_FORMAT && *snapshot->class_namespace &&
           (!*policy->namespace || g_str_equal(snapshot->class_namespace, policy->namespace));
}

bool sweep_snapshot_is_used_by(const Snapshot *snapshot, const Object *user) {
    const MachineClass *class = user->kind == KIND_MACHINE_CLASS ? (const MachineClass *)user : NULL;
    const char *fingerprint = class ? class->fingerprint.hex : ((const Machine *)user)->class_fingerprint;
    return !(class && class->stand_in) && g_str_equal(user->namespace, snapshot->class_namespace) &&
           g_str_equal(fingerprint, snapshot->fingerprint.hex);
}

/* Whether its class is usable depends on Secrets, so every deleting Machine counts, but for a paused one. */
bool sweep_stand_in_is_wanted_by(const Machine *machine, const MachineClass *class, const Object *lent) {
    if (!g_str_equal(machine->meta.namespace, lent->namespace))
        return false;
    if (g_str_equal(machine->class_name, lent->name))
        return true;
    return machine_awaits_mcm(machine) && !machine->paused &&
           g_str_equal(stand_in_name(machine, class).text, lent->name);
}

bool sweep_placeholder_is_used_by(const MachineClass *class, const Object *placeholder) {
    return g_str_equal(class->meta.namespace, placeholder->namespace) &&
           json_is(json_at(json_trusted(class->content), "secretRef", "name"), placeholder->name);
}

/* Deleting comes first, because MCM cannot put a finalizer back on an object that is deleting. */
void sweep_decide_removal(const Object *object, Plan *plan) {
    if (!object->deleted_at) {
        plan_step(plan, write_delete(object));
        plan_because(plan, REASON_STAND_IN_REMOVED, "Deleting it: no Machine needs it any more");
    } else if (object_has_finalizer(object, FINALIZER_MCM) || object_has_finalizer(object, FINALIZER_MCM_SECRET)) {
        plan_remove_finalizers(plan, object, KEYS(FINALIZER_MCM, FINALIZER_MCM_SECRET));
        plan_because(plan, REASON_STAND_IN_REMOVED, "Removing MCM's finalizer: no Machine needs it any more");
    }
}
