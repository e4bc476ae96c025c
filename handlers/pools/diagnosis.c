#include "handlers/pools/diagnosis.h"

#include "handlers/diagnosis/causes.h"
#include "handlers/diagnosis/diagnosis.h"
#include "handlers/machine/node_ownership.h"
#include "handlers/pools/progress.h"

#include <string.h>

#define MAX_NAMED_MACHINES 10

typedef struct {
    const Pool *pool;
    const PoolSymptoms *symptoms;
    Progress progress;
    GPtrArray *stuck; /* of Summary */
    gint64 stuck_count;
} PoolFacts;

/* Those that return true have filled the finding. */
typedef bool PoolCause(const PoolFacts *facts, Finding *finding);

/* Cluster API has kinds of the same names, and kubectl would take those. */
static void advise_on(Finding *finding, const MachineGroup *group, const char *verb, const char *rest) {
    const char *kind =
        group->meta.kind == KIND_MACHINE_SET ? "machineset." MCM_GROUP "/" : "machinedeployment." MCM_GROUP "/";
    finding_advise(finding, (Kubectl){false, verb, kind, group->meta.name, group->meta.namespace, rest});
}

static bool manager_down(const PoolFacts *facts, Finding *finding) {
    const Pool *pool = facts->pool;
    if (facts->symptoms->manager != MCM_DOWN)
        return false;
    finding->since = facts->symptoms->manager_renewed_at;
    plan_because(
        &finding->plan, REASON_MANAGER_DOWN,
        "MCM's manager is not renewing its Lease %s, so nobody scales the pool, rolls it or replaces its Machines",
        facts->symptoms->policy->mcm_manager_lease);
    plan_next(&finding->plan, "Nothing, until the manager runs. " LEAVE_MCM_STOPPED " Otherwise restart it.");
    for (const char *const *verb = KEYS("describe", "rollout restart"); *verb; verb++)
        finding_advise(finding,
                       (Kubectl){false, *verb, "deployment/", MCM_DEPLOYMENT, pool->group->meta.namespace, NULL});
    return true;
}

/* MCM counts deleting Machines too, so it freezes a pool in any large scale-down. It thaws it at its next check after
 * the count is back within the replicas, the surge and one more. */
static bool is_ordinary_freeze(const PoolFacts *facts) {
    const Pool *pool = facts->pool;
    if (pool->deleting && !pool_lacks_machines(pool))
        return true;
    if (pool->deleting && pool->live + pool->deleting > pool->desired + 1)
        return false;
    gint64 written_at = MAX(pool->group->changed_at, pool->group->status_at);
    EACH (const MachineGroup, set, pool->sets)
        written_at = MAX(written_at, set->status_at);
    return facts->symptoms->now < written_at + MCM_RECHECK;
}

static bool frozen(const PoolFacts *facts, Finding *finding) {
    const MachineGroup *found = facts->pool->group->is_frozen ? facts->pool->group : NULL;
    EACH (const MachineGroup, set, facts->pool->sets) /* MCM can lose a set's condition, which has the cause */
        found = set->is_frozen && (!found || set->frozen_at) ? set : found;
    if (!found || is_ordinary_freeze(facts))
        return false;
    finding->since = found->frozen_at;
    plan_because(&finding->plan, REASON_FROZEN, "MCM has frozen %s %s, and makes no Machine for it%s%.500s",
                 found->meta.kind == KIND_MACHINE_SET ? "MachineSet" : "MachineDeployment", found->meta.name,
                 *found->freeze_cause ? ": " : "", found->freeze_cause);
    plan_next(&finding->plan,
              "MCM freezes a set that has far more Machines than it should, deleting ones included, and "
              "thaws it when those are gone. If you ask for a thaw, it first makes the missing ones.");
    advise_on(finding, facts->pool->group, "annotate", ANNOTATION_UNFREEZE "=True --overwrite");
    return true;
}

