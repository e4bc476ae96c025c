"""One process for a seed of 250 shoots. They are one API server, behind a proxy that gives each its own Nodes."""

import contextlib
import functools
import json
import multiprocessing
import re
import signal
import threading
import time

from bench import peers, samples
from bench.scale import footprint, full_reads, mib, report_growth
from bench.stage import cpu_seconds, report, verdict
from harness import objects as o
from harness.control_plane import ControlPlane, load_crds, succeeds
from harness.crowd import with_nodes
from harness.incident import in_parallel
from harness.keeper import cli
from harness.process import free_port, wait_for
from harness.proxy import FaultProxy, status
from harness.seed import Seed, cluster, gardener_crds
from harness.site.inspecting import JOURNAL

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

    def remember_node_lists(self):
        """The server filters all shoots' Nodes for each list, a cost that grows with the square and that a seed does
        not have. So from here on each list is asked of it once."""

        @functools.cache
        def answer(path):
            return 200, json.dumps(self.plane.admin.call("GET", self.rewrite(path))).encode()

        self.rule = lambda request: answer(request.path) if request.is_list_of("nodes") else None

    def node_lists(self):
        return sum(request.is_list_of("nodes") or "sendInitialEvents=true" in request.path for request in self.requests)


class LargeSeed(Seed):
    def is_idle(self, but=()):
        """With so many shoots, a probe is always due soon. So this asks only for the Machines and an empty queue."""

        def report():
            return json.loads(self.keeper.probe("/debug/activity")[1])

        return self.has_caught_up("machines", report()["watches"]["machines"]) and not report()["busy"]


def name_of(index):
    return f"shoot--project--cluster-{index}"


