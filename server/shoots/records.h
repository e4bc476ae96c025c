/* Finds a shoot's records. They lie in the record namespace, or from before there was one in the state namespace. */
#pragma once

#include "server/shoots/client.h"

/* Of Record, from the caches. `index` is one of RECORD_INDEXES. */
GPtrArray *shoot_records_cached(const ShootClient *client, size_t index, const char *value);

/* All of the shoot's. They are listed if `options` is live, or while a cache is not filled. NULL on failure. */
GPtrArray *shoot_records_list(ShootClient *client, ReadOptions options, GError **error);

/* That Machine's, or NULL. */
bool shoot_records_get(ShootClient *client, const Machine *machine, ReadOptions options, Record **record,
                       GError **error);
