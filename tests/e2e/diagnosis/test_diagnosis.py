"""Each reason is produced on the real API server, stated by the commands and the metric, and its commands are run."""

import re
import time
from collections import Counter

import pytest

from harness import objects as o
from harness.advice import follow
from harness.diagnosis import assert_stuck, deleting
from harness.incident import in_parallel
from harness.orphans import explain, guarded_pod, orphan, repointed, status
from harness.pools import counted
from harness.process import wait_for

GOOD_TEMPLATE = {"capacity": {"cpu": "2", "gpu": "0", "memory": "8Gi"}, "instanceType": "m", "region": "r", "zone": "z"}
NO_VM = {"spec": {"providerID": None}}
DAY = 86400


def test_deletion_that_failed_a_day_ago_gives_mcms_error_and_a_recent_class_edit(alive):
    """machine-controller-manager 1079"""
    machine, _ = deleting(alive)
    alive.control.backdate(machine, deletionTimestamp=DAY)
    alive.play(machine, "Terminating", "Delete", "Failed", "VM deletion failed due to - disk locked", ago=DAY)
    found = assert_stuck(alive, machine, "DeletionFailing", "disk locked")
    assert "edited" not in found["next"] and found["lastOperation"]["state"] == "Failed" and found["mcm"] == "alive"
    result = alive.cli("status", "--exit-code", check=False)
    assert result.returncode == 3 and result.stdout.splitlines()[-1].split()[:4] == [
        "worker-1",
        "stuck",
        "DeletionFailing",
        "24h",
    ]

    alive.wait_revisions(
        alive.api.patch(alive.cls, {"providerSpec": {"size": None}}), 2
    )  # managedFields shows no removal
    alive.play(machine, "Terminating", "Delete", "Failed", "VM deletion failed due to - disk locked")
    assert "edited" not in explain(alive, machine)["next"]  # MCM dates an old error anew
    alive.control.backdate(machine, deletionTimestamp=60)
    alive.play(machine, "Terminating", "Delete", "Failed", "VM deletion failed due to - no size")
    found = assert_stuck(alive, machine, "DeletionFailing", "MachineClass small was edited by admin")
    before = o.wake(alive.wait_until(machine, o.wake))
    assert re.search(r'admin +providerSpec.size +"small" +<none>', follow(alive, found))
    assert alive.api.get(alive.cls)["providerSpec"] == {"size": "small"}
    alive.wait_until(machine, lambda now: o.wake(now) != before)


def test_vm_that_cannot_be_created_gives_mcms_error(alive):
    """machine-controller-manager 1110, 805"""
    machine = alive.machine(**NO_VM)
    alive.play(machine, "CrashLoopBackOff", "Create", "Failed", "Cloud provider message - quota \x1b[2J")
    follow(alive, assert_stuck(alive, machine, "CreationFailing", "quota"))
    text = alive.cli("explain", "worker-1").stdout
    assert re.search(r"Last operation: +Create Failed \d+s ago: see below\n(.|\n)*Why: .*: quota \\u001b", text)
    assert re.search(r"MCM: +alive\n(.|\n)*Run: +kubectl edit machineclass/small -n ", text) and "\x1b" not in text


def test_stopped_mcm_makes_only_unsettled_machines_stuck(alive):
    """machine-controller-manager 625"""
    settled, coming = alive.machine("settled"), alive.machine("coming", phase="Pending")
    machine, _ = deleting(alive)
    assert status(alive)["machines"] == [] and counted(alive) == {}
    alive.stop_mcm()
    alive.api.patch(alive.heartbeat.lease, {"spec": {"leaseDurationSeconds": 2}})  # a silence has to last that long
    found = assert_stuck(alive, machine, "MCMDown", f"{alive.ns}/machine-controller", in_metric={"MCMDown": 2})
    assert found["mcm"] == "down" and "machine-controller-manager" in follow(alive, found)
    alive.finish_deletion(machine), alive.set_phase(coming, "Running")
    result = alive.cli("status", "--exit-code", check=False)
    assert (
        result.returncode == 3
        and "All is well" not in result.stdout
        and "Warning: MCM is not renewing" in result.stderr
    )
    wait_for(lambda: counted(alive) == {})
    assert explain(alive, settled)["state"] == "ok"


@pytest.mark.parametrize("is_deleting", [True, False])
def test_class_whose_node_template_mcm_refuses(alive, is_deleting):
    """machine-controller-manager 625"""
    machine = deleting(alive)[0] if is_deleting else alive.machine()
    alive.api.patch(alive.cls, {"nodeTemplate": GOOD_TEMPLATE | {"zone": ""}})
    follow(
        alive, assert_stuck(alive, machine, "ClassInvalid", "small", "lacks zone"), edit={"nodeTemplate": GOOD_TEMPLATE}
    )
    wait_for(lambda: counted(alive) == {})


