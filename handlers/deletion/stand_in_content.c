#include "handlers/deletion/stand_in_content.h"

#include "handlers/class/created.h"

#include <string.h>

static const MachineClass *own_class(const OrphanFacts *facts) {
    return facts->class && !machine_names_stand_in(facts->machine) ? facts->class : facts->published.lost;
}

const char *stand_in_latest_fingerprint(const OrphanFacts *facts) {
    const MachineClass *class = own_class(facts);
    bool goes_by_class = class && (class == facts->class || !*facts->machine->class_fingerprint);
    return goes_by_class ? class->fingerprint.hex : facts->machine->class_fingerprint;
}

bool stand_in_is_final(const OrphanFacts *facts) {
    const Machine *machine = facts->machine;
    return facts->class && machine_names_stand_in(machine) &&
           (!machine->earlier_snapshot_used || machine->vm_is_deleted);
}

const char *stand_in_wanted_created(const OrphanFacts *facts) {
    const char *latest = orphan_facts_content(facts), *created = created_fingerprint(facts->machine, own_class(facts));
    bool is_found = latest && created_is_found_by(facts->machine, created, location_of(json_trusted(latest)),
                                                  stand_in_latest_fingerprint(facts));
    return is_found ? "" : created;
}

bool stand_in_locates_vm(const OrphanFacts *facts) {
    return stand_in_is_final(facts) || facts->created || !*stand_in_wanted_created(facts);
}

static void copy_members(cJSON *to, const char *content, bool references) {
    JSON_EACH (member, json_trusted(content)) {
        g_autofree char *key = json_string(member.key);
        if (g_strv_contains(KEYS("secretRef", "credentialsSecretRef"), key) == references)
            cJSON_AddItemToObject(to, key, json_new_raw(member.value));
    }
}

/* An old content may name Secrets that have been replaced since. */
static void substitute(OrphanFacts *facts, const char *content, const char *references) {
    g_autoptr(cJSON) merged = cJSON_CreateObject();
    copy_members(merged, content, false);
    copy_members(merged, references, true);
    facts->substitute = cJSON_PrintUnformatted(merged);
    facts->stand_in_name = snapshot_stand_in_name(hash_of_text(content).hex);
}

void stand_in_choose(OrphanFacts *facts) {
    const char *content = orphan_facts_content(facts);
    const Snapshot *older = facts->earlier ? facts->earlier : facts->created;
    facts->uses_earlier = !content && !facts->snapshot && older;
    if (facts->uses_earlier)
        content = older->content;
    if (!content)
        return;
    if (facts->created &&
        location_differs(location_of(json_trusted(facts->created->content)), location_of(json_trusted(content))))
        substitute(facts, facts->created->content, content);
    else if (facts->uses_earlier)
        substitute(facts, content, content);
}
