/* Decisions about a class's history. */
#pragma once

#include "handlers/objects/history.h"
#include "handlers/plan.h"

/* All is borrowed. */
typedef struct {
    const char *namespace, *class_name;
    const char *name;  /* of the ConfigMap that is to hold it */
    GPtrArray *stored; /* of History. A restore or a namesake of the class brings more than one */
    GArray *found;     /* of Revision: the class's snapshots, with which a new history starts */
    GArray *pending;   /* of Revision: what the class has been of late */
    bool in_use;       /* the class or one of its Machines exists */
    gint64 now;
    bool pending_is_present; /* the last is what the class has now */
} HistoryFacts;

/* Whether views that were not parsed fully show that there is nothing to write. It may set the plan's timer. */
bool revisions_are_settled(const HistoryFacts *facts, const Policy *policy, Plan *plan);

void revisions_decide(const HistoryFacts *facts, const Policy *policy, Plan *plan);

/* Several histories of one class as one list. */
GArray *revisions_merge(GPtrArray *histories);

/* Gives a revision that missed the webhook the author and time that `class`, a whole object, has for the fields that
 * differ from the content `before`. It does nothing if the class has moved on. */
void revisions_attribute(Revision *revision, const char *before, Json class, gint64 now);
