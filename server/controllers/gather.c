#include "server/controllers/gather.h"

#include "server/controllers/gather_class.h"
#include "server/controllers/gather_vms.h"
#include "server/shoots/shoot_records.h"

#include <string.h>

#define MAX_LABEL_VALUE 63 /* no Machine can name a Node with a longer name, and no selector either */

/* For so long a live read confirms steps, those of other Machines too. The caches are consulted before each. */
#define CONFIRMS_FOR SECOND

Look gathering_look(const Gathering *gathering, Fact fact) {
    bool live = (gathering->live & fact) || fact == FACT_PODS;
    gint64 not_before = gathering->began_at - (live ? CONFIRMS_FOR : READINGS_KEPT);
    if ((gathering->live & FACT_MACHINE) && (fact == FACT_MACHINE || fact == FACT_CLASS))
        not_before = MAX(not_before, gathering->examination->target_heard_at);
    return (Look){.live = live, .not_before = not_before};
}

static void note_look(Gathering *gathering, const Query *query, const Look *look) {
    Examination *examination = gathering->examination;
    gathering->requested |= look->requested;
    if (look->requested && shoot_is_in_target(query->kind))
        examination->target_heard_at = g_get_monotonic_time();
    if (query->kind == KIND_SECRET &&
        (!examination->secrets_asked_at || look->asked_at < examination->secrets_asked_at))
        examination->secrets_asked_at = look->asked_at;
}

bool gathering_get(Gathering *gathering, Fact fact, const Query *query, void *view, GError **error) {
    Look look = gathering_look(gathering, fact);
    bool got = shoot_get(gathering->examination->shoot, query, &look, view, error);
    note_look(gathering, query, &look);
    return got;
}

GPtrArray *gathering_list(Gathering *gathering, Fact fact, const Query *query, GError **error) {
    Look look = gathering_look(gathering, fact);
    GPtrArray *views = shoot_list(gathering->examination->shoot, query, &look, error);
    note_look(gathering, query, &look);
    return views;
}

/* The parts below come in the order of the Fact bits. */

static bool gather_machine(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, GError **error) {
    const Object *wanted = gathering->examination->machine;
    if (!gathering_get(gathering, FACT_MACHINE, QUERY(KIND_MACHINE, shoot->namespace, wanted->name), &facts->machine,
                       error))
        return false;
    if (facts->machine && (!g_str_equal(facts->machine->meta.uid, wanted->uid) || !machine_awaits_mcm(facts->machine)))
        g_clear_pointer(&facts->machine, object_unref);
    orphan_facts_recall_times(facts, &gathering->examination->memory.times);
    return true;
}

static bool gather_class(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, GError **error) {
    if (!gathering_get(gathering, FACT_CLASS, QUERY(KIND_MACHINE_CLASS, shoot->namespace, facts->machine->class_name),
                       &facts->class, error))
        return false;
    facts->edition = ledger_edition_for(&shoot->ledger, facts->machine, facts->class);
    return true;
}

