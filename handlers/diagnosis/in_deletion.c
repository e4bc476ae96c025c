/* Why MCM's deletion of a Machine does not end. */
#include "handlers/deletion/drain.h"
#include "handlers/diagnosis/causes.h"

static gint64 drain_deadline(const Machine *machine) { return machine->meta.deleted_at + machine->mcm_timeouts.drain; }

static bool foreign_finalizer(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (machine_awaits_mcm(machine) || !*machine->meta.finalizers)
        return false;
    plan_because(&finding->plan, REASON_FOREIGN_FINALIZER, "MCM has let go of the Machine, which is held by %s",
                 machine->meta.finalizers);
    plan_next(&finding->plan,
              "Get the finalizer's controller running. Remove the finalizer only if that is gone for good.");
    finding_advise_unblock(finding, &machine->meta);
    return true;
}

static bool deletion_failing(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (!*machine->last_error || (machine->task != TASK_DETACH && machine->task != TASK_DELETE))
        return false;
    cause_report_error(symptoms, REASON_DELETION_FAILING, "delete the Machine", finding);
    return true;
}

/* After a forced drain MCM does not wait for a detach, and it reports no error while it cannot go on. */
static bool attachments_not_deleted(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    gint64 waiting_since = machine->task_at ? machine->task_at : machine->meta.deleted_at;
    if (machine->task != TASK_DETACH || symptoms->now < MIN(waiting_since + DETACH_TIMEOUT, drain_deadline(machine)))
        return false;
    plan_because(&finding->plan, REASON_VOLUMES_ATTACHED,
                 "MCM goes on once it has deleted the VolumeAttachments of Node %s, and it has not managed to",
                 machine->node_name);
    plan_next(&finding->plan, "MCM's log says why, such as that it may not list or delete them. If you delete them "
                              "yourself, MCM goes on, and does not wait for the volumes to detach.");
    finding_advise_logs(finding, machine->meta.namespace);
    finding_advise(finding, (Kubectl){.in_target = true, .verb = "get volumeattachments"});
    return true;
}

static bool volumes_attached(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (!symptoms->node || !symptoms->node->volumes_attached || machine->task == TASK_DELETE)
        return false;
    if (symptoms->now < drain_deadline(machine) || machine->task == TASK_DETACH) /* nothing tells of a shorter wait */
        return attachments_not_deleted(symptoms, finding);
    plan_because(&finding->plan, REASON_VOLUMES_ATTACHED, "The volumes of Node %s do not detach", machine->node_name);
    plan_next(&finding->plan,
              "Look at their CSI driver. A forced deletion has MCM delete the Node's VolumeAttachments.");
    finding_advise_on_node(finding, machine->node_name, "get", "-o 'jsonpath={.status.volumesAttached}'");
    if (!machine->force_deletion)
        finding_advise_on_machine(finding, machine, "label", LABEL_FORCE_DELETION "=True --overwrite");
    return true;
}

static bool deletion_slow(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (symptoms->now < drain_deadline(machine))
        return false;
    plan_because(&finding->plan, REASON_DELETION_SLOW,
                 "The Machine's drain timeout of %s has passed, and MCM reports no error",
                 duration_format(machine->mcm_timeouts.drain).text);
    plan_next(&finding->plan,
              "MCM forces the deletion when it next looks at the Machine. If it does not, its log says why.");
    finding_advise_wake(finding, machine);
    finding_advise_logs(finding, machine->meta.namespace);
    return true;
}

bool cause_in_deletion(const Symptoms *symptoms, Finding *finding) {
    static Cause *const causes[] = {cause_mcm_down, cause_secret_missing, cause_class_invalid, cause_reported,
                                    cause_in_drain, deletion_failing,     volumes_attached,    deletion_slow};
    bool found = foreign_finalizer(symptoms, finding);
    for (size_t i = 0; i < G_N_ELEMENTS(causes) && !found && machine_awaits_mcm(symptoms->machine); i++)
        found = causes[i](symptoms, finding);
    if (found)
        finding->since = symptoms->machine->meta.deleted_at;
    return found;
}
