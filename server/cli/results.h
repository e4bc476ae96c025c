/* What a command has done with each Machine or record. As text, each result is printed as soon as it is known. */
#pragma once

#include "server/cli/context.h"
#include "server/config/commands.h"

typedef struct {
    const CliContext *context;
    const char *key; /* of the list, in JSON */
    cJSON *all;
    guint failures;
    GHashTable *told; /* the warnings that were printed before the end */
} Results;

Results results_begin(const CliContext *context, const char *key);
void results_clear(Results *results);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Results, results_clear)

/* Takes `object`, which says in JSON what it is about. `result` is one word; "refused" and "failed" are failures. */
void results_add(Results *results, cJSON *object, const char *name, const char *result, const char *message);

/* Prints the counts, or all as data. */
Outcome results_end(const Results *results);

/* That is so on a terminal, without --yes or --dry-run. */
bool results_need_confirmation(const Results *results);

/* Where that is needed, prints the warnings and the text, and asks whether to go on. Without a yes, it fails. */
bool results_confirm(Results *results, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
