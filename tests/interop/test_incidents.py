"""What MCM does after our writes. Each case runs on v0.62.1, which Gardener ships, and where another version differs.

v0.59.2 has no finalizer on Nodes and deletes no Machine for a Node. v0.63.1 deletes a vanished Machine's Node.
"""

import pytest

from harness import objects as o
from harness.orphans import NOW, guarded_pod, repointed
from harness.process import stays, wait_for
from interop.shoot import NODE_TEMPLATE, Shoot, on, phase


@on("v0.62.1")
def test_pool_of_100_that_has_lost_its_class_and_secret_goes_whole(setup, new_site):
    with Shoot(new_site(), *setup) as mcm:
        mcm.with_pool(100)
        mcm.api.purge(mcm.cls), mcm.api.purge(mcm.user_data)
        mcm.api.patch(mcm.pool, {"spec": {"replicas": 0}})
        wait_for(lambda: mcm.left() == [0, 0, 0, 0], 400, 2)
        assert mcm.site.records() == []


@on("v0.59.2", "v0.62.1", "v0.63.1")
def test_release_takes_node_and_machine_and_leaves_the_vm_with_a_record(mcm):
    mcm.site.keeper.stop()
    mcm.site.lead("--orphan-grace=1s")
    pod = mcm.site.pod(mcm.node_of(mcm.first), "app")
    mcm.api.purge(mcm.cls), mcm.api.purge(mcm.credentials)
    mcm.api.delete(mcm.first)
    mcm.site.wait_gone(mcm.first, 90)
    assert not mcm.api.get(pod) and mcm.nodes() == {o.name_of(mcm.second)} and len(mcm.vms()) == 2
    (record,) = mcm.site.records()
    assert record["data"]["providerID"] == f"files:///{o.name_of(mcm.first)}"
    assert not mcm.api.get(mcm.second)["metadata"].get("deletionTimestamp")


@on("v0.62.1", "v0.63.1")
@pytest.mark.parametrize("path", ["release", "stand-in"])
def test_reused_node_name_costs_no_other_node_machine_or_vm(mcm, path):
    site = mcm.site
    site.class_with_secrets("large", nodeTemplate=NODE_TEMPLATE)
    other = mcm.api.create(o.machine(site.ns, f"other-{site.ns}", "large", spec={"providerID": None}))
    site.wait_until(other, lambda found: phase(found) == "Running", 90)
    node = mcm.node_of(other)
    pod = site.pod(node, "app")

    mcm.api.purge(mcm.cls)
    mcm.api.purge(mcm.credentials if path == "release" else mcm.user_data)
    mcm.api.label(mcm.first, {"node": o.name_of(node)})  # its own Node went, and the name was given out again
    mcm.api.purge(mcm.node_of(mcm.first))
    mcm.api.delete(mcm.first)
    if path == "release":
        mcm.api.annotate(mcm.first, NOW)
    site.wait_gone(mcm.first, 120)

    def untouched():
        now, machine = mcm.api.get(node), mcm.api.get(other)
        alive = now and machine and not any(obj["metadata"].get("deletionTimestamp") for obj in (now, machine))
        return alive and not o.is_cordoned(now) and o.name_of(other) in mcm.vms() and mcm.api.get(pod)

    stays(untouched, 10)
    assert len(site.records()) == (path == "release")
    assert path == "release" or o.name_of(mcm.first) not in mcm.vms()


@on("v0.62.1")
def test_deletion_with_a_class_whose_user_data_is_gone_finishes(mcm):
    mcm.api.purge(mcm.user_data)
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 0}})
    wait_for(lambda: mcm.left() == [0, 0, 0, 0], 120, 0.5)
    assert mcm.site.records() == [] and mcm.api.get(mcm.cls)


@on("v0.62.1")
def test_deletion_goes_on_when_its_credentials_come_back(mcm):
    mcm.api.purge(mcm.credentials)
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 0}})
    for machine in (mcm.first, mcm.second):  # MCM now waits 10 minutes
        mcm.site.wait_until(machine, lambda found: "lack key" in found["status"]["lastOperation"]["description"], 90)
    mcm.site.secret(o.name_of(mcm.credentials), key="again")
    wait_for(lambda: mcm.left() == [0, 0, 0, 0], 120, 0.5)


@on("v0.59.2", "v0.62.1")
def test_late_stand_in_still_honours_a_disruption_budget(mcm):
    """The Machine is deleted by hand, so it stays Running, and its MachineSet keeps copying drainTimeout to it."""
    site = mcm.site
    mcm.api.patch(mcm.pool, {"spec": {"template": {"spec": {"drainTimeout": "45s"}}}})
    site.wait_until(mcm.first, lambda found: found["spec"].get("drainTimeout") == "45s")
    pod, budget = guarded_pod(site, mcm.node_of(mcm.first))
    mcm.api.annotate(mcm.first, {"mcm-keeper/paused": "true"})
    mcm.api.purge(mcm.cls), mcm.api.purge(mcm.user_data)
    mcm.api.delete(mcm.first)
    stays(lambda: not site.stand_ins(), 46)
    mcm.api.annotate(mcm.first, {"mcm-keeper/paused": None})
    repointed(site, mcm.first)

    def refused(found):
        return not found or "disruption budget" in found["status"]["lastOperation"]["description"]

    assert site.wait_until(mcm.first, refused, 90)
    assert mcm.api.get(pod) and o.name_of(mcm.first) in mcm.vms()
    mcm.api.delete(budget)
    site.wait_gone(mcm.first, 120)
    assert o.name_of(mcm.first) not in mcm.vms()
