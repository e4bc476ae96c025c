#include "server/controllers/class/tracker.h"

#include "handlers/class/class.h"
#include "handlers/class/revisions.h"

#define LOSS_KEPT (RESYNC_PERIOD / 2) /* in any case, since the Machines' watch can lag behind the classes' */

typedef struct {
    MachineClass *class;
    bool is_saved;
} PendingRevision;

/* Times are monotonic. */
typedef struct {
    GArray *pending; /* of PendingRevision, the oldest first */
    PublishedRevision published;
    bool was_observing; /* when it was published, so the write of its snapshot was skipped */
    MachineClass *lost; /* kept in every mode, since a Machine may name no fingerprint, or one that has no snapshot */
    gint64 lost_at;
    gint64 next_allowed_at; /* see class_pace() */
    bool has_waited;        /* since its changes were last all followed at once */
} Entry;

typedef struct {
    Lock lock;           /* guards entries. The caches may be read under it */
    GHashTable *entries; /* by the class's name */
} ClassTracker;

static void pending_clear(void *pending) { object_unref(((PendingRevision *)pending)->class); }

static void entry_free(void *data) {
    Entry *entry = data;
    g_array_unref(entry->pending);
    published_revision_clear(&entry->published);
    object_unref(entry->lost);
    g_free(entry);
}

static void tracker_clear(void *tracker) { g_hash_table_unref(((ClassTracker *)tracker)->entries); }

static void tracker_init(void *tracker) {
    ((ClassTracker *)tracker)->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
}

static bool tracker_is_empty(void *data) {
    ClassTracker *tracker = data;
    HOLD(&tracker->lock);
    return !g_hash_table_size(tracker->entries);
}

static const ShootDataType TRACKER = {sizeof(ClassTracker), tracker_init, tracker_clear, tracker_is_empty};

/* Declares `tracker`, and holds its lock until the end of the block. */
#define HOLD_TRACKER(shoot)                                                                                            \
    ClassTracker *tracker = shoot_data(shoot, &TRACKER);                                                               \
    HOLD(&tracker->lock)

/* An entry with nothing in it goes at the next prune. */
static Entry *entry_for(ClassTracker *tracker, const char *name) {
    Entry *entry = g_hash_table_lookup(tracker->entries, name);
    if (!entry) {
        entry = NEW(Entry, .pending = g_array_new(false, false, sizeof(PendingRevision)));
        g_array_set_clear_func(entry->pending, pending_clear);
        g_hash_table_insert(tracker->entries, g_strdup(name), entry);
    }
    return entry;
}

static PendingRevision *pending_at(const Entry *entry, guint index) {
    return &g_array_index(entry->pending, PendingRevision, index);
}

/* The history takes them in order, so one that is saved behind one that is not does not count yet. */
static guint count_saved(const Entry *entry) {
    guint count = 0;
    while (count < entry->pending->len && pending_at(entry, count)->is_saved)
        count++;
    return count;
}

static GPtrArray *collect(const Entry *entry, guint from, guint to) {
    GPtrArray *classes = views_new();
    for (guint i = from; i < to; i++)
        g_ptr_array_add(classes, object_ref(pending_at(entry, i)->class));
    return classes;
}

static bool has_content(const MachineClass *class, const char *fingerprint) {
    return class && g_str_equal(class->fingerprint.hex, fingerprint);
}

static bool has_snapshot(const ShootClient *client, const MachineClass *class) {
    g_autofree char *name = snapshot_name(client->namespace, class->fingerprint.hex);
    g_autoptr(Snapshot) snapshot = store_get(client->caches->snapshots, client->policy.state_namespace, name);
    return snapshot != NULL;
}

/* Keeps the latest `kept`, those that the history can still take, and those that a Machine needs. */
static void trim(Entry *entry, const Caches *caches, guint kept) {
    guint count = entry->pending->len, saved = count_saved(entry);
    for (guint i = count - MIN(kept, count); i-- > 0;)
        if (i < saved ? i + MAX_REVISIONS < count : !caches_have_machine_with(caches, pending_at(entry, i)->class))
            g_array_remove_index(entry->pending, i);
}

static void add_pending(Entry *entry, const Caches *caches, const MachineClass *class) {
    guint count = entry->pending->len;
    if (!class || class->stand_in ||
        (count && has_content(pending_at(entry, count - 1)->class, class->fingerprint.hex)))
        return;
    g_array_append_vals(entry->pending, &(PendingRevision){object_ref(class), false}, 1);
    trim(entry, caches, MAX_REVISIONS);
}

/* A replica that does not lead stamps Machines too, and may be the next leader. It keeps only what would be lost. */
bool class_tracker_see(Shoot *shoot, const MachineClass *old, const MachineClass *now, bool leads) {
    HOLD_TRACKER(shoot);
    Entry *entry = entry_for(tracker, (now ? now : old)->meta.name);
    if (!now && !old->stand_in) {
        object_unref(entry->lost);
        entry->lost = object_ref(old);
        entry->lost_at = g_get_monotonic_time();
    }
    if (old && (leads || !has_snapshot(&shoot->client, old)))
        add_pending(entry, shoot->client.caches, old);
    if (leads)
        add_pending(entry, shoot->client.caches, now);
    return entry->pending->len;
}

