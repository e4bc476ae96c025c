#include "handlers/reconcile/orphan_facts.h"

void orphan_facts_clear(OrphanFacts *facts) {
    object_unref(facts->machine);
    object_unref(facts->class);
    edition_clear(&facts->edition);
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

bool orphan_facts_lack(const OrphanFacts *facts, FactSet wanted, Plan *plan) {
    plan->needs |= wanted;
    return (wanted & ~facts->known) != 0;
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
