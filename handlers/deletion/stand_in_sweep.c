#include "handlers/deletion/stand_in_sweep.h"

#include "handlers/class/created.h"
#include "handlers/objects/snapshot.h"

/* Whether its class is usable depends on Secrets, so every deleting Machine counts, but for a paused one. */
bool sweep_stand_in_is_wanted_by(const Machine *machine, const MachineClass *class, const Object *lent) {
    if (!g_str_equal(machine->meta.namespace, lent->namespace))
        return false;
    if (g_str_equal(machine->class_name, lent->name))
        return true;
    if (!machine_awaits_mcm(machine) || machine->paused)
        return false;
    const char *latest =
        class && !machine_names_stand_in(machine) ? class->fingerprint.hex : machine->class_fingerprint;
    const char *earlier = machine->earlier_snapshot_used ? machine->earlier_fingerprint : "";
    for (const char *const *each = KEYS(latest, earlier, created_fingerprint(machine, class)); *each; each++)
        if (g_str_equal(snapshot_stand_in_name(*each).text, lent->name))
            return true;
    return false;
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
