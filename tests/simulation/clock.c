#include "tests/simulation/clock.h"

#include "server/kube/client.h"
#include "tests/simulation/dice.h"

#include <pthread.h>
#include <ucontext.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#else
#define __sanitizer_start_switch_fiber(...)  /* NOLINT(bugprone-reserved-identifier) */
#define __sanitizer_finish_switch_fiber(...) /* NOLINT(bugprone-reserved-identifier) */
#endif

#define EPOCH (1767225600 * SECOND) /* 2026-01-01 */
#define MAX_WAKE_UP 300             /* microseconds. It varies the order of threads that are ready together */
#define STACK_SIZE (256 * 1024UL)
#define WRAPS(function) __asm__("__wrap_" #function)

/* A coroutine, since a real thread would spend a third of its time on handing over. */
typedef struct {
    ucontext_t context;
    const void *stack;
    size_t stack_size;
    KubeWorker worker; /* the product's one thread-local variable */
    Process *process;
    GList link; /* in `waiting` */
    const void *channel;
    GSequenceIter *timer;
    void *(*run)(void *data);
    void *data;
    bool has_ended;
} Thread;

/* Either an action or a thread's turn. */
typedef struct {
    gint64 due, serial;
    Action *action;
    void *data;
    Thread *thread;
} Event;

static gint64 now = HOUR, serial;
static GSequence *agenda;
static GQueue waiting;
static GQueue unjoined; /* of Thread, so that what only a crashed one points to is no leak */
static Thread first_thread, *current = &first_thread, *previous;

gint64 clock_no_threads_until, clock_error, clock_server_error;

gint64 clock_now(void) { return now; }
gint64 clock_wall(void) { return EPOCH + now; }
Process *clock_process(void) { return current->process; }

static int by_due_time(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    const Event *left = a, *right = b;
    if (left->due != right->due)
        return left->due < right->due ? -1 : 1;
    return (left->serial > right->serial) - (left->serial < right->serial);
}

static GSequenceIter *schedule(Event event) {
    if (!agenda)
        agenda = g_sequence_new(g_free);
    event.due = MAX(event.due, now);
    event.serial = serial++;
    return g_sequence_insert_sorted(agenda, g_memdup2(&event, sizeof event), by_due_time, NULL);
}

void clock_after(gint64 delay, Action *action, void *data) {
    schedule((Event){.due = now + delay, .action = action, .data = data});
}

static void stop_waiting(Thread *thread) {
    if (thread->channel)
        g_queue_unlink(&waiting, &thread->link);
    thread->channel = NULL;
    g_clear_pointer(&thread->timer, g_sequence_remove);
}

static void wake_at(Thread *thread, gint64 due) {
    stop_waiting(thread);
    thread->timer = schedule((Event){.due = due + dice_between(0, MAX_WAKE_UP), .thread = thread});
}

static Thread *run_until_a_turn(void) {
    for (;;) {
        GSequenceIter *first = g_sequence_get_begin_iter(agenda);
        Event event = *(Event *)g_sequence_get(first);
        now = event.due;
        if (event.action) {
            g_sequence_remove(first);
            event.action(event.data);
            continue;
        }
        stop_waiting(event.thread);
        const Process *process = event.thread->process;
        if (!process || (!process->is_dead && process->frozen_until <= now))
            return event.thread;
        if (!process->is_dead)
            wake_at(event.thread, process->frozen_until);
    }
}

void set_worker(KubeWorker worker) WRAPS(kube_client_set_worker);
void really_set_worker(KubeWorker worker) __asm__("__real_kube_client_set_worker");

void set_worker(KubeWorker worker) { really_set_worker(current->worker = worker); }

static void begin_turn(void) {
    __sanitizer_finish_switch_fiber(NULL, &previous->stack, &previous->stack_size);
    really_set_worker(current->worker);
}

