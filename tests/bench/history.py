"""What classes and their revisions add to the memory."""

import hashlib
import json
import statistics
import time

from bench import samples
from bench.stage import report, verdict
from harness import objects as o
from harness.chart import render
from harness.control_plane import ControlPlane, load_crds
from harness.incident import in_parallel
from harness.process import wait_for
from harness.site import Site

NAMESPACES, CLASSES, REVISIONS, ROUNDS = 250, 2500, 10, 5


def store_class(site, namespace, index):
    """With the snapshots of its earlier revisions, from which the loop makes its history."""
    name = f"{namespace}-general-z{index % 10}-{index:05}"
    states = [samples.machine_class(namespace, name, revision) for revision in range(REVISIONS)]
    for state in states:
        content = o.content(state)
        labels = {"mcm-keeper/record": "class-snapshot", "mcm-keeper/namespace": namespace}
        snapshot = f"mcm-keeper-class-{hashlib.sha256(content.encode()).hexdigest()}.{namespace}"
        data = {"format": "1", "class": name, "content": content}
        site.api.create(
            o.make("v1", "ConfigMap", site.ns, snapshot, metadata={"labels": labels}, data=data, immutable=True)
        )
    site.api.create(states[-1])
    return len(content)


def start_once(site, classes):
    """MiB, and seconds of CPU, of a start with nothing to write."""
    keeper = site.launch("--all-namespaces", "--log-level=info").wait_ready().wait_watching(300)
    wait_for(lambda: keeper.metric("reconciles_total", controller="history") >= classes, 120, 0.5)
    site.settle()
    time.sleep(2)
    figures = keeper.status("VmHWM") / 1024, keeper.metric("process_cpu_seconds_total")
    assert keeper.metric("actions_total") == 0
    keeper.stop()
    return figures


def peak(site, classes):
    rounds = [start_once(site, classes) for _ in range(ROUNDS)]
    return [statistics.median(figures) for figures in zip(*rounds, strict=True)]


def grow(site, namespaces, indices):
    print(f"Creating classes with {REVISIONS} revisions each, up to {indices.stop}")
    sizes = in_parallel(lambda index: store_class(site, namespaces[index % NAMESPACES], index), indices)
    keeper = site.launch("--all-namespaces", "--log-level=info", "--kube-api-qps=0").wait_ready()
    wait_for(lambda: keeper.metric("actions_total", reason="HistorySaved") >= len(indices), 600, 1)
    site.settle()
    keeper.stop()
    return max(sizes)


def measure(directory):
    directory.mkdir()
    with (
        ControlPlane(directory, load_crds("sapcloud")) as plane,
        Site(plane, "extension-mcm-keeper", directory) as site,
    ):
        site.install(render(site.ns, "allNamespaces=true"))
        namespaces = [f"shoot--project--cluster-{i}" for i in range(NAMESPACES)]
        in_parallel(lambda name: site.api.create(o.make("v1", "Namespace", None, name)), namespaces)
        empty = peak(site, 0)
        grow(site, namespaces, range(CLASSES // 5))
        fifth = peak(site, CLASSES // 5)
        size = grow(site, namespaces, range(CLASSES // 5, CLASSES))
        full = peak(site, CLASSES)
        assert [len(json.loads(found["data"]["revisions"])) for found in site.histories()] == [REVISIONS] * CLASSES
    added, growth = full[0] - empty[0], (full[1] - empty[1]) / (fifth[1] - empty[1])
    report(
        f"Peak memory with 2,500 classes of {size} bytes, 10 revisions each",
        f"{full[0]:.1f} MiB",
        baseline=f"{empty[0]:.1f} MiB",
        result=f"{added:.1f} MiB added",
        target=verdict(added <= 16, "16 MiB"),
    )
    report(
        "CPU of a start, 2,500 classes against 500",
        f"{full[1]:.2f} s",
        baseline=f"{fifth[1]:.2f} s",
        result=f"{growth:.1f}x",
        target=verdict(growth <= 6, "6x"),
    )
