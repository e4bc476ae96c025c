/* What a command says beside its answer. Each remark is made once, with the namespaces that it holds for. */
#pragma once

#include "handlers/objects/json_build.h"

typedef enum {
    REMARK_NOTE,
    REMARK_WARNING, /* something is broken or cannot be seen, so not all is well */
} RemarkKind;

/* Zeroed, there are none. */
typedef struct {
    GPtrArray *all;
    bool has_warning;
} Remarks;

/* `namespace` may be NULL. */
void remarks_add(Remarks *remarks, RemarkKind kind, const char *namespace, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* Only the first fault for each `subject` is told, since a right that is missing fails many requests. */
void remarks_add_gap(Remarks *remarks, const char *subject, const GError *error);

/* To standard error. Leaves out the lines in `told`, a set that may be NULL, which then holds the present ones. */
void remarks_print(const Remarks *remarks, GHashTable *told);

cJSON *remarks_json(const Remarks *remarks);
void remarks_clear(Remarks *remarks);
