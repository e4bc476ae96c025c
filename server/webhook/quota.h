/* How many reviews each shoot has in flight. */
#pragma once

#include "server/base/sync.h"

#define MAX_SHOOT_REVIEWS 16
#define MAX_SHOOT_BODY ((size_t)1024 * 1024) /* two Nodes of fifty times the usual size */

/* Zeroed, none has any. Any thread may use it. */
typedef struct {
    Lock lock; /* guards counts */
    GHashTable *counts;
} Quota;

/* A slot, or NULL at the limit. */
void *quota_take(Quota *quota, const char *namespace);
void quota_return(Quota *quota, void *slot);
void quota_clear(Quota *quota);
