/* What the loop would decide about Machines now, from live objects and the loop's own decision functions. */
#pragma once

#include "handlers/reconcile/orphan.h"
#include "server/clusters.h"

typedef struct {
    Machine *machine;
    Node *node; /* NULL when there is none to be seen */
    bool has_class, is_orphan;
    Plan plan;
    Record *record; /* while it is releasing; else NULL */
    Plan stamps;    /* a stamp or a wake that is still to come */
} Diagnosis;

typedef struct {
    GPtrArray *diagnoses; /* of Diagnosis */
    GPtrArray *released;  /* of Record: those whose Machine is gone */
    GPtrArray *releasing; /* of Record: the others */
    char *target_fault;   /* why the Nodes could not be read */
} Survey;

/* Covers options->machine, or else every Machine. With an orphan, it watches MCM's Lease for a few seconds. */
bool survey_take(Survey *survey, const Clusters *clusters, const Options *options, GError **error);

void survey_clear(Survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)
