#include "handlers/seed/registration.h"

#include <string.h>

#define TIMEOUT_SECONDS 3
#define IN_SHOOT KEEPER_NAME "-nodes" /* the same from every seed, so that the next one adopts them in a migration */

#define CORDONED(node) "(has(" node ".spec.unschedulable) && " node ".spec.unschedulable)"
#define NOTE(node)                                                                                                     \
    "(has(" node ".metadata.annotations) && '" ANNOTATION_CORDONED_BY "' in " node ".metadata.annotations ? " node     \
    ".metadata.annotations['" ANNOTATION_CORDONED_BY "'] : '')"

/* These are as in the chart for one namespace, and a test compares them. */
// clang-format off
#define HAS_PRESERVE(object) \
    "has(" object ".metadata.annotations) && '" ANNOTATION_PRESERVE "' in " object ".metadata.annotations"
#define PRESERVE(object) object ".metadata.annotations['" ANNOTATION_PRESERVE "']"
#define WRITES "\"CREATE\",\"UPDATE\""
#define MCM_RULE(resources, operations) \
    "{\"apiGroups\":[\"" MCM_GROUP "\"],\"apiVersions\":[\"v1alpha1\"],\"resources\":[" resources "]," \
    "\"operations\":[" operations "],\"scope\":\"*\"}"
#define NODE_RULE(operations) \
    "{\"apiGroups\":[\"\"],\"apiVersions\":[\"v1\"],\"resources\":[\"nodes\"],\"operations\":[" operations "]}"

typedef struct {
    const char *name, *route, *rules;
    const char *condition_name, *condition;
} Hook;

static const Hook STAMPS = {"stamps.machines." KEEPER_NAME, "/mutate",
    "[" MCM_RULE("\"machines\",\"machineclasses\"", WRITES) "]", NULL, NULL};
static const Hook CHECKS = {"checks.machines." KEEPER_NAME, "/validate",
    "[" MCM_RULE("\"machines\"", WRITES) "," MCM_RULE("\"machineclasses\"", WRITES ",\"DELETE\"") "]", NULL, NULL};
/* The one that fails closed. The list of valid values completes its condition. */
static const Hook TYPOS = {"preserve.machines." KEEPER_NAME, "/validate",
    "[" MCM_RULE("\"machines\"", "\"UPDATE\"") "]",
    "unknown-preserve-value-from-a-person",
    "!request.userInfo.username.startsWith('system:serviceaccount:') && !(has(request.dryRun) && request.dryRun) && "
    HAS_PRESERVE("object") " && "
    "!(" HAS_PRESERVE("oldObject") " && " PRESERVE("oldObject") " == " PRESERVE("object") ") && "
    "!(" PRESERVE("object") " in "};
static const Hook CORDONS = {"cordons.nodes." KEEPER_NAME, "/mutate", "[" NODE_RULE("\"UPDATE\"") "]",
    "cordon-or-its-note",
    CORDONED("oldObject") " != " CORDONED("object") " || "
    "(has(object.spec.unschedulable) && object.spec.unschedulable ? " NOTE("oldObject") " : '') != " NOTE("object")};
static const Hook NODE_CHECKS = {"checks.nodes." KEEPER_NAME, "/validate", "[" NODE_RULE(WRITES) "]",
    "new-preserve-value-or-key-of-ours",
    "has(object.metadata.annotations) && object.metadata.annotations.exists(key, "
    "(key == '" ANNOTATION_PRESERVE "' || key.startsWith('" KEEPER_PREFIX "') && key != '" ANNOTATION_CORDONED_BY "') && "
    "(oldObject == null || !has(oldObject.metadata.annotations) || !(key in oldObject.metadata.annotations) || "
    "oldObject.metadata.annotations[key] != object.metadata.annotations[key]))"};

#define RBAC(kind) "{\"apiVersion\":\"rbac.authorization.k8s.io/v1\",\"kind\":\"" kind "\"," \
    "\"metadata\":{\"name\":\"" IN_SHOOT "\"},"
