/* Decisions about our own webhook configurations. */
#pragma once

#include "handlers/plan.h"

/* Adds the names under which API servers call the configuration's webhooks. `hosts` frees them. */
void ca_bundle_list_hosts(const WholeObject *configuration, GPtrArray *hosts);

/* Plans the write that gives each webhook `bundle`, unless all have it. */
void ca_bundle_decide(const WholeObject *configuration, const char *bundle, Plan *plan);
