#include "server/cli/sources.h"

#include "server/cli/output.h"
#include "server/kube/watcher.h"
#include "server/shoots/caches.h"

#include <string.h>

typedef struct {
    Store *listed, *watched;
    Policy policy; /* an informer outlives the instance's settings, and the views use this one field */
} Origin;

struct Sources {
    Watcher *watcher; /* NULL without --watch */
    GHashTable *by_query;
    GStringChunk *texts;
};

static void origin_free(void *data) {
    Origin *origin = data;
    store_free(origin->listed);
    g_free(origin);
}

Sources *sources_new(bool watch) {
    Sources sources = {watch ? watcher_new() : NULL,
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, origin_free), g_string_chunk_new(256)};
    if (watch)
        watcher_start(sources.watcher);
    return g_memdup2(&sources, sizeof sources);
}

void sources_free(Sources *sources) {
    if (sources->watcher) {
        watcher_stop(sources->watcher);
        watcher_free(sources->watcher);
    }
    g_hash_table_unref(sources->by_query);
    g_string_chunk_free(sources->texts);
    g_free(sources);
}

static const char *keep(Sources *sources, const char *text) {
    return text ? g_string_chunk_insert(sources->texts, text) : NULL;
}

static void start_watching(Sources *sources, Origin *origin, InformerSpec *spec) {
    Query *query = &spec->query;
    query->namespace = keep(sources, query->namespace);
    if (query->policy) {
        origin->policy.mcm_field_manager = keep(sources, query->policy->mcm_field_manager);
        query->policy = &origin->policy;
    }
    origin->watched = watcher_add(sources->watcher, spec);
}

static Origin *origin_open(Sources *sources, KubeClient *client, const Query *query, GError **error) {
    InformerSpec spec = {.name = resource_of(query->kind)->plural, .client = client, .query = *query};
    if (query->kind == KIND_NODE)
        memcpy(spec.indexes, INDEXES(NODE_INDEXES), sizeof spec.indexes);
    else if (query->kind == KIND_MACHINE)
        memcpy(spec.indexes, INDEXES(BY_NODE, BY_VM), sizeof spec.indexes);
    g_autoptr(Store) listed = store_new(spec.indexes, NULL, NULL);
    g_autofree char *text = g_strdup_printf("Reading %s from %s", spec.name, client->config->server);
    bool may_prompt = client->config->exec.arguments && query->kind == KIND_NODE;
    output_progress(may_prompt ? NULL : text);
    bool filled = kube_fill(client, query, listed, error);
    output_progress(NULL);
    if (!filled)
        return NULL;
    Origin *origin = NEW(Origin, .listed = g_steal_pointer(&listed));
    if (sources->watcher)
        start_watching(sources, origin, &spec);
    return origin;
}

Store *sources_get(Sources *sources, KubeClient *client, const Query *query, GError **error) {
    g_autofree char *key = g_strdup_printf("%d/%s", query->kind, query->namespace ? query->namespace : "");
    Origin *origin = g_hash_table_lookup(sources->by_query, key);
    if (!origin) {
        origin = origin_open(sources, client, query, error);
        if (!origin)
            return NULL;
        g_hash_table_insert(sources->by_query, g_steal_pointer(&key), origin);
    }
    return store_is_filled(origin->watched) ? origin->watched : origin->listed;
}
