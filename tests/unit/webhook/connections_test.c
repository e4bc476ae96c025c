#include "server/webhook/connections.h"
#include "tests/unit/unit.h"

#include <sys/socket.h>
#include <unistd.h>

/* Whether a connection is ended `seconds` after its last progress. `steps`: 0 opened, 1 in a request, 2 idle. */
static bool is_ended_after(int steps, gint64 seconds) {
    Connections connections = {.limit = 1};
    int pair[2];
    CU_ASSERT_EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    Connection *connection = connections_add(&connections, pair[0]);
    if (steps >= 1)
        connections_begin_request(connection);
    if (steps >= 2)
        connections_end_request(&connections, connection);
    connections_end_overdue(&connections, g_get_monotonic_time() + seconds * SECOND);
    bool ended = recv(pair[1], &(char){0}, 1, MSG_DONTWAIT) == 0;
    connections_remove(&connections, connection);
    close(pair[0]);
    close(pair[1]);
    return ended;
}

TEST(deadlines_lie_above_the_api_servers_own) {
    for (int steps = 0; steps <= 1; steps++)
        CU_ASSERT(!is_ended_after(steps, 30) && is_ended_after(steps, 35));
    CU_ASSERT(!is_ended_after(2, 90) && is_ended_after(2, 120));
}
