#include "handlers/reclaim/feasibility.h"

#include "handlers/deletion/orphan.h"
#include "handlers/reclaim/machine.h"

#define FIRST_RETRY (2 * MINUTE)
#define LONGEST_RETRY (6 * HOUR)

void feasibility_clear(Feasibility *feasibility) {
    g_free(feasibility->message);
    g_free(feasibility->secret);
    *feasibility = (Feasibility){0};
}

Feasibility feasibility_copy(const Feasibility *feasibility) {
    return (Feasibility){feasibility->state, feasibility->hold, g_strdup(feasibility->message),
                         g_strdup(feasibility->secret)};
}

const char *feasibility_name(const Feasibility *feasibility) {
    static const char *const names[] = {[FEASIBILITY_READY] = "Ready",
                                        [FEASIBILITY_UNDER_WAY] = "UnderWay",
                                        [FEASIBILITY_NO_PROVIDER_ID] = "NoProviderID",
                                        [FEASIBILITY_HAS_MACHINE] = "MachineExists",
                                        [FEASIBILITY_NO_CONTENT] = "NoContent",
                                        [FEASIBILITY_NO_CREDENTIALS] = "NoCredentials",
                                        [FEASIBILITY_OTHER_VMS_AT_RISK] = "OtherVMsAtRisk"};
    return feasibility->state == FEASIBILITY_HELD ? reason_name(feasibility->hold) : names[feasibility->state];
}

G_GNUC_PRINTF(2, 3)
static Feasibility because(FeasibilityState state, const char *format, ...) {
    FORMAT_ARGUMENTS(message, format);
    return (Feasibility){state, .message = g_steal_pointer(&message)};
}

/* Some providers delete by the Machine's name, so that has to be the record's and nobody else's. */
Feasibility feasibility_by_machines(const Record *record, GPtrArray *machines) {
    if (!*record->provider_id || !text_is_object_name(record->machine))
        return because(FEASIBILITY_NO_PROVIDER_ID, "The record does not say which VM its Machine had, if any");
    bool is_under_way = false;
    EACH (const Machine, machine, machines) {
        if (reclaim_machine_is_in_the_way(machine, record))
            return because(FEASIBILITY_HAS_MACHINE, "Machine %s has the same name or the same VM", machine->meta.name);
        is_under_way |= reclaim_machine_is_for(machine, record);
    }
    return is_under_way ? because(FEASIBILITY_UNDER_WAY, "The VM is being reclaimed") : (Feasibility){0};
}

Feasibility feasibility_by_deletion(const OrphanFacts *facts, const Plan *plan) {
    if (!reason_is_held(plan->reason))
        return (Feasibility){0};
    Feasibility feasibility = {FEASIBILITY_HELD, plan->reason, .message = g_strdup(plan->message)};
    if (plan->reason == REASON_RECLAIM_HELD)
        feasibility.state = !orphan_has_content(facts) ? FEASIBILITY_NO_CONTENT
                            : facts->credentials_gone  ? FEASIBILITY_NO_CREDENTIALS
                                                       : FEASIBILITY_OTHER_VMS_AT_RISK;
    if (feasibility.state == FEASIBILITY_NO_CREDENTIALS)
        feasibility.secret = g_strdup(facts->secrets.credentials);
    return feasibility;
}

static bool contradicts(const char *recorded, Json found) {
    return *recorded && found.start && !json_is(found, recorded);
}

Feasibility feasibility_by_class(const Record *record, const MachineClass *lent) {
    Json content = json_trusted(lent->content);
    if (location_differs(record->created_location, lent->location) ||
        contradicts(record->provider, json_get(content, "provider")) ||
        contradicts(record->region, location_region(content)) || contradicts(record->zone, location_zone(content)))
        return because(FEASIBILITY_NO_CONTENT, "MachineClass %s looks for VMs elsewhere than where this one was made",
                       lent->meta.name);
    return (Feasibility){0};
}

char *feasibility_content_key(const Record *record) {
    return g_strjoin("\n", record->fingerprint, record->created_fingerprint,
                     location_spell(record->created_location).text,
                     record_trigger_may_keep_vm(record->trigger) ? "kept" : "", NULL);
}

/* Without a target, nothing shows whether the VM's Node is back and has pods. */
bool feasibility_is_automatic(const Record *record, GPtrArray *of_vm, bool has_target, const Policy *policy) {
    EACH (const Record, other, of_vm)
        if (record_trigger_may_keep_vm(other->trigger))
            return false;
    return policy->reclaim && record_may_be_authentic(record) && !record->meta.deleted_at && *record->provider_id &&
           !record_trigger_may_keep_vm(record->trigger) && (has_target || !*record->node);
}

gint64 feasibility_retry_at(const Record *record) {
    gint64 count = record->failure.count;
    return count ? record->failure.time + MIN(FIRST_RETRY << MIN(count - 1, 10), LONGEST_RETRY) : 0;
}
