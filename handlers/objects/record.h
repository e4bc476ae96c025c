/* The ConfigMap that remembers a VM. Once its Machine is gone, that VM may still be running. */
#pragma once

#include "handlers/base/json_build.h"
#include "handlers/objects/machine.h"

#define RECORD_SELECTOR LABEL_RECORD "=" RECORD_RELEASE

/* How the Machine went. */
typedef enum {
    TRIGGER_AUTOMATIC, /* by our release; only these count against the limits */
    TRIGGER_OPERATOR,  /* by our release, which somebody asked for */
    TRIGGER_VANISHED,  /* before MCM had deleted its VM */
    TRIGGER_UNPROVEN,  /* through MCM, but with a class that may look elsewhere */
} RecordTrigger;

const char *record_trigger_name(RecordTrigger trigger);

typedef struct {
    Object meta;
    const char *machine_namespace, *machine, *provider_id, *node, *class_name, *reason;
    const char *node_doubt;  /* why the Node is left alone, if it is */
    const char *machine_uid; /* from the ConfigMap's name */
    const char *fingerprint, *created_fingerprint;
    const char *provider, *region, *zone, *last_operation, *user;
    gint64 time;
    RecordTrigger trigger;
} Record;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, object_unref)

ObjectParser record_parse;

char *record_name(const Machine *machine);

/* What a new record says. All is borrowed, and `node_doubt` and `content` may be NULL. */
typedef struct {
    const Machine *machine;
    RecordTrigger trigger;
    const char *reason, *node, *node_doubt;
    const char *fingerprint, *created_fingerprint;
    const char *content; /* the one that made the VM, or else the nearest that is known */
    gint64 time;
} RecordDraft;

cJSON *record_build(const RecordDraft *draft, const Policy *policy);

/* `machine` is the one that has the name in the record, or NULL. While it exists it is releasing, not released. */
bool record_is_releasing(const Record *record, const Machine *machine);
