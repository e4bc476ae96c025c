"""One process for a seed of 250 shoots. They are one API server, behind a proxy that gives each its own Nodes."""

import contextlib
import json
import re
import signal
import threading
import time
import uuid

from bench import samples
from bench.scale import full_reads, mib
from bench.stage import cpu_seconds, report, verdict
from harness import objects as o
from harness.control_plane import ControlPlane, load_crds, succeeds
from harness.incident import in_parallel
from harness.process import wait_for
from harness.proxy import FaultProxy
from harness.seed import Seed, cluster, gardener_crds

SHOOTS, PER_SHOOT, CLASSES = 250, 40, 4
IDLE_SECONDS = 310  # each watch is opened five times, and the shoots take turns to be probed
# A cloud profile lists its machine types.
PROFILE = {
    "spec": {
        "machineTypes": [
            {"name": f"m{i}.xlarge", "cpu": "4", "gpu": "0", "memory": "16Gi", "usable": True, "architecture": "amd64"}
            for i in range(600)
        ]
    }
}


class Shoots(FaultProxy):
    def rewrite(self, path):
        _, namespace, rest = path.split("/", 2)
        if not rest.startswith("api/v1/nodes?"):
            return f"/{rest}"
        from_cache = "" if "watch=" in rest else "&resourceVersion=0"  # or each list reads all shoots' from etcd
        return f"/{rest}&labelSelector=shoot%3D{namespace}{from_cache}"

    def node_lists(self):
        return sum(request.is_list_of("nodes") for request in self.requests)


def name_of(index):
    return f"shoot--project--cluster-{index}"


