"""A Machine is compared with its Node."""

import json
import time

import pytest

from harness import objects as o
from harness.advice import follow
from harness.diagnosis import assert_stuck
from harness.keeper import cli
from harness.orphans import explain, status
from harness.pools import DAY, counted, findings
from harness.process import wait_for

CRITICAL_TAINT = {"key": "node.gardener.cloud/critical-components-not-ready", "effect": "NoSchedule"}


def autoscaler_taint(age):
    return {"spec": {"taints": [o.AUTOSCALER_TAINT | {"value": str(int(time.time()) - age)}]}}


@pytest.mark.slow
def test_running_machines_whose_nodes_are_not_are_each_listed_also_without_the_target(alive):
    """machine-controller-manager 680, 718, 1078 and 598"""
    dead = {"status": {"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": o.timestamp(-DAY)}]}}
    alive.machine_with_node("healthy")
    alive.machine_with_node("just-marked", node=autoscaler_taint(3000))
    machines = {
        "Unhealthy": alive.machine_with_node("dead-node", node=dead)[0],
        "NodeMissing": alive.machine("no-node", metadata={"labels": {"node": "gone"}}),
        "NodeOfAnotherVM": alive.machine_with_node("reused", node={"spec": {"providerID": "files://other"}})[0],
        "ScaleDownStalled": alive.machine_with_node("marked", node=autoscaler_taint(DAY))[0],
    }
    given_up = {
        "labels": {"worker.gardener.cloud/pool": "a"},
        "annotations": {"node.machine.sapcloud.io/not-managed-by-mcm": "1"},
    }
    stray = alive.add(alive.nodes, o.make("v1", "Node", None, f"stray.{alive.ns}", metadata=given_up))
    alive.add(alive.nodes, o.make("v1", "Node", None, f"foreign.{alive.ns}", metadata=given_up | {"labels": {}}))
    expected = {reason: o.name_of(machine) for reason, machine in machines.items()}

    def listed(report):
        nodes = [(found["name"], found["commands"]) for found in report["nodes"]]
        return {found["reason"]: (found["name"], found["commands"]) for found in report["machines"]}, nodes

    seen = status(alive)
    assert {found["reason"]: found["name"] for found in seen["machines"]} == expected
    assert [found["name"] for found in seen["nodes"]] == [o.name_of(stray)]
    assert "is not Ready" in explain(alive, machines["Unhealthy"])["message"]
    wait_for(lambda: len(findings(alive)) == 5)
    assert counted(alive) == dict.fromkeys([*expected, "NodeLeftBehind"], 1)

    def without_target():
        return json.loads(cli("status", "-ojson", "-n", alive.ns, "--kubeconfig", alive.control.kubeconfig).stdout)

    wait_for(lambda: listed(without_target()) == listed(seen), 10, 0.5)
    assert without_target()["remarks"] == []

    for found in seen["machines"] + seen["nodes"]:
        follow(alive, found)
    assert o.labels(alive.api.get(machines["NodeOfAnotherVM"]))["node"] == "no-such-node.invalid"
    assert alive.api.get(machines["ScaleDownStalled"])["metadata"]["deletionTimestamp"]
    assert not alive.nodes.get(stray)


def test_ready_node_that_keeps_gardeners_taint_is_named_with_its_pods(alive):
    """gardener 10227"""
    machine, node = alive.machine_with_node(phase="Pending", node={"spec": {"taints": [CRITICAL_TAINT]}})
    critical = {"labels": {"node.gardener.cloud/critical-component": "true"}}
    alive.pod(node, "kube-proxy", metadata=critical)
    for pod in (alive.pod(node, "calico", metadata=critical), alive.pod(node, "web")):
        alive.nodes.set_status(pod, {"conditions": [{"type": "Ready", "status": "False"}]})
    assert status(alive)["machines"] == []
    alive.target.backdate(node, creationTimestamp=301)
    found = assert_stuck(alive, machine, "CriticalComponentsNotReady", CRITICAL_TAINT["key"])
    assert found["message"].endswith(f"not ready: {alive.ns}/calico") and "delete" not in str(found["commands"])
    assert "calico" in follow(alive, found)


def test_condition_at_fault_is_named_wherever_it_stands(alive):
    """machine-controller-manager 671"""
    machine, _ = alive.machine_with_node()
    conditions = [{"type": f"Custom{i}", "status": "True"} for i in range(9)]
    conditions += [{"type": kind, "status": "True"} for kind in ("DiskPressure", "Other", "Ready")]
    alive.mcm.set_status(machine, {"conditions": conditions})
    alive.play(machine, "Unknown", "HealthCheck", ago=601)
    assert_stuck(alive, machine, "Unhealthy", "has DiskPressure")
    alive.api.patch(machine, {"spec": {"nodeConditions": "KernelDeadlock,Custom7"}})
    assert_stuck(alive, machine, "Unhealthy", "has Custom7")
