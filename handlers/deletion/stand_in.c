#include "handlers/deletion/stand_in.h"

#include "handlers/class/created.h"
#include "handlers/deletion/disown.h"
#include "handlers/deletion/drain.h"
#include "handlers/deletion/holds.h"
#include "handlers/deletion/stand_in_content.h"
#include "handlers/machine/node_ownership.h"

#define PLACEHOLDER_USER_DATA "# Placeholder from mcm-keeper. It only lets MCM delete VMs whose class is gone.\n"

/* If MCM is woken before its own cache has the stand-in, it does not look again for 10 minutes. */
#define HEAD_START (500 * MILLISECOND)

typedef enum { STEP_NONE, STEP_NOTE_EARLIER, STEP_CREATE_PLACEHOLDER, STEP_CREATE, STEP_REPAIR, STEP_REPOINT } Step;

static void label(cJSON *object, const char *name) {
    json_set_text(object, name, "metadata", "name");
    json_set_text(object, "true", "metadata", "labels", LABEL_STAND_IN);
}

/* Some providers need more than userData from a class's own Secret, so another class's is better than a placeholder. */
static const char *wanted_secret(const OrphanFacts *facts) {
    return facts->lent_secret ? facts->lent_secret : facts->stand_in_name.text;
}

static void replace_lost_secret(cJSON *class, const OrphanFacts *facts) {
    cJSON *reference = cJSON_CreateObject();
    json_set_text(reference, wanted_secret(facts), "name");
    json_set_text(reference, facts->machine->meta.namespace, "namespace");
    json_set(class, reference, "secretRef");
}

static void note_earlier_snapshot(const Machine *machine, Plan *plan) {
    patch_annotation(plan_patch(plan, &machine->meta), ANNOTATION_EARLIER_SNAPSHOT_USED, "true");
    plan_rests_on(plan, FACTS(FACT_SNAPSHOT));
    plan_because(plan, REASON_EARLIER_SNAPSHOT_USED,
                 "The class's last content (%.64s) is lost, so an earlier one serves. It may be for another zone or "
                 "account, so the VM \"%s\" will get a record",
                 machine->class_fingerprint, machine->provider_id);
}

static void create_placeholder(const char *namespace, const char *name, Plan *plan) {
    cJSON *secret = cJSON_CreateObject();
    label(secret, name);
    /* MCM puts a finalizer on it. In a migration, gardenlet removes that only from Secrets with this label. */
    json_set_text(secret, "machineclass", "metadata", "labels", LABEL_GARDENER_PURPOSE);
    json_set_text(secret, PLACEHOLDER_USER_DATA, "stringData", "userData");
    plan_step(plan, write_create(KIND_SECRET, namespace, secret));
    plan_because(plan, REASON_PLACEHOLDER_CREATED, "Creating Secret %s in place of the class's lost userData", name);
}

static void create_stand_in(const OrphanFacts *facts, const char *name, Plan *plan) {
    const char *namespace = facts->machine->meta.namespace;
    cJSON *class = cJSON_CreateObject();
    JSON_EACH (member, json_trusted(facts->substitute ? facts->substitute : orphan_facts_content(facts))) {
        g_autofree char *key = json_string(member.key);
        cJSON_AddItemToObject(class, key, json_new_raw(member.value));
    }
    label(class, name);
    json_set(class, json_new_list(FINALIZER_MCM), "metadata", "finalizers");
    if (facts->user_data_gone)
        replace_lost_secret(class, facts);
    plan_step(plan, write_create(KIND_MACHINE_CLASS, namespace, class));
    plan_rests_on(plan, FACTS(FACT_OTHER_VMS));
    plan_because(plan, REASON_STAND_IN_CREATED, "Creating the stand-in %s from %s", name,
                 facts->substitute ? "an older content of the class"
                 : facts->class    ? "the class that MCM cannot use"
                                   : "the snapshot of the lost class");
}

static void repair(const OrphanFacts *facts, Plan *plan) {
    replace_lost_secret(plan_patch(plan, &facts->stand_in->meta), facts);
    plan_because(plan, REASON_STAND_IN_REPAIRED, "Pointing the stand-in %s at Secret %s", facts->stand_in->meta.name,
                 wanted_secret(facts));
}

static char *version_of(const MachineClass *stand_in) {
    return g_strconcat(stand_in->meta.uid, "/", integer_format(stand_in->meta.generation).text, NULL);
}

/* MCM looks at a deleting Machine again only when it is woken, so a new or mended stand-in needs a wake too. */
static void repoint(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    const char *name = facts->stand_in->meta.name;
    g_autofree char *version = version_of(facts->stand_in);
    cJSON *patch = plan_patch(plan, &machine->meta);
    if (!machine_names_stand_in(machine)) {
        patch_annotation(patch, ANNOTATION_ORIGINAL_CLASS, machine->class_name);
        patch_annotation(patch, ANNOTATION_CLASS_FINGERPRINT, stand_in_latest_fingerprint(facts));
        created_patch(patch, machine, facts->class);
    }
    if (machine->earlier_snapshot_used && !facts->uses_earlier)
        patch_annotation(patch, ANNOTATION_EARLIER_SNAPSHOT_USED, NULL);
    json_set_text(patch, name, "spec", "class", "name");
    json_set_text(patch, MCM_CLASS_KIND, "spec", "class", "kind"); /* without it, MCM takes the class for unused */

    patch_annotation(patch, ANNOTATION_STAND_IN, version);
    patch_annotation(patch, ANNOTATION_MISSING_SECRET, NULL);
    drain_patch_full_timeout(patch, machine, facts->now);
    plan_wake(plan, machine);
    plan_because(plan, REASON_REPOINTED, "Pointing the Machine at the stand-in %s and waking MCM", name);
}

