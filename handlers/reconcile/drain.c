#include "handlers/reconcile/drain.h"

#include "handlers/objects/pod.h"
#include "handlers/reconcile/holds.h"

#define BROKEN_NODE_AGE (5 * MINUTE) /* MCM's: no kubelet is left to finish an eviction */

/* A write to the target has no precondition on the Machine or its class. */
#define TARGET_STEP (FACT_MACHINE | FACT_CLASS | FACT_NODE)

void drain_patch_reset(cJSON *patch) {
    patch_annotation(patch, ANNOTATION_DRAIN_SINCE, NULL);
    patch_annotation(patch, ANNOTATION_DETACH_SINCE, NULL);
}

void drain_reset(const Machine *machine, const char *cause, Plan *plan) {
    drain_patch_reset(plan_patch(plan, &machine->meta));
    plan_because(plan, REASON_DRAIN_RESET, "The drain will start again: %s", cause);
}

/* From when MCM would skip the drain. */
static gint64 forced_at(const OrphanFacts *facts) {
    if (facts->machine->force_deletion)
        return 0;
    return facts->node->broken_since ? facts->node->broken_since + BROKEN_NODE_AGE : G_MAXINT64;
}

static void cordon(const Node *node, Plan *plan) {
    cJSON *patch = plan_patch(plan, &node->meta);
    json_set(patch, cJSON_CreateTrue(), "spec", "unschedulable");
    patch_annotation(patch, ANNOTATION_CORDONED_BY, KEEPER_NAME);
    plan->rests_on = TARGET_STEP | FACT_RIVALS;
    plan_because(plan, REASON_CORDONED, "Cordoning Node %s for the release", node->meta.name);
}

static void start_clock(const OrphanFacts *facts, Plan *plan) {
    cJSON *patch = plan_patch(plan, &facts->machine->meta);
    drain_patch_reset(patch);
    patch_annotation(patch, ANNOTATION_DRAIN_SINCE, time_format_micro(facts->now).text);
    plan_because(plan, REASON_DRAIN_STARTED, "Starting to drain Node %s, for %s at most", facts->node->meta.name,
                 duration_format(facts->machine->drain_timeout).text);
}

/* A pod that cannot be evicted stops neither the other evictions nor the drain's clock. */
static bool decide_evictions(const OrphanFacts *facts, gint64 deadline, Plan *plan) {
    const Evictions *evictions = facts->memory.evictions;
    const Pod *example = NULL;
    const char *fault = NULL;
    guint left = 0;
    for (guint i = 0; i < facts->pods->len; i++) {
        const Pod *pod = facts->pods->pdata[i];
        if (pod->stays_on_node)
            continue;
        left++;
        example = pod;
        if (pod->meta.deleted_at)
            continue;
        fault = fault ? fault : evictions_fault(evictions, pod->meta.uid);
        EvictionTurn turn = evictions_turn(evictions, pod->meta.uid, facts->now);
        if (turn != EVICTION_NOT_YET && !plan->write) {
            plan_step(plan, write_evict(&pod->meta, turn == EVICTION_ASK_FIRST));
            plan->rests_on = turn == EVICTION_DUE ? TARGET_STEP : 0;
        }
    }
    if (!example)
        return false;
    if (fault)
        plan_because(plan, REASON_REQUEST_FAILED, "%s", fault);
    else
        plan_because(plan, REASON_DRAINING, "Evicting the pods of Node %s, until %s at the latest",
                     facts->node->meta.name, time_format(deadline).text);
    plan_next(plan, "The Node is deleted in %s, or when its pods are gone: %u left, among them %s/%s.",
              duration_format(deadline - facts->now).text, left, example->meta.namespace, example->meta.name);
    plan->recheck_at = MIN(deadline, facts->now + evictions_pause(evictions, facts->now));
    return true;
}

static bool await_volumes(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    const char *node = facts->node->meta.name;
    gint64 deadline = (machine->detach_since ? machine->detach_since : facts->now) + DETACH_TIMEOUT;
    if (!facts->node->volumes_attached || facts->now >= deadline)
        return false;
    if (machine->detach_since) {
        plan_because(plan, REASON_DRAINING, "Waiting for the volumes of Node %s to detach, until %s at the latest",
                     node, time_format(deadline).text);
    } else {
        patch_annotation(plan_patch(plan, &machine->meta), ANNOTATION_DETACH_SINCE, time_format_micro(facts->now).text);
        plan_because(plan, REASON_DETACH_STARTED, "The pods of Node %s are gone; starting to wait for its volumes",
                     node);
    }
    plan_next(plan, "The Node is deleted in %s, or when its volumes have detached.",
              duration_format(deadline - facts->now).text);
    plan->recheck_at = deadline;
    return true;
}

bool drain_decide(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    if (facts->now >= forced_at(facts))
        return false;
    if (facts->node->cordon == CORDON_NONE) {
        /* The old clock goes first, so that a crash after the cordon cannot leave it running. */
        if (machine->drain_since)
            drain_reset(machine, "the Node was uncordoned", plan);
        else
            cordon(facts->node, plan);
        return true;
    }
    if (!machine->drain_since || machine->drain_since < facts->memory.paused_at) {
        start_clock(facts, plan);
        return true;
    }
    gint64 deadline = machine->drain_since + machine->drain_timeout;
    if (facts->now >= deadline && !machine->detach_since)
        return false;
    if (hold_for_target(facts, FACT_PODS, plan))
        return true;
    bool pods_are_left = facts->now < deadline && decide_evictions(facts, deadline, plan);
    if (!pods_are_left && !await_volumes(facts, plan))
        return false;
    plan->recheck_at = MIN(plan->recheck_at, forced_at(facts));
    return true;
}
