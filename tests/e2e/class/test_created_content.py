"""The content with which a VM was made, and classes that look for VMs elsewhere since."""

import signal

import pytest

from harness import objects as o
from harness.advice import follow
from harness.orphans import EAGER, explain, repointed
from harness.process import stays, wait_for
from harness.restore import as_gardener_would

NORTH, SOUTH = {"providerSpec": {"zone": "north"}}, {"providerSpec": {"zone": "south"}}
PATIENT = ("--mcm-lease=none",)


def edit(site, cls, machine, changes):
    edited = site.api.patch(cls, changes)
    site.wait_until(machine, lambda found: o.stamp(found, "class-fingerprint") == o.fingerprint(edited))
    return edited


def snapshot_of(site, cls):
    return next(found for found in site.snapshots() if o.fingerprint(cls) in o.name_of(found))


def stand_in_of(site, machine):
    return site.api.get(o.machine_class(site.ns, site.api.get(machine)["spec"]["class"]["name"]))


def test_machine_notes_the_content_when_it_gets_its_vm_and_keeps_it_and_its_snapshot(site):
    site.start("--history-retention=1s")
    cls = site.machine_class(**NORTH)
    machine = site.machine(spec={"providerID": None})
    made_with = edit(site, cls, machine, SOUTH)
    assert not o.stamp(site.api.get(machine), "created-fingerprint")
    site.mcm.update(machine, lambda found: found["spec"].update(providerID="files:///vm"))
    for size in range(12):  # more than the history holds
        edit(site, cls, machine, {"providerSpec": {"size": str(size)}})
    site.api.annotate(machine, {"mcm-keeper/created-fingerprint": "0" * 64})
    assert o.stamp(site.api.get(machine), "created-fingerprint") == o.fingerprint(made_with)
    wait_for(lambda: len(site.snapshots()) == 11)
    assert snapshot_of(site, made_with)


@pytest.mark.parametrize(
    "changes, warns",
    [
        ({"providerSpec": {"region": "south"}}, True),
        ({"providerSpec": {"subnet": {"vnetResourceGroup": "b"}}}, True),
        ({"provider": "other"}, True),
        ({"providerSpec": {"size": "large", "tags": {"zone": "b"}}}, False),
    ],
)
def test_edit_of_a_field_that_locates_vms_is_warned_of_while_the_class_has_machines(running, changes, warns):
    cls = running.machine_class(providerSpec={"region": "north"})
    running.api.patch(cls, changes, dryRun="All")
    assert not running.api.warnings
    running.machine(), running.settle()
    running.api.patch(cls, changes)
    assert ["MCM may not find their VMs" in warning for warning in running.api.warnings] == [True] * warns


def test_stand_in_has_the_content_that_made_the_vm_with_the_latest_secrets(site):
    site.start(*EAGER)
    cls, _, credentials = site.class_with_secrets(**NORTH)
    old = site.machine("old")
    renewed = {"name": o.name_of(site.secret("renewed", key="new")), "namespace": site.ns}
    edit(site, cls, old, SOUTH | {"credentialsSecretRef": renewed})
    new = site.machine("new")
    for obj in (credentials, cls, old, new):
        site.api.delete(obj)
    for machine, zone in ((old, "north"), (new, "south")):
        repointed(site, machine)
        stand_in = stand_in_of(site, machine)
        assert (stand_in["providerSpec"]["zone"], stand_in["credentialsSecretRef"]) == (zone, renewed)
    site.settle()
    assert site.keeper.metric("actions_total", reason="Repointed") == 2
    site.finish_deletion(old), site.finish_deletion(new)
    wait_for(lambda: not site.stand_ins()), site.settle()
    assert not site.records()


@pytest.mark.parametrize("rolled_back", ["never", "before", "too late"])
def test_deletion_with_a_class_that_has_moved_is_unproven(running, rolled_back):
    cls = running.machine_class(**NORTH)
    machine = running.machine()
    edit(running, cls, machine, SOUTH)
    running.api.delete(machine)
    if rolled_back == "too late":
        running.play(machine, "Terminating", "Delete", description="VM not found. Initiate node object deletion")
        running.settle()
    if rolled_back != "never":
        edit(running, cls, machine, NORTH)
    running.finish_deletion(machine)
    running.settle()
    found = [(record["data"]["trigger"], record["data"]["zone"]) for record in running.records()]
    assert found == [("unproven", "north")] * (rolled_back != "before")


