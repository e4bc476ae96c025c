#include "handlers/reclaim/machine.h"

#include "handlers/objects/node.h"
#include "handlers/records/records.h"

#include <string.h>

#define TIME_TO_DELETE MINUTE        /* for the command that has made the Machine */
#define TIME_TO_FINISH (10 * MINUTE) /* for a stand-in and for MCM, besides the drain */

static void annotate_if_known(cJSON *machine, const char *key, const char *value) {
    if (*value)
        patch_annotation(machine, key, value);
}

/* A lent class counts as the one that made the VM, unless the record can tell that it looks elsewhere. */
static void set_content(cJSON *machine, const Record *record, bool has_latest, const MachineClass *lent) {
    const char *created = record->created_fingerprint;
    const char *latest = lent ? lent->fingerprint.hex : has_latest || !*created ? record->fingerprint : created;
    bool is_located = record->created_location.provider != 0;
    annotate_if_known(machine, ANNOTATION_CLASS_FINGERPRINT, latest);
    annotate_if_known(machine, ANNOTATION_CREATED_FINGERPRINT, *created && (is_located || !lent) ? created : latest);
    annotate_if_known(machine, ANNOTATION_CREATED_LOCATION,
                      is_located ? location_spell(record->created_location).text : "");
}

static void disarm(cJSON *machine) {
    json_set_text(machine, NO_SUCH_CLASS, "spec", "class", "name");
    json_set_text(machine, NO_SUCH_NODE, "metadata", "labels", LABEL_NODE);
}

Write *reclaim_machine_create(const Record *record, bool has_latest, const MachineClass *lent) {
    cJSON *machine = cJSON_CreateObject();
    json_set_text(machine, MCM_GROUP "/v1alpha1", "apiVersion");
    json_set_text(machine, "Machine", "kind");
    json_set_text(machine, record->machine, "metadata", "name");
    json_set_text(machine, "true", "metadata", "labels", LABEL_RECLAIM);
    json_set(machine, json_new_list(FINALIZER_MCM), "metadata", "finalizers");
    json_set_text(machine, MCM_CLASS_KIND, "spec", "class", "kind");
    json_set_text(machine, record->provider_id, "spec", "providerID");
    disarm(machine);
    patch_annotation(machine, ANNOTATION_GENERATION, "1");
    set_content(machine, record, has_latest, lent);
    return write_create(KIND_MACHINE, record->machine_namespace, machine);
}

Machine *reclaim_machine_preview(const Write *creation, gint64 now) {
    g_autoptr(cJSON) machine = cJSON_Duplicate(creation->body, true);
    json_set_text(machine, creation->namespace, "metadata", "namespace");
    json_set_text(machine, time_format(now).text, "metadata", "deletionTimestamp");
    g_autofree char *text = cJSON_PrintUnformatted(machine);
    return machine_parse(KIND_MACHINE, json_trusted(text), NULL);
}

bool reclaim_machine_is_for(const Machine *machine, const Record *record) {
    return machine && machine->is_reclaim && g_str_equal(machine->provider_id, record->provider_id);
}

bool reclaim_machine_is_in_the_way(const Machine *machine, const Record *record) {
    return !reclaim_machine_is_for(machine, record) && (g_str_equal(machine->meta.name, record->machine) ||
                                                        node_is_same_vm(machine->provider_id, record->provider_id));
}

/* The stand-in was compared with the VM's origin when the Machine got it, but may have been edited since. */
bool reclaim_machine_has_succeeded(const Machine *machine, const MachineClass *class) {
    return machine->is_reclaim && machine->vm_is_deleted && machine_names_stand_in(machine) && class &&
           !location_differs(machine->created_location, class->location);
}

void reclaim_plan_failure(const Record *record, const char *machine_uid, const char *why, gint64 now, Plan *plan) {
    record_patch_failure(plan_patch(plan, &record->meta), record, machine_uid, why, now);
    plan_because(plan, REASON_RECLAIM_FAILED, "The VM \"%s\" is not reclaimed, and its record stays: %s",
                 record->provider_id, why);
}

