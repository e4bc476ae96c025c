"""Each case runs without mcm-keeper, to show the fault where there is one, and with it, to show the cure."""

from harness import objects as o
from harness.api import refusal
from harness.process import stays, wait_for
from interop.build import VERSIONS
from interop.shoot import NODE_TEMPLATE, on, phase

pytestmark = on(*VERSIONS, also_alone=True)


def reconciled_within_2_s(mcm, change):
    mcm.wait_idle()
    before = {o.name_of(machine): mcm.reconciles(machine) for machine in mcm.machines()}
    change()
    mcm.sleep(2)
    return [mcm.reconciles(machine) > before[o.name_of(machine)] for machine in (mcm.first, mcm.second)]


def test_class_edit_reconciles_its_machines(mcm):
    result = reconciled_within_2_s(mcm, lambda: mcm.api.patch(mcm.cls, {"providerSpec": {"size": "large"}}))
    assert result == [mcm.with_keeper or mcm.version != "v0.59.2"] * 2


def test_operation_annotation_reconciles_a_machine(mcm):
    assert reconciled_within_2_s(mcm, lambda: mcm.api.annotate(mcm.first, o.RECONCILE)) == [mcm.with_keeper, False]
    mcm.wait_idle()
    assert bool(o.wake(mcm.api.get(mcm.first))) == mcm.with_keeper  # no MachineSet reverts it
    assert "mcmKeeperWake" not in str(mcm.node_of(mcm.first))


def test_operators_cordon_survives_a_reconcile(mcm):
    mcm.site.control.kubectl("cordon", o.name_of(mcm.first))
    before = mcm.reconciles(mcm.first)
    mcm.api.patch(mcm.pool, {"spec": {"template": {"spec": {"drainTimeout": "1h"}}}})
    wait_for(lambda: mcm.reconciles(mcm.first) > before)
    mcm.wait_idle()
    assert o.is_cordoned(mcm.node_of(mcm.first)) == (mcm.with_keeper or mcm.version != "v0.62.0")


def schedulable(node):
    return not o.is_cordoned(node) and not node["spec"].get("taints")


def test_preserved_machine_fails_recovers_and_is_schedulable_again(mcm):
    mcm.api.annotate(mcm.first, {o.PRESERVE: "when-failed"})
    mcm.set_ready(mcm.first, "False")
    if mcm.version == "v0.59.2":  # it has no preservation, and mcm-keeper adds none
        mcm.site.wait_gone(mcm.first, 90)
        assert o.name_of(mcm.first) not in mcm.vms()
        return
    mcm.site.wait_until(mcm.first, lambda machine: phase(machine) == "Failed" and o.expiry(machine), 90)
    wait_for(lambda: o.condition(mcm.node_of(mcm.first), "Preserved").get("status") == "True", 60)
    wait_for(lambda: not schedulable(mcm.node_of(mcm.first)))
    mcm.set_ready(mcm.first, "True")
    mcm.site.wait_until(mcm.first, lambda machine: phase(machine) == "Running" and not o.expiry(machine), 60)
    wait_for(lambda: schedulable(mcm.node_of(mcm.first)))
    mcm.wait_idle()
    assert o.name_of(mcm.first) in mcm.vms() and schedulable(mcm.node_of(mcm.first))


def test_mistyped_preserve_value_is_refused_or_costs_the_vm(mcm):
    typo = {o.PRESERVE: "When_Failed"}
    if mcm.with_keeper:
        assert 'Did you mean "when-failed"?' in refusal(lambda: mcm.api.annotate(mcm.first, typo))
        return
    mcm.api.annotate(mcm.first, typo)
    mcm.set_ready(mcm.first, "False")
    wait_for(lambda: o.name_of(mcm.first) not in mcm.vms(), 90)


def test_deletion_without_class_and_secret_finishes(mcm):
    """machine-controller-manager 1061"""
    mcm.api.purge(mcm.cls), mcm.api.purge(mcm.user_data)
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 0}})
    if mcm.with_keeper:
        wait_for(lambda: mcm.left() == [0, 0, 0, 0], 120, 0.2)
        assert mcm.site.records() == []
    else:
        wait_for(lambda: all(machine["metadata"].get("deletionTimestamp") for machine in mcm.machines()))
        stays(lambda: mcm.left() == [2, 2, 2, 0], 60)


def test_scaling_and_a_rolling_update_that_deletes_the_class_in_use(mcm):
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 3}})
    mcm.wait_running(3)
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 2}})
    mcm.wait_running(2)
    mcm.site.class_with_secrets("large", nodeTemplate=NODE_TEMPLATE)
    mcm.api.patch(mcm.pool, {"spec": {"template": {"spec": {"class": {"name": "large"}}}}})
    mcm.api.delete(mcm.cls)
    mcm.wait_running(2, "large")
    mcm.site.wait_gone(mcm.cls)
    mcm.wait_idle()
    assert {resource for _, resource, _ in mcm.site.writes()} <= {"configmaps", "machines"}
    if mcm.with_keeper:
        reasons, count = ("SnapshotSaved", "HistorySaved", "ContentCarried"), mcm.site.keeper.metric
        assert count("actions_total") == sum(count("actions_total", reason=reason) for reason in reasons)


def test_migration_keeps_vms_and_nodes_and_leaves_no_class(mcm):
    names = mcm.vms()
    mcm.stop_mcm()  # its Lease is still fresh
    mcm.api.purge(mcm.cls), mcm.api.purge(mcm.user_data)
    mcm.api.delete(mcm.first)  # it comes back alive in the new seed
    stays(lambda: not mcm.site.stand_ins(), 5)
    gardenlet = mcm.site.control.client("gardenlet", "gardenlet")
    for machine in (mcm.first, mcm.second):
        gardenlet.abandon(machine)
    stays(lambda: not mcm.site.records(), 3)
    assert mcm.api.list("machineclasses", mcm.site.ns) == mcm.site.records() == []
    assert mcm.vms() == mcm.nodes() == names
    assert all(schedulable(mcm.node_of(machine)) for machine in (mcm.first, mcm.second))
