"""`make demo` and `make dev`: a throwaway cluster on loopback, with mcm-keeper beside it."""

import json
import os
import shlex
import signal
import sys
import tempfile
import textwrap
import time
from pathlib import Path

from harness import incident, pools
from harness import objects as o
from harness.control_plane import ControlPlane, load_crds
from harness.orphans import guarded_pod, repointed
from harness.process import ROOT, run, wait_for
from harness.reclaims import wait_repointed
from harness.seed import Seed, gardener_crds, shoot_plane
from harness.site import Site

STAMPS = (
    r"custom-columns=NAME:.metadata.name,GENERATION:.metadata.generation,"
    r"CLASS-GENERATION:.metadata.annotations.mcm-keeper/class-generation"
)
CLASSES = "custom-columns=NAME:.metadata.name,CLASS:.spec.class.name"
CORDONS = "custom-columns=NAME:.metadata.name,CORDONED:.spec.unschedulable"
FINALIZERS = "custom-columns=KIND:.kind,NAME:.metadata.name,FINALIZERS:.metadata.finalizers"


def heading(text):
    print(f"\n\033[1m== {text}\033[0m" if sys.stdout.isatty() else f"\n== {text}")


def say(text):
    print(textwrap.fill(text, 100, initial_indent="# ", subsequent_indent="# "))


