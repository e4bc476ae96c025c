/* Fills OrphanFacts for an examination. */
#pragma once

#include "server/controllers/examination.h"

/* What one decision has asked for so far. Gathering the same again sends no request. */
typedef struct {
    Examination *examination;
    gint64 began_at; /* monotonic; the age of readings counts from here, so that none expires meanwhile */
    FactSet wanted, live;
    GError *target_fault;
    FactSet unreadable;   /* facts that can be done without, and that failed */
    bool requested;       /* out: a request was sent, so the caches may have moved on since they were read */
    GPtrArray *other_vms; /* as the last round has found them */
} Gathering;

bool gather_facts(Gathering *gathering, OrphanFacts *facts, GError **error);

/* The rest is for the parts, each of which gathers one Fact. */
typedef bool GatherPart(Gathering *gathering, Shoot *shoot, OrphanFacts *facts, GError **error);

/* Like shoot_get and shoot_list, and as fresh as `fact` has to be. */
bool gathering_get(Gathering *gathering, Fact fact, const Query *query, void *view, GError **error);
GPtrArray *gathering_list(Gathering *gathering, Fact fact, const Query *query, GError **error);
Look gathering_look(const Gathering *gathering, Fact fact);

/* Whether that namespace is known to be deleting. */
bool gathering_is_terminating(Gathering *gathering, Fact fact, const char *name);
