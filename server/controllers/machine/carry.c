#include "server/controllers/machine/carry.h"

#include "server/controllers/class/content.h"
#include "server/controllers/class/controller.h"
#include "server/controllers/class/tracker.h"

/* `found` is NULL when there is no content. */
static bool find_content(Work *work, const Machine *machine, const MachineClass *class, Snapshot **found,
                         GError **error) {
    if (class && g_str_equal(class->fingerprint.hex, machine->class_fingerprint)) {
        *found = snapshot_of_content(class->content);
        return true;
    }
    bool got = content_find(work->client, work->shoot, machine, read_recent(), found, error);
    if (*found && (*found)->state != SNAPSHOT_SOUND)
        g_clear_pointer(found, object_unref);
    return got;
}

static bool save_what_it_brought(Work *work, const Machine *machine, GError **error) {
    g_autoptr(Snapshot) saved = NULL, brought = NULL;
    if (!shoot_recall_snapshot(work->client, machine->class_fingerprint, &saved, error))
        return false;
    if (!saved && !find_content(work, machine, NULL, &brought, error))
        return false;
    if (!brought)
        return true;
    g_auto(Plan) plan = {0};
    g_autoptr(GError) failure = NULL;
    carry_decide_snapshot(machine, brought->content, &work->client->policy, &plan);
    return work_apply(work, &machine->meta, &plan, &failure) || kube_error_is(failure, KUBE_ERROR_EXISTS) ||
           kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING) || pass_on(&failure, error);
}

static bool mcm_is_alive(Work *work) {
    McmReport report = mcm_liveness_ask(&work->shoot->mcm, work->name, g_get_monotonic_time());
    g_free(report.fault);
    return report.state == MCM_ALIVE;
}

bool carry_reconcile(Work *work, const Machine *machine, const MachineClass *class, GError **error) {
    g_auto(PublishedRevision) published =
        class ? class_tracker_published(work->shoot, machine->class_name, class) : (PublishedRevision){0};
    Carry carry = class_carry_of(work->client, machine, class, &published);
    g_autoptr(Snapshot) found = NULL;
    bool adds = carry == CARRY_NOW || carry == CARRY_IF_MCM_LIVES;
    if (adds && !find_content(work, machine, class, &found, error))
        return false;
    adds = found && carry_can_hold(machine, found->content);
    if (adds && carry == CARRY_IF_MCM_LIVES && !mcm_is_alive(work))
        return true; /* a renewal of its Lease brings the Machine back */
    mcm_liveness_leave(&work->shoot->mcm, work->name);

    if (!class && machine->carries_content)
        return save_what_it_brought(work, machine, error);
    if (!adds && carry != CARRY_NO_MORE)
        return true;
    g_auto(Plan) plan = {0};
    carry_decide(machine, adds ? found->content : NULL, &plan);
    return work_apply(work, &machine->meta, &plan, error);
}
