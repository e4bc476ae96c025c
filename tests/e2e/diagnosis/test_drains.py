"""Why MCM's drain does not end. The errors are worded as in MCM's source."""

import time

import pytest

from harness import objects as o
from harness.advice import follow
from harness.diagnosis import assert_stuck, deleting
from harness.incident import behind_a_budget, in_parallel
from harness.orphans import explain, guarded_pod
from harness.pools import counted, findings
from harness.process import wait_for

REFUSED = (
    'error while evicting pod "db": pod disruption budget app/db is misconfigured and requires zero voluntary evictions'
)


def drain_error(cause):
    return f"Drain failed due to - {cause}. Will retry in next sync. Initiate node drain"


def test_budget_that_blocks_the_drain_before_an_in_place_update(alive):
    """machine-controller-manager 1105"""
    machine, node = alive.machine_with_node()
    guarded_pod(alive, node)
    selected = {"type": "InPlaceUpdate", "status": "True", "reason": "SelectedForUpdate"}
    conditions = [o.condition(node, "Ready"), selected | {"lastTransitionTime": o.timestamp(-600)}]
    alive.nodes.set_status(node, {"conditions": conditions})
    alive.play(machine, "Running", "DrainNode", description=drain_error(REFUSED))
    found = assert_stuck(alive, machine, "DrainBlocked", f"{alive.ns}/db", "force-drain")
    assert abs(o.seconds_of(found["deadline"]) - time.time() - 6600) < 60
    follow(alive, found)
    assert o.labels(alive.api.get(machine))["force-drain"] == "True"


@pytest.mark.parametrize(
    "cause, words",
    [
        ('error when evicting pod "db": This pod has more than one PodDisruptionBudget', "more than one"),
        ('error when evicting pod "db": Internal error occurred: failed calling webhook "inject.istio.io"', "istio"),
        ('timeout expired while waiting for pod "db" terminating scheduled on node n', "example.com/backup"),
    ],
)
def test_drain_that_fails_after_a_harmless_class_edit_is_about_the_pod(alive, cause, words):
    """kubernetes 113891, istio 23075"""
    alive.wait_revisions(alive.api.patch(alive.cls, {"providerSpec": {"disk": 9}}), 2)
    machine, node = deleting(alive)
    pod = alive.pod(node, "db", metadata={"finalizers": ["example.com/backup"]})
    if "timeout" in cause:
        alive.nodes.delete(pod)
    alive.play(machine, "Terminating", "Delete", "Failed", drain_error(cause))
    found = assert_stuck(alive, machine, "DrainFailing", words, "db")
    assert "class" not in str(found["commands"]) and f"pod/db -n {alive.ns}" in found["commands"][0]["run"]
    follow(alive, found)
    assert bool(alive.nodes.get(pod)) != ("timeout" in cause)


def test_deadline_allows_for_max_evict_retries_unless_mcm_never_counts_them(alive):
    machine, node = deleting(alive, spec={"maxEvictRetries": 3})
    _, budget = guarded_pod(alive, node)
    alive.play(machine, "Terminating", "Delete", description="Initiate node drain")

    def seconds_left():
        found = explain(alive, machine)
        assert f"regardless at {found['deadline']}" in found["next"]
        return o.seconds_of(found["deadline"]) - o.seconds_of(found["lastOperation"]["lastUpdateTime"])

    assert seconds_left() > 7100  # all of its pods are healthy, so MCM ends each attempt at once
    alive.nodes.set_status(budget, {"expectedPods": 2})
    assert seconds_left() == 60


@pytest.mark.slow
@pytest.mark.races
def test_leader_looks_at_the_pods_of_lasting_drains_a_few_nodes_at_a_time(alive):
    alive.machine_class("lost")
    machines = behind_a_budget(alive, 30)
    in_parallel(alive.api.delete, machines)
    tally = alive.tally()
    wait_for(lambda: len(findings(alive)) == 30, 90, 1)
    assert counted(alive) == {"DrainBlocked": 30} and all("/db allows no" in e["message"] for e in findings(alive))
    lists = [entry["objectRef"]["resource"] for entry in alive.requests() if entry["verb"] == "list"]
    assert (
        lists.count("pods") <= 30 + tally.seconds() / 3
        and lists.count("poddisruptionbudgets") <= 1 + tally.seconds() / 30
    )
