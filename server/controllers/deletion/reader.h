/* Reads the facts about one deleting Machine, each as fresh as the decision wants it. */
#pragma once

#include "server/controllers/deletion/release_limiter.h"
#include "server/shoots/gone_machines.h"
#include "server/shoots/shoot.h"

/* The caller sets what it knows, and zeroes the rest. The loop has a `shoot`, and takes steps. A command has none, and
 * has just filled its caches. */
typedef struct {
    ShootClient *client;
    const Object *machine;
    ReleaseLimiter *limiter;

    Shoot *shoot; /* these four are the loop's */
    GoneMachines *gone;
    OrphanMemory memory;
    ReadLog log; /* it lasts for a run of steps. The target may have been slow, so the Machine is read after it */

    McmState mcm;             /* these four are a command's */
    const Record *record;     /* the Machine's, wherever it was found; or NULL */
    bool target_is_unseen;    /* it has no client for a target that the instance has, so the Node counts as gone */
    const char *unseen_fault; /* or why the instance cannot read it either */

    /* In place of the stored one, to ask what would become of a Machine that is yet to be made. */
    const Machine *planned;

    /* The rest lasts for one decision, in which reading the same again sends no request. */
    gint64 began_at; /* monotonic. The age of a read counts from here, so that none expires meanwhile */
    Freshness wanted[FACT_COUNT];
    GError *target_fault;
    GPtrArray *other_vms; /* as the last round has found them */
} FactReader;

/* Fills in one Fact. */
typedef bool GatherFunction(FactReader *reader, OrphanFacts *facts, GError **error);

static inline bool reader_wants_live(const FactReader *reader, Fact fact) { return reader->wanted[fact] == READ_LIVE; }
ReadOptions reader_options(FactReader *reader, Fact fact);

/* shoot_get and shoot_list with those options. */
bool reader_get(FactReader *reader, Fact fact, const Query *query, void *view, GError **error);
GPtrArray *reader_list(FactReader *reader, Fact fact, const Query *query, GError **error);

/* Whether that namespace is known to be deleting. */
bool reader_is_terminating(FactReader *reader, const char *name);
