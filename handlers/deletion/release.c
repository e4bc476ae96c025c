#include "handlers/deletion/release.h"

#include "handlers/deletion/collector.h"
#include "handlers/deletion/disown.h"
#include "handlers/deletion/drain.h"
#include "handlers/deletion/holds.h"
#include "handlers/records/records.h"

char *release_cause(const OrphanFacts *facts) {
    if (facts->machine->release_now)
        return g_strdup("an operator set " ANNOTATION_RELEASE "=now");
    if (collector_has_vms_at_risk(facts))
        return g_strdup("a stand-in would let MCM's collector destroy VMs that have no Machine (OtherVMsAtRisk)");
    if (facts->credentials_gone)
        return g_strdup_printf("the class and its credentials are gone (Secret %.253s)", facts->secrets.credentials);
    if (facts->history)
        return g_strdup("the class is gone, and only its history, which nothing vouches for, knows its content");
    return g_strdup("the class is gone and has no snapshot");
}

bool release_is_within_limits(const Releases *releases, const Policy *policy) {
    return releases->in_namespace.count < policy->orphan_release_limit &&
           releases->total.count < policy->orphan_release_limit_total;
}

/* All that makes the release right, for the steps that cannot be undone. */
static void require_live_facts(Plan *plan) {
    plan_rests_on(plan, FACTS(FACT_MACHINE, FACT_CLASS, FACT_NODE, FACT_OTHER_CLAIMANT));
    plan_rests_on_if_used(plan, FACTS(FACT_SNAPSHOT, FACT_SECRETS, FACT_OTHER_VMS));
}

static bool hold_for_no_target(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    if (facts->has_target || !*machine->node_name || machine->release_now)
        return false;
    plan_because(plan, REASON_NO_TARGET, "There is no target cluster, so Node %s cannot be drained",
                 machine->node_name);
    plan_next(plan, "Nothing, until you set " ANNOTATION_RELEASE "=now, which releases the Machine alone.");
    return true;
}

static bool hold_for_limit(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    if (orphan_facts_lack(facts, FACTS(FACT_RELEASES), plan))
        return true;
    if (release_is_within_limits(&facts->releases, policy))
        return false;
    bool here = facts->releases.in_namespace.count >= policy->orphan_release_limit;
    const ReleaseCount *tally = here ? &facts->releases.in_namespace : &facts->releases.total;
    plan_because(
        plan, REASON_RELEASE_LIMIT_REACHED, "The limit of %" G_GINT64_FORMAT " automatic releases an hour%s is used up",
        here ? policy->orphan_release_limit : policy->orphan_release_limit_total, here ? "" : " over all namespaces");
    plan_next(plan, "The limit is checked again in %s. Setting " ANNOTATION_RELEASE "=now skips it.",
              duration_format(tally->first_lapse - facts->now).text);
    plan->recheck_at = tally->first_lapse;
    return true;
}

/* Why the Node that the Machine names or has must be left alone. NULL when it is its own, or there is none. */
static const char *doubt_about_node(const OrphanFacts *facts) {
    if (facts->node || facts->has_other_claimant)
        return ownership_doubt(ownership_of(facts->machine, facts->node, facts->has_other_claimant));
    return *facts->machine->node_name && !facts->has_target ? "there is no target cluster to drain it in" : NULL;
}

/* The same, for people, who also ask about a Node that an earlier step has disowned. */
static const char *why_node_is_left(const OrphanFacts *facts) {
    const Machine *machine = facts->machine;
    bool only_disowned = *machine->disowned_node && !*machine->node_name && !facts->node;
    return only_disowned ? "it was not known to be this Machine's" : doubt_about_node(facts);
}

static void decide_record(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    const Machine *machine = facts->machine;
    if (!machine->release_now &&
        (hold_for_limit(facts, policy, plan) || hold_for_record_namespace(facts, policy, plan)))
        return;
    if (machine->drain_since) {
        drain_reset(machine, "this is a new release", plan);
        return;
    }
    if (orphan_facts_lack(facts, FACTS(FACT_VM_CONTENT), plan))
        return;
    g_autofree char *cause = release_cause(facts);
    RecordDraft draft = {.machine = machine,
                         .trigger = machine->release_now ? TRIGGER_OPERATOR : TRIGGER_AUTOMATIC,
                         .reason = cause,
                         .node = ownership_node_name(machine, facts->node),
                         .node_doubt = why_node_is_left(facts),
                         .content = facts->vm_content ? facts->vm_content->content : NULL,
                         .time = facts->now};
    records_plan_creation(draft, facts->class ? facts->class : facts->published.lost, policy, plan);
    plan->records_release = true;
    require_live_facts(plan);
    plan_because(plan, REASON_RELEASE_RECORDED, "Recording the release in ConfigMap %s/%s: %s", plan->write->namespace,
                 plan->write->name, cause);
}

