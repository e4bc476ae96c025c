/* Puts its class's content on a Machine that is not deleting, takes it off, and saves what a Machine has brought. */
#include "handlers/reconcile/carry.h"

#include "server/controllers/keeper.h"
#include "server/shoots/content.h"

Carry carry_of(Shoot *shoot, const Machine *machine, const MachineClass *class, const Edition *edition) {
    bool knows_nodes = store_is_filled(shoot->nodes);
    g_autoptr(Node) node = knows_nodes ? store_get(shoot->nodes, "", machine->node_name) : NULL;
    return carry_judge(&(CarryFacts){machine, class, edition, node, shoot->nodes && !knows_nodes});
}

/* `found` is NULL when there is no content. */
static bool find_content(Shoot *shoot, const Machine *machine, const MachineClass *class, Snapshot **found,
                         GError **error) {
    if (class && g_str_equal(class->fingerprint.hex, machine->class_fingerprint)) {
        *found = snapshot_of_content(class->content);
        return true;
    }
    Look look = {.not_before = g_get_monotonic_time() - READINGS_KEPT};
    bool got = content_find(shoot, machine, &look, found, error);
    if (*found && (*found)->state != SNAPSHOT_SOUND)
        g_clear_pointer(found, object_unref);
    return got;
}

static bool save_what_it_brought(Keeper *keeper, Shoot *shoot, const Machine *machine, Work *work, GError **error) {
    g_autoptr(Snapshot) saved = NULL, brought = NULL;
    if (!shoot_recall_snapshot(shoot, machine->class_fingerprint, &saved, error))
        return false;
    if (!saved && !find_content(shoot, machine, NULL, &brought, error))
        return false;
    if (!brought)
        return true;
    g_auto(Plan) plan = {0};
    g_autoptr(GError) failure = NULL;
    carry_decide_snapshot(machine, brought->content, &shoot->policy, &plan);
    if (actor_apply(keeper->actor, shoot, &machine->meta, &plan, work, &failure) ||
        kube_error_is(failure, KUBE_ERROR_EXISTS) || kube_error_is(failure, KUBE_ERROR_NAMESPACE_TERMINATING))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool carry_reconcile(Keeper *keeper, Shoot *shoot, const Machine *machine, const MachineClass *class, Work *work,
                     GError **error) {
    g_auto(Edition) edition = ledger_edition(&shoot->ledger, class);
    Carry carry = carry_of(shoot, machine, class, &edition);
    g_autoptr(Snapshot) found = NULL;
    bool adds = carry == CARRY_NOW || carry == CARRY_IF_MCM_LIVES;
    if (adds && !find_content(shoot, machine, class, &found, error))
        return false;
    adds = found && carry_can_hold(machine, found->content);
    if (adds && carry == CARRY_IF_MCM_LIVES && keeper_ask_about_mcm(keeper, shoot, machine->meta.name) != MCM_ALIVE)
        return true; /* a renewal of its Lease brings the Machine back */
    interlock_leave(&shoot->interlock, machine->meta.name);

    if (!class && machine->carries_content)
        return save_what_it_brought(keeper, shoot, machine, work, error);
    if (!adds && carry != CARRY_NO_MORE)
        return true;
    g_auto(Plan) plan = {0};
    carry_decide(machine, adds ? found->content : NULL, &plan);
    return actor_apply(keeper->actor, shoot, &machine->meta, &plan, work, error);
}
