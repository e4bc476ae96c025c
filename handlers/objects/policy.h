/* The flags that decisions depend on. Fixed once the process has started. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *namespace;       /* "" for all */
    const char *state_namespace; /* holds snapshots and records */
    bool observe;
    const char *const *preserve_values;
    const char *mcm_user;
    const char *const *trusted_users;
    const char *mcm_field_manager;
    const char *mcm_lease; /* NULL when MCM is assumed to be alive */
    bool orphan_release;
    gint64 orphan_grace;
    gint64 orphan_release_limit;
    const char *watch_filter; /* NULL for none */
} Policy;
