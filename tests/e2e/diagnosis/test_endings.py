"""`status` says "All is well" only when it is, and its exit code tells a fault from what it could not see."""

import re

import pytest

from harness import objects as o
from harness.advice import follow
from harness.diagnosis import deleting
from harness.keeper import cli
from harness.orphans import explain, guarded_pod
from harness.pools import findings
from harness.process import wait_for


def ending(site, *flags):
    result = cli("status", "--exit-code", "-n", site.ns, "--kubeconfig", site.control.kubeconfig, *flags, check=False)
    assert ("All is well" in result.stdout) <= (result.returncode == 0)
    return result.returncode, result.stderr


def test_seed_is_not_taken_for_the_target(new_site, shoot):
    site = new_site(target=shoot)
    site.start_mcm(lease_duration=15)
    site.machine_class()
    site.machine_with_node("healthy")
    guarded_pod(site, deleting(site)[1])
    code, warning = ending(site)
    assert code == 4 and "has none of these Machines' Nodes" in warning
    assert ending(site, f"--target-kubeconfig={shoot.kubeconfig}")[0] == 3
    assert "Nodes are left out" in ending(site, "-A")[1]
    site.set_phase(o.machine(site.ns, "healthy"), "Unknown")
    assert ending(site)[0] == 4


def test_target_of_another_shoot_is_noticed_although_its_nodes_have_the_same_names(alive):
    _, node = alive.machine_with_node()
    alive.add(alive.api, o.make("v1", "Node", None, o.name_of(node), spec={"providerID": "files://elsewhere"}))
    alive.wait_all_is_well()
    other = f"--target-kubeconfig={alive.control.kubeconfig}"
    code, warning = ending(alive, other)
    assert code == 4 and "has none of these Machines' Nodes" in warning
    assert re.search("target +fail .* has none of", alive.cli("check", other, check=False).stdout)


def test_exit_code_is_not_0_when_mcm_the_instance_or_the_shoot_is_down(alive):
    alive.machine_with_node()
    wait_for(lambda: ending(alive) == (0, ""), 15, 0.5)
    dead_target = alive.target.write_kubeconfig(alive.dir / "dead", {"token": "t"}, port=1)
    assert ending(alive, f"--target-kubeconfig={dead_target}")[0] == 4
    alive.stop_mcm()
    alive.api.patch(alive.heartbeat.lease, {"spec": {"holderIdentity": ""}})
    code, warning = ending(alive)
    assert code == 3 and "MCM is not renewing" in warning
    alive.start_mcm(lease_duration=15)
    alive.keeper.stop()
    code, warning = ending(alive)
    assert code == 3 and "no replica" in warning


def test_commands_do_not_wait_for_a_lease_whose_age_is_clear(alive):
    alive.machine_with_node()
    wait_for(lambda: ending(alive) == (0, ""), 15, 0.5)
    proxy = alive.proxy()
    config = alive.control.write_kubeconfig(alive.dir / "c", {"token": alive.control.tokens["admin"]}, port=proxy.port)

    def reads_of_mcms_lease(state):
        proxy.requests.clear()
        assert explain(alive, o.machine(alive.ns), f"--kubeconfig={config}")["mcm"] == state
        return sum("machine-controller" in request.path for request in proxy.requests)

    wait_for(lambda: reads_of_mcms_lease("alive") == 1)
    alive.stop_mcm()
    alive.start_mcm(lease_duration=1, period=600)
    wait_for(lambda: ending(alive)[0] == 3, 15, 0.5)
    wait_for(lambda: reads_of_mcms_lease("down") == 1)


@pytest.mark.slow
def test_namespace_that_is_deleted_without_its_mcm_is_the_cause_and_has_a_way_out(alive):
    alive.api.patch(alive.cls, {"metadata": {"finalizers": [o.FINALIZER]}})
    machine, node = alive.machine_with_node()
    alive.stop_mcm()
    for obj in (o.make("v1", "Namespace", None, alive.ns), alive.heartbeat.lease, alive.cls, machine):
        alive.api.delete(obj)
    found = explain(alive, machine)
    assert found["reason"] == "NamespaceTerminating" and "without its MCM" in found["message"]
    wait_for(lambda: alive.keeper.metric("stuck_machines", reason="NamespaceTerminating"))
    follow(alive, found)
    alive.wait_gone(machine)
    assert not alive.nodes.get(node) and "the only record" in alive.keeper.log


def test_release_now_still_leaves_a_machine_with_its_class_to_a_living_mcm(alive):
    machine, _ = deleting(alive)
    alive.api.delete(o.make("v1", "Namespace", None, alive.ns))
    alive.api.annotate(machine, {"mcm-keeper/release": "now"})
    alive.settle()
    assert o.finalizers(alive.api.get(machine)) == [o.FINALIZER] and not findings(alive)


@pytest.mark.parametrize("blindness", ["none of the Nodes", "no right to list budgets"])
def test_leader_that_cannot_see_does_not_vouch_for_the_shoot(alive, blindness):
    machine, node = alive.machine_with_node()
    wait_for(lambda: ending(alive) == (0, ""), 15, 0.5)
    if blindness == "none of the Nodes":
        alive.nodes.purge(node)
    else:
        role = o.make("rbac.authorization.k8s.io/v1", "ClusterRole", None, f"mcm-keeper-nodes.{alive.ns}")
        alive.nodes.patch(role, {"rules": [r for r in alive.nodes.get(role)["rules"] if r["apiGroups"] != ["policy"]]})
        alive.api.delete(machine)
        alive.control.backdate(machine, deletionTimestamp=60)
        alive.keeper.wait_log("DiagnosisIncomplete")
    wait_for(lambda: ending(alive)[0] == 4, 30, 0.5)