class Bench:
    def __init__(self, seed, target):
        self.seed, self.api, self.target, self.proxy = seed, seed.api, target, Shoots(target)
        seed.helpers.append(self.proxy)
        seed.install("mode=enforce")
        self.flags = f"--shoot-server=https://127.0.0.1:{self.proxy.port}/{{namespace}}", "--kube-api-qps=0"
        self.keeper = seed.start(*self.flags)
        self.first = seed.add_shoot(name_of(0), target)
        self.first.play_resource_manager()
        self.access = self.api.get(self.first.access)["data"]

    def arrive(self, namespace):
        self.api.apply(o.make("v1", "Namespace", None, namespace))
        self.api.apply(o.merged(cluster(namespace), {"spec": {"cloudProfile": PROFILE}}))

    def give_token(self, namespace):
        secret = o.make("v1", "Secret", namespace, "shoot-access-mcm-keeper")
        wait_for(lambda: succeeds(lambda: self.api.patch(secret, {"data": self.access})), 120, 0.2)

    def leave(self, namespace):
        self.api.delete(cluster(namespace))

    def remove_namespace(self, namespace):
        """Plays the namespace controller."""
        obj = self.api.delete(o.make("v1", "Namespace", None, namespace))
        self.api.call("PUT", f"/api/v1/namespaces/{namespace}/finalize", obj | {"spec": {}})

    def wait_watching(self, count):
        wait_for(lambda: self.keeper.metric("shoot_watch_up") == count, 300, 0.5)

    def wait_probed(self):
        """A shoot whose probe has failed has no series for it until the next try."""
        wait_for(lambda: len(self.keeper.samples("webhook_reachable")) == 4 * SHOOTS, 180, 1)

    def populate(self):
        print(f"Creating {SHOOTS} shoots with {PER_SHOOT} Machines and Nodes each")
        site = self.first
        machine = site.mcm.set_status(site.mcm.create(samples.machine(site.ns, 0)), samples.machine_status())
        node = self.target.admin.create(samples.node(0))
        self.api.purge(machine), self.target.admin.purge(node)

        def clone(stored, wanted):
            return o.merged(
                stored, {"metadata": wanted["metadata"] | {"uid": str(uuid.uuid4())}, "spec": wanted["spec"]}
            )

        def add(shoot):
            namespace = name_of(shoot)
            self.arrive(namespace)
            classes = [self.api.create(samples.machine_class(namespace, f"general-z{zone}")) for zone in range(CLASSES)]
            classes = [self.seed.wait_until(cls, o.stamp) for cls in classes]
            indices = range(shoot * PER_SHOOT, (shoot + 1) * PER_SHOOT)
            for index in indices:
                cls = classes[index % CLASSES]
                wanted = o.merged(samples.machine(namespace, index, cls), {"spec": {"class": {"name": o.name_of(cls)}}})
                self.seed.control.put_in_etcd([clone(machine, wanted)])
                self.target.put_in_etcd(
                    [clone(node, o.merged(samples.node(index), {"metadata": {"labels": {"shoot": namespace}}}))]
                )
            self.give_token(namespace)

        in_parallel(add, range(SHOOTS))
        self.wait_watching(SHOOTS)
        self.seed.settle()
        sizes = [len(json.dumps(obj)) for obj in (machine, node, PROFILE)]
        print("A Machine has {} bytes of JSON, a Node {}, a Cluster's profile {}".format(*sizes))

    def start_and_relist(self):
        self.keeper.stop()
        self.keeper = keeper = self.seed.start(*self.flags)
        self.wait_watching(SHOOTS)
        wait_for(lambda: keeper.metric("reconciles_total", controller="machine") >= SHOOTS * PER_SHOOT, 120, 0.5)
        plane, user = self.seed.control, self.seed.user
        before = full_reads(plane, user, "machines"), self.proxy.node_lists()
        keeper.popen.send_signal(signal.SIGSTOP)
        for api in (self.api, self.target.admin):  # so that no watch can go on from where it was
            api.create(o.make("v1", "Namespace", None, "later"))
        for restarted in (plane, self.target):
            restarted.server.kill()
            restarted.start_server()
            restarted.compact()
        keeper.popen.send_signal(signal.SIGCONT)
        wait_for(
            lambda: full_reads(plane, user, "machines") > before[0] and self.proxy.node_lists() >= before[1] + SHOOTS,
            300,
            2,
        )
        keeper.wait_watching(120)
        self.wait_watching(SHOOTS)
        self.wait_probed()
        self.report("Peak memory, with start-up and a relist of everything", mib(keeper, "VmHWM"), "MiB", 64)

    def report(self, measure, value, unit, limit):
        print(f"{measure}: {value:.3g} {unit}")
        report(
            f"Seed: {measure}", f"{value:.3g} {unit}", "", "", "", verdict(value <= limit, f"{limit} {unit}".strip())
        )

    def idle(self):
        print(f"Idling for {IDLE_SECONDS} s")
        before, threads = cpu_seconds(self.keeper), []
        for _ in range(IDLE_SECONDS):
            time.sleep(1)
            threads.append(self.keeper.status("Threads"))
        self.report("Threads when idle", sorted(threads)[len(threads) // 2], "", 32)
        self.report("Idle CPU", 100 * (cpu_seconds(self.keeper) - before) / IDLE_SECONDS, "%", 1)

    def recover_one(self, shoot, offset, wait=True):
        """Plays MCM: a preserved Machine is Running again. Returns how long its uncordon takes."""
        index = shoot * PER_SHOOT + offset
        machine, node = samples.machine(name_of(shoot), index), samples.node(index)
        self.first.preserve(machine, node)
        started = time.perf_counter()
        self.first.set_phase(machine, "Running")
        if wait:
            self.first.wait_until(node, lambda found: not o.is_cordoned(found), 120)
        return time.perf_counter() - started

    def wake_one(self, shoot):
        started = time.perf_counter()
        self.api.patch(o.machine_class(name_of(shoot), "general-z0"), {"providerSpec": {"machineType": "m7i.xlarge"}})
        self.first.wait_until(samples.machine(name_of(shoot), shoot * PER_SHOOT), o.wake, 120)
        return time.perf_counter() - started

    @contextlib.contextmanager
    def flood(self, shoot):
        """Reviews from eight clients, and changes of its Nodes from one, as fast as they go."""
        done, node = threading.Event(), samples.node(shoot * PER_SHOOT)
        review = json.dumps(
            o.review(o.merged(node, {"metadata": {"annotations": {o.PRESERVE: "typo"}}}), node)
        ).encode()
        context, path = self.keeper.tls_context(), self.first.path("validate")

        def repeat(action):
            while not done.is_set():
                succeeds(action)

        actions = [lambda: self.keeper.post(path, review, context)] * 8
        actions.append(lambda: [self.target.admin.patch(node, change) for change in (o.CORDON, o.UNCORDON)])
        threads = [threading.Thread(target=repeat, args=[action]) for action in actions]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            done.set()
            for thread in threads:
                thread.join()

    def hostile(self):
        """Each of the silent shoots has a Machine to uncordon and one that is deleting."""
        silent, answering = {name_of(shoot) for shoot in range(1, 51)}, threading.Event()
        self.proxy.rule = lambda request: request.path.split("/")[1] in silent and answering.wait() and "cut" or None
        self.proxy.cut([watch for watch in self.proxy.watches() if watch.current.path.split("/")[1] in silent])
        for shoot in range(1, 51):
            self.recover_one(shoot, 0, wait=False)
            self.api.delete(samples.machine(name_of(shoot), shoot * PER_SHOOT + 1))
        before, started = self.keeper.metric("admission_requests_total"), time.perf_counter()
        with self.flood(0):
            times = [(self.wake_one(shoot), self.recover_one(shoot, 1), time.sleep(1)) for shoot in range(100, 120)]
        rate = (self.keeper.metric("admission_requests_total") - before) / (time.perf_counter() - started)
        print(f"The flood had {rate:.0f} reviews a second")
        for column, name in enumerate(("wakes", "uncordons")):
            self.report(
                f"Slowest of 20 {name}, beside 50 silent shoots and a flood", max(row[column] for row in times), "s", 2
            )
        answering.set()
        self.proxy.rule = lambda request: None
        self.wait_watching(SHOOTS)
        wait_for(lambda: self.keeper.metric("actions_total", reason="PreservationStopped") >= 70, 120, 0.5)
        for shoot in range(1, 51):  # MCM's part. Left alone, each would turn stuck and add a series
            self.api.purge(samples.machine(name_of(shoot), shoot * PER_SHOOT + 1))

    def holdings(self):
        self.wait_probed()
        wait_for(lambda: self.keeper.status("Threads") <= 32, 150, 1)
        series = re.findall(r"^mcm_keeper_.*shoot_namespace", self.keeper.probe("/metrics")[1], re.MULTILINE)
        return mib(self.keeper, "VmRSS"), self.keeper.descriptors(), len(series)

    def come_and_go(self, first, count):
        for start in range(first, first + count, 50):
            names = [name_of(index) for index in range(start, start + 50)]
            in_parallel(self.arrive, names), in_parallel(self.give_token, names)
            self.wait_watching(SHOOTS + 50)
            in_parallel(self.leave, names)
            wait_for(
                lambda: len(self.api.list("secrets", fieldSelector="metadata.name=shoot-access-mcm-keeper")) == SHOOTS,
                120,
                0.5,
            )
            in_parallel(self.remove_namespace, names)

    def churn(self):
        print("Letting 1,000 shoots come and go")
        before = self.holdings()
        self.come_and_go(SHOOTS, 1000)
        after = self.holdings()
        for name, old, new, slack in zip(
            ("Memory in MiB", "Descriptors", "Series about shoots"), before, after, (1.05, 1.05, 1), strict=True
        ):
            report(
                f"Seed: {name}, after 1,000 shoots have come and gone",
                f"{new:.4g}",
                "",
                f"{old:.4g}",
                f"{new / old:.2f}x",
                verdict(new <= slack * old, f"{slack}x"),
            )


def measure(directory):
    with (
        ControlPlane(directory / "control", load_crds("sapcloud") + gardener_crds()) as plane,
        ControlPlane(directory / "shoots") as target,
        Seed(plane, directory) as seed,
    ):
        bench = Bench(seed, target)
        bench.populate()
        bench.start_and_relist()
        bench.idle()
        bench.hostile()
        bench.churn()