class Bench:
    def __init__(self, seed, target, per_shoot):
        self.per_shoot, self.count, self.machines = per_shoot, 0, []
        self.seed, self.api, self.target, self.proxy = seed, seed.api, target, Shoots(target)
        seed.helpers.append(self.proxy)
        seed.install("mode=enforce")
        self.flags = f"--shoot-server=https://127.0.0.1:{self.proxy.port}/{{namespace}}", "--kube-api-qps=0"
        self.keeper = seed.start(*self.flags)
        self.first = seed.add_shoot(name_of(0), target)
        self.first.play_resource_manager()
        self.access = self.api.get(self.first.access)["data"]
        self.machine = seed.mcm.set_status(seed.mcm.create(samples.machine(self.first.ns, 0)), samples.machine_status())
        self.node = target.admin.create(samples.node(0))
        self.api.purge(self.machine), target.admin.purge(self.node)
        sizes = [len(json.dumps(obj)) for obj in (self.machine, self.node, PROFILE)]
        print("A Machine has {} bytes of JSON, a Node {}, a Cluster's profile {}".format(*sizes))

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
        """A scrape looks at every Machine. At a fixed interval, the scrapes of a start would grow with the square."""
        wait_for(lambda: self.keeper.metric("shoot_watch_up") == count, 300, count / 250)

    def wait_probed(self):
        """A shoot whose probe has failed has no series for it until the next try."""
        wait_for(lambda: len(self.keeper.samples("webhook_reachable")) == 4 * self.count, 180, self.count / 250)

    def grow_to(self, count):
        print(f"Creating shoots up to {count}, with {self.per_shoot} Machines and Nodes each")

        def add(shoot):
            namespace = name_of(shoot)
            self.arrive(namespace)
            classes = [self.api.create(samples.machine_class(namespace, f"general-z{zone}")) for zone in range(CLASSES)]
            classes = [self.seed.wait_until(cls, o.stamp) for cls in classes]
            for index in range(shoot * self.per_shoot, (shoot + 1) * self.per_shoot):
                cls = classes[index % 2]
                wanted = o.merged(samples.machine(namespace, index, cls), {"spec": {"class": {"name": o.name_of(cls)}}})
                self.seed.control.put_in_etcd([samples.clone(self.machine, samples.in_pool(wanted, index))])
                self.machines.append(wanted)
                self.target.put_in_etcd(
                    [
                        samples.clone(
                            self.node, o.merged(samples.node(index), {"metadata": {"labels": {"shoot": namespace}}})
                        )
                    ]
                )
            self.seed.control.put_in_etcd(samples.pools(namespace, self.per_shoot))
            self.give_token(namespace)

        in_parallel(add, range(self.count, count))
        self.count = count
        self.wait_watching(count)
        self.seed.settle()
        self.keeper.stop()

    def start(self):
        self.keeper = self.seed.start(*self.flags)
        self.wait_watching(self.count)
        return self.keeper

    def footprint(self):
        """A shoot's first probe is due after 15 s, so only a long start would include it by itself."""
        self.proxy.remember_node_lists()
        self.start().stop()
        measured = footprint(self.seed, self.start, self.machines, self.wait_probed)
        self.proxy.rule = lambda request: None
        return measured

    def make_it_relist(self, process, user):
        plane = self.seed.control
        before = full_reads(plane, user, "machines"), self.proxy.node_lists()
        process.popen.send_signal(signal.SIGSTOP)
        for api in (self.api, self.target.admin):  # so that no watch can go on from where it was
            api.create(o.make("v1", "Namespace", None, f"later-{next(self.seed.serial)}"))
        for restarted in (plane, self.target):
            restarted.server.kill()
            restarted.start_server()
            restarted.compact()
        process.popen.send_signal(signal.SIGCONT)
        wait_for(
            lambda: full_reads(plane, user, "machines") > before[0] and self.proxy.node_lists() >= before[1] + SHOOTS,
            300,
            2,
        )

    def peak_of_tuned_peer(self):
        seed, certs = self.seed, self.seed.dir / "peer-certs"
        cli("certs", f"--cert-dir={certs}", "--host=127.0.0.1")
        peer = peers.start(seed, "tuned", certs, self.flags[0], memory_limit=peers.SEED_MEMORY_LIMIT)
        watching = f"Watching {SHOOTS * PER_SHOOT} Nodes in {SHOOTS} shoots"
        wait_for(lambda: peer.check_running() or watching in peer.log, 300, 1)
        self.make_it_relist(peer, peers.user_of(seed, "tuned"))
        time.sleep(30)
        peak = mib(peer, "VmHWM")
        print(f"The tuned peer has used {cpu_seconds(peer):.0f} s of CPU, and peaked at {peak:.0f} MiB")
        peer.kill()
        return peak

    def peak_with_relist(self):
        """Returns ours, and how many times that the tuned peer needs."""
        tuned = self.peak_of_tuned_peer()
        self.proxy.handshakes.clear()
        keeper = self.start()
        self.wait_probed()
        self.report("Full TLS handshakes for each shoot at a start", self.proxy.handshakes["full"] / SHOOTS, "", 1)
        wait_for(lambda: keeper.metric("reconciles_total", controller="machine") >= SHOOTS * PER_SHOOT, 120, 0.5)
        self.make_it_relist(keeper, self.seed.user)
        keeper.wait_watching(120)
        self.wait_watching(SHOOTS)
        self.wait_probed()
        ours = mib(keeper, "VmHWM")
        report(
            "Seed: Peak memory, with start-up and a relist of everything",
            f"{ours:.1f} MiB",
            f"{tuned:.0f} MiB",
            result=f"{tuned / ours:.1f}x less",
            target=f"{verdict(ours <= 64, '64 MiB')}; {verdict(tuned / ours >= 5, '5x')}",
        )
        return ours, tuned / ours

    def report(self, measure, value, unit, limit):
        print(f"{measure}: {value:.3g} {unit}")
        report(f"Seed: {measure}", f"{value:.3g} {unit}", target=verdict(value <= limit, f"{limit} {unit}".strip()))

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
        """Reviews from eight clients, and changes of its Nodes from one, as fast as they go. They have a process of
        their own, or they would take the interpreter from the shoots' proxy."""
        node = samples.node(shoot * PER_SHOOT)
        review = json.dumps(
            o.review(o.merged(node, {"metadata": {"annotations": {o.PRESERVE: "typo"}}}), node)
        ).encode()
        context, path = self.keeper.tls_context(), self.first.path("validate")
        actions = [lambda: self.keeper.post(path, review, context)] * 8
        actions.append(lambda: [self.target.admin.patch(node, change) for change in (o.CORDON, o.UNCORDON)])

        def repeat(action, end):
            while time.monotonic() < end:
                succeeds(action)

        def run():
            for action in actions:
                threading.Thread(target=repeat, args=[action, time.monotonic() + 600]).start()

        process = multiprocessing.get_context("fork").Process(target=run, daemon=True)
        process.start()
        try:
            yield
        finally:
            process.kill()
            process.join()

    def beside(self, kind, rule, turn):
        """Each of 50 shoots turns like that at once, with a Machine to uncordon and one that is deleting."""
        names = {name_of(shoot) for shoot in range(1, 51)}
        stopped = self.keeper.metric("actions_total", reason="PreservationStopped")
        self.proxy.rule = lambda request: rule(request) if request.path.split("/")[1] in names else None

        def cut_watches():
            self.proxy.cut([watch for watch in self.proxy.watches() if watch.current.path.split("/")[1] in names])

        if kind in ("silent", "greedy"):  # the others keep theirs, so that nothing warns the workers
            cut_watches()
        deleting = [samples.machine(name_of(shoot), shoot * PER_SHOOT + 2 * turn + 1) for shoot in range(1, 51)]
        in_parallel(lambda shoot: self.recover_one(shoot, 2 * turn, wait=False), range(1, 51))
        in_parallel(self.api.delete, deleting)
        healthy = range(100 + 10 * turn, 110 + 10 * turn)
        with self.flood(0):
            times = [(self.wake_one(shoot), self.recover_one(shoot, 1), time.sleep(1)) for shoot in healthy]
        for column, name in enumerate(("wakes", "uncordons")):
            self.report(f"Slowest of 10 {name}, beside 50 {kind} shoots", max(row[column] for row in times), "s", 2)
        self.proxy.rule = lambda request: None
        cut_watches()
        wait_for(lambda: self.keeper.metric("actions_total", reason="PreservationStopped") >= stopped + 60, 300, 1)
        self.wait_watching(SHOOTS)
        for machine in deleting:  # left alone, each would turn stuck and add a series
            self.finish_deletion(machine)

    def finish_deletion(self, machine):
        """Plays MCM."""
        done = {"type": "Delete", "description": "Initiate machine object finalizer removal"}
        self.api.set_status(machine, {"lastOperation": done}), self.api.purge(machine)

    def hostile(self):
        fat = with_nodes(20, 195_000)
        rules = {
            "silent": lambda _: time.sleep(15) or "cut",
            "slow": lambda _: time.sleep(3),
            "overloaded": lambda _: (429, json.dumps(status(429)).encode(), [("Retry-After", 32)]),
            "greedy": lambda request: fat(request) if request.is_watch or request.is_list_of("nodes") else 500,
        }
        for turn, (kind, rule) in enumerate(rules.items()):
            self.beside(kind, rule, turn)

    def failover(self):
        """The follower has no webhook to serve, so it gets another port."""
        follower = self.seed.launch(*self.flags, port=free_port()).wait_ready().wait_watching(120)
        time.sleep(5)
        self.keeper.kill()
        started, self.keeper = time.perf_counter(), follower
        wait_for(lambda: follower.metric("leader"), 60, 0.2)
        self.wait_watching(SHOOTS)
        wait_for(lambda: follower.metric("reconciles_total", controller="machine") >= len(self.machines) - 200, 60, 0.2)
        self.report("From the leader's kill until all shoots are served", time.perf_counter() - started, "s", 15 + 5)

    def busy_journals(self):
        """Each shoot has a full journal, and all lose a Machine at once."""
        entry = {"type": "machine", "time": o.timestamp(), "error": "e" * 400}
        lines = "".join(json.dumps(entry | {"name": f"m-{i:03}", "uid": f"{i:03}"}) + "\n" for i in range(520))
        lost = [samples.machine(name_of(shoot), (shoot + 1) * PER_SHOOT - 1) for shoot in range(SHOOTS)]

        def journal_of(machine):
            namespace = machine["metadata"]["namespace"]
            return o.make("v1", "ConfigMap", namespace, JOURNAL + namespace)

        def fill(machine):
            self.api.purge(journal_of(machine))
            self.api.create(journal_of(machine) | {"data": {"format": "1", "entries": lines}})

        self.keeper.stop(), self.start(), self.wait_probed()  # so that no earlier case counts towards the peak
        in_parallel(fill, lost), in_parallel(self.finish_deletion, lost)
        for machine in lost:
            last = f'"name":"{o.name_of(machine)}"'
            self.first.wait_until(journal_of(machine), lambda found, last=last: last in found["data"]["entries"], 300)
        self.report("Peak memory, when all shoots add to a full journal", mib(self.keeper, "VmHWM"), "MiB", 64)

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
                baseline=f"{old:.4g}",
                result=f"{new / old:.2f}x",
                target=verdict(new <= slack * old, f"{slack}x"),
            )


@contextlib.contextmanager
def new_bench(directory, per_shoot):
    with (
        ControlPlane(directory / "control", load_crds("sapcloud") + gardener_crds()) as plane,
        ControlPlane(directory / "shoots") as target,
        LargeSeed(plane, directory) as seed,
    ):
        yield Bench(seed, target, per_shoot)


def measure(directory):
    with new_bench(directory, PER_SHOOT) as bench:
        bench.grow_to(SHOOTS)
        memory = bench.peak_with_relist()
        bench.idle()
        bench.churn()
        bench.hostile()
        bench.failover()
        bench.busy_journals()
    return memory


def measure_growth(directory):
    """The shoots are small, so that one API server holds a thousand."""
    with new_bench(directory, per_shoot=10) as bench:
        bench.grow_to(SHOOTS)
        small = bench.footprint()
        bench.start()
        bench.grow_to(4 * SHOOTS)
        report_growth("1,000 shoots against 250", 4, small, bench.footprint(), cpu_factor=4.2)
