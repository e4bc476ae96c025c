/* The flags that decisions depend on. They never change after the start. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define NO_LIMIT G_MAXINT64

typedef struct {
    const char *namespace;       /* "" for all */
    const char *own_namespace;   /* holds our Lease and certificates */
    const char *state_namespace; /* holds snapshots, and records from before there was a record namespace */
    const char *record_namespace;
    bool seed;    /* then each shoot is its own state namespace */
    bool observe; /* --mode. In a seed, each shoot has a mode of its own */
    const char *const *preserve_values;
    const char *mcm_user;
    const char *const *trusted_users;
    const char *mcm_field_manager;
    const char *mcm_lease, *mcm_manager_lease; /* NULL when that half of MCM is assumed to be alive */
    bool orphan_release, reclaim;
    gint64 orphan_grace;
    gint64 orphan_release_limit;
    gint64 orphan_release_limit_total; /* NO_LIMIT for none */
    gint64 history_retention;
    const char *watch_filter; /* NULL for none */
} Policy;
