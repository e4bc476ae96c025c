/* What the decisions about a Machine that is deleting, and has MCM's finalizer, know. */
#pragma once

#include "handlers/class/published_revision.h"
#include "handlers/deletion/evictions.h"
#include "handlers/objects/class_secrets.h"
#include "handlers/objects/history.h"
#include "handlers/objects/lease.h"
#include "handlers/objects/node.h"
#include "handlers/objects/record.h"
#include "handlers/objects/snapshot.h"
#include "handlers/plan.h"

/* The automatic releases of the last hour, and when the first of them stops counting. */
typedef struct {
    gint64 count, first_lapse;
} ReleaseCount;

typedef struct {
    ReleaseCount in_namespace, total;
} Releases;

/* The times that a Machine with full annotations cannot note on itself. */
typedef struct {
    gint64 orphan_since, drain_since, drain_checked_at, detach_since;
} ReleaseTimes;

/* What only a running loop knows. Zeroed, it is what a restart leaves, and errs towards waiting. */
typedef struct {
    gint64 paused_at;           /* when the Machine was last seen paused */
    gint64 blocked_at;          /* when we were last unable or not allowed to evict */
    gint64 clock_gain;          /* by how much our clock has been put forward during the drain */
    gint64 stand_in_changed_at; /* when one of the shoot's stand-ins or placeholders last did */
    bool record_logged;         /* an operator's record went to the log instead of a ConfigMap */
    const Evictions *evictions;
    ReleaseTimes times;
} OrphanMemory;

/* The struct owns its objects. A NULL one does not exist, or has not been asked for. */
typedef struct {
    Freshness known[FACT_COUNT]; /* the Machine and its class always are */
    gint64 now;
    bool has_target;
    bool bookkeeping_aside; /* nobody will write it, so it must not hide the steps behind it */
    OrphanMemory memory;

    Machine *machine;
    Machine *stored_machine; /* of which `machine` is a copy with the times from memory, or NULL */
    MachineClass *class;     /* the one that the Machine names now */
    PublishedRevision published;
    MachineClass *stand_in;  /* the one that the Machine has or would get */
    ShortText stand_in_name; /* "" when there can be none */

    /* Each with its content, from wherever that was found. The last two are sound, and are read only if needed. */
    Snapshot *snapshot, *earlier, *created;
    char *substitute;  /* what the stand-in gets in place of the latest content */
    bool uses_earlier; /* the latest content is lost */
    History *history;  /* of a class whose content the Machine does not name */

    ClassSecrets secrets; /* of orphan_facts_content() */
    bool credentials_gone, user_data_gone, placeholder_exists;
    char *lent_secret; /* another class's, to serve in place of the lost userData Secret */
    Record *record;
    bool namespace_terminating, record_namespace_terminating;

    char *target_fault;      /* why the Node or its pods cannot be read */
    bool target_refused;     /* it has answered that we may not */
    Node *node;              /* the one that the label names; without a label, one that names this Machine or its VM */
    bool has_other_claimant; /* another Machine names that Node */
    GPtrArray *pods;         /* of Pod */

    Releases releases;          /* but for this Machine's */
    Snapshot *vm_content;       /* for a record; see content_of_vm() */
    Machine *vm_user;           /* another Machine that is not deleting, and has the same providerID */
    GPtrArray *other_vms;       /* the records, Nodes and gone Machines of VMs that a new stand-in would put at risk */
    bool other_vms_are_unknown; /* the Nodes cannot be read */
    McmReport mcm;
} OrphanFacts;

void orphan_facts_clear(OrphanFacts *facts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OrphanFacts, orphan_facts_clear)

/* Asks for facts. While this is true, the decision has to return. */
bool orphan_facts_lack(const OrphanFacts *facts, const Fact *wanted, Plan *plan);

/* Gives a Machine that has no room for our annotations the times from memory. */
void orphan_facts_recall_times(OrphanFacts *facts, const ReleaseTimes *times);

/* If the step only notes times on such a Machine, this notes them in `times` instead, and returns true. */
bool orphan_facts_remember_times(const OrphanFacts *facts, const Plan *plan, ReleaseTimes *times);

/* The class's content that MCM has, or would get in a stand-in. NULL when there is none. */
const char *orphan_facts_content(const OrphanFacts *facts);
