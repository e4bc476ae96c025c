#include "handlers/objects/disruption_budget.h"

void *disruption_budget_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Json spec = json_get(object, "spec"), status = json_get(object, "status");
    DisruptionBudget budget = {
        .allowed = json_integer(json_get(status, "disruptionsAllowed")),
        .healthy = json_integer(json_get(status, "currentHealthy")),
        .desired = json_integer(json_get(status, "desiredHealthy")),
        .expected = json_integer(json_get(status, "expectedPods")),
    };
    budget.lets_unready_go = json_is(json_get(spec, "unhealthyPodEvictionPolicy"), "AlwaysAllow") ||
                             (budget.healthy >= budget.desired && budget.desired > 0);
    budget.spent_at = time_from_json(
        json_get(conditions_find(json_get(status, "conditions"), "DisruptionAllowed"), "lastTransitionTime"));
    ViewBuilder builder = view_begin(&budget.meta, sizeof budget, kind, &metadata);
    view_raw(&builder, &budget.selector, json_get(spec, "selector"));
    return view_finish(&builder);
}

static Json label(Json labels, Json key) {
    g_autofree char *name = json_excerpt(key);
    return json_get(labels, name);
}

static bool meets(Json labels, Json expression) {
    Json value = label(labels, json_get(expression, "key")), test = json_get(expression, "operator");
    if (json_is(test, "Exists") || json_is(test, "DoesNotExist"))
        return json_is(test, "Exists") == (value.start != NULL);
    bool listed = false;
    JSON_EACH (item, json_get(expression, "values"))
        listed |= json_same(item.value, value);
    return json_is(test, "In") == listed;
}

/* No selector takes no pod, and an empty one takes all. */
static bool selects(Json selector, Json labels) {
    JSON_EACH (wanted, json_get(selector, "matchLabels"))
        if (!json_same(wanted.value, label(labels, wanted.key)))
            return false;
    JSON_EACH (expression, json_get(selector, "matchExpressions"))
        if (!meets(labels, expression.value))
            return false;
    return json_type(selector) == JSON_OBJECT;
}

bool disruption_budget_blocks(const DisruptionBudget *budget, const Pod *pod) {
    if (budget->allowed > 0 || !pod->is_active || (!pod->is_ready && budget->lets_unready_go))
        return false;
    return g_str_equal(budget->meta.namespace, pod->meta.namespace) &&
           selects(json_trusted(budget->selector), json_trusted(pod->labels));
}
