/* A PodDisruptionBudget, as far as it tells why a drain does not move. */
#pragma once

#include "handlers/objects/pod.h"

typedef struct {
    Object meta;
    const char *selector; /* a JSON object */
    gint64 allowed, healthy, desired, expected;
    gint64 spent_at; /* when it last stopped allowing disruptions; 0 when unknown */
    bool lets_unready_go;
} DisruptionBudget;

ObjectParser disruption_budget_parse;

/* Whether the API server would refuse to evict the pod because of it. */
bool disruption_budget_blocks(const DisruptionBudget *budget, const Pod *pod);