@pytest.mark.parametrize(
    "phase, secret, in_metric",
    [
        ("deleting", "credentials", True),
        ("Running", "credentials", {}),
        ("CrashLoopBackOff", "user_data", {"CreationFailing": 1}),
    ],
)
def test_missing_secret_is_named(alive, phase, secret, in_metric):
    lost = getattr(alive, secret)
    alive.api.delete(lost)
    machine = (
        deleting(alive)[0]
        if phase == "deleting"
        else alive.machine(phase=phase, **(NO_VM if secret == "user_data" else {}))
    )
    follow(
        alive, assert_stuck(alive, machine, "SecretMissing", o.name_of(lost), in_metric=in_metric), secret={"key": "k"}
    )
    assert alive.api.get(lost)["data"] == {"key": "aw=="} and explain(alive, machine)["reason"] != "SecretMissing"


@pytest.mark.slow
def test_credentials_that_went_with_the_class_are_named_as_what_saves_the_vm(alive):
    """gardener 2499"""
    machine, _ = alive.machine_with_node()
    alive.api.delete(alive.cls), alive.api.delete(alive.credentials), alive.api.delete(machine)
    alive.wait_state(machine, "GracePeriod")
    found = explain(alive, machine)
    assert (
        "small-credentials" in found["message"]
        and "Creating Secret small-credentials before that lets MCM delete the VM" in found["next"]
    )
    follow(alive, found, secret={"key": "k"})
    repointed(alive, machine, 45)


def test_budget_that_blocks_mcms_drain_is_named_with_pod_deadline_and_cure(alive):
    machine, node = deleting(alive)
    pod, budget = guarded_pod(alive, node)
    alive.pod(node, "web")
    alive.play(machine, "Terminating", "Delete", description="Initiate node drain")
    assert_stuck(alive, machine, "DrainBlocked", f"{alive.ns}/db", "pod db", "force-deletion", in_metric={})
    assert re.search(r"regardless at \S+Z.*\nDeadline: +in 119m", alive.cli("explain", "worker-1").stdout)

    spent = {"type": "DisruptionAllowed", "status": "False", "reason": "InsufficientPods", "message": ""}
    alive.nodes.set_status(budget, {"expectedPods": 2, "conditions": [spent | {"lastTransitionTime": o.timestamp()}]})
    assert explain(alive, machine)["state"] == "deleting"  # as in any rolling update
    alive.nodes.set_status(budget, {"conditions": [spent | {"lastTransitionTime": o.timestamp(-600)}]})

    alive.play(
        machine,
        "Terminating",
        "Delete",
        "Failed",
        "Drain failed due to - disruption budget. Initiate node drain",
    )
    follow(alive, assert_stuck(alive, machine, "DrainBlocked", "pod db"))
    assert o.labels(alive.api.get(machine))["force-deletion"] == "True"
    follow(alive, explain(alive, machine))
    assert not alive.nodes.get(pod)


def test_mcm_waits_to_delete_volume_attachments_and_not_for_a_detach(alive):
    machine, _ = deleting(alive, node={"status": o.VOLUME})
    alive.play(
        machine, "Terminating", "Delete", description="Force Drain successful. Delete Volume Attachments", ago=90
    )
    assert explain(alive, machine)["state"] == "deleting"
    alive.play(
        machine,
        "Terminating",
        "Delete",
        description="Force Drain successful. Delete Volume Attachments",
        ago=121,
    )
    found = assert_stuck(
        alive, machine, "VolumesAttached", f"deleted the VolumeAttachments of Node worker-1.{alive.ns}"
    )
    assert "force-deletion" not in str(found["commands"])
    follow(alive, found)

    alive.play(machine, "Terminating", "Delete", description="Initiate node drain")
    alive.control.backdate(machine, deletionTimestamp=7200)
    assert "disk^1" in follow(alive, assert_stuck(alive, machine, "VolumesAttached", "do not detach"))


def test_foreign_finalizer(alive):
    machine, _ = deleting(alive, metadata={"finalizers": [o.FINALIZER, "example.com/backup"]})
    alive.mcm.patch(machine, {"metadata": {"finalizers": ["example.com/backup"]}})
    follow(alive, assert_stuck(alive, machine, "ForeignFinalizer", "example.com/backup"))
    assert not alive.api.get(machine)


