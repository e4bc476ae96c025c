#include "server/webhook/connections.h"

#include <sys/socket.h>

#define QUIET_TIME (500 * MILLISECOND)
#define ENDED G_MAXINT64

struct Connection {
    GList link;
    int socket;
    _Atomic gint64 deadline;
    atomic_bool busy;
};

static void end(Connection *connection) {
    connection->deadline = ENDED;
    shutdown(connection->socket, SHUT_RDWR);
}

static void end_most_overdue(Connections *connections) {
    Connection *victim = connections->open.head->data;
    for (GList *link = connections->open.head; link; link = link->next)
        if (((Connection *)link->data)->deadline < victim->deadline)
            victim = link->data;
    end(victim);
}

Connection *connections_add(Connections *connections, int socket) {
    gint64 now = g_get_monotonic_time();
    Connection *connection = g_new0(Connection, 1);
    connection->link.data = connection;
    connection->socket = socket;
    connection->deadline = now + REQUEST_DEADLINE;
    connections->active_at = now;
    HOLD(&connections->lock);
    if (connections->open.length >= connections->limit)
        end_most_overdue(connections);
    g_queue_push_tail_link(&connections->open, &connection->link);
    return connection;
}

void connections_remove(Connections *connections, Connection *connection) {
    HOLD(&connections->lock);
    g_queue_unlink(&connections->open, &connection->link);
    g_free(connection);
}

void connections_begin_request(Connection *connection) {
    connection->deadline = g_get_monotonic_time() + REQUEST_DEADLINE;
    connection->busy = true;
}

void connections_end_request(Connections *connections, Connection *connection) {
    gint64 now = g_get_monotonic_time();
    connection->deadline = now + IDLE_DEADLINE;
    connections->active_at = now;
    connection->busy = false;
}

void connections_end_overdue(Connections *connections) {
    gint64 now = g_get_monotonic_time();
    HOLD(&connections->lock);
    for (GList *link = connections->open.head; link; link = link->next)
        if (((Connection *)link->data)->deadline <= now)
            end(link->data);
}

bool connections_are_quiet(Connections *connections) {
    HOLD(&connections->lock);
    for (GList *link = connections->open.head; link; link = link->next)
        if (((Connection *)link->data)->busy)
            return false;
    return g_get_monotonic_time() - connections->active_at >= QUIET_TIME;
}