static bool rollout_paused(const PoolFacts *facts, Finding *finding) {
    const Pool *pool = facts->pool;
    if (!pool->group->is_paused || !(pool_is_outdated(pool) || (pool->desired && !pool->sets->len)))
        return false;
    finding->since = pool->group->changed_at;
    plan_because(&finding->plan, REASON_ROLLOUT_PAUSED, "The MachineDeployment is paused, and is not up to date");
    plan_next(&finding->plan, "Nothing, until it is resumed. Find out first why somebody paused it.");
    advise_on(finding, pool->group, "patch", "--type=merge -p '{\"spec\":{\"paused\":false}}'");
    return true;
}

/* Returns whether a rollout to another class is under way. */
static bool advise_old_class(const Pool *pool, Finding *finding) {
    const char *old = pool_old_class(pool);
    if (!old || !text_is_object_name(old))
        return false;
    plan_next(&finding->plan,
              "The pool is rolling from MachineClass %s to %s. If the new class is at fault, go back to the old one; "
              "on Gardener, do that in the Shoot's worker pool, or the next reconcile undoes it.",
              old, pool->group->class_name);
    g_autofree char *rest =
        g_strdup_printf("--type=merge -p '{\"spec\":{\"template\":{\"spec\":{\"class\":{\"name\":\"%s\"}}}}}'", old);
    advise_on(finding, pool->group, "patch", rest);
    return true;
}

static const Summary *commonest(const PoolFacts *facts) { return facts->stuck->len ? facts->stuck->pdata[0] : NULL; }

static void advise_as_for(const Summary *summary, Finding *finding) {
    const Examined *example = summary->members->pdata[0];
    finding_advise_on_machine(finding, example->machine, KEEPER_NAME " explain", NULL);
    finding_copy_advice(finding, example->finding);
}

static bool take_reported(const PoolFacts *facts, Reason reason, Finding *finding) {
    const Finding *reported = facts->symptoms->reported;
    if (!reported || reported->plan.reason != reason)
        return false;
    finding_copy(finding, reported);
    return true;
}

static bool replacement_loop(const PoolFacts *facts, Finding *finding) {
    const Pool *pool = facts->pool;
    const FailedStarts *failed = facts->progress.failed;
    if (pool_lacks_machines(pool) && take_reported(facts, REASON_REPLACEMENT_LOOP, finding))
        return true;
    if (!facts->progress.is_looping)
        return false;
    const Summary *stuck = commonest(facts);
    g_autofree char *unknown =
        g_strconcat("Their Nodes are not ready within ", duration_format(facts->progress.timeout).text, NULL);
    const char *cause = failed && failed->cause ? failed->cause : stuck && *stuck->cause ? stuck->cause : unknown;
    finding->since = failed ? MIN(failed->since, facts->progress.since) : facts->progress.since;
    plan_because(&finding->plan, REASON_REPLACEMENT_LOOP,
                 "New Machines fail and are replaced, and none reaches Running. %s", cause);
    if (advise_old_class(pool, finding))
        return true;
    plan_next(&finding->plan,
              "MCM goes on replacing them. Look at a new VM's console log and network, and at the image and userData "
              "of MachineClass %s. The next Machine gets what you mend.",
              pool->group->class_name);
    for (const char *const *verb = KEYS(KEEPER_NAME " history", "edit"); *verb; verb++)
        finding_advise(finding, (Kubectl){false, *verb, "machineclass/", pool->group->class_name,
                                          pool->group->meta.namespace, NULL});
    return true;
}

static bool is_unhealthy(const Examined *member, gint64 now) {
    const Machine *machine = member->machine;
    return !machine->meta.deleted_at && !diagnosis_is_preserved(machine, now) && !pool_member_is_ready(member) &&
           !machine_failed_to_start(machine) && g_strv_contains(KEYS("Running", "Unknown", "Failed"), machine->phase);
}

/* Advice to delete a Machine must cost no VM that somebody wants kept, and no other VM's Node. */
static bool would_be_replaced(const Examined *member) {
    const Machine *machine = member->machine;
    const Node *node = member->node;
    if (node && (node->has_preserve || ownership_of(machine, node, false) == NODE_OF_ANOTHER_VM))
        return false;
    return !machine->has_preserve && !*machine->last_applied_preserve && !machine->paused &&
           !machine->is_never_replaced && examined_reason(member) != REASON_NODE_OF_ANOTHER_VM;
}

