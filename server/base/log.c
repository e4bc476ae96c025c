#include "server/base/log.h"

#include "handlers/base/json_build.h"

#include <stdio.h>

#define MAX_SUBJECT 400
#define MAX_MESSAGE 4000

static LogLevel threshold = LOG_INFO; /* both are set before any thread starts */
static bool as_json;

void log_configure(LogLevel level, bool json) {
    threshold = level;
    as_json = json;
}

const char *log_level_name(LogLevel level) { return (const char *const[]){"debug", "info", "warn", "error"}[level]; }

bool log_enabled(LogLevel level) { return level >= threshold; }

static char *format_line(LogLevel level, const char *subject, const char *reason, const char *message) {
    const char *level_name = log_level_name(level);
    ShortText time = time_format_micro(g_get_real_time());
    if (!as_json)
        return g_strdup_printf("%s %-5s %s %s: %s", time.text, level_name, subject, reason, message);
    g_autoptr(cJSON) line = cJSON_CreateObject();
    json_set_text(line, time.text, "time");
    json_set_text(line, level_name, "level");
    json_set_text(line, subject, "object");
    json_set_text(line, reason, "reason");
    json_set_text(line, message, "msg");
    return cJSON_PrintUnformatted(line);
}

void log_line(LogLevel level, const char *subject, const char *reason, const char *format, ...) {
    if (!log_enabled(level))
        return;
    FORMAT_ARGUMENTS(message, format);
    g_autofree char *safe_subject = text_printable(subject, MAX_SUBJECT);
    g_autofree char *safe_message = text_printable(message, MAX_MESSAGE);
    g_autofree char *line = format_line(level, safe_subject, reason, safe_message);
    fprintf(stderr, "%s\n", line);
}

void log_fault(char **last, const char *subject, const char *reason, const GError *error) {
    log_line(g_strcmp0(*last, error->message) ? LOG_ERROR : LOG_DEBUG, subject, reason, "%s", error->message);
    g_free(*last);
    *last = g_strdup(error->message);
}

void log_recovery(char **last, const char *subject) {
    if (*last)
        log_line(LOG_INFO, subject, "Recovered", "It works again");
    g_clear_pointer(last, g_free);
}
