#include "handlers/reconcile/reason.h"

#define REASON_ROW(id, name, tone) {name, tone},

static const struct {
    const char *name;
    Tone tone;
} reasons[] = {REASONS(REASON_ROW)};

const char *reason_name(Reason reason) { return reasons[reason].name; }

Tone reason_tone(Reason reason) { return reasons[reason].tone; }

bool reason_applies_to_orphans(Reason reason) {
    return (reason_tone(reason) == TONE_WAIT || reason_tone(reason) == TONE_HOLD) && reason != REASON_CLASS_MISSING &&
           reason != REASON_CLASS_KIND_UNKNOWN && reason != REASON_INVALID_PRESERVE_VALUE &&
           reason != REASON_CORDON_OWNER_UNKNOWN;
}

bool reason_is_held(Reason reason) { return reason_tone(reason) >= TONE_HOLD; }

bool reason_is_stuck(Reason reason) {
    return reason_is_held(reason) && reason != REASON_PAUSED && reason != REASON_INVALID_PRESERVE_VALUE;
}