static bool many_unhealthy(const PoolFacts *facts, Finding *finding) {
    const Pool *pool = facts->pool;
    g_autoptr(GString) names = g_string_new("delete");
    const Examined *first = NULL;
    gint64 count = 0, since = 0;
    EACH (const Examined, member, pool->members) {
        if (!is_unhealthy(member, facts->symptoms->now))
            continue;
        first = first ? first : member;
        bool is_broken = member->node && member->node->broken_since;
        since = MAX(since, is_broken ? member->node->broken_since : cause_waiting_since(member->machine));
        if (++count <= MAX_NAMED_MACHINES && would_be_replaced(member) &&
            text_is_object_name(member->machine->meta.name))
            g_string_append_printf(names, " machine/%s", member->machine->meta.name);
    }
    if (count < 2 || 3 * count < pool->live) /* without the Nodes, only those that MCM has noticed are counted */
        return !facts->symptoms->sees_nodes && take_reported(facts, REASON_MANY_UNHEALTHY, finding);
    g_autofree char *fault = diagnosis_node_fault(first->machine, first->node, facts->symptoms->sees_nodes);
    finding->since = since;
    plan_because(&finding->plan, REASON_MANY_UNHEALTHY, "%s of its %s Machines are unhealthy; Node %s, for one,%s",
                 integer_format(count).text, integer_format(pool->live).text, first->machine->node_name,
                 fault ? fault : " is not reported as healthy");
    plan_next(
        &finding->plan,
        "So many share a cause, such as their zone, their route to the API server or a DaemonSet. Mend that if "
        "you can: MCM replaces them only one at a time. If their VMs are lost, deleting the Machines is quicker.");
    finding_advise(finding, (Kubectl){.in_target = true, .verb = "get nodes -o wide"});
    if (strchr(names->str, '/'))
        finding_advise(finding, (Kubectl){false, names->str, NULL, NULL, pool->group->meta.namespace, "--wait=false"});
    return true;
}

static bool machines_stuck(const PoolFacts *facts, Finding *finding) {
    const Summary *stuck = commonest(facts);
    if (!stuck)
        return false;
    EACH (const Examined, member, stuck->members)
        if (member->finding->since && (!finding->since || member->finding->since < finding->since))
            finding->since = member->finding->since;
    g_autofree char *share =
        stuck->members->len < facts->stuck_count ? g_strdup_printf(", %u of them", stuck->members->len) : g_strdup("");
    plan_because(&finding->plan, REASON_MACHINES_STUCK, "%s of its Machines %s stuck%s at %s%s%s",
                 integer_format(facts->stuck_count).text, facts->stuck_count == 1 ? "is" : "are", share,
                 reason_name(stuck->reason), *stuck->cause ? ": " : "", stuck->cause);
    const Examined *example = stuck->members->pdata[0];
    bool is_new_class = machine_is_starting(example->machine) || machine_failed_to_start(example->machine);
    if (is_new_class && advise_old_class(facts->pool, finding))
        return true;
    plan_next(&finding->plan, "As for Machine %s: %s", example->machine->meta.name,
              example->finding->plan.next ? example->finding->plan.next : "`explain` says what to do.");
    advise_as_for(stuck, finding);
    return true;
}

/* A drain may take hours, and a Machine's own diagnosis says when it is too long. */
static bool has_machine_at_work(const PoolFacts *facts) {
    EACH (const Examined, member, facts->pool->members) {
        const Machine *machine = member->machine;
        if (progress_is_failed_start(&facts->progress, machine))
            continue;
        if (machine->meta.deleted_at || diagnosis_draining_since(machine, member->node) ||
            g_str_has_prefix(machine->phase, "InPlaceUpdat"))
            return true;
    }
    return false;
}

