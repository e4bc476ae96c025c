"""`status -A` on a whole seed, against `kubectl get machines -A`."""

import json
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

SHOOTS, MACHINES, STOPPED, ROUNDS, LEASE_WAIT = 250, 10_000, 50, 3, 5


def populate(site, namespaces):
    """Each stopped MCM has a Machine that is deleting."""

    def add_class(ns):
        site.api.create(o.make("v1", "Secret", ns, "cloudprovider"))
        reference = {"name": "cloudprovider", "namespace": ns}
        site.api.create(o.machine_class(ns, secretRef=reference, credentialsSecretRef=reference))

    def add_machine(index):
        machine = site.mcm.create(samples.machine(namespaces[index % SHOOTS], index))
        site.mcm.set_status(machine, samples.machine_status())
        if index < STOPPED:
            site.api.delete(machine)

    print(f"Creating {MACHINES} Machines in {SHOOTS} namespaces")
    in_parallel(add_class, namespaces)
    in_parallel(add_machine, range(MACHINES))
    site.start_mcm(**LIKE_MCM, namespaces=namespaces[:STOPPED])
    site.stop_mcm()
    site.start_mcm(**LIKE_MCM, namespaces=namespaces[STOPPED:])


def measure(directory):
    directory.mkdir()
    with ControlPlane(directory, load_crds("sapcloud")) as plane, Site(plane, "seed", directory) as site:
        _, namespaces = incident.seed_site(site, SHOOTS)
        for api, obj in site.litter:
            if "webhooks" in obj:
                api.delete(obj)
        populate(site, namespaces)
        site.launch("--all-namespaces", "--leader-elect", "--mode=observe", "--log-level=warn").wait_watching(180)
        wait_for(lambda: site.keeper.metric("stuck_machines", reason="MCMDown") == STOPPED, 120, 2)

        site.api.create(o.make("v1", "ServiceAccount", site.ns, "operator"))
        user = f"system:serviceaccount:{site.ns}:operator"
        plane.kubectl("create", "clusterrolebinding", "operator", "--clusterrole=cluster-admin", f"--user={user}")
        config = plane.write_kubeconfig(directory / "operator", {"token": plane.token_for(site.ns, "operator")})

        def status():
            listed = json.loads(cli("status", "-A", "-o", "json", "--kubeconfig", config).stdout)["machines"]
            assert Counter(found["reason"] for found in listed) == {"MCMDown": STOPPED}

        ours, theirs = [], []
        for _ in range(ROUNDS):
            theirs.append(seconds(lambda: plane.kubectl("get", "machines", "-A")))
            ours.append(seconds(status))
        time.sleep(1)
        sent = Counter(entry["objectRef"]["resource"] for entry in plane.audit(user))
    times = ratio([took - LEASE_WAIT for took in ours], theirs)
    report(
        f"status -A, {MACHINES:,} Machines, {STOPPED} of {SHOOTS} MCMs stopped",
        spread(ours, "s", 1),
        baseline=spread(theirs, "s", 1),
        result=f"{times:.2f}x, and the 5 s wait",
        target=verdict(times <= 2, "2x"),
    )
    report("Its requests", f"{sent.total() / ROUNDS:.0f}", result=f"{sent['leases'] / ROUNDS:.0f} for Leases")
