/* Finds a shoot's records. They lie in the record namespace, or from before there was one in the state namespace. */
#pragma once

#include "server/shoots/access.h"

/* Of Record, from the caches. `index` is one of RECORD_INDEXES. */
GPtrArray *shoot_records_cached(const Shoot *shoot, size_t index, const char *value);

/* All of the shoot's. They are listed if `look` is live, or while a cache is not filled. NULL on failure. */
GPtrArray *shoot_records_list(Shoot *shoot, Look *look, GError **error);

/* That Machine's, or NULL. */
bool shoot_records_get(Shoot *shoot, const Machine *machine, Look *look, Record **record, GError **error);
