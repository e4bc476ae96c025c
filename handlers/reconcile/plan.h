/* What a decision returns: why, and the one step to take now, if any.
 *
 * A step is derived from the objects alone, and the controller decides again after each one. A restart
 * therefore takes the same path as an unbroken run. A zeroed Plan is "settled". */
#pragma once

#include "handlers/objects/machine.h"
#include "handlers/objects/write.h"
#include "handlers/reconcile/reason.h"

typedef struct {
    Reason reason;
    char *message;     /* why; the same for as long as the state lasts, since Events are told apart by it */
    char *next;        /* what happens next, and when; may be NULL */
    gint64 recheck_at; /* when time alone changes the decision; 0 for never */
    GPtrArray *writes; /* of Write, or NULL. Only evictions come several at a time. */
} Plan;

void plan_clear(Plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

void plan_because(Plan *plan, Reason reason, const char *format, ...) G_GNUC_PRINTF(3, 4);
void plan_next(Plan *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Each write holds only if its target is still as the decision saw it. The patches return their body. */
cJSON *plan_patch(Plan *plan, const Object *target);
cJSON *plan_patch_status(Plan *plan, const Object *target);
void plan_create(Plan *plan, Kind kind, const char *namespace, cJSON *object); /* takes `object` */
void plan_delete(Plan *plan, const Object *target);
void plan_evict(Plan *plan, const Object *pod);
void plan_add_finalizer(Plan *plan, const Object *target, const char *finalizer);
void plan_remove_finalizers(Plan *plan, const Object *target, const char *const *finalizers);

/* Sets an annotation in a patch; NULL removes it. */
void patch_annotation(cJSON *patch, const char *key, const char *value);

/* Makes a patch of `machine` wake MCM, and counts that in the Machine's stamp. */
void patch_wake(cJSON *patch, const Machine *machine);
