"""Pools whose MCM is played. tests/interop causes each reason beside the real one."""

import json
import re

import pytest

from harness import objects as o
from harness import pools
from harness.advice import follow
from harness.keeper import cli
from harness.orphans import status
from harness.pools import DAY, assert_pool_stuck, counted, explain_pool, findings, store
from harness.process import wait_for

pytestmark = pytest.mark.slow  # an Event takes 10 s
FROZEN = {"metadata": {"labels": {"freeze": "True"}}}


def test_pools_with_1_of_3_machines_for_a_day_are_each_named_with_their_cause(alive):
    """machine-controller-manager 88, 250 and 815"""
    alive.machine_class("large", providerSpec={"size": "large"})
    to_large = {"spec": {"template": {"spec": {"class": {"name": "large"}}}}}
    frozen, short, paused, setless = (pools.pool(alive.ns, name, 3, 1) for name in ("a", "b", "c", "d"))
    frozen[1] = o.merged(frozen[1], FROZEN)
    paused[0] = o.merged(o.merged(paused[0], to_large), {"spec": {"paused": True}})
    setless[0] = o.merged(setless[0], to_large)
    lone = pools.group("MachineSet", alive.ns, "lone", 1)
    store(alive, [*frozen, *short, *paused, *setless, lone, *pools.pool(alive.ns, "whole", 2, 2)])

    follow(alive, assert_pool_stuck(alive, frozen[0], "Frozen", "MachineSet a-abc"))
    assert o.annotations(alive.api.get(frozen[0])) == {"safety.machine.sapcloud.io/unfreeze": "True"}
    found = assert_pool_stuck(alive, short[0], "TooFewReplicas", "1 of 3 Machines are ready")
    assert [found[key] for key in ("zone", "desired", "ready", "upToDate")] == ["eu-1a", 3, 1, 1]
    follow(alive, found)
    assert_pool_stuck(alive, lone, "TooFewReplicas", "0 of 1")
    found = assert_pool_stuck(alive, setless[0], "RolloutStalled", "no MachineSet for its template")
    assert {"field": "providerSpec.size", "from": "small", "to": "large"} in found["classChanges"]
    text = alive.cli("explain", "machineset/d-abc").stdout
    assert re.search(r'Name: +machinedeployment/d\n(.|\n)*providerSpec.size +"small" +"large"', text)
    follow(alive, assert_pool_stuck(alive, paused[0], "RolloutPaused"))
    assert not alive.api.get(paused[0])["spec"]["paused"]
    assert "All is well" in alive.cli("explain", "mcd/whole").stdout
    assert 'MachineDeployment "lone" not found' in alive.cli("explain", "mcd/lone", check=False).stderr


