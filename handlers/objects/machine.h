#pragma once

#include "handlers/objects/location.h"
#include "handlers/objects/object.h"

/* What MCM last worked on. In a deletion it keeps its place in the operation's description. */
typedef enum { TASK_OTHER, TASK_CREATE, TASK_DRAIN, TASK_DETACH, TASK_DELETE, TASK_IN_PLACE_DRAIN } McmTask;

typedef struct {
    Object meta;
    const char *class_name, *provider_id, *node_name, *phase;
    const char *unknown_class_kind; /* "" for a MachineClass */
    const char *preserve, *last_applied_preserve;
    const char *last_error;     /* MCM's, while its last operation stands as failed */
    const char *set;            /* the MachineSet that owns it */
    const char *bad_condition;  /* the type of the Node's condition for which MCM takes it for unhealthy */
    const char *bad_conditions; /* all of them, for people, as in "Ready=Unknown (NodeStatusUnknown)" */
    gint64 preserve_expiry, marked_for_deletion_at;
    gint64 drain_timeout; /* without what a wake has added */

    /* What MCM is doing, and how long it allows itself. */
    McmTask task;
    bool vm_is_deleted;     /* as far as the provider has told MCM */
    bool is_never_replaced; /* for ill health; so it is in a pool that is updated in place */
    gint64 task_at, phase_at;
    int max_evict_retries; /* -1 for MCM's own */
    struct {
        gint64 creation, health, in_place_update, drain;
    } mcm_timeouts;

    /* A cache of thousands has no use for these, so only machine_parse_fully sets them. The exception is the last
     * operation of a Machine that may go at any moment, for its record. */
    const char *last_operation; /* a JSON object */
    gint64 paused_at, preserve_set_at;

    /* Our bookkeeping. */
    const char *wake, *class_fingerprint, *class_uid, *original_class, *stand_in_version;
    const char *class_digest, *earlier_fingerprint, *disowned_node, *missing_secret;
    const char *created_fingerprint; /* of the content that made its VM; see created_fingerprint() */
    Location created_location;
    const char *finalizer_removed_by, *release_asked_by;
    gint64 stamp, class_stamp, orphan_since, drain_since, drain_checked_at, detach_since;
    int our_entry;                     /* see metadata_our_entry() */
    guint foreign_size;                /* see annotations_foreign_size() */
    bool has_content, carries_content; /* it has the annotation; and that is what its fingerprint names */
    bool earlier_snapshot_used;
    bool is_reclaim; /* see handlers/reclaim/machine.h. Its `node_name` is "" in place of NO_SUCH_NODE */

    /* What users ask for. */
    bool has_preserve;        /* even an empty one */
    bool when_failed_returns; /* once the value "now" has gone */
    bool reconcile_requested, paused, release_now, force_deletion, force_drain;
} Machine;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, object_unref)

ObjectParser machine_parse, machine_parse_fully;

/* A Machine of a real class, or one that has an owner, is none whatever its labels say. */
bool machine_is_reclaim(const Metadata *metadata, Json spec);

/* Of a Machine, or of those that a template with this spec gives. */
gint64 machine_creation_timeout(Json spec, Json annotations);

/* It has not reached Running yet; and MCM has given that up. */
bool machine_is_starting(const Machine *machine);
bool machine_failed_to_start(const Machine *machine);
bool machine_failed_to_join(const Machine *machine); /* by MCM's last error */

/* The name of its class, also while it has a stand-in. */
const char *machine_own_class(const Machine *machine);

bool machine_names_stand_in(const Machine *machine);

/* Deleting, and held by MCM's finalizer. */
bool machine_awaits_mcm(const Machine *machine);

/* Whether status.lastOperation shows that MCM's deletion is past the VM. */
bool machine_operation_has_deleted_vm(Json operation);

/* Whether that many bytes of annotations fit beside all others; with 0, whether our bookkeeping does. */
bool machine_has_room(const Machine *machine, size_t bytes);

#define MCM_RESYNC (10 * MINUTE)            /* MCM's longest interval between two attempts */
#define MCM_EVICTION_INTERVAL (20 * SECOND) /* after a refused eviction */
