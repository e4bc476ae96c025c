"""The cluster and the three servers that the benchmark compares."""

import os
import socket
import statistics
from pathlib import Path

from bench import samples
from harness import objects as o
from harness.api import Api
from harness.control_plane import succeeds
from harness.incident import in_parallel
from harness.process import ROOT, Process, free_port, http_get, run, wait_for

ROWS = []


def report(measure, *cells):
    """Cells: mcm-keeper, the peer, the floor or other baseline, the result, the target."""
    ROWS.append([measure, *cells])


def verdict(met, target):
    return f"{target}: {'met' if met else 'MISSED'}"


def spread(values, unit, digits=0):
    return f"{statistics.median(values):.{digits}f} {unit} ({min(values):.{digits}f}-{max(values):.{digits}f})"


def ratio(numerators, denominators):
    return statistics.median(numerators) / statistics.median(denominators)


def cpu_seconds(process):
    fields = Path(f"/proc/{process.popen.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Stage:
    def __init__(self, site):
        self.site, self.count = site, 0
        self.peer_user = f"system:serviceaccount:{site.ns}:peer"
        site.install()
        self.webhooks = [site.api.get(obj) for _, obj in site.litter if "webhooks" in obj]
        site.start()
        self.cls = site.class_with_secrets()[0]
        site.keeper.stop()
        self.unregister_webhooks()
        site.api.create(o.make("v1", "ServiceAccount", site.ns, "peer"))
        site.control.kubectl(
            "create", "clusterrolebinding", "peer", "--clusterrole=cluster-admin", f"--user={self.peer_user}"
        )
        self.peer_kubeconfig = site.control.write_kubeconfig(
            site.dir / "peer", {"token": site.control.token_for(site.ns, "peer")}
        )
        run("go", "build", "-o", ROOT / "build/peer", ".", cwd=ROOT / "tests/bench/peer")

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

    def _start(self, command, port):
        process = Process(command, self.site.dir / f"server-{next(self.site.serial)}.log")
        process.port = port
        self.site.helpers.append(process)
        wait_for(
            lambda: process.check_running() or succeeds(lambda: socket.create_connection(("127.0.0.1", port)).close())
        )
        return process

    def start_peer(self):
        port, probes = free_port(), free_port()
        flags = [
            f"--kubeconfig={self.peer_kubeconfig}",
            f"--namespace={self.site.ns}",
            f"--cert-dir={self.site.dir / 'certs'}",
        ]
        ports = [
            f"--webhook-port={port}",
            f"--probe-address=127.0.0.1:{probes}",
            f"--metrics-address=127.0.0.1:{free_port()}",
        ]
        peer = self._start([ROOT / "build/peer", *flags, *ports], port)
        wait_for(lambda: http_get("127.0.0.1", probes, "/readyz")[0] == 200, 180)
        return peer

    def start_floor(self):
        port = free_port()
        return self._start([ROOT / "build/floor", self.site.dir / "certs", port], port)
