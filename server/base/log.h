/* One line for each thing that happens, on standard error: which object, why, and a message. */
#pragma once

#include "handlers/objects/object.h"

typedef enum { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR } LogLevel;

void log_configure(LogLevel level, bool json);
const char *log_level_name(LogLevel level);
bool log_enabled(LogLevel level);

/* `subject` and the message may hold any bytes. */
void log_line(LogLevel level, const char *subject, const char *reason, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Logs `error` unless `*last` already holds its message, so that a lasting fault takes one line. */
void log_fault(char **last, const char *subject, const char *reason, const GError *error);
void log_recovery(char **last, const char *subject);
