#include "server/cli/sources.h"

#include "server/cli/output.h"
#include "server/kube/watcher.h"
#include "server/shoots/caches.h"

#include <string.h>

typedef struct {
    Store *listed, *watched;
    GError *error; /* of the list */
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
    g_clear_error(&origin->error);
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

/* One list that is under way. */
typedef struct {
    InformerSpec spec;
    Store *listed;
    GError *error;
    pthread_t thread;
} Fetch;

static Fetch fetch_begin(KubeClient *client, const Query *query) {
    InformerSpec spec = {.name = resource_of(query->kind)->plural, .client = client, .query = *query};
    if (query->kind == KIND_NODE)
        memcpy(spec.indexes, INDEXES(NODE_INDEXES), sizeof spec.indexes);
    else if (query->kind == KIND_MACHINE)
        memcpy(spec.indexes, INDEXES(BY_NODE, BY_VM), sizeof spec.indexes);
    return (Fetch){spec, .listed = store_new(spec.indexes, NULL, NULL)};
}

static void *fetch_run(void *data) {
    Fetch *fetch = data;
    kube_fill(fetch->spec.client, &fetch->spec.query, fetch->listed, &fetch->error);
    return NULL;
}

static char *key_of(const KubeClient *client, const Query *query) {
    return g_strdup_printf("%p/%d/%s", (const void *)client, query->kind, query->namespace ? query->namespace : "");
}

static void fetch_end(Sources *sources, Fetch *fetch) {
    Origin *origin = NEW(Origin, .listed = fetch->listed, .error = fetch->error);
    g_hash_table_insert(sources->by_query, key_of(fetch->spec.client, &fetch->spec.query), origin);
    if (sources->watcher && !fetch->error)
        start_watching(sources, origin, &fetch->spec);
}

void sources_fetch(Sources *sources, KubeClient *client, const Query *queries, size_t count) {
    g_autoptr(GArray) fetches = g_array_new(FALSE, FALSE, sizeof(Fetch));
    for (size_t i = 0; i < count; i++) {
        g_autofree char *key = key_of(client, &queries[i]);
        if (g_hash_table_contains(sources->by_query, key))
            continue;
        Fetch fetch = fetch_begin(client, &queries[i]);
        g_array_append_val(fetches, fetch);
    }
    if (!fetches->len)
        return;
    Fetch *all = &g_array_index(fetches, Fetch, 0);
    g_autofree char *text = g_strdup_printf("Reading %s from %s", all->spec.name, client->config->server);
    bool may_prompt = client->config->exec.arguments && all->spec.query.kind == KIND_NODE;
    output_progress(may_prompt ? NULL : text);
    for (guint i = 1; i < fetches->len; i++)
        all[i].thread = thread_start("list", fetch_run, &all[i]);
    fetch_run(all);
    for (guint i = 0; i < fetches->len; i++) {
        if (i)
            pthread_join(all[i].thread, NULL);
        fetch_end(sources, &all[i]);
    }
    output_progress(NULL);
}

/* A failure is told once, and the next call tries again. */
Store *sources_get(Sources *sources, KubeClient *client, const Query *query, GError **error) {
    g_autofree char *key = key_of(client, query);
    sources_fetch(sources, client, query, 1);
    Origin *origin = g_hash_table_lookup(sources->by_query, key);
    if (pass_on(&origin->error, error))
        return store_is_filled(origin->watched) ? origin->watched : origin->listed;
    g_hash_table_remove(sources->by_query, key);
    return NULL;
}
