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

/* Somebody may have let the Machine go in order to keep its VM. */
static inline bool record_trigger_may_keep_vm(RecordTrigger trigger) {
    return trigger == TRIGGER_VANISHED || trigger == TRIGGER_OPERATOR;
}

typedef struct {
    Object meta;
    const char *machine_namespace, *machine, *provider_id, *node, *class_name, *reason;
    const char *node_doubt;  /* why the Node is left alone, if it is */
    const char *machine_uid; /* from the ConfigMap's name */
    const char *fingerprint, *created_fingerprint;
    const char *provider, *region, *zone, *last_operation, *user;
    const char *signature, *digest; /* of all else that it says; both are "" unless it is signed */
    Location created_location;
    gint64 time;
    RecordTrigger trigger;

    /* The last reclaim that has not finished. */
    struct {
        gint64 count, time;
        const char *machine_uid, *message;
    } failure;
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

/* Whether the loop may reclaim what record_build() has made. Only such a record is signed. */
bool record_wants_signature(const cJSON *map);
void record_sign(cJSON *map, const char *key);

/* Whether it was signed with that key, is unchanged, and was created within minutes of its time. The second checks what
 * needs no key. */
bool record_is_authentic(const Record *record, const char *key);
bool record_may_be_authentic(const Record *record);

/* Makes a patch of the record note one more reclaim that has not finished. `machine_uid` may be "". */
void record_patch_failure(cJSON *patch, const Record *record, const char *machine_uid, const char *message, gint64 now);

/* `machine` is the one that has the name in the record, or NULL. While it exists it is releasing, not released. */
bool record_is_releasing(const Record *record, const Machine *machine);
