"""Each procedure of the runbook, in the trouble that it is for. MCM is played. tests/pods runs those that need pods."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import objects as o
from harness import pools
from harness.advice import add_mcm_deployment
from harness.manual import Reader
from harness.orphans import guarded_pod, repointed
from harness.process import ROOT, stays, wait_for
from harness.reclaims import vanished, wait_repointed
from harness.seed import served

pytestmark = pytest.mark.slow

PLACE = {
    "capacity": dict.fromkeys(("cpu", "gpu", "memory"), "1"),
    "instanceType": "m",
    "region": "eu-1",
    "zone": "eu-1a",
}
VM = {"providerID": "aws:///eu-1/i-0a1b2c3d"}


@pytest.fixture
def shoot(own_plane, new_site):
    site = new_site(own_plane, namespace="shoot--dev--web").install()
    site.lead()
    site.start_mcm(lease_duration=15, period=1, with_manager=True)
    site.credentials, user_data = site.secret("cloudprovider", key="k"), site.secret("user-data", userData="boot")
    refs = [{"name": o.name_of(secret), "namespace": site.ns} for secret in (user_data, site.credentials)]
    site.common = {"provider": "AWS", "nodeTemplate": PLACE, "secretRef": refs[0], "credentialsSecretRef": refs[1]}
    site.cls = site.machine_class("web-v1", providerSpec={"image": "linux-1592.4"}, **site.common)
    return site


@pytest.fixture
def reader(shoot):
    (shoot.dir / "kubectl-mcm_keeper").symlink_to(shoot.binary)
    path = f"{shoot.dir}:{ROOT / 'build/tools'}:{os.environ['PATH']}"
    env = {"PATH": path, "KUBECONFIG": shoot.control.kubeconfig, "KUBECACHEDIR": shoot.dir / "cache"}
    made = Reader("docs/runbook.md", shoot.dir, env)
    made.follow("Before you start")
    return made


def all_is_well(site):
    return wait_for(lambda: "All is well" in site.cli("status").stdout, 30, 0.5)


def test_workers_are_not_ready(shoot, reader):
    deployment = pools.group("MachineDeployment", shoot.ns, "web", 3, "web-v1")
    machine_set = pools.group("MachineSet", shoot.ns, "web-1", 3, "web-v1", **pools.owned_by(deployment))
    pools.store(shoot, [deployment, machine_set, pools.member(machine_set, "web-1-a")])
    shoot.wait_revisions(shoot.api.patch(shoot.cls, {"providerSpec": {"image": "linux-1592.44"}}), 2)
    error = pools.failing("Cloud provider message - image linux-1592.44 does not exist")
    failing = pools.store(shoot, [pools.member(machine_set, f"web-1-{letter}", **error) for letter in "bc"])
    with reader.section("Workers are not ready") as step:
        step(), step(), step()
        assert shoot.api.get(shoot.cls)["providerSpec"] == shoot.cls["providerSpec"]
        for machine in failing:
            shoot.wait_until(machine, o.wake)
            shoot.play(machine, "Running", "Create", "Successful")


def test_a_rollout_hangs(shoot, reader):
    shoot.machine_class("web-v2", providerSpec={"image": "linux-1877.0"}, **shoot.common)
    deployment, _, new, *_, joining = pools.store(shoot, pools.failing_rollout(shoot.ns))
    reader.follow("A rollout hangs")
    shoot.finish_deletion(joining), shoot.api.delete(joining), shoot.mcm.patch(new, {"spec": {"replicas": 0}})
    shoot.mcm.set_status(deployment, {"observedGeneration": 2})
    assert all_is_well(shoot)


def test_a_deletion_hangs(shoot, reader, new_site):
    node = shoot.nodes.create(o.make("v1", "Node", None, "db-1", spec=VM))
    shoot.nodes.set_status(node, {"conditions": [{"type": "Ready", "status": "True"}]})
    machine = shoot.machine("db-1", "web-v1", metadata={"labels": {"node": "db-1"}}, spec=VM)
    guarded_pod(new_site(shoot.control, namespace="shop"), node)
    shoot.api.delete(machine)
    shoot.control.backdate(machine, creationTimestamp=9 * 86400, deletionTimestamp=47 * 60)
    shoot.play(machine, "Terminating", "Delete", description="Initiate node drain", ago=47 * 60)
    reader.follow("A deletion hangs")
    assert o.labels(shoot.api.get(machine))["force-deletion"] == "True"


def test_the_class_is_gone(shoot, reader):
    machine = shoot.machine("web-1-a", "web-v1")
    shoot.api.delete(shoot.cls), shoot.api.delete(shoot.credentials), shoot.api.delete(machine)
    (shoot.dir / "credentials").mkdir(), (shoot.dir / "credentials/key").write_text("k")
    reader.follow("The class is gone", "Releasing a Machine yourself")
    shoot.wait_gone(machine)
    assert [record["data"]["trigger"] for record in shoot.records()] == ["operator"]


def test_orphans_without_a_stand_in(shoot, reader):
    old = shoot.machine("old", "web-v0")
    shoot.api.delete(old)
    shoot.wait_state(old, "GracePeriod")
    lost = {"secretRef": {"name": "lost", "namespace": shoot.ns}}
    (shoot.dir / "old-class.yaml").write_text(json.dumps(o.machine_class(shoot.ns, "web-v0", **shoot.common | lost)))
    reader.follow("An orphan from before mcm-keeper")
    shoot.finish_deletion(repointed(shoot, old))
    shoot.api.delete(o.machine_class(shoot.ns, "web-v0"))
    wait_for(lambda: not shoot.stand_ins())

    vanished(shoot, "kept", "web-v1")
    machine = shoot.machine("web-1-a", "web-v1")
    shoot.api.delete(shoot.cls), shoot.api.delete(machine)
    shoot.wait_state(machine, "GracePeriod")
    assert "OtherVMsAtRisk" in shoot.cli("explain", "web-1-a").stdout
    reader.follow("Other VMs are at risk")
    assert repointed(shoot, machine, 90)


def test_a_vm_may_be_left(shoot, reader):
    vanished(shoot, "web-1-a", "web-v1", spec=VM)
    vanished(shoot, "web-1-b", "web-v1", spec={"providerID": "aws:///eu-1/i-4e5f6a7b"})

    def play_mcm():
        (reclaim,) = wait_repointed(shoot)
        shoot.play(reclaim, "Terminating", "Delete", description="Initiate node object deletion")
        wait_for(lambda: len(shoot.records()) == 1)
        stays(lambda: shoot.api.get(reclaim), 5)  # MCM's pause between two steps
        shoot.finish_deletion(reclaim)

    with reader.section("A VM may be left") as step, ThreadPoolExecutor() as threads:
        step(), step()
        mcm = threads.submit(play_mcm)
        step()
        mcm.result()
    assert not shoot.records()


def test_why_a_machine_was_replaced_and_acting_on_many(shoot, reader):
    deployment = pools.group("MachineDeployment", shoot.ns, "web", 2, "web-v1")
    machine_set = pools.group("MachineSet", shoot.ns, "web-1", 2, "web-v1", **pools.owned_by(deployment))
    silent = {"conditions": [{"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}]}
    on_node = {"labels": {"node": "ip-10-250-3-17"}}
    machine = o.merged(pools.member(machine_set, "web-1-a", spec=VM, status=silent), {"metadata": on_node})
    failing = [pools.member(machine_set, f"web-1-{letter}", **pools.failing("quota exceeded")) for letter in "bc"]
    pools.store(shoot, [deployment, machine_set, machine, *failing]), shoot.settle()
    shoot.play(machine, "Failed", "HealthCheck", "Failed", "Machine health checks failing since last 10m0s minutes.")
    shoot.api.delete(machine), shoot.finish_deletion(machine)
    reader.follow("Why a Machine was replaced", "Acting on many Machines")
    assert all(o.wake(shoot.api.get(each)).startswith("person") for each in failing)


def test_other_tasks(shoot, reader):
    machine = shoot.machine("web-1-a", "web-v1")
    add_mcm_deployment(shoot)
    reader.follow("Pausing a Machine", "Keeping a failed VM", "Restoring from a backup")
    stored = shoot.api.get(machine)["metadata"]["annotations"]
    assert not {"mcm-keeper/paused", o.PRESERVE} & stored.keys() and int(stored["mcm-keeper/generation"]) >= 3


@pytest.mark.seed
def test_stopping_for_one_shoot(seed, planes):
    seed.start()
    shoot = served(seed, "shoot-a", planes[0])
    env = {"PATH": f"{ROOT / 'build/tools'}:{os.environ['PATH']}", "KUBECONFIG": seed.control.kubeconfig}
    reader = Reader("docs/runbook.md", seed.dir, env | {"KUBECACHEDIR": seed.dir / "cache"}, NAMESPACE=shoot.ns)
    shoot.wait_mode("enforce")
    reader.follow("Before you start", "Stopping mcm-keeper")
    shoot.wait_mode("observe")
