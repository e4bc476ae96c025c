/* What the leader remembers of one shoot's deleting Machines. A restart may lose all of it. */
#pragma once

#include "handlers/deletion/orphan_facts.h"
#include "server/shoots/shoot.h"

/* Reference-counted. But for the atomics, only the worker that reconciles the Machine touches it. */
typedef struct {
    gatomicrefcount references;
    Machine *machine; /* as first seen */
    atomic_bool is_orphan, has_vms_at_risk;
    _Atomic Reason reason;

    char *version;     /* the Machine's, at the last reconcile */
    gint64 changed_at; /* monotonic: when that version was first seen */
    gint64 paused_at, blocked_at;
    gint64 gain_before_drain; /* see steady_time_gain() */
    int record_failures;
    bool record_logged;
    Evictions evictions;
    ReleaseTimes times;
} Deletion;

void deletion_unref(Deletion *deletion);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Deletion, deletion_unref)

/* Any thread may use it. */
typedef struct {
    _Atomic gint64 stand_in_changed_at; /* by steady_time_now() */
    atomic_bool may_have_placeholders;  /* so the sweep has to list Secrets */

    Lock lock;                   /* guards the rest */
    GHashTable *table;           /* of Deletion, by the Machine's name */
    GHashTable *abandoned_nodes; /* UIDs */
} Deletions;

Deletions *deletions_of(Shoot *shoot);

/* Returns a reference. `is_new` tells whether this Machine, as against a namesake, was unknown. */
Deletion *deletions_enter(Shoot *shoot, const Machine *machine, bool *is_new);
Deletion *deletions_find(Shoot *shoot, const char *name); /* a reference, or NULL */
bool deletions_remove(Shoot *shoot, const char *name);    /* whether it was there */
GPtrArray *deletions_list(Shoot *shoot);                  /* of references */
void deletions_forget(Shoot *shoot);

/* Deleting the record of a VM says that the VM may go, although its Node is still there. After a restart, such a Node
 * counts as kept again. */
void deletions_set_abandoned(Shoot *shoot, const Object *node, bool is_abandoned);
bool deletions_is_abandoned(Shoot *shoot, const Object *node);
