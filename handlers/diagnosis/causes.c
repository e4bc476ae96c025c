#include "handlers/diagnosis/causes.h"

#define RECENT_EDIT (6 * HOUR) /* a deletion may come a whole rolling update after the edit that breaks it */

gint64 cause_waiting_since(const Machine *machine) {
    if (machine->meta.deleted_at)
        return machine->meta.deleted_at;
    bool coming_up = g_strv_contains(KEYS("", "Pending", "CrashLoopBackOff"), machine->phase);
    return coming_up || !machine->phase_at ? machine->meta.created_at : machine->phase_at;
}

bool cause_mcm_down(const Symptoms *symptoms, Finding *finding) {
    if (symptoms->mcm != MCM_DOWN)
        return false;
    const Machine *machine = symptoms->machine;
    finding->since = cause_waiting_since(machine);
    plan_because(&finding->plan, REASON_MCM_DOWN, "The Machine needs MCM, which is not renewing its Lease %s/%s",
                 machine->meta.namespace, symptoms->policy->mcm_lease);
    plan_next(&finding->plan, "Nothing, until MCM runs. Leave it stopped if Gardener has stopped it: for a "
                              "hibernation, a migration, or an outage that cuts the kubelets off.");
    finding_advise(finding, (Kubectl){false, "describe", "deployment/", MCM_DEPLOYMENT, machine->meta.namespace, NULL});
    return true;
}

bool cause_secret_missing(const Symptoms *symptoms, Finding *finding) {
    const Machine *machine = symptoms->machine;
    if (!symptoms->missing_secret)
        return false;
    if (machine->meta.deleted_at || !*machine->provider_id)
        finding->since = cause_waiting_since(machine);
    plan_because(&finding->plan, REASON_SECRET_MISSING,
                 "Secret %s of MachineClass %s is missing, so MCM can neither create nor delete the VM",
                 symptoms->missing_secret, machine->class_name);
    plan_next(&finding->plan, "Create the Secret, from a directory with a file for each of its keys.");
    finding_advise(finding, (Kubectl){false, "create secret generic", "", symptoms->missing_secret,
                                      machine->meta.namespace, "--from-file=DIRECTORY"});
    if (!machine->meta.deleted_at) /* for one that is deleting, the loop does that */
        finding_advise_wake(finding, machine);
    return true;
}

bool cause_class_invalid(const Symptoms *symptoms, Finding *finding) {
    const MachineClass *class = symptoms->class;
    const Machine *machine = symptoms->machine;
    if (class && machine_class_is_given_up(class)) {
        finding->since = class->meta.deleted_at;
        plan_because(&finding->plan, REASON_CLASS_INVALID,
                     "MachineClass %s is deleting without MCM's finalizer, so MCM does not use it", class->meta.name);
        plan_next(&finding->plan, "Create it again once its finalizers are gone: %s", class->meta.finalizers);
        finding_advise(finding,
                       (Kubectl){false, "get", "machineclass/", class->meta.name, class->meta.namespace, "-o yaml"});
        return true;
    }
    if (!class || !class->is_invalid)
        return false;
    g_autofree char *lacking = machine_class_template_lacks(json_get(json_trusted(class->content), "nodeTemplate"));
    finding->since = MAX(MAX(class->edited_at, class->meta.created_at), machine->meta.created_at);
    plan_because(&finding->plan, REASON_CLASS_INVALID, "MCM refuses MachineClass %s, whose nodeTemplate lacks %s",
                 class->meta.name, lacking);
    plan_next(&finding->plan, "MCM does nothing for the class's Machines until that is added.");
    finding_advise_on_class(finding, machine, "edit", NULL);
    return true;
}

static bool has_placeholder(const MachineClass *class) {
    return class && class->stand_in &&
           json_is(json_at(json_trusted(class->content), "secretRef", "name"), class->meta.name);
}

void cause_report_error(const Symptoms *symptoms, Reason reason, const char *task, Finding *finding) {
    const Machine *machine = symptoms->machine;
    const MachineClass *class = symptoms->class;
    finding->since = cause_waiting_since(machine);
    plan_because(&finding->plan, reason, "MCM cannot %s: %.800s", task,
                 *machine->last_error ? machine->last_error : "it gives no cause");
    if (has_placeholder(class)) {
        plan_next(&finding->plan,
                  "The class's own Secret is lost, and its placeholder %s has only userData. If the provider "
                  "misses another key, add that key to the placeholder under stringData, and wake MCM.",
                  class->meta.name);
        finding_advise(finding, (Kubectl){false, "edit", "secret/", class->meta.name, class->meta.namespace, NULL});
        finding_advise_wake(finding, machine);
        return;
    }
    bool suspect = class && !class->stand_in && class->edited_at && class->edited_at >= finding->since - RECENT_EDIT &&
                   (!machine->task_at || class->edited_at <= machine->task_at);
    if (suspect) {
        finding_advise_on_class(finding, machine, KEEPER_NAME " history", "-o wide");
        finding_advise_on_class(finding, machine, KEEPER_NAME " rollback", NULL);
        plan_next(&finding->plan,
                  "MachineClass %s was edited by %.128s at %s, shortly before. If that is the cause, roll it back, "
                  "which wakes MCM.",
                  class->meta.name, *class->user ? class->user : class->manager, time_format(class->edited_at).text);
        return;
    }
    plan_next(&finding->plan,
              "Mend the cause, in MachineClass %s or at the provider. MCM tries again within 10m, "
              "or when it is woken.",
              machine->class_name);
    finding_advise_on_class(finding, machine, "edit", NULL);
    finding_advise_wake(finding, machine);
}
