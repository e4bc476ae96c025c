/* One deleting Machine and all around it. Plays the decisions to their end, doing to the views what the API server
 * would do with each write, and notes every write that breaks a rule which holds in all tables. */
#pragma once

#include "handlers/deletion/orphan.h"
#include "tests/unit/unit.h"

typedef enum {
    DID_NOTE_SECRET = 1 << 0,
    DID_PLACEHOLDER = 1 << 1,
    DID_STAND_IN = 1 << 2,
    DID_REPAIR = 1 << 3,
    DID_WAKE = 1 << 4,
    DID_EXTEND = 1 << 5,
    DID_DISOWN = 1 << 6,
    DID_GRACE = 1 << 7,
    DID_RECORD = 1 << 8,
    DID_CANCEL = 1 << 9,
    DID_CORDON = 1 << 10,
    DID_CLOCK = 1 << 11,
    DID_EVICT = 1 << 12,
    DID_DELETE_NODE = 1 << 13,
    DID_RELEASE = 1 << 14,
} Deed;

typedef enum { PODS_NONE, PODS_EVICTABLE, PODS_GUARDED, PODS_OF_DAEMON_SET, PODS_KINDS } Pods;
typedef enum { TARGET_ANSWERS, TARGET_NONE, TARGET_FAILS, TARGET_KINDS } Target;

typedef struct {
    Policy policy;
    gint64 now;
    Machine machine;
    MachineClass class, stand_in;
    Snapshot snapshot;
    Node node;
    bool has_class, has_stand_in, has_snapshot, has_node, has_other_claimant, recorded;
    bool has_credentials, has_user_data, has_placeholder, terminating;
    bool vm_is_in_use; /* by a Machine that is not deleting */
    bool has_kept_vm;  /* another VM has no Machine, and no class can list it */
    RecordTrigger trigger;
    Target target;
    Pods pods;
    Releases releases;
    McmReport mcm;
    gint64 paused_at, blocked_at;

    unsigned did; /* of Deed */
    gint64 node_deleted_at, extended_to;
    Reason rests_at;
    bool is_orphan, broke_a_rule;
} World;

#define DRAIN_TIMEOUT HOUR
#define DELETED_AT (NOW - 3 * HOUR)

/* A Machine with its class, Secrets, snapshot and Node, and MCM alive. */
World world_new(void);

/* The content of a stand-in, with or without the placeholder in place of its userData. */
const char *world_content(bool with_placeholder);
const char *world_stand_in_name(void);

/* Takes steps, and lets time pass up to each timer, until the Machine is released or `duration` is over. */
void world_play(World *world, gint64 duration);
