#include "server/controllers/deletion/gather.h"

#include "handlers/machine/node_ownership.h"
#include "server/base/steady_time.h"
#include "server/controllers/class/tracker.h"
#include "server/controllers/deletion/gather_class.h"
#include "server/controllers/deletion/gather_vms.h"
#include "server/controllers/deletion/state.h"
#include "server/shoots/records.h"

#include <string.h>

#define MAX_LABEL_VALUE 63 /* no Machine can name a Node with a longer name, and no selector either */

static bool gather_machine(FactReader *reader, OrphanFacts *facts, GError **error) {
    const Object *wanted = reader->machine;
    facts->machine = object_ref(reader->planned);
    if (!facts->machine &&
        !reader_get(reader, FACT_MACHINE, QUERY(KIND_MACHINE, reader->client->namespace, wanted->name), &facts->machine,
                    error))
        return false;
    if (facts->machine && (!g_str_equal(facts->machine->meta.uid, wanted->uid) || !machine_awaits_mcm(facts->machine)))
        g_clear_pointer(&facts->machine, object_unref);
    orphan_facts_recall_times(facts, &reader->memory.times);
    return true;
}

static bool gather_class(FactReader *reader, OrphanFacts *facts, GError **error) {
    if (!reader_get(reader, FACT_CLASS,
                    QUERY(KIND_MACHINE_CLASS, reader->client->namespace, facts->machine->class_name), &facts->class,
                    error))
        return false;
    if (reader->shoot)
        facts->published = class_tracker_published(reader->shoot, machine_own_class(facts->machine), facts->class);
    return true;
}

/* Only an automatic release waits for a record that cannot be had. For an operator's, writing it will tell. */
static bool gather_record(FactReader *reader, OrphanFacts *facts, GError **error) {
    facts->record = object_ref(reader->record);
    bool can_do_without = facts->machine->release_now || !facts->machine->orphan_since;
    return shoot_records_get(reader->client, facts->machine, reader_options(reader, FACT_RECORD), &facts->record,
                             can_do_without ? NULL : error) ||
           can_do_without;
}

static bool gather_namespace(FactReader *reader, OrphanFacts *facts, G_GNUC_UNUSED GError **error) {
    facts->namespace_terminating = reader_is_terminating(reader, reader->client->namespace);
    return true;
}

static bool gather_record_namespace(FactReader *reader, OrphanFacts *facts, G_GNUC_UNUSED GError **error) {
    facts->record_namespace_terminating = reader_is_terminating(reader, reader->client->policy.record_namespace);
    return true;
}

/* A Node that a reclaim misses is not drained, so its former name is asked for whatever the cache says. */
static Node *read_former_node(FactReader *reader, const Machine *machine, GError **error) {
    EACH_OF (const Record, record, shoot_records_cached(reader->client, RECORDS_BY_VM, machine->provider_id)) {
        g_autoptr(Node) node = NULL;
        if (!reader_get(reader, FACT_NODE, QUERY(KIND_NODE, .name = record->node), &node, error))
            return NULL;
        if (ownership_of(machine, node, false) == NODE_IS_ITS_OWN)
            return g_steal_pointer(&node);
    }
    return NULL;
}

/* No selector finds a Node by its providerID. A release that misses one destroys nothing. */
static Node *find_unnamed_node(FactReader *reader, const Machine *machine, GError **error) {
    Node *former = machine->is_reclaim ? read_former_node(reader, machine, error) : NULL;
    if (former || *error)
        return former;
    if (store_is_filled(reader->client->nodes))
        return caches_find_node(reader->client->nodes, machine->provider_id, machine->meta.name);
    g_autoptr(GPtrArray) listed = reader_list(reader, FACT_NODE, QUERY(KIND_NODE), error);
    if (!listed)
        return NULL;
    g_autoptr(Store) nodes = store_new(INDEXES(NODE_INDEXES), NULL, NULL);
    store_replace(nodes, listed);
    return caches_find_node(nodes, machine->provider_id, machine->meta.name);
}

/* A target that fails is a fact, on which the decision holds. */
static bool gather_node(FactReader *reader, OrphanFacts *facts, G_GNUC_UNUSED GError **error) {
    if (!reader->client->target || reader->target_fault)
        return true;
    const char *name = facts->machine->node_name;
    g_autoptr(Node) found = *name ? NULL : find_unnamed_node(reader, facts->machine, &reader->target_fault);
    if (*name || found)
        reader_get(reader, FACT_NODE, QUERY(KIND_NODE, .name = found ? found->meta.name : name), &facts->node,
                   &reader->target_fault);
    return true;
}

