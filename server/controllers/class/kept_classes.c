#include "server/controllers/class/kept_classes.h"

#include "server/base/steady_time.h"
#include "server/controllers/class/tracker.h"

struct KeptClasses {
    GPtrArray *pending, *lost;
    gint64 since; /* the time of day */
};

KeptClasses *kept_classes_new(Shoot *shoot) {
    return NEW(KeptClasses, class_tracker_pending(shoot), class_tracker_all_lost(shoot), steady_time_now());
}

void kept_classes_free(KeptClasses *kept) {
    g_ptr_array_unref(kept->pending);
    g_ptr_array_unref(kept->lost);
    g_free(kept);
}

bool kept_classes_prune(KeptClasses *kept, const Caches *caches) {
    for (guint i = kept->pending->len; i-- > 0;)
        if (!caches_have_machine_with(caches, kept->pending->pdata[i]))
            g_ptr_array_remove_index(kept->pending, i);
    for (guint i = kept->lost->len; i-- > 0;)
        if (!caches_have_machine_of(caches, kept->lost->pdata[i]))
            g_ptr_array_remove_index(kept->lost, i);
    return kept->pending->len || kept->lost->len;
}

/* A Machine that is younger may have been made from a namesake that nobody has seen. */
static bool has_only_older_machines(const Caches *caches, const MachineClass *lost, gint64 time) {
    EACH_OF (const Object, machine, store_find(caches->machines, BY_CLASS, lost->meta.namespace, lost->meta.name))
        if (machine->created_at > time)
            return false;
    return true;
}

void kept_classes_hand_over(const KeptClasses *kept, Shoot *shoot) {
    const Caches *caches = shoot->client.caches;
    EACH (const MachineClass, class, kept->pending)
        class_tracker_add_pending(shoot, class);
    EACH (const MachineClass, lost, kept->lost) {
        bool is_taken = has_only_older_machines(caches, lost, kept->since) && class_tracker_add_lost(shoot, lost);
        if (!is_taken && caches_have_machine_with(caches, lost))
            class_tracker_add_pending(shoot, lost);
    }
}