class Demo:
    def __init__(self, site):
        self.site = site
        (site.dir / "bin").mkdir()
        (site.dir / "bin/kubectl-mcm_keeper").symlink_to(site.binary)
        self.path = f"{site.dir / 'bin'}:{ROOT / 'build/tools'}"
        self.env = os.environ | {
            "PATH": f"{self.path}:{os.environ['PATH']}",
            "KUBECONFIG": str(site.control.kubeconfig),
            "KUBECACHEDIR": str(site.dir / "cache"),
        }

    def kubectl(self, *arguments, fails=False):
        print(f"$ kubectl {shlex.join(arguments)}")
        result = run("kubectl", *arguments, env=self.env, cwd=self.site.dir, check=False)
        print(textwrap.indent(result.stderr + result.stdout, "  "), end="")
        assert (result.returncode != 0) == fails

    def populate(self):
        self.site.class_with_secrets()
        self.machines, self.nodes = zip(*(self.site.machine_with_node(f"worker-{i}") for i in (1, 2)), strict=True)

    def pool_in_trouble(self):
        heading("1. A pool in trouble, its cause and its cure")
        say("Playing MCM: the pool web is rolled to a new image. Its Nodes never join, so MCM replaces them.")
        site, template = self.site, {"capacity": dict.fromkeys(("cpu", "gpu", "memory"), "1"), "instanceType": "m"}
        for name, image in (("web-v1", "linux-1592.4"), ("web-v2", "linux-1877.0")):
            site.machine_class(
                name, providerSpec={"image": image}, nodeTemplate=template | {"region": "eu-1", "zone": "eu-1a"}
            )
        objects = pools.store(site, pools.failing_rollout(site.ns))
        deployment, _, new, *_, joining = objects
        self.kubectl("mcm-keeper", "status")
        self.kubectl("mcm-keeper", "explain", "machinedeployment/web")
        self.kubectl(*shlex.split(pools.explain_pool(site, deployment)["commands"][0]["run"])[1:])
        say("Playing MCM: it deletes the new Machine, and scales its set to 0.")
        site.finish_deletion(joining), site.api.delete(joining), site.mcm.patch(new, {"spec": {"replicas": 0}})
        site.mcm.set_status(deployment, {"observedGeneration": 2})
        self.kubectl("mcm-keeper", "status")
        for obj in objects[:-1]:
            if obj["kind"] == "Machine":
                site.finish_deletion(obj)
            site.api.delete(obj)
        for name in ("web-v1", "web-v2"):
            site.api.delete(o.machine_class(site.ns, name))

    def class_edit(self):
        heading("2. Editing a MachineClass reconciles its Machines")
        say("MCM reconciles a Machine when its GENERATION moves.")
        self.kubectl("get", "machines", "-o", STAMPS)
        self.kubectl("patch", "machineclass", "small", "--type=merge", "-p", '{"providerSpec":{"size":"large"}}')
        for machine in self.machines:
            self.site.wait_until(machine, o.wake)
        self.kubectl("get", "machines", "-o", STAMPS)

    def annotation(self):
        heading("3. One annotation reconciles a Machine")
        self.kubectl("annotate", "machine", "worker-1", "gardener.cloud/operation=reconcile")
        self.kubectl("get", "machines", "-o", STAMPS)

    def typo(self):
        heading("4. A mistyped preserve value is refused")
        self.kubectl("annotate", "machine", "worker-1", f"{o.PRESERVE}=When_Failed", fails=True)
        self.kubectl("annotate", "machine", "worker-1", f"{o.PRESERVE}=when-failed")

    def cordons(self):
        heading("5. Your cordon stays; MCM's own is lifted when preservation stops")
        self.kubectl("cordon", o.name_of(self.nodes[1]))
        say("Playing MCM: it tries to lift your cordon.")
        self.kubectl(
            "--as",
            "system:serviceaccount:default:machine-controller-manager",
            "--as-group",
            "system:masters",
            "uncordon",
            o.name_of(self.nodes[1]),
        )
        say("Playing MCM: worker-1 fails, and MCM preserves it and cordons its Node.")
        self.site.preserve(self.machines[0], self.nodes[0])
        self.kubectl("get", "nodes", "-o", CORDONS)
        self.kubectl("mcm-keeper", "status")
        say("Playing MCM: worker-1 is Running again.")
        self.site.set_phase(self.machines[0], "Running")
        self.site.wait_until(self.machines[0], lambda machine: not o.expiry(machine))
        self.kubectl("get", "nodes", "-o", CORDONS)

    def stand_in(self):
        heading("6a. A Machine whose class is gone gets a stand-in")
        self.kubectl("delete", "machineclass/small", "secret/small-user-data")
        self.kubectl("delete", "machine", "worker-1", "--wait=false")
        self.site.wait_state(self.machines[0], "StandInInUse")
        self.kubectl("get", "machines", "-o", CLASSES)
        self.kubectl("get", "machineclasses,secrets", "-l", "mcm-keeper/stand-in", "-o", "name")
        say("Playing MCM: with the stand-in it deletes the VM and the Node, and removes its finalizer.")
        self.site.finish_deletion(self.machines[0])
        wait_for(lambda: not self.site.stand_ins())
        self.kubectl("get", "machineclasses,secrets", "-l", "mcm-keeper/stand-in")

    def release(self):
        heading("6b. Without credentials, the last resort is a release, and the VM is reclaimed later")
        self.site.pod(self.nodes[1], "shop")
        self.kubectl("delete", "secret", "small-credentials")
        self.kubectl("delete", "machine", "worker-2", "--wait=false")
        self.site.wait_state(self.machines[1], "GracePeriod")
        self.kubectl("mcm-keeper", "explain", "worker-2")
        say("An operator need not wait for that.")
        self.kubectl("annotate", "machine", "worker-2", "mcm-keeper/release=now")
        self.site.wait_gone(self.machines[1])
        self.kubectl("get", "machines,nodes,pods")
        self.kubectl("mcm-keeper", "status")
        self.kubectl("mcm-keeper", "explain", "worker-2")
        say("The credentials come back. After a release of its own, mcm-keeper would now reclaim the VM by itself.")
        self.kubectl("create", "secret", "generic", "small-credentials", "--from-literal=key=again")
        self.kubectl("mcm-keeper", "records")
        self.kubectl("mcm-keeper", "reclaim", "worker-2", "--wait=false")
        (reclaim,) = wait_repointed(self.site)
        self.kubectl("get", "machines", "-o", CLASSES)
        say("Playing MCM: with the stand-in it deletes the VM, and removes its finalizer.")
        self.site.finish_deletion(reclaim)
        self.site.wait_event(reclaim, "Reclaimed")
        wait_for(lambda: not self.site.stand_ins())
        self.kubectl("get", "events", "--field-selector=reason=Reclaimed", "-o", "custom-columns=MESSAGE:.message")
        self.kubectl("mcm-keeper", "records")

    def pool(self):
        heading("6c. A whole pool that has lost its class recovers")
        machines = incident.pool(self.site, 100)[1]
        self.kubectl("delete", "machineclass/pool", "secret/pool-user-data")
        say("Playing MCM: its MachineSet is scaled to 0, which deletes all 100 Machines.")
        started = time.monotonic()
        incident.in_parallel(self.site.api.delete, machines)
        for machine in machines:
            repointed(self.site, machine, 120)
        say(f"After {time.monotonic() - started:.0f} s, all of them point at one stand-in.")
        self.kubectl("get", "machines", "pool-0", "pool-99", "-o", CLASSES)
        say("Playing MCM: with the stand-in it deletes each VM and Node, and removes its finalizer.")
        incident.in_parallel(self.site.finish_deletion, machines)
        wait_for(lambda: not self.site.stand_ins())
        self.kubectl("get", "machines,nodes,machineclasses")

    def stuck(self):
        heading("7. No Machine is stuck without a stated reason")
        say("Playing MCM: a budget blocks one drain, one deletion fails, one VM cannot be created, one Node is dead.")
        site = self.site
        site.class_with_secrets("large")
        draining, node = site.machine_with_node("db-1", "large")
        guarded_pod(site, node)
        failing, dead = (site.machine_with_node(name, "large")[0] for name in ("web-1", "web-2"))
        for machine, minutes in ((draining, 47), (failing, 190)):
            site.api.delete(machine)
            site.control.backdate(machine, creationTimestamp=9 * 86400, deletionTimestamp=60 * minutes)
        site.control.backdate(dead, creationTimestamp=9 * 86400)
        site.play(draining, "Terminating", "Delete", description="Initiate node drain", ago=47 * 60)
        site.play(failing, "Terminating", "Delete", "Failed", "VM deletion failed due to - deletion protection is on")
        site.play(dead, "Unknown", "HealthCheck", ago=26 * 60)
        new = site.machine("web-3", "large", spec={"providerID": None})
        site.play(new, "CrashLoopBackOff", "Create", "Failed", "Cloud provider message - quota exceeded")
        self.kubectl("mcm-keeper", "status")
        self.kubectl("mcm-keeper", "explain", "db-1")
        self.kubectl("mcm-keeper", "check")

    def topology(self):
        heading("8. Cluster API topology objects get their finalizer at once")
        say("Playing Cluster API: a paused Cluster with a MachineDeployment and a MachineSet.")
        self.site.api.create(o.topology_cluster("default", spec={"paused": True}))
        members = [
            self.site.api.create(o.topology_member(kind, "default", "md-0"))
            for kind in ("MachineSet", "MachineDeployment")
        ]
        show = "get", "machinedeployments.cluster.x-k8s.io,machinesets.cluster.x-k8s.io", "-o", FINALIZERS
        self.kubectl(*show)
        self.kubectl("patch", "cluster", "alpha", "--type=merge", "-p", json.dumps({"spec": {"paused": False}}))
        for member in members:
            self.site.wait_until(member, o.finalizers)
        self.kubectl(*show)

    def seed(self):
        heading("9. One process serves a whole Gardener seed")
        say("This cluster is now the seed. Starting an API server for each of two shoots, and `serve --seed`.")
        plane, directory = self.site.control, self.site.dir / "seed"
        self.site.keeper.stop()
        plane.install_crds(gardener_crds())
        with shoot_plane(directory / "a") as a, shoot_plane(directory / "b") as b, Seed(plane, directory) as seed:
            seed.install().start("--log-level=info")
            say("Playing gardenlet: each shoot gets a namespace and a Cluster. The extension starts by observing.")
            shoots = [seed.add_shoot("shoot-a", a), seed.add_shoot("shoot-b", b)]
            self.kubectl("label", "namespace", "shoot-a", "mcm-keeper/mode=enforce")
            wait_for(lambda: shoots[0].api.get(shoots[0].objects) and "patch" in str(shoots[0].wanted_objects()))
            say("Playing gardener-resource-manager: it applies our ManagedResources, and fills in the tokens.")
            for shoot in shoots:
                shoot.play_resource_manager()
            self.kubectl("get", "managedresources", "-A")
            self.twins(shoots)

    def twins(self, shoots):
        say("Each shoot has a Node named worker-1. Only the first shoot is enforced, so only its typo is refused.")
        shoots[0].wait_served()
        for shoot in shoots:
            shoot.add(shoot.nodes, o.make("v1", "Node", None, "worker-1"))
            kubeconfig = shoot.target.kubeconfig.rename(self.site.dir / f"{shoot.ns}.kubeconfig")
            typo = "annotate", "node", "worker-1", f"{o.PRESERVE}=Now"
            self.kubectl(f"--kubeconfig={kubeconfig.name}", *typo, fails=shoot is shoots[0])
        wait_for(lambda: shoots[1].metric("shoot_watch_up"))
        say("The one process has these series:")
        for line in sorted(shoots[0].keeper.probe("/metrics")[1].splitlines()):
            if line.startswith("mcm_keeper_shoot_"):
                print(f"  {line}")

    def walk_through(self):
        for scene in (
            self.pool_in_trouble,
            self.class_edit,
            self.annotation,
            self.typo,
            self.cordons,
            self.stand_in,
            self.release,
            self.pool,
            self.stuck,
            self.topology,
            self.seed,
        ):
            scene()
        print("\nThat is all. `make dev` leaves a cluster up for you to try.")

    def stay_up(self):
        print(f"\n  export KUBECONFIG={self.site.control.kubeconfig}\n  export PATH={self.path}:$PATH")
        print(f"  kubectl get machines\n  kubectl mcm-keeper status\n  tail -f {self.site.keeper.log_path}")
        print("\nCtrl-C stops the cluster and removes it.", flush=True)
        signal.pause()


