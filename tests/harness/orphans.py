"""Orphans, and what holds up their drains."""

import json

from . import objects as o
from .process import wait_for

NOW = {"mcm-keeper/release": "now"}
EAGER = ("--mcm-lease=none", "--orphan-grace=0s")
DB = {"labels": {"app": "db"}}


def orphan(site, name="worker-1", **options):
    """Its class never existed, so there is no snapshot."""
    machine, node = site.machine_with_node(name, "lost", **options)
    site.api.delete(machine)
    return machine, node


def repointed(site, machine, timeout=30):
    return site.wait_until(machine, lambda found: o.stamp(found, "original-class"), timeout)


def strict_budget(site):
    """Allows no eviction of a pod with the metadata DB."""
    spec = {"minAvailable": 1, "selector": {"matchLabels": DB["labels"]}}
    budget = site.nodes.create(o.make("policy/v1", "PodDisruptionBudget", site.ns, "db", spec=spec))
    health = {"observedGeneration": 1, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1}
    return site.nodes.set_status(budget, health | {"disruptionsAllowed": 0})


def guarded_pod(site, node):
    budget = strict_budget(site)
    return site.pod(node, "db", metadata=DB), budget


def explain(site, machine, *flags):
    return json.loads(site.cli("explain", o.name_of(machine), "-o", "json", *flags).stdout)


def assert_held(site, machine, reason, *flags):
    site.wait_event(machine, reason)
    wait_for(lambda: site.keeper.metric("orphans", reason=reason) == 1)
    explained = explain(site, machine, *flags)
    assert (explained["reason"], explained["held"]) == (reason, True)
    assert o.finalizers(site.api.get(machine)) == [o.FINALIZER]
    assert len(site.events(machine, reason)) == 1


def status(site, *flags):
    return json.loads(site.cli("status", "-o", "json", *flags).stdout)