void stand_in_take_back(const OrphanFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    cJSON *patch = plan_patch(plan, &machine->meta);
    json_set_text(patch, machine->original_class, "spec", "class", "name");
    patch_annotation(patch, ANNOTATION_ORIGINAL_CLASS, NULL);
    patch_annotation(patch, ANNOTATION_STAND_IN, NULL);
    plan_wake(plan, machine);
    plan_rests_on(plan, FACTS(FACT_VM_USER));
    plan_because(plan, REASON_REPOINTED, "Taking the stand-in away again: Machine %s uses the VM",
                 facts->vm_user->meta.name);
}

/* The VM of a reclaim may have registered its Node again, which MCM then has to drain. */
static void name_own_node(const OrphanFacts *facts, Plan *plan) {
    plan_rests_on(plan, FACTS(FACT_NODE));
    if (ownership_of(facts->machine, facts->node, false) == NODE_IS_ITS_OWN)
        json_set_text(plan->write->body, facts->node->meta.name, "metadata", "labels", LABEL_NODE);
}

static void decide_repoint(const OrphanFacts *facts, Plan *plan) {
    gint64 changed_at = facts->memory.stand_in_changed_at;
    if (changed_at <= facts->now && facts->now < changed_at + HEAD_START) {
        plan_because(plan, REASON_WAITING_FOR_MCM, "Giving MCM a moment to see the stand-in %s",
                     facts->stand_in->meta.name);
        plan->recheck_at = changed_at + HEAD_START;
        return;
    }
    bool looks_for_node = facts->machine->is_reclaim && !*facts->machine->node_name;
    if (looks_for_node && hold_for_target(facts, FACTS(FACT_NODE), plan))
        return;
    repoint(facts, plan);
    if (looks_for_node)
        name_own_node(facts, plan);
    disown_before_wake(facts, true, plan);
}

static Step next_step(const OrphanFacts *facts) {
    const MachineClass *stand_in = facts->stand_in;
    if (facts->uses_earlier && !facts->machine->earlier_snapshot_used)
        return STEP_NOTE_EARLIER;
    if (facts->user_data_gone && !facts->lent_secret && !facts->placeholder_exists)
        return STEP_CREATE_PLACEHOLDER;
    if (!stand_in)
        return STEP_CREATE;
    if (facts->user_data_gone &&
        !json_is(json_at(json_trusted(stand_in->content), "secretRef", "name"), wanted_secret(facts)))
        return STEP_REPAIR;
    if (!g_str_equal(facts->machine->class_name, stand_in->meta.name))
        return STEP_REPOINT;
    if (!machine_has_room(facts->machine, 0)) /* it can note no version, so a mended stand-in waits for MCM's retry */
        return STEP_NONE;
    g_autofree char *version = version_of(stand_in);
    if (!g_str_equal(version, facts->machine->stand_in_version))
        return STEP_REPOINT;
    bool secret_is_back = *facts->machine->missing_secret && !facts->user_data_gone;
    return secret_is_back ? STEP_REPOINT : STEP_NONE;
}

static bool hold_for_name(const MachineClass *stand_in, Plan *plan) {
    if (stand_in && !stand_in->stand_in) {
        plan_because(plan, REASON_STAND_IN_NAME_TAKEN, "MachineClass %s exists without the label " STAND_IN_SELECTOR,
                     stand_in->meta.name);
        plan_next(plan, "Nothing, until that class is deleted or labelled.");
        return true;
    }
    if (stand_in && machine_class_is_given_up(stand_in)) {
        plan_because(plan, REASON_STAND_IN_NAME_TAKEN, "The stand-in %s is deleting, without MCM's finalizer",
                     stand_in->meta.name);
        plan_next(plan, "A new one is made when its other finalizers are gone: %s", stand_in->meta.finalizers);
        return true;
    }
    return false;
}

void stand_in_decide(const OrphanFacts *facts, const Policy *policy, Plan *plan) {
    ShortText name = facts->stand_in_name;
    if (hold_for_name(facts->stand_in, plan))
        return;
    Step step = next_step(facts);
    if (step == STEP_NONE) {
        plan_because(plan, REASON_STAND_IN_IN_USE, "MCM is deleting the Machine with the stand-in %s", name.text);
        plan_next(plan, "MCM drains the Node and deletes VM, Node and Machine. Only " ANNOTATION_RELEASE
                        "=now cuts that short.");
        return;
    }
    if (hold_for_mcm(facts, policy, plan))
        return;
    if ((step == STEP_CREATE_PLACEHOLDER || step == STEP_CREATE) && hold_for_namespace(facts, plan))
        return;

    plan_rests_on(plan, FACTS(FACT_CLASS));
    plan_next(plan, "With the stand-in, MCM drains the Node and deletes VM, Node and Machine.");
    switch (step) {
    case STEP_NOTE_EARLIER: note_earlier_snapshot(facts->machine, plan); break;
    case STEP_CREATE_PLACEHOLDER: create_placeholder(facts->machine->meta.namespace, name.text, plan); break;
    case STEP_CREATE: create_stand_in(facts, name.text, plan); break;
    case STEP_REPAIR: repair(facts, plan); break;
    default: decide_repoint(facts, plan);
    }
}
