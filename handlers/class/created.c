#include "handlers/class/created.h"

/* The history is not asked, since anybody who may write ConfigMaps can forge it. */
const char *created_fingerprint(const Machine *machine, const MachineClass *class) {
    if (*machine->created_fingerprint || !*machine->provider_id)
        return machine->created_fingerprint;
    if (class && class->stand_in)
        class = NULL;
    if (!*machine->class_fingerprint) {
        bool is_edited_since = class && *class->earlier_fingerprint && class->edited_at > machine->meta.created_at;
        return is_edited_since ? class->earlier_fingerprint : class ? class->fingerprint.hex : "";
    }
    /* A new Machine inherits its class's earlier fingerprint, which then names a content from before its time. */
    bool is_inherited = !*machine->wake || (class && g_str_equal(class->fingerprint.hex, machine->class_fingerprint) &&
                                            class->edited_at && class->edited_at < machine->meta.created_at);
    return *machine->earlier_fingerprint && !is_inherited ? machine->earlier_fingerprint : machine->class_fingerprint;
}

void created_patch(cJSON *patch, const Machine *machine, const MachineClass *class) {
    const char *fingerprint = created_fingerprint(machine, class);
    if (*machine->created_fingerprint || !*fingerprint)
        return;
    patch_annotation(patch, ANNOTATION_CREATED_FINGERPRINT, fingerprint);
    if (class && g_str_equal(fingerprint, class->fingerprint.hex))
        patch_annotation(patch, ANNOTATION_CREATED_LOCATION, location_spell(class->location).text);
}

bool created_is_found_by(const Machine *machine, const char *created, Location location, const char *fingerprint) {
    if (machine->created_location.provider)
        return !location_differs(machine->created_location, location);
    return !*created || g_str_equal(created, fingerprint);
}
