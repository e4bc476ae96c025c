"""Snapshots, the wait for MCM and the stand-in."""

import json

import pytest

from harness import objects as o
from harness.orphans import repointed
from harness.process import stays, wait_for


def orphan(site, name="worker-1", keep_user_data=False):
    cls, user_data, credentials = site.class_with_secrets()
    machine, _ = site.machine_with_node(name)
    site.api.delete(cls)
    if not keep_user_data:
        site.api.delete(user_data)
    site.api.delete(machine)
    return machine, cls


def replace_snapshot(site, **data):
    (snapshot,) = site.snapshots()
    site.api.delete(snapshot)
    metadata = {key: snapshot["metadata"][key] for key in ("name", "namespace", "labels")}
    return site.api.create(snapshot | {"metadata": metadata, "data": snapshot["data"] | data})


def test_snapshot_is_the_content_and_comes_back_when_it_is_deleted(running):
    cls = running.machine_class()
    (snapshot,) = running.snapshots()
    assert snapshot["immutable"] and snapshot["data"]["format"] == "1"
    assert snapshot["data"]["content"] == o.content(cls)
    running.api.delete(snapshot)
    assert wait_for(running.snapshots)[0]["data"] == snapshot["data"]


def test_class_too_large_for_a_snapshot_is_reported(running):
    cls = running.api.create(o.machine_class(running.ns, providerSpec={"blob": "x" * 1_100_000}))
    assert "1 MiB" in running.wait_event(cls, "SnapshotUnusable")["message"]


def test_orphan_gets_a_stand_in_which_goes_when_it_does(running):
    """machine-controller-manager 1061, with the test in MCM's part; tests/interop has the real one"""
    running.start_mcm()
    before, cls = orphan(running)
    machine = repointed(running, before)
    stand_in, placeholder = running.stand_ins()
    assert machine["spec"]["class"]["name"] == o.name_of(stand_in) != "small"
    assert o.stamp(machine, "original-class") == "small" and o.wake(machine)
    assert o.finalizers(stand_in) == [o.FINALIZER]
    assert stand_in["secretRef"]["name"] == o.name_of(placeholder) and placeholder["data"]["userData"]
    assert all(stand_in[key] == cls[key] for key in ("provider", "providerSpec", "credentialsSecretRef"))
    running.settle()
    for key in ("class-generation", "class-fingerprint", "class-uid"):
        assert o.stamp(running.api.get(machine), key) == o.stamp(before, key)
    assert len(running.snapshots()) == 1
    wait_for(lambda: running.keeper.metric("orphans", reason="StandInInUse") == 1)

    running.mcm.patch(placeholder, {"metadata": {"finalizers": [o.SECRET_FINALIZER]}})
    running.stop_mcm()
    running.finish_deletion(machine)
    wait_for(lambda: not running.stand_ins())
    assert running.records() == []


@pytest.mark.slow
def test_secret_that_still_exists_is_used_and_replaced_if_it_goes(running):
    running.start_mcm()
    machine, cls = orphan(running, keep_user_data=True)
    woken = repointed(running, machine)
    (stand_in,) = running.stand_ins()
    assert stand_in["secretRef"] == cls["secretRef"]
    running.api.delete(o.make("v1", "Secret", running.ns, cls["secretRef"]["name"]))
    running.set_phase(machine, "Terminating")
    running.wait_until(machine, lambda found: o.wake(found) != o.wake(woken))
    stand_in, placeholder = running.stand_ins()
    assert stand_in["secretRef"]["name"] == o.name_of(placeholder)


def test_lost_stand_in_is_made_again_and_mcm_woken(running):
    running.start_mcm()
    woken = repointed(running, orphan(running)[0])
    for obj in reversed(running.stand_ins()):
        running.api.purge(obj)
    again = running.wait_until(woken, lambda found: o.wake(found) != o.wake(woken))
    assert len(running.stand_ins()) == 2 and o.stamp(again, "original-class") == "small"


def test_orphans_share_a_stand_in_that_no_live_machine_sees(running):
    running.start_mcm()
    cls, user_data, _ = running.class_with_secrets()
    first, second, alive = (running.machine(name) for name in ("first", "second", "alive"))
    for obj in (cls, user_data, first, second):
        running.api.delete(obj)
    repointed(running, first), repointed(running, second)
    running.finish_deletion(first)
    running.settle()
    assert len(running.stand_ins()) == 2
    assert running.api.get(alive)["spec"] == alive["spec"]


def test_secrets_are_read_as_metadata_only(site):
    proxy = site.proxy()
    site.start()
    site.start_mcm()
    repointed(site, orphan(site)[0])
    about_secrets = [request for request in proxy.requests if "/secrets" in request.path]
    assert about_secrets and all("as=PartialObjectMetadata" in request.headers["Accept"] for request in about_secrets)


@pytest.mark.parametrize("lease", ["stale", "missing", "released"])
def test_no_stand_in_is_made_while_mcm_is_stopped(running, lease):
    """machine-controller-manager 650"""
    if lease != "missing":
        running.start_mcm()
        running.stop_mcm()
    machine, _ = orphan(running)
    if lease == "released":
        running.wait_state(machine, "WaitingForMCM")
        spec = {"holderIdentity": "", "renewTime": o.timestamp(form="%Y-%m-%dT%H:%M:%S.%fZ")}
        running.mcm.patch(running.heartbeat.lease, {"spec": spec})
    running.wait_event(machine, "MCMDown")
    stays(lambda: not running.stand_ins())
    wait_for(lambda: running.keeper.metric("orphans", reason="MCMDown") == 1)
    assert len(running.events(machine, "MCMDown")) == 1
    running.api.purge(o.make("coordination.k8s.io/v1", "Lease", running.ns, "machine-controller"))
    running.start_mcm()
    repointed(running, machine)


