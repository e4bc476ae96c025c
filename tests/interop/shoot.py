"""A namespace with the real MCM in it. A thread plays the kubelets."""

import json
import threading
import time

import pytest

from harness import objects as o
from harness.control_plane import succeeds
from harness.process import Process, free_port, http_get, wait_for
from interop.build import VERSIONS, directory_of

# Gardener always sets one, and MCM v0.63.1 panics without.
NODE_TEMPLATE = {"capacity": {"cpu": "2", "gpu": "0", "memory": "8Gi"}, "instanceType": "m", "region": "r", "zone": "z"}


def on(*versions, also_alone=False):
    """Runs a test beside those versions of MCM that MCM_VERSIONS leaves."""
    names = {False: "alone", True: "with-keeper"}
    setups = [
        (version, keeper) for version in versions if version in VERSIONS for keeper in names if keeper or also_alone
    ]
    ids = [f"{version}-{names[keeper]}" for version, keeper in setups]
    return pytest.mark.parametrize("setup", setups, ids=ids, indirect=True)


def phase(machine):
    return o.dig(machine, "status", "currentStatus", "phase")


def roll_to(class_name):
    return {"spec": {"template": {"spec": {"class": {"name": class_name}}}}}


def machines(mcm, count, spec=None, **provider_spec):
    """They have no MachineSet, so none is replaced."""
    site = mcm.site
    provider_spec |= {"region": "north"}
    mcm.cls, mcm.user_data, mcm.credentials = site.class_with_secrets(
        nodeTemplate=NODE_TEMPLATE, providerSpec=provider_spec
    )
    spec = {"providerID": None} | (spec or {})
    made = [mcm.api.create(o.machine(site.ns, f"{site.ns}-{i}", spec=spec)) for i in range(count)]
    return [site.wait_until(machine, lambda found: phase(found) == "Running", 90) for machine in made]


