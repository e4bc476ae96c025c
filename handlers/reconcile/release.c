#include "handlers/reconcile/release.h"

#include "handlers/objects/pod.h"

#include <string.h>

#define LIMIT_WINDOW HOUR
#define DEAD_NODE_AGE (5 * MINUTE) /* MCM's own threshold: no kubelet is left to finish an eviction */
#define DRAIN_RECHECK (3 * SECOND) /* pods are not watched */

const char *release_cause(const OrphanFacts *facts) {
    if (facts->machine->release_now)
        return "an operator set " ANNOTATION_RELEASE "=now";
    return facts->snapshot ? "the class and its credentials are gone" : "the class is gone and has no snapshot";
}

static const char *last_segment(const char *provider_id) {
    const char *slash = strrchr(provider_id, '/');
    return slash ? slash + 1 : provider_id;
}

const char *release_node_doubt(const OrphanFacts *facts) {
    const char *machine_id = last_segment(facts->machine->provider_id),
               *node_id = last_segment(facts->node->provider_id);
    const char *labelled = facts->node->machine_name;
    if (*machine_id && *node_id && !g_str_equal(machine_id, node_id))
        return "its providerID is another VM's";
    if (*labelled && !g_str_equal(labelled, facts->machine->meta.name))
        return "its label " LABEL_MACHINE_NAME " names another Machine";
    if (facts->node_has_other_machine)
        return "another Machine names it too";
    return (*machine_id && *node_id) || *labelled ? NULL : "nothing proves that it is this Machine's";
}

static bool hold_for_target(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    if (facts->target_fault) {
        plan_because(plan, REASON_TARGET_UNREACHABLE, "The target cluster cannot be read, so Node %s cannot be drained",
                     machine->node_name);
        plan_next(plan, "The release goes on once this passes: %s", facts->target_fault);
        return true;
    }
    if (facts->has_target || !*machine->node_name || machine->release_now)
        return false;
    plan_because(plan, REASON_NO_TARGET, "There is no target cluster, so Node %s cannot be drained",
                 machine->node_name);
    plan_next(plan, "Nothing, until you set " ANNOTATION_RELEASE "=now, which releases the Machine alone.");
    return true;
}

static bool hold_for_limit(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    gint64 used = 0, first_to_lapse = facts->now + LIMIT_WINDOW;
    for (guint i = 0; facts->records && i < facts->records->len; i++) {
        const Record *record = facts->records->pdata[i];
        if (record->automatic && record->time + LIMIT_WINDOW > facts->now) {
            used++;
            first_to_lapse = MIN(first_to_lapse, record->time + LIMIT_WINDOW);
        }
    }
    if (facts->machine->release_now || used < policy->orphan_release_limit)
        return false;
    plan_because(plan, REASON_RELEASE_LIMIT_REACHED,
                 "The limit of %" G_GINT64_FORMAT " automatic releases an hour is used up",
                 policy->orphan_release_limit);
    plan_next(plan, "The limit is checked again in %s. Setting " ANNOTATION_RELEASE "=now skips it.",
              duration_format(first_to_lapse - facts->now).text);
    plan->recheck_at = first_to_lapse;
    return true;
}

static void write_record(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    g_autofree char *name = record_name(facts->machine);
    plan_create(plan, KIND_CONFIG_MAP, policy->state_namespace,
                record_build(facts->machine, release_cause(facts), facts->now));
    plan_because(plan, REASON_RELEASE_RECORDED, "Recording the release in ConfigMap %s/%s: %s", policy->state_namespace,
                 name, release_cause(facts));
}

static bool evict_pods(const OrphanFacts *facts, Plan *plan) {
    gint64 deadline = facts->machine->drain_since + facts->machine->drain_timeout;
    guint left = 0;
    const Pod *example = NULL;
    for (guint i = 0; facts->now < deadline && facts->pods && i < facts->pods->len; i++) {
        const Pod *pod = facts->pods->pdata[i];
        if (pod->stays_on_node)
            continue;
        left++;
        example = pod;
        if (!pod->meta.deleted_at)
            plan_evict(plan, &pod->meta);
    }
    if (!example)
        return false;
    plan_because(plan, REASON_DRAINING, "Evicting the pods of Node %s, until %s at the latest", facts->node->meta.name,
                 time_format(deadline).text);
    plan_next(plan, "The Node is deleted in %s, or when its pods are gone: %u left, among them %s/%s.",
              duration_format(deadline - facts->now).text, left, example->meta.namespace, example->meta.name);
    plan->recheck_at = MIN(deadline, facts->now + DRAIN_RECHECK);
    return true;
}

static bool drain(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    const Node *node = facts->node;
    if (machine->force_deletion || (node->not_ready_since && facts->now - node->not_ready_since >= DEAD_NODE_AGE))
        return false;
    if (node->cordon == CORDON_NONE) {
        cJSON *patch = plan_patch(plan, &node->meta);
        json_set(patch, cJSON_CreateTrue(), "spec", "unschedulable");
        patch_annotation(patch, ANNOTATION_CORDONED_BY, KEEPER_NAME);
        plan_because(plan, REASON_CORDONED, "Cordoning Node %s for the release", node->meta.name);
        return true;
    }
    if (!machine->drain_since) {
        patch_annotation(plan_patch(plan, &machine->meta), ANNOTATION_DRAIN_SINCE, time_format_micro(facts->now).text);
        plan_because(plan, REASON_DRAIN_STARTED, "Starting to drain Node %s, for %s at most", node->meta.name,
                     duration_format(machine->drain_timeout).text);
        return true;
    }
    return evict_pods(facts, plan);
}

static bool remove_node(const Node *node, Plan *plan) {
    if (object_has_finalizer(&node->meta, FINALIZER_MCM_NODE)) {
        plan_remove_finalizers(plan, &node->meta, KEYS(FINALIZER_MCM_NODE));
        plan_because(plan, REASON_NODE_FINALIZER_REMOVED, "Removing MCM's finalizer from Node %s", node->meta.name);
    } else if (!node->meta.deleted_at) {
        plan_delete(plan, &node->meta);
        plan_because(plan, REASON_NODE_DELETED, "Deleting Node %s", node->meta.name);
    }
    return plan->writes != NULL;
}

static void release_machine(const OrphanFacts *facts, const char *doubt, Plan *plan) {
    const Machine *machine = facts->machine;
    g_autofree char *node =
        doubt ? g_strdup_printf("; Node %s is left alone, because %s", machine->node_name, doubt) : g_strdup("");
    plan_remove_finalizers(plan, &machine->meta, KEYS(FINALIZER_MCM));
    plan_because(plan, REASON_RELEASED, "Removing MCM's finalizer; the VM \"%s\" may still be running%s",
                 machine->provider_id, node);
}

void release_decide(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    if (hold_for_target(facts, plan) || (!facts->recorded && hold_for_limit(facts, policy, plan)))
        return;
    const char *doubt = facts->node ? release_node_doubt(facts) : NULL;
    bool owns_node = facts->node && !doubt;
    plan_next(plan, "The Machine is released now%s. Its VM is not deleted.",
              owns_node ? ", once its Node is drained and deleted" : "");
    if (!facts->recorded)
        write_record(facts, policy, plan);
    else if (!owns_node || !(drain(facts, plan) || remove_node(facts->node, plan)))
        release_machine(facts, doubt, plan);
}
