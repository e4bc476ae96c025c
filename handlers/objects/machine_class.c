#include "handlers/objects/machine_class.h"

#include "handlers/objects/annotations.h"

static bool is_metadata(Json key, G_GNUC_UNUSED Json value) { return json_is(key, "metadata"); }

static GString *append_members(GString *out, Json object, bool (*ignore)(Json, Json)) {
    const char *separator = "";
    g_string_append_c(out, '{');
    JSON_EACH (member, object) {
        if (!member.key.start || (ignore && ignore(member.key, member.value)))
            continue;
        g_string_append(out, separator);
        g_string_append_len(out, member.key.start, (gssize)member.key.length);
        g_string_append_c(out, ':');
        g_string_append_len(out, member.value.start, (gssize)member.value.length);
        separator = ",";
    }
    return g_string_append_c(out, '}');
}

Hash machine_class_digest(Json object, const Metadata *metadata) {
    g_autoptr(GString) text = append_members(g_string_sized_new(object.length), object, is_metadata);
    append_members(text, metadata->labels, NULL);
    append_members(text, metadata->annotations, annotation_is_outside_digest);
    return hash_of(text->str, text->len);
}

bool machine_class_same_content(Json a, Json b) { return json_same_members(a, b, is_metadata); }

static gint64 last_write(Json managed_fields) {
    gint64 last = 0;
    JSON_EACH (entry, managed_fields) {
        gint64 time = time_from_json(json_get(entry.value, "time"));
        last = MAX(last, time);
    }
    return last;
}

void *machine_class_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    g_autoptr(GString) content = append_members(g_string_new(NULL), object, is_metadata);
    MachineClass class = {
        .fingerprint = hash_of(content->str, content->len),
        .stamp = stamp_from_json(json_get(metadata.annotations, ANNOTATION_GENERATION)),
        .digest = machine_class_digest(object, &metadata),
        .reconcile_requested = json_is(json_get(metadata.annotations, ANNOTATION_OPERATION), OPERATION_RECONCILE),
        .stand_in = json_is(json_get(metadata.labels, LABEL_STAND_IN), "true"),
        .written_at = last_write(metadata.managed_fields),
    };
    class.stamp_is_due = !class.stamp || class.reconcile_requested ||
                         !json_is(json_get(metadata.annotations, ANNOTATION_DIGEST), class.digest.hex);
    ViewBuilder builder;
    view_begin(&builder, &class.meta, sizeof class, kind, &metadata);
    view_raw(&builder, &class.content, json_trusted(content->str));
    return view_finish(&builder);
}
