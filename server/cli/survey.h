/* The state of Machines now, from live objects, the loop's own decisions and the diagnosis. */
#pragma once

#include "handlers/objects/record.h"
#include "server/cli/clues.h"

typedef struct {
    Machine *machine;
    Node *node; /* NULL when there is none to be seen */
    bool lacks_class, is_orphan;
    Finding finding; /* its reason, whoever gave it */
    Finding besides; /* what is wrong on MCM's side too, while the loop's reason stands */
    bool step_is_due;
    Record *record; /* while it is releasing; else NULL */
    Plan stamps;    /* a stamp or a wake that is still to come */
    const Instance *instance;
    const WatchedLease *mcm; /* NULL when it is assumed to be alive */
} Case;

typedef struct {
    Node *node;
    Finding finding;
} NodeCase;

/* It borrows from the scene, until the next is taken. */
typedef struct {
    GPtrArray *cases;     /* of Case, by namespace and name */
    GPtrArray *nodes;     /* of NodeCase */
    GPtrArray *released;  /* of Record: those whose Machine is gone */
    GPtrArray *releasing; /* of Record: the others */
} Survey;

/* Covers the command's Machine, or else all that its selector takes. Only the Machines are indispensable. */
bool survey_take(Survey *survey, Scene *scene, GError **error);

void survey_clear(Survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)
