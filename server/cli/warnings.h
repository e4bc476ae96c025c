/* What a command says beside its answer. Each warning is given once, with the namespaces that it holds for. */
#pragma once

#include "handlers/base/json_build.h"

typedef enum {
    LEVEL_NOTE,
    LEVEL_UNSEEN, /* something cannot be seen */
    LEVEL_FAULT,  /* something is broken */
} WarningLevel;

/* Zeroed, there are none. */
typedef struct {
    GPtrArray *all;
    bool has_warning; /* one above a note, so not all is known to be well */
    bool has_fault;
} Warnings;

/* `namespace` may be NULL. */
void warnings_add(Warnings *warnings, WarningLevel kind, const char *namespace, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Only the first fault for each `subject` is told, since a right that is missing fails many requests. */
void warnings_add_unreadable(Warnings *warnings, const char *subject, const GError *error);

/* To standard error. Leaves out the lines in `told`, a set that may be NULL, which then holds the present ones. */
void warnings_print(const Warnings *warnings, GHashTable *told);

cJSON *warnings_json(const Warnings *warnings);
void warnings_clear(Warnings *warnings);
