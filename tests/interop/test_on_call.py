"""What an operator asks the morning after, and does at night, beside the real MCM."""

import json

import pytest

from harness import objects as o
from harness.advice import follow
from harness.orphans import explain
from harness.process import free_port, stays, wait_for
from interop.shoot import Shoot, machines, on, phase, roll_to


@pytest.fixture
def empty(setup, new_site):
    with Shoot(new_site(), *setup) as shoot:
        yield shoot


def assert_stories(site, stories):
    for machine, reason, words in stories:
        name = o.name_of(machine)
        found = explain(site, machine)
        assert (found["state"], found["reason"], found["providerID"]) == ("gone", reason, f"files:///{name}"), found
        assert found["pool"] and found["created"] <= found["deleted"] <= found["gone"]
        assert json.loads(site.cli("explain", f"node/{name}", "-ojson").stdout)["uid"] == machine["metadata"]["uid"]
        text = site.cli("explain", name).stdout
        assert all(word in text for word in words), text


@on("v0.63.1")
def test_explain_tells_why_each_machine_went_also_after_a_restart_and_a_failover(empty):
    mcm, site = empty, empty.site
    mcm.broken_images.add("broken")
    follower = site.launch("--leader-elect", port=free_port()).wait_ready()
    site.keeper = leader = site.keepers[0]
    mcm.with_pool(2)
    mcm.set_ready(mcm.first, "False")
    site.wait_gone(mcm.first, 150)
    mcm.wait_running(2)

    mcm.add_class("bad", image="broken")
    quick = {"template": {"spec": {"creationTimeout": "5s", "healthTimeout": "10m"}}}
    failing = mcm.deployment(1, "failing", "bad", **quick)
    (never,) = wait_for(lambda: [each for each in mcm.machines() if phase(each) == "Pending"])
    wait_for(lambda: mcm.hasten(never) and not mcm.api.get(never), 90, 2)
    mcm.api.patch(failing, {"spec": {"replicas": 0}})
    mcm.wait_running(2)

    cls = mcm.add_class("large")
    mcm.api.patch(mcm.pool, roll_to("large"))
    lent, _ = mcm.wait_running(2, "large")
    mcm.api.abandon(cls)
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 0}})
    site.wait_gone(lent, 120)
    wait_for(lambda: any(entry["name"] == o.name_of(lent) and "gone" in entry for entry in site.journal()))
    stories = [
        (mcm.first, "Unhealthy", ["Ready=False", "health checks failing"]),
        (never, "FailedToStart", ["failed to join"]),
        (mcm.second, "RolledOut", ["newer template", "small"]),
        (lent, "ScaledDown", ["Repointed", "large"]),
    ]
    assert_stories(site, stories)

    leader.kill()
    wait_for(lambda: follower.metric("leader"), 45)
    assert_stories(site, stories)
    follower.stop(), site.lead()
    mcm.api.patch(mcm.pool, o.merged(roll_to("small"), {"spec": {"replicas": 1}}))
    (last,) = mcm.wait_running(1)
    mcm.api.delete(last)
    wait_for(lambda: any(entry["name"] == o.name_of(last) and "gone" in entry for entry in site.journal()), 90)
    assert_stories(site, [*stories, (last, "Deleted", ["no cause is known"])])


@on("v0.63.1", also_alone=True)
def test_advice_to_wake_has_mcm_reconcile(empty):
    (machine,) = machines(empty, 1)
    empty.wait_idle()
    before = empty.reconciles(machine)
    empty.site.play(machine, "Unheard", ago=3600)
    found = explain(empty.site, machine)
    assert found["reason"] == "NotProcessed" and empty.reconciles(machine) == before
    follow(empty.site, found, "wake")
    wait_for(lambda: empty.reconciles(machine) > before, 15)


@on("v0.63.1")
def test_preservation_of_a_failed_machine_lasts_as_long_as_asked_and_when_failed_returns(empty):
    site = empty.site
    (machine,) = machines(empty, 1, {"healthTimeout": "1s"})
    site.api.annotate(machine, {o.PRESERVE: "when-failed"})
    empty.set_ready(machine, "False")
    wait_for(lambda: empty.hasten(site.api.get(machine)) and o.expiry(site.api.get(machine)), 90, 2)
    site.cli("preserve", o.name_of(machine), "--for=200h")
    expiry = o.expiry(site.api.get(machine))
    assert o.timestamp(199 * 3600) < expiry
    empty.set_ready(machine, "True")
    site.wait_until(machine, lambda found: phase(found) == "Running", 90)
    stays(lambda: o.expiry(site.api.get(machine)) == expiry, 8)
    site.api.set_status(machine, {"currentStatus": {"preserveExpiryTime": o.timestamp(2)}})
    site.wait_until(machine, lambda found: o.annotations(found).get(o.PRESERVE) == "when-failed", 30)
    empty.set_ready(machine, "False")
    wait_for(lambda: empty.hasten(site.api.get(machine)) and o.expiry(site.api.get(machine)), 90, 2)
