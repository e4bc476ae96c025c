#include "server/config/description.h"

#include "server/base/commit.h"
#include "server/config/flags.h"

#define MAX_VALUES 100   /* of a repeated flag; storing each copies those before it */
#define MAX_FAILURES 100 /* 6 KiB, which are written every 2 s */
#define MAX_SHOOTS 1000  /* a seed has 250 as a rule; each that is not well takes some 60 bytes */

const char *const WEBHOOK_NAMES[WEBHOOK_COUNT] = {"stamps.machines.mcm-keeper", "checks.machines.mcm-keeper",
                                                  "cordons.nodes.mcm-keeper", "checks.nodes.mcm-keeper"};

static const Reason FAILURES[] = {REASON_REQUEST_FAILED, REASON_RECORD_FAILED, REASON_TARGET_UNREACHABLE};
static const char *const TARGETS[] = {"none", "same", "separate"}; /* by TargetPlace, and as in the chart */

static cJSON *values_of(const Flag *flag, const Options *options) {
    cJSON *values = cJSON_CreateArray();
    for (guint i = 0; i < options->settings->len; i++) {
        const Setting *setting = &g_array_index(options->settings, Setting, i);
        if (setting->flag != flag)
            continue;
        if (flag->type != FLAG_REPEATED)
            cJSON_DeleteItemFromArray(values, 0);
        cJSON_AddItemToArray(values, cJSON_CreateString(setting->text));
    }
    if (values->child || !flag->fallback)
        return values;
    g_auto(GStrv) defaults = g_strsplit(flag->fallback, ",", flag->type == FLAG_REPEATED ? -1 : 1);
    for (char **value = defaults; *value; value++)
        cJSON_AddItemToArray(values, cJSON_CreateString(*value));
    return values;
}

cJSON *description_build(const Options *options, const char *scope, const Health *health) {
    cJSON *out = cJSON_CreateObject();
    json_set(out, json_new_integer(1), "format");
    json_set_text(out, MCM_KEEPER_VERSION, "version");
    json_set_text(out, BUILD_COMMIT, "commit");
    json_set_text(out, scope, "namespace");
    json_set_text(out, TARGETS[health->target], "target");
    for (const Flag *flag = flags; flag->name; flag++)
        if (flag->uses & FOLLOWED)
            json_set(out, values_of(flag, options), "flags", flag->name);
    json_set(out, cJSON_CreateBool(health->watches_nodes), "watchesNodes");
    if (health->is_refused)
        json_set(out, cJSON_CreateTrue(), "refused");
    if (health->lacks_pools)
        json_set(out, cJSON_CreateFalse(), "watchesPools");
    if (health->certificate.not_after) {
        json_set_text(out, time_format(health->certificate.not_before).text, "certificate", "notBefore");
        json_set_text(out, time_format(health->certificate.not_after).text, "certificate", "notAfter");
    }
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++)
        if (health->reach[webhook] != REACH_UNTRIED)
            json_set(out, cJSON_CreateBool(health->reach[webhook] == REACH_YES), "webhooks", WEBHOOK_NAMES[webhook]);
    return out;
}

void description_add_shoot(cJSON *description, const char *namespace, const Health *health, bool is_probed) {
    if (cJSON_GetArraySize(cJSON_GetObjectItemCaseSensitive(description, "shoots")) >= MAX_SHOOTS)
        return;
    if (!health->watches_nodes) {
        const char *why = health->is_unserved ? "unserved" : health->is_resting ? "resting" : "unwatched";
        json_set_text(description, why, "shoots", namespace, "nodes");
    }
    if (health->is_refused)
        json_set(description, cJSON_CreateTrue(), "shoots", namespace, "refused");
    if (health->is_lowered)
        json_set(description, cJSON_CreateTrue(), "shoots", namespace, "lowered");
    bool is_untried = false;
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++) {
        is_untried |= health->reach[webhook] == REACH_UNTRIED;
        if (health->reach[webhook] == REACH_NO)
            json_set(description, cJSON_CreateFalse(), "shoots", namespace, WEBHOOK_NAMES[webhook]);
    }
    if (is_untried && is_probed && health->watches_nodes)
        json_set(description, cJSON_CreateTrue(), "shoots", namespace, "untried");
}

void description_add_failure(cJSON *description, const Object *machine, Reason reason) {
    if (cJSON_GetArraySize(cJSON_GetObjectItemCaseSensitive(description, "failing")) >= MAX_FAILURES)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(FAILURES); i++)
        if (reason == FAILURES[i])
            json_set_text(description, reason_name(reason), "failing", machine->uid);
}

Reason description_failure(Json description, const Object *machine) {
    for (size_t i = 0; i < G_N_ELEMENTS(FAILURES); i++)
        if (json_is(json_at(description, "failing", machine->uid), reason_name(FAILURES[i])))
            return FAILURES[i];
    return REASON_SETTLED;
}

