#include "server/kube/events.h"

#include "handlers/base/hash.h"
#include "server/base/steady_time.h"

#include <string.h>

cJSON *event_build(const Event *event, const char *name) {
    const Object *about = event->about;
    const Resource *resource = resource_of(about->kind);
    g_autofree char *api_version = g_strconcat(resource->group, *resource->group ? "/" : "", resource->version, NULL);
    ShortText now = time_format(steady_time_now());
    cJSON *object = cJSON_CreateObject();
    json_set_text(object, name, "metadata", "name");
    json_set_text(object, api_version, "involvedObject", "apiVersion");
    json_set_text(object, resource->kind, "involvedObject", "kind");
    json_set_text(object, about->namespace, "involvedObject", "namespace");
    json_set_text(object, about->name, "involvedObject", "name");
    json_set_text(object, about->uid, "involvedObject", "uid");
    json_set_text(object, event->warning ? "Warning" : "Normal", "type");
    json_set_text(object, event->reason, "reason");
    json_set_text(object, event->message, "message");
    json_set_text(object, KEEPER_NAME, "source", "component");
    json_set_text(object, KEEPER_NAME, "reportingComponent");
    json_set_text(object, now.text, "firstTimestamp");
    json_set_text(object, now.text, "lastTimestamp");
    json_set(object, json_new_integer(1), "count");
    return object;
}

bool event_emit(KubeClient *client, const Event *event, const _Atomic gint64 *fence, GError **error) {
    const char *namespace = event->about->namespace;
    g_autofree char *identity =
        g_strjoin("\n", event->about->uid, event->reason, event->message, event->occasion, NULL);
    g_autofree char *name = g_strdup_printf(KEEPER_NAME ".%.32s", hash_of_text(identity).hex);
    g_autoptr(Object) said = NULL;
    if (event->may_exist && !kube_get(client, QUERY(KIND_EVENT, namespace, name), &said, error))
        return false;
    if (said)
        return true;

    g_autoptr(GError) failure = NULL;
    g_autoptr(Write) write = write_create(KIND_EVENT, namespace, event_build(event, name));
    if (kube_write(client, write, &(WriteOptions){.fence = fence}, &failure))
        return true;
    return kube_error_is(failure, KUBE_ERROR_EXISTS) || kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING) ||
           pass_on(&failure, error);
}
