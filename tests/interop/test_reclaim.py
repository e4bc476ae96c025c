"""The provider's listing is turned off, so that only a reclaim can delete a VM that has lost its Machine."""

import time

import pytest

from harness import objects as o
from harness.advice import follow
from harness.orphans import explain, guarded_pod
from harness.process import stays, wait_for
from harness.reclaims import reclaims, record_of, wait_repointed
from interop.shoot import Shoot, machines, on

pytestmark = on("v0.62.1", "v0.63.1")


@pytest.fixture
def mcm(setup, new_site):
    with Shoot(new_site(), *setup, lists_vms=False, flags=["--orphan-grace=1s", "--orphan-release-limit=50"]) as shoot:
        yield shoot
        assert shoot.processes[0].log.count("Created new VM") == len(shoot.booted)


def test_pool_of_50_that_was_released_goes_when_its_credentials_are_back(mcm):
    mcm.with_pool(50)
    mcm.api.purge(mcm.cls), mcm.api.purge(mcm.user_data), mcm.api.purge(mcm.credentials)
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 0}})
    wait_for(lambda: not mcm.machines(), 180, 2)
    assert len(mcm.vms()) == len(mcm.site.records()) == 50
    began = time.monotonic()
    mcm.site.secret(o.name_of(mcm.credentials), key="again")
    wait_for(lambda: not mcm.vms() and not mcm.site.records(), 180, 2)
    print(f"All VMs and records were gone after {time.monotonic() - began:.0f} s")
    wait_for(lambda: mcm.left() == [0, 0, 0, 0], 90, 2)


def test_vm_of_a_machine_that_was_deleted_after_its_class_had_moved_goes(mcm):
    site, (machine,) = mcm.site, machines(mcm, 1)
    mcm.api.patch(mcm.cls, {"providerSpec": {"region": "south"}})
    assert "MCM may not find their VMs" in "".join(mcm.api.warnings)
    site.wait_until(machine, o.wake)
    mcm.api.delete(machine)
    (record,) = wait_for(site.records, 90, 0.5)
    assert mcm.vms() and {"trigger": "unproven", "region": "north"}.items() <= record["data"].items()
    wait_for(lambda: mcm.left() == [0, 0, 0, 0] and not site.records(), 120, 1)


def test_reclaim_drains_the_vms_own_node_spares_a_namesake_and_can_borrow_a_class(mcm):
    site, (returned, renamed, old) = mcm.site, machines(mcm, 3)
    site.keeper.stop()  # so that the third is as it would be from before mcm-keeper
    ours = dict.fromkeys(key for key in o.annotations(mcm.api.get(old)) if key.startswith("mcm-keeper/"))
    mcm.api.patch(old, {"metadata": {"annotations": ours}, "spec": {"class": {"name": "lost"}}})
    site.lead(*mcm.flags)
    mcm.api.delete(old), mcm.api.abandon(returned), mcm.api.abandon(renamed)
    wait_for(lambda: len(site.records()) == 3 and not mcm.machines(), 60, 0.5)

    def register(machine, vm):
        """v0.63.1 deletes the Node of a Machine that vanishes, and v0.62.1 does not."""
        node = o.make("v1", "Node", None, o.name_of(machine), spec={"providerID": vm})
        site.nodes.purge(node)
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": o.timestamp()}
        return site.nodes.create(node | {"status": {"conditions": [ready]}})

    own, namesake = register(returned, returned["spec"]["providerID"]), register(renamed, "files:///another")
    (guarded, budget), bystander = guarded_pod(site, own), site.pod(namesake, "app")
    stays(lambda: not reclaims(site), 3)

    site.cli("reclaim", o.name_of(returned), o.name_of(renamed), "--wait=false")
    wait_repointed(site, 2)
    assert "deleted, if MachineClass small looks" in site.cli("reclaim", o.name_of(old), "--class=small").stdout
    wait_for(lambda: mcm.vms() == {o.name_of(returned)}, 60, 0.5)
    assert o.is_cordoned(site.nodes.get(own)) and site.nodes.get(guarded) and record_of(site, returned)
    site.nodes.delete(budget)
    assert "reclaimed: MCM has deleted the VM" in site.cli("reclaim", "--all").stdout
    assert not mcm.vms() and not site.records() and not site.nodes.get(guarded) and not site.nodes.get(own)
    now = site.nodes.get(namesake)
    assert not o.is_cordoned(now) and "deletionTimestamp" not in now["metadata"] and site.nodes.get(bystander)


def test_copy_of_a_reclaims_machine_launches_nothing_even_while_we_are_down(mcm):
    site, (machine,) = mcm.site, machines(mcm, 1)
    mcm.api.abandon(machine)
    wait_for(site.records)
    found = explain(site, machine)
    follow(site, found | {"commands": [c | {"run": c["run"] + " --wait=false"} for c in found["commands"]]})
    (reclaim,) = wait_repointed(site)
    site.keeper.stop()
    site.wait_gone(reclaim, 120)
    assert not mcm.vms() and site.stand_ins()
    copy = mcm.api.create(
        o.merged(reclaim, {"metadata": {"resourceVersion": None, "labels": {"node": "no_such_node"}}})
    )
    site.wait_until(copy, lambda found: "status" in found, 60)
    stays(lambda: not mcm.vms(), 6)
    site.lead(*mcm.flags)
    wait_for(lambda: mcm.left() == [0, 0, 0, 0], 60, 0.5)
