/* The Warning Event in which the leader keeps an object's finding. It has a label for as long as the finding holds.
 * docs/formats.md has the form. */
#pragma once

#include "handlers/diagnosis/finding.h"

#define FINDING_SELECTOR LABEL_RECORD "=" RECORD_FINDING

typedef struct {
    Object meta;
    const char *about_kind, *about_name, *about_uid;
    const char *finding; /* as finding_event_encode gives it */
    gint64 written_at;
} FindingEvent;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FindingEvent, object_unref)

ObjectParser finding_event_parse;

/* `machine` is NULL for a pool or a Node. The caller frees the result. */
char *finding_event_encode(const Finding *finding, const Machine *machine);

/* False if the Event holds no finding, or if the Machine has moved on since. */
bool finding_event_decode(const FindingEvent *event, const Machine *machine, Finding *finding);
