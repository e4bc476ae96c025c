"""Classes that exist but are of no use to MCM, Secrets as MCM reads them, and classes of another kind."""

import pytest

from harness import objects as o
from harness.orphans import EAGER, NOW, assert_held, explain, repointed
from harness.process import stays, wait_for

PROMPTLY = 25  # seconds: sooner than a timer would bring the Machine back


def test_class_whose_user_data_is_gone_gets_a_stand_in(site):
    site.start(*EAGER)
    cls, user_data, _ = site.class_with_secrets()
    (machine, _), alive = site.machine_with_node(), site.machine("alive")
    site.api.delete(user_data), site.api.delete(machine)
    assert not o.stamp(repointed(site, machine, PROMPTLY), "missing-secret")
    stand_in, placeholder = site.stand_ins()
    assert stand_in["secretRef"]["name"] == o.name_of(placeholder) and stand_in["providerSpec"] == cls["providerSpec"]
    assert site.api.get(cls) == cls and site.api.get(alive) == alive
    site.finish_deletion(machine)
    wait_for(lambda: not site.stand_ins())


@pytest.mark.parametrize("finalizer, usable", [(o.FINALIZER, True), ("example.com/other", False)])
def test_deleting_class_is_usable_only_with_mcms_finalizer(site, finalizer, usable):
    site.start(*EAGER)
    cls = site.class_with_secrets(metadata={"finalizers": [o.FINALIZER, "example.com/other"]})[0]
    machine, _ = site.machine_with_node()
    site.api.delete(cls), site.api.delete(machine)
    site.settle()
    site.api.patch(cls, {"metadata": {"finalizers": [finalizer]}})
    site.settle() if usable else repointed(site, machine, PROMPTLY)
    assert len(site.stand_ins()) == (0 if usable else 1)


def test_orphan_with_a_class_is_released_only_by_an_operator(site):
    site.start(*EAGER)
    site.machine_class(secretRef={"name": "both", "namespace": site.ns})
    machine, node = site.machine_with_node()
    site.api.delete(machine)
    assert_held(site, machine, "SecretMissing", *EAGER)
    stays(lambda: not site.records() and not site.stand_ins())
    site.api.annotate(machine, NOW)
    site.wait_gone(machine)
    assert len(site.records()) == 1 and not site.nodes.get(node)


@pytest.mark.slow
@pytest.mark.parametrize("restart, by_hand", [(False, False), (True, False), (False, True)])
def test_secret_that_comes_back_wakes_mcm_and_gives_the_drain_its_full_time(site, restart, by_hand):
    site.start(*EAGER)
    credentials = site.class_with_secrets()[2]
    machine, _ = site.machine_with_node()
    site.api.delete(credentials), site.api.delete(machine)
    assert "small-credentials" in site.wait_event(machine, "SecretMissing", PROMPTLY)["message"]
    assert explain(site, machine)["state"] == "stuck" and not o.wake(site.api.get(machine))
    site.keeper.stop() if restart else None
    site.secret("small-credentials", key="again")
    site.start(*EAGER) if restart else None
    site.api.annotate(machine, o.RECONCILE) if by_hand else None
    assert o.stamp(site.wait_until(machine, o.wake, 45), "original-drain-timeout") == "2h0m0s"
    site.wait_until(machine, lambda found: not o.stamp(found, "missing-secret"), 45)
    assert not site.stand_ins()


@pytest.mark.parametrize("reference", [{"name": ""}, {"name": "x"}, {"name": "x", "namespace": "kube-system"}])
def test_credentials_reference_that_mcm_skips_is_skipped(site, reference):
    site.start(*EAGER)
    secret = {"name": o.name_of(site.secret("both", key="x", userData="boot")), "namespace": site.ns}
    cls = site.machine_class(secretRef=secret, credentialsSecretRef=reference)
    machine, _ = site.machine_with_node()
    site.api.delete(cls), site.api.delete(machine)
    repointed(site, machine, PROMPTLY)
    assert [found["secretRef"] for found in site.stand_ins()] == [secret] and not site.records()


def test_machine_with_another_kind_of_class_is_left_alone(site):
    """machine-controller-manager-provider-aws 112"""
    site.start(*EAGER)
    machine, node = site.machine_with_node(spec={"class": {"kind": "AWSMachineClass"}})
    site.api.delete(machine)
    assert "AWSMachineClass" in site.wait_event(machine, "ClassKindUnknown", PROMPTLY)["message"]
    site.api.annotate(machine, NOW)
    site.settle()
    assert {write[1] for write in site.writes()} == {"events"} and site.nodes.get(node) == node
    assert explain(site, machine)["reason"] == "ClassKindUnknown"


@pytest.mark.slow
def test_each_repoint_gives_the_drain_its_full_time_and_mcm_cannot_take_that_back(site):
    site.start()
    cls = site.class_with_secrets()[0]
    machine, _ = site.machine_with_node(spec={"drainTimeout": "1m", "class": {"kind": None}})
    site.api.delete(cls), site.api.delete(machine)
    stays(lambda: not site.stand_ins(), 3)
    site.start_mcm()
    first = repointed(site, machine)
    assert first["spec"]["class"]["kind"] == "MachineClass"
    minutes, seconds = first["spec"]["drainTimeout"].removesuffix("s").split("m")
    assert minutes == "1" and int(seconds) >= 3

    as_the_machine_set_has_it = site.mcm.update(machine, lambda found: found["spec"].update(drainTimeout="1m0s"))
    assert o.version_of(as_the_machine_set_has_it) == o.version_of(first)
    stays(site.stand_ins, 1)
    site.api.purge(site.stand_ins()[0])
    again = site.wait_until(machine, lambda found: o.wake(found) != o.wake(first))
    assert int(again["spec"]["drainTimeout"].removeprefix("1m").removesuffix("s")) > int(seconds)
    assert site.api.patch(machine, {"spec": {"drainTimeout": "5s"}})["spec"]["drainTimeout"] == "5s"
