"""One budget for all that reviews take. Sanitizers change sizes, so these use the release build."""

import base64
import json
import resource

import pytest

from harness import floods
from harness import objects as o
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
