"""Whole pools at the default flags. These count requests and see who goes first; `make bench` has the times."""

import time

import pytest

from harness import incident
from harness import objects as o
from harness.incident import LIKE_MCM, Bystanders, in_parallel, repointed_count, requests_since
from harness.orphans import NOW, repointed
from harness.process import wait_for

pytestmark = pytest.mark.slow

QUIET = "--log-level=info"
BY_THE_CLOCK = 2  # requests a second at most: for MCM's Lease, for a lost class, and to renew watches


def test_500_orphans_are_repointed_for_6_requests_each_and_others_go_first(own_plane, new_site):
    site = new_site(own_plane).install()
    site.start(QUIET)
    site.start_mcm(**LIKE_MCM)
    bystanders, (doomed, machines) = Bystanders(site), incident.pool(site, 500)
    bystanders.preserve()
    site.settle()
    site.keeper.stop()  # so that the whole pool is in the queue at once
    incident.lose(site, doomed, machines)
    began = time.monotonic()
    site.start(QUIET)

    wait_for(lambda: repointed_count(site) >= 10, 60, 0.2)
    bystanders.wake(), bystanders.recover()
    assert repointed_count(site) < 400
    wait_for(lambda: repointed_count(site) == 500, 240, 0.5)
    wait_for(lambda: len(site.api.list("events", site.ns, fieldSelector="reason=StandInInUse")) == 500, 120, 2)
    assert requests_since(site, 0) <= 6 * 500 + BY_THE_CLOCK * (time.monotonic() - began)
    assert len(site.stand_ins()) == 2 and not site.records()


def test_one_orphan_in_each_of_250_namespaces_is_repointed(own_plane, new_site):
    site, namespaces = incident.seed_site(new_site(own_plane), 250)
    site.start(QUIET, "--all-namespaces")
    doomed, machines = incident.pools_of_one(site, namespaces)
    bystanders = Bystanders(site)
    site.start_mcm(lease_duration=15, period=5, namespaces=namespaces)
    tally = site.tally()
    incident.lose(site, doomed, machines)

    wait_for(lambda: site.keeper.metric("actions_total", reason="StandInCreated") >= 10, 90, 0.2)
    bystanders.wake()
    assert repointed_count(site) < 200
    wait_for(lambda: repointed_count(site) == 250, 300, 0.5)
    # On a busy machine, more reads grow old before they are used.
    assert tally.requests() <= 32 * 250 + BY_THE_CLOCK * tally.seconds()


def test_wake_and_preservation_stop_pass_a_fan_out_of_1000(own_plane, new_site):
    site = new_site(own_plane).install()
    site.start(QUIET)
    cls, bystanders = site.machine_class(), Bystanders(site)
    in_parallel(lambda i: site.machine(f"worker-{i}", phase=None), range(1000))
    bystanders.preserve()
    site.api.label(cls, {"team": "a"})
    wait_for(lambda: site.keeper.metric("actions_total", reason="ClassChanged") >= 100)
    bystanders.wake(), bystanders.recover()
    assert site.keeper.metric("actions_total", reason="ClassChanged") < 700


def test_one_release_takes_40_requests_at_most(site):
    site.start("--orphan-grace=4s")
    site.start_mcm(**LIKE_MCM)
    cls, _, credentials = site.class_with_secrets()
    machine, node = site.machine_with_node()
    site.machine("sibling")
    pods = [site.pod(node, f"app-{i}") for i in range(11)]
    site.api.delete(cls), site.api.delete(credentials)
    site.settle()
    deleted_at = time.time()
    site.api.delete(machine)
    site.wait_event(machine, "Released", 60)
    assert not any(map(site.nodes.get, pods))
    entries = sorted(site.requests(), key=lambda entry: entry["requestReceivedTimestamp"])
    names = [o.dig(entry, "objectRef", "name") for entry in entries]
    grace = names.index(o.name_of(site.wait_event(machine, "GraceStarted")))
    record = names.index(o.name_of(site.records()[0]), grace)
    assert received_at(entries[record]) >= deleted_at + 4
    lasted = received_at(entries[-1]) - received_at(entries[record])
    overtime = max(lasted - 2, 0)  # five objects are read again when their reads are a second old
    assert len(entries[grace + 1 :]) - len(pods) <= 40 + 5 * overtime


def received_at(entry):
    return o.seconds_of(entry["requestReceivedTimestamp"])


def requests_in(site, seconds):
    """The rate is the subject here, so this sleeps. Watches are left out: each is renewed after a random time."""
    began, tally = time.time(), site.tally()
    time.sleep(seconds)
    requests, lasted = tally.requests(), tally.seconds()
    watches = [entry for entry in site.requests() if entry["stage"] == "ResponseStarted" and received_at(entry) > began]
    return (requests - len(watches)) * seconds / lasted


def test_drain_that_waits_for_one_pod_takes_30_requests_a_minute_at_most(site):
    site.start("--orphan-grace=0s")
    site.start_mcm(**LIKE_MCM)
    (machine,) = incident.behind_a_budget(site, 1)
    site.api.delete(machine)
    site.wait_state(machine, "Draining")
    assert 5 < requests_in(site, 60) <= 30
    assert site.keeper.metric("orphans", reason="Draining") == 1


@pytest.mark.parametrize("reason", ["Draining", "TargetUnreachable"])
def test_20_held_orphans_take_5_requests_a_second_at_most(site, reason):
    proxy = site.proxy(site.target)
    site.start()
    site.start_mcm(**LIKE_MCM)
    bystanders, machines = Bystanders(site), incident.behind_a_budget(site, 20)
    answering = incident.hang(proxy) if reason == "TargetUnreachable" else None
    in_parallel(lambda machine: (site.api.delete(machine), site.api.annotate(machine, NOW)), machines)
    bystanders.wake()
    wait_for(lambda: site.keeper.metric("orphans", reason=reason) == 20, 90)
    if reason == "Draining":
        wait_for(lambda: all(site.events(machine, reason) for machine in machines), 30, 0.5)
    assert requests_in(site, 20) <= 5 * 20
    assert site.keeper.metric("orphans", reason=reason) == 20
    answering.set() if answering else None


@pytest.mark.parametrize("fault", [500, "hang"])
def test_namespace_whose_writes_fail_or_hang_delays_no_other(own_plane, new_site, fault):
    site, namespaces = incident.seed_site(new_site(own_plane), 3)
    proxy = site.proxy()
    site.start("--all-namespaces", "--mcm-lease=none")
    doomed, machines = incident.pools_of_one(site, namespaces)
    more = [site.mcm.create(o.machine("shoot-0", f"more-{i}")) for i in range(30 * (fault == "hang"))]

    def rule(request):
        if b"class-content" in request.body:  # these may come first, and would keep shoot-0 from its stand-in
            return None
        if "/namespaces/shoot-0/" in request.path and request.method == ("PATCH" if more else "DELETE"):
            return time.sleep(40) if more else fault

    proxy.rule = rule
    incident.lose(site, doomed, more + machines)
    for machine in machines[1:] if more else machines:
        site.finish_deletion(repointed(site, machine, 20))

    def left(plural):
        found = site.api.list(plural, labelSelector="mcm-keeper/stand-in=true")
        return [obj["metadata"]["namespace"] for obj in found]

    wait_for(lambda: left("machineclasses") == left("secrets") == ["shoot-0"], 15)
