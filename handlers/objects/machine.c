#include "handlers/objects/machine.h"

#include "handlers/objects/annotations.h"
#include "handlers/objects/snapshot.h"

#include <string.h>

/* MCM's. */
#define DEFAULT_DRAIN_TIMEOUT (2 * HOUR)
#define DEFAULT_CREATION_TIMEOUT (20 * MINUTE)
#define DEFAULT_HEALTH_TIMEOUT (10 * MINUTE)
#define DEFAULT_IN_PLACE_UPDATE_TIMEOUT (20 * MINUTE)
#define DEFAULT_NODE_CONDITIONS "KernelDeadlock,ReadonlyFilesystem,DiskPressure,NetworkUnavailable"

#define MAX_CONDITIONS_TEXT 200 /* the list ends with the condition that passes this */

/* A time from before this deletion came with a copy of the Machine, and must not shorten a wait. */
static gint64 time_in_deletion(const Machine *machine, Json annotation) {
    gint64 time = time_from_json(annotation);
    return machine->meta.deleted_at && time >= machine->meta.deleted_at - MAX_CLOCK_SKEW ? time : 0;
}

static gint64 read_timeout(Json value, gint64 fallback) {
    g_autofree char *text = value.start ? json_string(value) : NULL;
    gint64 timeout;
    return text && duration_parse(text, &timeout, NULL) ? timeout : fallback;
}

gint64 machine_creation_timeout(Json spec, Json annotations) {
    return read_timeout(json_get(annotations, ANNOTATION_EFFECTIVE_CREATION_TIMEOUT),
                        read_timeout(json_get(spec, "creationTimeout"), DEFAULT_CREATION_TIMEOUT));
}

/* As Go's strconv.ParseBool reads it. */
static bool spells_true(Json value) {
    for (const char *const *word = KEYS("1", "t", "T", "true", "True", "TRUE"); *word; word++)
        if (json_is(value, *word))
            return true;
    return false;
}

static void read_annotations(ViewBuilder *builder, Machine *machine, Json annotations) {
    Json stamp, class_stamp, fingerprint, class_uid, original, stand_in, orphan_since, drain_since, drain_checked_at;
    Json detach_since, original_timeout, disowned_node, missing_secret, earlier, content, class_digest;
    Json operation, paused, release, preserve, afterwards, last_applied, marked;
    Json created, created_location, earlier_used, removed_by, asked_by;
    json_pick(annotations, {ANNOTATION_GENERATION, &stamp}, {ANNOTATION_CLASS_GENERATION, &class_stamp},
              {ANNOTATION_CLASS_FINGERPRINT, &fingerprint}, {ANNOTATION_CLASS_UID, &class_uid},
              {ANNOTATION_CLASS_DIGEST, &class_digest}, {ANNOTATION_EARLIER_FINGERPRINT, &earlier},
              {ANNOTATION_CLASS_CONTENT, &content}, {ANNOTATION_FINALIZER_REMOVED_BY, &removed_by},
              {ANNOTATION_RELEASE_ASKED_BY, &asked_by}, {ANNOTATION_CREATED_FINGERPRINT, &created},
              {ANNOTATION_CREATED_LOCATION, &created_location}, {ANNOTATION_EARLIER_SNAPSHOT_USED, &earlier_used},
              {ANNOTATION_ORIGINAL_CLASS, &original}, {ANNOTATION_STAND_IN, &stand_in},
              {ANNOTATION_ORPHAN_SINCE, &orphan_since}, {ANNOTATION_DRAIN_SINCE, &drain_since},
              {ANNOTATION_DRAIN_CHECKED_AT, &drain_checked_at}, {ANNOTATION_DETACH_SINCE, &detach_since},
              {ANNOTATION_ORIGINAL_DRAIN_TIMEOUT, &original_timeout}, {ANNOTATION_DISOWNED_NODE, &disowned_node},
              {ANNOTATION_MISSING_SECRET, &missing_secret}, {ANNOTATION_OPERATION, &operation},
              {ANNOTATION_PAUSED, &paused}, {ANNOTATION_RELEASE, &release}, {ANNOTATION_PRESERVE, &preserve},
              {ANNOTATION_PRESERVE_AFTERWARDS, &afterwards}, {ANNOTATION_LAST_APPLIED_PRESERVE, &last_applied},
              {ANNOTATION_MARKED_FOR_DELETION, &marked});
    machine->marked_for_deletion_at = time_from_json(marked);
    machine->foreign_size = (guint)annotations_foreign_size(annotations);
    machine->stamp = stamp_from_json(stamp);
    machine->class_stamp = stamp_from_json(class_stamp);
    machine->orphan_since = time_in_deletion(machine, orphan_since);
    machine->drain_since = time_in_deletion(machine, drain_since);
    machine->drain_checked_at = time_in_deletion(machine, drain_checked_at);
    machine->detach_since = time_in_deletion(machine, detach_since);
    if (original_timeout.start)
        machine->drain_timeout = MIN(machine->drain_timeout, read_timeout(original_timeout, DEFAULT_DRAIN_TIMEOUT));
    machine->reconcile_requested = json_is(operation, OPERATION_RECONCILE);
    machine->has_content = content.start != NULL;
    machine->earlier_snapshot_used = earlier_used.start != NULL;
    machine->created_location = location_read(created_location);
    machine->carries_content = snapshot_is_carried_in(content, fingerprint);
    machine->has_preserve = preserve.start != NULL;
    machine->when_failed_returns = json_is(afterwards, PRESERVE_WHEN_FAILED);
    machine->paused = paused.start && !annotation_spells_false(paused); /* a typo that missed the webhook pauses */
    machine->release_now = json_is(release, RELEASE_NOW);
    view_text(builder, &machine->class_fingerprint, fingerprint);
    if (json_same(created, fingerprint))
        view_alias(builder, &machine->created_fingerprint);
    else
        view_text(builder, &machine->created_fingerprint, created);
    view_text(builder, &machine->earlier_fingerprint, earlier);
    view_text(builder, &machine->class_digest, class_digest);
    view_text(builder, &machine->class_uid, class_uid);
    view_text(builder, &machine->original_class, original);
    view_text(builder, &machine->stand_in_version, stand_in);
    view_text(builder, &machine->disowned_node, disowned_node);
    view_text(builder, &machine->missing_secret, missing_secret);
    view_text(builder, &machine->finalizer_removed_by, removed_by);
    view_text(builder, &machine->release_asked_by, asked_by);
    view_text(builder, &machine->preserve, preserve);
    view_text(builder, &machine->last_applied_preserve, last_applied);
}