/* Says why as far as that is known, and returns whether it is. */
static bool explain_standstill(const PoolFacts *facts, Reason reason, const char *state, Finding *finding) {
    const Pool *pool = facts->pool;
    const MachineGroup *failing = NULL;
    gint64 preserved = 0;
    EACH (const MachineGroup, set, pool->sets)
        failing = *set->replica_failure ? set : failing;
    EACH (const Examined, member, pool->members)
        preserved += !pool_member_is_ready(member) && diagnosis_is_preserved(member->machine, facts->symptoms->now);
    if (failing) {
        plan_because(&finding->plan, reason, "%s. MCM cannot scale MachineSet %s: %.600s", state, failing->meta.name,
                     failing->replica_failure);
        plan_next(&finding->plan, "Mend that. MCM tries again ever less often, or at once when the set changes.");
        if (strstr(failing->replica_failure, "exceeded quota"))
            finding_advise(finding, (Kubectl){.verb = "edit resourcequota", .namespace = failing->meta.namespace});
        advise_on(finding, failing, "describe", NULL);
    } else if (preserved) {
        plan_because(&finding->plan, reason, "%s. MCM does not replace a preserved Machine, and the pool has %s", state,
                     integer_format(preserved).text);
        plan_next(&finding->plan, "They are replaced when their preservation ends. Until then, scale the pool up.");
        finding_advise(finding, (Kubectl){.verb = KEEPER_NAME " status", .namespace = pool->group->meta.namespace});
    }
    return failing || preserved;
}

static bool standstill(const PoolFacts *facts, Finding *finding) {
    const Pool *pool = facts->pool;
    const MachineGroup *newest = pool_newest_set(pool);
    bool rolls =
        (pool_is_outdated(pool) && !pool->group->is_updated_by_hand) || (pool_is_unseen(pool) && !pool_is_short(pool));
    if ((!rolls && !pool_is_short(pool)) || has_machine_at_work(facts) ||
        facts->symptoms->now < facts->progress.since + facts->progress.timeout)
        return false;
    Reason reason = rolls ? REASON_ROLLOUT_STALLED : REASON_TOO_FEW_REPLICAS;
    g_autofree char *state =
        g_strdup_printf("%s of %s Machines are %s, and nothing has moved for over %s",
                        integer_format(rolls ? pool->up_to_date : pool->ready).text, integer_format(pool->desired).text,
                        rolls ? "up to date" : "ready", duration_format(facts->progress.timeout).text);
    finding->since = facts->progress.since;
    if (explain_standstill(facts, reason, state, finding))
        return true;
    bool lacks_set = !newest || !g_str_equal(newest->class_name, pool->group->class_name);
    plan_because(&finding->plan, reason, "%s%s", state,
                 pool_is_unseen(pool) ? ". MCM has not taken up its last change, as when it finds the spec invalid"
                 : lacks_set          ? ". MCM has made no MachineSet for its template"
                                      : "");
    plan_next(&finding->plan, "Its Events or the log of MCM's manager say why.");
    advise_on(finding, pool->group, "describe", NULL);
    finding_advise_logs(finding, pool->group->meta.namespace);
    if (pool_is_unseen(pool))
        advise_on(finding, pool->group, "edit", NULL);
    return true;
}

void pool_diagnose(Pool *pool, const PoolSymptoms *symptoms) {
    static PoolCause *const causes[] = {manager_down,   frozen,         rollout_paused, replacement_loop,
                                        many_unhealthy, machines_stuck, standstill};
    if (!pool->desired && pool_is_settled(pool)) /* hibernation can stop MCM before it has thawed the pool */
        return;
    g_autoptr(GPtrArray) stuck_members = g_ptr_array_new();
    EACH (Examined, member, pool->members)
        if (reason_is_stuck(examined_reason(member)))
            g_ptr_array_add(stuck_members, member);
    g_autoptr(GPtrArray) stuck = summaries_of(stuck_members);
    PoolFacts facts = {pool, symptoms, progress_of(pool, symptoms->failed_starts, symptoms->now), stuck,
                       stuck_members->len};
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        if (causes[i](&facts, &pool->finding))
            return;
}
