#include "server/base/sync.h"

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

pthread_t thread_start(const char *name, void *(*run)(void *), void *data) {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK);
    int status = pthread_create(&thread, &attributes, run, data);
    pthread_attr_destroy(&attributes);
    if (status)
        g_error("cannot start a thread: %s", g_strerror(status));
    pthread_setname_np(thread, name);
    return thread;
}
