#include "handlers/admission/review.h"

#define MAX_UID 256 /* we echo it; the API server's have 36 characters */

const char *review_kind_name(ReviewKind kind) {
    return (const char *const[]){"Machine", "MachineClass", "Node", "other"}[kind];
}

static ReviewKind read_kind(Json group_version_kind, Json subresource) {
    Json group, kind;
    json_pick(group_version_kind, {"group", &group}, {"kind", &kind});
    if (json_has_text(subresource))
        return REVIEW_OTHER;
    if (json_is(group, MCM_GROUP) && json_is(kind, "Machine"))
        return REVIEW_MACHINE;
    if (json_is(group, MCM_GROUP) && json_is(kind, "MachineClass"))
        return REVIEW_MACHINE_CLASS;
    return (!group.start || json_is(group, "")) && json_is(kind, "Node") ? REVIEW_NODE : REVIEW_OTHER;
}

static bool read_operation(Review *review, Json name, GError **error) {
    static const char *const names[] = {"CREATE", "UPDATE", "DELETE", "CONNECT"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (json_is(name, names[i])) {
            review->operation = (Operation)i;
            return true;
        }
    return fail(error, "request.operation is not CREATE, UPDATE, DELETE or CONNECT");
}

static bool read_object(ReviewObject *object, Json root, const char *field, GError **error) {
    Json metadata;
    json_pick(root, {"metadata", &metadata}, {"spec", &object->spec});
    if (json_type(metadata) != JSON_OBJECT)
        return fail(error, "request.%s is not an object with metadata", field);
    object->root = root;
    object->metadata = metadata_read(metadata);
    return true;
}

static bool read_request(Review *review, Json request, GError **error) {
    Json kind, subresource, operation, user_info, object, old, options, dry_run;
    json_pick(request, {"uid", &review->uid}, {"kind", &kind}, {"subResource", &subresource},
              {"namespace", &review->namespace}, {"operation", &operation}, {"userInfo", &user_info},
              {"object", &object}, {"oldObject", &old}, {"dryRun", &dry_run}, {"options", &options});
    if (!json_has_text(review->uid))
        return fail(error, "request.uid is missing");
    if (review->uid.length > MAX_UID || !g_utf8_validate_len(review->uid.start, review->uid.length, NULL))
        return fail(error, "request.uid is not text of at most %d bytes", MAX_UID);
    if (!read_operation(review, operation, error))
        return false;
    review->kind = review->operation == OPERATION_CONNECT ? REVIEW_OTHER : read_kind(kind, subresource);
    review->user = json_get(user_info, "username");
    review->field_manager = json_get(options, "fieldManager");
    review->dry_run = json_is_true(dry_run);
    review->object = review->old = (ReviewObject){0};
    if (review->kind == REVIEW_OTHER)
        return true;
    return (review->operation == OPERATION_DELETE || read_object(&review->object, object, "object", error)) &&
           (review->operation == OPERATION_CREATE || read_object(&review->old, old, "oldObject", error));
}

bool review_parse(Review *review, const char *body, size_t length, GError **error) {
    Json root, api_version, kind, request;
    if (!json_parse(body, length, &review->index, &root, error))
        return false;
    json_pick(root, {"apiVersion", &api_version}, {"kind", &kind}, {"request", &request});
    if (!json_is(kind, "AdmissionReview"))
        return fail(error, "kind is not AdmissionReview");
    if (!json_is(api_version, "admission.k8s.io/v1"))
        return fail(error, "apiVersion is not admission.k8s.io/v1");
    if (json_type(request) != JSON_OBJECT)
        return fail(error, "request is missing");
    return read_request(review, request, error);
}

char *review_subject(const Review *review) {
    const Metadata *metadata = review->object.root.start ? &review->object.metadata : &review->old.metadata;
    g_autofree char *namespace = json_excerpt(review->namespace);
    g_autofree char *name = json_excerpt(metadata->name.start ? metadata->name : metadata->generate_name);
    return g_strconcat(review_kind_name(review->kind), "/", namespace, *namespace ? "/" : "", name, NULL);
}

Json review_annotation(const ReviewObject *object, const char *key) {
    return json_get(object->metadata.annotations, key);
}

Json review_new_annotation(const Review *review, const char *key) {
    Json sent = review_annotation(&review->object, key);
    return sent.start && !json_same(sent, review_annotation(&review->old, key)) ? sent : JSON_NONE;
}

bool review_user_matches(const Review *review, const char *const *globs) {
    g_autofree char *user = json_excerpt(review->user);
    return text_matches_any(user, globs);
}

bool review_removes_mcm_finalizer(const Review *review) {
    return json_contains(review->old.metadata.finalizers, FINALIZER_MCM) &&
           !json_contains(review->object.metadata.finalizers, FINALIZER_MCM);
}

bool review_names_vm(const ReviewObject *machine) {
    Json provider_id = json_get(machine->spec, "providerID");
    return json_has_text(provider_id);
}

bool review_restores_machine(const Review *review) {
    return review->kind == REVIEW_MACHINE && review->operation == OPERATION_CREATE && review_names_vm(&review->object);
}
