/* A class and its revisions, for `history` and `rollback`. */
#pragma once

#include "handlers/objects/changes.h"
#include "handlers/objects/history.h"
#include "server/cli/context.h"
#include "server/cli/output.h"

typedef struct {
    CliContext context;
    const char *name;
    MachineClass *class; /* NULL when it is gone */
    GArray *revisions;
    GPtrArray *contents; /* one for each revision; NULL where the snapshot is lost or corrupt */
} ClassHistory;

bool class_history_read(ClassHistory *history, const Options *options, GError **error);
void class_history_clear(ClassHistory *history);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ClassHistory, class_history_clear)

const Revision *class_history_revision(const ClassHistory *history, guint index);

/* Fails unless there is a revision of that number, with its content. */
bool class_history_find(const ClassHistory *history, gint64 number, guint *index, GError **error);

/* Whether it is the latest revision, and the class has its content. */
bool class_history_is_current(const ClassHistory *history, guint index);

/* A value in a change, for people. The caller frees it. */
char *class_history_show(Json value);

cJSON *class_history_changes_json(const GArray *changes); /* of Change */
void class_history_print_changes(GArray *changes, const char *before_heading, const char *after_heading);
