#include "handlers/reconcile/stand_in.h"

#include <string.h>

#define PLACEHOLDER_USER_DATA "# Placeholder from mcm-keeper. It only lets MCM delete VMs whose class is gone.\n"

ShortText stand_in_name(const Machine *machine) { return snapshot_stand_in_name(machine->class_fingerprint); }

bool stand_in_is_named_by(const Machine *machine) {
    return *machine->class_fingerprint && g_str_equal(machine->class_name, stand_in_name(machine).text);
}

bool stand_in_can_be_made(const OrphanFacts *facts) {
    return facts->snapshot && facts->snapshot->state == SNAPSHOT_SOUND && facts->credentials_exist;
}

static void label(cJSON *object, const Machine *machine) {
    json_set_text(object, stand_in_name(machine).text, "metadata", "name");
    json_set_text(object, "true", "metadata", "labels", LABEL_STAND_IN);
}

static void point_at_placeholder(cJSON *class, const Machine *machine) {
    cJSON *reference = cJSON_CreateObject();
    json_set_text(reference, stand_in_name(machine).text, "name");
    json_set_text(reference, machine->meta.namespace, "namespace");
    json_set(class, reference, "secretRef");
}

static void create_placeholder(const Machine *machine, Plan *plan) {
    cJSON *secret = cJSON_CreateObject();
    label(secret, machine);
    json_set_text(secret, PLACEHOLDER_USER_DATA, "stringData", "userData");
    plan_create(plan, KIND_SECRET, machine->meta.namespace, secret);
    plan_because(plan, REASON_PLACEHOLDER_CREATED, "Creating Secret %s in place of the class's lost userData",
                 stand_in_name(machine).text);
}

static void create_stand_in(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    cJSON *class = cJSON_CreateObject();
    JSON_EACH (member, json_trusted(facts->snapshot->content)) {
        g_autofree char *key = json_string(member.key);
        cJSON_AddItemToObject(class, key, json_new_raw(member.value));
    }
    label(class, machine);
    json_set(class, json_new_list(FINALIZER_MCM), "metadata", "finalizers");
    if (facts->user_data_gone)
        point_at_placeholder(class, machine);
    plan_create(plan, KIND_MACHINE_CLASS, machine->meta.namespace, class);
    plan_because(plan, REASON_STAND_IN_CREATED, "Creating the stand-in %s from the snapshot of the lost class",
                 stand_in_name(machine).text);
}

/* MCM looks at a deleting Machine again only when it is woken, so a new or mended stand-in needs a wake too. */
static void repoint(const Machine *machine, const char *version, Plan *plan) {
    cJSON *patch = plan_patch(plan, &machine->meta);
    if (!stand_in_is_named_by(machine))
        patch_annotation(patch, ANNOTATION_ORIGINAL_CLASS, machine->class_name);
    json_set_text(patch, stand_in_name(machine).text, "spec", "class", "name");
    patch_annotation(patch, ANNOTATION_STAND_IN, version);
    patch_annotation(patch, ANNOTATION_ORPHAN_SINCE, NULL);
    patch_annotation(patch, ANNOTATION_DRAIN_SINCE, NULL);
    patch_wake(patch, machine);
    plan_because(plan, REASON_REPOINTED, "Pointing the Machine at the stand-in %s and waking MCM",
                 stand_in_name(machine).text);
}

static void complete_stand_in(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    const MachineClass *stand_in = facts->stand_in;
    bool uses_placeholder =
        json_is(json_at(json_trusted(stand_in->content), "secretRef", "name"), stand_in_name(machine).text);
    g_autofree char *version =
        g_strconcat(stand_in->meta.uid, "/", integer_format(stand_in->meta.generation).text, NULL);
    if (!stand_in->stand_in) {
        plan_because(plan, REASON_STAND_IN_NAME_TAKEN, "MachineClass %s exists without the label " STAND_IN_SELECTOR,
                     stand_in->meta.name);
        plan_next(plan, "Nothing, until that class is deleted or labelled.");
    } else if ((uses_placeholder || facts->user_data_gone) && !facts->placeholder_exists) {
        create_placeholder(machine, plan);
    } else if (facts->user_data_gone && !uses_placeholder) {
        point_at_placeholder(plan_patch(plan, &stand_in->meta), machine);
        plan_because(plan, REASON_STAND_IN_REPAIRED, "Pointing the stand-in %s at its placeholder Secret",
                     stand_in->meta.name);
    } else if (!stand_in_is_named_by(machine) || !g_str_equal(version, machine->stand_in_version)) {
        repoint(machine, version, plan);
    }
}

void stand_in_decide(const OrphanFacts *facts, Plan *plan) {
    if (!stand_in_can_be_made(facts))
        return;
    if (facts->stand_in)
        complete_stand_in(facts, plan);
    else if (facts->user_data_gone && !facts->placeholder_exists)
        create_placeholder(facts->machine, plan);
    else
        create_stand_in(facts, plan);
    if (plan->writes)
        plan_next(plan, "With the stand-in, MCM drains the Node and deletes VM, Node and Machine.");
}
