#include "server/kube/api.h"

#include <string.h>

#define PAGE_SIZE 200                 /* about 2 MiB of Nodes */
#define SMALL_PAGE_SIZE 8             /* fits the response limit even with objects of 3 MiB */
#define WHO_AM_I_TIMEOUT (5 * SECOND) /* a shutdown may have to wait for it */
#define MAX_EMPTY_PAGES 100 /* a selector can leave a page empty, but the API server then searches on by itself */
#define MAX_LIST_TIME (5 * MINUTE) /* by then the API server no longer takes the token for the next page */
#define MAX_PAGE_TOKEN (8 * KIB)   /* it holds an object's key */
#define AS_METADATA "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
#define AS_METADATA_LIST "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"

typedef struct {
    GBytes *bytes;
    MemoryCharge charge;
    JsonIndex index;
    Json root;
} Answer;

static void answer_clear(Answer *answer) {
    g_clear_pointer(&answer->bytes, g_bytes_unref);
    memory_charge_resize(&answer->charge, 0);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)

static bool call(KubeClient *client, const KubeRequest *request, Answer *answer, GError **error) {
    g_autoptr(GError) malformed = NULL;
    answer->bytes = kube_client_send(client, request, error);
    if (!answer->bytes)
        return false;
    size_t size;
    const char *text = g_bytes_get_data(answer->bytes, &size);
    answer->charge.account = client->account;
    memory_charge_resize(&answer->charge, size);
    return json_parse(text, size, &answer->index, &answer->root, &malformed) ||
           kube_fail(error, KUBE_ERROR_FAILED, "the answer is %s", malformed->message);
}

bool kube_fail_to(const char *verb, const Query *query, GError **error) {
    const Resource *resource = resource_of(query->kind);
    bool named = query->name && *query->name, namespaced = query->namespace && *query->namespace;
    return fail_within(error, "cannot %s %s%s%s%s%s%s%s: ", verb, resource->plural, *resource->group ? "." : "",
                       resource->group, named ? " " : "", named ? query->name : "", namespaced ? " in " : "",
                       namespaced ? query->namespace : "");
}

static bool discover_capi_version(KubeClient *client, GError **error) {
    g_auto(Answer) answer = {0};
    if (!call(client, &(KubeRequest){.method = "GET", .path = "/apis/" CAPI_GROUP}, &answer, error))
        return false;
    g_autofree char *version = json_string(json_at(answer.root, "preferredVersion", "version"));
    if (!text_is_object_name(version))
        return kube_fail(error, KUBE_ERROR_FAILED, "discovery names no preferred version");
    HOLD(&client->lock);
    g_strlcpy(client->capi_version, version, sizeof client->capi_version);
    return true;
}

static void append_escaped(GString *path, const char *prefix, const char *text) {
    if (text && *text)
        g_string_append_uri_escaped(g_string_append(path, prefix), text, NULL, FALSE);
}

static GString *collection_path(KubeClient *client, const Query *query) {
    const Resource *resource = resource_of(query->kind);
    GString *path = g_string_new(*resource->group ? "/apis" : "/api");
    append_escaped(path, "/", resource->group);
    HOLD(&client->lock);
    append_escaped(path, "/", resource->version ? resource->version : client->capi_version);
    append_escaped(path, "/namespaces/", query->namespace);
    append_escaped(path, "/", resource->plural);
    return path;
}

static void append_selectors(GString *path, const Query *query) {
    append_escaped(path, "&labelSelector=", query->labels);
    append_escaped(path, "&fieldSelector=", query->fields);
    append_escaped(path, "&fieldSelector=metadata.name%3D", query->name);
}

char *kube_list_path(KubeClient *client, const Query *query) {
    GString *path = g_string_append_c(collection_path(client, query), '?');
    append_selectors(path, query);
    return g_string_free(path, false);
}

static bool as_metadata(const Query *query) { return query->kind == KIND_SECRET && !query->parse; }

