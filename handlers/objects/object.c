#include "handlers/objects/object.h"

#include <malloc.h>
#include <string.h>

#define REFERENCES_COST (8 * sizeof(void *)) /* in four arrays, each of which grows by doubling */

Metadata metadata_read(Json metadata) {
    Metadata read;
    json_pick(metadata, {"annotations", &read.annotations}, {"creationTimestamp", &read.created},
              {"deletionTimestamp", &read.deleted}, {"finalizers", &read.finalizers},
              {"generateName", &read.generate_name}, {"generation", &read.generation}, {"labels", &read.labels},
              {"managedFields", &read.managed_fields}, {"name", &read.name}, {"namespace", &read.namespace},
              {"ownerReferences", &read.owners}, {"resourceVersion", &read.resource_version}, {"uid", &read.uid});
    return read;
}

gint64 metadata_written_at(const Metadata *metadata, const char *const *fields) {
    gint64 latest = 0;
    JSON_EACH (entry, metadata->managed_fields) {
        gint64 time = time_from_json(json_get(entry.value, "time"));
        if (time > latest && json_path(json_get(entry.value, "fieldsV1"), fields).start)
            latest = time;
    }
    return latest;
}

Json metadata_owner(const Metadata *metadata, const char *kind) { return json_find(metadata->owners, "kind", kind); }

Json conditions_find(Json conditions, const char *type) { return json_find(conditions, "type", type); }

bool metadata_entry_is_ours(Json entry) {
    return json_is(json_get(entry, "manager"), KEEPER_NAME) && !json_get(entry, "subresource").start;
}

int metadata_our_entry(const Metadata *metadata) {
    if (!json_mentions(metadata->managed_fields, KEEPER_NAME))
        return 0;
    int place = 0;
    JSON_EACH (entry, metadata->managed_fields) {
        place++;
        if (metadata_entry_is_ours(entry.value))
            return place;
    }
    return 0;
}

static void add_string(ViewBuilder *builder, struct ViewString string) {
    g_assert(builder->count < G_N_ELEMENTS(builder->strings));
    builder->strings[builder->count++] = string;
}

void view_text(ViewBuilder *builder, const char **field, Json string) {
    add_string(builder,
               (struct ViewString){.field = field, .source = json_type(string) == JSON_STRING ? string : JSON_NONE});
}

void view_raw(ViewBuilder *builder, const char **field, Json value) {
    add_string(builder, (struct ViewString){.field = field, .source = value, .raw = true});
}

void view_copy(ViewBuilder *builder, const char **field, const char *text) {
    view_raw(builder, field, json_trusted(text));
}

void view_alias(ViewBuilder *builder, const char **field) {
    add_string(builder, (struct ViewString){.field = field, .is_alias = true});
}

ViewBuilder view_begin(Object *draft, size_t size, Kind kind, const Metadata *metadata) {
    ViewBuilder builder = {.draft = draft, .size = size};
    g_atomic_ref_count_init(&draft->references);
    draft->kind = kind;
    draft->generation = json_integer(metadata->generation);
    draft->created_at = time_from_json(metadata->created);
    draft->deleted_at = time_from_json(metadata->deleted);
    view_text(&builder, &draft->namespace, metadata->namespace);
    view_text(&builder, &draft->name, metadata->name);
    view_text(&builder, &draft->uid, metadata->uid);
    view_text(&builder, &draft->resource_version, metadata->resource_version);
    view_raw(&builder, &draft->finalizers, metadata->finalizers);
    return builder;
}

void *view_finish(ViewBuilder *builder) {
    size_t total = builder->size;
    for (size_t i = 0; i < builder->count; i++)
        total += builder->strings[i].source.length + builder->strings[i].raw;

    char *block = g_malloc0(total), *next = block + builder->size;
    for (size_t i = 0; i < builder->count; i++) {
        const struct ViewString *string = &builder->strings[i];
        *string->field = string->is_alias ? *string[-1].field : string->source.start ? next : "";
        if (!string->source.start)
            continue;
        if (string->raw)
            memcpy(next, string->source.start, string->source.length);
        next += (string->raw ? string->source.length : json_decode(string->source, next)) + 1;
    }
    return memcpy(block, builder->draft, builder->size);
}

void *object_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    Object draft = {0};
    ViewBuilder builder = view_begin(&draft, sizeof draft, kind, &metadata);
    return view_finish(&builder);
}

void *object_ref(const void *view) {
    Object *object = (Object *)view;
    if (object)
        g_atomic_ref_count_inc(&object->references);
    return object;
}

static size_t cost_of(void *view) { return malloc_usable_size(view) + REFERENCES_COST; }

void object_charge(void *view, MemoryAccount *account) {
    ((Object *)view)->account = memory_account_ref(account);
    memory_account_charge(account, cost_of(view));
}

void object_unref(void *view) {
    Object *object = view;
    if (!object || !g_atomic_ref_count_dec(&object->references))
        return;
    if (object->account) {
        memory_account_refund(object->account, cost_of(view));
        memory_account_unref(object->account);
    }
    g_free(object);
}

bool object_has_finalizer(const Object *object, const char *finalizer) {
    return json_contains(json_trusted(object->finalizers), finalizer);
}

bool object_is_newer(const Object *object, const Object *than) {
    return g_ascii_strtoull(object->resource_version, NULL, 10) > g_ascii_strtoull(than->resource_version, NULL, 10);
}

void *whole_object_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    Metadata metadata = metadata_read(json_get(object, "metadata"));
    WholeObject draft = {0};
    ViewBuilder builder = view_begin(&draft.meta, sizeof draft, kind, &metadata);
    view_raw(&builder, &draft.json, object);
    return view_finish(&builder);
}