typedef enum { SAVE_DONE, SAVE_IMPOSSIBLE, SAVE_FAILED } Save;

/* On a seed we have the right in any mode, and such a Machine was stamped while the shoot was enforced. */
static bool apply_save(Work *work, const MachineClass *class, const Plan *plan, GError **error) {
    if (plan->write && work->client->policy.seed && work->shoot->mode == MODE_OBSERVE &&
        caches_have_machine_with(work->client->caches, class))
        return work_take_step(work, &class->meta, plan, error);
    return work_apply(work, &class->meta, plan, error);
}

static Save save(Work *work, const MachineClass *class, GError **error) {
    ShootClient *client = work->client;
    g_autoptr(Snapshot) snapshot = NULL;
    if (!shoot_recall_snapshot(client, class->fingerprint.hex, &snapshot, *error ? NULL : error))
        return SAVE_FAILED;
    if (snapshot && store_is_filled(client->caches->snapshots) && !has_snapshot(client, class))
        work_again_in(work, LIVE_READS_KEPT); /* the cache lags, or the snapshot has come and gone there */
    if (snapshot && snapshot->state == SNAPSHOT_SOUND)
        return SAVE_DONE;

    g_auto(Plan) plan = {0};
    g_autoptr(GError) failure = NULL;
    class_decide_snapshot(class, snapshot, &client->policy, &plan);
    if (apply_save(work, class, &plan, &failure))
        return plan.write ? SAVE_DONE : SAVE_IMPOSSIBLE;
    if (kube_error_is(failure, KUBE_ERROR_EXISTS)) /* for a class with the same content, or by a restore */
        return SAVE_DONE;
    bool terminating = kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING);
    if (kube_error_is_refusal(failure))
        work_report(work, &class->meta, terminating ? REASON_NAMESPACE_TERMINATING : REASON_REQUEST_FAILED,
                    failure->message);
    if (!terminating && !*error)
        *error = g_steal_pointer(&failure);
    return terminating ? SAVE_IMPOSSIBLE : SAVE_FAILED;
}

void class_tracker_publish(Shoot *shoot, const char *name, PublishedRevision published) {
    HOLD_TRACKER(shoot);
    Entry *entry = entry_for(tracker, name);
    object_ref(published.class);
    published_revision_clear(&entry->published);
    entry->published = published;
    entry->was_observing = shoot_observes(shoot);
}

static GPtrArray *list_unsaved(Shoot *shoot, const char *name) {
    HOLD_TRACKER(shoot);
    const Entry *entry = entry_for(tracker, name);
    return collect(entry, count_saved(entry), entry->pending->len);
}

static void note_saved(Shoot *shoot, const char *name, const char *fingerprint) {
    HOLD_TRACKER(shoot);
    const Entry *entry = entry_for(tracker, name);
    for (guint i = 0; i < entry->pending->len; i++)
        pending_at(entry, i)->is_saved |= has_content(pending_at(entry, i)->class, fingerprint);
}

PublishedRevision class_tracker_save_and_publish(Work *work, MachineClass *class, GError **error) {
    Save outcome = save(work, class, error);
    PublishedRevision published = {.class = class, .is_unsaved = outcome != SAVE_DONE};
    class_tracker_publish(work->shoot, work->name, published);
    if (outcome != SAVE_FAILED)
        note_saved(work->shoot, work->name, class->fingerprint.hex);
    return published;
}

void class_tracker_save(Work *work, const MachineClass *published, bool only_in_use, GError **error) {
    EACH_OF (const MachineClass, class, list_unsaved(work->shoot, work->name)) {
        bool is_due = only_in_use ? caches_have_machine_with(work->client->caches, class)
                                  : !has_content(published, class->fingerprint.hex);
        if (is_due && save(work, class, error) != SAVE_FAILED)
            note_saved(work->shoot, work->name, class->fingerprint.hex);
    }
}

/* The class may have gone while this replica did not lead, or while the shoot only observed. */
void class_tracker_save_lost(Work *work, GError **error) {
    class_tracker_publish(work->shoot, work->name, (PublishedRevision){0});
    class_tracker_save(work, NULL, false, error);
    g_autoptr(MachineClass) lost = class_tracker_lost(work->shoot, work->name);
    if (lost && !*error && caches_have_machine_with(work->client->caches, lost))
        save(work, lost, error);
}

/* Of a restless class, only the latest content counts, and those that Machines have. */
gint64 class_tracker_pace(Shoot *shoot, const char *name, bool *begins) {
    gint64 now = g_get_monotonic_time();
    HOLD_TRACKER(shoot);
    Entry *entry = entry_for(tracker, name);
    entry->has_waited &= entry->next_allowed_at > now;
    gint64 wait = class_pace(&entry->next_allowed_at, now);
    *begins = wait && !entry->has_waited;
    entry->has_waited |= wait > 0;
    if (!wait && entry->has_waited) /* no sooner: a Machine reaches the cache a moment after it was stamped */
        trim(entry, shoot->client.caches, 1);
    return wait;
}