static bool gather_record(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, GError **error) {
    if (gathering->unreadable & FACT_RECORD)
        return true;
    g_autoptr(GError) failure = NULL;
    Look look = gathering_look(gathering, FACT_RECORD);
    shoot_records_get(shoot, facts->machine, &look, &facts->record, &failure);
    gathering->requested |= look.requested;
    if (!failure)
        return true;
    /* Only an automatic release waits for a record that cannot be had. For an operator's, writing it will tell. */
    if (facts->machine->release_now || !facts->machine->orphan_since) {
        gathering->unreadable |= FACT_RECORD;
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* This only spares a write that would be refused, so an answer that we may not have counts as "no". */
bool gathering_is_terminating(Gathering *gathering, Fact fact, const char *name) {
    g_autoptr(Object) namespace = NULL;
    if (!(gathering->unreadable & fact) &&
        !gathering_get(gathering, fact, QUERY(KIND_NAMESPACE, .name = name), &namespace, NULL))
        gathering->unreadable |= fact;
    return namespace && namespace->deleted_at;
}

static bool gather_namespace(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, G_GNUC_UNUSED GError **error) {
    facts->namespace_terminating = gathering_is_terminating(gathering, FACT_NAMESPACE, shoot->namespace);
    return true;
}

static bool gather_record_namespace(Gathering *gathering, Shoot *shoot, OrphanFacts *facts,
                                    G_GNUC_UNUSED GError **error) {
    facts->record_namespace_terminating =
        gathering_is_terminating(gathering, FACT_RECORD_NAMESPACE, shoot->policy.record_namespace);
    return true;
}

/* No selector finds a Node by its providerID. A Node that the cache lacks is missed, which destroys nothing. */
static Node *find_unnamed_node(Gathering *gathering, Shoot *shoot, const Machine *machine, GError **error) {
    if (store_is_filled(shoot->nodes))
        return shoot_find_node(shoot->nodes, machine->provider_id, machine->meta.name);
    g_autoptr(GPtrArray) listed = gathering_list(gathering, FACT_NODE, QUERY(KIND_NODE), error);
    if (!listed)
        return NULL;
    g_autoptr(Store) nodes = store_new((const size_t[STORE_MAX_INDEXES])NODE_INDEXES, NULL, NULL);
    store_replace(nodes, listed);
    return shoot_find_node(nodes, machine->provider_id, machine->meta.name);
}

/* A target that fails is a fact, on which the decision holds. */
static bool gather_node(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, G_GNUC_UNUSED GError **error) {
    if (!shoot->target || gathering->target_fault)
        return true;
    const char *name = facts->machine->node_name;
    g_autoptr(Node) found =
        *name ? NULL : find_unnamed_node(gathering, shoot, facts->machine, &gathering->target_fault);
    if (*name || found)
        gathering_get(gathering, FACT_NODE, QUERY(KIND_NODE, .name = found ? found->meta.name : name), &facts->node,
                      &gathering->target_fault);
    return true;
}

static bool gather_rivals(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, GError **error) {
    const Machine *machine = facts->machine;
    const char *node = facts->node ? facts->node->meta.name : machine->node_name;
    if (!*node || strlen(node) > MAX_LABEL_VALUE)
        return true;
    g_autofree char *selector = g_strconcat(LABEL_NODE "=", node, NULL);
    g_autoptr(GPtrArray) machines = NULL;
    if (!(gathering->live & FACT_RIVALS) && store_is_filled(shoot->caches->machines))
        machines = store_find(shoot->caches->machines, BY_NODE, shoot->namespace, node);
    else
        machines =
            gathering_list(gathering, FACT_RIVALS, QUERY(KIND_MACHINE, shoot->namespace, .labels = selector), error);
    for (guint i = 0; machines && i < machines->len; i++)
        facts->has_rival |= !g_str_equal(((const Object *)machines->pdata[i])->uid, machine->meta.uid);
    return machines != NULL;
}

static bool gather_pods(Gathering *gathering, G_GNUC_UNUSED Shoot *shoot, OrphanFacts *facts,
                        G_GNUC_UNUSED GError **error) {
    if (!facts->node || gathering->target_fault)
        return true;
    g_autofree char *on_node = g_strconcat("spec.nodeName=", facts->node->meta.name, NULL);
    facts->pods = gathering_list(gathering, FACT_PODS, QUERY(KIND_POD, .fields = on_node), &gathering->target_fault);
    return true;
}

static bool gather_releases(G_GNUC_UNUSED Gathering *gathering, Shoot *shoot, OrphanFacts *facts, GError **error) {
    if (shoot->tickets->lists_awaited)
        return kube_fail(error, KUBE_ERROR_FAILED, "the release records have not been listed yet");
    facts->releases = tickets_count(shoot->tickets, facts->machine, g_get_real_time());
    return true;
}

static bool gather_mcm(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, G_GNUC_UNUSED GError **error) {
    const Examination *examination = gathering->examination;
    facts->mcm =
        shoot->policy.mcm_lease ? examination->ask_about_mcm(examination->data) : (McmReport){.state = MCM_ALIVE};
    return true;
}

bool gather_facts(Gathering *gathering, OrphanFacts *facts, GError **error) {
    static GatherPart *const parts[] = {gather_machine,    gather_class,   gather_stand_in,  gather_snapshot,
                                        gather_secrets,    gather_record,  gather_namespace, gather_record_namespace,
                                        gather_node,       gather_rivals,  gather_pods,      gather_releases,
                                        gather_vm_content, gather_vm_user, gather_other_vms, gather_mcm};
    G_STATIC_ASSERT(1 << (G_N_ELEMENTS(parts) - 1) == FACT_MCM);
    const Examination *examination = gathering->examination;
    Shoot *shoot = examination->shoot;
    gathering->requested = false;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if ((gathering->wanted & 1U << i) && !parts[i](gathering, shoot, facts, error))
            return false;
        if (!facts->machine)
            return true;
    }
    facts->known = gathering->wanted;
    facts->now = g_get_real_time();
    facts->has_target = shoot->target || examination->target_is_unseen;
    facts->target_fault =
        g_strdup(gathering->target_fault ? gathering->target_fault->message : examination->unseen_fault);
    facts->target_refused = kube_error_is_refusal(gathering->target_fault);
    facts->bookkeeping_aside = examination->bookkeeping_aside;
    facts->memory = examination->memory;
    facts->memory.stand_in_changed_at = shoot->stand_in_changed_at;
    return true;
}
