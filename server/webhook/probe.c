#include "server/webhook/probe.h"

#include "handlers/base/hash.h"

#include <string.h>

#define PROBE_TIMEOUT (35 * SECOND) /* two webhooks that hang for 15 s each, the most that the chart allows */

static bool send_probe(KubeClient *client, Write *write, const Policy *policy, Reach pair[2], GError **error) {
    g_autoptr(GString) warnings = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;
    write->dry_run = true;
    bool written = kube_write(
        client, write, &(WriteOptions){.timeout = PROBE_TIMEOUT, .field_manager = PROBE_NAME, .warnings = warnings},
        &failure);
    for (size_t i = 0; i < 2; i++) {
        g_autofree char *answer = g_strdup_printf(PROBE_ANSWER, i ? "/validate" : "/mutate", policy->own_namespace);
        pair[i] = strstr(warnings->str, answer) ? REACH_YES : written ? REACH_NO : REACH_UNTRIED;
    }
    /* somebody else's webhook may well deny it */
    return (pair[0] != REACH_UNTRIED && pair[1] != REACH_UNTRIED) || pass_on(&failure, error);
}

bool probe_control(KubeClient *control, const char *namespace, const Policy *policy, Reach reach[WEBHOOK_COUNT],
                   GError **error) {
    g_autoptr(Write) write = write_patch_or_create(NULL, KIND_MACHINE_CLASS, namespace, PROBE_NAME);
    json_set_text(write->body, MCM_GROUP "/v1alpha1", "apiVersion");
    json_set_text(write->body, MCM_CLASS_KIND, "kind");
    json_set(write->body, cJSON_CreateObject(), "providerSpec");
    return send_probe(control, write, policy, reach + WEBHOOK_STAMPS, error);
}

/* The Node webhooks are called only for a write that changes one of these annotations. */
bool probe_target(KubeClient *target, const Node *any, const Policy *policy, Reach reach[WEBHOOK_COUNT],
                  GError **error) {
    g_autoptr(Write) write = write_patch(&any->meta);
    cJSON_DeleteItemFromObject(write->body, "metadata"); /* a dry run needs no precondition */
    json_set_text(write->body, PROBE_NAME, "metadata", "annotations", ANNOTATION_CORDONED_BY);
    json_set_text(write->body, PROBE_NAME, "metadata", "annotations", ANNOTATION_PRESERVE);
    return send_probe(target, write, policy, reach + WEBHOOK_CORDONS, error);
}

gint64 probe_delay(const char *namespace, guint shoots, gint64 now) {
    gint64 round = shoots * PROBE_SPACING;
    if (round <= PROBE_INTERVAL)
        return PROBE_INTERVAL;
    gint64 turn = (gint64)(hash_shorten(hash_of_text(namespace).hex) % (ShortHash)round);
    return round - (now + turn) % round;
}
