"""MCM goes to whichever Node the label names. tests/interop shows what it then does; this shows our writes."""

import json

import pytest

from harness import objects as o
from harness.orphans import EAGER, NOW, assert_held, explain, orphan, repointed
from harness.process import wait_for

ANOTHER_VM = {"spec": {"providerID": "files://vm-other"}}


def patches_of(proxy, machine):
    """But for the content that it is given to carry, if its class is seen to go before it."""
    path = f"/machines/{o.name_of(machine)}?"
    sent = [json.loads(r.body) for r in proxy.requests if r.method == "PATCH" and path in r.path and r.code != 409]
    return [patch for patch in sent if list(o.annotations(patch)) != ["mcm-keeper/class-content"]]


def disowns(patch, node):
    return o.labels(patch) == {"node": None} and o.stamp(patch, "disowned-node") == o.name_of(node)


@pytest.mark.parametrize("why", ["another VM", "claimant", "claimant, no target"])
def test_label_goes_in_a_write_of_its_own_before_a_repoint(site, why):
    proxy = site.proxy()
    site.start(*EAGER, *["--target-kubeconfig=none"] * ("no target" in why))
    cls = site.class_with_secrets()[0]
    machine, node = site.machine_with_node(node=ANOTHER_VM if why == "another VM" else {"spec": {"providerID": None}})
    if "claimant" in why:
        site.machine("claimant", metadata={"labels": {"node": o.name_of(node)}})
    else:  # or a stand-in would put that VM at risk
        site.machine("other", spec=ANOTHER_VM["spec"])
    site.api.delete(cls), site.api.delete(machine)
    repointed(site, machine)
    first, second = patches_of(proxy, machine)
    assert disowns(first, node) and "spec" not in first and o.wake(second)
    assert site.nodes.get(node) == node
    assert explain(site, machine, *EAGER)["node"] == o.name_of(node)


def test_label_stays_on_the_machine_whose_vm_the_node_runs_on_whoever_else_names_it(site):
    site.start(*EAGER)
    cls = site.class_with_secrets()[0]
    machine, node = site.machine_with_node()
    site.machine("stale", metadata={"labels": {"node": o.name_of(node)}})
    site.api.delete(cls), site.api.delete(machine)
    assert o.labels(repointed(site, machine))["node"] == o.name_of(node)


def test_label_goes_before_the_wake_for_a_class_that_returns(site):
    proxy = site.proxy()
    site.start("--mcm-lease=none")
    machine, node = orphan(site, node=ANOTHER_VM)
    site.wait_state(machine, "GracePeriod")
    site.machine_class("lost")
    site.wait_until(machine, o.wake)
    assert disowns(patches_of(proxy, machine)[-2], node)


@pytest.mark.parametrize("why", ["another VM", "no target"])
def test_label_goes_in_a_write_of_its_own_before_the_finalizer(site, why):
    proxy = site.proxy()
    site.start(*EAGER, *["--target-kubeconfig=none"] * (why == "no target"))
    machine, node = orphan(site, node=ANOTHER_VM)
    site.api.annotate(machine, NOW) if why == "no target" else None
    site.wait_gone(machine)
    *_, first, last = patches_of(proxy, machine)
    assert disowns(first, node) and "finalizers" not in first["metadata"] and last["metadata"]["finalizers"] == []
    assert site.nodes.get(node) == node
    assert f"{o.name_of(node)} (left alone, because" in site.cli("explain", "worker-1").stdout


@pytest.mark.parametrize(
    "node", [{}, {"spec": {"providerID": None}, "metadata": {"labels": {o.MACHINE_NAME: "worker-1"}}}]
)
def test_machine_without_the_label_still_has_its_node(site, node):
    machine, node = site.machine_with_node("worker-1", "lost", node=node, metadata={"labels": None})
    pod = site.pod(node, "app")
    assert explain(site, machine)["node"] == o.name_of(node)
    site.start(*EAGER)
    site.api.delete(machine)
    site.wait_gone(machine)
    assert not site.nodes.get(node) and not site.nodes.get(pod)
    assert site.records()[0]["data"]["node"] == o.name_of(node)


def test_repoint_goes_by_the_live_node_and_waits_for_a_target_that_fails(site):
    proxy = site.proxy(site.target)
    site.start(*EAGER)
    cls = site.class_with_secrets()[0]
    machine, node = site.machine_with_node()
    site.settle()
    for watch in proxy.watches():
        watch.silent = True
    site.nodes.purge(node)
    site.nodes.create(o.make("v1", "Node", None, o.name_of(node), **ANOTHER_VM))
    proxy.rule = lambda request: 500
    site.api.delete(cls), site.api.delete(machine)
    assert_held(site, machine, "TargetUnreachable", *EAGER, f"--target-kubeconfig={site.target_kubeconfig}")
    proxy.rule = lambda request: None
    assert o.stamp(repointed(site, machine, 60), "disowned-node") == o.name_of(node)
    wait_for(lambda: site.keeper.metric("orphans", reason="StandInInUse") == 1)
