"""Restores and migrations, with the test in the part of Velero, Gardener and MCM."""

import hashlib
import itertools
import json

import pytest

from harness import objects as o
from harness.incident import in_parallel
from harness.orphans import EAGER, repointed
from harness.process import stays, wait_for
from harness.restore import as_gardener_would, as_velero_would

ROLLING = {
    "spec": {"taints": [{"key": "deployment.machine.sapcloud.io/prefer-no-schedule", "effect": "PreferNoSchedule"}]}
}


def carrying(site, machine, cls):
    return site.wait_until(machine, lambda found: o.stamp(found, "class-content") == (cls and o.content(cls)))


def wipe(site):
    """Leaves the namespace as a new cluster would have it, but for the Secrets."""
    site.keeper.stop()
    for plural in ("machines", "machineclasses", "configmaps"):
        for obj in site.api.list(plural, site.ns):
            site.api.purge(obj)


def stand_in_content(site, machine):
    repointed(site, machine)
    return o.content(site.stand_ins("machineclasses")[0])


ORDERS = [
    order
    for size in (2, 3)
    for order in itertools.permutations(("configmaps", "machines", "machineclasses"), size)
    if {"configmaps", "machines"} <= set(order)
]


@pytest.mark.parametrize("order", ORDERS, ids="-".join)
def test_restore_in_any_order_while_mcm_is_stopped_is_refused_nowhere_and_loses_nothing(site, order):
    """velero 4526, with its old preserve value"""
    site.start(*EAGER)
    cls = site.class_with_secrets()[0]
    cls = site.api.patch(cls, {"providerSpec": {"size": "large"}})
    revisions = site.wait_revisions(cls, 2)
    machine = site.machine(metadata={"annotations": {o.PRESERVE: "true"}})
    backup = {plural: site.api.list(plural, site.ns) for plural in order}
    wipe(site)
    site.start(*EAGER)
    for plural in order:
        for obj in backup[plural]:
            as_velero_would(site.api, obj)
        site.settle()

    assert site.wait_revisions(cls, 2) == revisions and len(site.snapshots()) == 2
    restored = site.api.get(machine)
    assert (
        o.stamp(restored, "class-fingerprint") == o.fingerprint(cls) and o.annotations(restored)[o.PRESERVE] == "true"
    )
    assert "machine-controller" in [entry["manager"] for entry in restored["metadata"]["managedFields"]]
    site.api.purge(cls), site.api.delete(machine)
    assert stand_in_content(site, machine) == o.content(cls) and not site.records()


@pytest.mark.slow
def test_machine_carries_its_class_while_that_is_leaving_and_mcm_is_alive(running):
    cls = running.machine_class(metadata={"finalizers": [o.FINALIZER]})
    machine = running.machine()
    running.api.delete(cls)
    running.settle()
    assert running.api.get(machine) == machine
    running.start_mcm()
    carrier = carrying(running, machine, cls)
    assert (o.stamp(carrier), carrier["metadata"]["generation"]) == ("1", 1)

    edited = running.api.patch(cls, {"providerSpec": {"size": "large"}})
    carrying(running, machine, edited)
    running.api.purge(cls)
    running.settle()
    assert o.stamp(running.api.get(machine), "class-content") == o.content(edited)
    running.api.create(o.machine_class(running.ns, providerSpec={"size": "large"}))
    carrying(running, machine, None)
    running.settle()
    reads = running.keeper.metric("reconciles_total", controller="mcm-lease")
    stays(lambda: running.keeper.metric("reconciles_total", controller="mcm-lease") == reads, 6)


def test_machine_carries_its_class_during_a_rolling_update_and_a_restart_keeps_it(site):
    site.start(*EAGER)
    cls = site.machine_class()
    machine, node = site.machine_with_node()
    site.mcm_nodes.patch(node, ROLLING)
    carrier = carrying(site, machine, cls)
    site.keeper.stop()
    site.start(*EAGER)
    site.settle()
    assert site.api.get(machine) == carrier
    edited = site.api.patch(cls, {"providerSpec": {"size": "large"}})
    woken = site.wait_until(machine, o.wake)
    assert o.stamp(woken, "class-content") == o.content(edited)
    site.mcm_nodes.patch(node, {"spec": {"taints": None}})
    assert o.wake(carrying(site, machine, None)) == o.wake(woken)


