#include "handlers/records/records.h"

#include "handlers/class/created.h"
#include "handlers/machine/node_ownership.h"

static bool used_earlier_snapshot(const Machine *machine) {
    return machine->earlier_snapshot_used && machine_names_stand_in(machine);
}

static bool class_may_miss_vm(const GoneFacts *facts) {
    const MachineClass *class = facts->class;
    return class && !created_is_found_by(facts->machine, created_fingerprint(facts->machine, class), class->location,
                                         class->fingerprint.hex);
}

bool records_may_be_due(const GoneFacts *facts) {
    const Machine *machine = facts->machine;
    return *machine->provider_id && !machine->is_reclaim &&
           (!machine->vm_is_deleted || !facts->class || used_earlier_snapshot(machine) || class_may_miss_vm(facts));
}

/* Why MCM's word that the VM is deleted proves nothing. NULL when it does. */
static const char *doubt_about_deletion(const GoneFacts *facts) {
    Location created = facts->machine->created_location;
    if (!created.provider && facts->content)
        created = location_of(json_trusted(facts->content));
    if (class_may_miss_vm(facts) && location_differs(created, facts->class->location))
        return "MCM finished with a class that looks for VMs elsewhere than the one that made this VM";
    return used_earlier_snapshot(facts->machine)
               ? "MCM finished with an earlier content of the class, since the last was lost"
               : NULL;
}

/* MCM deletes the Node before it lets go of the Machine. */
static bool has_vanished(const GoneFacts *facts) {
    if (facts->machine->vm_is_deleted || !facts->missed_states)
        return !facts->machine->vm_is_deleted;
    return facts->node && !facts->node->meta.deleted_at &&
           ownership_of(facts->machine, facts->node, false) == NODE_IS_ITS_OWN;
}

void records_plan_creation(RecordDraft draft, const MachineClass *class, const Policy *policy, Plan *plan) {
    draft.fingerprint = class && !class->stand_in ? class->fingerprint.hex : draft.machine->class_fingerprint;
    draft.created_fingerprint = created_fingerprint(draft.machine, class);
    plan_step(plan, write_create(KIND_RECORD, policy->record_namespace, record_build(&draft, policy)));
}

void records_decide(const GoneFacts *facts, const Policy *policy, Plan *plan) {
    const Machine *machine = facts->machine;
    if (!records_may_be_due(facts) || facts->is_recorded || facts->vm_has_machine ||
        (facts->is_migrating && !machine->vm_is_deleted))
        return;
    RecordDraft draft = {
        .machine = machine, .node = ownership_node_name(machine, NULL), .content = facts->content, .time = facts->now};
    if (has_vanished(facts)) {
        draft.trigger = machine->release_now ? TRIGGER_OPERATOR : TRIGGER_VANISHED;
        draft.reason = "the Machine went before MCM had deleted its VM";
    } else {
        draft.trigger = TRIGGER_UNPROVEN;
        draft.reason = doubt_about_deletion(facts);
    }
    if (!draft.reason)
        return;
    records_plan_creation(draft, facts->class, policy, plan);
    plan_because(plan, REASON_VM_RECORDED, "Recording the VM \"%s\" in ConfigMap %s/%s: %s", machine->provider_id,
                 plan->write->namespace, plan->write->name, draft.reason);
}

bool records_shows_migration(const Machine *machine, const Policy *policy) {
    return !policy->seed && !machine->meta.deleted_at && *machine->finalizer_removed_by &&
           !object_has_finalizer(&machine->meta, FINALIZER_MCM) &&
           text_matches_any(machine->finalizer_removed_by, policy->trusted_users);
}

bool records_may_have_migrated(const Machine *machine) {
    return !machine->vm_is_deleted && (machine->meta.deleted_at || !*machine->finalizer_removed_by);
}

bool records_vm_is_used_by(const char *provider_id, const Machine *machine) {
    return machine && *provider_id && !machine->meta.deleted_at && !machine->is_reclaim &&
           g_str_equal(machine->provider_id, provider_id);
}

const Machine *records_find_vm_user(const char *provider_id, GPtrArray *machines) {
    EACH (const Machine, machine, machines)
        if (records_vm_is_used_by(provider_id, machine))
            return machine;
    return NULL;
}

bool records_begins_to_use_vm(const Machine *old, const Machine *now) {
    if (!now || !records_vm_is_used_by(now->provider_id, now))
        return false;
    return !old || TEXT_DIFFERS(meta.uid) || !records_vm_is_used_by(now->provider_id, old);
}
