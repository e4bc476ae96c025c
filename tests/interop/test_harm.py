"""No VM, Node or pod is worse off than with MCM alone. These are the cases that depend on what MCM does next."""

import pytest

from harness import objects as o
from harness.advice import follow
from harness.orphans import NOW, explain, guarded_pod, repointed
from harness.process import stays, wait_for
from interop.shoot import Shoot, machines, on

pytestmark = on("v0.62.1", "v0.63.1")
SOUTH = {"providerSpec": {"region": "south"}}


@pytest.fixture
def bare(setup, new_site):
    """MCM with no class and no Machine yet."""
    with Shoot(new_site(), *setup) as shoot:
        yield shoot


def triggers(site):
    return {record["data"]["machine"]: record["data"]["trigger"] for record in site.records()}


def wait_for_drain(mcm, machine):
    wait_for(lambda: o.is_cordoned(mcm.node_of(machine)), 60)


def test_vms_that_are_kept_by_hand_survive_another_machines_deletion_until_their_records_go(bare):
    site, (*kept, third) = bare.site, machines(bare, 3)
    bare.api.purge(bare.cls)
    site.wait_event(third, "ClassMissing")
    for machine in kept:
        bare.api.abandon(machine)
    bare.api.delete(third)
    site.wait_until(third, lambda found: o.stamp(found, "orphan-since") or o.stamp(found, "original-class"))
    stays(lambda: len(bare.vms()) == 3 and not site.stand_ins(), 5)
    assert triggers(site) == {o.name_of(machine): "vanished" for machine in kept}
    explained = explain(site, third)
    assert explained["reason"] == "GracePeriod" and "OtherVMsAtRisk" in explained["message"]
    assert all(machine["spec"]["providerID"] in explained["next"] for machine in kept)

    for record in site.records():
        bare.api.delete(record)
    site.wait_gone(third, 90)
    wait_for(lambda: not bare.vms())


def test_class_edit_leaves_a_drain_alone_whose_node_a_stale_machine_names_too(bare):
    site, (machine,) = bare.site, machines(bare, 1)
    pod, _ = guarded_pod(site, bare.node_of(machine))
    site.machine("stale", "lost", metadata={"labels": {"node": o.name_of(machine)}})
    bare.api.patch(machine, {"spec": {"drainTimeout": "90s", "maxEvictRetries": 100}})
    bare.api.delete(machine)
    wait_for_drain(bare, machine)
    bare.api.patch(bare.cls, {"providerSpec": {"size": "large"}})
    assert o.labels(site.wait_until(machine, o.wake)).get("node") == o.name_of(machine)
    stays(lambda: bare.api.get(pod) and bare.vms(), 10)


def test_orphan_with_the_vm_of_a_live_machine_costs_neither_that_vm_nor_its_node(bare):
    site, (alive,) = bare.site, machines(bare, 1)
    lost = site.machine_class("lost", **{key: bare.cls[key] for key in bare.cls.keys() - {"metadata"}})
    copy = {"spec": {"providerID": alive["spec"]["providerID"]}, "metadata": {"labels": o.labels(alive)}}
    bare.stop_mcm()
    twin = site.machine("twin-machine", "lost", **copy)
    bare.api.purge(lost), bare.api.delete(twin)
    bare.start_mcm()
    site.wait_event(twin, "VMInUse")
    site.wait_until(alive, lambda _: bare.reconciles(alive), 60)
    stays(lambda: not site.stand_ins(), 5)
    bare.api.annotate(twin, NOW)
    site.wait_gone(twin)
    stays(lambda: bare.vms() == bare.nodes() == {o.name_of(alive)} and not site.records(), 5)
    assert not o.is_cordoned(bare.node_of(alive)) and "deletionTimestamp" not in bare.api.get(alive)["metadata"]


@pytest.mark.parametrize("awaited", ["class", "Secret"])
def test_wake_that_ends_a_long_wait_gives_a_budget_its_full_time(bare, awaited):
    site, (machine,) = bare.site, machines(bare, 1, {"drainTimeout": "45s"})
    pod, _ = guarded_pod(site, bare.node_of(machine))
    bare.api.purge(bare.credentials)
    if awaited == "class":
        bare.api.purge(bare.cls)
    else:  # with neither label to find the Node by, MCM needs the credentials before the drain
        bare.api.label(machine, {"node": None})
        site.nodes.label(bare.node_of(machine), {o.MACHINE_NAME: None})
    bare.api.delete(machine)
    if awaited == "Secret":  # MCM may have been about to label the Node
        site.nodes.label(bare.node_of(machine), {o.MACHINE_NAME: None})
    stays(lambda: not o.is_cordoned(bare.node_of(machine)), 46)
    if awaited == "class":
        bare.api.create(o.merged(bare.cls, {"metadata": {"resourceVersion": None, "finalizers": [o.FINALIZER]}}))
    site.secret(o.name_of(bare.credentials), key="again")
    wait_for_drain(bare, machine)
    stays(lambda: bare.api.get(pod) and bare.vms(), 10)


def test_stand_in_looks_for_the_vm_where_it_was_made(bare):
    site, (machine,) = bare.site, machines(bare, 1)
    bare.api.patch(bare.cls, SOUTH)
    site.wait_until(machine, o.wake)
    bare.api.purge(bare.cls), bare.api.delete(machine)
    site.wait_gone(machine, 90)
    assert not bare.vms()
    stays(lambda: not site.records(), 3)


@pytest.mark.parametrize("sibling", [True, False])
def test_key_of_the_classs_own_secret_is_borrowed_or_asked_for(bare, sibling):
    site, (machine,) = bare.site, machines(bare, 1)
    bare.api.patch(bare.user_data, {"stringData": {"endpoint": "here"}})
    cls = bare.api.patch(bare.cls, {"providerSpec": {"requiredKey": "endpoint"}})
    site.wait_until(machine, o.wake)
    if sibling:
        own = {"name": o.name_of(site.secret("sibling", userData="boot", endpoint="here")), "namespace": site.ns}
        site.machine_class("sibling", **{key: cls[key] for key in cls.keys() - {"metadata"}} | {"secretRef": own})
    bare.api.purge(cls), bare.api.purge(bare.user_data), bare.api.delete(machine)
    repointed(site, machine)
    if not sibling:
        site.wait_until(machine, lambda found: "lack endpoint" in found["status"]["lastOperation"]["description"], 90)
        follow(site, explain(site, machine), edit={"stringData": {"endpoint": "here"}})
    site.wait_gone(machine, 90)
    assert not bare.vms()
