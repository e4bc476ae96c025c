/* A listener's open connections and their deadlines.
 *
 * libmicrohttpd's own timeout counts only silence, so a client that drips bytes would stay for ever. */
#pragma once

#include "handlers/base/times.h"
#include "server/base/sync.h"
#include "server/webhook/budget.h"

#define REQUEST_DEADLINE (35 * SECOND) /* also for a handshake; an API server waits 30 s at most */
#define IDLE_DEADLINE (120 * SECOND)   /* above the API server's 90 s, so that it closes first */

typedef struct Connection Connection;

/* Zeroed but for the limit, it is empty. */
typedef struct {
    guint limit;
    Budget budget;
    Lock lock; /* guards the next three */
    GQueue open;
    guint lowered_limit;
    gint64 lowered_until;
    _Atomic gint64 active_at;
} Connections;

/* At the limit or over the budget, this ends the connection that has gone longest without progress, so that a new
 * review gets in. */
Connection *connections_add(Connections *connections, int socket);
void connections_remove(Connections *connections, Connection *connection); /* before its socket is closed */

/* After a claim has grown: ends the stalest connection if the budget is overdrawn. */
void connections_keep_budget(Connections *connections);

void connections_begin_request(Connection *connection);
void connections_end_request(Connections *connections, Connection *connection);

void connections_end_overdue(Connections *connections, gint64 now);

/* Ends the staler half, and for a while lets no more be open than are left. Returns that number, or 0 if they are too
 * few to be worth it. */
guint connections_halve(Connections *connections, gint64 now);

/* No request is in flight, and none is likely to be on its way. */
bool connections_are_quiet(Connections *connections);
