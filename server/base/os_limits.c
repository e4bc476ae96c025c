#include "server/base/os_limits.h"

#include "server/base/sync.h"

#include <sys/eventfd.h>
#include <unistd.h>

static void *end_at_once(G_GNUC_UNUSED void *data) { return NULL; }

bool os_limits_are_reached(void) {
    int file = eventfd(0, EFD_CLOEXEC);
    if (file < 0)
        return true;
    close(file);
    pthread_t thread;
    if (!thread_try_start(&thread, "room", end_at_once, NULL))
        return true;
    pthread_join(thread, NULL);
    return false;
}