def test_mcm_lease_none_assumes_mcm_alive(site):
    site.start("--mcm-lease=none")
    repointed(site, orphan(site)[0])


@pytest.mark.parametrize("fault", ["corrupt", "newer format"])
def test_unusable_snapshot_holds_the_machine(site, fault):
    site.start()
    cls, _, _ = site.class_with_secrets()
    machine, node = site.machine_with_node()
    site.keeper.stop()
    forged = o.content(cls).replace('"size":"small"', '"size":"stolen"')
    snapshot = replace_snapshot(site, **({"content": forged} if fault == "corrupt" else {"format": "2"}))
    site.api.delete(cls), site.api.delete(machine)
    site.start("--mcm-lease=none", "--orphan-grace=0s")
    assert fault in site.wait_event(machine, "SnapshotUnusable")["message"]
    site.settle()
    assert not site.stand_ins() and not site.records() and site.api.get(snapshot) and site.nodes.get(node)
    assert json.loads(site.cli("explain", "worker-1", "-ojson").stdout)["reason"] == "SnapshotUnusable"


def test_returning_class_wakes_the_orphan_and_ends_its_grace(site):
    site.start("--mcm-lease=none")
    machine = site.machine()
    site.api.delete(machine)
    site.wait_until(machine, lambda found: o.stamp(found, "orphan-since"))
    site.machine_class()
    site.wait_until(machine, lambda found: o.wake(found) and not o.stamp(found, "orphan-since"))
    wait_for(lambda: site.keeper.metric("orphans") == 0)


def test_terminating_phase_without_a_deletion_is_only_reported(site):
    """machine-controller-manager 984"""
    machine = site.machine(phase="Terminating")
    site.start("--mcm-lease=none", "--orphan-grace=0s")
    site.wait_event(machine, "ClassMissing")
    site.settle()
    assert {resource for _, resource, _ in site.writes()} == {"events"}


def test_class_that_the_provider_refuses_leads_to_no_release(site):
    """machine-controller-manager 603"""
    site.start("--mcm-lease=none", "--orphan-grace=0s")
    site.machine_class()
    machine, _ = site.machine_with_node()
    site.api.delete(machine)
    site.mcm.set_status(machine, {"lastOperation": {"state": "Failed", "description": "region mars-1 is unknown"}})
    site.api.annotate(machine, {"mcm-keeper/release": "now"})
    site.settle()
    assert not site.records() and o.finalizers(site.api.get(machine)) == [o.FINALIZER]
    assert "region mars-1 is unknown" in site.cli("explain", "worker-1").stdout


@pytest.mark.parametrize("has_snapshot", [True, False])
def test_namespace_being_deleted_gives_one_report_and_no_403_loop(site, has_snapshot):
    """gardener 238"""
    site.start("--mcm-lease=none", "--orphan-grace=0s")
    cls = site.class_with_secrets()[0] if has_snapshot else None
    machine = site.machine()
    if cls:
        site.wait_revisions(cls, 1)
        site.api.delete(cls)
        site.wait_until(machine, lambda found: o.stamp(found, "class-content"))
    site.wait_event(machine, "ClassMissing")
    site.settle()
    before = len(site.writes())
    site.api.delete(o.make("v1", "Namespace", None, site.ns))
    site.api.delete(machine)
    wait_for(lambda: site.keeper.metric("orphans", reason="NamespaceTerminating"))
    stays(lambda: len([write for write in site.writes()[before:] if write[1] != "events"]) == 0, 6)
    assert len(site.writes()) - before <= 2
    assert site.keeper.log.count("NamespaceTerminating: ") == 1


def test_reapplied_manifest_does_not_cost_a_repointed_machine_its_snapshot(site):
    site.start("--mcm-lease=none", "--orphan-grace=0s")
    before = repointed(site, orphan(site)[0])
    site.api.patch(before, {"spec": {"class": {"name": "small"}}})
    site.wait_until(before, lambda found: found["spec"]["class"] == before["spec"]["class"])
    site.settle()
    assert len(site.snapshots()) == 1 and len(site.stand_ins()) == 2 and not site.records()


def test_class_that_goes_before_its_snapshot_can_be_written_still_gives_a_stand_in(site):
    proxy = site.proxy()
    site.start("--mcm-lease=none")
    cls, machine = site.class_with_secrets()[0], site.machine()
    proxy.rule = lambda request: 403 if request.is_write and "/configmaps" in request.path else None
    edited = site.api.patch(cls, {"providerSpec": {"blob": "too large to be carried" * 2000}})
    site.wait_event(cls, "RequestFailed"), site.wait_until(machine, o.wake)
    site.api.delete(cls), site.api.delete(machine)
    repointed(site, machine)
    assert o.content(site.stand_ins("machineclasses")[0]) == o.content(edited)


def test_state_namespace_holds_snapshots_records_and_the_lease(new_site):
    site, state = new_site().install(), new_site().install()
    state.lend_to(site)
    site.start(f"--state-namespace={state.ns}", "--leader-elect", "--mcm-lease=none", "--orphan-grace=0s")
    cls = site.api.create(o.machine_class(site.ns))
    wait_for(state.snapshots)
    with_snapshot, without = site.machine(), site.machine("worker-2", "lost")
    for obj in (cls, with_snapshot, without):
        site.api.delete(obj)
    repointed(site, with_snapshot), site.wait_gone(without)
    assert state.records() and state.api.list("leases", state.ns) and not state.stand_ins()
    assert site.api.list("configmaps", site.ns) == site.api.list("leases", site.ns) == []
    assert "worker-2" in site.cli("status", f"--state-namespace={state.ns}", "--mcm-lease=none").stdout
