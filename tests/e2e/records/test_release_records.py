"""Release records: what they mean, where they are, and how they are counted."""

import json

import pytest

from harness import objects as o
from harness.incident import in_parallel, old_records, seed_site
from harness.orphans import EAGER, guarded_pod, orphan
from harness.process import wait_for


def draining(site, class_name="lost"):
    machine, node = site.machine_with_node("worker-1", class_name)
    _, budget = guarded_pod(site, node)
    site.api.delete(machine)
    site.wait_state(machine, "Draining")
    return machine, budget


def test_machine_that_is_draining_is_releasing_and_not_released(site):
    site.start(*EAGER)
    machine, budget = draining(site)
    assert len(site.records()) == 1 and site.keeper.metric("release_records") == 0
    status = json.loads(site.cli("status", "-ojson", *EAGER).stdout)
    assert status["records"] == [] and [record["machine"] for record in status["releasing"]] == ["worker-1"]
    assert (status["machines"][0]["state"], status["machines"][0]["releasing"]) == ("orphaned", True)
    text = site.cli("status", *EAGER).stdout + site.cli("explain", "worker-1", *EAGER).stdout
    assert "Releasing Machines" in text and "releasing for" in text and "may still be running" not in text

    site.nodes.delete(budget)
    site.wait_gone(machine, 45)
    site.machine("worker-1", "lost", spec={"providerID": "files:///another"})  # a namesake is another Machine
    wait_for(lambda: site.keeper.metric("release_records") == 1)
    assert "Machines that have gone" in site.cli("status", *EAGER).stdout


@pytest.mark.parametrize("how", ["class", "credentials"])
def test_cancelled_release_deletes_its_record(site, how):
    site.start(*EAGER)
    cls, _, credentials = site.class_with_secrets()
    machine, node = site.machine_with_node()
    guarded_pod(site, node)
    for obj in (cls, credentials, machine):
        site.api.delete(obj)
    site.wait_state(machine, "Draining")
    site.api.create(o.machine_class(site.ns)) if how == "class" else site.secret("small-credentials", key="again")
    woken = site.wait_until(machine, o.wake, 45)
    assert not site.records() and not o.stamp(woken, "drain-since") and site.nodes.get(node)


def test_record_namespace_holds_new_records_and_old_ones_still_count(new_site):
    site, garden = new_site().install(), new_site().install()
    garden.lend_to(site)
    site.start(*EAGER)
    site.wait_gone(orphan(site, "before")[0])
    under_way, budget = draining(site)
    site.keeper.stop()

    flags = (*EAGER, f"--record-namespace={garden.ns}", "--orphan-release-limit=3")
    site.start(*flags)
    site.nodes.delete(budget)
    site.wait_gone(under_way, 45)
    site.wait_gone(orphan(site, "after")[0])
    site.wait_event(orphan(site, "too-many")[0], "ReleaseLimitReached")
    assert [record["data"]["machine"] for record in garden.records()] == ["after"] and len(site.records()) == 2
    wait_for(lambda: site.keeper.metric("release_records") == 3)
    records = json.loads(site.cli("status", "-ojson", *flags).stdout)["records"]
    assert sorted(record["machine"] for record in records) == ["after", "before", "worker-1"]


def test_total_limit_holds_over_all_namespaces(own_plane, new_site):
    site, namespaces = seed_site(new_site(own_plane), 4)
    machines = [site.mcm.create(o.machine(ns, f"worker-{i}", "lost")) for ns in namespaces for i in range(3)]
    in_parallel(site.api.delete, machines)
    site.start("--all-namespaces", *EAGER, "--orphan-release-limit=2", "--orphan-release-limit-total=7")
    wait_for(lambda: site.keeper.metric("orphans", reason="ReleaseLimitReached") == 5 == site.keeper.metric("orphans"))
    released = [record["data"]["namespace"] for record in site.records()]
    assert sorted(map(released.count, namespaces)) == [1, 2, 2, 2]
    site.keeper.wait_log("7 automatic releases an hour over all namespaces")


@pytest.mark.slow
def test_5000_old_records_slow_no_release(own_plane, new_site):
    site = new_site(own_plane).install()
    old_records(site, 5000)
    in_parallel(lambda i: orphan(site, f"worker-{i}"), range(40))
    site.start("--orphan-grace=0s", "--log-level=info")
    tally = site.tally()
    site.start_mcm(lease_duration=15, period=2)
    wait_for(
        lambda: site.keeper.metric("orphans", reason="ReleaseLimitReached") == 30 == site.keeper.metric("orphans"), 60
    )
    wait_for(lambda: site.keeper.metric("release_records") == 5010)
    # MCM's Lease and the class are read by the clock.
    assert tally.requests() <= 10 * 40 + 30 * 10 + 2 * tally.seconds()
