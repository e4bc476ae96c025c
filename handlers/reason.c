#include "handlers/reason.h"

#include <string.h>

#define REASON_ROW(id, name, severity) {name, severity},

static const struct {
    const char *name;
    Severity severity;
} reasons[] = {REASONS(REASON_ROW)};

const char *reason_name(Reason reason) { return reasons[reason].name; }

Severity reason_severity(Reason reason) { return reasons[reason].severity; }

Reason reason_named(const char *name) {
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        if (strcmp(reasons[reason].name, name) == 0)
            return reason;
    return REASON_SETTLED;
}

bool reason_applies_to_orphans(Reason reason) {
    return (reason_severity(reason) == SEVERITY_WAIT || reason_severity(reason) == SEVERITY_HOLD) &&
           reason != REASON_CLASS_MISSING && reason != REASON_CLASS_KIND_UNKNOWN &&
           reason != REASON_INVALID_PRESERVE_VALUE && reason != REASON_CORDON_OWNER_UNKNOWN;
}

bool reason_is_held(Reason reason) { return reason_severity(reason) >= SEVERITY_HOLD; }

bool reason_is_stuck(Reason reason) {
    return reason_is_held(reason) && reason != REASON_PAUSED && reason != REASON_INVALID_PRESERVE_VALUE;
}
