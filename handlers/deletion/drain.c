#include "handlers/deletion/drain.h"

#include "handlers/deletion/holds.h"

#define BROKEN_NODE_AGE (5 * MINUTE) /* MCM's: no kubelet is left to finish an eviction */

/* A drain that goes on notes the time this often. A longer gap shows the next leader that nobody was evicting. */
#define CHECK_INTERVAL (2 * MINUTE)
#define LONGEST_GAP (CHECK_INTERVAL + MINUTE)

/* A write to the target has no precondition on the Machine or its class. */
#define TARGET_STEP FACT_MACHINE, FACT_CLASS, FACT_NODE

void drain_patch_reset(cJSON *patch) {
    patch_annotation(patch, ANNOTATION_DRAIN_SINCE, NULL);
    patch_annotation(patch, ANNOTATION_DRAIN_CHECKED_AT, NULL);
    patch_annotation(patch, ANNOTATION_DETACH_SINCE, NULL);
}

void drain_reset(const Machine *machine, const char *cause, Plan *plan) {
    drain_patch_reset(plan_patch(plan, &machine->meta));
    plan_because(plan, REASON_DRAIN_RESET, "The drain will start again: %s", cause);
}

void drain_patch_full_timeout(cJSON *patch, const Machine *machine, gint64 now) {
    gint64 waited = MAX(now - machine->meta.deleted_at, 0);
    patch_annotation(patch, ANNOTATION_ORIGINAL_DRAIN_TIMEOUT, duration_spell(machine->drain_timeout).text);
    json_set_text(patch, duration_spell(machine->drain_timeout + waited).text, "spec", "drainTimeout");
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
    if (!node->is_full)
        patch_annotation(patch, ANNOTATION_CORDONED_BY, KEEPER_NAME);
    plan_rests_on(plan, FACTS(TARGET_STEP, FACT_OTHER_CLAIMANT));
    plan_because(plan, REASON_CORDONED, "Cordoning Node %s for the release", node->meta.name);
}

static void start_clock(const OrphanFacts *facts, Plan *plan) {
    cJSON *patch = plan_patch(plan, &facts->machine->meta);
    drain_patch_reset(patch);
    patch_annotation(patch, ANNOTATION_DRAIN_SINCE, time_format_micro(facts->now).text);
    plan_because(plan, REASON_DRAIN_STARTED, "Starting to drain Node %s, for %s at most", facts->node->meta.name,
                 duration_format(facts->machine->drain_timeout).text);
}

/* The pods that the drain still waits for. */
typedef struct {
    guint count;
    const Pod *example;
    const Pod *next;          /* of those that are due, the one that has not been tried for longest */
    const Eviction *eviction; /* its last attempt */
    const char *fault;
    bool has_unasked, has_unheard;
} PodsLeft;

static PodsLeft count_pods(const OrphanFacts *facts) {
    PodsLeft left = {0};
    EACH (const Pod, pod, facts->pods) {
        const Eviction *eviction = evictions_find(facts->memory.evictions, pod, facts->machine->drain_since);
        if (!eviction)
            continue;
        left.count++;
        left.example = pod;
        if (pod->meta.deleted_at)
            continue;
        left.fault = left.fault ? left.fault : eviction->fault;
        left.has_unasked |= eviction->result == EVICTION_NOT_TRIED || eviction->result == EVICTION_POSSIBLE;
        left.has_unheard |= eviction->result == EVICTION_UNHEARD;
        if (facts->now >= eviction->retry_at && (!left.next || eviction->tried_at < left.eviction->tried_at)) {
            left.next = pod;
            left.eviction = eviction;
        }
    }
    return left;
}

/* The clock runs only while we can evict, so its start moves on by any time in which we could not. */
static bool adjust_clock(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    gint64 checked_at = MAX(machine->drain_since, machine->drain_checked_at), gap = facts->now - checked_at;
    bool was_interrupted = gap > LONGEST_GAP || (gap > 0 && facts->memory.blocked_at > checked_at);
    if (facts->bookkeeping_aside || machine->detach_since || (!was_interrupted && gap < CHECK_INTERVAL))
        return false;
    cJSON *patch = plan_patch(plan, &machine->meta);
    patch_annotation(patch, ANNOTATION_DRAIN_CHECKED_AT, time_format_micro(facts->now).text);
    if (was_interrupted) {
        patch_annotation(patch, ANNOTATION_DRAIN_SINCE, time_format_micro(machine->drain_since + gap).text);
        plan_because(plan, REASON_DRAIN_RESUMED, "Giving the drain of Node %s another %s: it has been interrupted",
                     facts->node->meta.name, duration_format(gap).text);
    } else {
        plan_because(plan, REASON_DRAIN_CHECKED, "Noting that the drain of Node %s goes on", facts->node->meta.name);
    }
    return true;
}

/* A pod that was refused before is asked about in a dry run, which is cheaper because it needs no live reads. */
static void decide_evictions(const OrphanFacts *facts, const PodsLeft *left, gint64 deadline, Plan *plan) {
    if (left->next) {
        bool dry_run = left->eviction->result == EVICTION_REFUSED || left->eviction->result == EVICTION_UNHEARD;
        plan_step(plan, write_evict(&left->next->meta, dry_run));
        if (!dry_run)
            plan_rests_on(plan, FACTS(TARGET_STEP));
    }
    if (left->fault)
        plan_because(plan, REASON_REQUEST_FAILED, "%s", left->fault);
    else
        plan_because(plan, REASON_DRAINING, "Evicting the pods of Node %s, until %s at the latest",
                     facts->node->meta.name, time_format(deadline).text);
    plan_next(plan, "The Node is deleted in %s, or when its pods are gone: %u left, among them %s/%s.",
              duration_format(MAX(deadline - facts->now, 0)).text, left->count, left->example->meta.namespace,
              left->example->meta.name);
    plan->recheck_at = facts->now + evictions_pause(facts->memory.evictions, facts->now);
    if (deadline > facts->now)
        plan->recheck_at = MIN(plan->recheck_at, deadline);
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
    if (hold_for_target(facts, FACTS(FACT_PODS), plan))
        return true;
    PodsLeft left = count_pods(facts);
    if (!left.has_unheard && adjust_clock(facts, plan))
        return true;
    gint64 deadline = machine->drain_since + machine->drain_timeout + facts->memory.clock_gain;
    bool is_late = facts->now >= deadline;
    if (left.example && (!is_late || left.has_unasked || left.has_unheard))
        decide_evictions(facts, &left, deadline, plan);
    else if ((is_late && !machine->detach_since) || !await_volumes(facts, plan))
        return false;
    plan->recheck_at = MIN(plan->recheck_at, forced_at(facts));
    return true;
}
