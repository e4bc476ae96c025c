"""From the last release, under its own manifests, in the middle of each flow."""

import re

import pytest

from harness import last_release
from harness import objects as o
from harness.keeper import BINARY
from harness.orphans import guarded_pod, orphan, repointed, status
from harness.process import wait_for
from harness.site.installing import manifests_for

GRACE = 15


def as_before(obj):
    """Without what the loop adds to an older Machine, none of which wakes it."""
    added = dict.fromkeys(f"mcm-keeper/{key}" for key in ("created-fingerprint", "created-location"))
    clock = dict.fromkeys(f"mcm-keeper/{key}" for key in ("drain-since", "drain-checked-at"))
    return o.merged(obj, {"metadata": {"managedFields": None, "resourceVersion": None, "annotations": added | clock}})


@pytest.mark.slow
def test_upgrade_in_a_stand_in_a_grace_period_and_a_drain_wakes_nobody_and_ends_each(new_site):
    flags = ("--leader-elect", f"--orphan-grace={GRACE}s")
    site, tree = new_site(), last_release.build()
    site.install(manifests_for(site.ns, tree))
    site.binary = tree / "build/mcm-keeper"
    site.start(*flags)
    site.start_mcm(lease_duration=15, period=2)
    kept, (lost, user_data, _) = site.class_with_secrets("kept")[0], site.class_with_secrets()
    healthy, _ = site.machine_with_node("healthy", "kept")
    paused = site.machine("paused", "kept", metadata={"annotations": {"mcm-keeper/paused": "true"}})
    first_content, kept = o.fingerprint(kept), site.api.patch(kept, {"providerSpec": {"size": "large"}})
    site.wait_until(healthy, o.wake)
    lent, _ = site.machine_with_node("lent")
    draining, draining_node = site.machine_with_node("draining", "lost")
    _, budget = guarded_pod(site, draining_node)
    for obj in (lost, user_data, lent, draining):
        site.api.delete(obj)
    repointed(site, lent)
    site.wait_state(draining, "Draining", 30 + GRACE)
    waiting, waiting_node = orphan(site, "waiting")
    site.wait_state(waiting, "GracePeriod")
    site.keeper.stop()
    before = {o.name_of(obj): site.api.get(obj) for obj in (kept, healthy, paused, lent, draining, waiting)}
    (record,), stand_ins = site.records(), site.stand_ins()

    site.upgrade()
    site.binary = BINARY
    site.start(*flags)
    for machine, reason in ((lent, "StandInInUse"), (draining, "Draining")):
        site.wait_state(machine, reason)
    site.wait_gone(waiting, 30 + GRACE)
    assert not site.nodes.get(waiting_node)
    (second,) = [found for found in site.records() if found != record]
    assert o.seconds_of(second["data"]["time"]) >= int(o.seconds_of(o.stamp(before["waiting"], "orphan-since"))) + GRACE
    assert len(site.events(waiting, "GraceStarted")) == 1
    wait_for(lambda: site.revisions("kept") and site.revisions())
    for obj in (kept, healthy, paused, lent, draining):
        assert as_before(site.api.get(obj)) == as_before(before[o.name_of(obj)])
    assert [found["fingerprint"] for found in site.revisions("kept")] == [first_content, o.fingerprint(kept)]
    assert [found["fingerprint"] for found in site.revisions()] == [o.fingerprint(lost)]
    assert site.stand_ins() == stand_ins
    assert o.stamp(site.api.get(healthy), "created-fingerprint") == first_content
    shown = {found["machine"]: found for found in status(site)["releasing"]}["draining"]
    assert (shown["trigger"], shown["providerID"]) == ("automatic", record["data"]["providerID"])

    site.nodes.delete(budget)
    site.finish_deletion(lent)
    site.wait_gone(draining, 45)
    wait_for(lambda: not site.stand_ins())
    assert not site.nodes.get(draining_node) and len(site.records()) == 2 and record in site.records()
    assert as_before(site.api.get(healthy)) == as_before(before["healthy"])
    errors = [line for line in site.keeper.log.splitlines() if " error " in line]
    assert [line for line in errors if not re.search("leases.*Timeout", line)] == []  # a Lease is given only 3 s
