"""What one shoot of a seed can take from the others."""

import contextlib
import json
import socket
import time

import pytest

from harness import objects as o
from harness.orphans import EAGER, orphan
from harness.process import stays, wait_for
from harness.seed import cluster, served, twin_machines

pytestmark = [pytest.mark.slow, pytest.mark.seed, pytest.mark.xdist_group("seed")]


def test_shoots_path_takes_only_nodes_holds_no_thread_and_has_a_quota(seed, planes):
    keeper = seed.start()
    path, other = (served(seed, f"shoot-{n}", plane).path("validate") for n, plane in zip("ab", planes, strict=True))
    key, node = path.rpartition("/")[2], o.make("v1", "Node", None, "n", metadata={"annotations": {o.PRESERVE: "typo"}})
    assert keeper.post("/shoots/shoot-a/mutate", o.review(o.machine("shoot-b")))[0] == 400
    assert keeper.post("/shoots/shoot-a/validate", o.review(node | {"status": {"x": "x" * 2**20}}))[0] == 413
    assert json.loads(keeper.post("/shoots/shoot-unknown/validate", o.review(node))[1])["response"]["allowed"]
    for seeds in ("/mutate", "/validate/", f"/mutate/{key}"):
        assert keeper.post(seeds, o.review(o.machine("shoot-b")))[0] == 403
    for wrong in ("/shoots//validate", "/shoots/shoot-a", "/shoots/../validate", f"/shoots/{'a' * 64}/validate"):
        assert keeper.post(wrong, o.review(node))[0] == 404

    def fill_quota(taken):
        """Our own review may overtake one of the 16, which then takes up no place."""
        with contextlib.ExitStack() as attempt:
            for _ in range(16):
                raw = socket.create_connection(("127.0.0.1", keeper.port))
                raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or the request waits 40 ms for an ACK
                stalled = attempt.enter_context(keeper.tls_context().wrap_socket(raw, server_hostname="127.0.0.1"))
                stalled.sendall(f"POST {taken} HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{{".encode())
            return any(keeper.post(taken, o.review(node))[0] == 429 for _ in range(5)) and attempt.pop_all()

    threads = keeper.status("Threads")
    with contextlib.ExitStack() as stack:
        for _ in range(40):
            connection = stack.enter_context(contextlib.closing(keeper.connect()))
            connection.request("POST", "/shoots/shoot-a/validate", json.dumps(o.review(node)))
            assert connection.getresponse().read()
        wait_for(lambda: keeper.status("Threads") <= threads + 4)
        for taken in (path, f"/shoots/shoot-b/validate/{key}"):
            stack.enter_context(wait_for(lambda taken=taken: fill_quota(taken), interval=0.5))
        assert keeper.post(other, o.review(node))[0] == 200
    wait_for(lambda: keeper.post(path, o.review(node))[0] == 200)
    assert key not in keeper.log
    assert not keeper.metric("admission_requests_total", verdict="error")


def test_shoot_with_too_many_bytes_of_nodes_loses_its_cache_and_no_other_does(seed, planes):
    seed.start()
    a, b = served(seed, "shoot-a", planes[0]), served(seed, "shoot-b", planes[1])
    finalizers = [f"example.com/{'f' * 50}-{i}" for i in range(15000)]
    for i in range(18):
        a.add(a.nodes, o.make("v1", "Node", None, f"fat-{i}", metadata={"finalizers": finalizers}))
    seed.keeper.wait_log("limit of 16 MiB")
    wait_for(lambda: not a.metric("shoot_watch_up"))
    assert b.metric("shoot_watch_up")


def test_node_with_a_pod_too_large_to_read_is_held_however_long_that_takes(seed, planes):
    seed.start(*EAGER)
    shoot = served(seed, "shoot-a", planes[0])
    machine, node = shoot.machine_with_node("worker-1", "lost", spec={"drainTimeout": "2s"})
    escaped = {"containers": [{"name": "c", "image": "i", "args": ["<" * 800_000]}]}  # 6 bytes each, as JSON
    app, large = shoot.pod(node, "app"), shoot.pod(node, "large", spec=escaped)
    shoot.litter += [(shoot.nodes, app), (shoot.nodes, large)]
    shoot.api.delete(machine)
    shoot.wait_event(machine, "TargetUnreachable")
    stays(lambda: shoot.nodes.get(node), 4)
    shoot.nodes.delete(large)
    shoot.wait_gone(machine, 90)
    assert not shoot.nodes.get(app)


def test_flood_of_node_changes_is_paced_and_the_last_one_counts(seed, planes):
    keeper = seed.start("--kube-api-qps=0")
    shoot = served(seed, "shoot-a", planes[0])
    ((machine, node),) = twin_machines([shoot])
    shoot.nodes.annotate(node, {o.PRESERVE: "now"})
    shoot.preserve(machine, node, "Running")

    def toggle(times, pause):
        for taints in [
            [{"key": "deployment.machine.sapcloud.io/prefer-no-schedule", "effect": "NoSchedule"}],
            None,
        ] * times:
            shoot.nodes.patch(node, {"spec": {"taints": taints}})
            time.sleep(pause)
        return 2 * times

    changes, began = 0, time.monotonic()
    while changes < 140 + 5 * (time.monotonic() - began):  # 100 pass at once, and 5 more each second
        changes += toggle(10, 0)
        assert time.monotonic() < began + 120
    started, before = time.monotonic(), keeper.metric("reconciles_total", controller="machine")
    toggle(15, 0.08)
    assert keeper.metric("reconciles_total", controller="machine") - before <= 3 + 5 * (time.monotonic() - started)
    shoot.nodes.annotate(node, {o.PRESERVE: "false"})
    shoot.wait_until(node, lambda found: not o.is_cordoned(found), 70)


def test_shoots_that_never_answer_delay_no_other_and_leave_nothing_behind(seed, planes):
    keeper = seed.start(*EAGER)
    good = served(seed, "shoot-a", planes[0])
    descriptors, token = keeper.descriptors(), good.api.get(good.access)["data"]
    silent = [f"shoot-silent-{i}" for i in range(30)]
    for name in silent:
        seed.api.create(o.make("v1", "Namespace", None, name))
        seed.api.create(cluster(name))
    for name in silent:
        seed.api.patch(seed.wait_until(o.make("v1", "Secret", name, "shoot-access-mcm-keeper"), bool), {"data": token})
    wait_for(lambda: all(f"nodes/{name} WatchFailed" in keeper.log for name in silent), 90, 0.5)
    for name in silent:
        seed.api.delete(seed.mcm.create(o.machine(name, class_name="lost", metadata={"labels": {"node": "n"}})))
    wait_for(lambda: keeper.metric("stuck_machines", reason="TargetUnreachable") == 30, 20, 0.5)
    good.wait_gone(orphan(good)[0], 10)

    for name in silent:
        seed.api.delete(cluster(name))
    wait_for(lambda: "shoot-silent" not in keeper.probe("/metrics")[1] and len(seed.api.list("managedresources")) == 1)
    wait_for(lambda: len(seed.router.open) == 1 and keeper.descriptors() <= descriptors + 3 * 21 + 25)
