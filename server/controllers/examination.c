#include "server/controllers/gather.h"

/* Each round learns something new, and there are 16 facts. More means that the objects do not hold still. */
#define MAX_ROUNDS 48

/* The target comes first, because what is read after it must not have to be read twice. */
static FactSet next_to_confirm(const Gathering *gathering, const Plan *plan) {
    FactSet unconfirmed = plan->write && gathering->examination->confirms ? plan->rests_on & ~gathering->live : 0;
    return unconfirmed & FACT_NODE ? FACT_NODE : unconfirmed;
}

static bool decide(Gathering *gathering, OrphanFacts *facts, Plan *plan, GError **error) {
    for (int round = 0; round < MAX_ROUNDS; round++) {
        orphan_facts_clear(facts);
        plan_clear(plan);
        if (!gather_facts(gathering, facts, error))
            return false;
        if (!facts->machine)
            return true;
        if (gathering->requested) /* so that a pause or a lapse of MCM's during the request counts */
            continue;
        orphan_decide(facts, &gathering->examination->shoot->policy, plan);
        if (plan->needs & ~facts->known) {
            gathering->wanted |= plan->needs;
            continue;
        }
        FactSet unconfirmed = next_to_confirm(gathering, plan);
        if (!unconfirmed)
            return true;
        gathering->wanted |= unconfirmed;
        gathering->live |= unconfirmed;
    }
    return kube_fail(error, KUBE_ERROR_CONFLICT, "the Machine, its class or its Node kept changing");
}

bool examination_decide(Examination *examination, OrphanFacts *facts, Plan *plan, GError **error) {
    Gathering gathering = {
        .examination = examination, .began_at = g_get_monotonic_time(), .wanted = FACT_MACHINE | FACT_CLASS};
    examination->secrets_asked_at = 0;
    bool decided = decide(&gathering, facts, plan, error);
    g_clear_error(&gathering.target_fault);
    g_clear_pointer(&gathering.other_vms, g_ptr_array_unref);
    return decided;
}
