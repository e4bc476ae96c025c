/* `mcm-keeper release`: asks the instance to let orphans go now. */
#include "handlers/records/records.h"
#include "server/cli/bulk.h"
#include "server/cli/commands.h"

/* On any other Machine the request would do nothing today, and cost its VM if it ever lost its class. */
static const char *find_obstacle(const Bulk *bulk, const Machine *machine) {
    if (!machine_awaits_mcm(machine))
        return machine->meta.deleted_at ? "MCM's finalizer is gone already" : "it is not deleting";
    if (machine->paused)
        return "it is paused by " ANNOTATION_PAUSED;
    EACH (const MachineStatus, one, bulk->report.machines)
        if (g_str_equal(one->machine->meta.uid, machine->meta.uid) &&
            (one->is_orphan || one->finding.plan.reason == REASON_NAMESPACE_TERMINATING))
            return NULL;
    return "it is no orphan, so its deletion is MCM's; `explain` says what holds that up";
}

static bool release(Bulk *bulk, const Machine *machine, GError **error) {
    const char *name = machine->meta.name, *obstacle = find_obstacle(bulk, machine);
    if (obstacle)
        return bulk_add(bulk, name, "refused", "%s", obstacle);
    g_autoptr(Write) write = bulk_patch(machine);
    patch_annotation(write->body, ANNOTATION_RELEASE, RELEASE_NOW);
    if (!bulk_write(bulk, write, error))
        return false;
    return write->dry_run ? bulk_add(bulk, name, "planned", "mcm-keeper would let it go")
                          : bulk_add(bulk, name, "releasing", "mcm-keeper is asked to let it go");
}

static bool confirm(Bulk *bulk, GError **error) {
    guint count = 0;
    EACH (const Machine, machine, bulk->machines)
        count += !find_obstacle(bulk, machine);
    return !count ||
           results_confirm(&bulk->results, error,
                           "mcm-keeper will drain and delete the Node of %u %s in namespace %s, and leave each "
                           "VM without a Machine. " FATE_OF_UNOWNED_VM,
                           count, count == 1 ? "Machine" : "Machines", bulk->context.namespace);
}

Outcome release_run(const Options *options, GError **error) {
    g_auto(Bulk) bulk = {0};
    if (!bulk_begin(&bulk, options, error) ||
        (!bulk.report.machines && !status_report_gather(&bulk.report, &bulk.context, error)) ||
        !cli_context_check_enforces(&bulk.context, "a release", error) || !confirm(&bulk, error))
        return OUTCOME_FAILED;
    return bulk_run(&bulk, "Releasing", release);
}
