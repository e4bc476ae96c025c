#include "handlers/class/triggers.h"

const char *trigger_of_class(const MachineClass *old, const MachineClass *now) {
    if (!now)
        return "class-lost";
    if (!old || TEXT_DIFFERS(meta.uid))
        return "class-arrived";
    if (DIFFERS(stand_in) || (now->stand_in && trigger_of_revision(old, now)))
        return "class-stamp";
    return DIFFERS(meta.deleted_at) || machine_class_is_given_up(old) != machine_class_is_given_up(now) ? "class-lost"
                                                                                                        : NULL;
}

const char *trigger_of_revision(const MachineClass *old, const MachineClass *now) {
    if (!old || !now || TEXT_DIFFERS(meta.uid))
        return trigger_of_class(old, now);
    if (DIFFERS(stamp) || TEXT_DIFFERS(digest.hex) || DIFFERS(stand_in) || DIFFERS(stamp_is_due) ||
        DIFFERS(stamp_is_frozen) || DIFFERS(meta.deleted_at))
        return "class-stamp";
    return NULL;
}

bool class_content_differs(const MachineClass *old, const MachineClass *now) {
    return !old || !now || TEXT_DIFFERS(fingerprint.hex);
}