#define RIGHT(resource, verbs) "{\"apiGroups\":[\"\"],\"resources\":[\"" resource "\"],\"verbs\":[" verbs "]}"
#define BUDGETS "{\"apiGroups\":[\"policy\"],\"resources\":[\"poddisruptionbudgets\"],\"verbs\":[\"list\"]}"
#define ACCOUNT "\"name\":\"" KEEPER_NAME "\",\"namespace\":\"kube-system\""
#define READ "\"get\",\"list\",\"watch\""

/* gardener-resource-manager would make the ServiceAccount by itself, but never remove it. */
static const char ACCOUNT_AND_BINDING[] =
    "{\"apiVersion\":\"v1\",\"kind\":\"ServiceAccount\",\"metadata\":{" ACCOUNT "},"
    "\"automountServiceAccountToken\":false}\n---\n"
    RBAC("ClusterRoleBinding")
    "\"roleRef\":{\"apiGroup\":\"rbac.authorization.k8s.io\",\"kind\":\"ClusterRole\",\"name\":\"" IN_SHOOT "\"},"
    "\"subjects\":[{\"kind\":\"ServiceAccount\"," ACCOUNT "}]}";
static const char OBSERVING_ROLE[] =
    RBAC("ClusterRole") "\"rules\":[" RIGHT("nodes", READ) "," RIGHT("pods", "\"list\"") "," BUDGETS "]}";
static const char ENFORCING_ROLE[] =
    RBAC("ClusterRole") "\"rules\":[" RIGHT("nodes", READ ",\"patch\",\"delete\"") "," RIGHT("pods", "\"list\"") ","
    BUDGETS "," RIGHT("nodes/status", "\"patch\"") "," RIGHT("pods/eviction", "\"create\"") "]}";

#define MODE_IS(operator, values) \
    "{\"matchExpressions\":[{\"key\":\"" LABEL_MODE "\",\"operator\":\"" operator "\",\"values\":[" values "]}]}"
static const char ALL_BUT_OFF[] = MODE_IS("NotIn", "\"off\"");
static const char ALL_BUT_EXEMPT[] = MODE_IS("NotIn", "\"off\",\"observe\"");
static const char ONLY_ENFORCED[] = MODE_IS("In", "\"enforce\"");
// clang-format on

static cJSON *list_of(cJSON *item) {
    cJSON *list = cJSON_CreateArray();
    cJSON_AddItemToArray(list, item);
    return list;
}

static bool mutates(const Hook *hook) { return g_str_equal(hook->route, "/mutate"); }

ShortText registration_key(const char *secret, const char *namespace) {
    g_autofree char *hmac =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret), namespace, -1);
    ShortText key = {0};
    g_snprintf(key.text, sizeof key.text, "%.32s", hmac);
    return key;
}

static char *path_of(const Registration *registration, const Hook *hook, const char *namespace) {
    return g_strconcat(*namespace ? "/shoots/" : "", namespace, hook->route, "/",
                       registration_key(registration->secret.text, namespace).text, NULL);
}

static char *condition_of(const Registration *registration, const Hook *hook) {
    if (hook != &TYPOS)
        return g_strdup(hook->condition);
    const char *const *values = registration->policy->preserve_values;
    g_autoptr(cJSON) list = cJSON_CreateStringArray(values, (int)g_strv_length((char **)values));
    g_autofree char *text = cJSON_PrintUnformatted(list);
    return g_strconcat(hook->condition, text, ")", NULL);
}

