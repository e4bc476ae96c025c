"""Gardener's worker actuator and the real MCM, beside the extension."""

from gardener.landscape import PURPOSE, Gardenlet
from harness import objects as o
from harness.process import wait_for
from interop.shoot import phase
from landscape.garden import PROVIDER

SIZE = 3


def worker(namespace, image, operation):
    pool = {"name": "general", "machineType": "m", "machineImage": {"name": "linux", "version": image}}
    pool |= {"minimum": SIZE, "maximum": SIZE, "maxSurge": 1, "maxUnavailable": 0}
    pool["userDataSecretRef"] = {"name": "user-data", "key": "userData"}
    spec = {"type": PROVIDER, "region": "north", "secretRef": {"namespace": namespace, "name": "cloudprovider"}}
    metadata = {"annotations": {"gardener.cloud/operation": operation}}
    return o.make(
        "extensions.gardener.cloud/v1alpha1", "Worker", namespace, "w", metadata=metadata, spec=spec | {"pools": [pool]}
    )


class Workers(Gardenlet):
    def __init__(self, seed, plane):
        super().__init__(seed, "shoot-a", plane)
        self.extension, self.worker = seed.start_workers(), None
        labels = {"labels": {PURPOSE: "cloudprovider"}}
        self.api.create(
            o.make("v1", "Secret", self.ns, "cloudprovider", metadata=labels, stringData={"key": "hunter2"})
        )

    def restart_extension(self):
        """It waits five minutes for a rollout that stalls, and as long if it has missed one that was too quick."""
        self.extension.kill()
        self.extension = self.seed.start_workers()

    def ask(self, image, operation="reconcile"):
        self.worker = self.api.apply(worker(self.ns, image, operation))

    def wait_succeeded(self, *operations):
        def has_succeeded(found):
            self.extension.check_running()
            last = o.dig(found, "status", "lastOperation") or {}
            is_current = "gardener.cloud/operation" not in o.annotations(found)
            is_current &= o.dig(found, "status", "observedGeneration") == found["metadata"]["generation"]
            return is_current and last.get("type") in operations and last.get("state") == "Succeeded"

        self.site.wait_until(self.worker, has_succeeded, 300)

    def classes(self):
        return sorted(map(o.name_of, self.api.list("machineclasses", self.ns)))

    def stall_rollout(self, image):
        """Its first new Machine never joins."""
        self.mcm.boots = False
        self.ask(image)
        wait_for(lambda: [phase(machine) for machine in self.mcm.machines()].count("Pending") == 1, 90)


def test_pool_comes_up_rolls_migrates_in_a_rollout_and_is_deleted_with_its_class_lost(plane, garden):
    seeds = garden.add_seed("here"), garden.add_seed("there")
    for seed in seeds:
        garden.install(seed), seed.start()
    here = Workers(seeds[0], plane).with_workers()
    here.ask("v1"), here.wait_succeeded("Create")
    here.mcm.wait_running(SIZE, "general-v1")
    here.ask("v2")
    old = here.mcm.wait_running(SIZE, "general-v2")
    here.restart_extension()
    here.wait_succeeded("Reconcile")
    wait_for(lambda: here.classes() == ["general-v2"], 60)

    here.stall_rollout("v3")
    for machine in old:
        here.site.wait_until(machine, lambda found: o.stamp(found, "class-content"))
    vms, vm_dir = here.mcm.vms(), here.mcm.vm_dir
    here.site.sync(spec={"seedName": "there"}, status={"lastOperation": {"type": "Migrate"}})
    here.kill()
    here.ask("v3", "migrate")
    here.restart_extension()
    here.wait_succeeded("Migrate")
    seeds[0].save_state(here.ns)
    here.api.delete(here.worker), here.migrate()
    assert {path.name for path in vm_dir.iterdir()} == vms and len(plane.admin.list("nodes")) == SIZE

    there = Workers(seeds[1], plane)
    there.ask("v3", "restore")
    wait_for(lambda: len(there.api.list("machines", there.ns)) == SIZE + 1 and there.api.list("machinedeployments"), 90)
    assert there.classes() == ["general-v3"]  # Gardener does not bring the old one along
    there.with_workers(vm_dir, booted=set(map(o.name_of, old)))
    there.wait_succeeded("Restore", "Reconcile")
    there.mcm.wait_running(SIZE, "general-v3")
    assert there.site.metric("actions_total", reason="Repointed") >= SIZE

    there.stall_rollout("v4")
    (
        there.api.purge(o.machine_class(there.ns, "general-v3")),
        there.api.purge(o.make("v1", "Secret", there.ns, "general-v3")),
    )
    there.site.sync(metadata={"deletionTimestamp": o.timestamp()})
    there.api.delete(there.worker)
    there.restart_extension()
    there.site.wait_gone(there.worker, 300)
    assert there.mcm.left() == [0, 0, 0, 0] and there.classes() == []
    assert [record for seed in seeds for record in seed.records()] == []
