"""Records of Machines that went without our release: before MCM had deleted their VM, or with no proof of it."""

import pytest

from harness import objects as o
from harness.control_plane import succeeds
from harness.incident import in_parallel
from harness.orphans import EAGER, NOW, explain, guarded_pod, orphan, status
from harness.process import free_port, stays, wait_for

PLACED = {"providerSpec": {"region": "north", "zone": "north-a"}}


def fill_quota(site):
    quota = site.api.create(o.make("v1", "ResourceQuota", site.ns, "none", spec={"hard": {"configmaps": "0"}}))
    site.api.set_status(quota, {"hard": {"configmaps": "0"}, "used": {"configmaps": "0"}})
    wait_for(lambda: not succeeds(lambda: site.api.create(o.make("v1", "ConfigMap", site.ns, "x"), dryRun="All")))
    return quota


@pytest.mark.parametrize("order", ["finalizer first", "deletion first"])
def test_machine_whose_finalizer_is_removed_by_hand_gets_a_warning_and_leaves_a_record(running, order):
    cls = running.machine_class(**PLACED)
    machine, node = running.machine_with_node()
    running.play(machine, "Running", "Create", "Successful", "Machine joined")
    if order == "deletion first":
        running.api.delete(machine)
    running.api.patch(machine, {"metadata": {"finalizers": None}})
    assert "without MCM's finalizer" in "".join(running.api.warnings)
    running.api.purge(machine)
    (record,) = wait_for(running.records)
    expected = {
        "trigger": "vanished",
        "providerID": machine["spec"]["providerID"],
        "node": o.name_of(node),
        "fingerprint": o.fingerprint(cls),
        "provider": "files",
        "region": "north",
        "zone": "north-a",
        "lastOperation": "Machine joined",
    }
    assert expected.items() <= record["data"].items()
    assert record["data"].get("user") == ("admin" if order == "finalizer first" else None)
    wait_for(lambda: running.keeper.metric("release_records") == 1)
    assert (
        status(running, *EAGER)["records"][0]["trigger"] == explain(running, machine, *EAGER)["trigger"] == "vanished"
    )
    assert "MCM's collector" in running.cli("explain", "worker-1", *EAGER).stdout


def test_ordinary_deletion_a_migration_and_a_machine_without_a_vm_leave_no_record_and_get_no_warning(running):
    running.machine_class()
    ordinary, migrating, deleting = (
        running.machine_with_node(name)[0] for name in ("ordinary", "migrating", "deleting")
    )
    unborn = running.machine("unborn", spec={"providerID": None})
    running.api.delete(ordinary), running.finish_deletion(ordinary)
    assert not running.mcm.warnings
    running.api.purge(unborn)
    assert not running.api.warnings
    running.settle()
    running.api.delete(deleting)
    gardenlet = running.control.client("gardenlet", "gardenlet")
    gardenlet.abandon(migrating), gardenlet.abandon(deleting)
    running.settle()
    assert not running.api.list("machines", running.ns) and not running.records()


def test_leader_that_misses_the_last_states_records_only_what_mcm_cannot_have_finished(site):
    proxy = site.proxy()
    site.start()
    site.machine_class()
    ordinary, stripped = (site.machine_with_node(name)[0] for name in ("ordinary", "stripped"))
    with site.watch_lags(proxy, "machines", relists=True):
        site.api.delete(ordinary), site.finish_deletion(ordinary)
        site.api.purge(stripped)
    assert [record["data"]["machine"] for record in site.records()] == ["stripped"]


def test_record_goes_when_its_vm_has_a_machine_again_and_keeps_its_snapshot_until_then(site):
    site.start("--history-retention=1s")
    cls, machine = site.machine_class(), site.machine()
    site.api.purge(machine)
    wait_for(site.records)
    site.api.delete(cls)
    wait_for(lambda: not site.histories())
    stays(site.snapshots, 3)
    site.keeper.stop()
    site.machine(class_name="another")
    site.start("--history-retention=1s")
    wait_for(lambda: not site.records() and not site.snapshots())


def test_record_that_is_refused_is_tried_again_and_counts_against_no_limit(site):
    site.start(*EAGER, "--orphan-release-limit=1")
    machine = site.machine("stripped", "lost")
    quota = fill_quota(site)
    site.api.purge(machine)
    site.keeper.wait_log("exceeded quota")
    site.api.delete(quota)
    wait_for(site.records)
    site.wait_gone(orphan(site)[0])
    assert sorted(record["data"]["trigger"] for record in site.records()) == ["automatic", "vanished"]


@pytest.mark.races
def test_replica_that_takes_over_writes_the_record_that_the_leader_could_not(site):
    proxy = site.proxy()
    leader = site.lead()
    site.launch("--leader-elect", port=free_port()).wait_ready().wait_watching()
    machine = site.machine("stripped", "lost")
    proxy.rule = lambda request: 500 if b"released-machine" in request.body else None
    site.api.purge(machine)
    leader.wait_log("cannot create configmaps")
    leader.stop()
    proxy.rule = lambda request: None
    assert wait_for(site.records)[0]["data"]["machine"] == "stripped"


def test_observer_only_says_that_it_would_record(site):
    site.start("--mode=observe")
    site.api.purge(site.machine())
    site.keeper.wait_log("would be done: Recording")
    assert not site.records()


@pytest.mark.parametrize("stored", [False, True])
def test_withdrawn_release_now_leaves_the_automatic_release_its_record_and_its_limit(site, stored):
    flags = (*EAGER, "--orphan-release-limit=0")
    site.start(*flags)
    quota = None if stored else fill_quota(site)
    machine, node = site.machine_with_node("worker-1", "lost")
    _, budget = guarded_pod(site, node)
    site.api.delete(machine), site.wait_event(machine, "ReleaseLimitReached")
    site.api.annotate(machine, NOW)
    site.wait_state(machine, "Draining")
    assert [record["data"]["user"] for record in site.records()] == ["admin"] * stored
    site.api.annotate(machine, dict.fromkeys(NOW))
    site.api.delete(quota) if quota else None
    site.nodes.delete(budget)
    wait_for(lambda: site.keeper.metric("orphans", reason="ReleaseLimitReached"))
    stays(lambda: site.api.get(machine) and not site.records(), 3)

    site.keeper.stop(), site.start(*EAGER)
    site.wait_gone(machine)
    assert [record["data"]["trigger"] for record in site.records()] == ["automatic"]


@pytest.mark.slow
@pytest.mark.races
def test_300_vanished_machines_cost_a_request_each_and_300_ordinary_deletions_none(running):
    running.machine_class()
    running.start_mcm(lease_duration=60, period=2)
    machines = in_parallel(lambda i: running.machine(f"worker-{i}", phase=None), range(600))
    running.settle()
    for machine in machines[:300]:
        running.play(machine, "Terminating", "Delete", description="Initiate machine object finalizer removal")
    tally = running.tally()
    in_parallel(running.mcm.abandon, machines[:300])
    running.settle()
    assert not running.records() and tally.requests() <= 10 + tally.seconds()
    in_parallel(running.api.abandon, machines[300:])
    wait_for(lambda: running.keeper.metric("release_records") == 300, 90, 0.5)
    assert tally.requests() <= 300 + 20 + tally.seconds()
