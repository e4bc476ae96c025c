"""A seed and two shoots with the real gardener-resource-manager and MCM. gardenlet's steps are played, in its order."""

import json
import signal

import yaml

from gardener.build import OUT
from harness import objects as o
from harness.api import path_of
from harness.control_plane import b64, load_yaml, succeeds
from harness.process import Process, free_port, tool, wait_for
from harness.seed import RESOURCES_API
from interop.shoot import Shoot

MCM_VERSION = "v0.63.1"  # as Gardener v1.155 ships it
PURPOSE = "gardener.cloud/purpose"


def real_crd(name, directory="seed-crds"):
    return load_yaml((OUT / f"example/{directory}/10-crd-{name}.yaml").read_text())[0]


def condition(resource, kind):
    return o.condition(resource, kind).get("status")


def start_resource_manager(site, target=None):
    """With a target, the one of a shoot's namespace. Without, the seed's own."""

    def loopback():
        return {"bindAddress": "127.0.0.1", "port": free_port()}

    source = {
        "kubeconfig": str(site.control.kubeconfig),
        "qps": 100,
        "burst": 130,
        "namespaces": [site.ns if target else "garden"],
    }
    config = {
        "apiVersion": "resourcemanager.config.gardener.cloud/v1alpha1",
        "kind": "ResourceManagerConfiguration",
        "sourceClientConnection": source,
        "targetClientConnection": {"kubeconfig": str((target or site.control).kubeconfig), "qps": 100, "burst": 130},
        "leaderElection": {"leaderElect": False},
        "logFormat": "text",
        "server": {
            "webhooks": loopback() | {"tls": {"serverCertDir": str(site.dir / "certs")}},
            "healthProbes": loopback(),
            "metrics": loopback(),
        },
        "controllers": {"clusterID": site.ns, "health": {"syncPeriod": "15s"}}
        | ({"tokenRequestor": {"enabled": True}} if target else {"resourceClass": "seed"}),
    }
    (site.dir / "grm.yaml").write_text(json.dumps(config))
    process = Process(
        [OUT / "gardener-resource-manager", f"--config={site.dir / 'grm.yaml'}"],
        site.dir / f"grm-{next(site.serial)}.log",
    )
    site.helpers.append(process)
    return process


def start_controller_manager(site):
    """For the seed's garbage collection, and for namespaces that are deleted."""
    flags = [
        "--controllers=garbagecollector,namespace",
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=200",
    ]
    command = [tool("kube-controller-manager"), f"--kubeconfig={site.control.kubeconfig}", *flags]
    site.helpers.append(Process(command, site.dir / "kcm.log"))


def install_extension(seed, *values):
    """As gardenlet does: it renders the chart into a ManagedResource of the seed's."""
    name, documents = "mcm-keeper-installation", seed.render(*values)
    seed.api.apply(o.make("v1", "Secret", "garden", name, data={"objects.yaml": b64(yaml.safe_dump_all(documents))}))
    resource = o.make(
        RESOURCES_API, "ManagedResource", "garden", name, spec={"class": "seed", "secretRefs": [{"name": name}]}
    )
    seed.api.apply(resource)
    seed.wait_until(resource, lambda found: condition(found, "ResourcesApplied") == "True", 90)
    seed.wait_installed()
    return resource


