#include "handlers/machine/preserve_request.h"

static bool has_failed(const Machine *machine) { return g_str_equal(machine->phase, "Failed"); }

/* NULL removes the value. */
static void set_value(const Machine *machine, const Node *node, const char *value, Plan *plan) {
    bool on_node = preservation_goes_by_node(machine, node);
    const Object *holder = on_node ? &node->meta : &machine->meta;
    const char *kind = on_node ? "Node" : "Machine", *old = preservation_effective_value(machine, node);
    cJSON *patch = plan_patch(plan, holder);
    patch_annotation(patch, ANNOTATION_PRESERVE, value);
    if (g_str_equal(old, PRESERVE_WHEN_FAILED) && !g_strcmp0(value, PRESERVE_NOW))
        patch_annotation(patch, ANNOTATION_PRESERVE_AFTERWARDS, old);
    plan_because(plan, REASON_PRESERVED, "the %s's preserve value was %s, and is %s", kind, *old ? old : "unset",
                 value ? value : "removed");
}

Write *preserve_request_set_expiry(const Machine *machine, gint64 until) {
    Write *write = write_patch_status(&machine->meta);
    json_set_text(write->body, time_format(until).text, "status", "currentStatus", "preserveExpiryTime");
    return write;
}

/* MCM clears an expiry that has no value, and removes a value whose expiry has passed. So an old expiry moves before
 * the value is set, and a new one comes after. Under any other value than "now", it would end with a recovery. */
void preserve_request_start(const Machine *machine, const Node *node, gint64 until, Plan *plan) {
    const char *value = preservation_effective_value(machine, node);
    bool value_preserves = g_str_equal(value, PRESERVE_NOW);
    if (machine->preserve_expiry != until && (value_preserves || machine->preserve_expiry)) {
        plan_step(plan, preserve_request_set_expiry(machine, until));
        plan_because(plan, REASON_PRESERVED, "the expiry is set");
    } else if (!value_preserves) {
        set_value(machine, node, PRESERVE_NOW, plan);
    }
}

/* Without a value, MCM may preserve a Failed Machine again by itself. */
void preserve_request_stop(const Machine *machine, const Node *node, Plan *plan) {
    const char *value = preservation_effective_value(machine, node);
    if (!machine->preserve_expiry && !g_str_equal(value, PRESERVE_NOW))
        return;
    if (has_failed(machine) && !g_str_equal(value, PRESERVE_NEVER))
        set_value(machine, node, PRESERVE_NEVER, plan);
    else if (g_str_equal(value, PRESERVE_NOW))
        set_value(machine, node, NULL, plan);
}
