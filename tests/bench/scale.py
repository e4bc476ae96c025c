"""What the loop and its caches cost: memory, start-up, events, a fan-out and idling."""

import json
import signal
import time

from bench import samples
from bench.stage import ratio, report, spread, verdict
from harness import objects as o
from harness.incident import in_parallel
from harness.process import wait_for

ROUNDS = 3


def mib(process, field):
    return process.status(field) / 1024


def idle(stage):
    """Three pairs in turn for the spread, and then the last one for a whole minute."""
    site, ours, theirs = stage.site, [], []
    for wait in (5, 5, 60):
        keeper, peer = stage.start_keeper(), stage.start_peer()
        site.settle()
        before = len(site.requests())
        time.sleep(wait)
        others = [e for e in site.requests()[before:] if e["verb"] != "watch" and "dryRun" not in e["requestURI"]]
        others = [e for e in others if e["objectRef"]["resource"] != "leases"]
        ours.append(mib(keeper, "VmRSS")), theirs.append(mib(peer, "VmRSS"))
        private = mib(keeper, "RssAnon"), mib(peer, "RssAnon")
        keeper.stop(), peer.kill()
    times = ratio(theirs, ours)
    report(
        "Idle memory, 100 Machines",
        spread(ours, "MiB", 1),
        spread(theirs, "MiB", 1),
        "",
        f"{times:.1f}x less",
        verdict(times >= 3, "3x"),
    )
    report(
        "Of that, not mapped from files",
        *(f"{value:.1f} MiB" for value in private),
        "",
        f"{private[1] / private[0]:.1f}x less",
        "",
    )
    report(
        "Requests in an idle minute, watches, Leases and probes aside",
        str(len(others)),
        "",
        "",
        "",
        verdict(not others, "none"),
    )


def fan_out(stage):
    site, bare_client, ours, bare, writes = stage.site, stage.as_keeper(), [], [], []
    keeper = stage.start_keeper("--kube-api-qps=0")
    stage.register_webhooks()
    site.wait_for_webhooks()

    def patch_alike(machine):
        wake = {"nodeTemplate": {"metadata": {"mcmKeeperWake": "bare-" + o.version_of(machine)}}}
        stamps = o.annotations(machine) | {"mcm-keeper/generation": str(int(o.stamp(machine)) + 1)}
        patch = {"metadata": {"resourceVersion": o.version_of(machine), "annotations": stamps}, "spec": wake}
        bare_client.patch(machine, patch, fieldManager="mcm-keeper")

    for turn in range(1, ROUNDS + 1):
        site.settle()
        before, started = len(site.writes()), time.perf_counter()
        site.api.patch(stage.cls, {"providerSpec": {"edit": turn}})
        wait_for(
            lambda turn=turn: keeper.metric("actions_total", reason="ClassChanged") >= turn * stage.count, 300, 0.1
        )
        ours.append(time.perf_counter() - started)
        site.settle()
        writes.append(sum(resource == "machines" for _, resource, _ in site.writes()[before:]) / stage.count)
        machines = site.api.list("machines", site.ns)
        started = time.perf_counter()
        in_parallel(patch_alike, machines)
        bare.append(time.perf_counter() - started)
    keeper.stop()
    stage.unregister_webhooks()
    met = ratio(ours, bare) <= 1.25 and max(writes) == 1
    report(
        f"Class edit, {stage.count} Machines",
        spread(ours, "s", 1),
        "",
        spread(bare, "s", 1),
        f"{ratio(ours, bare):.2f}x, {max(writes):g} write each",
        verdict(met, "1.25x, 1 write"),
    )


def footprint(stage):
    """Seconds to start, MiB at the peak, and µs of CPU for one Machine's event, each over several runs."""
    site, runs = stage.site, []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        keeper = stage.start_keeper()
        wait_for(lambda keeper=keeper: keeper.metric("reconciles_total", controller="machine") >= stage.count)
        start_up = time.perf_counter() - started
        site.settle()
        before = keeper.metric("process_cpu_seconds_total")
        for phase in ("Unknown", "Running"):
            in_parallel(lambda i, phase=phase: site.set_phase(samples.machine(site.ns, i), phase), range(250))
        runs.append((start_up, mib(keeper, "VmHWM"), (keeper.metric("process_cpu_seconds_total") - before) / 500 * 1e6))
        keeper.stop()
    return list(zip(*runs, strict=True))


def report_growth(small, large):
    names = (("Start-up", "s", 10), ("Peak memory", "MiB", 10), ("CPU per event", "µs", 1.25))
    for (name, unit, limit), before, after in zip(names, small, large, strict=True):
        growth = ratio(after, before)
        report(
            f"{name}, 10,000 against 1,000",
            spread(after, unit, 1),
            "",
            spread(before, unit, 1),
            f"{growth:.2f}x",
            verdict(growth <= limit, f"{limit}x"),
        )


def full_reads(plane, user, plural):
    """Lists that reached their first page, and watches that stream one."""
    uris = [entry["requestURI"] for entry in plane.audit(user) if entry["responseStatus"]["code"] == 200]
    return sum(
        f"/{plural}?" in uri and ("sendInitialEvents=true" in uri or ("watch=" not in uri and "continue=" not in uri))
        for uri in uris
    )


def peak_with_relist(stage):
    """A restarted API server has forgotten the versions that the watches would resume from."""
    site, plane = stage.site, stage.site.control
    keeper, peer = stage.start_keeper(), stage.start_peer()
    site.settle()
    readers = [(user, plural) for user in (site.user, stage.peer_user) for plural in ("machines", "nodes")]
    before = [full_reads(plane, *reader) for reader in readers]
    for process in (keeper, peer):
        process.popen.send_signal(signal.SIGSTOP)
    plane.server.kill()
    plane.start_server()
    plane.compact()
    for process in (keeper, peer):
        process.popen.send_signal(signal.SIGCONT)
    wait_for(
        lambda: all(full_reads(plane, *reader) > count for reader, count in zip(readers, before, strict=True)), 300, 2
    )
    time.sleep(30)
    keeper.wait_watching(120)
    ours, theirs = mib(keeper, "VmHWM"), mib(peer, "VmHWM")
    sizes = [
        len(json.dumps(site.api.get(obj), separators=(",", ":")))
        for obj in (samples.machine(site.ns, 9999), samples.node(9999))
    ]
    print(f"A Machine has {sizes[0]} bytes of JSON, and a Node {sizes[1]}")
    report(
        "Peak memory, 10,000 Machines and Nodes, with a relist",
        f"{ours:.1f} MiB",
        f"{theirs:.0f} MiB",
        "",
        f"{theirs / ours:.1f}x less",
        f"{verdict(ours <= 32, '32 MiB')}; {verdict(theirs / ours >= 8, '8x')}",
    )
    keeper.stop(), peer.kill()
    return theirs / ours
