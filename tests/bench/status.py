"""`status` for one shoot and for a whole seed, against `kubectl get machines`."""

import json
import threading
import time
from collections import Counter

from bench import samples
from bench.incident import seconds
from bench.stage import ratio, report, spread, verdict
from harness import incident
from harness import objects as o
from harness.control_plane import ControlPlane, load_crds
from harness.incident import LIKE_MCM, in_parallel
from harness.keeper import cli
from harness.process import wait_for
from harness.site import Site

SHOOTS, PER_SHOOT, STOPPED, IN_ONE = 250, 40, 50, 100


class ManyMcms(threading.Thread):
    """Renews both Leases of each namespace every 2 s."""

    def __init__(self, site, namespaces):
        super().__init__(daemon=True)
        site.start_mcm(**LIKE_MCM, namespaces=namespaces, with_manager=True)
        site.stop_mcm()
        self.plane, self.stopped = site.control, threading.Event()
        self.leases = [
            o.merged(site.api.get(lease), {"metadata": {"resourceVersion": None}}) for lease in site.heartbeat.leases
        ]

    def run(self):
        while True:
            for lease in self.leases:
                lease["spec"]["renewTime"] = o.timestamp(form="%Y-%m-%dT%H:%M:%S.%fZ")
                lease["metadata"]["managedFields"][0]["time"] = o.timestamp()
            self.plane.put_leases_in_etcd(self.leases)
            if self.stopped.wait(2):
                return


def populate(site, namespaces, per_shoot):
    """Two pools in each, whose Machines are all Running. Returns those."""
    stored = site.mcm.set_status(site.mcm.create(samples.machine(namespaces[0], 0)), samples.machine_status())
    site.api.purge(stored)

    def add(ns):
        for name in ("cloudprovider", "general-z0", "general-z1"):
            site.api.create(o.make("v1", "Secret", ns, name))
        classes = [site.api.create(samples.machine_class(ns, f"general-z{zone}")) for zone in (0, 1)]
        wanted = [
            o.merged(samples.machine(ns, i), {"spec": {"class": {"name": o.name_of(classes[i % 2])}}})
            for i in range(per_shoot)
        ]
        machines = [samples.clone(stored, samples.in_pool(machine, i)) for i, machine in enumerate(wanted)]
        site.control.put_in_etcd([*samples.pools(ns, per_shoot), *machines])
        return machines

    return in_parallel(add, namespaces)


def operator_of(site):
    """A user whose requests are in the audit log, and its kubeconfig."""
    site.api.create(o.make("v1", "ServiceAccount", site.ns, "operator"))
    user = f"system:serviceaccount:{site.ns}:operator"
    site.control.kubectl("create", "clusterrolebinding", "operator", "--clusterrole=cluster-admin", f"--user={user}")
    return user, site.control.write_kubeconfig(
        site.dir / "operator", {"token": site.control.token_for(site.ns, "operator")}
    )


def compare(site, title, scope, check, rounds):
    user, config = operator_of(site)

    def status():
        check(json.loads(cli("status", *scope, "-o", "json", "--kubeconfig", config).stdout))

    def kubectl():
        site.control.kubectl("get", "machines", *scope)

    kubectl()  # fills its cache of discovery
    theirs, ours = zip(*((seconds(kubectl), seconds(status)) for _ in range(rounds)), strict=True)
    time.sleep(1)
    sent = Counter(entry["objectRef"]["resource"] for entry in site.control.audit(user))
    times = ratio(ours, theirs)
    report(
        title,
        spread(ours, "s", 2),
        baseline=spread(theirs, "s", 2),
        result=f"{times:.2f}x",
        target=verdict(times <= 1, "1x"),
    )
    report("Its requests", f"{sent.total() / rounds:.0f}", result=f"{sent['leases'] / rounds:.0f} for Leases")


def measure_shoot(directory):
    def check(found):
        assert not any(found.values()), found

    with ControlPlane(directory, load_crds("sapcloud")) as plane, Site(plane, "shoot", directory) as site:
        populate(site, [site.ns], IN_ONE)
        in_parallel(lambda i: site.nodes.create(samples.node(i)), range(IN_ONE))
        site.install().lead("--log-level=warn")
        site.start_mcm(**LIKE_MCM, with_manager=True)
        site.settle()
        compare(site, f"status, {IN_ONE} Machines and their Nodes", ["-n", site.ns], check, 15)


def measure_seed(directory):
    def check(found):
        assert Counter(machine["reason"] for machine in found["machines"]) == {"MCMDown": STOPPED}
        assert Counter(pool["reason"] for pool in found["pools"]) == {"ManagerDown": 2 * STOPPED}

    with ControlPlane(directory, load_crds("sapcloud")) as plane, Site(plane, "seed", directory) as site:
        _, namespaces = incident.seed_site(site, SHOOTS)
        for api, obj in site.litter:
            if "webhooks" in obj:
                api.delete(obj)
        print(f"Creating {SHOOTS * PER_SHOOT} Machines in {SHOOTS} namespaces")
        for machines in populate(site, namespaces, PER_SHOOT)[:STOPPED]:
            site.api.delete(machines[0])
        ManyMcms(site, namespaces[:STOPPED])
        living = ManyMcms(site, namespaces[STOPPED:])
        living.start()
        site.launch("--all-namespaces", "--leader-elect", "--mode=observe", "--log-level=warn").wait_watching(180)
        wait_for(lambda: site.keeper.metric("stuck_machines", reason="MCMDown") == STOPPED, 120, 2)
        title = f"status -A, {SHOOTS * PER_SHOOT:,} Machines, {STOPPED} of {SHOOTS} MCMs stopped"
        compare(site, title, ["-A"], check, 3)
        living.stopped.set()
        living.join()


def measure(directory):
    for name, part in (("shoot", measure_shoot), ("seed", measure_seed)):
        (directory / name).mkdir(parents=True)
        part(directory / name)
