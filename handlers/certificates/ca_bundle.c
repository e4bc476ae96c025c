#include "handlers/certificates/ca_bundle.h"

#include <string.h>

#define MAX_WEBHOOKS_READ 4 /* ours have one or two; a target cluster's owner could add any number */

static char *host_of(Json client_config) {
    Json service = json_get(client_config, "service");
    g_autofree char *name = json_string(json_get(service, "name"));
    g_autofree char *namespace = json_string(json_get(service, "namespace"));
    g_autofree char *url = json_string(json_get(client_config, "url"));
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    return uri ? g_strdup(g_uri_get_host(uri)) : g_strconcat(name, ".", namespace, ".svc", NULL);
}

void ca_bundle_list_hosts(const WholeObject *configuration, GPtrArray *hosts) {
    size_t count = 0;
    JSON_EACH (webhook, json_get(json_trusted(configuration->json), "webhooks")) {
        char *host = count++ < MAX_WEBHOOKS_READ ? host_of(json_get(webhook.value, "clientConfig")) : NULL;
        if (host)
            g_ptr_array_add(hosts, host);
    }
}

void ca_bundle_decide(const WholeObject *configuration, const char *bundle, Plan *plan) {
    g_autofree char *encoded = g_base64_encode((const guchar *)bundle, strlen(bundle));
    g_autoptr(cJSON) changes = cJSON_CreateArray();
    JSON_EACH (webhook, json_get(json_trusted(configuration->json), "webhooks")) {
        if (json_is(json_at(webhook.value, "clientConfig", "caBundle"), encoded))
            continue;
        cJSON *change = cJSON_CreateObject();
        json_set(change, json_new_raw(json_get(webhook.value, "name")), "name");
        json_set_text(change, encoded, "clientConfig", "caBundle");
        cJSON_AddItemToArray(changes, change);
    }
    if (changes->child)
        json_set(plan_patch(plan, &configuration->meta), g_steal_pointer(&changes), "webhooks");
}