/* Returns at the caller's next turn. */
static void pass_turn(void) {
    Thread *next = run_until_a_turn();
    if (next == current)
        return;
    previous = current;
    current = next;
    __sanitizer_start_switch_fiber(NULL, next->stack, next->stack_size);
    swapcontext(&previous->context, &next->context);
    begin_turn();
}

void clock_wait(const void *channel, gint64 until) {
    if (until != NEVER)
        wake_at(current, until);
    current->channel = channel;
    current->link.data = current;
    if (channel)
        g_queue_push_tail_link(&waiting, &current->link);
    pass_turn();
}

void clock_sleep(gint64 duration) { clock_wait(NULL, now + duration); }

static void notify(const void *channel, guint count) {
    for (GList *link = waiting.head; link && count;) {
        Thread *thread = link->data;
        link = link->next;
        if (thread->channel == channel) {
            wake_at(thread, now);
            count--;
        }
    }
}

void clock_notify(const void *channel) { notify(channel, G_MAXUINT); }

void clock_run_as(Process *process, Action *action, void *data) {
    Process *own = current->process;
    current->process = process;
    action(data);
    current->process = own;
}

gint64 monotonic_time(void) WRAPS(g_get_monotonic_time);
gint64 real_time(void) WRAPS(g_get_real_time);
int wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock, const struct timespec *until)
    WRAPS(pthread_cond_clockwait);
int wait_for_good(pthread_cond_t *condition, pthread_mutex_t *lock) WRAPS(pthread_cond_wait);
int signal_one(pthread_cond_t *condition) WRAPS(pthread_cond_signal);
int signal_all(pthread_cond_t *condition) WRAPS(pthread_cond_broadcast);
pthread_t start(const char *name, void *(*run)(void *), void *data) WRAPS(thread_start);
bool try_to_start(pthread_t *thread, const char *name, void *(*run)(void *), void *data) WRAPS(thread_try_start);
int join(pthread_t handle, void **result) WRAPS(pthread_join);

gint64 monotonic_time(void) { return clock_now(); }
gint64 real_time(void) { return clock_wall() + clock_error; }

int wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, G_GNUC_UNUSED clockid_t clock,
               const struct timespec *until) {
    pthread_mutex_unlock(lock);
    clock_wait(condition, until ? until->tv_sec * SECOND + until->tv_nsec / 1000 : NEVER);
    return pthread_mutex_lock(lock);
}

int wait_for_good(pthread_cond_t *condition, pthread_mutex_t *lock) { return wait_until(condition, lock, 0, NULL); }

int signal_one(pthread_cond_t *condition) {
    notify(condition, 1);
    return 0;
}

int signal_all(pthread_cond_t *condition) {
    clock_notify(condition);
    return 0;
}

static void run_in_turns(void) {
    begin_turn();
    current->run(current->data);
    current->has_ended = true;
    clock_notify(current);
    pass_turn();
}

/* The product does nothing with a handle but join it, so it gets the Thread. */
pthread_t start(G_GNUC_UNUSED const char *name, void *(*run)(void *), void *data) {
    Thread *thread = g_malloc(sizeof(Thread) + STACK_SIZE);
    *thread = (Thread){.stack = thread + 1, STACK_SIZE, .process = current->process, .run = run, .data = data};
    getcontext(&thread->context);
    thread->context.uc_stack = (stack_t){.ss_sp = thread + 1, .ss_size = STACK_SIZE};
    makecontext(&thread->context, run_in_turns, 0);
    g_queue_push_head(&unjoined, thread);
    wake_at(thread, now);
    return (pthread_t)thread;
}

bool try_to_start(pthread_t *thread, const char *name, void *(*run)(void *), void *data) {
    if (now < clock_no_threads_until)
        return false;
    *thread = start(name, run, data);
    return true;
}

int join(pthread_t handle, G_GNUC_UNUSED void **result) {
    g_autofree Thread *thread = (Thread *)handle; /* NOLINT(performance-no-int-to-ptr): see start() */
    while (!thread->has_ended)
        clock_wait(thread, NEVER);
    g_queue_remove(&unjoined, thread);
    return 0;
}
