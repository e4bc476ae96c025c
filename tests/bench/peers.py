"""The two Go programs that mcm-keeper is compared with."""

import functools
import socket

from harness import objects as o
from harness.control_plane import succeeds
from harness.process import ROOT, Process, free_port, http_get, run, wait_for

PEERS = ("tuned", "peer")
# Low, so that Go collects early. The limit is soft, and the peak may be above it.
MEMORY_LIMIT, SEED_MEMORY_LIMIT = "64MiB", "128MiB"


@functools.cache
def build():
    run("go", "build", "-o", f"{ROOT}/build/peers/", ".", "./tuned", cwd=ROOT / "tests/bench/peer")
    return ROOT / "build/peers"


def user_of(site, name):
    return f"system:serviceaccount:{site.ns}:{name}"


def start_server(site, command, port, env=None):
    process = Process(command, site.dir / f"server-{next(site.serial)}.log", env)
    process.port = port
    site.helpers.append(process)
    wait_for(lambda: process.check_running() or succeeds(lambda: socket.create_connection(("127.0.0.1", port)).close()))
    return process


def start(site, name, cert_dir, *flags, memory_limit=MEMORY_LIMIT):
    if succeeds(lambda: site.api.create(o.make("v1", "ServiceAccount", site.ns, name))):
        site.control.kubectl(
            "create", "clusterrolebinding", name, "--clusterrole=cluster-admin", f"--user={user_of(site, name)}"
        )
    kubeconfig = site.control.write_kubeconfig(site.dir / name, {"token": site.control.token_for(site.ns, name)})
    port, probes = free_port(), free_port()
    command = [
        build() / name,
        f"--kubeconfig={kubeconfig}",
        f"--cert-dir={cert_dir}",
        f"--webhook-port={port}",
        f"--probe-address=127.0.0.1:{probes}",
        f"--metrics-address=127.0.0.1:{free_port()}",
        *flags,
    ]
    peer = start_server(site, command, port, {"GOMEMLIMIT": memory_limit} if name == "tuned" else None)
    wait_for(lambda: http_get("127.0.0.1", probes, "/readyz")[0] == 200, 180)
    return peer