static void read_spec(ViewBuilder *builder, Machine *machine, Json spec) {
    Json class, provider_id, drain_timeout, node_template, retries, health, in_place_update, no_health_timeout;
    json_pick(spec, {"class", &class}, {"providerID", &provider_id}, {"drainTimeout", &drain_timeout},
              {"nodeTemplate", &node_template}, {"maxEvictRetries", &retries}, {"healthTimeout", &health},
              {"inPlaceUpdateTimeout", &in_place_update}, {"disableHealthTimeout", &no_health_timeout});
    machine->is_never_replaced = json_is_true(no_health_timeout);
    view_text(builder, &machine->class_name, json_get(class, "name"));
    view_text(builder, &machine->provider_id, provider_id);
    view_text(builder, &machine->wake, json_at(node_template, "metadata", WAKE_KEY));
    Json kind = json_get(class, "kind");
    view_text(builder, &machine->unknown_class_kind, json_is(kind, MCM_CLASS_KIND) ? JSON_NONE : kind);
    machine->drain_timeout = machine->mcm_timeouts.drain = read_timeout(drain_timeout, DEFAULT_DRAIN_TIMEOUT);
    machine->max_evict_retries = retries.start ? (int)CLAMP(json_integer(retries), 0, G_MAXINT32) : -1;
    machine->mcm_timeouts.health = read_timeout(health, DEFAULT_HEALTH_TIMEOUT);
    machine->mcm_timeouts.in_place_update = read_timeout(in_place_update, DEFAULT_IN_PLACE_UPDATE_TIMEOUT);
}

static McmTask read_task(Json type, Json description) {
    if (json_is(type, "DrainNode"))
        return TASK_IN_PLACE_DRAIN;
    if (!json_is(type, "Delete"))
        return json_is(type, "Create") ? TASK_CREATE : TASK_OTHER;
    if (json_mentions(description, "Initiate node drain"))
        return TASK_DRAIN;
    return json_mentions(description, "Delete Volume Attachments") ? TASK_DETACH : TASK_DELETE;
}

bool machine_operation_has_deleted_vm(Json operation) {
    Json description = json_get(operation, "description");
    return json_is(json_get(operation, "type"), "Delete") &&
           (json_mentions(description, "Initiate node object deletion") ||
            json_mentions(description, "Initiate machine object finalizer removal"));
}

static void read_status(ViewBuilder *builder, Machine *machine, Json current, Json operation) {
    Json type, state, description, time;
    json_pick(operation, {"type", &type}, {"state", &state}, {"description", &description}, {"lastUpdateTime", &time});
    view_text(builder, &machine->phase, json_get(current, "phase"));
    machine->task = read_task(type, description);
    bool has_failed = json_is(state, "Failed") || machine->task == TASK_IN_PLACE_DRAIN; /* only its failure is noted */
    view_text(builder, &machine->last_error, has_failed ? description : JSON_NONE);
    machine->preserve_expiry = time_from_json(json_get(current, "preserveExpiryTime"));
    machine->phase_at = time_from_json(json_get(current, "lastUpdateTime"));
    machine->vm_is_deleted = machine->task == TASK_DELETE && machine_operation_has_deleted_vm(operation);
    machine->task_at = time_from_json(time);
}

static void describe_condition(Json condition, GString *text) {
    g_autofree char *type = json_excerpt(json_get(condition, "type"));
    g_autofree char *status = json_excerpt(json_get(condition, "status"));
    g_autofree char *reason = json_excerpt(json_get(condition, "reason"));
    g_string_append_printf(text, "%s%s=%s", text->len ? ", " : "", type, status);
    if (*reason)
        g_string_append_printf(text, " (%s)", reason);
}