def test_pool_whose_nodes_all_turn_not_ready_is_named_at_once(alive):
    deployment, machine_set = pools.pool(alive.ns, "a", 11, 0)
    store(alive, [deployment, machine_set])
    nodes = [alive.machine_with_node(f"worker-{i}", **pools.owned_by(machine_set))[1] for i in range(11)]
    alive.wait_all_is_well()
    not_ready = {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": o.timestamp()}]}
    for node in nodes[:3]:
        alive.nodes.set_status(node, not_ready)
    text = alive.cli("status", "--exit-code").stdout
    assert "On the way: 1 pool (11 desired, 8 ready, 11 up to date), 3 Machines unhealthy." in text
    assert "All is well" not in text
    for node in nodes[3:]:
        alive.nodes.set_status(node, not_ready)
    assert [found["reason"] for found in status(alive)["pools"]] == ["ManyUnhealthy"]
    alive.nodes.annotate(nodes[0], {o.PRESERVE: "when-failed"})
    alive.api.annotate(o.machine(alive.ns, "worker-1"), {o.PRESERVE: "when-failed"})
    found = assert_pool_stuck(alive, deployment, "ManyUnhealthy", "11 of its 11", "is not Ready")
    doomed = found["commands"][-1]["run"].split()
    assert "machine/worker-2" in doomed and not {"machine/worker-0", "machine/worker-1"} & set(doomed)


@pytest.mark.races
def test_stopped_manager_is_named_and_fails_the_check(alive):
    deployment, *_ = store(alive, pools.pool(alive.ns, "a", 2, 2))
    alive.stop_mcm()
    alive.api.patch(alive.heartbeat.leases[1], {"spec": {"leaseDurationSeconds": 2}})
    alive.start_mcm(lease_duration=15, period=1)
    alive.api.patch(deployment, {"spec": {"replicas": 5}})
    follow(alive, assert_pool_stuck(alive, deployment, "ManagerDown"))
    rows = json.loads(alive.cli("check", "-ojson", check=False).stdout)["checks"]
    assert [row["name"] for row in rows if row["result"] == "fail"] == ["mcm-manager-lease"]
    assert status(alive, "--mcm-manager-lease=none")["pools"] == []


@pytest.mark.races
def test_leader_remembers_failed_machines_and_keeps_one_event_until_the_cure(alive):
    """With maxUnavailable, nothing on the objects tells since when such a pool has been short."""
    deployment, machine_set, *_ = store(alive, pools.pool(alive.ns, "a", 3, 2))

    def start_another(name):
        machine = alive.machine(name, phase="Pending", **pools.owned_by(machine_set))
        alive.settle()
        return machine

    machine = start_another("first")
    for name in ("second", "third"):
        assert status(alive)["pools"] == []
        alive.play(machine, "Failed", "Create", "Failed", f"Machine {o.name_of(machine)} failed to join the cluster")
        alive.finish_deletion(machine), alive.api.delete(machine)
        machine = start_another(name)
    wait_for(lambda: status(alive)["pools"], 30, 1)
    follow(alive, assert_pool_stuck(alive, deployment, "ReplacementLoop", "has not joined within 20m"))

    alive.set_phase(machine, "Running")
    assert alive.cli("status", "--exit-code").stdout.startswith("All is well")
    wait_for(lambda: not findings(alive))
    assert [event["reason"] for event in alive.events(deployment)] == ["ReplacementLoop"]


def test_restart_writes_no_event_again_and_an_expired_one_is_replaced(alive):
    deployment, *_ = store(alive, pools.pool(alive.ns, "a", 3, 1, **FROZEN))
    (event,) = wait_for(lambda: findings(alive))
    alive.keeper.stop()
    before = alive.writes()
    alive.lead()
    lease = o.make("coordination.k8s.io/v1", "Lease", alive.ns, "mcm-keeper")
    wait_for(lambda: json.loads(o.stamp(alive.api.get(lease), "instance")).get("findings") == {alive.ns: True})
    assert alive.writes() == before
    alive.api.delete(event)
    alive.api.label(deployment, {"freeze": None})
    alive.api.patch(deployment, {"spec": {"paused": True, "template": {"spec": {"class": {"name": "large"}}}}})
    assert_pool_stuck(alive, deployment, "RolloutPaused")


def test_forged_event_gives_no_command_for_a_shell(alive):
    deployment, *_ = store(alive, pools.pool(alive.ns, "a", 3, 1))
    (event,) = wait_for(lambda: findings(alive))
    commands = [{"run": run} for run in ("kubectl get pods; rm x", "rm x", "kubectl get $(id)", "kubectl get pods")]
    forged = {"format": 1, "reason": "ReplacementLoop", "message": "\x1b[2J", "commands": commands}
    alive.api.annotate(event, {"mcm-keeper/finding": json.dumps(forged)})
    found = wait_for(lambda: (found := explain_pool(alive, deployment))["reason"] == "ReplacementLoop" and found)
    assert [command["run"] for command in found["commands"]] == ["kubectl get pods"]
    assert "\x1b" not in alive.cli("status").stdout + alive.cli("explain", "mcd/a").stdout


def test_instance_without_the_new_rights_goes_on_and_says_what_it_cannot_see(new_site):
    def as_before(document):
        for rule in document.get("rules") or []:
            if rule["resources"] in (["machinesets", "machinedeployments"], ["poddisruptionbudgets"], ["events"]):
                rule["verbs"] = ["get", "create"]

    site = new_site().install(edit=as_before)
    site.launch("--leader-elect").wait_ready()
    site.wait_for_webhooks()
    site.start_mcm(lease_duration=15, period=1, with_manager=True)
    cls = site.machine_class()
    *_, machine = store(site, pools.pool(site.ns, "a", 3, 1))
    site.machine("crashing", phase="CrashLoopBackOff")
    site.wait_until(machine, o.stamp)
    site.api.annotate(cls, o.RECONCILE)
    site.wait_until(machine, o.wake)
    site.keeper.wait_log("EventFailed")
    assert "cannot list machinesets.machine.sapcloud.io" in site.keeper.log and "ReconcileFailed" not in site.keeper.log
    assert site.keeper.samples("watch_up", watch="mcm-machinesets") == [0] and site.keeper.samples("stuck_pools") == []
    assert counted(site) == {"CreationFailing": 1}
    found = status(site)
    assert found["pools"][0]["reason"] == "TooFewReplicas" and "cannot watch MachineSets" in found["remarks"][0]
    assert re.search("pools +fail", site.cli("check", check=False).stdout)


def test_cause_and_counts_of_500_stuck_machines_fit_the_first_screen(own_plane, new_site):
    site, objects = new_site(own_plane).install(), []
    error = "Cloud provider message - machine codes error: code = [Internal] message = [quota exceeded for {}]"
    namespaces = [f"shoot--a-long-project--cluster-{i}" for i in range(10)]
    for ns in namespaces:
        site.api.create(o.make("v1", "Namespace", None, ns)), site.api.create(o.machine_class(ns))
        for name in (f"{ns}-worker-z1", f"{ns}-worker-z2"):
            objects += pools.pool(ns, name, 25, 0)
            names = [f"{name}-{i}" for i in range(25)]
            objects += [pools.member(objects[-1], each, **pools.failing(error.format(each))) for each in names]
    store(site, objects)
    proxy = site.proxy()
    config = own_plane.write_kubeconfig(site.dir / "c", {"token": own_plane.tokens["admin"]}, port=proxy.port)
    text = cli("status", "-A", "--mcm-lease=none", "--kubeconfig", config).stdout
    screen = "\n".join([line[at : at + 80] for line in text.splitlines() for at in range(0, len(line) + 1, 80)][:23])
    assert "CreationFailing: 500 Machines in 20 pools\n  MCM cannot create the VM: quota exceeded for <name>" in screen
    assert text.count("MachinesStuck") == 20 and len(proxy.requests) <= 12


def test_pool_at_zero_and_a_namespace_that_is_just_waking_need_no_mcm(site):
    site.machine_class()
    deployment, *_ = store(site, pools.pool(site.ns, "a", 0, 0))
    dead_target = site.control.write_kubeconfig(site.dir / "dead", {"token": "t"}, port=1)
    assert site.cli("status", "--exit-code", f"--target-kubeconfig={dead_target}").returncode == 0
    site.api.patch(deployment, {"spec": {"replicas": 2}})
    assert "On the way: 1 pool (2 desired, 0 ready" in site.cli("status", "--exit-code").stdout
    store(site, [pools.group("MachineDeployment", site.ns, "b", 1, age=DAY)])
    assert {found["reason"] for found in status(site)["pools"]} == {"ManagerDown"}