static cJSON *build_webhook(const Registration *registration, const Hook *hook, const char *namespace) {
    g_autofree char *path = path_of(registration, hook, namespace);
    g_autofree char *url = g_strconcat(registration->url, path, NULL);
    g_autofree char *bundle = g_base64_encode((const guchar *)registration->bundle, strlen(registration->bundle));
    cJSON *webhook = cJSON_CreateObject();
    json_set_text(webhook, hook->name, "name");
    json_set(webhook, json_new_list("v1"), "admissionReviewVersions");
    json_set_text(webhook, hook == &TYPOS ? "Fail" : "Ignore", "failurePolicy");
    json_set_text(webhook, "None", "sideEffects");
    json_set(webhook, json_new_integer(TIMEOUT_SECONDS), "timeoutSeconds");
    json_set_text(webhook, url, "clientConfig", "url");
    json_set_text(webhook, bundle, "clientConfig", "caBundle");
    json_set(webhook, cJSON_CreateRaw(hook->rules), "rules");
    if (mutates(hook))
        json_set_text(webhook, "IfNeeded", "reinvocationPolicy");
    if (hook->condition) {
        cJSON *condition = cJSON_CreateObject();
        json_set_text(condition, hook->condition_name, "name");
        g_autofree char *expression = condition_of(registration, hook);
        json_set_text(condition, expression, "expression");
        json_set(webhook, list_of(condition), "matchConditions");
    }
    return webhook;
}

static cJSON *build_configuration(const Hook *hook, const char *name, cJSON *webhook) {
    cJSON *configuration = cJSON_CreateObject();
    json_set_text(configuration, "admissionregistration.k8s.io/v1", "apiVersion");
    json_set_text(configuration, mutates(hook) ? "MutatingWebhookConfiguration" : "ValidatingWebhookConfiguration",
                  "kind");
    json_set_text(configuration, name, "metadata", "name");
    json_set(configuration, list_of(webhook), "webhooks");
    return configuration;
}

char *registration_shoot_objects(const Registration *registration, const char *namespace, Mode mode) {
    g_autoptr(cJSON) cordons =
        build_configuration(&CORDONS, IN_SHOOT, build_webhook(registration, &CORDONS, namespace));
    g_autoptr(cJSON) checks =
        build_configuration(&NODE_CHECKS, IN_SHOOT, build_webhook(registration, &NODE_CHECKS, namespace));
    g_autofree char *cordons_text = cJSON_PrintUnformatted(cordons);
    g_autofree char *checks_text = cJSON_PrintUnformatted(checks);
    return g_strjoin("\n---\n", ACCOUNT_AND_BINDING, mode == MODE_ENFORCE ? ENFORCING_ROLE : OBSERVING_ROLE,
                     cordons_text, checks_text, NULL);
}

/* The name of our Service, if the URL's host is one. The seed's own API server cannot resolve such a host. */
static char *service_of(const Registration *registration, GUri *uri) {
    g_auto(GStrv) labels = g_strsplit(g_uri_get_host(uri), ".", 3);
    bool is_ours = labels[0] && g_strcmp0(labels[1], registration->own_namespace) == 0 &&
                   (!labels[2] || g_strv_contains(KEYS("svc", "svc.cluster.local"), labels[2]));
    return is_ours ? g_strdup(labels[0]) : NULL;
}

void registration_list_hosts(const Registration *registration, GPtrArray *hosts) {
    g_autoptr(GUri) uri = g_uri_parse(registration->url, G_URI_FLAGS_NONE, NULL);
    g_autofree char *service = service_of(registration, uri);
    g_ptr_array_add(hosts, g_strdup(g_uri_get_host(uri)));
    if (service)
        g_ptr_array_add(hosts, g_strconcat(service, ".", registration->own_namespace, ".svc", NULL));
}

/* With all of the API server's defaults, so that it can be compared with what is stored. */
static cJSON *build_seed_webhook(const Registration *registration, const Hook *hook) {
    cJSON *webhook = build_webhook(registration, hook, "");
    const char *enforced = registration->policy->observe ? ONLY_ENFORCED : ALL_BUT_EXEMPT;
    json_set(webhook, cJSON_CreateRaw(hook == &TYPOS ? enforced : ALL_BUT_OFF), "namespaceSelector");
    json_set(webhook, cJSON_CreateObject(), "objectSelector");
    json_set_text(webhook, "Equivalent", "matchPolicy");
    g_autoptr(GUri) uri = g_uri_parse(registration->url, G_URI_FLAGS_NONE, NULL);
    g_autofree char *service = service_of(registration, uri);
    if (!service)
        return webhook;
    g_autofree char *ours = path_of(registration, hook, "");
    g_autofree char *path = g_strconcat(g_uri_get_path(uri), ours, NULL);
    cJSON *client = cJSON_GetObjectItemCaseSensitive(webhook, "clientConfig");
    cJSON_DeleteItemFromObjectCaseSensitive(client, "url");
    json_set_text(client, service, "service", "name");
    json_set_text(client, registration->own_namespace, "service", "namespace");
    json_set_text(client, path, "service", "path");
    json_set(client, json_new_integer(g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : 443), "service", "port");
    return webhook;
}

