"""Classes that are left behind: by a migration to another seed, and from before mcm-keeper."""

import json

import pytest

from harness import objects as o
from harness.process import stays, wait_for
from harness.restore import as_gardener_would
from interop.shoot import NODE_TEMPLATE, Shoot, on, phase

SHALLOW = ("machinedeployments", "machinesets", "machines", "machineclasses", "secrets")


def begin_rolling_update(mcm):
    """It stays where it is, since the new VMs do not boot."""
    mcm.wait_idle()  # MCM tries its taint once, and its own writes to a new Node can be in the way
    wanted = mcm.site.machine_class(
        "large",
        providerSpec=mcm.cls["providerSpec"] | {"size": "large"},
        nodeTemplate=NODE_TEMPLATE,
        secretRef={"name": o.name_of(mcm.site.secret("large-user-data", userData="boot")), "namespace": mcm.site.ns},
        credentialsSecretRef=mcm.cls["credentialsSecretRef"],
    )
    mcm.boots = False
    mcm.api.patch(mcm.pool, {"spec": {"template": {"spec": {"class": {"name": "large"}}}}})
    wait_for(lambda: sorted(map(str, map(phase, mcm.machines()))) == ["Pending"] * 2 + ["Running"] * 2, 90)
    return wanted


def miss_taint(mcm, machine):
    """As if MCM's one try had met a conflict."""
    mcm.site.nodes.patch(mcm.node_of(machine), {"spec": {"taints": None}})
    mcm.site.wait_until(machine, lambda found: not o.stamp(found, "class-content"))


def leave_seed(mcm):
    """Returns what Gardener saves. Stopping MCM comes first, and then all is deleted with its finalizers stripped."""
    site = mcm.site
    mcm.stop_mcm()
    state = {plural: site.api.list(plural, site.ns) for plural in SHALLOW}
    for plural in reversed(SHALLOW):
        for obj in state[plural]:
            site.control.client("gardenlet", "gardenlet").abandon(obj)
    site.settle()
    assert site.api.list("machineclasses", site.ns) == site.records() == []
    site.keeper.stop()
    for api, obj in site.litter:
        if "-nodes." in o.name_of(obj):
            api.purge(obj)
    return state


@on("v0.62.1", "v0.63.1")
@pytest.mark.parametrize("old_class", ["deleting", "not deleted yet"])
def test_migration_in_a_rolling_update_ends_with_the_old_vms_deleted(setup, control, new_plane, new_site, old_class):
    site = new_site()
    with Shoot(site, *setup) as source:
        old = source.with_pool(2).first, source.second
        wanted = begin_rolling_update(source)
        if old_class == "deleting":
            site.api.delete(source.cls)
        wait_for(lambda: all(o.stamp(site.api.get(machine), "class-content") for machine in old))
        if old_class == "not deleted yet":
            miss_taint(source, old[0])
        vms, nodes = source.vms(), [source.node_of(machine) for machine in old]
        state = leave_seed(source)
    carriers = [machine for machine in state["machines"] if o.stamp(machine, "class-content")]
    assert len(carriers) == (2 if old_class == "deleting" else 1)

    seed = new_site(new_plane(control.crds), control, site.ns).install()
    seed.lead()
    extension = seed.control.client("extension", "extension")
    secrets = [secret for secret in state["secrets"] if o.name_of(secret) != "small-user-data"]
    for obj in (*state["machinesets"], *state["machines"], *secrets, wanted, *state["machinedeployments"]):
        as_gardener_would(extension, obj)
    destination = Shoot(seed, setup[0], False, source.vm_dir)
    destination.booted, destination.boots = set(source.booted), False

    def untouched():
        now = [destination.node_of(machine) for machine in old]
        whole = all(node and not o.is_cordoned(node) and "deletionTimestamp" not in node["metadata"] for node in now)
        return (
            destination.vms() == vms
            and whole
            and [n["metadata"]["uid"] for n in now] == [n["metadata"]["uid"] for n in nodes]
        )

    with destination:
        wait_for(lambda: all(o.FINALIZER in o.finalizers(machine) for machine in destination.machines()), 60)
        stays(untouched, 8)
        destination.boots = True
        destination.wait_running(2, "large")
        assert seed.keeper.metric("actions_total", reason="Repointed") == 2 and not seed.records()
        wait_for(lambda: not seed.stand_ins())


@on("v0.59.2", "v0.62.1")
def test_orphan_from_before_us_gets_its_vm_deleted_by_applying_its_old_class(setup, new_site):
    site = new_site()
    with Shoot(site, setup[0], False) as mcm:
        mcm.with_pool(2)
        manifest = json.dumps(site.api.get(mcm.cls))
        site.api.purge(mcm.cls), site.api.purge(mcm.user_data)
        site.api.patch(mcm.pool, {"spec": {"replicas": 0}})
        wait_for(lambda: all(machine["metadata"].get("deletionTimestamp") for machine in mcm.machines()))
        site.install().lead()
        site.wait_state(mcm.first, "GracePeriod")
        site.control.kubectl("apply", "-f", "-", input=manifest)
        wait_for(lambda: mcm.left() == [0, 0, 0, 0], 120, 0.5)
        assert site.records() == []
