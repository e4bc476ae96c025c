#include "handlers/machine/preservation.h"

#include "handlers/objects/stamp.h"

bool preservation_goes_by_node(const Machine *machine, const Node *node) {
    return node && (*node->preserve || *machine->last_applied_preserve);
}

const char *preservation_effective_value(const Machine *machine, const Node *node) {
    return preservation_goes_by_node(machine, node) ? node->preserve : machine->preserve;
}

static bool is_running(const Machine *machine) {
    return !machine->meta.deleted_at && g_str_equal(machine->phase, "Running");
}

static bool may_uncordon(const Node *node) { return node && node->cordon == CORDON_MCM && !node->in_place_update; }

bool preservation_is_at_stake(const Machine *machine, const Node *node) {
    if (!is_running(machine) || (*machine->node_name && !node))
        return false;
    return machine->preserve_expiry || (node && node->cordon == CORDON_MCM && node->preserved != PRESERVED_NEVER);
}

static bool report_invalid(const char *value, const char *kind, const Policy *policy, Plan *plan) {
    if (g_strv_contains(policy->preserve_values, value))
        return false;
    plan_because(plan, REASON_INVALID_PRESERVE_VALUE, "The %s's preserve value \"%.64s\" is not valid", kind, value);
    plan_next(plan, "Its preservation is left as it is until the value is corrected or removed.");
    return true;
}

static bool hold_for_invalid_value(const Machine *machine, const Node *node, const Policy *policy, Plan *plan) {
    return (machine->has_preserve && report_invalid(machine->preserve, "Machine", policy, plan)) ||
           (node && node->has_preserve && report_invalid(node->preserve, "Node", policy, plan));
}

bool preservation_has_invalid_value(const Machine *machine, const Node *node, const Policy *policy) {
    g_auto(Plan) unused = {0};
    return !machine->meta.deleted_at && hold_for_invalid_value(machine, node, policy, &unused);
}

static void mark_stopped(const Node *node, gint64 now, Plan *plan) {
    cJSON *condition = cJSON_CreateObject(), *conditions = cJSON_CreateArray();
    json_set_text(condition, CONDITION_PRESERVED, "type");
    json_set_text(condition, "False", "status");
    json_set_text(condition, PRESERVATION_STOPPED, "reason");
    json_set(condition, cJSON_CreateNull(), "message");
    json_set_text(condition, time_format(now).text, "lastTransitionTime");
    cJSON_AddItemToArray(conditions, condition);
    json_set(plan_step(plan, write_patch_status(&node->meta)), conditions, "status", "conditions");
    plan_because(plan, REASON_PRESERVATION_STOPPING, "Setting the condition Preserved to False on Node %s",
                 node->meta.name);
}

static void unprotect(const Node *node, Plan *plan) {
    cJSON *patch = plan_patch(plan, &node->meta);
    if (*node->preserved_taints) {
        cJSON *kept = cJSON_CreateArray();
        JSON_EACH (taint, json_trusted(node->preserved_taints))
            if (!json_is(json_get(taint.value, "key"), TAINT_PRESERVED))
                cJSON_AddItemToArray(kept, json_new_raw(taint.value));
        json_set(patch, kept, "spec", "taints");
    }
    if (node->scale_down_disabled_by_mcm) {
        patch_annotation(patch, ANNOTATION_SCALE_DOWN_DISABLED, NULL);
        patch_annotation(patch, ANNOTATION_SCALE_DOWN_DISABLED_BY_MCM, NULL);
    }
    plan_because(plan, REASON_PRESERVATION_STOPPING, "Removing MCM's taint and scale-down protection from Node %s",
                 node->meta.name);
}

static void remove_machine_value(const Machine *machine, Plan *plan) {
    cJSON *patch = plan_patch(plan, &machine->meta);
    patch_annotation(patch, ANNOTATION_PRESERVE, NULL);
    patch_annotation(patch, ANNOTATION_LAST_APPLIED_PRESERVE, NULL);
    if (*machine->preserve)
        patch_annotation(patch, ANNOTATION_GENERATION, integer_format(stamp_next(machine->stamp)).text);
    plan_because(plan, REASON_PRESERVATION_STOPPING, "Removing the spent preserve value from the Machine");
}

static void remove_node_value(const Node *node, Plan *plan) {
    patch_annotation(plan_patch(plan, &node->meta), ANNOTATION_PRESERVE, NULL);
    plan_because(plan, REASON_PRESERVATION_STOPPING, "Removing the spent preserve value from Node %s", node->meta.name);
}

static void uncordon(const Node *node, Plan *plan) {
    cJSON *patch = plan_patch(plan, &node->meta);
    json_set(patch, cJSON_CreateNull(), "spec", "unschedulable");
    patch_annotation(patch, ANNOTATION_CORDONED_BY, NULL);
    plan_because(plan, REASON_UNCORDONED, "Lifting MCM's cordon from Node %s: preservation has stopped",
                 node->meta.name);
}