/* Returns the first, and describes all. As MCM judges. Ready comes first, since a kubelet that is gone leaves all
 * conditions Unknown. */
static Json find_bad_conditions(Json conditions, Json spec, GString *text) {
    Json first = JSON_NONE, listed = json_get(spec, "nodeConditions");
    g_autofree char *others = listed.start ? json_excerpt(listed) : g_strdup(DEFAULT_NODE_CONDITIONS);
    g_autofree char *list = g_strconcat("Ready,", others, NULL);
    g_auto(GStrv) types = g_strsplit(list, ",", -1);
    for (char **type = types; *type && text->len < MAX_CONDITIONS_TEXT; type++) {
        Json condition = conditions_find(conditions, *type);
        if (!condition.start || json_is(json_get(condition, "status"), type == types ? "True" : "False"))
            continue;
        first = first.start ? first : condition;
        describe_condition(condition, text);
    }
    return first;
}

bool machine_is_reclaim(const Metadata *metadata, Json spec) {
    if (!json_is(json_get(metadata->labels, LABEL_RECLAIM), "true") || metadata_owner(metadata, "MachineSet").start)
        return false;
    g_autofree char *class = json_excerpt(json_at(spec, "class", "name"));
    return g_str_equal(class, NO_SUCH_CLASS) || g_str_has_prefix(class, STAND_IN_PREFIX);
}

#define ANNOTATED(key) KEYS("f:metadata", "f:annotations", "f:" key)

static void *parse(Kind kind, Json object, bool fully) {
    Json metadata_json, spec, status, current, operation, conditions;
    json_pick(object, {"metadata", &metadata_json}, {"spec", &spec}, {"status", &status});
    json_pick(status, {"currentStatus", &current}, {"lastOperation", &operation}, {"conditions", &conditions});
    Metadata metadata = metadata_read(metadata_json);

    Machine machine = {.force_deletion = spells_true(json_get(metadata.labels, LABEL_FORCE_DELETION)),
                       .force_drain = json_is(json_get(metadata.labels, LABEL_FORCE_DRAIN), "True"),
                       .mcm_timeouts.creation = machine_creation_timeout(spec, metadata.annotations),
                       .our_entry = metadata_our_entry(&metadata),
                       .is_reclaim = machine_is_reclaim(&metadata, spec)};
    ViewBuilder builder = view_begin(&machine.meta, sizeof machine, kind, &metadata);
    Json node = json_get(metadata.labels, LABEL_NODE);
    view_text(&builder, &machine.node_name, machine.is_reclaim && json_is(node, NO_SUCH_NODE) ? JSON_NONE : node);
    view_text(&builder, &machine.set, json_get(metadata_owner(&metadata, "MachineSet"), "name"));
    bool is_running = json_is(json_get(current, "phase"), "Running");
    g_autoptr(GString) bad_conditions = conditions.start && !is_running ? g_string_new(NULL) : NULL;
    view_text(&builder, &machine.bad_condition,
              bad_conditions ? json_get(find_bad_conditions(conditions, spec, bad_conditions), "type") : JSON_NONE);
    view_copy(&builder, &machine.bad_conditions, bad_conditions ? bad_conditions->str : "");
    read_spec(&builder, &machine, spec);
    read_annotations(&builder, &machine, metadata.annotations);
    read_status(&builder, &machine, current, operation);
    bool may_go = machine.meta.deleted_at || !json_contains(metadata.finalizers, FINALIZER_MCM);
    view_raw(&builder, &machine.last_operation, fully || may_go ? operation : JSON_NONE);
    if (fully && machine.paused)
        machine.paused_at = metadata_written_at(&metadata, ANNOTATED(ANNOTATION_PAUSED));
    if (fully && machine.has_preserve)
        machine.preserve_set_at = metadata_written_at(&metadata, ANNOTATED(ANNOTATION_PRESERVE));
    return view_finish(&builder);
}

void *machine_parse(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) { return parse(kind, object, false); }

void *machine_parse_fully(Kind kind, Json object, G_GNUC_UNUSED const Policy *policy) {
    return parse(kind, object, true);
}

bool machine_is_starting(const Machine *machine) {
    return g_strv_contains(KEYS("", "Pending", "CrashLoopBackOff"), machine->phase);
}

bool machine_failed_to_start(const Machine *machine) {
    return g_str_equal(machine->phase, "Failed") && machine->task == TASK_CREATE;
}

bool machine_failed_to_join(const Machine *machine) { return strstr(machine->last_error, "failed to join"); }

const char *machine_own_class(const Machine *machine) {
    return *machine->original_class ? machine->original_class : machine->class_name;
}

bool machine_names_stand_in(const Machine *machine) { return g_str_has_prefix(machine->class_name, STAND_IN_PREFIX); }

bool machine_awaits_mcm(const Machine *machine) {
    return machine->meta.deleted_at && object_has_finalizer(&machine->meta, FINALIZER_MCM);
}

bool machine_has_room(const Machine *machine, size_t bytes) {
    return !annotations_are_full(machine->foreign_size + bytes);
}
