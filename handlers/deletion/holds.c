#include "handlers/deletion/holds.h"

bool hold_for_mcm(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    if (orphan_facts_lack(facts, FACTS(FACT_MCM), plan))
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

bool hold_for_target(const OrphanFacts *facts, const Fact *wanted, Plan *plan) {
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
    if (orphan_facts_lack(facts, FACTS(FACT_NAMESPACE), plan))
        return true;
    return hold_if_terminating(facts->namespace_terminating, facts->machine->meta.namespace, "stand-in", plan);
}

bool hold_for_record_namespace(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    if (orphan_facts_lack(facts, FACTS(FACT_RECORD_NAMESPACE), plan))
        return true;
    return hold_if_terminating(facts->record_namespace_terminating, policy->record_namespace, "release record", plan);
}
