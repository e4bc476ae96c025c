#include "handlers/base/times.h"

#include <string.h>

#define MAX_DURATION (290.0 * 365 * DAY) /* about what Go's time.Duration holds */

gint64 time_from_json(Json rfc3339) {
    char text[64];
    if (rfc3339.length >= sizeof text || json_decode(rfc3339, text) == 0)
        return 0;
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    if (!time)
        return 0;
    gint64 instant = g_date_time_to_unix(time) * SECOND + g_date_time_get_microsecond(time);
    return MAX(instant, 1); /* a time before 1970 is still a time, and long past */
}

static ShortText format_instant(gint64 instant, const char *format) {
    ShortText out = {""};
    g_autoptr(GDateTime) whole = g_date_time_new_from_unix_utc(instant / SECOND);
    g_autoptr(GDateTime) time = whole ? g_date_time_add(whole, instant % SECOND) : NULL;
    g_autofree char *text = time ? g_date_time_format(time, format) : NULL;
    g_strlcpy(out.text, text ? text : "never", sizeof out.text);
    return out;
}

ShortText time_format(gint64 instant) { return format_instant(instant, "%Y-%m-%dT%H:%M:%SZ"); }

ShortText time_format_micro(gint64 instant) { return format_instant(instant, "%Y-%m-%dT%H:%M:%S.%fZ"); }

/* Takes one number and its unit. Returns a negative value when there is none. */
static double take_term(const char **at, double largest_unit) {
    static const struct {
        const char *name;
        double size;
    } units[] = {{"ns", 0.001}, {"us", 1},     {"µs", 1},   {"μs", 1}, {"ms", MILLISECOND},
                 {"s", SECOND}, {"m", MINUTE}, {"h", HOUR}, {"d", DAY}};
    size_t length = strspn(*at, "0123456789.");
    char *end = NULL;
    double number = g_ascii_strtod(*at, &end);
    if (length == 0 || end != *at + length)
        return -1;
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_str_has_prefix(end, units[i].name) && units[i].size <= largest_unit) {
            *at = end + strlen(units[i].name);
            return number * units[i].size;
        }
    return -1;
}

static bool parse_duration(const char *text, double largest_unit, gint64 *duration, GError **error) {
    const char *at = text + (*text == '+');
    double total = 0;
    if (*text == '-')
        return fail(error, "\"%s\" is negative", text);
    if (!g_str_equal(at, "0"))
        do {
            double term = take_term(&at, largest_unit);
            if (term < 0)
                return fail(error, "\"%s\" is not a duration such as 90s, 10m or 1h30m", text);
            total += term;
        } while (*at);
    if (total > MAX_DURATION)
        return fail(error, "\"%s\" is longer than 290 years", text);
    *duration = (gint64)(total + 0.5);
    return true;
}

bool duration_parse(const char *text, gint64 *duration, GError **error) {
    return parse_duration(text, HOUR, duration, error);
}

bool duration_parse_with_days(const char *text, gint64 *duration, GError **error) {
    return parse_duration(text, DAY, duration, error);
}

ShortText duration_spell(gint64 duration) {
    gint64 seconds = (MIN(duration, (gint64)MAX_DURATION) + SECOND - 1) / SECOND;
    int hour = (int)(seconds / 3600), minute = (int)(seconds / 60 % 60), second = (int)(seconds % 60);
    ShortText out;
    if (hour)
        g_snprintf(out.text, sizeof out.text, "%dh%dm%ds", hour, minute, second);
    else if (minute)
        g_snprintf(out.text, sizeof out.text, "%dm%ds", minute, second);
    else
        g_snprintf(out.text, sizeof out.text, "%ds", second);
    return out;
}

ShortText duration_format(gint64 duration) {
    static const struct {
        gint64 below, major, minor;
        char major_unit, minor_unit;
    } forms[] = {{2 * MINUTE, SECOND, 0, 's', 0},
                 {10 * MINUTE, MINUTE, SECOND, 'm', 's'},
                 {3 * HOUR, MINUTE, 0, 'm', 0},
                 {8 * HOUR, HOUR, MINUTE, 'h', 'm'},
                 {2 * DAY, HOUR, 0, 'h', 0},
                 {8 * DAY, DAY, HOUR, 'd', 'h'},
                 {0, DAY, 0, 'd', 0}};
    size_t i = 0;
    duration = MAX(duration, 0);
    while (forms[i].below && duration >= forms[i].below)
        i++;
    int major = (int)(duration / forms[i].major);
    int minor = forms[i].minor ? (int)(duration % forms[i].major / forms[i].minor) : 0;
    ShortText out;
    if (minor)
        g_snprintf(out.text, sizeof out.text, "%d%c%d%c", major, forms[i].major_unit, minor, forms[i].minor_unit);
    else
        g_snprintf(out.text, sizeof out.text, "%d%c", major, forms[i].major_unit);
    return out;
}
