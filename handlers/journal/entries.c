#include "handlers/journal/entries.h"

#include "handlers/diagnosis/provider_error.h"

#include <string.h>

#define MAX_TEXT 400

typedef enum {
    END_FAILED_TO_START,
    END_UNHEALTHY,
    END_RECLAIM,
    END_MIGRATED,
    END_POOL_DELETED,
    END_ROLLED_OUT,
    END_SCALED_DOWN,
    END_DELETED
} End;

static const struct {
    const char *reason, *sentence;
} ENDS[] = {
    [END_FAILED_TO_START] = {"FailedToStart", "It never reached Running, and MCM had given it up."},
    [END_UNHEALTHY] = {"Unhealthy", "Its Node was unhealthy or missing, and MCM had given it up."},
    [END_RECLAIM] = {"Reclaim", "It was made only so that MCM deletes the VM of a record."},
    [END_MIGRATED] = {"Migrated", "Its shoot moved to another seed, where the VM lives on."},
    [END_POOL_DELETED] = {"PoolDeleted", "Its pool was being deleted."},
    [END_ROLLED_OUT] = {"RolledOut", "Its pool was rolling to a newer template."},
    [END_SCALED_DOWN] = {"ScaledDown", "Its pool was scaled down."},
    [END_DELETED] = {"Deleted", "It was deleted, and no cause is known. The API server's audit log says by whom."},
};

const char *journal_explain_end(const char *reason) {
    for (size_t i = 0; i < G_N_ELEMENTS(ENDS); i++)
        if (g_str_equal(ENDS[i].reason, reason))
            return ENDS[i].sentence;
    return "";
}

static bool begins_to_fail(const Machine *old, const Machine *now) {
    return now->meta.deleted_at && *now->last_error && now->task >= TASK_DRAIN && now->task <= TASK_DELETE &&
           (!*old->last_error || DIFFERS(task));
}

bool journal_concerns(const Machine *old, const Machine *now) {
    return !now || (now->meta.deleted_at && !old->meta.deleted_at) || begins_to_fail(old, now);
}

/* After a gap in the watch, the pool has moved on, and no longer shows why the deletion began. */
static bool saw_deletion_begin(const EndFacts *facts) {
    return facts->now ? !g_str_equal(facts->now->phase, "Terminating")
                      : !object_has_finalizer(&facts->old->meta, FINALIZER_MCM);
}

/* `alive` is its last known state before the deletion, or NULL. */
static End find_end(const EndFacts *facts, const Machine *alive) {
    const MachineGroup *set = facts->set;
    const Machine *latest = facts->now ? facts->now : facts->old;
    if (latest->is_reclaim)
        return END_RECLAIM;
    if (facts->is_migrating && !latest->vm_is_deleted && !machine_awaits_mcm(latest))
        return END_MIGRATED;
    if (!alive)
        return END_DELETED;
    if (g_str_equal(alive->phase, "Failed"))
        return machine_failed_to_start(alive) ? END_FAILED_TO_START : END_UNHEALTHY;
    if ((set && set->meta.deleted_at) || (facts->deployment && facts->deployment->meta.deleted_at))
        return END_POOL_DELETED;
    if (alive->marked_for_deletion_at || (facts->node && facts->node->scale_down_since))
        return END_SCALED_DOWN;
    if (!set || !saw_deletion_begin(facts) || facts->others_in_set < set->replicas)
        return END_DELETED;
    return facts->has_newer_set ? END_ROLLED_OUT : END_SCALED_DOWN;
}

static void set_text(cJSON *object, const char *key, const char *text) {
    g_autofree char *printable = text_printable(text, MAX_TEXT);
    if (*printable)
        json_set_text(object, printable, key);
}

static void set_time(cJSON *object, const char *key, gint64 instant) {
    set_text(object, key, instant ? time_format(instant).text : "");
}

static void set_error(cJSON *object, const char *key, const Machine *machine) {
    g_autofree char *error = *machine->last_error ? provider_error_text(machine) : NULL;
    set_text(object, key, error ? error : "");
}

static cJSON *begin_entry(const char *type, const Object *about, const char *pool, gint64 time) {
    cJSON *object = cJSON_CreateObject();
    set_text(object, "type", type);
    set_time(object, "time", time);
    json_set_text(object, about->name, "name");
    set_text(object, "uid", about->uid);
    set_text(object, "pool", pool);
    return object;
}

static const Machine *last_state_alive(const EndFacts *facts) {
    if (facts->old->meta.deleted_at)
        return NULL;
    return facts->now && saw_deletion_begin(facts) ? facts->now : facts->old;
}

JournalEntry *journal_entry_of_end(const EndFacts *facts) {
    const Machine *machine = facts->now ? facts->now : facts->old, *alive = last_state_alive(facts);
    const char *pool = facts->set && *facts->set->deployment ? facts->set->deployment : machine->set;
    End end = find_end(facts, alive);
    g_autoptr(cJSON) object = begin_entry("machine", &machine->meta, pool, facts->time);
    set_text(object, "reason", ENDS[end].reason);
    set_text(object, "class", machine_own_class(machine));
    set_text(object, "providerID", machine->provider_id);
    set_text(object, "node", *machine->node_name ? machine->node_name : machine->disowned_node);
    set_time(object, "created", machine->meta.created_at);
    set_time(object, "deleted", machine->meta.deleted_at);
    set_time(object, "gone", facts->now ? 0 : facts->time);
    if (alive) {
        set_text(object, "phase", alive->phase);
        set_text(object, "conditions", alive->bad_conditions);
        set_error(object, "error", alive);
    }
    if (facts->now && begins_to_fail(facts->old, facts->now))
        set_error(object, "deletionError", facts->now);
    bool was_in_trouble = alive && (*alive->last_error || g_strv_contains(KEYS("Failed", "Unknown"), alive->phase));
    if (was_in_trouble || *machine->original_class || machine->orphan_since || machine->release_now)
        json_set(object, cJSON_CreateTrue(), "failure");
    return journal_entry_new(object);
}

/* Those that decide what becomes of a VM. */
static bool tells_of_failure(Reason reason) {
    return reason == REASON_REPOINTED || reason == REASON_RELEASED || reason == REASON_VM_RECORDED ||
           reason == REASON_RECORD_REMOVED || reason == REASON_RECLAIM_FAILED || reason == REASON_RECLAIMED;
}

bool journal_takes_step(Reason reason) {
    switch (reason) {
    case REASON_CLASS_CHANGED: /* one MachinesWoken stands for all Machines of the class */
    case REASON_STAMPED:
    case REASON_FIELDS_DISOWNED:
    case REASON_CONTENT_CARRIED:
    case REASON_CONTENT_DROPPED:
    case REASON_SECRET_NOTED:
    case REASON_DRAIN_CHECKED:
    case REASON_SNAPSHOT_SAVED:
    case REASON_SNAPSHOT_REMOVED:
    case REASON_HISTORY_SAVED:
    case REASON_HISTORY_REMOVED: return false;
    default: return true;
    }
}

JournalEntry *journal_entry_of_action(const ActionFacts *facts) {
    g_autoptr(cJSON) object = begin_entry("action", facts->about, facts->pool, facts->time);
    set_text(object, "kind", facts->kind);
    set_text(object, "reason", reason_name(facts->reason));
    set_text(object, "message", facts->message);
    if (tells_of_failure(facts->reason))
        json_set(object, cJSON_CreateTrue(), "failure");
    return journal_entry_new(object);
}
