"""Malformed, oversized, awkward and slow input on the webhook's port.

Sanitizers change sizes and speeds, so what counts memory uses the release build. `make bench` reports times.
"""

import base64
import contextlib
import json
import resource
import select
import socket

import pytest

from harness import objects as o
from harness.awkward import AWKWARD, awkward_review
from harness.floods import MIB
from harness.keeper import PLAIN_BINARY
from harness.process import wait_for


def test_body_that_is_not_one_review_gets_400_and_its_cause(running):
    good = o.review(o.machine(running.ns))
    text = json.dumps(good)
    cases = {
        "": "empty",
        "hello": "unexpected character at byte 0",
        text[:-20]: "breaks off",
        text + text: "more follows",
        text + "\0": "more follows",
        "[" * 20_000: "limit of 10100 levels",
        "[]": "kind is not AdmissionReview",
        json.dumps(good | {"apiVersion": "admission.k8s.io/v1beta1"}): "apiVersion",
        json.dumps(good | {"request": None}): "request is missing",
        json.dumps(o.merged(good, {"request": {"uid": None}})): "request.uid",
        json.dumps(o.merged(good, {"request": {"operation": "create"}})): "request.operation",
        json.dumps(o.merged(good, {"request": {"object": []}})): "request.object",
        json.dumps(o.merged(good, {"request": {"operation": "UPDATE"}})): "request.oldObject",
    }
    for body, cause in cases.items():
        for route in ("/mutate", "/validate"):
            code, answer = running.keeper.post(route, body.encode())
            assert code == 400 and cause in answer
    assert running.keeper.post("/other", good)[0] == 404
    connection = running.keeper.connect()
    connection.request("GET", "/mutate")
    assert connection.getresponse().status == 405
    assert running.keeper.metric("admission_requests_total", verdict="error") == 2 * len(cases)


@pytest.mark.parametrize("chunked", [False, True])
def test_body_limit_is_7_mib(running, chunked):
    body = json.dumps(o.review(o.machine(running.ns))).encode().ljust(7 * MIB)
    assert running.keeper.post("/mutate", iter([body]) if chunked else body)[0] == 200
    code, answer = running.keeper.post("/mutate", iter([body, b" "]) if chunked else body + b" ")
    assert code == 413 and "7 MiB" in answer


def test_deepest_object_that_the_api_server_takes_is_reviewed(running):
    nested = '{"a":' * 9990 + "1" + "}" * 9990
    body = json.dumps(o.review(o.machine_class(running.ns, providerSpec="NESTED"))).replace('"NESTED"', nested)
    assert "patch" in json.loads(running.keeper.post("/mutate", body.encode())[1])["response"]


@pytest.mark.parametrize("shape", AWKWARD)
def test_awkward_objects_are_judged_correctly(running, shape):
    for edited in (False, True):
        code, answer = running.keeper.post("/mutate", awkward_review(running.ns, shape, edited))
        patch = json.loads(base64.b64decode(json.loads(answer)["response"].get("patch", "W10=")))
        stamps = [step["value"] for step in patch if step["path"].endswith("~1generation")]
        assert (code, stamps) == (200, ["8"] if edited else [])


@pytest.fixture
def sockets():
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    opened = []
    yield opened
    for connection in opened:
        connection.close()


def is_closed(connection):
    poll = select.poll()
    poll.register(connection, select.POLLRDHUP)
    return bool(poll.poll(0))


@pytest.mark.slow
@pytest.mark.races
def test_500_bad_connections_delay_no_review_and_end_at_the_deadline(new_site, sockets):
    site = new_site().install(edit=lambda obj: [hook.update(timeoutSeconds=3) for hook in obj.get("webhooks", [])])
    keeper = site.start()
    context = keeper.tls_context()
    threads, dripping = keeper.status("Threads"), []
    for i in range(500):
        connection = socket.create_connection(("127.0.0.1", keeper.port))
        if i % 3 == 1:
            connection.sendall(b"\x16\x03\x01\x02\x00\x01\x00")  # half a ClientHello
        elif i % 3 == 2:
            connection = context.wrap_socket(connection, server_hostname="127.0.0.1")
            connection.sendall(
                b"POST /mutate HTTP/1.1\r\nHost: x\r\n" + (b"Content-Length: 9999\r\n\r\n" if i % 2 else b"X: ")
            )
            dripping.append(connection)
        sockets.append(connection)
    # The API server would give up after 3 s and store the class without a stamp.
    assert all(o.stamp(site.api.create(o.machine_class(site.ns, f"c-{i}"))) for i in range(20))
    assert not any(map(is_closed, sockets[-100:]))

    def drip():
        for connection in dripping:
            with contextlib.suppress(OSError):
                connection.send(b" ")
        return all(map(is_closed, sockets))

    wait_for(drip, 60, 1)
    wait_for(lambda: keeper.status("Threads") <= threads + 4)


@pytest.mark.races
def test_connection_limit_ends_the_stalest_connection_and_lets_a_review_in(site, sockets):
    site.binary = PLAIN_BINARY
    keeper = site.start()
    sockets += [socket.create_connection(("127.0.0.1", keeper.port)) for _ in range(1100)]
    assert keeper.post("/mutate", o.review(o.machine(site.ns)))[0] == 200
    wait_for(lambda: sum(not is_closed(connection) for connection in sockets) <= 1024)
    assert is_closed(sockets[0]) and not is_closed(sockets[-1])