/* AKS adds these to the namespaceSelector of every webhook, and would add them again. */
static bool is_from_platform(Json item) {
    return json_is(json_get(item, "key"), "control-plane") ||
           json_is(json_get(item, "key"), "kubernetes.azure.com/managedby");
}

/* The two differ in the order of their keys and in their escapes, and `wanted` bounds the depth. */
static bool is_as_wanted(Json stored, Json wanted) {
    JsonType type = json_type(wanted);
    if (type != JSON_OBJECT && type != JSON_ARRAY) {
        g_autofree char *text = json_string(wanted);
        return type == JSON_STRING ? json_is(stored, text) : json_same(stored, wanted);
    }
    JsonCursor next = json_cursor(wanted);
    JSON_EACH (member, stored) {
        g_autofree char *key = json_string(member.key);
        if (is_from_platform(member.value))
            continue;
        if (!json_next(&next) || !is_as_wanted(member.value, type == JSON_ARRAY ? next.value : json_get(wanted, key)))
            return false;
    }
    return json_type(stored) == type && !json_next(&next);
}

void registration_decide(const Registration *registration, Kind kind, const WholeObject *stored, Plan *plan) {
    const Hook *hook = kind == KIND_MUTATING_WEBHOOKS ? &STAMPS : &CHECKS;
    g_autoptr(cJSON) configuration = build_configuration(hook, SEED_WEBHOOKS, build_seed_webhook(registration, hook));
    if (hook == &CHECKS)
        cJSON_AddItemToArray(cJSON_GetObjectItemCaseSensitive(configuration, "webhooks"),
                             build_seed_webhook(registration, &TYPOS));
    registration_set_owner(registration, configuration);
    g_autofree char *text = cJSON_PrintUnformatted(configuration);
    Hash digest = hash_of_text(text);
    Json present = json_trusted(stored ? stored->json : ""), webhooks = json_get(json_trusted(text), "webhooks");
    if (!stored || !json_is(json_at(present, "metadata", "annotations", ANNOTATION_DIGEST), digest.hex)) {
        json_set_text(configuration, digest.hex, "metadata", "annotations", ANNOTATION_DIGEST);
        plan_step(plan, write_apply(kind, (const Object *)stored, g_steal_pointer(&configuration)));
    } else if (!is_as_wanted(json_get(present, "webhooks"), webhooks)) { /* an apply would leave others' additions */
        plan_step(plan, write_operations(&stored->meta));
        write_add_operation(plan->write, "add", KEYS("webhooks"), json_new_raw(webhooks));
    }
}

ShortText registration_name_bundle(const char *bundle) {
    ShortText name;
    g_snprintf(name.text, sizeof name.text, "%.16s", hash_of_text(bundle).hex);
    return name;
}

bool registration_is_owner_among(const Registration *registration, const char *owners) {
    return !registration->owner || json_mentions(json_trusted(owners), registration->owner->uid);
}

void registration_set_owner(const Registration *registration, cJSON *object) {
    if (!registration->owner)
        return;
    cJSON *reference = cJSON_CreateObject();
    json_set_text(reference, "rbac.authorization.k8s.io/v1", "apiVersion");
    json_set_text(reference, "ClusterRole", "kind");
    json_set_text(reference, registration->owner->name, "name");
    json_set_text(reference, registration->owner->uid, "uid");
    json_set(object, list_of(reference), "metadata", "ownerReferences");
}
