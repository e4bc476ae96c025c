#include "handlers/reconcile/holds.h"

bool hold_if_paused(const Machine *machine, Plan *plan) {
    if (!machine->paused)
        return false;
    plan_because(plan, REASON_PAUSED, "The Machine is paused by " ANNOTATION_PAUSED);
    plan_next(plan, "Nothing is written to the Machine or its Node until that annotation is removed.");
    return true;
}

bool hold_for_class_kind(const Machine *machine, Plan *plan) {
    if (!*machine->unknown_class_kind)
        return false;
    plan_because(plan, REASON_CLASS_KIND_UNKNOWN, "The Machine's class is of the kind \"%.64s\", not a " MCM_CLASS_KIND,
                 machine->unknown_class_kind);
    plan_next(plan, "Nothing: such a class may well exist, so the Machine is left to MCM.");
    return true;
}

bool hold_for_mcm(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    if (orphan_facts_lack(facts, FACT_MCM, plan))
        return true;
    if (facts->mcm.state == MCM_ALIVE)
        return false;
    const char *loss = facts->class ? "unusable" : "gone";
    if (facts->mcm.fault)
        plan_because(plan, REASON_MCM_DOWN, "MCM may be down: %s", facts->mcm.fault);
    else if (facts->mcm.state == MCM_DOWN)
        plan_because(plan, REASON_MCM_DOWN, "The class is %s, and MCM is not renewing its Lease %s", loss,
                     policy->mcm_lease);
    else
        plan_because(plan, REASON_WAITING_FOR_MCM, "The class is %s; waiting to see MCM renew its Lease %s", loss,
                     policy->mcm_lease);
    plan_next(plan, "Nothing, until MCM renews its Lease: Gardener stops MCM when VMs must survive.");
    return true;
}

bool hold_for_target(const OrphanFacts *facts, FactSet wanted, Plan *plan) {
    if (orphan_facts_lack(facts, wanted, plan))
        return true;
    if (!facts->target_fault)
        return false;
    const char *node = facts->machine->node_name;
    plan_because(plan, REASON_TARGET_UNREACHABLE, "The target cluster cannot be read, so nothing is known of %s%s",
                 *node ? "Node " : "the Machine's Node", node);
    plan_next(plan, "The deletion goes on once this passes: %s", facts->target_fault);
    return true;
}

static bool hold_if_terminating(bool terminating, const char *namespace, const char *needed, Plan *plan) {
    if (!terminating)
        return false;
    plan_because(plan, REASON_NAMESPACE_TERMINATING, "Namespace %s is being deleted, so no %s can be created in it",
                 namespace, needed);
    plan_next(plan, "Nothing, until you set " ANNOTATION_RELEASE "=now.");
    return true;
}

bool hold_for_namespace(const OrphanFacts *facts, Plan *plan) {
    if (orphan_facts_lack(facts, FACT_NAMESPACE, plan))
        return true;
    return hold_if_terminating(facts->namespace_terminating, facts->machine->meta.namespace, "stand-in", plan);
}

bool hold_for_record_namespace(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    if (orphan_facts_lack(facts, FACT_RECORD_NAMESPACE, plan))
        return true;
    return hold_if_terminating(facts->record_namespace_terminating, policy->record_namespace, "release record", plan);
}

void hold_for_snapshot(const Snapshot *snapshot, Plan *plan) {
    plan_because(plan, REASON_SNAPSHOT_UNUSABLE, "The class's snapshot, ConfigMap %s/%s, %s", snapshot->meta.namespace,
                 snapshot->meta.name, snapshot_fault(snapshot));
    plan_next(plan,
              "Nothing, until the class returns, the ConfigMap is deleted or you set " ANNOTATION_RELEASE "=now.");
}