void *kube_parse(const KubeClient *client, const Query *query, Json object) {
    ObjectParser *parse = query->parse ? query->parse : resource_of(query->kind)->parse;
    void *view = parse(query->kind, object, query->policy ? query->policy : client->policy);
    if (client->account)
        object_charge(view, client->account);
    return view;
}

static bool is_named(Json object, const char *name) { return json_is(json_at(object, "metadata", "name"), name); }

bool kube_get(KubeClient *client, const Query *query, void *view, GError **error) {
    *(void **)view = NULL;
    /* Names come from other objects' fields. One such as ".." would ask for something else. */
    if (!text_is_object_name(query->name) ||
        (query->namespace && *query->namespace && !text_is_object_name(query->namespace)))
        return true;
    g_autoptr(GString) path = collection_path(client, query);
    append_escaped(path, "/", query->name);
    g_auto(Answer) answer = {0};
    g_autoptr(GError) failure = NULL;
    KubeRequest request = {.method = "GET",
                           .path = path->str,
                           .accept = as_metadata(query) ? AS_METADATA : NULL,
                           .timeout = query->timeout};
    if (call(client, &request, &answer, &failure) &&
        (is_named(answer.root, query->name) || kube_fail(&failure, KUBE_ERROR_FAILED, "the answer is not that object")))
        *(void **)view = kube_parse(client, query, answer.root);
    return kube_error_is(failure, KUBE_ERROR_NOT_FOUND) || pass_on(&failure, error) ||
           kube_fail_to("get", query, error);
}

typedef struct {
    ListVisitor *visit;
    void *data;
    int page_size, empty_pages;
    gint64 deadline; /* monotonic */
    char *next_page, *version;
} Listing;

static bool turn_page(Listing *listing, Json metadata, GError **error) {
    g_autofree char *this_page = listing->next_page;
    g_free(listing->version);
    listing->next_page = json_string(json_get(metadata, "continue"));
    listing->version = json_string(json_get(metadata, "resourceVersion"));
    if (!*listing->next_page)
        return true;
    if (g_strcmp0(this_page, listing->next_page) == 0 || listing->empty_pages > MAX_EMPTY_PAGES)
        return kube_fail(error, KUBE_ERROR_FAILED, "the server's pages do not come to an end");
    return g_get_monotonic_time() < listing->deadline ||
           kube_fail(error, KUBE_ERROR_TRANSPORT, "the server's pages have not come to an end in time");
}

static bool list_page(KubeClient *client, const Query *query, Listing *listing, GError **error) {
    g_autoptr(GString) path = collection_path(client, query);
    g_string_append_printf(path, "?limit=%d", listing->page_size);
    append_selectors(path, query);
    append_escaped(path, "&continue=", listing->next_page);
    g_auto(Answer) answer = {0};
    if (!call(client,
              &(KubeRequest){.method = "GET",
                             .path = path->str,
                             .accept = as_metadata(query) ? AS_METADATA_LIST : NULL,
                             .timeout = query->timeout},
              &answer, error))
        return false;
    Json items, metadata;
    json_pick(answer.root, {"items", &items}, {"metadata", &metadata});
    Json version = json_get(metadata, "resourceVersion");
    if (!items.start || !version.start || version.length > MAX_VERSION ||
        json_get(metadata, "continue").length > MAX_PAGE_TOKEN)
        return kube_fail(error, KUBE_ERROR_FAILED, "the answer is not a list");
    bool is_empty = true;
    JSON_EACH (item, items) {
        is_empty = false;
        listing->visit(listing->data, kube_parse(client, query, item.value));
        if (!kube_check_budget(client->account, error))
            return false;
    }
    listing->empty_pages += is_empty;
    return turn_page(listing, metadata, error);
}

