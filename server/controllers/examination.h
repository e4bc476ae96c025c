/* Drives the decision about a deleting Machine: gathers the facts that it asks for, from the caches where there
 * are some, and reads live what its step rests on. The loop and the commands share it. */
#pragma once

#include "handlers/reconcile/orphan.h"
#include "server/shoots/access.h"

/* One for each Machine and reconcile. The caller sets the first part. */
typedef struct {
    Shoot *shoot;
    const Object *machine;
    OrphanMemory memory;
    bool confirms;            /* false when the caches were filled a moment ago, and no step will be taken */
    bool bookkeeping_aside;   /* see OrphanFacts */
    bool target_is_unseen;    /* the Shoot has no client for a target that the instance has; its Node counts as gone */
    const char *unseen_fault; /* or why the instance cannot read it either */
    GoneMachines *gone;       /* NULL but for the loop */
    McmReport (*ask_about_mcm)(void *data);
    void *data;

    gint64 target_heard_at;  /* monotonic. The target may have been slow, so the Machine is confirmed after this */
    gint64 secrets_asked_at; /* monotonic: of the oldest reading of a Secret that was used; 0 for none */
} Examination;

/* Fills both. If the Machine is gone or MCM has let go of it, the plan is empty and facts->machine is NULL. */
bool examination_decide(Examination *examination, OrphanFacts *facts, Plan *plan, GError **error);