class Shoot:
    def __init__(self, site, version, with_keeper, vm_dir=None, lists_vms=True, flags=()):
        self.site, self.api, self.version, self.with_keeper = site, site.api, version, with_keeper
        self.vm_dir, self.processes, self.booted = vm_dir or site.dir / "vms", [], set()
        self.lists_vms, self.flags = lists_vms, flags
        self.vm_dir.mkdir(exist_ok=True)
        self.mute = set()  # VMs whose kubelet never comes up
        self.boots = True  # else that goes for all new ones
        self.broken_images = set()  # and for the VMs of a class with one of these images
        self.stopped = threading.Event()
        self.kubelets = threading.Thread(target=self.play_kubelets, daemon=True)

    def __enter__(self):
        if self.with_keeper:
            self.site.install().lead(*self.flags)
        self.start_mcm()
        self.kubelets.start()
        return self

    def start_mcm(self):
        self.processes, self.ports, self.commands = [], {}, {}
        control, target = (
            plane.write_kubeconfig(self.site.dir / f"mcm-{plane.port}", {"token": plane.tokens["mcm"]})
            for plane in (self.site.control, self.site.target)
        )
        common = [
            f"--control-kubeconfig={control}",
            f"--target-kubeconfig={target}",
            f"--namespace={self.site.ns}",
            "--kube-api-qps=100",
        ]
        for name, flags in (
            ("machine-controller", [f"--vm-dir={self.vm_dir}", f"--list-vms={self.lists_vms}", "-v=2"]),
            ("machine-controller-manager", ["--machine-safety-overshooting-period=2s"]),
        ):
            self.ports[name] = free_port()
            self.commands[name] = [
                directory_of(self.version) / name,
                *common,
                "--address=127.0.0.1",
                f"--port={self.ports[name]}",
                *flags,
            ]
            self.processes.append(self.run(name))

    def run(self, name):
        return Process(self.commands[name], self.site.dir / f"{name}.log")

    def __exit__(self, *_):
        self.stop_mcm()
        self.stopped.set()
        self.kubelets.join()
        print(self.processes[0].log[-5000:])

    def stop_mcm(self):
        for process in self.processes:
            process.kill()

    def play_kubelets(self):
        while not self.stopped.wait(0.2):
            for name in self.vms() - self.booted - self.mute if self.boots else ():
                if self.image_of(name) in self.broken_images:
                    continue
                ready = {"type": "Ready", "status": "True", "lastTransitionTime": o.timestamp()}
                node = o.make(
                    "v1", "Node", None, name, spec={"providerID": f"files:///{name}"}, status={"conditions": [ready]}
                )
                if succeeds(lambda node=node: self.site.add(self.site.nodes, node)):
                    self.booted.add(name)

    def image_of(self, name):
        try:
            return json.loads((self.vm_dir / name).read_text()).get("image")
        except (OSError, ValueError):  # it is being written or deleted
            return next(iter(self.broken_images), None)

    def hasten(self, machine):
        """Has MCM reconcile it now, also where mcm-keeper does not run."""
        change = {"spec": {"drainTimeout": f"{3600 + machine['metadata']['generation']}s"}}
        succeeds(lambda: self.api.patch(machine, change))
        return True

    def set_ready(self, machine, status):
        def edit():
            node = self.node_of(machine)
            others = [found for found in node["status"]["conditions"] if found["type"] != "Ready"]
            conditions = [{"type": "Ready", "status": status, "lastTransitionTime": o.timestamp()}, *others]
            self.site.nodes.patch(
                node,
                {"metadata": {"resourceVersion": o.version_of(node)}, "status": {"conditions": conditions}},
                "/status",
            )

        wait_for(lambda: succeeds(edit))

    def vms(self):
        return {path.name for path in self.vm_dir.iterdir()}

    def node_of(self, machine):
        return self.site.nodes.get(o.make("v1", "Node", None, o.name_of(machine)))

    def nodes(self):
        return {o.name_of(node) for node in self.site.nodes.list("nodes")} & self.booted

    def machines(self):
        return self.api.list("machines", self.site.ns)

    def reconciles(self, machine):
        self.processes[0].check_running()
        return self.processes[0].log.count(f'reconcileClusterMachine: Start for "{o.name_of(machine)}"')

    def with_pool(self, replicas, **provider_spec):
        spec = {"region": "north", "tags": {"cluster": self.site.ns}} | provider_spec
        self.cls, self.user_data, self.credentials = self.site.class_with_secrets(
            nodeTemplate=NODE_TEMPLATE, providerSpec=spec
        )
        self.pool = self.deployment(replicas)
        self.first, self.second, *_ = self.wait_running(replicas)
        return self

    def add_class(self, name, **provider_spec):
        spec = {"region": "north", "tags": {"cluster": self.site.ns}} | provider_spec
        return self.site.class_with_secrets(name, nodeTemplate=NODE_TEMPLATE, providerSpec=spec)[0]

    def left(self):
        return [len(self.vms()), len(self.nodes()), len(self.machines()), len(self.site.stand_ins())]

    def deployment(self, replicas, name=None, class_name="small", **changes):
        name = name or self.site.ns
        labels = {"name": name}
        spec = {
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}},
            "template": {
                "metadata": {"labels": labels},
                "spec": {"class": {"kind": "MachineClass", "name": class_name}, "healthTimeout": "1s"},
            },
        }
        return self.api.create(o.make(o.MCM_API, "MachineDeployment", self.site.ns, name, spec=o.merged(spec, changes)))

    def wait_running(self, count, class_name="small"):
        """Returns the Machines once there are just that many, each with its VM and Node, and nothing else is left."""

        def done():
            machines = self.machines()
            names = set(map(o.name_of, machines))
            states = [
                (phase(machine), machine["spec"]["class"]["name"], machine["metadata"].get("deletionTimestamp"))
                for machine in machines
            ]
            return states == [("Running", class_name, None)] * count and self.vms() == self.nodes() == names

        wait_for(done, 120 + 3 * count, 0.2 + count / 50)
        return self.machines()

    def sleep(self, seconds):
        """Leaves out the time for which the API server, MCM or mcm-keeper is stalled."""
        for _ in range(10 * seconds):
            time.sleep(0.09)  # and the answers take the rest of a tenth
            self.api.get(self.pool)
            http_get("127.0.0.1", self.ports["machine-controller"], "/healthz")
            if self.with_keeper:
                self.site.keeper.probe("/healthz")

    def wait_idle(self):
        """Returns when nothing has been reconciled or written for longer than MCM's retry of 5 s."""

        def activity():
            machines = self.machines()
            objects = (
                machines
                + self.api.list("machineclasses", self.site.ns)
                + list(filter(None, map(self.node_of, machines)))
            )
            return list(map(o.version_of, objects)), list(map(self.reconciles, machines)), len(self.site.writes())

        last, since, samples = None, 0, 0

        def idle():
            nonlocal last, since, samples
            if (now := activity()) != last:
                last, since, samples = now, time.monotonic(), 0
            samples += 1
            return time.monotonic() - since > 6.5 and samples > 8  # a stall is no proof of it

        wait_for(idle, 120, 0.5)