bool kube_list_each(KubeClient *client, const Query *query, ListVisitor *visit, void *data, char **version,
                    GError **error) {
    if (!resource_of(query->kind)->version && !discover_capi_version(client, error))
        return kube_fail_to("discover", query, error);
    Listing listing = {.visit = visit,
                       .data = data,
                       .page_size = query->page_size ? query->page_size : PAGE_SIZE,
                       .deadline =
                           g_get_monotonic_time() + (query->list_timeout ? query->list_timeout : MAX_LIST_TIME)};
    GError *failure = NULL;
    while (!failure && (!listing.next_page || *listing.next_page))
        if (!list_page(client, query, &listing, &failure) && kube_error_is(failure, KUBE_ERROR_TOO_LARGE) &&
            listing.page_size != SMALL_PAGE_SIZE) {
            listing.page_size = SMALL_PAGE_SIZE;
            g_clear_error(&failure);
        }
    if (version && !failure)
        *version = g_steal_pointer(&listing.version);
    g_free(listing.next_page);
    g_free(listing.version);
    return pass_on(&failure, error) || kube_fail_to("list", query, error);
}

static void discard(G_GNUC_UNUSED void *data, void *view) { object_unref(view); }

char *kube_current_version(KubeClient *client, const Query *query, GError **error) {
    Listing listing = {.visit = discard, .page_size = 1, .deadline = G_MAXINT64};
    if (!list_page(client, query, &listing, error))
        kube_fail_to("list", query, error);
    g_free(listing.next_page);
    return listing.version;
}

static void collect(void *views, void *view) { g_ptr_array_add(views, view); }

GPtrArray *kube_list(KubeClient *client, const Query *query, GError **error) {
    g_autoptr(GPtrArray) views = views_new();
    return kube_list_each(client, query, collect, views, NULL, error) ? g_steal_pointer(&views) : NULL;
}

KubeStream *kube_watch(KubeClient *client, const Query *query, const char *version, StreamSink *sink, void *data,
                       GError **error) {
    /* At random, so that many do not return at once. */
    int seconds = g_random_int_range(SHORTEST_WATCH / SECOND, LONGEST_WATCH / SECOND);
    g_autoptr(GString) path = collection_path(client, query);
    g_string_append_printf(path, "?watch=true&allowWatchBookmarks=true&timeoutSeconds=%d", seconds);
    append_selectors(path, query);
    append_escaped(path, "&resourceVersion=", version);
    KubeRequest request = {.method = "GET",
                           .path = path->str,
                           .accept = as_metadata(query) ? AS_METADATA : NULL,
                           .timeout = seconds * SECOND + MINUTE,
                           .sink = sink,
                           .sink_data = data};
    KubeStream *stream = kube_stream_open(client, &request, error);
    if (!stream)
        kube_fail_to("watch", query, error);
    return stream;
}

static const struct {
    const char *name, *method, *suffix;
} verbs[] = {
    [WRITE_CREATE] = {"create", "POST", ""},
    [WRITE_PATCH] = {"patch", "PATCH", ""},
    [WRITE_PATCH_STATUS] = {"patch the status of", "PATCH", "/status"},
    [WRITE_APPLY] = {"apply", "PATCH", ""},
    [WRITE_DELETE] = {"delete", "DELETE", ""},
    /* A dead webhook can take as long as our own timeout, and only an answer tells it from a dead server. */
    [WRITE_EVICT] = {"evict", "POST", "/eviction?timeout=15s"},
};

static bool is_patch(const Write *write) { return write->verb == WRITE_PATCH || write->verb == WRITE_PATCH_STATUS; }

/* A Node's conditions and a configuration's webhooks are lists that only a strategic patch merges by key. */
static const char *content_type(const Write *write) {
    if (write->verb == WRITE_APPLY)
        return "application/apply-patch+yaml";
    if (!is_patch(write))
        return "application/json";
    if (cJSON_IsArray(write->body))
        return "application/json-patch+json";
    bool by_key = write->kind == KIND_MUTATING_WEBHOOKS || write->kind == KIND_VALIDATING_WEBHOOKS ||
                  (write->kind == KIND_NODE && write->verb == WRITE_PATCH_STATUS);
    return by_key ? "application/strategic-merge-patch+json" : "application/merge-patch+json";
}

