#include "server/webhook/connections.h"

#include "handlers/base/containers.h"

#include <sys/socket.h>

#define QUIET_TIME (500 * MILLISECOND)
#define ENDED G_MAXINT64
#define FEW_CONNECTIONS 4
#define LOWERED_FOR (10 * MINUTE)

struct Connection {
    GList link;
    int socket;
    Claim claim;
    _Atomic gint64 since; /* when it opened, or its last request began or ended; ENDED once we have ended it */
    _Atomic enum { OPENED, BUSY, IDLE } state;
};

static void end(Connection *connection) {
    connection->since = ENDED;
    shutdown(connection->socket, SHUT_RDWR);
}

static void end_stalest(Connections *connections) {
    Connection *stalest = NULL;
    for (GList *link = connections->open.head; link; link = link->next)
        if (!stalest || ((Connection *)link->data)->since < stalest->since)
            stalest = link->data;
    if (stalest)
        end(stalest);
}

Connection *connections_add(Connections *connections, int socket) {
    gint64 now = g_get_monotonic_time();
    Connection *connection = NEW(Connection, .socket = socket, .claim.budget = &connections->budget, .since = now);
    connection->link.data = connection;
    claim_resize(&connection->claim, CONNECTION_COST);
    connections->active_at = now;
    HOLD(&connections->lock);
    guint limit = now < connections->lowered_until ? connections->lowered_limit : connections->limit;
    if (connections->open.length >= limit || budget_is_overdrawn(&connections->budget))
        end_stalest(connections);
    g_queue_push_tail_link(&connections->open, &connection->link);
    return connection;
}

void connections_remove(Connections *connections, Connection *connection) {
    claim_resize(&connection->claim, 0);
    HOLD(&connections->lock);
    g_queue_unlink(&connections->open, &connection->link);
    g_free(connection);
}

void connections_keep_budget(Connections *connections) {
    if (!budget_is_overdrawn(&connections->budget))
        return;
    HOLD(&connections->lock);
    end_stalest(connections);
}

void connections_begin_request(Connection *connection) {
    connection->since = g_get_monotonic_time();
    connection->state = BUSY;
}

void connections_end_request(Connections *connections, Connection *connection) {
    gint64 now = g_get_monotonic_time();
    connection->since = now;
    connections->active_at = now;
    connection->state = IDLE;
}

void connections_end_overdue(Connections *connections, gint64 now) {
    HOLD(&connections->lock);
    for (GList *link = connections->open.head; link; link = link->next) {
        Connection *connection = link->data;
        gint64 allowed = connection->state == IDLE ? IDLE_DEADLINE : REQUEST_DEADLINE;
        if (connection->since <= now - allowed)
            end(connection);
    }
}

guint connections_halve(Connections *connections, gint64 now) {
    HOLD(&connections->lock);
    guint kept = connections->open.length / 2;
    if (kept < FEW_CONNECTIONS)
        return 0;
    connections->lowered_limit = MIN(kept, connections->limit);
    connections->lowered_until = now + LOWERED_FOR;
    for (guint i = 0; i < kept; i++)
        end_stalest(connections);
    return connections->lowered_limit;
}

bool connections_are_quiet(Connections *connections) {
    HOLD(&connections->lock);
    for (GList *link = connections->open.head; link; link = link->next)
        if (((Connection *)link->data)->state == BUSY)
            return false;
    return g_get_monotonic_time() - connections->active_at >= QUIET_TIME;
}
