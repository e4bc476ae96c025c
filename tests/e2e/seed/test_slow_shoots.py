"""Shoots that are slow in any way hold up no other. The simulation and the benchmark say by how little."""

import json
import threading
import time

import pytest

from harness import objects as o
from harness.crowd import Crowd, page, with_nodes
from harness.incident import Bystanders
from harness.orphans import EAGER, guarded_pod
from harness.process import stays, wait_for
from harness.proxy import status

pytestmark = [pytest.mark.slow, pytest.mark.seed, pytest.mark.xdist_group("seed-memory")]
ONE_NODE = with_nodes(1, 1000)


def overloaded(seconds):
    return 429, json.dumps(status(429)).encode(), [("Retry-After", seconds)]


def test_class_edit_does_not_wait_for_three_shoots_that_ask_for_32_s(seed, planes):
    crowd = Crowd(seed, planes[0])
    bystanders = Bystanders(crowd.good)
    names = crowd.add("busy", 3, lambda r: overloaded(32) if "/nodes/" in r.path else ONE_NODE(r))
    wait_for(lambda: crowd.watched() == 4)
    crowd.preserve_and_recover(names, 4)
    wait_for(lambda: len(crowd.asked(names)) == 3)
    bystanders.wake(), bystanders.preserve(), bystanders.recover()
    times = [r.at for r in crowd.requests if "shoot-busy" in r.path and "/nodes/" in r.path]
    assert time.monotonic() < min(times) + 32 and len(times) <= 3 * len(names)  # three may be under way at once


@pytest.mark.races
def test_uncordon_does_not_wait_for_50_shoots_that_answer_no_read(seed, planes):
    crowd, answering = Crowd(seed, planes[0]), threading.Event()
    bystanders = Bystanders(crowd.good)
    bystanders.preserve()
    names = crowd.add("slow", 50, lambda r: answering.wait(120) and ONE_NODE(r) if "/nodes/" in r.path else ONE_NODE(r))
    wait_for(lambda: crowd.watched() == 51, 60, 0.5)
    seed.keeper.stop()
    crowd.preserve_and_recover(names, 2)
    seed.start(*crowd.flags)
    wait_for(lambda: seed.keeper.threads("worker") > 24)
    wait_for(lambda: len(crowd.asked(names)) == 50, 30, 0.2)  # nine workers would take 50 s, a timeout for each
    bystanders.wake(), bystanders.recover()
    answering.set()
    wait_for(lambda: seed.keeper.threads("worker") <= 17, 60, 0.2)


def test_drain_has_its_time_although_the_shoot_is_overloaded_for_longer(seed, planes):
    crowd = Crowd(seed, planes[0], *EAGER)
    shoot = crowd.good
    machine, node = shoot.machine_with_node("worker-1", "lost", spec={"drainTimeout": "8s"})
    pod, budget = guarded_pod(shoot, node)
    shoot.litter.append((shoot.nodes, pod))
    shoot.api.delete(machine)
    shoot.wait_state(machine, "Draining")
    crowd.misbehave([shoot.ns], lambda r: None if r.is_watch else overloaded(12))
    shoot.nodes.delete(budget)
    stays(lambda: shoot.nodes.get(node), 10)
    crowd.misbehave([shoot.ns], None)
    shoot.wait_gone(machine, 90)
    assert not shoot.nodes.get(pod)


def test_list_of_nodes_goes_on_after_a_short_retry_after(seed, planes):
    crowd, refused, nodes = Crowd(seed, planes[0]), set(), with_nodes(4, 1_100_000)

    def refuses_each_page_once(request):
        is_new = not request.is_watch and request.path not in refused
        refused.add(request.path)
        return overloaded(1) if is_new else nodes(request)

    crowd.add("busy", 1, refuses_each_page_once)
    wait_for(lambda: crowd.watched() == 2)
    assert "WatchFailed" not in seed.keeper.log


def test_list_ends_although_its_pages_do_not(seed, planes):
    crowd = Crowd(seed, planes[0])
    node = o.make("v1", "Node", None, "n")
    crowd.add("empty", 1, lambda _: page([], str(len(crowd.requests))))
    crowd.add("circle", 1, lambda _: page([node], "same"))
    for kind in ("empty", "circle"):
        seed.keeper.wait_log(f"shoot-{kind}-0 WatchFailed: cannot list nodes: the server's pages do not come to an end")


@pytest.mark.races
def test_shoot_costs_one_full_tls_handshake(seed, planes):
    crowd = Crowd(seed, planes[0])
    crowd.good.machine_with_node()
    seed.keeper.stop()
    crowd.handshakes.clear()
    seed.start(*crowd.flags)
    wait_for(lambda: len(seed.keeper.samples("webhook_reachable")) == 4, 90, 0.5)
    assert crowd.handshakes["full"] == 1 and crowd.handshakes["resumed"] >= 2


@pytest.mark.races
def test_steps_of_an_uncordon_share_a_connection_that_ends_with_them(seed, planes):
    crowd = Crowd(seed, planes[0])
    bystanders = Bystanders(crowd.good)
    bystanders.preserve()
    seed.settle()
    crowd.handshakes.clear(), crowd.requests.clear()
    bystanders.recover()
    seed.settle()
    assert 2 * crowd.handshakes.total() <= len(crowd.requests)
    wait_for(lambda: len(crowd.handlers) == len(crowd.watches()) == 1)