/* When its last finalizer goes, an object is deleted and answered with its old version. */
static bool was_undone(const Write *write, Json stored) {
    return is_patch(write) && write->version && !write->dry_run &&
           json_is(json_at(stored, "metadata", "resourceVersion"), write->version) &&
           !cJSON_HasObjectItem(cJSON_GetObjectItemCaseSensitive(write->body, "metadata"), "finalizers");
}

bool kube_write(KubeClient *client, const Write *write, const WriteOptions *options, GError **error) {
    const WriteOptions given = options ? *options : (WriteOptions){0};
    const Query *query = QUERY(write->kind, write->namespace, write->name);
    g_autoptr(GString) path = collection_path(client, query);
    if (write->verb != WRITE_CREATE)
        append_escaped(path, "/", write->name);
    g_string_append(path, verbs[write->verb].suffix);
    if (write->verb == WRITE_CREATE || write->verb == WRITE_APPLY || is_patch(write)) {
        append_escaped(path, "?fieldManager=", given.field_manager ? given.field_manager : KEEPER_NAME);
        g_string_append(path, write->dry_run ? "&dryRun=All" : "");
        g_string_append(path, write->verb == WRITE_APPLY ? "&force=true" : "");
    }
    g_autofree char *body = cJSON_PrintUnformatted(write->body);
    KubeRequest request = {.method = verbs[write->verb].method,
                           .path = path->str,
                           .body = body,
                           .content_type = content_type(write),
                           .accept = as_metadata(query) ? AS_METADATA : NULL,
                           .timeout = given.timeout,
                           .fence = given.fence,
                           .warnings = given.warnings,
                           .refusal_is_not_overload = write->verb == WRITE_EVICT};
    g_auto(Answer) answer = {0};
    GError *failure = NULL;
    bool answered = call(client, &request, &answer, &failure);
    if (answered && was_undone(write, answer.root))
        g_set_error(&failure, KUBE_ERROR, KUBE_ERROR_FAILED,
                    "a webhook undid the write; does an mcm-keeper with another user serve it?");
    if (write->verb == WRITE_CREATE && kube_error_is(failure, KUBE_ERROR_NOT_FOUND))
        failure->code = KUBE_ERROR_REFUSED; /* it is the namespace that is missing */
    if (!pass_on(&failure, error))
        return kube_fail_to(verbs[write->verb].name, query, error);
    if (given.result)
        *(void **)given.result = is_named(answer.root, write->name) ? kube_parse(client, query, answer.root) : NULL;
    return true;
}

char *kube_who_am_i(KubeClient *client, GError **error) {
    KubeRequest request = {.method = "POST",
                           .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                           .content_type = "application/json",
                           .timeout = WHO_AM_I_TIMEOUT,
                           .body = "{\"apiVersion\":\"authentication.k8s.io/v1\",\"kind\":\"SelfSubjectReview\"}"};
    g_auto(Answer) answer = {0};
    if (call(client, &request, &answer, error))
        return json_string(json_at(answer.root, "status", "userInfo", "username"));
    g_prefix_error(error, "cannot learn our own user from a SelfSubjectReview: ");
    return NULL;
}

bool kube_fill(KubeClient *client, const Query *query, Store *store, GError **error) {
    bool names_one =
        query->name && *query->name &&
        ((query->namespace && *query->namespace) || query->kind == KIND_NODE || query->kind == KIND_NAMESPACE);
    g_autoptr(GPtrArray) views = names_one ? views_new() : kube_list(client, query, error);
    void *one = NULL;
    if (!views || (names_one && !kube_get(client, query, &one, error)))
        return false;
    if (one)
        g_ptr_array_add(views, one);
    store_replace(store, views);
    return true;
}
