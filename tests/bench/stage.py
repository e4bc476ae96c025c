"""The cluster and the four servers that the benchmark compares."""

import os
import statistics
import time
from pathlib import Path

from bench import peers, samples
from harness import objects as o
from harness.api import Api
from harness.incident import in_parallel
from harness.process import ROOT, free_port

ROWS = []


def report(measure, ours, tuned="", peer="", baseline="", result="", target=""):
    ROWS.append([measure, ours, tuned, peer, baseline, result, target])


def verdict(met, target):
    return f"{target}: {'met' if met else 'MISSED'}"


def spread(values, unit, digits=0):
    return f"{statistics.median(values):.{digits}f} {unit} ({min(values):.{digits}f}-{max(values):.{digits}f})"


def times_less(ours, tuned, peer):
    return f"{ratio(tuned, ours):.1f}x and {ratio(peer, ours):.1f}x less"


def ratio(numerators, denominators):
    return statistics.median(numerators) / statistics.median(denominators)


def cpu_seconds(process):
    """User and system time, by the process's CPU clock: the id is what clock_getcpuclockid(3) returns on Linux."""
    return time.clock_gettime(~process.popen.pid << 3 | 2)


def busy_seconds():
    """User and system time of all processes."""
    return sum(map(int, Path("/proc/stat").read_text().split()[1:4])) / os.sysconf("SC_CLK_TCK")


class Stage:
    def __init__(self, site):
        self.site, self.count = site, 0
        site.install()
        self.webhooks = [site.api.get(obj) for _, obj in site.litter if "webhooks" in obj]
        site.start()
        self.cls = site.class_with_secrets()[0]
        site.keeper.stop()
        self.unregister_webhooks()

    def unregister_webhooks(self):
        for configuration in self.webhooks:
            self.site.api.purge(configuration)

    def register_webhooks(self):
        for configuration in self.webhooks:
            self.site.api.create(configuration | {"metadata": {"name": o.name_of(configuration)}})

    def as_keeper(self):
        plane = self.site.control
        return Api(plane.port, plane.ca.pem, plane.token_for(self.site.ns))

    def grow_to(self, count):
        def add(index):
            self.site.mcm.set_status(
                self.site.mcm.create(samples.machine(self.site.ns, index, cls)), samples.machine_status()
            )
            self.site.api.create(samples.node(index))

        print(f"Creating Machines and Nodes up to {count}")
        cls = self.site.api.get(self.cls)
        in_parallel(add, range(self.count, count))
        self.count = count

    def start_keeper(self, *flags):
        return self.site.launch("--log-level=info", "--leader-elect", *flags).wait_ready().wait_watching(180)

    def start_peer(self, name):
        return peers.start(self.site, name, self.site.dir / "certs", f"--namespace={self.site.ns}")

    def start_floor(self):
        port = free_port()
        return peers.start_server(self.site, [ROOT / "build/floor", self.site.dir / "certs", port], port)