def allow_topology(document):
    """What the chart adds for controllers={machine,topology}."""
    if document["kind"] == "Role":
        resources = ["clusters", "machinesets", "machinedeployments"]
        document["rules"].append(
            {"apiGroups": ["cluster.x-k8s.io"], "resources": resources, "verbs": ["get", "list", "watch", "patch"]}
        )


def interrupt(*_):
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # a second Ctrl-C must not cut the clean-up short
    raise KeyboardInterrupt


def main():
    say(
        "Starting etcd, kube-apiserver and mcm-keeper on loopback. No MCM runs here: this script creates the "
        "Machines and Nodes, renews MCM's Leases, and says 'Playing MCM' wherever else it writes in MCM's part."
    )
    with (
        tempfile.TemporaryDirectory(prefix="mcm-keeper-demo-") as directory,
        ControlPlane(Path(directory), load_crds()) as plane,
        Site(plane, "default", Path(directory)) as site,
    ):
        site.install(edit=allow_topology).lead("--controllers=machine,topology", "--log-level=info")
        site.start_mcm(lease_duration=15, with_manager=True)
        demo = Demo(site)
        demo.populate()
        demo.stay_up() if "--dev" in sys.argv else demo.walk_through()


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, interrupt)
    try:
        main()
    except KeyboardInterrupt:
        print("\nStopped and cleaned up.")
