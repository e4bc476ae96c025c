/* An HTTP or HTTPS port on libmicrohttpd, with a thread for each connection. It knows no routes. */
#pragma once

#include "handlers/base/error.h"
#include "server/webhook/body.h"

typedef struct {
    const char *method, *path;
    Body body;
    Claim claim;       /* the body; a route adds what its work takes, its answer included */
    gint64 started_at; /* monotonic */

    /* `admit` may set these. */
    size_t max_body;
    bool ends_connection;
    void *slot;
} HttpRequest;

typedef struct {
    unsigned code;
    const char *content_type; /* NULL for plain text */
    char *body;               /* freed by the listener */
} HttpReply;

typedef struct {
    const char *address; /* NULL for all */
    int port;
    bool tls;              /* with the certificate in keypair.h */
    const char *client_ca; /* PEM; NULL lets any client in */
    guint max_connections;
    size_t max_body;
    void (*admit)(void *data, HttpRequest *request);   /* optional: before the body is read */
    void (*dismiss)(void *data, HttpRequest *request); /* with admit: when the request is over */
    HttpReply (*route)(void *data, HttpRequest *request);
    void *data;
} ListenerSpec;

typedef struct Listener Listener;

Listener *listener_start(const ListenerSpec *spec, GError **error);

/* Call it about once a second. */
void listener_enforce_deadlines(Listener *listener);

/* At a limit of the operating system: gives up connections, so that the rest of the process has threads and files. */
void listener_make_room(Listener *listener);

/* Refuses new connections, and returns when the requests in flight are answered. */
void listener_drain(Listener *listener);

void listener_free(Listener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_free)
