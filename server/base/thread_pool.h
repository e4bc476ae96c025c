/* Threads that come and go as they are needed. The owner's lock guards the struct. */
#pragma once

#include "server/base/sync.h"

/* The owner sets the first part, and zeroes the rest. */
typedef struct {
    const char *name;
    void (*run)(void *data); /* a thread ends when this returns */
    void *data;
    Lock *lock;

    guint count;
    pthread_cond_t emptied;
    struct PoolThread *last_ended; /* the next one to end joins it */
} ThreadPool;

/* Under the lock. False at a limit of the operating system. */
bool thread_pool_grow(ThreadPool *pool);

/* Waits until all have ended. */
void thread_pool_join(ThreadPool *pool);
