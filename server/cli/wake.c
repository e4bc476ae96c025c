/* `mcm-keeper wake`: has MCM reconcile Machines now. It changes the wake key itself, and so needs no instance. */
#include "handlers/deletion/drain.h"
#include "server/base/steady_time.h"
#include "server/cli/bulk.h"
#include "server/cli/commands.h"

/* The loop's wake of a deleting Machine also keeps MCM from another VM's Node, and gives the drain its time. */
static bool is_left_to_the_loop(CliContext *context, const Machine *machine) {
    return machine_awaits_mcm(machine) && machine_has_room(machine, 0) &&
           instance_state(cli_context_instance(context, context->namespace)) == KEEPER_ENFORCES;
}

static void change_wake_key(const Machine *machine, Write *write) {
    cJSON *patch = write->body;
    g_autofree char *value = g_strdup_printf("person-%08x", g_random_int());
    json_set_text(patch, value, WAKE_PATH);
    if (machine_awaits_mcm(machine) && (machine->task < TASK_DRAIN || *machine->missing_secret))
        drain_patch_full_timeout(patch, machine, steady_time_now());
    plan_fit(&(Plan){.write = write, .wakes = true}, machine);
}

static bool wake(Bulk *bulk, const Machine *machine, GError **error) {
    const char *name = machine->meta.name;
    if (machine->paused)
        return bulk_add(bulk, name, "refused", "it is paused by " ANNOTATION_PAUSED);
    g_autoptr(Write) write = bulk_patch(machine);
    if (is_left_to_the_loop(&bulk->context, machine))
        patch_annotation(write->body, ANNOTATION_OPERATION, OPERATION_RECONCILE);
    else
        change_wake_key(machine, write);
    if (!bulk_write(bulk, write, error))
        return false;
    return write->dry_run ? bulk_add(bulk, name, "planned", "MCM would reconcile it")
                          : bulk_add(bulk, name, "woken", "MCM is asked to reconcile it");
}

Outcome wake_run(const Options *options, GError **error) {
    g_auto(Bulk) bulk = {0};
    return bulk_begin(&bulk, options, error) ? bulk_run(&bulk, "Waking", wake) : OUTCOME_FAILED;
}
