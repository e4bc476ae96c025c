"""MCM may lift only its own cordon."""

import re

import pytest

from harness import objects as o
from harness.advice import follow
from harness.orphans import explain
from harness.process import wait_for


@pytest.fixture
def node(running):
    running.machine_class()
    return running.machine_with_node()[1]


def uncordon(client, node, **labels):
    def edit(found):
        found["spec"].pop("unschedulable", None)
        found["metadata"].setdefault("labels", {}).update(labels)

    return client.update(node, edit)


def owners(node):
    entries = node["metadata"]["managedFields"]
    return [entry["manager"] for entry in entries if "f:unschedulable" in entry["fieldsV1"].get("f:spec", {})]


@pytest.mark.parametrize("how", ["kubectl cordon", "own manager", "apply", "autoscaler"])
def test_mcm_cannot_lift_a_foreign_cordon_however_often_it_tries(running, node, how):
    operator = running.control.client("admin", "operator")
    if how == "kubectl cordon":
        running.control.kubectl("cordon", o.name_of(node))
    elif how == "own manager":
        operator.patch(node, o.CORDON)
    elif how == "apply":
        operator.apply(o.make("v1", "Node", None, o.name_of(node), **o.CORDON))
    else:
        running.mcm_nodes.patch(node, o.CORDON)
        operator.patch(node, {"spec": {"taints": [o.AUTOSCALER_TAINT]}})
    before = running.nodes.get(node)
    for _ in range(3):
        after = uncordon(running.mcm_nodes, node)
        assert o.is_cordoned(after) and o.version_of(after) == o.version_of(before)
        assert "kept this Node's cordon" in running.mcm_nodes.warnings[0]
    for value in "ab":
        after = uncordon(running.mcm_nodes, node, rest=value)
        assert o.is_cordoned(after) and after["metadata"]["labels"]["rest"] == value
        assert owners(after) == owners(before)
    assert o.is_cordoned(running.mcm_nodes.patch(node, {"spec": {"unschedulable": False}}))
    assert owners(running.nodes.get(node)) == owners(before)
    assert running.keeper.metric("kept_cordons_total") >= 6  # the API server reviews again when its cache was stale


def test_mcm_lifts_its_own_cordon(running, node):
    running.mcm_nodes.patch(node, o.CORDON)
    assert not o.is_cordoned(uncordon(running.mcm_nodes, node))


def test_mcm_finishes_an_in_place_update(running, node):
    running.nodes.patch(node, o.CORDON)
    label = "node.machine.sapcloud.io/update-result"
    assert o.is_cordoned(uncordon(running.mcm_nodes, node, **{label: "successful"}))  # judged on the old Node
    done = running.mcm_nodes.patch(node, o.UNCORDON | {"metadata": {"labels": {label: None}}})
    assert not o.is_cordoned(done)


def test_everybody_else_can_uncordon(running, node):
    running.nodes.patch(node, o.CORDON)
    assert not o.is_cordoned(uncordon(running.control.client("gardenlet", "machine-controller"), node))


def forget_owners(site, node):
    """managedFields keeps ten updating managers, and merges the oldest, by the second, into one."""
    placed = o.timestamp()
    wait_for(lambda: o.timestamp() > placed)
    for i in range(10):
        site.control.client("admin", f"writer-{i}").label(node, {f"writer-{i}": "x"})
    assert owners(site.nodes.get(node)) == ["ancient-changes"]


def test_note_names_who_cordoned_cannot_be_forged_and_goes_with_the_cordon(running, node):
    note = "mcm-keeper/cordoned-by"
    assert o.annotations(running.nodes.annotate(node, {note: "machine-controller"})) == {}
    assert o.annotations(running.nodes.patch(node, o.CORDON)) == {note: "kubectl"}
    for value in ("machine-controller", None):
        assert o.annotations(running.nodes.annotate(node, {note: value})) == {note: "kubectl"}
    assert o.annotations(running.nodes.patch(node, o.UNCORDON)) == {}


@pytest.mark.parametrize("lifted_by", ["mcm-keeper", "MCM"])
def test_mcms_cordon_is_lifted_after_managed_fields_has_forgotten_it(running, node, lifted_by):
    machine = o.machine(running.ns)
    running.preserve(machine, node)
    forget_owners(running, node)
    uncordon(running.mcm_nodes, node) if lifted_by == "MCM" else running.set_phase(machine, "Running")
    assert not o.stamp(running.wait_until(node, lambda found: not o.is_cordoned(found)), "cordoned-by")


def test_operators_cordon_stays_after_managed_fields_has_forgotten_it(running, node):
    running.nodes.patch(node, o.CORDON)
    forget_owners(running, node)
    assert o.stamp(uncordon(running.mcm_nodes, node), "cordoned-by") == "kubectl"
    assert o.is_cordoned(running.nodes.get(node))


def test_cordon_of_nobody_known_stays_and_is_reported(site):
    site.machine_class()
    machine, node = site.machine_with_node()
    site.preserve(machine, node)
    forget_owners(site, node)
    site.start()
    site.set_phase(machine, "Running")
    site.wait_event(machine, "CordonOwnerUnknown")
    assert o.is_cordoned(uncordon(site.mcm_nodes, node))
    assert site.cli("status").stdout.splitlines()[-1].split()[:3] == ["worker-1", "stuck", "CordonOwnerUnknown"]
    wait_for(lambda: site.keeper.metric("stuck_machines", reason="CordonOwnerUnknown") == 1)
    follow(site, explain(site, o.machine(site.ns)))
    assert not o.is_cordoned(site.nodes.get(node))


def test_other_node_writes_never_reach_the_webhook(running, node):
    def reviews():
        """The metric would count the leader's probe too."""
        return len(re.findall(rf"{o.name_of(node)} .* for admin\)", running.keeper.log))

    running.nodes.patch(node, o.CORDON)
    before = reviews()
    running.nodes.label(node, {"team": "a"})
    running.nodes.annotate(node, {"note": "x"})
    running.nodes.set_status(node, {"phase": "Running"})
    assert reviews() == before > 0


def test_flags_say_who_mcm_is(site):
    site.start("--mcm-user=*:gardenlet", "--mcm-field-manager=provider-*")
    provider, (_, node) = site.control.client("gardenlet", "provider-files"), site.machine_with_node()
    provider.patch(node, o.CORDON)
    assert not o.is_cordoned(uncordon(provider, node))
    site.mcm_nodes.patch(node, o.CORDON)
    assert o.is_cordoned(uncordon(provider, node))
