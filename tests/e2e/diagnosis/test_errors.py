"""A provider's error is shown once, and leads to what the failing Machines share."""

import re

import pytest

from harness import objects as o
from harness import pools
from harness.advice import follow
from harness.diagnosis import assert_stuck
from harness.orphans import explain, status
from harness.process import wait_for

NO_VM = {"spec": {"providerID": None}}


def from_aws(code, text, request):
    return (
        "Cloud provider message - machine codes error: code = [Internal] message = [operation error EC2: "
        f"DescribeImages, https response error StatusCode: 400, RequestID: 7a62c49f-347e-4fc4-9331-{request:012}, "
        f"api error {code}: {text}]"
    )


def test_error_is_shown_once_with_its_useful_part_first(alive):
    machine = alive.machine(**NO_VM)
    error = from_aws("InvalidAMIID.NotFound", "The image id '[ami-0123]' does not exist", 1)
    alive.play(machine, "CrashLoopBackOff", "Create", "Failed", error)
    found = assert_stuck(alive, machine, "CreationFailing")
    assert found["message"].startswith("MCM cannot create the VM: InvalidAMIID.NotFound: The image id '[ami-0123]'")
    assert found["mcmError"] == error
    for command in (["status"], ["explain", "worker-1"]):
        text = alive.cli(*command).stdout
        assert text.count("InvalidAMIID.NotFound") == 1 and "7a62c49f" not in text


@pytest.mark.slow
def test_66_machines_of_two_pools_point_to_their_secret_and_are_woken_when_it_changes(alive):
    def wakes():
        return {(o.name_of(machine), o.wake(machine)) for machine in alive.api.list("machines", alive.ns)}

    alive.stop_mcm(), alive.start_mcm(lease_duration=15, period=1, with_manager=True)
    refs = {key: alive.cls[key] for key in ("secretRef", "credentialsSecretRef")}
    alive.machine_class("large", **refs)
    alive.wait_revisions(alive.api.patch(alive.cls, {"providerSpec": {"disk": 9}}), 2)
    objects = []
    for name, class_name in (("pool-a", "small"), ("pool-b", "large")):
        objects += pools.pool(alive.ns, name, 33, 0, class_name)
        errors = [from_aws("AuthFailure", f"cannot validate the credentials for {name}-{i}", i) for i in range(33)]
        objects += [pools.member(objects[-1], f"{name}-{i}", **pools.failing(errors[i])) for i in range(33)]
    pools.store(alive, objects)
    alive.settle()
    paused = alive.api.annotate(objects[-1], {"mcm-keeper/paused": "true"})

    text = alive.cli("status").stdout
    assert text.count("AuthFailure") == 1 and "CreationFailing: 65 Machines, 33 in pool-a, 32 in pool-b" in text
    (summary,) = status(alive)["summaries"]
    assert summary["count"] == 65 and "Secret small-credentials" in summary["cause"]
    found = explain(alive, objects[2])
    assert [command["run"] for command in found["commands"]] == [f"kubectl edit secret/small-credentials -n {alive.ns}"]

    wait_for(lambda: len(pools.findings(alive)) == 67)
    before = wakes()
    tally = alive.tally()
    follow(alive, found, edit={"stringData": {"key": "new"}})
    wait_for(lambda: len(wakes() - before) == 65, 90, 0.5)
    alive.settle()
    assert o.name_of(paused) not in dict(wakes() - before) and tally.requests() <= 65 * 4 + 10 + 2 * tally.seconds()


@pytest.mark.slow
def test_deletion_that_fails_at_the_provider_is_woken_when_its_secret_changes(alive):
    machine = alive.api.delete(alive.machine())
    error = "VM deletion failed due to - " + from_aws("AuthFailure", "cannot validate the credentials", 1)
    alive.play(machine, "Terminating", "Delete", "Failed", error)
    wait_for(lambda: pools.findings(alive), 60)
    alive.settle()
    before = o.wake(alive.api.get(machine))
    alive.api.patch(o.make("v1", "Secret", alive.ns, "small-credentials"), {"stringData": {"key": "new"}})
    alive.wait_until(machine, lambda found: o.wake(found) != before)


@pytest.mark.parametrize("story", ["edit came first", "failure came first", "a later Machine got its VM"])
def test_class_edit_is_blamed_only_for_a_failure_that_began_after_it(alive, story):
    machine = alive.machine(**NO_VM)
    if story == "failure came first":
        alive.control.backdate(machine, creationTimestamp=600)
    edited = alive.api.patch(alive.cls, {"providerSpec": {"disk": 9}})
    alive.wait_revisions(edited, 2)
    if story == "a later Machine got its VM":
        alive.control.backdate(alive.machine("later"), creationTimestamp=-5)
    alive.play(machine, "CrashLoopBackOff", "Create", "Failed", "Cloud provider message - quota exceeded")
    found = assert_stuck(alive, machine, "CreationFailing")
    assert ("rollback" in str(found["commands"])) == (story == "edit came first")


def test_secret_that_mcm_cannot_see_is_named_at_once_and_warned_of(alive):
    """machine-controller-manager 430"""
    alive.api.patch(alive.cls, {"secretRef": {"namespace": "garden"}})
    assert re.search("MCM will ignore secretRef", "".join(alive.api.warnings))
    alive.api.patch(alive.cls, {"providerSpec": {"disk": 9}})
    assert not alive.api.warnings
    alive.machine("has-its-vm")
    machine = alive.machine(phase=None, **NO_VM)
    found = assert_stuck(alive, machine, "ClassInvalid", "small-user-data", '"garden"')
    follow(alive, found, edit={"secretRef": {"namespace": alive.ns}})
    assert status(alive)["machines"] == []
