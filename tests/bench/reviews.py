"""What a review costs: CPU and latency, on reviews captured from the real API server."""

import base64
import json
import re
import socket
import ssl
import statistics
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product

import jsonpatch

from bench import samples
from bench.peers import PEERS
from bench.stage import cpu_seconds, ratio, report, spread, times_less, verdict
from harness import objects as o
from harness.awkward import AWKWARD, awkward_review
from harness.process import run, wait_for

ROUNDS, SECONDS = 5, 2
ROUTES = ("/mutate", "/validate")
# wrk shakes hands on the thread that reads the answers, which would count as the server's latency. So each
# connection waits with its first request until all are open.
OPENING_SECONDS = {16: 1, 256: 2}
WRK_SCRIPT = """
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
local opening, pause
function init(arguments)
  wrk.body = io.open(arguments[1]):read("*a")
  opening, pause = tonumber(arguments[2]), tonumber(arguments[3])
end
function delay()
  opening = opening - 1
  return opening >= 0 and pause or 0
end
function done(summary, latency)
  local e = summary.errors
  print("result", summary.requests, latency:percentile(99), e.connect + e.read + e.write + e.status + e.timeout)
end
"""


class Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies[self.path.partition("?")[0]] = body
        review = json.loads(body)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review | {"response": {"uid": review["request"]["uid"], "allowed": True}}).encode())

    def log_message(self, *_):
        pass


def write_through_webhook(stage, machine):
    """The sample's creator owns its stamps in managedFields, which is true of no Machine that the webhook stamped."""
    keeper = stage.start_keeper()
    stage.register_webhooks()
    stage.site.wait_for_webhooks()
    stage.site.mcm.patch(machine, {"metadata": {"labels": {"seen": "true"}}})
    assert "f:mcm-keeper/" not in json.dumps(stage.site.api.get(machine))
    stage.unregister_webhooks()
    keeper.stop()


