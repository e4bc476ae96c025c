/* A class's last revisions, in a ConfigMap. Their content is in the snapshots. */
#pragma once

#include "handlers/base/json_build.h"
#include "handlers/objects/machine_class.h"

#define HISTORY_SELECTOR LABEL_RECORD "=" RECORD_HISTORY
#define MAX_REVISIONS 10
#define MAX_REVISION_NUMBER G_MAXINT32

/* Where a revision's author and time come from. */
typedef enum {
    SOURCE_WEBHOOK,
    SOURCE_MANAGED_FIELDS, /* the write missed the webhook, or came before it */
    SOURCE_SNAPSHOT,       /* nothing is known but the content, and when that was saved */
} RevisionSource;

typedef struct {
    gint64 number, time;
    Hash fingerprint;
    RevisionSource source;
    char user[MAX_AUTHOR], manager[MAX_AUTHOR];
} Revision;

/* A list of revisions is a GArray of them, the oldest first. */
GArray *revisions_new(void);
const Revision *revisions_last(const GArray *revisions); /* NULL when there is none */
cJSON *revision_json(const Revision *revision);

/* `now` stands in for a time that the class does not tell. */
Revision revision_of_class(const MachineClass *class, gint64 now);

typedef struct {
    Object meta;
    bool has_newer_format;
    const char *class_namespace, *class_name, *class_key;
    gint64 unused_since; /* when the class and its last Machine were found to be gone */
    size_t count;
    ShortHash fingerprints[MAX_REVISIONS]; /* the first 16 digits of each revision's */
    const char *revisions;                 /* a JSON array; only history_parse_fully keeps it */
} History;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, object_unref)

ObjectParser history_parse, history_parse_fully;

GArray *history_revisions(const History *history); /* of one that was parsed fully */

/* The name has a part of the class's UID, so that a history which is restored meets none of the same name. */
char *history_name(const char *class_key, const char *class_uid);
char *history_selector(const char *class_key); /* a label selector; the caller frees it */

/* Fills a new ConfigMap, or a patch of one. */
void history_build(cJSON *map, const char *class_namespace, const char *class_name, const GArray *revisions,
                   gint64 unused_since);
