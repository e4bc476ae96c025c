#include "server/base/sync.h"

#define SECONDS_FOR_ROOM 10 /* the listeners make some within a second */

void condition_wait(pthread_cond_t *condition, Lock *lock, gint64 until) {
    struct timespec time = {.tv_sec = until / G_USEC_PER_SEC, .tv_nsec = until % G_USEC_PER_SEC * 1000};
    if (until)
        pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &time);
    else
        pthread_cond_wait(condition, lock);
}

bool sleeper_sleep(Sleeper *sleeper, gint64 duration) {
    gint64 until = g_get_monotonic_time() + duration;
    HOLD(&sleeper->lock);
    while (!sleeper->stopped && !sleeper->poked && g_get_monotonic_time() < until)
        condition_wait(&sleeper->changed, &sleeper->lock, until);
    sleeper->poked = false;
    return !sleeper->stopped;
}

void sleeper_poke(Sleeper *sleeper) {
    HOLD(&sleeper->lock);
    sleeper->poked = true;
    pthread_cond_broadcast(&sleeper->changed);
}

void sleeper_stop(Sleeper *sleeper) {
    HOLD(&sleeper->lock);
    sleeper->stopped = true;
    pthread_cond_broadcast(&sleeper->changed);
}

bool thread_try_start(pthread_t *thread, const char *name, void *(*run)(void *), void *data) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK);
    bool has_started = pthread_create(thread, &attributes, run, data) == 0;
    pthread_attr_destroy(&attributes);
    if (has_started)
        pthread_setname_np(*thread, name);
    return has_started;
}

pthread_t thread_start(const char *name, void *(*run)(void *), void *data) {
    pthread_t thread;
    for (int waited = 0; !thread_try_start(&thread, name, run, data); waited++) {
        if (waited == SECONDS_FOR_ROOM)
            g_error("cannot start the thread %s; is the limit on processes or memory too low?", name);
        g_usleep(G_USEC_PER_SEC);
    }
    return thread;
}
