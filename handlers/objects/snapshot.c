#include "handlers/objects/snapshot.h"

#include <string.h>

#define FORMAT 1
#define NAME_PREFIX "mcm-keeper-class-"

char *snapshot_name(const char *class_namespace, const char *fingerprint) {
    return g_strdup_printf(NAME_PREFIX "%s.%s", fingerprint, class_namespace);
}

ShortText snapshot_stand_in_name(const char *fingerprint) {
    ShortText name;
    g_snprintf(name.text, sizeof name.text, "mcm-keeper-stand-in-%.16s", fingerprint);
    return name;
}

cJSON *snapshot_build(const MachineClass *class) {
    g_autofree char *name = snapshot_name(class->meta.namespace, class->fingerprint.hex);
    cJSON *map = cJSON_CreateObject();
    json_set_text(map, name, "metadata", "name");
    json_set_text(map, RECORD_SNAPSHOT, "metadata", "labels", LABEL_RECORD);
    json_set_text(map, class->meta.namespace, "metadata", "labels", LABEL_NAMESPACE);
    json_set(map, cJSON_CreateTrue(), "immutable");
    json_set_text(map, G_STRINGIFY(FORMAT), "data", "format");
    json_set_text(map, class->meta.name, "data", "class");
    json_set_text(map, class->content, "data", "content");
    return map;
}

static SnapshotState judge(const Snapshot *snapshot, gint64 format) {
    if (format > FORMAT)
        return SNAPSHOT_NEWER_FORMAT;
    size_t length = strlen(snapshot->content);
    Json content;
    bool sound = format == FORMAT && g_str_equal(hash_of(snapshot->content, length).hex, snapshot->fingerprint.hex) &&
                 json_parse(snapshot->content, length, NULL, &content, NULL) && *snapshot->content == '{' &&
                 content.length == length && !json_get(content, "metadata").start;
    return sound ? SNAPSHOT_SOUND : SNAPSHOT_CORRUPT;
}

static void read_name(Snapshot *snapshot) {
    const char *name = snapshot->meta.name, *dot = strchr(name, '.');
    size_t size = sizeof snapshot->fingerprint.hex;
    snapshot->class_namespace = "";
    if (!g_str_has_prefix(name, NAME_PREFIX) || !dot || (size_t)(dot - name) != strlen(NAME_PREFIX) + size - 1)
        return;
    g_strlcpy(snapshot->fingerprint.hex, name + strlen(NAME_PREFIX), size);
    snapshot->class_namespace = dot + 1;
}

void *snapshot_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Json format, content;
    json_pick(json_get(object, "data"), {"format", &format}, {"content", &content});
    Snapshot draft = {0};
    ViewBuilder builder;
    view_begin(&builder, &draft.meta, sizeof draft, kind, &metadata);
    view_text(&builder, &draft.content, content);
    Snapshot *snapshot = view_finish(&builder);
    read_name(snapshot);
    snapshot->state = judge(snapshot, stamp_from_json(format));
    return snapshot;
}

const char *snapshot_fault(const Snapshot *snapshot) {
    return snapshot->state == SNAPSHOT_NEWER_FORMAT ? "has a newer format than this version reads"
                                                    : "is corrupt: its content does not match its fingerprint";
}
