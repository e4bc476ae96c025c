/* The ConfigMap that remembers a release. Once its Machine is gone, the VM may still be running. */
#pragma once

#include "handlers/objects/json_build.h"
#include "handlers/objects/machine.h"

#define RECORD_SELECTOR LABEL_RECORD "=" RECORD_RELEASE

typedef struct {
    Object meta;
    const char *machine_namespace, *machine, *provider_id, *node, *class_name, *reason;
    const char *node_doubt;  /* why the Node is left alone, if it is */
    const char *machine_uid; /* from the ConfigMap's name */
    gint64 time;
    bool automatic; /* counts against the limit */
} Record;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, object_unref)

ObjectParser record_parse;

char *record_name(const Machine *machine);

/* `node_doubt` may be NULL. */
cJSON *record_build(const Machine *machine, const char *node, const char *node_doubt, const char *reason, gint64 now);

/* `machine` is the one that has the name in the record, or NULL. While it exists it is releasing, not released. */
bool record_is_releasing(const Record *record, const Machine *machine);
