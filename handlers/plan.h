/* What a decision returns: a step, a wait, or the facts that it still needs; and why.
 *
 * A step is one write, and the controller decides again after each. A restart therefore takes the same path as an
 * unbroken run. A zeroed Plan is "settled". */
#pragma once

#include "handlers/objects/machine.h"
#include "handlers/objects/write.h"
#include "handlers/reason.h"

/* What a decision can ask for, in the order in which it is gathered. */
typedef enum {
    FACT_MACHINE,
    FACT_CLASS,
    FACT_STAND_IN,
    FACT_SNAPSHOT,
    FACT_SECRETS,
    FACT_RECORD,
    FACT_NAMESPACE,
    FACT_RECORD_NAMESPACE,
    FACT_NODE,
    FACT_OTHER_CLAIMANT,
    FACT_PODS,
    FACT_RELEASES,
    FACT_VM_CONTENT,
    FACT_VM_USER,
    FACT_OTHER_VMS,
    FACT_MCM,
    FACT_CLUSTER, /* Gardener's, for provisioning */
    FACT_COUNT
} Fact;

#define FACTS(...) ((const Fact[]){__VA_ARGS__, FACT_COUNT})

typedef enum { NOT_READ, READ_CACHED, READ_LIVE } Freshness;

typedef struct {
    Reason reason;
    /* These two are for people. Nothing is done because of them. */
    char *message; /* why; the same for as long as the state lasts, since Events are told apart by it */
    char *next;    /* what happens next, and when; may be NULL */

    Write *write;                /* the step, or NULL */
    gint64 recheck_at;           /* when time alone changes the decision; 0 for never */
    Freshness needs[FACT_COUNT]; /* The plan counts only if its facts were at least this fresh. */
    bool is_orphan;
    bool wakes;           /* the step sets MCM off */
    bool wakes_for_class; /* and does so for a change of the class */
    bool records_release; /* the step is the record */
} Plan;

void plan_clear(Plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

void plan_because(Plan *plan, Reason reason, const char *format, ...) G_GNUC_PRINTF(3, 4);
void plan_next(Plan *plan, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The step may be taken only after these facts have been read live. The second leaves out those not asked for. */
void plan_rests_on(Plan *plan, const Fact *facts);
void plan_rests_on_if_used(Plan *plan, const Fact *facts);

/* Makes `write` the step, in place of any earlier one. Takes it, and returns its body. */
cJSON *plan_step(Plan *plan, Write *write);
void plan_drop_step(Plan *plan);

/* These steps are patches, and return their body. */
cJSON *plan_patch(Plan *plan, const Object *target);
cJSON *plan_add_finalizer(Plan *plan, const Object *target, const char *finalizer);
cJSON *plan_remove_finalizers(Plan *plan, const Object *target, const char *const *finalizers);

/* Takes the loop's entry out of managedFields, where it stays when a write misses the webhook. `place` is from 1. */
void plan_disown_fields(Plan *plan, const Object *target, int place);

/* Makes the step, a patch of `machine`, wake MCM, and counts that in the Machine's stamp. */
void plan_wake(Plan *plan, const Machine *machine);

/* Sets an annotation in a patch; NULL removes it. */
void patch_annotation(cJSON *patch, const char *key, const char *value);

/* For a Machine that has no room for our annotations: takes them out of a patch that does something else too. */
void plan_fit(Plan *plan, const Machine *machine);
