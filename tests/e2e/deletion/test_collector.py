"""When a stand-in is made, and with which Secret. tests/interop shows what MCM's collector destroys through one."""

import pytest

from harness import objects as o
from harness.orphans import EAGER, NOW, assert_held, explain, repointed
from harness.process import stays, wait_for

PATIENT = ("--mcm-lease=none",)


def sibling(site, cls, **changes):
    """Another class with the same provider and credentials, and a Secret of its own."""
    own = {"name": o.name_of(site.secret("sibling-user-data", userData="boot")), "namespace": site.ns}
    return site.machine_class("sibling", secretRef=own, credentialsSecretRef=cls["credentialsSecretRef"], **changes)


def leave_vm(site, how):
    """Returns the object that shows a VM without a Machine."""
    machine, node = site.machine_with_node("kept", "small")
    site.api.purge(machine)
    (record,) = wait_for(site.records)
    if how == "Node":
        site.keeper.stop(), site.api.delete(record), site.start(*PATIENT)
        return node
    site.nodes.purge(node)
    return site.api.patch(record, {"data": {"trigger": how}})


@pytest.mark.parametrize("how", ["vanished", "operator", "Node"])
def test_vm_without_a_machine_keeps_a_stand_in_from_being_made_until_it_is_given_up(site, how):
    site.start(*PATIENT)
    cls = site.class_with_secrets()[0]
    witness = leave_vm(site, how)
    machine, _ = site.machine_with_node()
    site.api.delete(cls), site.api.delete(machine)
    site.wait_state(machine, "GracePeriod")
    explained = explain(site, machine, *PATIENT)
    assert "OtherVMsAtRisk" in explained["message"] and o.name_of(witness) in explained["next"]
    assert not site.stand_ins()
    site.api.purge(witness)
    assert not o.stamp(repointed(site, machine), "orphan-since")


def test_orphan_is_released_in_the_end_and_its_record_gives_the_cause(site):
    site.start(*EAGER)
    cls, user_data, _ = site.class_with_secrets()
    leave_vm(site, "vanished")
    machine, node = site.machine_with_node()
    site.api.delete(user_data), site.api.delete(machine)
    site.wait_gone(machine)
    (released,) = [record["data"] for record in site.records() if record["data"]["trigger"] == "automatic"]
    assert "OtherVMsAtRisk" in released["reason"] and released["fingerprint"] == o.fingerprint(cls)
    assert not site.nodes.get(node) and not [write for write in site.writes() if write[1] == "machineclasses"]


@pytest.mark.parametrize("other", ["automatic", "unproven", "sibling", "sibling in another region"])
def test_stand_in_is_made_when_it_puts_no_other_vm_at_risk(site, other):
    site.start(*PATIENT)
    cls = site.class_with_secrets()[0]
    leave_vm(site, "vanished" if "sibling" in other else other)
    if "sibling" in other:
        sibling(site, cls, providerSpec={"region": "south"} if "region" in other else {"size": "large"})
    machine, _ = site.machine_with_node()
    site.api.delete(cls), site.api.delete(machine)
    site.wait_state(machine, "GracePeriod" if "region" in other else "StandInInUse")


def test_stand_in_borrows_a_siblings_secret_and_gets_a_placeholder_when_that_goes_too(site):
    site.start(*EAGER)
    cls, user_data, _ = site.class_with_secrets()
    site.class_with_secrets("other-credentials")
    lender = sibling(site, cls)
    machine, _ = site.machine_with_node()
    for obj in (cls, user_data, machine):
        site.api.delete(obj)
    woken = repointed(site, machine)
    assert [found["secretRef"] for found in site.stand_ins()] == [lender["secretRef"]]
    site.api.delete(o.make("v1", "Secret", site.ns, lender["secretRef"]["name"]))
    site.set_phase(machine, "Terminating")
    site.wait_until(machine, lambda found: o.wake(found) != o.wake(woken))
    stand_in, placeholder = site.stand_ins()
    assert stand_in["secretRef"]["name"] == o.name_of(placeholder)


@pytest.mark.parametrize("end", ["release=now", "the other goes"])
def test_orphan_whose_vm_a_live_machine_has_is_held(site, end):
    site.start(*EAGER)
    cls = site.class_with_secrets()[0]
    site.machine_class("other")
    machine, node = site.machine_with_node()
    alive = site.machine("alive", "other", spec={"providerID": machine["spec"]["providerID"]})
    site.api.delete(cls), site.api.delete(machine)
    assert_held(site, machine, "VMInUse", *EAGER)
    assert "alive" in explain(site, machine, *EAGER)["message"] and not site.stand_ins()
    if end == "the other goes":
        site.api.delete(alive)
        repointed(site, machine, 15)
        return
    site.api.annotate(machine, NOW)
    site.wait_gone(machine)
    stays(lambda: not site.records(), 2)
    assert site.nodes.get(node) == node and site.events(machine, "NodeDisowned")


def test_stand_in_is_taken_away_when_another_machine_comes_to_use_the_vm(site):
    site.start(*EAGER)
    cls, machine = site.class_with_secrets()[0], site.machine()
    site.api.delete(cls), site.api.delete(machine)
    repointed(site, machine)
    alive = site.machine("alive", "other", spec={"providerID": machine["spec"]["providerID"]})
    assert_held(site, machine, "VMInUse", *EAGER)
    assert site.api.get(machine)["spec"]["class"]["name"] == "small"
    site.api.annotate(alive, {"mcm-keeper/paused": "true"}), site.api.delete(alive)
    repointed(site, machine)


def test_node_of_another_vm_is_at_risk_although_the_orphans_label_names_it(site):
    site.start(*PATIENT)
    cls = site.class_with_secrets()[0]
    machine, node = site.machine_with_node(node={"spec": {"providerID": "files://kept"}})
    site.api.delete(cls), site.api.delete(machine)
    site.wait_state(machine, "GracePeriod")
    assert f"Node {o.name_of(node)}" in explain(site, machine, *PATIENT)["next"] and not site.stand_ins()