static gint64 deadline_of(const Machine *machine) {
    if (!machine->meta.deleted_at)
        return machine->meta.created_at + TIME_TO_DELETE;
    return machine->meta.deleted_at + TIME_TO_FINISH + (*machine->node_name ? machine->mcm_timeouts.drain : 0);
}

static bool is_disarmed(const Machine *machine) { return !machine_names_stand_in(machine) && !*machine->node_name; }

static char *why_it_is_late(const ReclaimFacts *facts) {
    const Machine *machine = facts->machine;
    if (!machine->meta.deleted_at)
        return g_strdup("whoever made its Machine has not deleted it");
    if (*machine->last_error)
        return g_strconcat("MCM reports: ", machine->last_error, NULL);
    return g_strdup_printf("its Machine was still at %s after %s", reason_name(facts->state),
                           duration_format(deadline_of(machine) - machine->meta.deleted_at).text);
}

/* NULL while the reclaim can go on. */
static char *why_give_up(const ReclaimFacts *facts) {
    const Machine *machine = facts->machine;
    bool is_alive = !machine->meta.deleted_at;
    if (facts->record && g_str_equal(facts->record->failure.machine_uid, machine->meta.uid))
        return g_strdup(facts->record->failure.message);
    if (facts->vm_user)
        return g_strdup_printf("Machine %s has the VM", facts->vm_user->meta.name);
    if (machine->release_now)
        return g_strdup("an operator set " ANNOTATION_RELEASE "=now");
    if (!*machine->class_fingerprint)
        return g_strdup("its Machine names no content of a class");
    if (is_alive && (!is_disarmed(machine) || !object_has_finalizer(&machine->meta, FINALIZER_MCM)))
        return g_strdup("its Machine was restored or edited");
    return facts->now >= deadline_of(machine) && !(is_alive && facts->is_ours) ? why_it_is_late(facts) : NULL;
}

/* Without a fingerprint the Machine gets no stand-in again. The label needs a write before the last one, since MCM
 * deletes the Node that a vanished Machine named before that. */
static void withdraw(const Machine *machine, Plan *plan) {
    if (!is_disarmed(machine) || *machine->class_fingerprint || *machine->created_fingerprint) {
        cJSON *patch = plan_patch(plan, &machine->meta);
        disarm(patch);
        for (const char *const *key = KEYS(ANNOTATION_CLASS_FINGERPRINT, ANNOTATION_CREATED_FINGERPRINT,
                                           ANNOTATION_EARLIER_FINGERPRINT, ANNOTATION_ORIGINAL_CLASS);
             *key; key++)
            patch_annotation(patch, *key, NULL);
        plan_because(plan, REASON_RECLAIM_WITHDRAWN, "Taking its class and its Node from the reclaim's Machine");
    } else if (!machine->meta.deleted_at) {
        plan_step(plan, write_delete(&machine->meta));
        plan_because(plan, REASON_RECLAIM_WITHDRAWN, "Deleting the Machine of a reclaim that is given up");
    } else {
        plan_remove_finalizers(plan, &machine->meta, KEYS(FINALIZER_MCM));
        plan_because(plan, REASON_RECLAIM_WITHDRAWN, "Removing MCM's finalizer. " FATE_OF_UNOWNED_VM);
    }
}

void reclaim_machine_decide(const ReclaimFacts *facts, Plan *plan) {
    const Machine *machine = facts->machine;
    if (machine->paused || (machine->meta.deleted_at && !machine_awaits_mcm(machine)))
        return;
    g_autofree char *why = why_give_up(facts);
    if (why && facts->record && !g_str_equal(facts->record->failure.machine_uid, machine->meta.uid)) {
        reclaim_plan_failure(facts->record, machine->meta.uid, why, facts->now, plan);
    } else if (why) {
        withdraw(machine, plan);
    } else if (!machine->meta.deleted_at && facts->is_ours) {
        plan_step(plan, write_delete(&machine->meta));
        plan_because(plan, REASON_RECLAIM_STARTED, "Deleting the Machine, so that MCM deletes the VM \"%s\"",
                     machine->provider_id);
    } else {
        plan->recheck_at = deadline_of(machine);
    }
}