static void clear_expiry(const Machine *machine, Plan *plan) {
    json_set(plan_step(plan, write_patch_status(&machine->meta)), cJSON_CreateNull(), "status", "currentStatus",
             "preserveExpiryTime");
    plan_because(plan, REASON_PRESERVATION_STOPPED, "Clearing the preserve expiry: preservation has stopped");
}

/* The Machine's value goes before the Node's, and the expiry last, so that what is left after a crash
 * still leads to the same steps. */
static void plan_stop(const Machine *machine, const Node *node, bool spent, gint64 now, Plan *plan) {
    if (node && node->preserved != PRESERVED_STOPPED)
        mark_stopped(node, now, plan);
    else if (node && (*node->preserved_taints || node->scale_down_disabled_by_mcm))
        unprotect(node, plan);
    else if (spent && (*machine->preserve || *machine->last_applied_preserve))
        remove_machine_value(machine, plan);
    else if (spent && node && *node->preserve)
        remove_node_value(node, plan);
    else if (may_uncordon(node))
        uncordon(node, plan);
    else
        clear_expiry(machine, plan);
    plan_next(plan, "Preservation stops now%s.",
              may_uncordon(node)                    ? ", and MCM's cordon is lifted"
              : node && node->cordon != CORDON_NONE ? "; the Node's cordon stays"
                                                    : "");
}

static void decide_preserved(const Machine *machine, const Node *node, gint64 now, Plan *plan) {
    const char *value = preservation_effective_value(machine, node);
    ShortText expiry = time_format(machine->preserve_expiry);
    bool expired = machine->preserve_expiry <= now, is_now = g_str_equal(value, PRESERVE_NOW);
    if (!is_running(machine)) {
        plan_because(plan, REASON_PRESERVED, "The Machine is preserved until %s", expiry.text);
        plan_next(plan, "It is not Running, so MCM alone ends its preservation.");
    } else if (*machine->node_name && !node) {
        plan_because(plan, REASON_NODE_NOT_VISIBLE, "The Machine is preserved until %s, and its Node %s cannot be seen",
                     expiry.text, machine->node_name);
        plan_next(plan, "Without the Node, MCM alone ends its preservation.");
    } else if (is_now && !expired) {
        plan_because(plan, REASON_PRESERVED, "The Machine is preserved until %s", expiry.text);
        plan_next(plan, "Preservation stops in %s, or when the value \"now\" is removed.",
                  duration_format(machine->preserve_expiry - now).text);
        plan->recheck_at = machine->preserve_expiry;
    } else {
        bool spent =
            g_str_equal(value, PRESERVE_AUTO) || (expired && (is_now || g_str_equal(value, PRESERVE_WHEN_FAILED)));
        plan_stop(machine, node, spent, now, plan);
    }
}

/* Preservation has stopped, by MCM's hand or ours. */
static void decide_leftover_cordon(const Node *node, Plan *plan) {
    if (may_uncordon(node)) {
        uncordon(node, plan);
    } else if (node->cordon == CORDON_UNOWNED && !node->in_place_update) {
        plan_because(plan, REASON_CORDON_OWNER_UNKNOWN,
                     "The Machine has recovered, but nothing says who cordoned its Node %s", node->meta.name);
        plan_next(plan, "The cordon stays. If nobody needs it, run: kubectl uncordon %s", node->meta.name);
    }
}

/* `preserve --for` has put "now" in the place of "when-failed". A value that anybody has set since then stays. MCM
 * would remove "when-failed" beside an expiry that has passed, and would preserve a Failed Machine all over again. */
static void restore_when_failed(const Machine *machine, const Node *node, Plan *plan) {
    bool on_node = node && node->when_failed_returns;
    const char *value = on_node ? node->preserve : machine->preserve, *kind = on_node ? "Node" : "Machine";
    if (!(on_node || machine->when_failed_returns) || g_str_equal(value, PRESERVE_NOW) || machine->preserve_expiry ||
        g_str_equal(machine->phase, "Failed"))
        return;
    cJSON *patch = plan_patch(plan, on_node ? &node->meta : &machine->meta);
    patch_annotation(patch, ANNOTATION_PRESERVE_AFTERWARDS, NULL);
    if (*value) {
        plan_because(plan, REASON_PRESERVATION_STOPPING, "Leaving the %s its new preserve value %s", kind, value);
        return;
    }
    patch_annotation(patch, ANNOTATION_PRESERVE, PRESERVE_WHEN_FAILED);
    if (!on_node)
        patch_annotation(patch, ANNOTATION_GENERATION, integer_format(stamp_next(machine->stamp)).text);
    plan_because(plan, REASON_PRESERVATION_STOPPING, "Setting the %s's preserve value back to " PRESERVE_WHEN_FAILED,
                 kind);
}

void preservation_decide(const Machine *machine, const Node *node, const Policy *policy, gint64 now, Plan *plan) {
    if (machine->meta.deleted_at || hold_for_invalid_value(machine, node, policy, plan))
        return;
    if (machine->preserve_expiry)
        decide_preserved(machine, node, now, plan);
    else if (is_running(machine) && node && node->preserved == PRESERVED_STOPPED)
        decide_leftover_cordon(node, plan);
    if (!plan->write)
        restore_when_failed(machine, node, plan);
}
