"""One budget for all that reviews take. Sanitizers change sizes, so most of these use the release build."""

import base64
import json
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import floods
from harness import objects as o
from harness.awkward import awkward_review
from harness.floods import MIB, Flood
from harness.keeper import PLAIN_BINARY
from harness.process import wait_for


@pytest.fixture
def keeper(site):
    site.binary = PLAIN_BINARY
    return site.start("--log-level=info")


def peak_mib(keeper):
    return keeper.status("VmHWM") / 1024


def serves(site):
    return site.keeper.post("/mutate", o.review(o.machine(site.ns)))[0] == 200


def test_more_annotations_than_can_be_stored_are_refused(site, keeper):
    code, answer = keeper.post("/mutate", floods.forged_annotations(site.ns, 330_000))
    assert peak_mib(keeper) < 64
    assert code == 413 and "limit of 20 MiB" in answer


def test_as_many_forged_annotations_as_can_be_stored_are_removed(site, keeper):
    code, answer = keeper.post("/mutate", floods.forged_annotations(site.ns, 19_000))
    patch = json.loads(base64.b64decode(json.loads(answer)["response"]["patch"]))
    assert (code, sum(step["op"] == "remove" for step in patch)) == (200, 19_000)


@pytest.mark.parametrize("size", [2_800_000, 5_500_000])
def test_answers_that_nobody_reads_are_counted(site, keeper, size):
    before = keeper.metric("admission_requests_total")
    with Flood(keeper) as flood:
        flood.send(40, floods.large_answer(site.ns, size))
        wait_for(lambda: keeper.metric("admission_requests_total") >= before + 40)
        assert serves(site) and peak_mib(keeper) < 128


def test_uncordon_among_100_000_managers_is_answered(site, keeper):
    """Matching each entry against the whole of the owner would outlast the client, and then the process's stop."""
    code, answer = keeper.post("/mutate", floods.uncordon_among(100_000))
    patch = json.loads(base64.b64decode(json.loads(answer)["response"]["patch"]))
    assert (code, [step["path"] for step in patch]) == (200, ["/spec", "/metadata/managedFields/0"])


def test_announced_bodies_take_no_memory(site, keeper):
    resource.prlimit(keeper.popen.pid, resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))
    with Flood(keeper) as flood:
        flood.send(200, b"", announced=7 * MIB)
        assert serves(site)


@pytest.mark.slow
def test_any_mix_of_reviews_stays_under_128_mib_and_lets_an_ordinary_one_in(site, keeper):
    for _ in floods.every_mix(keeper, site.ns):
        assert serves(site)
    assert 80 < peak_mib(keeper) < 128


def test_eight_largest_reviews_at_once_stay_under_100_mib(site):
    site.binary = PLAIN_BINARY
    keeper, body = site.start(), awkward_review(site.ns, "3 MiB", edited=True)
    connections = [keeper.connect() for _ in range(8)]
    for connection in connections:
        connection.request("POST", "/mutate", body[:-1], {"Content-Length": len(body)})
    wait_for(lambda: keeper.status("VmRSS") > 48 * 1024)  # what is sent can still be in the kernel's buffers

    def finish(connection):
        connection.send(body[-1:])
        return connection.getresponse().status

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(finish, connections)) == [200] * 8
    assert 48 * 1024 < keeper.status("VmHWM") < 100 * 1024


def test_large_bodies_share_a_budget_that_ordinary_reviews_are_outside_of(running):
    keeper, hoarders = running.keeper, []

    def refused_behind_one_more():
        """A hoarder that is still being read may be the one that is refused."""
        hoarders.append(keeper.connect())
        hoarders[-1].request("POST", "/mutate", b" " * (7 * MIB - 1), {"Content-Length": 7 * MIB})
        refusal = (503, "the large reviews in flight have reached the limit of 80 MiB\n")
        return len(hoarders) >= 11 and keeper.post("/mutate", b" " * 7 * MIB) == refusal

    wait_for(refused_behind_one_more)
    assert o.stamp(running.api.create(o.machine_class(running.ns))) == "1"
    for connection in hoarders:
        connection.close()
    wait_for(lambda: keeper.post("/mutate", b" " * 7 * MIB)[0] == 400)
