#include "handlers/objects/snapshot.h"

#include <string.h>

#define FORMAT 1
#define PREFIX_DIGITS 6
#define NAME_PREFIX "mcm-keeper-class-"

char *snapshot_name(const char *class_namespace, const char *fingerprint) {
    return g_strdup_printf(NAME_PREFIX "%s.%s", fingerprint, class_namespace);
}

ShortText snapshot_stand_in_name(const char *fingerprint) {
    ShortText name;
    g_snprintf(name.text, sizeof name.text, STAND_IN_PREFIX "%.16s", fingerprint);
    return name;
}

cJSON *snapshot_build(const char *class_namespace, const char *class_name, const char *content) {
    g_autofree char *name = snapshot_name(class_namespace, hash_of_text(content).hex);
    cJSON *map = cJSON_CreateObject();
    json_set_text(map, name, "metadata", "name");
    json_set_text(map, RECORD_SNAPSHOT, "metadata", "labels", LABEL_RECORD);
    json_set_text(map, class_namespace, "metadata", "labels", LABEL_NAMESPACE);
    json_set(map, cJSON_CreateTrue(), "immutable");
    json_set_text(map, G_STRINGIFY(FORMAT), "data", "format");
    json_set_text(map, class_name, "data", "class");
    json_set_text(map, content, "data", "content");
    return map;
}

bool snapshot_content_is_sound(const char *content, const char *fingerprint) {
    size_t length = strlen(content);
    Json parsed;
    return g_str_equal(hash_of(content, length).hex, fingerprint) && json_parse(content, length, NULL, &parsed, NULL) &&
           *content == '{' && parsed.length == length && !json_get(parsed, "metadata").start;
}

static const char *namespace_in(const char *name) {
    const char *dot = strchr(name, '.');
    bool is_ours =
        g_str_has_prefix(name, NAME_PREFIX) && dot && (size_t)(dot - name) == strlen(NAME_PREFIX) + sizeof(Hash) - 1;
    return is_ours ? dot + 1 : "";
}

static Hash fingerprint_in(const char *name) {
    Hash fingerprint = {""};
    if (*namespace_in(name))
        g_strlcpy(fingerprint.hex, name + strlen(NAME_PREFIX), sizeof fingerprint.hex);
    return fingerprint;
}

Hash snapshot_fingerprint(const Snapshot *snapshot) { return fingerprint_in(snapshot->meta.name); }

const char *snapshot_class_namespace(const Snapshot *snapshot) { return namespace_in(snapshot->meta.name); }

const char *snapshot_class_key(const Snapshot *snapshot) {
    return *snapshot->index_key ? snapshot->index_key + PREFIX_DIGITS : "";
}

ShortText snapshot_index_key(const char *class_namespace, const char *class_key) {
    ShortText index_key;
    g_snprintf(index_key.text, sizeof index_key.text, "%0*x%s", PREFIX_DIGITS, g_str_hash(class_namespace) & 0xffffff,
               class_key);
    return index_key;
}

static SnapshotState judge(gint64 format, const char *content, const char *name) {
    if (format > FORMAT)
        return SNAPSHOT_NEWER_FORMAT;
    return format == FORMAT && snapshot_content_is_sound(content, fingerprint_in(name).hex) ? SNAPSHOT_SOUND
                                                                                            : SNAPSHOT_CORRUPT;
}

static void *parse(Kind kind, Json object, bool fully) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Json format, content_json, class_json;
    json_pick(json_get(object, "data"), {"format", &format}, {"content", &content_json}, {"class", &class_json});
    g_autofree char *name = json_excerpt(metadata.name);
    g_autofree char *class_name = json_excerpt(class_json);
    g_autofree char *content = json_string(content_json);
    ShortText index_key =
        snapshot_index_key(namespace_in(name), machine_class_key(namespace_in(name), class_name).text);
    Snapshot draft = {.state = judge(stamp_from_json(format), content, name)};
    ViewBuilder builder = view_begin(&draft.meta, sizeof draft, kind, &metadata);
    view_copy(&builder, &draft.index_key, index_key.text);
    view_copy(&builder, &draft.content, fully ? content : "");
    return view_finish(&builder);
}

void *snapshot_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) { return parse(kind, object, false); }

void *snapshot_parse_fully(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    return parse(kind, object, true);
}

Snapshot *snapshot_of_content(const char *content) {
    Snapshot draft = {.state = SNAPSHOT_SOUND, .index_key = ""};
    ViewBuilder builder = view_begin(&draft.meta, sizeof draft, KIND_SNAPSHOT, &(Metadata){0});
    view_copy(&builder, &draft.content, content);
    return view_finish(&builder);
}

void *snapshot_parse_carried(G_GNUC_UNUSED Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    g_autofree char *content = json_string(json_at(object, "metadata", "annotations", ANNOTATION_CLASS_CONTENT));
    return snapshot_of_content(content);
}

bool snapshot_is_carried_in(Json content, Json fingerprint) {
    if (!content.start || content.length > 2 * MAX_CARRIED_CONTENT + 2) /* no byte of it needs a longer escape */
        return false;
    g_autofree char *text = json_string(content);
    return strlen(text) <= MAX_CARRIED_CONTENT && snapshot_content_is_sound(text, hash_from_json(fingerprint).hex);
}

const char *snapshot_fault(const Snapshot *snapshot) {
    return snapshot->state == SNAPSHOT_NEWER_FORMAT ? "has a newer format than this version reads"
                                                    : "is corrupt: its content does not match its fingerprint";
}