static bool gather_other_claimant(FactReader *reader, OrphanFacts *facts, GError **error) {
    const Machine *machine = facts->machine;
    const char *node = facts->node ? facts->node->meta.name : machine->node_name;
    if (!*node || strlen(node) > MAX_LABEL_VALUE)
        return true;
    g_autofree char *selector = g_strconcat(LABEL_NODE "=", node, NULL);
    g_autoptr(GPtrArray) machines = NULL;
    if (!reader_wants_live(reader, FACT_OTHER_CLAIMANT) && store_is_filled(reader->client->caches->machines))
        machines = store_find(reader->client->caches->machines, BY_NODE, reader->client->namespace, node);
    else
        machines = reader_list(reader, FACT_OTHER_CLAIMANT,
                               QUERY(KIND_MACHINE, reader->client->namespace, .labels = selector), error);
    EACH (const Object, other, machines)
        facts->has_other_claimant |= !g_str_equal(other->uid, machine->meta.uid);
    return machines != NULL;
}

static bool gather_pods(FactReader *reader, OrphanFacts *facts, G_GNUC_UNUSED GError **error) {
    if (!facts->node || reader->target_fault)
        return true;
    g_autofree char *on_node = pod_selector_for_node(facts->node->meta.name);
    facts->pods = reader_list(reader, FACT_PODS, QUERY(KIND_POD, .fields = on_node), &reader->target_fault);
    return true;
}

static bool gather_releases(FactReader *reader, OrphanFacts *facts, GError **error) {
    if (reader->limiter->lists_awaited)
        return kube_fail(error, KUBE_ERROR_FAILED, "the release records have not been listed yet");
    facts->releases = release_limiter_count(reader->limiter, facts->machine, steady_time_now());
    return true;
}

static bool gather_mcm(FactReader *reader, OrphanFacts *facts, G_GNUC_UNUSED GError **error) {
    facts->mcm = reader->shoot ? mcm_liveness_ask(&reader->shoot->mcm, reader->machine->name, g_get_monotonic_time())
                               : (McmReport){.state = reader->mcm};
    return true;
}

/* Each may need those before it. FACT_CLUSTER is no deletion's. */
static GatherFunction *const GATHER[FACT_COUNT] = {[FACT_MACHINE] = gather_machine,
                                                   [FACT_CLASS] = gather_class,
                                                   [FACT_STAND_IN] = gather_stand_in,
                                                   [FACT_SNAPSHOT] = gather_snapshot,
                                                   [FACT_SECRETS] = gather_secrets,
                                                   [FACT_RECORD] = gather_record,
                                                   [FACT_NAMESPACE] = gather_namespace,
                                                   [FACT_RECORD_NAMESPACE] = gather_record_namespace,
                                                   [FACT_NODE] = gather_node,
                                                   [FACT_OTHER_CLAIMANT] = gather_other_claimant,
                                                   [FACT_PODS] = gather_pods,
                                                   [FACT_RELEASES] = gather_releases,
                                                   [FACT_VM_CONTENT] = gather_vm_content,
                                                   [FACT_VM_USER] = gather_vm_user,
                                                   [FACT_OTHER_VMS] = gather_other_vms,
                                                   [FACT_MCM] = gather_mcm};

bool gather_facts(FactReader *reader, OrphanFacts *facts, GError **error) {
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        if (reader->wanted[fact] && !GATHER[fact](reader, facts, error))
            return false;
        if (!facts->machine)
            return true;
        facts->known[fact] = reader->wanted[fact];
    }
    facts->now = steady_time_now();
    facts->has_target = reader->client->target || reader->target_is_unseen;
    facts->target_fault = g_strdup(reader->target_fault ? reader->target_fault->message : reader->unseen_fault);
    facts->target_refused = kube_error_is_refusal(reader->target_fault);
    facts->bookkeeping_aside = !reader->shoot || shoot_observes(reader->shoot);
    facts->memory = reader->memory;
    facts->memory.stand_in_changed_at = reader->shoot ? deletions_of(reader->shoot)->stand_in_changed_at : 0;
    return true;
}
