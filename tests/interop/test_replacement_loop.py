"""A pool whose Nodes never join, round after round, beside the real MCM (machine-controller-manager 1155 and 772)."""

import time

import pytest

from harness import objects as o
from harness.advice import follow
from harness.orphans import status
from harness.pools import assert_pool_stuck, explain_pool
from harness.process import wait_for
from interop.shoot import Shoot, on, phase

TIMEOUT = 15
QUICK = {"template": {"spec": {"creationTimeout": f"{TIMEOUT}s", "healthTimeout": "10m"}}}


@pytest.fixture
def mcm(setup, new_site):
    with Shoot(new_site(), *setup) as shoot:
        shoot.broken_images.add("broken")
        yield shoot


def sample_until(mcm, rounds):
    """Each second's age of the first Machine, count of the Machines so far and reasons of the pools. MCM's own look at
    its timeouts comes once a minute, so a change of the Machine's spec hastens it."""
    began, created, samples = time.monotonic(), {}, []
    while len(created) < rounds or samples[-3][1] < rounds:
        assert time.monotonic() - began < 300
        pending = [m for m in mcm.machines() if phase(m) == "Pending" and m["spec"]["class"]["name"] == "bad"]
        created |= {o.name_of(m): o.seconds_of(m["metadata"]["creationTimestamp"]) for m in pending}
        for machine in pending:
            if time.time() > created[o.name_of(machine)] + TIMEOUT + 1:
                mcm.hasten(machine)
        asked_at = time.time()
        reasons = {pool["name"]: pool["reason"] for pool in status(mcm.site)["pools"]}
        first = min(created.values(), default=time.time())
        age = sorted([asked_at - first, TIMEOUT, time.time() - first])[1]  # `status` looked somewhere in between
        samples.append((age, len(created), reasons))
        time.sleep(1)
    return samples


@on("v0.63.1", also_alone=True)
def test_loop_is_named_in_every_sample_and_cured(mcm):
    mcm.add_class("small")
    mcm.add_class("bad", image="broken")
    pool = mcm.deployment(1, "new", "bad", **QUICK)
    samples = sample_until(mcm, 3)
    assert all(not reasons for age, _, reasons in samples if age < TIMEOUT - 3), samples
    assert all("new" in reasons for age, _, reasons in samples if age > TIMEOUT + 3), samples
    assert all(reasons == {"new": "ReplacementLoop"} for _, count, reasons in samples if count >= 2), samples
    found = assert_pool_stuck(mcm.site, pool, "ReplacementLoop") if mcm.with_keeper else explain_pool(mcm.site, pool)
    follow(mcm.site, found, "edit", edit={"providerSpec": {"image": "good"}})
    wait_for(lambda: [mcm.hasten(machine) for machine in mcm.machines()] and mcm.nodes(), 90, 1)
    mcm.wait_running(1, "bad")
    assert status(mcm.site)["pools"] == []


@on("v0.63.1", also_alone=True)
def test_rollout_to_a_class_that_fails_shows_how_it_differs_and_is_undone(mcm):
    mcm.add_class("small", image="good")
    mcm.add_class("bad", image="broken")
    pool = mcm.deployment(1, "old", **QUICK)
    mcm.wait_running(1)
    mcm.api.patch(pool, {"spec": {"template": {"spec": {"class": {"name": "bad"}}}}})
    samples = sample_until(mcm, 2)
    assert all(reasons == {"old": "ReplacementLoop"} for _, count, reasons in samples if count >= 2), samples
    found = explain_pool(mcm.site, pool)
    assert {"field": "providerSpec.image", "from": "good", "to": "broken"} in found["classChanges"]
    follow(mcm.site, found)
    mcm.wait_running(1)
    wait_for(lambda: mcm.site.cli("status", "--exit-code", check=False).stdout.startswith("All is well"))