def test_content_over_32_kib_is_not_carried(site):
    site.start(*EAGER)
    spare = 32 * 1024 - len(o.content(o.machine_class(site.ns, providerSpec={"blob": ""})))
    classes = [site.machine_class(f"c{extra}", providerSpec={"blob": "x" * (spare + extra)}) for extra in (0, 1)]
    machines = [site.machine(f"worker-{extra}", f"c{extra}") for extra in (0, 1)]
    in_parallel(site.api.delete, classes)
    carrying(site, machines[0], classes[0])
    site.settle()
    assert not o.stamp(site.api.get(machines[1]), "class-content")


@pytest.mark.parametrize("deleted", ["later", "at once"])
def test_migrated_machine_brings_its_class(site, deleted):
    site.start(*EAGER)
    cls = site.class_with_secrets()[0]
    machine = site.machine()
    site.api.delete(cls)
    machine = carrying(site, machine, cls)
    wipe(site)
    proxy = site.proxy()
    site.start(*EAGER)
    if deleted == "at once":
        proxy.rule = lambda request: 500 if request.is_write and "/configmaps" in request.path else None
    as_gardener_would(site.control.client("extension", "extension"), machine)
    if deleted == "later":
        assert wait_for(site.snapshots)[0]["data"]["content"] == o.content(cls)
        site.wait_revisions(cls, 1)
    site.mcm.patch(machine, {"metadata": {"finalizers": [o.FINALIZER]}})
    site.api.delete(machine)
    assert stand_in_content(site, machine) == o.content(cls)


@pytest.mark.slow
def test_pool_of_300_is_carried_and_brought_for_a_write_each(running):
    running.start_mcm(lease_duration=15, period=2)
    cls = running.machine_class(metadata={"finalizers": [o.FINALIZER]})
    in_parallel(lambda i: running.machine(f"worker-{i}", phase=None), range(300))
    running.settle()
    tally = running.tally()
    running.api.delete(cls)
    wait_for(lambda: running.keeper.metric("actions_total", reason="ContentCarried") == 300, 90, 0.5)
    assert tally.requests() < 300 + 30 + tally.seconds()  # MCM's Lease is read meanwhile
    machines = running.api.list("machines", running.ns)
    wipe(running)
    running.start()
    tally = running.tally()
    in_parallel(lambda machine: as_gardener_would(running.control.client("extension", "extension"), machine), machines)
    running.settle()
    assert len(running.snapshots()) == 1
    # Each is reported as having no class, and each of 3 workers may look for the class once a second.
    assert tally.requests() < 2 * 300 + 30 + 3 * tally.seconds()


def test_snapshot_whose_creation_conflicts_is_tried_again(site):
    """A ResourceQuota that others are writing answers a create with 409 too."""
    proxy = site.proxy()
    site.start()
    conflicts = [409, 409]
    proxy.rule = lambda request: conflicts.pop() if conflicts and b'"class-snapshot"' in request.body else None
    cls = site.api.create(o.machine_class(site.ns))
    assert wait_for(site.snapshots)[0]["data"]["content"] == o.content(cls) and not conflicts


def test_snapshot_that_a_machine_brings_is_tried_again_after_a_conflict(site):
    site.start(*EAGER)
    cls = site.machine_class()
    machine = site.machine()
    site.api.delete(cls)
    machine = carrying(site, machine, cls)
    wipe(site)
    proxy = site.proxy()
    site.start(*EAGER)
    conflicts = [409] * 5
    proxy.rule = lambda request: conflicts.pop() if conflicts and b'"class-snapshot"' in request.body else None
    as_gardener_would(site.control.client("extension", "extension"), machine)
    assert wait_for(site.snapshots)[0]["data"]["content"] == o.content(cls) and not conflicts


