/* A duration that is accepted is not negative, and can be added to a time and printed. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    gint64 duration;
    if (!duration_parse(text, &duration, NULL))
        return 0;
    gint64 printed;
    g_assert(duration >= 0 && *time_format(20000 * DAY + duration).text);
    g_assert(duration >= 2 * DAY ||
             (duration_parse(duration_format(duration).text, &printed, NULL) && printed <= duration));
    return 0;
}