void description_begin_findings(cJSON *description) { cJSON_AddObjectToObject(description, "findings"); }

/* Past the limit, "*" stands for all that are not noted. */
void description_add_findings(cJSON *description, const char *namespace, FindingsState state) {
    bool is_full = cJSON_GetArraySize(cJSON_GetObjectItemCaseSensitive(description, "findings")) >= MAX_SHOOTS;
    if (state != FINDINGS_NONE)
        json_set(description, cJSON_CreateBool(state == FINDINGS_SOME && !is_full), "findings",
                 is_full ? "*" : namespace);
}

FindingsState description_findings(Json description, const char *namespace) {
    Json all = json_get(description, "findings"), noted = json_get(all, namespace);
    if (json_is_true(noted))
        return FINDINGS_SOME;
    return all.start && !noted.start && !json_get(all, "*").start ? FINDINGS_NONE : FINDINGS_UNTOLD;
}

Health description_health(Json description) {
    Health health = {.watches_nodes = json_is_true(json_get(description, "watchesNodes")),
                     .is_refused = json_is_true(json_get(description, "refused")),
                     .lacks_pools = json_get(description, "watchesPools").start != NULL,
                     .certificate = {time_from_json(json_at(description, "certificate", "notBefore")),
                                     time_from_json(json_at(description, "certificate", "notAfter"))}};
    for (TargetPlace place = 0; place < G_N_ELEMENTS(TARGETS); place++)
        if (json_is(json_get(description, "target"), TARGETS[place]))
            health.target = place;
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++) {
        Json reached = json_at(description, "webhooks", WEBHOOK_NAMES[webhook]);
        health.reach[webhook] = !reached.start ? REACH_UNTRIED : json_is_true(reached) ? REACH_YES : REACH_NO;
    }
    return health;
}

Health description_health_in(Json description, const char *namespace, bool is_probed) {
    Health health = description_health(description);
    Json shoots = json_get(description, "shoots"), shoot = json_get(shoots, namespace);
    Json nodes = json_get(shoot, "nodes");
    health.watches_nodes = shoots.start && !nodes.start;
    health.is_refused = json_is_true(json_get(shoot, "refused"));
    health.is_lowered = json_is_true(json_get(shoot, "lowered"));
    health.is_resting = json_is(nodes, "resting");
    health.is_unserved = json_is(nodes, "unserved");
    bool was_tried = is_probed && health.watches_nodes && !json_get(shoot, "untried").start;
    for (Webhook webhook = 0; webhook < WEBHOOK_COUNT; webhook++)
        health.reach[webhook] = json_get(shoot, WEBHOOK_NAMES[webhook]).start ? REACH_NO
                                : was_tried                                   ? REACH_YES
                                                                              : REACH_UNTRIED;
    return health;
}

static bool runs(Json description, const char *controller) {
    JsonCursor value = json_cursor(json_at(description, "flags", "controllers"));
    g_autofree char *list = json_excerpt(json_next(&value) ? value.value : JSON_NONE);
    return g_strrstr(list, controller) != NULL;
}

bool description_covers(Json description, const char *namespace) {
    Json scope = json_get(description, "namespace");
    return runs(description, "machine") && (json_is(scope, "") || json_is(scope, namespace));
}

bool description_check_scope(Json ours, Json theirs, GError **error) {
    Json scope = json_get(theirs, "namespace");
    bool machine = runs(theirs, "machine"), topology = runs(theirs, "topology");
    if (!scope.start || (json_same(scope, json_get(ours, "namespace")) && machine == runs(ours, "machine") &&
                         topology == runs(ours, "topology")))
        return true;
    g_autofree char *namespace = json_excerpt(scope);
    return fail(error,
                "the Lease is held for another scope (%s%s; controllers:%s%s), so this instance does not reconcile; "
                "give each a --state-namespace of its own",
                *namespace ? "namespace " : "all namespaces", namespace, machine ? " machine" : "",
                topology ? " topology" : "");
}

static bool follow_flag(const Flag *flag, Json values, Options *options, GStringChunk *texts, GError **error) {
    int count = 0;
    JSON_EACH (value, values) {
        if (count++ == 0)
            flag_empty(flag, options);
        if (count > MAX_VALUES)
            return fail(error, "--%s has more than the limit of %d values", flag->name, MAX_VALUES);
        g_autofree char *text = json_string(value.value);
        if (!flag_store(flag, g_string_chunk_insert(texts, text), options, error))
            return fail_within(error, "--%s: ", flag->name);
    }
    return true;
}

bool description_follow(Json description, Options *options, GStringChunk *texts, GError **error) {
    for (const Flag *flag = flags; flag->name; flag++) {
        if (!(flag->uses & FOLLOWED) || flag_is_given(flag, options))
            continue;
        if (!follow_flag(flag, json_at(description, "flags", flag->name), options, texts, error))
            return false;
    }
    return options_derive(options, error);
}