@pytest.mark.parametrize(
    "reason, phase, clock, timeout",
    [
        ("DeletionSlow", "Terminating", "deletionTimestamp", 7200),
        ("NotProcessed", "", "creationTimestamp", 1200),
        ("NodeNotJoined", "Pending", "creationTimestamp", 1200),
        ("Unhealthy", "Unknown", None, 600),
    ],
)
def test_slowness_shows_only_after_mcms_own_timeout_and_takes_no_reconcile(alive, reason, phase, clock, timeout):
    machine = deleting(alive)[0] if phase == "Terminating" else alive.machine_with_node(phase=None)[0]
    alive.wait_revisions(alive.cls, 1)
    due = int(time.time()) + 8
    alive.play(machine, phase, ago=timeout - 8)
    if clock:
        alive.control.backdate(machine, **{clock: timeout - 8})
    alive.settle()
    before = alive.keeper.metric("enqueues_total"), alive.writes()
    wait_for(lambda: counted(alive))
    assert time.time() >= due
    found = assert_stuck(alive, machine, reason)
    assert (alive.keeper.metric("enqueues_total"), alive.writes()) == before
    assert time.time() - o.seconds_of(found["since"]) >= timeout
    follow(alive, found)


def test_node_left_behind(alive):
    machine, node = alive.machine_with_node()
    _, young = alive.machine_with_node("young")
    alive.api.purge(alive.api.get(o.machine(alive.ns, "young")))
    alive.nodes.delete(node), alive.nodes.delete(young)
    alive.target.backdate(node, deletionTimestamp=601)
    assert status(alive)["nodes"] == []
    alive.api.purge(machine)
    wait_for(lambda: counted(alive) == {"NodeLeftBehind": 1})
    result = alive.cli("status", "--exit-code", check=False)
    assert result.returncode == 3 and "All is well" not in result.stdout
    assert re.search(rf"{o.name_of(node)} +stuck +NodeLeftBehind +10m", result.stdout)
    (found,) = status(alive)["nodes"]
    follow(alive, found)
    assert not alive.nodes.get(node)


def test_stand_in_that_mcm_fails_with_is_stuck_and_a_pause_hides_no_fault(alive):
    machine, _ = alive.machine_with_node()
    alive.api.delete(alive.cls), alive.api.delete(machine)
    repointed(alive, machine)
    alive.play(machine, "Terminating", "Delete", "Failed", "VM deletion failed due to - region unknown")
    assert assert_stuck(alive, machine, "DeletionFailing")["state"] == "orphaned"
    alive.api.annotate(machine, {"mcm-keeper/paused": "true"})
    wait_for(lambda: counted(alive) == {})
    found = explain(alive, machine)
    assert (found["reason"], found["stuck"], found["besides"]["reason"]) == ("Paused", False, "DeletionFailing")
    follow(alive, found)
    wait_for(lambda: counted(alive) == {"DeletionFailing": 1})


def test_300_machines_are_counted_alike_listed_worst_first_and_cost_no_request_each(alive):
    def add(i):
        machine = alive.machine(f"m-{i:03}", "lost" if i % 100 == 7 else "small")
        if i % 10 == 1:
            alive.play(machine, "Unknown", ago=1000 + 10 * i)
        elif i % 100 == 2:
            alive.api.delete(machine)
            alive.play(machine, "Terminating", "Delete", "Failed", "no")
        elif i == 0:
            alive.api.annotate(machine, {"mcm-keeper/paused": "true"})

    in_parallel(add, range(300))
    expected = {"DeletionFailing": 3, "Unhealthy": 30, "ClassMissing": 3}
    wait_for(lambda: counted(alive) == expected)
    alive.settle()
    proxy = alive.proxy()
    config = alive.control.write_kubeconfig(
        alive.dir / "proxied", {"token": alive.control.tokens["admin"]}, port=proxy.port
    )
    listed = status(alive, f"--kubeconfig={config}")["machines"]
    assert Counter(found["reason"] for found in listed if found["stuck"]) == expected
    assert [found["reason"] for found in listed] == [r for r, count in expected.items() for _ in range(count)] + [
        "Paused"
    ]
    assert [found["name"] for found in listed[3:5]] == ["m-291", "m-281"] and all("since" in found for found in listed)
    asked_at = [request.at for request in proxy.requests if "/leases" not in request.path]
    assert len(asked_at) <= 10 + 2 * ((asked_at[-1] - asked_at[0]) // 5)  # a reading of the two Secrets serves for 5 s


def test_scrape_reads_and_starts_nothing(alive):
    alive.machine_with_node("living")
    alive.wait_state(orphan(alive)[0], "GracePeriod")
    alive.settle()
    tally, enqueued = alive.tally(), alive.keeper.metric("enqueues_total")
    for _ in range(200):
        assert alive.keeper.metric("orphans") == 1
    assert tally.requests() <= 5 + tally.seconds() and alive.keeper.metric("enqueues_total") <= enqueued + 5
