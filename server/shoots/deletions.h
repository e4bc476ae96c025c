/* What the leader remembers of one shoot's deleting Machines. A restart may lose all of it. */
#pragma once

#include "handlers/reconcile/orphan_facts.h"
#include "server/sync.h"

/* Reference-counted. But for the atomics, only the worker that reconciles the Machine touches it. */
typedef struct {
    atomic_int references;
    Machine *machine; /* as first seen */
    atomic_bool is_orphan, has_vms_at_risk;
    _Atomic Reason reason;

    char *version;     /* the Machine's, at the last reconcile */
    gint64 changed_at; /* monotonic: when that version was first seen */
    gint64 paused_at, blocked_at;
    int record_failures;
    bool record_logged;
    Evictions evictions;
    ReleaseTimes times;
} Deletion;

void deletion_unref(Deletion *deletion);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Deletion, deletion_unref)

/* Zeroed, it is empty. Any thread may use it. */
typedef struct {
    Lock lock;         /* guards table */
    GHashTable *table; /* by the Machine's name */
} Deletions;

/* Returns a reference. `is_new` tells whether this Machine, as against a namesake, was unknown. */
Deletion *deletions_enter(Deletions *deletions, const Machine *machine, bool *is_new);
Deletion *deletions_find(Deletions *deletions, const char *name); /* a reference, or NULL */
bool deletions_remove(Deletions *deletions, const char *name);    /* whether it was there */
bool deletions_are_none(Deletions *deletions);
GPtrArray *deletions_list(Deletions *deletions); /* of references */
void deletions_clear(Deletions *deletions);