class Gardenlet:
    """The flows of one shoot. Each step is named as in gardenlet."""

    def __init__(self, seed, namespace, plane):
        self.seed, self.plane, self.mcm = seed, plane, None
        self.site = seed.add_shoot(namespace, plane)
        self.api, self.ns = self.site.api, namespace
        self.resource_manager = start_resource_manager(self.site, plane)

    def with_workers(self, vm_dir=None, booted=()):
        """After a migration, the VMs are there, and those that have booted have their Nodes."""
        self.site.wait_served()
        self.mcm = Shoot(self.site, MCM_VERSION, False, vm_dir)
        self.mcm.booted |= set(booted)
        self.mcm.__enter__()
        self.site.helpers.append(self)
        return self

    def kill(self):
        if self.mcm:
            self.mcm.__exit__()
        self.mcm = None

    def shoot_resources(self, **query):
        return [
            found for found in self.api.list("managedresources", self.ns, **query) if not found["spec"].get("class")
        ]

    def delete_managed_resources(self):
        self.api.call("DELETE", path_of("managedresources", self.ns), labelSelector="origin=gardener")
        wait_for(lambda: not self.shoot_resources(), 60)

    def delete_machine_resources(self, migrating=False):
        """In a migration the finalizer goes first. Secrets are freed only if they have one of Gardener's labels."""
        self.kill()
        for plural in ("machinedeployments", "machinesets", "machines", "machineclasses"):
            for obj in self.api.list(plural, self.ns):
                self.api.abandon(obj) if migrating else self.api.purge(obj)
        wait_for(lambda: not self.api.list("machineclasses", self.ns))
        for secret in self.api.list("secrets", self.ns, labelSelector=f"{PURPOSE} in (machineclass,cloudprovider)"):
            self.api.purge(secret)

    def label_secrets(self):
        for name, purpose in (("small-user-data", "machineclass"), ("small-credentials", "cloudprovider")):
            self.api.label(o.make("v1", "Secret", self.ns, name), {PURPOSE: purpose})

    def stop_control_plane(self):
        self.resource_manager.kill()
        self.seed.router.cut_off(self.ns)

    def delete_namespace(self):
        assert not self.shoot_resources()
        namespace = o.make("v1", "Namespace", None, self.ns)
        self.api.delete(namespace)
        self.site.wait_gone(namespace, 90)
        self.api.purge(self.site.cluster)

    def hibernate(self):
        sleep = {"hibernation": {"enabled": True}}
        self.site.sync(spec=sleep)
        for pool in self.api.list("machinedeployments", self.ns):
            self.api.patch(pool, {"spec": {"replicas": 0}})
            wait_for(lambda: not self.api.list("machines", self.ns), 120)
        if self.mcm:
            self.mcm.stop_mcm()
        self.stop_control_plane()
        self.plane.server.popen.send_signal(signal.SIGSTOP)
        self.site.sync(spec=sleep, status={"hibernated": True})

    def wake(self):
        self.site.sync(status={"hibernated": True})
        self.plane.server.popen.send_signal(signal.SIGCONT)
        self.seed.router.ports[self.ns] = self.plane.port
        wait_for(lambda: succeeds(lambda: self.plane.admin.list("nodes")))
        self.resource_manager = start_resource_manager(self.site, self.plane)
        wait_for(lambda: all(condition(found, "ResourcesApplied") == "True" for found in self.shoot_resources()))
        self.site.sync()

    def delete(self):
        self.site.sync(metadata={"deletionTimestamp": o.timestamp()})
        for machine in self.api.list("machines", self.ns):
            self.api.delete(machine)
        wait_for(lambda: not self.api.list("machines", self.ns), 120)
        self.delete_machine_resources()
        self.delete_managed_resources()
        self.stop_control_plane()
        self.delete_namespace()

    def force_delete(self):
        self.site.sync(metadata={"deletionTimestamp": o.timestamp()})
        self.stop_control_plane()
        self.delete_machine_resources()
        for resource in self.shoot_resources():
            self.api.purge(resource)
        wait_for(lambda: not self.shoot_resources())
        self.api.delete(self.site.cluster)
        self.delete_namespace()

    def migrate(self):
        self.site.sync(spec={"seedName": "there"}, status={"lastOperation": {"type": "Migrate"}})
        for resource in self.shoot_resources(labelSelector="origin=gardener"):
            self.api.patch(resource, {"spec": {"keepObjects": True}})
        self.delete_managed_resources()
        self.delete_machine_resources(migrating=True)
        self.stop_control_plane()
        self.delete_namespace()
