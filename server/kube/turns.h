/* Who goes next: lanes in their order, within a lane the shoots in turn, and within a shoot its groups in turn.
 *
 * Each of the three may occupy only so many workers, so one that hangs leaves some for the rest. No locking. */
#pragma once

#include <glib.h>

typedef enum {
    LANE_URGENT,    /* snapshots and preservation */
    LANE_WAKES,     /* one write for each Machine */
    LANE_DELETIONS, /* many requests for each Machine, some of them to the target; and what is in no hurry */
    LANE_COUNT
} Lane;

#define WORKERS_PER_GROUP 3
#define WORKERS_PER_SHOOT 4
#define WORKERS_PER_LANE (2 * WORKERS_PER_SHOOT + 1)

typedef struct {
    Lane lane;
    const char *shoot, *group; /* a namespace, and a class or a controller */
} Place;

typedef struct Turns Turns;
typedef struct Line Line; /* those who wait at one place */

Turns *turns_new(void);
void turns_free(Turns *turns); /* also frees the lines that are still held */

/* A line lasts while somebody holds it, or works on something taken from it. */
Line *turns_hold(Turns *turns, Place place);
void turns_drop(Turns *turns, Line *line);
Lane turns_lane_of(const Line *line);

/* The caller holds the line, and owns the link. */
void turns_join(Line *line, GList *link);
void turns_leave(Line *line, GList *link);

/* The link whose turn it is, or NULL. It occupies a worker of `*line` until turns_finish. */
GList *turns_take(Turns *turns, Line **line);
void turns_finish(Turns *turns, Line *line);