PublishedRevision class_tracker_published(Shoot *shoot, const char *name, const MachineClass *class) {
    HOLD_TRACKER(shoot);
    const Entry *entry = entry_for(tracker, class ? class->meta.name : name);
    if (!class)
        return (PublishedRevision){.lost = object_ref(entry->lost)};
    const MachineClass *published = entry->published.class;
    if (!published || !g_str_equal(published->meta.uid, class->meta.uid) ||
        (entry->was_observing && !shoot_observes(shoot)))
        return (PublishedRevision){0};
    object_ref(published);
    return entry->published;
}

MachineClass *class_tracker_lost(Shoot *shoot, const char *name) {
    return class_tracker_published(shoot, name, NULL).lost;
}

MachineClass *class_tracker_find(Shoot *shoot, const Machine *machine) {
    HOLD_TRACKER(shoot);
    const Entry *entry = entry_for(tracker, machine_own_class(machine));
    for (guint i = 0; i < entry->pending->len; i++)
        if (has_content(pending_at(entry, i)->class, machine->class_fingerprint))
            return object_ref(pending_at(entry, i)->class);
    return !*machine->class_fingerprint || has_content(entry->lost, machine->class_fingerprint)
               ? object_ref(entry->lost)
               : NULL;
}

GPtrArray *class_tracker_pending(Shoot *shoot) {
    GPtrArray *classes = views_new();
    HOLD_TRACKER(shoot);
    EACH_IN_TABLE (const Entry, entry, tracker->entries)
        g_ptr_array_extend_and_steal(classes, collect(entry, 0, entry->pending->len));
    return classes;
}

/* With nothing pending, as when a term begins, that is the published revision, unless the class has moved on from it.
 */
GPtrArray *class_tracker_for_history(Shoot *shoot, const char *name, const MachineClass *class) {
    g_auto(PublishedRevision) published = class_tracker_published(shoot, name, class);
    HOLD_TRACKER(shoot);
    const Entry *entry = entry_for(tracker, name);
    GPtrArray *revisions = collect(entry, 0, count_saved(entry));
    if (!entry->pending->len && class && has_content(published.class, class->fingerprint.hex))
        g_ptr_array_add(revisions, object_ref(published.class));
    return revisions;
}

void class_tracker_forget(Shoot *shoot, const char *name, GPtrArray *revisions) {
    HOLD_TRACKER(shoot);
    const Entry *entry = entry_for(tracker, name);
    for (guint i = entry->pending->len; i-- > 0;)
        if (g_ptr_array_find(revisions, pending_at(entry, i)->class, NULL))
            g_array_remove_index(entry->pending, i);
}

GPtrArray *class_tracker_all_lost(Shoot *shoot) {
    GPtrArray *classes = views_new();
    HOLD_TRACKER(shoot);
    EACH_IN_TABLE (const Entry, entry, tracker->entries)
        if (entry->lost)
            g_ptr_array_add(classes, object_ref(entry->lost));
    return classes;
}

void class_tracker_add_pending(Shoot *shoot, const MachineClass *class) {
    HOLD_TRACKER(shoot);
    add_pending(entry_for(tracker, class->meta.name), shoot->client.caches, class);
}

bool class_tracker_add_lost(Shoot *shoot, const MachineClass *lost) {
    HOLD_TRACKER(shoot);
    Entry *entry = entry_for(tracker, lost->meta.name);
    if (entry->lost)
        return false;
    entry->lost = object_ref(lost);
    return true;
}

/* Returns one of its states if the leader has work with it. */
static MachineClass *prune(Entry *entry, const ShootClient *client, bool leads, gint64 now) {
    const Caches *caches = client->caches;
    for (guint i = entry->pending->len; !leads && i-- > 0;)
        if (has_snapshot(client, pending_at(entry, i)->class) ||
            !caches_have_machine_with(caches, pending_at(entry, i)->class))
            g_array_remove_index(entry->pending, i);
    MachineClass *lost = entry->lost;
    if (lost && caches_have_machine_of(caches, lost))
        return lost;
    if (entry->lost_at < now - LOSS_KEPT)
        g_clear_pointer(&entry->lost, object_unref);
    return entry->pending->len ? pending_at(entry, 0)->class : NULL;
}

GPtrArray *class_tracker_prune(Shoot *shoot, bool leads) {
    GPtrArray *due = views_new();
    gint64 now = g_get_monotonic_time();
    HOLD_TRACKER(shoot);
    GHashTableIter each;
    g_hash_table_iter_init(&each, tracker->entries);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        Entry *entry = value;
        const MachineClass *class = prune(entry, &shoot->client, leads, now);
        if (class)
            g_ptr_array_add(due, object_ref(class));
        else if (!entry->published.class && !entry->lost && entry->next_allowed_at < now)
            g_hash_table_iter_remove(&each);
    }
    return due;
}

void class_tracker_begin_term(Shoot *shoot) {
    HOLD_TRACKER(shoot);
    EACH_IN_TABLE (Entry, entry, tracker->entries)
        published_revision_clear(&entry->published);
}
