#include "handlers/reclaim/prospect.h"

#include "handlers/deletion/orphan.h"
#include "handlers/reclaim/machine.h"

#define FIRST_RETRY (2 * MINUTE)
#define LONGEST_RETRY (6 * HOUR)

void prospect_clear(Prospect *prospect) {
    g_free(prospect->message);
    g_free(prospect->secret);
    *prospect = (Prospect){0};
}

Prospect prospect_copy(const Prospect *prospect) {
    return (Prospect){prospect->state, prospect->hold, g_strdup(prospect->message), g_strdup(prospect->secret)};
}

const char *prospect_name(const Prospect *prospect) {
    static const char *const names[] = {[PROSPECT_READY] = "Ready",
                                        [PROSPECT_UNDER_WAY] = "UnderWay",
                                        [PROSPECT_NO_PROVIDER_ID] = "NoProviderID",
                                        [PROSPECT_HAS_MACHINE] = "MachineExists",
                                        [PROSPECT_NO_CONTENT] = "NoContent",
                                        [PROSPECT_NO_CREDENTIALS] = "NoCredentials",
                                        [PROSPECT_OTHER_VMS_AT_RISK] = "OtherVMsAtRisk"};
    return prospect->state == PROSPECT_HELD ? reason_name(prospect->hold) : names[prospect->state];
}

G_GNUC_PRINTF(2, 3)
static Prospect because(ProspectState state, const char *format, ...) {
    FORMAT_ARGUMENTS(message, format);
    return (Prospect){state, .message = g_steal_pointer(&message)};
}

/* Some providers delete by the Machine's name, so that has to be the record's and nobody else's. */
Prospect prospect_by_machines(const Record *record, GPtrArray *machines) {
    if (!*record->provider_id || !text_is_object_name(record->machine))
        return because(PROSPECT_NO_PROVIDER_ID, "The record does not say which VM its Machine had, if any");
    bool is_under_way = false;
    EACH (const Machine, machine, machines) {
        if (reclaim_machine_is_in_the_way(machine, record))
            return because(PROSPECT_HAS_MACHINE, "Machine %s has the same name or the same VM", machine->meta.name);
        is_under_way |= reclaim_machine_is_for(machine, record);
    }
    return is_under_way ? because(PROSPECT_UNDER_WAY, "The VM is being reclaimed") : (Prospect){0};
}

Prospect prospect_by_deletion(const OrphanFacts *facts, const Plan *plan) {
    if (!reason_is_held(plan->reason))
        return (Prospect){0};
    Prospect prospect = {PROSPECT_HELD, plan->reason, .message = g_strdup(plan->message)};
    if (plan->reason == REASON_RECLAIM_HELD)
        prospect.state = !orphan_has_content(facts) ? PROSPECT_NO_CONTENT
                         : facts->credentials_gone  ? PROSPECT_NO_CREDENTIALS
                                                    : PROSPECT_OTHER_VMS_AT_RISK;
    if (prospect.state == PROSPECT_NO_CREDENTIALS)
        prospect.secret = g_strdup(facts->secrets.credentials);
    return prospect;
}

static bool contradicts(const char *recorded, Json found) {
    return *recorded && found.start && !json_is(found, recorded);
}

Prospect prospect_by_class(const Record *record, const MachineClass *lent) {
    Json content = json_trusted(lent->content);
    if (location_differs(record->created_location, lent->location) ||
        contradicts(record->provider, json_get(content, "provider")) ||
        contradicts(record->region, location_region(content)) || contradicts(record->zone, location_zone(content)))
        return because(PROSPECT_NO_CONTENT, "MachineClass %s looks for VMs elsewhere than where this one was made",
                       lent->meta.name);
    return (Prospect){0};
}

char *prospect_content_key(const Record *record) {
    return g_strjoin("\n", record->fingerprint, record->created_fingerprint,
                     location_spell(record->created_location).text,
                     record_trigger_may_keep_vm(record->trigger) ? "kept" : "", NULL);
}

/* Without a target, nothing shows whether the VM's Node is back and has pods. */
bool prospect_is_automatic(const Record *record, GPtrArray *of_vm, bool has_target, const Policy *policy) {
    EACH (const Record, other, of_vm)
        if (record_trigger_may_keep_vm(other->trigger))
            return false;
    return policy->reclaim && record_may_be_authentic(record) && !record->meta.deleted_at && *record->provider_id &&
           !record_trigger_may_keep_vm(record->trigger) && (has_target || !*record->node);
}

gint64 prospect_retry_at(const Record *record) {
    gint64 count = record->failure.count;
    return count ? record->failure.time + MIN(FIRST_RETRY << MIN(count - 1, 10), LONGEST_RETRY) : 0;
}