def test_migrated_machine_remembers_where_its_vm_is_without_the_snapshot(site):
    site.start(*EAGER)
    cls = site.machine_class(**NORTH)
    moved = site.machine("moved")
    edit(site, cls, moved, SOUTH)
    resized = site.machine("resized")
    cls = edit(site, cls, resized, {"providerSpec": {"size": "large"}})
    saved = [cls, site.api.get(moved), site.api.get(resized)]
    site.keeper.stop()
    for obj in (*saved, *site.api.list("configmaps", site.ns)):
        site.api.purge(obj)
    site.start(*EAGER)
    for obj in saved:
        as_gardener_would(site.control.client("extension", "extension"), obj)
        site.settle()
    for machine in (moved, resized):
        site.mcm.patch(machine, {"metadata": {"finalizers": [o.FINALIZER]}})
        site.api.delete(machine), site.finish_deletion(machine)
    site.settle()
    assert [(found["data"]["machine"], found["data"]["trigger"]) for found in site.records()] == [("moved", "unproven")]


@pytest.mark.parametrize("restored", [False, True])
def test_deletion_with_the_earlier_snapshot_is_unproven_unless_the_right_one_is_restored(site, restored):
    site.start(*EAGER)
    cls = site.api.patch(site.class_with_secrets(**NORTH)[0], SOUTH)
    site.wait_revisions(cls, 2)
    machine = site.machine()
    site.keeper.stop()
    lost = snapshot_of(site, cls)
    for obj in (lost, cls, machine):
        site.api.delete(obj)
    site.start(*EAGER)
    first = repointed(site, machine)
    assert o.stamp(first, "class-fingerprint") == o.fingerprint(cls) and site.events(machine, "EarlierSnapshotUsed")
    assert stand_in_of(site, machine)["providerSpec"]["zone"] == "north"
    if restored:
        site.api.create(o.merged(lost, {"metadata": {"resourceVersion": None}}))
        site.wait_until(machine, lambda found: found["spec"]["class"] != first["spec"]["class"])
        assert stand_in_of(site, machine)["providerSpec"]["zone"] == "south"
    site.finish_deletion(machine)
    wait_for(lambda: not site.stand_ins()), site.settle()
    assert [record["data"]["trigger"] for record in site.records()] == ["unproven"] * (not restored)


def test_class_that_comes_and_goes_while_the_process_is_frozen_gives_a_stand_in(site):
    site.start(*EAGER)
    for api, obj in site.litter:
        api.purge(obj) if "webhooks" in obj else None  # each write would only wait for them
    wait_for(lambda: not o.stamp(site.api.create(o.machine_class(site.ns), dryRun="All")))
    site.keeper.popen.send_signal(signal.SIGSTOP)
    try:
        cls, machine = site.class_with_secrets()[0], site.machine()
        site.api.delete(cls)
    finally:
        site.keeper.popen.send_signal(signal.SIGCONT)
    wait_for(lambda: site.snapshots() and o.stamp(site.api.get(machine), "class-fingerprint"))
    site.keeper.stop(), site.launch(*EAGER)
    site.api.delete(machine)
    repointed(site, machine)
    assert o.content(stand_in_of(site, machine)) == o.content(cls)


def test_explain_gives_the_command_for_a_content_that_only_the_history_knows(site):
    site.lead(*PATIENT)
    cls = site.class_with_secrets()[0]
    site.wait_revisions(cls, 1)
    site.keeper.stop()
    machine = site.machine()
    site.api.delete(cls), site.api.delete(machine)
    site.lead(*PATIENT)
    site.wait_state(machine, "GracePeriod")
    explained = explain(site, machine)
    assert "no snapshot" not in site.cli("explain", "worker-1").stdout
    stays(lambda: not site.stand_ins())
    follow(site, explained, "history")
    site.wait_until(machine, o.wake)
    assert o.content(site.api.get(cls)) == o.content(cls)


def test_machine_that_is_restored_from_version_0_1_0_keeps_the_content_that_it_names(running):
    north = running.machine_class(**NORTH)
    running.wait_revisions(running.api.patch(north, SOUTH), 2)
    machine = running.machine(metadata={"annotations": {"mcm-keeper/class-fingerprint": o.fingerprint(north)}})
    assert o.stamp(machine, "created-fingerprint") == o.fingerprint(north)
    running.api.delete(machine), running.finish_deletion(machine)
    assert [record["data"]["trigger"] for record in wait_for(running.records)] == ["unproven"]
