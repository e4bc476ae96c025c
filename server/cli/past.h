/* A class and its revisions, for `history` and `rollback`. */
#pragma once

#include "handlers/objects/changes.h"
#include "handlers/objects/history.h"
#include "server/cli/output.h"
#include "server/cli/scene.h"

typedef struct {
    Scene scene;
    const char *name;
    MachineClass *class; /* NULL when it is gone */
    GArray *revisions;
    GPtrArray *contents; /* one for each revision; NULL where the snapshot is lost or corrupt */
} Past;

bool past_read(Past *past, const Options *options, GError **error);
void past_clear(Past *past);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Past, past_clear)

const Revision *past_revision(const Past *past, guint index);

/* Fails unless there is a revision of that number, with its content. */
bool past_find(const Past *past, gint64 number, guint *index, GError **error);

/* Whether it is the latest revision, and the class has its content. */
bool past_is_current(const Past *past, guint index);

/* A value in a change, for people. The caller frees it. */
char *past_show(Json value);
