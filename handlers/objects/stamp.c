#include "handlers/objects/stamp.h"

#define MAX_STAMP (G_MAXINT64 / 2) /* leaves room to count on */

gint64 stamp_from_json(Json annotation) {
    if (json_type(annotation) != JSON_STRING)
        return 0;
    gint64 stamp = json_integer((Json){annotation.start + 1, annotation.length - 2, NULL});
    return stamp > 0 && stamp < MAX_STAMP ? stamp : 0;
}

gint64 stamp_next(gint64 stamp) { return MAX(stamp, 1) + 1; }

ShortText stamp_wake_value(const char *author, gint64 metadata_generation, const char *current) {
    ShortText value;
    g_snprintf(value.text, sizeof value.text, "%s-%" G_GINT64_FORMAT, author, metadata_generation);
    if (g_str_equal(value.text, current)) /* a migrated Machine counts from 1 again */
        g_strlcat(value.text, "+", sizeof value.text);
    return value;
}