@pytest.mark.parametrize("size", [10, 40_000])
def test_edit_whose_snapshot_fails_survives_a_restart_or_the_earlier_one_serves(site, size):
    proxy = site.proxy()
    site.start(*EAGER)
    cls = site.class_with_secrets()[0]
    machines = [site.machine()]
    proxy.rule = lambda request: 500 if request.is_write and "/configmaps" in request.path else None
    edited = site.api.patch(cls, {"providerSpec": {"blob": "x" * size}})
    site.wait_until(machines[0], o.wake)
    machines.append(site.machine("made-after-the-edit"))
    if size == 10:
        carrying(site, machines[1], edited)
    site.settle()
    site.keeper.kill()
    for obj in (cls, *machines):
        site.api.delete(obj)
    proxy.rule = lambda request: None
    site.start(*EAGER)
    for machine in machines:
        assert stand_in_content(site, machine) == o.content(edited if size == 10 else cls)
        warnings = [event["message"] for event in site.events(machine) if event["type"] == "Warning"]
        assert [machine["spec"]["providerID"] in warning for warning in warnings] == [True] * (size > 10)
    assert not site.records()


def forged_class(site):
    """With the fingerprint that its content has."""
    site.secret("credentials", key="k", userData="boot")
    content = o.content(
        o.machine_class(
            site.ns, secretRef={"name": "credentials", "namespace": site.ns}, providerSpec={"size": "stolen"}
        )
    )
    return content, hashlib.sha256(content.encode()).hexdigest()


def assert_released_without_a_class(site, machine):
    site.api.delete(machine)
    site.wait_gone(machine)
    assert [write for write in site.writes() if write[1] == "machineclasses"] == []


@pytest.mark.parametrize("how", ["untrusted", "by MCM", "mismatch", "no VM", "update", "webhook down"])
def test_forged_content_makes_no_class(site, how):
    content, fingerprint = forged_class(site)
    if how in ("mismatch", "webhook down"):
        fingerprint = fingerprint[::-1]
    forged = {"mcm-keeper/class-content": content, "mcm-keeper/class-fingerprint": fingerprint}
    writer = site.control.client({"untrusted": "admin", "by MCM": "mcm"}.get(how, "gardenlet"), "forger")
    machine = o.machine(site.ns, metadata={"annotations": {} if how == "update" else forged})
    if how != "webhook down":
        site.start(*EAGER)
    machine = writer.create(o.merged(machine, {"spec": {"providerID": None}} if how == "no VM" else {}))
    assert ("class-content is dropped" in "".join(writer.warnings)) == (how in ("untrusted", "by MCM", "mismatch"))
    if how == "webhook down":
        site.start(*EAGER)
    else:
        assert not o.stamp(writer.annotate(machine, forged), "class-content")
    site.settle()
    assert not site.snapshots()
    assert_released_without_a_class(site, machine)


def test_forged_history_makes_no_class_and_no_rollback(site):
    site.start(*EAGER)
    content, fingerprint = forged_class(site)
    cls = site.api.patch(site.machine_class(), {"providerSpec": {"size": "large"}})
    revisions = site.wait_revisions(cls, 2)
    machine = site.machine()
    site.keeper.stop()
    (history,), genuine = site.histories(), site.snapshots()
    name = f"mcm-keeper-class-{fingerprint}.{site.ns}"
    data = genuine[0]["data"] | {"content": content}
    site.api.create(o.make("v1", "ConfigMap", site.ns, name, data=data, metadata={"labels": o.labels(genuine[0])}))
    revisions[0]["fingerprint"] = fingerprint
    site.api.patch(history, {"data": {"revisions": json.dumps(revisions)}})
    assert "tampered with" in site.cli("rollback", "small", check=False).stderr and site.api.get(cls) == cls

    for obj in (*genuine, cls):
        site.api.delete(obj)
    site.start(*EAGER)
    assert_released_without_a_class(site, machine)
