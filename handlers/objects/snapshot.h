/* A class's content, kept in a ConfigMap so that it outlives the class. */
#pragma once

#include "handlers/objects/json_build.h"
#include "handlers/objects/machine_class.h"

#define SNAPSHOT_SELECTOR LABEL_RECORD "=" RECORD_SNAPSHOT
#define SNAPSHOT_MAX_CONTENT (1024 * 1024 - 1024) /* a ConfigMap holds 1 MiB */

typedef enum { SNAPSHOT_SOUND, SNAPSHOT_CORRUPT, SNAPSHOT_NEWER_FORMAT } SnapshotState;

typedef struct {
    Object meta;
    SnapshotState state; /* sound only if the content hashes to the fingerprint in the ConfigMap's name */
    Hash fingerprint;    /* from the name, like class_namespace; both are "" when it is not one of ours */
    const char *class_namespace, *content;
} Snapshot;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, object_unref)

ObjectParser snapshot_parse;

char *snapshot_name(const char *class_namespace, const char *fingerprint);
cJSON *snapshot_build(const MachineClass *class);

/* The name of the stand-in, and of its placeholder Secret, for a class with this fingerprint. */
ShortText snapshot_stand_in_name(const char *fingerprint);

/* Completes "snapshot NAME ...". */
const char *snapshot_fault(const Snapshot *snapshot);
