/* What the compact views of Kubernetes objects have in common.
 *
 * A view is one immutable, reference-counted block that holds its struct and its strings. It starts with an
 * Object. No string in a view is NULL: what is absent is "". */
#pragma once

#include "handlers/base/containers.h"
#include "handlers/base/memory_budget.h"
#include "handlers/base/times.h"
#include "handlers/objects/names.h"
#include "handlers/objects/policy.h"

#include <stdatomic.h>

typedef enum {
    KIND_MACHINE,
    KIND_MACHINE_CLASS,
    KIND_MACHINE_SET,
    KIND_MACHINE_DEPLOYMENT,
    KIND_NODE,
    KIND_POD,
    KIND_BUDGET,
    KIND_NAMESPACE,
    KIND_SECRET,
    KIND_SNAPSHOT, /* these four are ConfigMaps */
    KIND_HISTORY,
    KIND_JOURNAL,
    KIND_RECORD,
    KIND_EVENT,
    KIND_LEASE,
    KIND_MUTATING_WEBHOOKS,
    KIND_VALIDATING_WEBHOOKS,
    KIND_CLUSTER_ROLE,
    KIND_DEPLOYMENT,
    KIND_GARDENER_CLUSTER,
    KIND_MANAGED_RESOURCE,
    KIND_CAPI_CLUSTER,
    KIND_CAPI_MACHINE_SET,
    KIND_CAPI_MACHINE_DEPLOYMENT,
} Kind;

typedef struct {
    gatomicrefcount references; /* not a GLib box, which would add 32 bytes to each view */
    Kind kind;
    const char *namespace, *name, *uid, *resource_version;
    const char *finalizers; /* a JSON array */
    gint64 generation, created_at, deleted_at;
    MemoryAccount *account; /* that pays for it, or NULL */
} Object;

/* Makes a view, which the caller owns. Any JSON gives a view. */
typedef void *ObjectParser(Kind kind, Json object, const Policy *policy);

ObjectParser object_parse; /* metadata alone */
void *object_ref(const void *view);
void object_unref(void *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Object, object_unref)

/* Charges a view that is not shared yet, for as long as it lasts. */
void object_charge(void *view, MemoryAccount *account);

/* An array that owns a reference to each view in it. */
static inline GPtrArray *views_new(void) { return g_ptr_array_new_with_free_func(object_unref); }

bool object_has_finalizer(const Object *object, const char *finalizer);

/* Of two objects from one etcd. Versions are numbers wherever etcd is behind the API. */
bool object_is_newer(const Object *object, const Object *than);

/* An object's metadata as slices, for those who build views and for reviews, which need none. */
typedef struct {
    Json namespace, name, generate_name, uid, resource_version, generation, created, deleted;
    Json labels, annotations, finalizers, owners, managed_fields;
} Metadata;

Metadata metadata_read(Json metadata);

/* When a writer that owns something at `fields`, such as KEYS("f:spec"), last changed the object; 0 when unknown. */
gint64 metadata_written_at(const Metadata *metadata, const char *const *fields);

/* The reference to its owner of that kind. */
Json metadata_owner(const Metadata *metadata, const char *kind);

/* The entry of that type in a list of conditions. */
Json conditions_find(Json conditions, const char *type);

/* Whether an entry of managedFields is the loop's, and not for a status. */
bool metadata_entry_is_ours(Json entry);
int metadata_our_entry(const Metadata *metadata); /* its place from 1, or 0 */

/* Collects a draft struct's strings, then copies both into one block. */
typedef struct {
    Object *draft;
    size_t size, count;
    struct ViewString {
        const char **field;
        Json source;
        bool raw, is_alias;
    } strings[32];
} ViewBuilder;

ViewBuilder view_begin(Object *draft, size_t size, Kind kind, const Metadata *metadata);
void view_text(ViewBuilder *builder, const char **field, Json string);
void view_raw(ViewBuilder *builder, const char **field, Json value);        /* keeps the JSON text */
void view_copy(ViewBuilder *builder, const char **field, const char *text); /* which must last until the finish */
void view_alias(ViewBuilder *builder, const char **field);                  /* shares the text of the field before */
void *view_finish(ViewBuilder *builder);

/* A view that keeps the whole text, for the few objects that are rare and read in many places. */
typedef struct {
    Object meta;
    const char *json;
} WholeObject;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WholeObject, object_unref)

ObjectParser whole_object_parse;

/* For a function that compares two views, `old` and `now`. */
#define DIFFERS(field) (old->field != now->field)
#define TEXT_DIFFERS(field) (!g_str_equal(old->field, now->field))
