#include "handlers/objects/machine_class.h"

#include "handlers/objects/annotations.h"

#include <string.h>

static bool is_metadata(Json key, G_GNUC_UNUSED Json value) { return json_is(key, "metadata"); }

typedef void Sink(void *out, const char *text, size_t length);

static void to_string(void *out, const char *text, size_t length) { g_string_append_len(out, text, (gssize)length); }

static void to_hash(void *out, const char *text, size_t length) { hash_add(out, text, length); }

static void spell_members(Json object, bool (*ignore)(Json, Json), Sink *sink, void *out) {
    size_t count = 0;
    sink(out, "{", 1);
    JSON_EACH (member, object) {
        if (!member.key.start || (ignore && ignore(member.key, member.value)))
            continue;
        if (count++)
            sink(out, ",", 1);
        sink(out, member.key.start, member.key.length);
        sink(out, ":", 1);
        sink(out, member.value.start, member.value.length);
    }
    sink(out, "}", 1);
}

Hash machine_class_fingerprint(Json object) {
    Hasher *hasher = hash_begin();
    spell_members(object, is_metadata, to_hash, hasher);
    return hash_end(hasher);
}

ShortText machine_class_key(const char *namespace, const char *name) {
    g_autofree char *path = g_strconcat(namespace, "/", name, NULL);
    ShortText key;
    g_snprintf(key.text, sizeof key.text, "%.16s", hash_of_text(path).hex);
    return key;
}

ShortText machine_class_frozen_digest(const MachineClass *class) {
    ShortText digest;
    g_snprintf(digest.text, sizeof digest.text, "%.16s", class->stamp_is_frozen ? class->digest.hex : "");
    return digest;
}

static Hash digest_without(Json object, const Metadata *metadata, bool (*is_outside)(Json, Json)) {
    Hasher *hasher = hash_begin();
    spell_members(object, is_metadata, to_hash, hasher);
    spell_members(metadata->labels, NULL, to_hash, hasher);
    spell_members(metadata->annotations, is_outside, to_hash, hasher);
    return hash_end(hasher);
}

Hash machine_class_digest(Json object, const Metadata *metadata) {
    return digest_without(object, metadata, annotation_is_outside_digest);
}

static void judge_stamp(MachineClass *class, Json object, const Metadata *metadata) {
    Json stored = json_get(metadata->annotations, ANNOTATION_DIGEST);
    bool has_moved_on = !json_is(stored, class->digest.hex) &&
                        !json_is(stored, digest_without(object, metadata, annotation_was_outside_digest).hex);
    class->is_full = annotations_are_full(annotations_foreign_size(metadata->annotations));
    class->stamp_is_frozen = has_moved_on && (class->is_full || class->streak.count == FULL_STREAK);
    if (class->is_full)
        class->stamp = MAX(class->stamp, 1);
    else
        class->stamp_is_due = !class->stamp || class->reconcile_requested || (has_moved_on && !class->stamp_is_frozen);
}

bool machine_class_same_content(Json a, Json b) { return json_same_members(a, b, is_metadata); }

static Json last_writer(Json managed_fields, gint64 *last) {
    Json writer = JSON_NONE;
    JSON_EACH (entry, managed_fields) {
        gint64 time = time_from_json(json_get(entry.value, "time"));
        if (time >= *last && !metadata_entry_is_ours(entry.value)) {
            *last = time;
            writer = json_get(entry.value, "manager");
        }
    }
    return writer;
}

static bool owns_content(Json managed_fields_entry) {
    JSON_EACH (field, json_get(managed_fields_entry, "fieldsV1"))
        if (!json_is(field.key, "f:metadata"))
            return true;
    return false;
}

static Edit guess_last_edit(Json managed_fields) {
    Edit edit = {0};
    JSON_EACH (entry, managed_fields) {
        gint64 time = time_from_json(json_get(entry.value, "time"));
        if (time > edit.time && owns_content(entry.value)) {
            edit.time = time;
            author_set(edit.manager, json_get(entry.value, "manager"));
        }
    }
    return edit;
}

/* Returns the edit, whose texts the view has yet to copy. */
static Edit read_last_edit(MachineClass *class, const Metadata *metadata) {
    Edit edit = edit_read(metadata->annotations);
    gint64 generation = class->meta.generation - (class->meta.deleted_at != 0); /* a deletion counts as one */
    class->was_reviewed = edit.time && edit.generation == generation;
    if (!class->was_reviewed)
        edit = guess_last_edit(metadata->managed_fields);
    bool is_creation = generation == 1 || (!class->was_reviewed && edit.time <= class->meta.created_at);
    class->edited_at = is_creation ? 0 : edit.time;
    return edit;
}

char *machine_class_template_lacks(Json node_template) {
    if (json_type(node_template) != JSON_OBJECT)
        return NULL;
    g_autoptr(GString) lacking = g_string_new(NULL);
    for (const char *const *key = KEYS("cpu", "gpu", "memory"); *key; key++)
        if (!json_at(node_template, "capacity", *key).start)
            g_string_append_printf(lacking, ", capacity.%s", *key);
    for (const char *const *key = KEYS("instanceType", "region", "zone"); *key; key++) {
        Json value = json_get(node_template, *key);
        if (!value.start || json_is(value, ""))
            g_string_append_printf(lacking, ", %s", *key);
    }
    return lacking->len ? g_strdup(lacking->str + 2) : NULL;
}

void *machine_class_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    g_autoptr(GString) content = g_string_new(NULL);
    spell_members(object, is_metadata, to_string, content);
    g_autofree char *lacking = machine_class_template_lacks(json_get(object, "nodeTemplate"));
    MachineClass class = {
        .is_invalid = lacking != NULL,
        .location = location_of(object),
        .fingerprint = hash_of(content->str, content->len),
        .stamp = stamp_from_json(json_get(metadata.annotations, ANNOTATION_GENERATION)),
        .digest = machine_class_digest(object, &metadata),
        .reconcile_requested = json_is(json_get(metadata.annotations, ANNOTATION_OPERATION), OPERATION_RECONCILE),
        .stand_in = json_is(json_get(metadata.labels, LABEL_STAND_IN), "true"),
        .streak = streak_read(metadata.annotations),
        .our_entry = metadata_our_entry(&metadata),
    };
    judge_stamp(&class, object, &metadata);
    ViewBuilder builder = view_begin(&class.meta, sizeof class, kind, &metadata);
    view_copy(&builder, &class.content, content->str);
    Edit edit = read_last_edit(&class, &metadata);
    view_text(&builder, &class.writer, last_writer(metadata.managed_fields, &class.written_at));
    class.written_at = MAX(class.written_at, MAX(class.edited_at, class.streak.time)); /* a removal leaves no entry */
    view_copy(&builder, &class.user, edit.user);
    view_copy(&builder, &class.manager, edit.manager);
    view_copy(&builder, &class.earlier_fingerprint, edit.from.hex);
    MachineClass *view = view_finish(&builder);
    view->fingerprint_text = view->fingerprint.hex;
    return view;
}

bool machine_class_is_given_up(const MachineClass *class) {
    return class->meta.deleted_at && !object_has_finalizer(&class->meta, FINALIZER_MCM);
}
