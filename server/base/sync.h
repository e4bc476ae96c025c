/* Locks, waits and threads. They are POSIX's, not GLib's, because ThreadSanitizer sees only those. */
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef pthread_mutex_t Lock;

static inline Lock *lock_acquire(Lock *lock) {
    pthread_mutex_lock(lock);
    return lock;
}

static inline void lock_release(Lock **lock) { pthread_mutex_unlock(*lock); }

/* Holds `lock` until the end of the enclosing block. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): declares a variable */
#define HOLD(lock) G_GNUC_UNUSED __attribute__((cleanup(lock_release))) Lock *held_lock = lock_acquire(lock)

/* `until` is on the monotonic clock; 0 waits without limit. */
void condition_wait(pthread_cond_t *condition, Lock *lock, gint64 until);

/* A sleep that another thread can cut short. Zeroed, it is ready for use. */
typedef struct {
    Lock lock; /* guards poked */
    pthread_cond_t changed;
    bool poked;
    atomic_bool stopped;
} Sleeper;

bool sleeper_sleep(Sleeper *sleeper, gint64 duration); /* false once stopped */
void sleeper_poke(Sleeper *sleeper);                   /* ends the present or the next sleep */
void sleeper_stop(Sleeper *sleeper);                   /* ends every sleep from now on */

#define THREAD_STACK ((size_t)1024 * 1024) /* the usual 8 MiB each would use up a limited address space */

/* False at a limit of the operating system. */
bool thread_try_start(pthread_t *thread, const char *name, void *(*run)(void *), void *data);

/* For a thread that the process cannot do without. It waits a while for room, and then ends the process. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *data);
