#include "server/kube/multi.h"

#include "handlers/base/containers.h"
#include "handlers/base/times.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define EVENTS_AT_ONCE 64

struct Multi {
    CURLM *handle;
    int poller, waker;
    gint64 timer; /* libcurl's, on the monotonic clock */
};

static int on_socket(G_GNUC_UNUSED CURL *handle, curl_socket_t socket, int what, void *data, void *is_known) {
    Multi *multi = data;
    struct epoll_event event = {.events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0),
                                .data.fd = socket};
    epoll_ctl(multi->poller,
              what == CURL_POLL_REMOVE ? EPOLL_CTL_DEL
              : is_known               ? EPOLL_CTL_MOD
                                       : EPOLL_CTL_ADD,
              socket, &event);
    if (what != CURL_POLL_REMOVE)
        curl_multi_assign(multi->handle, socket, multi);
    return 0;
}

static int on_timer(G_GNUC_UNUSED CURLM *handle, long milliseconds, void *multi) {
    ((Multi *)multi)->timer = milliseconds < 0 ? G_MAXINT64 : g_get_monotonic_time() + milliseconds * MILLISECOND;
    return 0;
}

Multi *multi_new(void) {
    Multi *multi =
        NEW(Multi, curl_multi_init(), epoll_create1(EPOLL_CLOEXEC), eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), G_MAXINT64);
    if (!multi->handle || epoll_ctl(multi->poller, EPOLL_CTL_ADD, multi->waker,
                                    &(struct epoll_event){EPOLLIN, {.fd = multi->waker}}) != 0)
        g_error("cannot set up the watches' event loop");
    curl_multi_setopt(multi->handle, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi->handle, CURLMOPT_SOCKETDATA, multi);
    curl_multi_setopt(multi->handle, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(multi->handle, CURLMOPT_TIMERDATA, multi);
    return multi;
}

void multi_free(Multi *multi) {
    curl_multi_cleanup(multi->handle);
    close(multi->poller);
    close(multi->waker);
    g_free(multi);
}

void multi_add(Multi *multi, CURL *handle, void *owner) {
    curl_easy_setopt(handle, CURLOPT_PRIVATE, owner);
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L); /* else giving up waits for a DNS lookup that hangs */
    curl_multi_add_handle(multi->handle, handle);
}

void multi_remove(Multi *multi, CURL *handle) { curl_multi_remove_handle(multi->handle, handle); }

void multi_wake(Multi *multi) { eventfd_write(multi->waker, 1); }

bool multi_run(Multi *multi, gint64 until) {
    struct epoll_event events[EVENTS_AT_ONCE];
    gint64 wait = MAX(MIN(until, multi->timer) - g_get_monotonic_time(), 0);
    int count = epoll_wait(multi->poller, events, EVENTS_AT_ONCE, (int)((wait + MILLISECOND - 1) / MILLISECOND)),
        running;
    bool was_woken = false;
    for (int i = 0; i < count; i++) {
        int ready =
            (events[i].events & ~EPOLLOUT ? CURL_CSELECT_IN : 0) | (events[i].events & EPOLLOUT ? CURL_CSELECT_OUT : 0);
        if (events[i].data.fd == multi->waker)
            was_woken = eventfd_read(multi->waker, &(eventfd_t){0}) == 0;
        else
            curl_multi_socket_action(multi->handle, events[i].data.fd, ready, &running);
    }
    if (multi->timer <= g_get_monotonic_time()) {
        multi->timer = G_MAXINT64;
        curl_multi_socket_action(multi->handle, CURL_SOCKET_TIMEOUT, 0, &running);
    }
    return was_woken;
}

void *multi_next_done(Multi *multi, CURLcode *result) {
    const CURLMsg *message = curl_multi_info_read(multi->handle, &(int){0});
    char *owner = NULL;
    if (message) {
        *result = message->data.result;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
    }
    return owner;
}