/* False once nothing of ours or MCM's keeps the Node. */
static bool decide_node(const OrphanFacts *facts, Plan *plan) {
    const Object *node = &facts->node->meta;
    bool has_finalizer = object_has_finalizer(node, FINALIZER_MCM_NODE);
    if (node->deleted_at && !has_finalizer)
        return false;
    if (drain_decide(facts, plan))
        return true;
    require_live_facts(plan);
    plan_rests_on(plan, FACTS(FACT_RECORD));
    if (has_finalizer) {
        plan_remove_finalizers(plan, node, KEYS(FINALIZER_MCM_NODE));
        plan_because(plan, REASON_NODE_FINALIZER_REMOVED, "Removing MCM's finalizer from Node %s", node->name);
    } else {
        plan_step(plan, write_delete(node));
        plan_because(plan, REASON_NODE_DELETED, "Deleting Node %s", node->name);
    }
    return true;
}

static bool has_other_finalizer(const Machine *machine) {
    JSON_EACH (finalizer, json_trusted(machine->meta.finalizers))
        if (!json_is(finalizer.value, FINALIZER_MCM))
            return true;
    return false;
}

static void release_machine(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    cJSON *patch = plan_remove_finalizers(plan, &machine->meta, KEYS(FINALIZER_MCM));
    /* MCM deletes by the label when the Machine vanishes, and by then the name may be another Node's. */
    if (*machine->node_name && has_other_finalizer(machine))
        disown_patch(patch, machine);
    require_live_facts(plan);
    plan_rests_on(plan, FACTS(FACT_RECORD));

    bool has_deleted_node = !facts->node && facts->record && !*facts->record->node_doubt;
    const char *doubt = has_deleted_node ? NULL : why_node_is_left(facts);
    g_autofree char *node =
        doubt ? g_strdup_printf("; Node %s is left alone, because %s", ownership_node_name(machine, facts->node), doubt)
              : g_strdup("");
    plan_because(plan, REASON_RELEASED, "Removing MCM's finalizer; the VM \"%s\" may still be running%s",
                 machine->provider_id, node);
}

void release_leaving_vm_to_its_user(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    g_autofree char *cause = g_strdup_printf("Machine %s uses its VM", facts->vm_user->meta.name);
    if (*machine->node_name) {
        disown_node(machine, cause, plan);
    } else {
        plan_remove_finalizers(plan, &machine->meta, KEYS(FINALIZER_MCM));
        plan_because(plan, REASON_RELEASED, "Removing MCM's finalizer, with no drain and no record: %s", cause);
    }
    plan_rests_on(plan, FACTS(FACT_MACHINE, FACT_CLASS, FACT_VM_USER));
}

void release_decide(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    if (hold_for_no_target(facts, plan) || hold_for_target(facts, FACTS(FACT_NODE, FACT_OTHER_CLAIMANT), plan))
        return;
    const char *doubt = doubt_about_node(facts);
    bool owns_node = facts->node && !doubt;
    plan_next(plan, "The Machine is released now%s. " FATE_OF_UNOWNED_VM,
              owns_node ? ", once its Node is drained and deleted" : "");
    if (!facts->record && !(facts->memory.record_logged && facts->machine->release_now)) {
        decide_record(facts, policy, plan);
        return;
    }
    /* MCM sees a vanished Machine as it was before its last write, so the label needs a write of its own. */
    if (doubt && *facts->machine->node_name) {
        disown_node(facts->machine, doubt, plan);
        plan_rests_on(plan, FACTS(FACT_NODE, FACT_OTHER_CLAIMANT));
        return;
    }
    if (owns_node && decide_node(facts, plan))
        return;
    release_machine(facts, plan);
}
