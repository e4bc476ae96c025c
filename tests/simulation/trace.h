/* What has happened in an episode: its steps, and how many faults of each kind. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define TALLIES(X)                                                                                                     \
    X(REQUEST_LOST, "lost requests")                                                                                   \
    X(REPLY_LOST, "lost replies")                                                                                      \
    X(ERROR_REPLY, "replies of 409, 429 or 500")                                                                       \
    X(REQUEST_DELAYED, "delayed requests")                                                                             \
    X(WATCH_STALLED, "stalled or silent watches")                                                                      \
    X(WATCH_EXPIRED, "watches that lost events")                                                                       \
    X(OUTAGE, "outages of an API server")                                                                              \
    X(REVIEW_MISSED, "writes that missed a live webhook")                                                              \
    X(CRASH, "crashes")                                                                                                \
    X(FREEZE, "frozen processes")                                                                                      \
    X(CLOCK_SET, "jumps of our wall clock")                                                                            \
    X(NO_THREADS, "times without new threads")                                                                         \
    X(SLOW_SHOOT, "shoots that turned slow, silent or overloaded")                                                     \
    X(TOKEN, "rotated or revoked tokens")                                                                              \
    X(MODE, "changes of a shoot's mode")                                                                               \
    X(HIBERNATION, "hibernations")                                                                                     \
    X(DEPARTURE, "shoots that were deleted or migrated away")                                                          \
    X(MCM_STOPPED, "stops of MCM")                                                                                     \
    X(LOSS, "lost classes and Secrets")                                                                                \
    X(NAME_REUSED, "reused Node names")                                                                                \
    X(RESTORE, "restores")                                                                                             \
    X(MIGRATION, "migrations")                                                                                         \
    X(CLASS_MOVED, "classes moved to another region")                                                                  \
    X(FINALIZER_STRIPPED, "finalizers removed by hand")                                                                \
    X(QUOTA, "full quotas")                                                                                            \
    X(REPOINT, "repoints")                                                                                             \
    X(RELEASE, "releases")                                                                                             \
    X(RECLAIM, "reclaims that the loop began")                                                                         \
    X(RECLAIM_GIVEN_UP, "reclaims that were given up")                                                                 \
    X(RECLAIM_MOVED, "reclaims that a migration or restore brought back")                                              \
    X(RECORD, "records of VMs that outlived their Machines")                                                           \
    X(COLLECTED, "VMs that MCM's collector destroyed")                                                                 \
    X(DISOWNING, "disowned Nodes")                                                                                     \
    X(TIMED_OUT_DRAIN, "drains that timed out")                                                                        \
    X(UNCORDON, "uncordons")                                                                                           \
    X(KEPT_CORDON, "kept cordons")                                                                                     \
    X(TIMED, "timed wakes and uncordons in a healthy shoot")                                                           \
    X(REQUEST, "requests")                                                                                             \
    X(MINUTE, "virtual minutes")

#define TALLY_CONSTANT(id, name) TALLY_##id,
typedef enum { TALLIES(TALLY_CONSTANT) TALLY_COUNT, FIRST_OUTCOME = TALLY_REPOINT /* faults come before it */ } Tallied;

extern gint64 tallies[TALLY_COUNT];
extern bool trace_is_verbose; /* each step is then printed at once */

/* A step that concerns all Machines, and one that concerns only those that it names. */
void trace_event(const char *format, ...) G_GNUC_PRINTF(1, 2);
void trace_detail(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints the events, and the details that have one of the NULL-terminated `names`. */
void trace_print(const char *const *names);
