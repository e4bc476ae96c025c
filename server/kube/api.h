/* Kubernetes' verbs, in terms of kinds and views. Errors say what was attempted on what. */
#pragma once

#include "handlers/objects/write.h"
#include "server/kube/client.h"
#include "server/kube/resources.h"
#include "server/kube/store.h"

/* Only the kind is required. Secrets come as metadata alone, unless `parse` is given. */
typedef struct {
    Kind kind;
    const char *namespace; /* NULL or "" for all, or for a kind without one */
    const char *name;
    const char *labels, *fields;  /* selectors */
    ObjectParser *parse;          /* in place of the kind's own */
    const Policy *policy;         /* for the views, in place of the client's */
    gint64 timeout, list_timeout; /* for one request, and for all pages of a list; 0 for the usual ones */
    int page_size;                /* in place of the usual one */
} Query;

#define QUERY(...) (&(const Query){.kind = __VA_ARGS__})

/* Reads one object live into the view pointer at `view`. That is NULL, and the call succeeds, only when the
 * object is known not to exist. */
bool kube_get(KubeClient *client, const Query *query, void *view, GError **error);

/* Lists page by page. A failure can come after some items. `version` is optional. */
typedef void ListVisitor(void *data, void *view); /* takes the view */
bool kube_list_each(KubeClient *client, const Query *query, ListVisitor *visit, void *data, char **version,
                    GError **error);
GPtrArray *kube_list(KubeClient *client, const Query *query, GError **error);

char *kube_list_path(KubeClient *client, const Query *query); /* the caller frees it */

/* Reads into `store` what the query names. One object is asked for by name, which takes a lesser right. */
bool kube_fill(KubeClient *client, const Query *query, Store *store, GError **error);

/* The version that the collection has now, or NULL. The caller frees it. */
char *kube_current_version(KubeClient *client, const Query *query, GError **error);

/* A watch times out between these. Later it would count as silent, and that costs a new connection. */
#define SHORTEST_WATCH (55 * SECOND)
#define LONGEST_WATCH (70 * SECOND)

/* Asks for the changes after `version`, until the server ends the watch. */
KubeStream *kube_watch(KubeClient *client, const Query *query, const char *version, StreamSink *sink, void *data,
                       GError **error);

/* Puts what was attempted in front of an error, and is false. */
bool kube_fail_to(const char *verb, const Query *query, GError **error);

void *kube_parse(const KubeClient *client, const Query *query, Json object);

typedef struct {
    const _Atomic gint64 *fence; /* see KubeRequest */
    gint64 timeout;
    void *result;              /* a view pointer that gets the stored object; NULL after a deletion that is complete */
    const char *field_manager; /* in place of ours */
    GString *warnings;         /* see KubeRequest */
} WriteOptions;

/* `options` may be NULL. A patch that the server accepts but does not store is a failure. */
bool kube_write(KubeClient *client, const Write *write, const WriteOptions *options, GError **error);

/* The name that the server knows us by, or NULL. The caller frees it. */
char *kube_who_am_i(KubeClient *client, GError **error);
