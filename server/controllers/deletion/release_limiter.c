#include "server/controllers/deletion/release_limiter.h"

#include "handlers/deletion/release.h"

typedef struct {
    char *namespace;
    gint64 lapses_at;
    bool awaits_record; /* a worker took it, and the cache has yet to get that record */
} Reservation;

static void reservation_free(void *reservation) {
    g_free(((Reservation *)reservation)->namespace);
    g_free(reservation);
}

static GHashTable *table_of(ReleaseLimiter *limiter) {
    if (!limiter->taken)
        limiter->taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, reservation_free);
    return limiter->taken;
}

static void put(ReleaseLimiter *limiter, const char *machine_uid, const char *namespace, gint64 time,
                bool awaits_record) {
    Reservation reservation = {g_strdup(namespace), time + RELEASE_LIMIT_WINDOW, awaits_record};
    g_hash_table_replace(table_of(limiter), g_strdup(machine_uid), g_memdup2(&reservation, sizeof reservation));
}

static void add(ReleaseCount *count, const Reservation *reservation) {
    count->count++;
    count->first_lapse = MIN(count->first_lapse, reservation->lapses_at);
}

static Releases count_releases(ReleaseLimiter *limiter, const Machine *machine, gint64 now) {
    Releases releases = {.in_namespace.first_lapse = now + RELEASE_LIMIT_WINDOW,
                         .total.first_lapse = now + RELEASE_LIMIT_WINDOW};
    GHashTableIter each;
    g_hash_table_iter_init(&each, table_of(limiter));
    for (void *uid, *value; g_hash_table_iter_next(&each, &uid, &value);) {
        const Reservation *reservation = value;
        if (reservation->lapses_at <= now) {
            g_hash_table_iter_remove(&each);
        } else if (!g_str_equal(uid, machine->meta.uid)) {
            add(&releases.total, reservation);
            if (g_str_equal(reservation->namespace, machine->meta.namespace))
                add(&releases.in_namespace, reservation);
        }
    }
    return releases;
}

Releases release_limiter_count(ReleaseLimiter *limiter, const Machine *machine, gint64 now) {
    HOLD(&limiter->lock);
    return count_releases(limiter, machine, now);
}

bool release_limiter_take(ReleaseLimiter *limiter, const Machine *machine, const Policy *policy, gint64 now) {
    HOLD(&limiter->lock);
    Releases releases = count_releases(limiter, machine, now);
    if (!release_is_within_limits(&releases, policy))
        return false;
    put(limiter, machine->meta.uid, machine->meta.namespace, now, true);
    return true;
}

void release_limiter_give_back(ReleaseLimiter *limiter, const char *machine_uid) {
    HOLD(&limiter->lock);
    const Reservation *reservation = g_hash_table_lookup(table_of(limiter), machine_uid);
    if (reservation && reservation->awaits_record)
        g_hash_table_remove(table_of(limiter), machine_uid);
}

/* The watch can still be telling of a Machine's earlier record while its next one is being written. */
static bool is_superseded(ReleaseLimiter *limiter, const Record *record) {
    const Reservation *reservation = g_hash_table_lookup(table_of(limiter), record->machine_uid);
    return reservation && reservation->awaits_record &&
           record->time + SECOND <= reservation->lapses_at - RELEASE_LIMIT_WINDOW;
}

void release_limiter_note_record(ReleaseLimiter *limiter, const Record *record, gint64 now) {
    HOLD(&limiter->lock);
    if (is_superseded(limiter, record))
        return;
    if (record->trigger == TRIGGER_AUTOMATIC && record->time + RELEASE_LIMIT_WINDOW > now)
        put(limiter, record->machine_uid, record->machine_namespace, record->time, false);
    else
        g_hash_table_remove(table_of(limiter), record->machine_uid);
}

bool release_limiter_forget_record(ReleaseLimiter *limiter, const Record *record) {
    HOLD(&limiter->lock);
    return !is_superseded(limiter, record) && g_hash_table_remove(table_of(limiter), record->machine_uid);
}

void release_limiter_clear(ReleaseLimiter *limiter) { g_clear_pointer(&limiter->taken, g_hash_table_unref); }