def capture(stage):
    """Maps the name of each write to its bodies on both routes."""
    site, api = stage.site, stage.site.api
    machine, dry = samples.machine(site.ns, 0), {"dryRun": "All"}
    write_through_webhook(stage, machine)

    def annotate(client, obj, annotations):
        return lambda: client.patch(obj, {"metadata": {"annotations": annotations}}, **dry)

    writes = {
        "preserve": annotate(api, machine, {o.PRESERVE: "when-failed"}),
        "typo": annotate(api, machine, {o.PRESERVE: "When_Failed"}),
        "typo by MCM": annotate(site.mcm, machine, {o.PRESERVE: "When_Failed"}),
        "operation": annotate(api, machine, o.RECONCILE),
        "forgery": annotate(api, machine, {"mcm-keeper/generation": "99", "mcm-keeper/release": "now"}),
        "label": lambda: site.mcm.patch(machine, {"metadata": {"labels": {"a": "b"}}}, **dry),
        "spec": lambda: api.patch(machine, {"spec": {"drainTimeout": "1h0m0s"}}, **dry),
        "create": lambda: site.mcm.create(samples.machine(site.ns, 99999), **dry),
        "create without class": lambda: site.mcm.create(o.machine(site.ns, class_name="missing"), **dry),
        "class edit": lambda: api.patch(stage.cls, {"providerSpec": {"size": "large"}}, **dry),
        "class finalizer": lambda: api.patch(stage.cls, {"metadata": {"finalizers": [o.FINALIZER]}}, **dry),
        "class deletion": lambda: api.delete(stage.cls, **dry),
    }
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(site.dir / "certs/tls.crt", site.dir / "certs/tls.key")
    with ThreadingHTTPServer(("127.0.0.1", site.port), Recorder) as server:
        server.socket, server.bodies = context.wrap_socket(server.socket, server_side=True), {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stage.register_webhooks()
        wait_for(lambda: writes["label"]() and len(server.bodies) == 2)
        captured = {}
        for name, write in writes.items():
            captured[name] = server.bodies = {}
            write()
        stage.unregister_webhooks()
        server.shutdown()
    return captured


def judgement(keeper, port, route, body):
    """The verdict, and what the patch does to the stamps. Times and hashes are left out: each side has its own."""
    connection = keeper.connect(port=port)
    connection.request("POST", route, body, {"Content-Type": "application/json"})
    response = json.load(connection.getresponse())["response"]
    connection.close()
    result = jsonpatch.apply_patch(
        json.loads(body)["request"]["object"], base64.b64decode(response.get("patch", "W10="))
    )
    kept = {
        key: value
        for key, value in o.annotations(result).items()
        if not re.search("digest|fingerprint|location|uid", key)
    }
    edit = json.loads(kept.pop("mcm-keeper/last-edit", "{}"))
    stamps = kept, edit.get("generation"), edit.get("user"), o.wake(result)
    return response["allowed"], bool(response.get("warnings")), stamps


def load(server, route, directory, connections):
    """CPU per review in µs, p99 in ms, and errors."""
    before, url, opening = cpu_seconds(server), f"https://127.0.0.1:{server.port}{route}", OPENING_SECONDS[connections]
    options = ["-t1", f"-c{connections}", f"-d{opening + SECONDS}s", "--timeout=10s", "-s", directory / "wrk.lua"]
    out = run("wrk", *options, url, "--", directory / f"{route[1:]}.json", connections, opening * 1000).stdout
    requests, p99, errors = map(float, re.search(r"result\s+(\S+)\s+(\S+)\s+(\S+)", out).groups())
    return (cpu_seconds(server) - before) / requests * 1e6, p99 / 1000, errors


def compare(stage, servers, bodies):
    directory, results = stage.site.dir, {}
    (directory / "wrk.lua").write_text(WRK_SCRIPT)
    for route in ROUTES:
        (directory / f"{route[1:]}.json").write_bytes(bodies[route])
    for _, connections, route, name in product(range(ROUNDS), OPENING_SECONDS, ROUTES, servers):
        results.setdefault((name, route, connections), []).append(load(servers[name], route, directory, connections))

    def series(route, connections, column):
        return [[row[column] for row in results[name, route, connections]] for name in servers]

    for route in ROUTES:
        ours, tuned, peer, floor = sides = series(route, 16, 0)
        targets = (
            (ratio(tuned, ours) >= 2.5, "2.5x"),
            (ratio(peer, ours) >= 15, "15x"),
            (ratio(ours, floor) <= 1.6, "1.6x"),
        )
        report(
            f"CPU per review, {route}, {len(bodies[route])} bytes",
            *(spread(side, "µs") for side in sides),
            f"{times_less(ours, tuned, peer)}, {ratio(ours, floor):.2f}x floor",
            "; ".join(verdict(*target) for target in targets),
        )
    for connections, route in product(OPENING_SECONDS, ROUTES):
        ours, tuned, peer, floor = sides = series(route, connections, 1)
        errors = sum(series(route, connections, 2)[0])
        report(
            f"p99, {route}, {connections} connections",
            *(spread(side, "ms", 1) for side in sides),
            f"{times_less(ours, tuned, peer)}, {ratio(ours, floor):.1f}x floor, {errors:.0f} errors",
            verdict(ratio(ours, floor) <= 2 and not errors, "2x floor") if connections == 256 else "",
        )
    ours, tuned, peer = (
        [statistics.mean(pair) for pair in zip(*(series(route, 16, 0)[side] for route in ROUTES), strict=True)]
        for side in range(3)
    )
    return ratio(tuned, ours), ratio(peer, ours)


def milliseconds(action):
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def awkward_input(stage, keeper, body):
    def slowest(shape):
        review = awkward_review(stage.site.ns, shape, edited=True)
        return max(milliseconds(lambda: keeper.post("/mutate", review)) for _ in range(ROUNDS))

    worst = max(map(slowest, AWKWARD))
    report("Slowest awkward review", f"{worst:.0f} ms", target=verdict(worst < 1000, "1 s"))

    def latencies():
        return [milliseconds(lambda: keeper.post("/mutate", body)) for _ in range(50)]

    calm, idlers = latencies(), [socket.create_connection(("127.0.0.1", keeper.port)) for _ in range(500)]
    for connection in idlers[::2]:
        connection.sendall(b"\x16\x03\x01\x02\x00\x01\x00")
    crowded = latencies()
    for connection in idlers:
        connection.close()
    report(
        "New connection and review beside 500 stalled ones",
        spread(crowded, "ms", 1),
        baseline=spread(calm, "ms", 1),
        result=f"{ratio(crowded, calm):.2f}x",
    )


def added_to_a_write(stage, keeper):
    site, times = stage.site, {True: [], False: []}

    def write():
        site.api.patch(samples.machine(site.ns, 1), {"spec": {"maxEvictRetries": next(site.serial)}})

    def is_called():
        before = keeper.metric("admission_requests_total")
        write()
        return keeper.metric("admission_requests_total") - before

    for _, registered in product(range(ROUNDS), (True, False)):
        stage.register_webhooks() if registered else stage.unregister_webhooks()
        wait_for(lambda registered=registered: is_called() == 2 * registered)
        times[registered].append(statistics.median(milliseconds(write) for _ in range(100)))
    added = statistics.median(times[True]) - statistics.median(times[False])
    report(
        "A write through the API server",
        spread(times[True], "ms", 1),
        baseline=spread(times[False], "ms", 1),
        result=f"{added:.1f} ms added",
    )


def measure(stage):
    """Returns how many times our CPU the tuned and the default peer need."""
    captured = capture(stage)
    keeper, others = stage.start_keeper(), {name: stage.start_peer(name) for name in PEERS}
    cases = [(name, route, body) for name, bodies in captured.items() for route, body in bodies.items()]
    for (name, route, body), peer in product(cases, others):
        ours, theirs = (judgement(keeper, server.port, route, body) for server in (keeper, others[peer]))
        assert ours == theirs, f"{name} on {route}: {ours}, but {peer} gives {theirs}"
    print(f"Both peers give the same verdicts on {len(cases)} captured reviews; measuring under load")
    others["floor"] = stage.start_floor()
    cpu_ratios = compare(stage, {"ours": keeper} | others, captured["preserve"])
    awkward_input(stage, keeper, captured["preserve"]["/mutate"])
    added_to_a_write(stage, keeper)
    keeper.stop()
    for server in others.values():
        server.kill()
    return cpu_ratios
