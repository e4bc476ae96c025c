/* Not GLib's pool, whose locks ThreadSanitizer cannot see, and whose threads have stacks of 8 MiB. */
#include "server/base/thread_pool.h"

#include "handlers/base/containers.h"

typedef struct PoolThread {
    ThreadPool *pool;
    pthread_t handle;
} PoolThread;

static void join(PoolThread *thread) {
    if (thread)
        pthread_join(thread->handle, NULL);
    g_free(thread);
}

/* Returns the one that ended before. */
static PoolThread *note_end(ThreadPool *pool, PoolThread *thread) {
    HOLD(pool->lock);
    PoolThread *before = pool->last_ended;
    pool->last_ended = thread;
    if (--pool->count == 0)
        pthread_cond_broadcast(&pool->emptied);
    return before;
}

static void *run(void *data) {
    PoolThread *thread = data;
    ThreadPool *pool = thread->pool;
    pool->run(pool->data);
    join(note_end(pool, thread));
    return NULL;
}

bool thread_pool_grow(ThreadPool *pool) {
    PoolThread *thread = NEW(PoolThread, .pool = pool);
    if (!thread_try_start(&thread->handle, pool->name, run, thread)) {
        g_free(thread);
        return false;
    }
    pool->count++;
    return true;
}

static PoolThread *await_last(ThreadPool *pool) {
    HOLD(pool->lock);
    while (pool->count)
        condition_wait(&pool->emptied, pool->lock, 0);
    return g_steal_pointer(&pool->last_ended);
}

void thread_pool_join(ThreadPool *pool) { join(await_last(pool)); }
