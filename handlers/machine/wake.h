/* Decides when a Machine is woken for its class, and mends the stamps that the webhook missed. */
#pragma once

#include "handlers/class/published_revision.h"
#include "handlers/plan.h"

/* The stamp of `class` that `machine` was last woken for; 0 if it has seen only an earlier namesake. */
gint64 wake_last_seen(const Machine *machine, const MachineClass *class);

void wake_decide(const Machine *machine, bool has_class, const PublishedRevision *published, Plan *plan);
