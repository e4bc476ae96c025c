/* Instants and durations, all in microseconds. An instant of 0 means "none". */
#pragma once

#include "handlers/base/json.h"
#include "handlers/base/text.h"

#define MILLISECOND ((gint64)G_TIME_SPAN_MILLISECOND)
#define SECOND ((gint64)G_TIME_SPAN_SECOND)
#define MINUTE ((gint64)G_TIME_SPAN_MINUTE)
#define HOUR ((gint64)G_TIME_SPAN_HOUR)
#define DAY ((gint64)G_TIME_SPAN_DAY)

#define MAX_CLOCK_SKEW (5 * MINUTE) /* between us and an API server */

gint64 time_from_json(Json rfc3339);
ShortText time_format(gint64 instant);       /* RFC 3339, whole seconds */
ShortText time_format_micro(gint64 instant); /* six fractional digits, as in a Lease */

/* Go's spelling: 90s, 1h30m, 1.5h. Negative durations are refused. */
bool duration_parse(const char *text, gint64 *duration, GError **error);
bool duration_parse_with_days(const char *text, gint64 *duration, GError **error); /* for people: also 2d12h */

/* As Go prints whole seconds, so that MCM's own updates change nothing: 2h0m5s. Rounds up. */
ShortText duration_spell(gint64 duration);

/* As kubectl prints an age: 45s, 3m20s, 5h, 12d. */
ShortText duration_format(gint64 duration);
