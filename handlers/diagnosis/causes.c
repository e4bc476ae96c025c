#include "handlers/diagnosis/causes.h"

#include "handlers/diagnosis/diagnosis.h"
#include "handlers/diagnosis/provider_error.h"
#include "handlers/objects/class_secrets.h"

gint64 cause_waiting_since(const Machine *machine) {
    if (machine->meta.deleted_at)
        return machine->meta.deleted_at;
    return machine_is_starting(machine) || !machine->phase_at ? machine->meta.created_at : machine->phase_at;
}

static void namespace_terminating(const Machine *machine, Finding *finding) {
    plan_because(&finding->plan, REASON_NAMESPACE_TERMINATING,
                 "Namespace %s is being deleted without its MCM, which cannot be started there again",
                 machine->meta.namespace);
    plan_next(&finding->plan,
              "Delete the VM at the provider, and set " ANNOTATION_RELEASE "=now. Once all Machines are gone, remove "
              "MCM's finalizers from what is left in the namespace.");
    finding_advise_on_machine(finding, machine, "annotate", ANNOTATION_RELEASE "=" RELEASE_NOW);
}

bool cause_mcm_down(const Symptoms *symptoms, Finding *finding) {
    if (symptoms->mcm != MCM_DOWN)
        return false;
    const Machine *machine = symptoms->machine;
    finding->since = cause_waiting_since(machine);
    if (symptoms->namespace_is_terminating && machine->meta.deleted_at) {
        namespace_terminating(machine, finding);
        return true;
    }
    plan_because(&finding->plan, REASON_MCM_DOWN, "The Machine needs MCM, which is not renewing its Lease %s/%s",
                 machine->meta.namespace, symptoms->policy->mcm_lease);
    finding->cause = g_strconcat("MCM is not renewing its Lease ", symptoms->policy->mcm_lease, NULL);
    plan_next(&finding->plan, "Nothing, until MCM runs. " LEAVE_MCM_STOPPED);
    finding_advise(finding, (Kubectl){false, "describe", "deployment/", MCM_DEPLOYMENT, machine->meta.namespace, NULL});
    return true;
}

bool cause_reported(const Symptoms *symptoms, Finding *finding) {
    const Finding *reported = symptoms->reported;
    if (!reported || !diagnosis_needs_target(reported->plan.reason))
        return false;
    finding_copy(finding, reported);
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

/* A Machine that has its VM is not held up by it, and its deletion gets a stand-in. */
static bool secret_out_of_sight(const Symptoms *symptoms, Finding *finding) {
    const MachineClass *class = symptoms->class;
    const Machine *machine = symptoms->machine;
    if (!class || machine->meta.deleted_at || *machine->provider_id)
        return false;
    Json content = json_trusted(class->content);
    const char *field = "secretRef";
    if (!class_secrets_is_out_of_sight(content, field, class->meta.namespace) && provider_error_stands(machine))
        field = "credentialsSecretRef"; /* the other Secret may have credentials too, so only a failure tells */
    if (!class_secrets_is_out_of_sight(content, field, class->meta.namespace))
        return false;
    g_autofree char *name = json_excerpt(json_at(content, field, "name"));
    g_autofree char *namespace = json_excerpt(json_at(content, field, "namespace"));
    finding->since = machine->meta.created_at;
    plan_because(&finding->plan, REASON_CLASS_INVALID,
                 "MCM cannot see Secret %.253s: the %s of MachineClass %s names the namespace \"%.63s\", and MCM reads "
                 "only its own",
                 name, field, class->meta.name, namespace);
    plan_next(&finding->plan, "Put the Secret into namespace %s, and name that namespace in the reference.",
              class->meta.namespace);
    finding_advise_on_class(finding, machine, "edit", NULL);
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
        return secret_out_of_sight(symptoms, finding);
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
    g_autofree char *error = provider_error_text(machine);
    const char *secret = failures_shared_secret(symptoms->failures, machine);
    plan_because(&finding->plan, reason, "MCM cannot %s: %s", task, *error ? error : "it gives no cause");
    if (has_placeholder(class)) {
        plan_next(&finding->plan,
                  "The class's own Secret is lost, and its placeholder %s has only userData. If the provider "
                  "misses another key, add that key to the placeholder under stringData, and wake MCM.",
                  class->meta.name);
        finding_advise(finding, (Kubectl){false, "edit", "secret/", class->meta.name, class->meta.namespace, NULL});
        finding_advise_wake(finding, machine);
        return;
    }
    if (secret) {
        plan_because(&finding->plan, reason, "MCM cannot %s, with any of several classes that share Secret %.253s: %s",
                     task, secret, error);
        plan_next(&finding->plan, "Look at that Secret, and at the account that it is for. When the Secret changes, "
                                  "mcm-keeper wakes the Machines that fail.");
        finding_advise(finding, (Kubectl){false, "edit", "secret/", secret, machine->meta.namespace, NULL});
        return;
    }
    if (failures_follow_edit(symptoms->failures, machine, class)) {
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
