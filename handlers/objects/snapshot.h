/* A class's content, kept in a ConfigMap so that it outlives the class. */
#pragma once

#include "handlers/base/json_build.h"
#include "handlers/objects/machine_class.h"

#define SNAPSHOT_SELECTOR LABEL_RECORD "=" RECORD_SNAPSHOT
#define SNAPSHOT_MAX_CONTENT (1024 * 1024 - 1024) /* a ConfigMap holds 1 MiB */
#define MAX_CARRIED_CONTENT ((size_t)32 * 1024)   /* Gardener keeps all of a shoot's Machines in one object */

typedef enum { SNAPSHOT_SOUND, SNAPSHOT_CORRUPT, SNAPSHOT_NEWER_FORMAT } SnapshotState;

/* A seed has tens of thousands, so the view is kept small. */
typedef struct {
    Object meta;
    SnapshotState state;   /* sound only if the content hashes to the fingerprint in the ConfigMap's name */
    const char *index_key; /* see snapshot_index_key() */
    const char *content;   /* only snapshot_parse_fully keeps it */
} Snapshot;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, object_unref)

ObjectParser snapshot_parse, snapshot_parse_fully;

/* Makes one from what a Machine carries. Its content has yet to be checked. */
ObjectParser snapshot_parse_carried;

/* Whether two annotations are a content that a Machine may carry, and its fingerprint. */
bool snapshot_is_carried_in(Json content, Json fingerprint);

/* One that is stored nowhere. */
Snapshot *snapshot_of_content(const char *content);

/* A hash of the namespace, then the class's key. With a key of "", it is the prefix of that namespace's snapshots. */
ShortText snapshot_index_key(const char *class_namespace, const char *class_key);

Hash snapshot_fingerprint(const Snapshot *snapshot);
const char *snapshot_class_namespace(const Snapshot *snapshot); /* "" when its name is not one of ours */
const char *snapshot_class_key(const Snapshot *snapshot);       /* of the first class that had this content */
char *snapshot_name(const char *class_namespace, const char *fingerprint);
cJSON *snapshot_build(const char *class_namespace, const char *class_name, const char *content);

/* Whether `content` is a class's, and the one that `fingerprint` names. */
bool snapshot_content_is_sound(const char *content, const char *fingerprint);

/* The name of the stand-in, and of its placeholder Secret, for a class with this fingerprint. */
#define STAND_IN_PREFIX "mcm-keeper-stand-in-"
ShortText snapshot_stand_in_name(const char *fingerprint);

/* Completes "snapshot NAME ...". */
const char *snapshot_fault(const Snapshot *snapshot);
