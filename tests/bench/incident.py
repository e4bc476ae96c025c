"""Incidents at the default flags, each in a namespace or a cluster of its own."""

import contextlib
import itertools
import time

from bench.stage import report, verdict
from harness import floods, incident
from harness import objects as o
from harness.control_plane import ControlPlane, load_crds
from harness.incident import LIKE_MCM, Bystanders, in_parallel, repointed_count
from harness.orphans import NOW
from harness.process import wait_for
from harness.site import Site

GRACE = 600
FLAGS = ("--leader-elect", "--log-level=info")


def requests(site):
    """From the audit log: all but watches and the renewals of our own Lease."""
    entries = (e for e in site.requests() if e["verb"] != "watch")
    return [e for e in entries if (e["objectRef"]["resource"], e["objectRef"].get("name")) != ("leases", "mcm-keeper")]


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def row(measure, value, target, met):
    report(measure, value, target=verdict(met, target))


class Incidents:
    def __init__(self, directory):
        self.directory, self.serial, self.wakes, self.stops = directory, itertools.count(), [], []

    def plane(self):
        return ControlPlane(self.directory / f"plane-{next(self.serial)}", load_crds("sapcloud"))

    def site(self, plane):
        name = f"incident-{next(self.serial)}"
        (self.directory / name).mkdir()
        return Site(plane, name, self.directory / name)

    @staticmethod
    def start(site, *flags, namespaces=None):
        site.start(*FLAGS, *flags)
        wait_for(lambda: site.keeper.metric("leader"))
        site.start_mcm(**LIKE_MCM, namespaces=namespaces)

    def time_bystanders(self, bystanders, stop=True):
        self.wakes.append(seconds(bystanders.wake))
        if stop:
            bystanders.preserve()
            self.stops.append(seconds(bystanders.recover))

    def until_repointed(self, site, doomed, machines, bystanders):
        started = time.perf_counter()
        incident.lose(site, doomed, machines)
        while repointed_count(site) < len(machines):
            assert time.perf_counter() - started < 900
            self.time_bystanders(bystanders)
            with contextlib.suppress(AssertionError):
                wait_for(lambda: repointed_count(site) == len(machines), 8, 0.25)
        return time.perf_counter() - started

    def one_pool(self):
        with self.plane() as plane, self.site(plane) as site:
            self.start(site.install())
            bystanders, (doomed, machines) = Bystanders(site), incident.pool(site, 500)
            site.settle()
            before = len(requests(site))
            took = self.until_repointed(site, doomed, machines, bystanders)
            wait_for(lambda: len(site.api.list("events", site.ns, fieldSelector="reason=StandInInUse")) == 500, 120, 2)
            each = (len(requests(site)) - before) / 500
        row("500 orphans of one class: all repointed", f"{took:.0f} s", "90 s", took <= 90)
        row("Their requests, Events included", f"{each:.1f} each", "6", each <= 6)

    def many_namespaces(self):
        with self.plane() as plane, self.site(plane) as site:
            _, namespaces = incident.seed_site(site, 250)
            self.start(site, "--all-namespaces", namespaces=namespaces)
            doomed, machines = incident.pools_of_one(site, namespaces)
            took = self.until_repointed(site, doomed, machines, Bystanders(site, with_node=False))
        row("One orphan in each of 250 namespaces: all repointed", f"{took:.0f} s", "120 s", took <= 120)

    def fan_out(self):
        with self.plane() as plane, self.site(plane) as site:
            self.start(site.install())
            cls, bystanders = site.machine_class(), Bystanders(site)
            in_parallel(lambda i: site.machine(f"worker-{i}", phase=None), range(1000))
            site.api.label(cls, {"team": "a"})
            for done in (100, 400, 700):
                wait_for(lambda done=done: site.keeper.metric("actions_total", reason="ClassChanged") >= done, 60)
                self.time_bystanders(bystanders)

    def held(self, plane, reason, behind):
        with self.site(plane) as site:
            proxy = site.install().proxy(plane)
            self.start(site)
            bystanders, machines = Bystanders(site), incident.behind_a_budget(site, 20)
            answering = incident.hang(proxy) if reason == "TargetUnreachable" else None
            in_parallel(lambda machine: (site.api.delete(machine), site.api.annotate(machine, NOW)), machines)
            self.time_bystanders(bystanders, stop=not answering)
            wait_for(lambda: site.keeper.metric("orphans", reason=reason) == 20, 60)

            def sent():  # what the target never answers reaches no audit log
                return len(requests(site)) + (len(proxy.requests) if answering else 0)

            before = sent()
            time.sleep(60)
            rate = (sent() - before) / 60
            answering.set() if answering else None
        row(f"20 orphans behind {behind}, first minute", f"{rate:.1f} requests/s", "5", rate <= 5)

    def reviews(self, plane):
        with self.site(plane) as site:
            self.start(site.install())
            for _ in floods.every_mix(site.keeper, site.ns):
                assert site.keeper.post("/mutate", o.review(o.machine(site.ns)))[0] == 200
            peak = site.keeper.status("VmHWM") / 1024
        row("Peak memory under each mix of costly reviews", f"{peak:.0f} MiB", "128 MiB", peak < 128)

    def begin_release(self, site):
        incident.old_records(site.install(), 5000)
        self.start(site)
        cls, _, credentials = site.class_with_secrets()
        machine, node = site.machine_with_node()
        for i in range(11):
            site.pod(node, f"app-{i}")
        incident.lose(site, [cls, credentials], [machine])
        return machine

    def measure(self):
        """The two that wait out the grace period do so while the others run."""
        with self.plane() as plane, self.site(plane) as released, self.site(plane) as draining:
            doomed = self.begin_release(released)
            grace = released.wait_until(doomed, lambda found: o.stamp(found, "orphan-since"))
            due, before_grace = o.seconds_of(o.stamp(grace, "orphan-since")) + GRACE, len(requests(released))
            self.start(draining.install())
            bystanders, (waiting,) = Bystanders(draining), incident.behind_a_budget(draining, 1)
            draining.api.delete(waiting)

            self.one_pool()
            self.many_namespaces()
            self.fan_out()
            self.held(plane, "Draining", "a budget")
            self.held(plane, "TargetUnreachable", "a silent target")

            released.wait_gone(doomed, GRACE + 60)
            draining.wait_state(waiting, "Draining", GRACE + 60)
            time.sleep(62)
            self.report_release(requests(released)[before_grace:], due)
            self.report_drain(requests(draining))
            self.time_bystanders(bystanders)
            self.reviews(plane)
        for name, times in (("wake", self.wakes), ("preservation stop", self.stops)):
            measure = f"Slowest {name} of {len(times)}, during these and behind a fan-out of 1,000"
            row(measure, f"{max(times):.2f} s", "2 s", max(times) <= 2)

    @staticmethod
    def report_release(sent, due):
        sent = [entry for entry in sent if entry["objectRef"].get("subresource") != "eviction"]
        gone = max(received(e) for e in sent if (e["verb"], e["objectRef"]["resource"]) == ("patch", "machines"))
        count = sum(due <= received(entry) <= gone for entry in sent)
        row("One release among 5,000 old records, 11 evictions aside", f"{count} requests", "40", count <= 40)
        before = sum(received(entry) < due for entry in sent)
        report("The grace period before it", f"{before * 60 / GRACE:.0f} requests/min")
        after = sum(gone < received(entry) <= gone + 60 for entry in sent)
        report("The minute after it, while its reclaim waits for credentials", f"{after} requests")

    @staticmethod
    def report_drain(sent):
        first = next(received(entry) for entry in sent if entry["objectRef"].get("subresource") == "eviction")
        count = sum(first < received(entry) <= first + 60 for entry in sent)
        row("A drain that waits for one pod, first minute", f"{count} requests", "30", count <= 30)


def received(entry):
    return o.seconds_of(entry["requestReceivedTimestamp"])
