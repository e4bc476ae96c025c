#include "handlers/pools/progress.h"

#include "handlers/diagnosis/causes.h"

#define SAME_MOMENT (10 * SECOND)

static void failed_starts_free(void *starts) {
    g_free(((FailedStarts *)starts)->cause);
    g_free(starts);
}

GHashTable *failed_starts_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, failed_starts_free);
}

static FailedStarts *add_failure(GHashTable *failed_starts, const char *set, gint64 created_at, gint64 failed_at) {
    FailedStarts *starts = g_hash_table_lookup(failed_starts, set);
    if (!starts)
        g_hash_table_insert(failed_starts, g_strdup(set), starts = NEW(FailedStarts, .since = created_at));
    starts->count++;
    starts->since = MIN(starts->since, created_at);
    starts->last_at = MAX(starts->last_at, failed_at);
    return starts;
}

bool failed_starts_are_affected(const Machine *old, const Machine *now) {
    return old && now && *now->set && machine_is_starting(old) &&
           (machine_failed_to_start(now) || g_str_equal(now->phase, "Running"));
}

void failed_starts_note(GHashTable *failed_starts, const Machine *machine, const Finding *finding, gint64 now) {
    if (!machine_failed_to_start(machine)) {
        g_hash_table_remove(failed_starts, machine->set);
        return;
    }
    FailedStarts *starts = add_failure(failed_starts, machine->set, machine->meta.created_at, now);
    g_free(starts->cause);
    starts->cause = finding->cause          ? g_strdup(finding->cause)
                    : finding->plan.message ? finding_without_names(finding->plan.message, machine)
                                            : NULL;
}

/* A Machine that has gone, and was followed by another just as its creation timeout had passed, has failed to start. */
void failed_starts_infer(GHashTable *failed_starts, const Pool *pool, const char *set, const char *machine,
                         gint64 created_at) {
    gint64 replaced_at = 0;
    EACH (const Examined, member, pool->members) {
        const Machine *other = member->machine;
        gint64 late_by = other->meta.created_at - created_at - other->mcm_timeouts.creation;
        if (g_str_equal(other->meta.name, machine) && !other->meta.deleted_at)
            return;
        if (g_str_equal(other->set, set) && !pool_member_is_ready(member) && late_by >= -SECOND &&
            late_by <= MCM_RECHECK)
            replaced_at = other->meta.created_at;
    }
    if (replaced_at && !g_hash_table_contains(failed_starts, set))
        add_failure(failed_starts, set, created_at, replaced_at);
}

static gint64 earliest(gint64 a, gint64 b) { return a && b ? MIN(a, b) : a + b; }

/* What the members tell. A time is 0 when there is no such Machine. */
typedef struct {
    gint64 last_ready_at, waiting_since, last_created_at;
    gint64 creation_timeout, health_timeout;
    bool newest_set_has_ready;
    bool has_unhealthy; /* one that has started, and is not ready now */
} Members;

static Members read_members(const Pool *pool, const MachineGroup *newest) {
    Members found = {0};
    EACH (const Examined, member, pool->members) {
        const Machine *machine = member->machine;
        if (pool_member_is_ready(member)) {
            found.last_ready_at = MAX(found.last_ready_at, cause_waiting_since(machine));
            found.newest_set_has_ready |= g_str_equal(machine->set, newest->meta.name);
            continue;
        }
        bool is_unnoticed = member->node && member->node->broken_since && g_str_equal(machine->phase, "Running");
        if (!machine->meta.deleted_at)
            found.waiting_since =
                earliest(found.waiting_since, is_unnoticed ? member->node->broken_since : cause_waiting_since(machine));
        found.has_unhealthy |=
            !machine->meta.deleted_at && !machine_is_starting(machine) && !machine_failed_to_start(machine);
        found.last_created_at = MAX(found.last_created_at, machine->meta.created_at);
        found.creation_timeout = MAX(found.creation_timeout, machine->mcm_timeouts.creation);
        found.health_timeout = MAX(found.health_timeout, machine->mcm_timeouts.health);
    }
    return found;
}

/* Failures count while their set still wants Machines, and until its next one would have failed too. */
static const FailedStarts *find_failed(const Pool *pool, GHashTable *failed_starts, gint64 timeout, gint64 now) {
    EACH (const MachineGroup, set, failed_starts ? pool->sets : NULL) {
        const FailedStarts *starts = g_hash_table_lookup(failed_starts, set->meta.name);
        if (starts && set->replicas && now < starts->last_at + 2 * timeout + MCM_RECHECK)
            return starts;
    }
    return NULL;
}

Progress progress_of(const Pool *pool, GHashTable *failed_starts, gint64 now) {
    const MachineGroup *newest = pool_newest_set(pool);
    Members members = read_members(pool, newest);
    gint64 changed_at = pool->group->changed_at;
    EACH (const MachineGroup, set, pool->sets)
        changed_at = MAX(changed_at, set->changed_at);
    gint64 moved_at = MAX(changed_at, members.last_ready_at);

    Progress progress = {.timeout =
                             members.creation_timeout ? members.creation_timeout : pool->group->creation_timeout};
    progress.failed = find_failed(pool, failed_starts, progress.timeout, now);
    bool is_failed_rollout = pool_is_outdated(pool) && !members.newest_set_has_ready;
    gint64 began_at = is_failed_rollout ? moved_at : earliest(pool->group->unavailable_since, members.waiting_since);
    began_at = earliest(began_at, progress.failed ? progress.failed->since : 0);
    progress.since = MAX(began_at, moved_at);

    /* A pool that lost a Machine to ill health gets its first new one only after the health timeout. */
    bool began_with_creation = began_at <= moved_at + SAME_MOMENT || progress.failed;
    gint64 first_created_by = progress.since + (began_with_creation ? 0 : members.health_timeout + MCM_RECHECK);
    gint64 successor_from = MAX(first_created_by, progress.since + progress.timeout * 3 / 4);
    /* Beside an unhealthy Machine that stays, a long shortfall says nothing of the new ones. */
    bool is_about_starts = is_failed_rollout || progress.failed || (began_at && !members.has_unhealthy);
    bool has_successor =
        is_about_starts && members.last_created_at >= successor_from && now >= progress.since + progress.timeout;
    progress.is_looping =
        pool_lacks_machines(pool) && (has_successor || (progress.failed && progress.failed->count >= 2));
    return progress;
}

bool progress_is_failed_start(const Progress *progress, const Machine *machine) {
    gint64 late_by = machine->meta.deleted_at - machine->meta.created_at - machine->mcm_timeouts.creation;
    return machine->meta.created_at + SAME_MOMENT >= progress->since && late_by >= 0 && late_by <= MCM_RECHECK;
}
