#include "server/controllers/deletion/decide.h"

#include "handlers/deletion/orphan.h"
#include "server/controllers/deletion/gather.h"

/* Each round learns something new of some fact. More rounds mean that the objects do not hold still. */
#define MAX_ROUNDS (3 * FACT_COUNT)

/* Makes the reader want a fact as the plan needs it, up to `limit`. Returns whether that is more than before. */
static bool want(FactReader *reader, const Plan *plan, Fact fact, Freshness limit) {
    Freshness before = reader->wanted[fact];
    reader->wanted[fact] = MAX(before, MIN(plan->needs[fact], limit));
    return reader->wanted[fact] > before;
}

static bool want_all(FactReader *reader, const Plan *plan, Freshness limit) {
    bool wants_more = false;
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        wants_more |= want(reader, plan, fact, limit);
    return wants_more;
}

/* Only a step that will be taken is worth live reads. The target comes first, because it may be slow, and what is read
 * after it must not have to be read twice. */
static bool needs_more(FactReader *reader, const Plan *plan) {
    if (want_all(reader, plan, READ_CACHED))
        return true;
    return plan->write && reader->shoot &&
           (want(reader, plan, FACT_NODE, READ_LIVE) || want_all(reader, plan, READ_LIVE));
}

static bool decide(FactReader *reader, OrphanFacts *facts, Plan *plan, GError **error) {
    for (int round = 0; round < MAX_ROUNDS; round++) {
        int requests = reader->log.requests;
        orphan_facts_clear(facts);
        plan_clear(plan);
        if (!gather_facts(reader, facts, error))
            return false;
        if (!facts->machine)
            return true;
        if (reader->log.requests > requests) /* so that a pause or a lapse of MCM's during a request counts */
            continue;
        orphan_decide(facts, &reader->client->policy, plan);
        if (!needs_more(reader, plan))
            return true;
    }
    return kube_fail(error, KUBE_ERROR_CONFLICT, "the Machine, its class or its Node kept changing");
}

bool deletion_decide(FactReader *reader, OrphanFacts *facts, Plan *plan, GError **error) {
    reader->began_at = g_get_monotonic_time();
    reader->log.secrets_asked_at = 0;
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        reader->wanted[fact] = fact == FACT_MACHINE || fact == FACT_CLASS ? READ_CACHED : NOT_READ;
    bool decided = decide(reader, facts, plan, error);
    g_clear_pointer(&reader->log.failures, g_hash_table_unref);
    g_clear_error(&reader->target_fault);
    g_clear_pointer(&reader->other_vms, g_ptr_array_unref);
    return decided;
}
