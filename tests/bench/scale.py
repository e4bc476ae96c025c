"""What the loop and its caches cost: memory, start-up, events, a fan-out and idling."""

import json
import signal
import time
from itertools import product

from bench import samples
from bench.peers import PEERS, user_of
from bench.stage import busy_seconds, cpu_seconds, ratio, report, spread, times_less, verdict
from harness import objects as o
from harness.incident import in_parallel
from harness.process import wait_for

ROUNDS = 3


def mib(process, field):
    return process.status(field) / 1024


def start_all(stage):
    return [stage.start_keeper(), *map(stage.start_peer, PEERS)]


def stop_all(servers):
    servers[0].stop()
    for peer in servers[1:]:
        peer.kill()


def report_memory(measure, rounds, target=""):
    sides = list(zip(*rounds, strict=True))
    cells = [spread(side, "MiB", 1) if len(side) > 1 else f"{side[0]:.1f} MiB" for side in sides]
    report(measure, *cells, result=times_less(*sides), target=target)


def idle(stage):
    """Three rounds for the spread, and the last one for a whole minute."""
    site, resident, private = stage.site, [], []
    for wait in (5, 5, 60):
        servers = start_all(stage)
        site.settle()
        before = len(site.requests())
        time.sleep(wait)
        others = [e for e in site.requests()[before:] if e["verb"] != "watch" and "dryRun" not in e["requestURI"]]
        others = [e for e in others if e["objectRef"]["resource"] != "leases"]
        resident.append([mib(server, "VmRSS") for server in servers])
        private.append([mib(server, "RssAnon") for server in servers])
        stop_all(servers)
    report_memory("Idle memory, 100 Machines", resident)
    report_memory("Of that, not mapped from files", private)
    report(
        "Requests in an idle minute, watches, Leases and probes aside",
        str(len(others)),
        target=verdict(not others, "none"),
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
        baseline=spread(bare, "s", 1),
        result=f"{ratio(ours, bare):.2f}x, {max(writes):g} write each",
        target=verdict(met, "1.25x, 1 write"),
    )


def cpu_per_event(site, keeper, machines, burst=50):
    """Watches are renewed whether or not events come. So each burst is set against a pause of the same length."""
    added = 0
    for phase, first in product(("Unknown", "Running"), range(0, len(machines), burst)):
        before, started = cpu_seconds(keeper), time.perf_counter()
        in_parallel(lambda machine, phase=phase: site.set_phase(machine, phase), machines[first : first + burst])
        time.sleep(0.1)  # for the last of them to arrive
        between = cpu_seconds(keeper)
        time.sleep(time.perf_counter() - started)
        added += (between - before) - (cpu_seconds(keeper) - between)
    return added / (2 * len(machines))


def footprint(site, start, machines, finish=lambda: None):
    """Of several runs: seconds and CPU seconds to start, MiB at the peak, and µs of CPU for one Machine's event.
    The CPU includes what `finish` waits for."""
    runs, some = [], machines[:: len(machines) // 250]
    for _ in range(ROUNDS):
        started, busy = time.perf_counter(), busy_seconds()
        keeper = start()
        wait_for(
            lambda keeper=keeper: keeper.metric("reconciles_total", controller="machine") >= len(machines), 300, 0.2
        )
        seconds, others = time.perf_counter() - started, busy_seconds() - busy - cpu_seconds(keeper)
        print(f"Started over {len(machines)} Machines in {seconds:.1f} s; other processes used {others:.1f} s of CPU")
        finish()
        start_up = seconds, cpu_seconds(keeper)
        site.settle()
        per_event = cpu_per_event(site, keeper, some)
        runs.append((*start_up, mib(keeper, "VmHWM"), per_event * 1e6))
        keeper.stop()
    return list(zip(*runs, strict=True))


def footprint_of(stage):
    return footprint(stage.site, stage.start_keeper, [samples.machine(stage.site.ns, i) for i in range(stage.count)])


def report_growth(sizes, factor, small, large, cpu_factor=None):
    """Of what footprint() returns, for a size and one that is `factor` times it."""
    names = (
        ("Start-up", "s", factor),
        ("CPU for that", "s", cpu_factor or factor),
        ("Peak memory", "MiB", factor),
        ("CPU per event", "µs", 1.25),
    )
    for (name, unit, limit), before, after in zip(names, small, large, strict=True):
        growth = ratio(after, before)
        report(
            f"{name}, {sizes}",
            spread(after, unit, 1),
            baseline=spread(before, unit, 1),
            result=f"{growth:.2f}x",
            target=verdict(growth <= limit, f"{limit}x"),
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
    servers, users = start_all(stage), [site.user, *(user_of(site, name) for name in PEERS)]
    site.settle()
    readers = [(user, plural) for user in users for plural in ("machines", "nodes")]
    before = [full_reads(plane, *reader) for reader in readers]
    for process in servers:
        process.popen.send_signal(signal.SIGSTOP)
    plane.server.kill()
    plane.start_server()
    plane.compact()
    for process in servers:
        process.popen.send_signal(signal.SIGCONT)
    wait_for(
        lambda: all(full_reads(plane, *reader) > count for reader, count in zip(readers, before, strict=True)), 300, 2
    )
    time.sleep(30)
    servers[0].wait_watching(120)
    peaks = [mib(server, "VmHWM") for server in servers]
    sizes = [
        len(json.dumps(site.api.get(obj), separators=(",", ":")))
        for obj in (samples.machine(site.ns, 9999), samples.node(9999))
    ]
    print(f"A Machine has {sizes[0]} bytes of JSON, and a Node {sizes[1]}")
    report_memory("Peak memory, 10,000 Machines and Nodes, with a relist", [peaks], verdict(peaks[0] <= 32, "32 MiB"))
    stop_all(servers)
    return peaks[-1] / peaks[0]
