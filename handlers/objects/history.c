#include "handlers/objects/history.h"

#define FORMAT 1
#define MAX_TEXT ((size_t)64 * 1024) /* several times what the longest revisions take */

static const char *const SOURCES[] = {
    [SOURCE_WEBHOOK] = "webhook", [SOURCE_MANAGED_FIELDS] = "managedFields", [SOURCE_SNAPSHOT] = "snapshot"};

GArray *revisions_new(void) { return g_array_new(FALSE, FALSE, sizeof(Revision)); }

const Revision *revisions_last(const GArray *revisions) {
    return revisions->len ? &g_array_index(revisions, Revision, revisions->len - 1) : NULL;
}

Revision revision_of_class(const MachineClass *class, gint64 now) {
    Revision revision = {.time = class->meta.generation <= 1 ? class->meta.created_at : class->edited_at,
                         .fingerprint = class->fingerprint,
                         .source = class->was_reviewed ? SOURCE_WEBHOOK : SOURCE_MANAGED_FIELDS};
    if (!revision.time)
        revision.time = now / SECOND * SECOND;
    g_strlcpy(revision.user, class->user, sizeof revision.user);
    g_strlcpy(revision.manager, class->manager, sizeof revision.manager);
    return revision;
}

static Revision read_revision(Json entry) {
    Json number, time, fingerprint, source, user, manager;
    json_pick(entry, {"revision", &number}, {"time", &time}, {"fingerprint", &fingerprint}, {"source", &source},
              {"user", &user}, {"manager", &manager});
    Revision revision = {
        .number = json_integer(number), .time = time_from_json(time), .fingerprint = hash_from_json(fingerprint)};
    while (revision.source < SOURCE_SNAPSHOT && !json_is(source, SOURCES[revision.source]))
        revision.source++;
    author_set(revision.user, user);
    author_set(revision.manager, manager);
    return revision;
}

/* An entry that makes no sense is left out. */
static GArray *read_revisions(Json list) {
    GArray *revisions = revisions_new();
    JSON_EACH (entry, list) {
        Revision revision = read_revision(entry.value);
        gint64 last = revisions->len ? revisions_last(revisions)->number : 0;
        if (*revision.fingerprint.hex && revision.number > last && revision.number <= MAX_REVISION_NUMBER &&
            revisions->len < MAX_REVISIONS)
            g_array_append_val(revisions, revision);
    }
    return revisions;
}

GArray *history_revisions(const History *history) { return read_revisions(json_trusted(history->revisions)); }

static void *parse(Kind kind, Json object, bool fully) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Json format, namespace_json, class_json, wrapped, unused_since;
    json_pick(json_get(object, "data"), {"format", &format}, {"namespace", &namespace_json}, {"class", &class_json},
              {"revisions", &wrapped}, {"unusedSince", &unused_since});
    History draft = {.has_newer_format = stamp_from_json(format) > FORMAT,
                     .unused_since = time_from_json(unused_since)};
    g_autofree char *text = NULL;
    Json list = json_unwrap(draft.has_newer_format ? JSON_NONE : wrapped, MAX_TEXT, &text);
    g_autoptr(GArray) revisions = read_revisions(list);
    for (; draft.count < revisions->len; draft.count++)
        draft.fingerprints[draft.count] = hash_shorten(g_array_index(revisions, Revision, draft.count).fingerprint.hex);

    g_autofree char *namespace = json_excerpt(namespace_json);
    g_autofree char *class_name = json_excerpt(class_json);
    bool is_ours = text_is_object_name(namespace) && text_is_object_name(class_name);
    ShortText key = machine_class_key(namespace, class_name);
    ViewBuilder builder = view_begin(&draft.meta, sizeof draft, kind, &metadata);
    view_copy(&builder, &draft.class_namespace, is_ours ? namespace : "");
    view_copy(&builder, &draft.class_name, class_name);
    view_copy(&builder, &draft.class_key, key.text);
    view_raw(&builder, &draft.revisions, fully ? list : JSON_NONE);
    return view_finish(&builder);
}

void *history_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) { return parse(kind, object, false); }

void *history_parse_fully(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    return parse(kind, object, true);
}

char *history_selector(const char *class_key) {
    return g_strconcat(HISTORY_SELECTOR "," LABEL_CLASS_KEY "=", class_key, NULL);
}

char *history_name(const char *class_key, const char *class_uid) {
    return g_strdup_printf("mcm-keeper-history-%s-%.8s", class_key, class_uid);
}

cJSON *revision_json(const Revision *revision) {
    cJSON *entry = cJSON_CreateObject();
    json_set(entry, json_new_integer(revision->number), "revision");
    json_set_text(entry, time_format(revision->time).text, "time");
    json_set_text(entry, revision->fingerprint.hex, "fingerprint");
    json_set_text(entry, SOURCES[revision->source], "source");
    if (*revision->user)
        json_set_text(entry, revision->user, "user");
    if (*revision->manager)
        json_set_text(entry, revision->manager, "manager");
    return entry;
}

static char *spell_revisions(const GArray *revisions) {
    g_autoptr(cJSON) list = cJSON_CreateArray();
    for (guint i = 0; i < revisions->len; i++)
        cJSON_AddItemToArray(list, revision_json(&g_array_index(revisions, Revision, i)));
    return cJSON_PrintUnformatted(list);
}

void history_build(cJSON *map, const char *class_namespace, const char *class_name, const GArray *revisions,
                   gint64 unused_since) {
    g_autofree char *list = spell_revisions(revisions);
    json_set_text(map, RECORD_HISTORY, "metadata", "labels", LABEL_RECORD);
    json_set_text(map, class_namespace, "metadata", "labels", LABEL_NAMESPACE);
    json_set_text(map, machine_class_key(class_namespace, class_name).text, "metadata", "labels", LABEL_CLASS_KEY);
    json_set_text(map, G_STRINGIFY(FORMAT), "data", "format");
    json_set_text(map, class_namespace, "data", "namespace");
    json_set_text(map, class_name, "data", "class");
    json_set_text(map, list, "data", "revisions");
    json_set_text(map, unused_since ? time_format(unused_since).text : "", "data", "unusedSince");
}
