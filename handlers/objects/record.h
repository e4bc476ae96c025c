/* The ConfigMap that remembers a released Machine, whose VM may still be running. */
#pragma once

#include "handlers/objects/json_build.h"
#include "handlers/objects/machine.h"

#define RECORD_SELECTOR LABEL_RECORD "=" RECORD_RELEASE

typedef struct {
    Object meta;
    const char *machine_namespace, *machine, *provider_id, *node, *class_name, *reason;
    gint64 time;
    bool automatic; /* counts against the limit */
} Record;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, object_unref)

ObjectParser record_parse;

char *record_name(const Machine *machine);
cJSON *record_build(const Machine *machine, const char *reason, gint64 now);
