"""Machines that are stuck on MCM's side."""

from .orphans import explain
from .pools import counted
from .process import wait_for


def assert_stuck(site, machine, reason, *words, in_metric=True):
    wait_for(lambda: counted(site) == ({reason: 1} if in_metric is True else in_metric))
    found = explain(site, machine)
    assert (found["reason"], found["stuck"], found["held"]) == (reason, True, True), found
    assert all(word in found["message"] + found["next"] for word in words), found
    return found


def deleting(site, **changes):
    machine, node = site.machine_with_node(**changes)
    site.api.delete(machine)
    return machine, node
