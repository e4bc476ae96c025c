"""Stopping preservation. tests/unit has the whole decision table; this shows the writes."""

import pytest

from harness import objects as o
from harness.process import wait_for

STOPPED = {"type": "Preserved", "status": "False", "reason": "Preservation stopped."}


def preserved(site, value="when-failed", on="machine", **options):
    site.machine_class()
    machine, node = site.machine_with_node()
    site.api.annotate(machine, {o.PRESERVE if on == "machine" else o.LAST_APPLIED: value})
    if on == "node":
        site.nodes.annotate(node, {o.PRESERVE: value})
    site.preserve(machine, node, **options)
    return machine, node


def wait_stopped(site, machine):
    return site.wait_until(machine, lambda found: not o.expiry(found))


def untouched(site):
    site.settle()
    return [write for write in site.writes() if write[1] in ("machines", "nodes")] == []


def test_recovered_machine_is_schedulable_again_in_a_separate_target(new_site, shoot):
    site = new_site(target=shoot).install()
    site.start()
    machine, node = preserved(site)
    other = {"key": "other", "effect": "NoSchedule"}
    site.nodes.patch(node, {"spec": {"taints": [o.PRESERVED_TAINT, other]}})
    assert untouched(site)

    site.set_phase(machine, "Running")
    machine, node = wait_stopped(site, machine), site.nodes.get(node)
    assert not o.is_cordoned(node)
    assert STOPPED.items() <= o.condition(node, "Preserved").items()
    assert o.condition(node, "Ready")["status"] == "True"
    assert node["spec"]["taints"] == [other]
    assert o.annotations(node) == {}
    assert o.annotations(machine)[o.PRESERVE] == "when-failed"
    site.wait_event(machine, "Uncordoned")
    assert site.api.get(node) is None


@pytest.mark.parametrize("on", ["machine", "node"])
def test_timer_stops_now_at_its_expiry_and_removes_the_value(running, on):
    machine, node = preserved(running, "now", on)
    deadline = o.timestamp(4)
    running.mcm.set_status(machine, {"currentStatus": {"phase": "Running", "preserveExpiryTime": deadline}})
    machine = wait_stopped(running, machine)
    assert o.timestamp() >= deadline
    assert not {o.PRESERVE, o.LAST_APPLIED} & (
        o.annotations(machine).keys() | o.annotations(running.nodes.get(node)).keys()
    )
    order = [resource for _, resource, _ in running.writes() if resource in ("machines", "nodes")]
    assert order == ["nodes", "nodes", "machines"] + ["nodes"] * (2 if on == "node" else 1) + ["machines"]


@pytest.mark.parametrize("who", ["operator", "autoscaler"])
def test_foreign_cordon_survives_preservation_stop(running, who):
    """machine-controller-manager 1107"""
    running.machine_class()
    machine, node = running.machine_with_node(metadata={"annotations": {o.PRESERVE: "now"}})
    running.nodes.patch(node, o.CORDON if who == "operator" else {"spec": {"taints": [o.AUTOSCALER_TAINT]}})
    running.preserve(machine, node, phase="Running")
    running.api.annotate(machine, {o.PRESERVE: None})
    wait_stopped(running, machine)
    assert o.is_cordoned(running.nodes.get(node))


@pytest.mark.parametrize("label", ["selected-for-update", "update-result"])
def test_cordon_stays_during_an_in_place_update(running, label):
    machine, node = preserved(running)
    running.nodes.label(node, {f"node.machine.sapcloud.io/{label}": ""})
    running.set_phase(machine, "Running")
    wait_stopped(running, machine)
    assert o.is_cordoned(running.nodes.get(node))


def test_operators_scale_down_protection_stays(running):
    machine, node = preserved(running)
    running.nodes.annotate(node, {o.SCALE_DOWN + "-by-mcm": None})
    running.set_phase(machine, "Running")
    wait_stopped(running, machine)
    assert o.annotations(running.nodes.get(node)) == {o.SCALE_DOWN: "true"}


def test_cordon_is_lifted_when_mcm_stopped_preservation_first(running):
    machine, node = preserved(running)
    running.settle()  # a Node's conditions enqueue nothing, so the cache must have them by now
    running.mcm_nodes.set_status(node, {"conditions": [STOPPED]})
    running.mcm.set_status(machine, {"currentStatus": {"phase": "Running", "preserveExpiryTime": None}})
    running.wait_until(node, lambda found: not o.is_cordoned(found))


def test_cordon_of_a_machine_that_was_never_preserved_stays(running):
    running.machine_class()
    _, node = running.machine_with_node()
    running.mcm_nodes.patch(node, o.CORDON)
    assert untouched(running)


@pytest.mark.parametrize("why", ["active", "deleting", "paused", "no-node", "no-target"])
def test_preservation_is_left_alone(site, why):
    site.start(*["--target-kubeconfig=none"] * (why == "no-target"))
    machine, node = preserved(site, "now" if why == "active" else "when-failed")
    if why == "deleting":
        site.api.delete(machine)
    if why == "paused":
        site.api.annotate(machine, {"mcm-keeper/paused": "true"})
    if why == "no-node":
        site.nodes.purge(node)
    site.set_phase(machine, "Running")
    assert untouched(site)
    assert o.expiry(site.api.get(machine))


@pytest.mark.parametrize("value", ["Nov", ""])
def test_invalid_value_is_reported_and_changes_nothing(running, value):
    machine, node = preserved(running)
    running.mcm_nodes.annotate(node, {o.PRESERVE: value})
    running.set_phase(machine, "Running")
    assert f'"{value}"' in running.wait_event(machine, "InvalidPreserveValue")["message"]
    assert untouched(running) and running.keeper.metric("invalid_preserve_values") == 1


@pytest.mark.slow
def test_failed_uncordon_leaves_the_expiry_and_is_retried(site):
    proxy = site.proxy(site.target)
    proxy.rule = lambda request: 500 if b"unschedulable" in request.body else None
    site.start()
    machine, node = preserved(site)
    site.set_phase(machine, "Running")
    wait_for(lambda: site.keeper.metric("reconciles_total", controller="machine", result="failed"))
    assert o.expiry(site.api.get(machine)) and o.is_cordoned(site.nodes.get(node))
    proxy.rule = lambda request: None
    wait_stopped(site, machine)
    assert not o.is_cordoned(site.nodes.get(node))


def test_machine_that_fails_again_midway_keeps_its_cordon(site):
    proxy = site.proxy(site.target)
    site.start()
    machine, node = preserved(site)
    proxy.after = lambda request: request.is_write and site.set_phase(machine, "Failed")
    site.set_phase(machine, "Running")
    site.wait_until(node, lambda found: o.condition(found, "Preserved")["status"] == "False")
    site.settle()
    assert o.expiry(site.api.get(machine)) and o.is_cordoned(site.nodes.get(node))


def test_cordon_is_lifted_when_the_nodes_condition_is_the_last_thing_to_be_seen(running):
    """As when the watch of Nodes lags behind a whole preservation."""
    running.machine_class()
    _, node = running.machine_with_node()
    running.mcm_nodes.patch(node, o.CORDON)
    running.settle()
    assert o.is_cordoned(running.nodes.get(node))
    stopped = {"type": "Preserved", "status": "False", "reason": "Preservation stopped."}
    stopped["lastTransitionTime"] = o.timestamp(1)
    running.mcm_nodes.set_status(node, {"conditions": [o.condition(node, "Ready"), stopped]})
    running.wait_until(node, lambda found: not o.is_cordoned(found))
