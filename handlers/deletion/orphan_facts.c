#include "handlers/deletion/orphan_facts.h"

void orphan_facts_clear(OrphanFacts *facts) {
    object_unref(facts->machine);
    object_unref(facts->stored_machine);
    object_unref(facts->class);
    published_revision_clear(&facts->published);
    object_unref(facts->stand_in);
    object_unref(facts->snapshot);
    object_unref(facts->earlier);
    object_unref(facts->created);
    g_free(facts->substitute);
    object_unref(facts->history);
    object_unref(facts->record);
    object_unref(facts->node);
    object_unref(facts->vm_content);
    object_unref(facts->vm_user);
    g_clear_pointer(&facts->other_vms, g_ptr_array_unref);
    g_free(facts->lent_secret);
    class_secrets_clear(&facts->secrets);
    g_free(facts->mcm.fault);
    g_free(facts->target_fault);
    g_clear_pointer(&facts->pods, g_ptr_array_unref);
    *facts = (OrphanFacts){0};
}

bool orphan_facts_lack(const OrphanFacts *facts, const Fact *wanted, Plan *plan) {
    bool lacks = false;
    for (; *wanted != FACT_COUNT; wanted++) {
        plan->needs[*wanted] = MAX(plan->needs[*wanted], READ_CACHED);
        lacks |= !facts->known[*wanted];
    }
    return lacks;
}

void orphan_facts_recall_times(OrphanFacts *facts, const ReleaseTimes *times) {
    if (!facts->machine || machine_has_room(facts->machine, 0))
        return;
    facts->stored_machine = facts->machine;
    Machine *copy = facts->machine = g_memdup2(facts->machine, sizeof(Machine));
    g_atomic_ref_count_init(&copy->meta.references);
    copy->orphan_since = times->orphan_since;
    copy->drain_since = times->drain_since;
    copy->drain_checked_at = times->drain_checked_at;
    copy->detach_since = times->detach_since;
}

static bool remember_time(const cJSON *annotations, const char *key, gint64 *time) {
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(annotations, key);
    g_autofree char *text = value ? cJSON_PrintUnformatted(value) : NULL;
    if (text)
        *time = time_from_json(json_trusted(text));
    return text != NULL;
}

bool orphan_facts_remember_times(const OrphanFacts *facts, const Plan *plan, ReleaseTimes *times) {
    if (!facts->stored_machine || plan->write->kind != KIND_MACHINE)
        return false;
    const cJSON *annotations = cJSON_GetObjectItemCaseSensitive(
        cJSON_GetObjectItemCaseSensitive(plan->write->body, "metadata"), "annotations");
    bool notes_time = remember_time(annotations, ANNOTATION_ORPHAN_SINCE, &times->orphan_since);
    notes_time |= remember_time(annotations, ANNOTATION_DRAIN_SINCE, &times->drain_since);
    notes_time |= remember_time(annotations, ANNOTATION_DRAIN_CHECKED_AT, &times->drain_checked_at);
    notes_time |= remember_time(annotations, ANNOTATION_DETACH_SINCE, &times->detach_since);
    return notes_time;
}

const char *orphan_facts_content(const OrphanFacts *facts) {
    if (facts->class && !machine_names_stand_in(facts->machine))
        return facts->class->content;
    if (facts->stand_in && (facts->stand_in->stand_in || facts->stand_in == facts->class))
        return facts->stand_in->content;
    if (facts->substitute)
        return facts->substitute;
    return facts->snapshot && facts->snapshot->state == SNAPSHOT_SOUND ? facts->snapshot->content : NULL;
}
