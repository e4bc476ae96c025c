"""The memory that shoots can make us hold. These use the binary without sanitizers, whose memory is a user's."""

import json
import re
import threading

import pytest

from bench import samples
from harness import objects as o
from harness.crowd import Crowd, page, with_nodes
from harness.floods import every_mix
from harness.incident import Bystanders, in_parallel
from harness.keeper import PLAIN_BINARY
from harness.process import wait_for
from harness.seed import shoot_plane

pytestmark = [pytest.mark.slow, pytest.mark.seed, pytest.mark.xdist_group("seed-memory")]
POD_LIMIT = 256  # MiB, in both charts


@pytest.fixture
def crowd(seed, planes):
    seed.binary = PLAIN_BINARY
    return Crowd(seed, planes[0], "--mcm-lease=none")


def peak(crowd):
    return crowd.seed.keeper.status("VmHWM") / 1024


def assert_good_shoot_is_served(crowd):
    bystanders = Bystanders(crowd.good)
    bystanders.wake(), bystanders.preserve(), bystanders.recover()
    assert not re.search("shoot-good.*MiB", crowd.seed.keeper.log)


def stalls_in_an_event(request):
    start = b'{"type":"ADDED","object":{"padding":"' + b"x" * 8_000_000
    return (lambda handler: handler.stall(start)) if request.is_watch else page([])


def test_live_reads_of_250_nodes_of_1_4_mb_are_bounded(crowd):
    (name,) = crowd.add("fat", 1, with_nodes(250, 1_400_000))
    mcm = crowd.seed.mcm
    cls = mcm.create(o.machine_class(name))
    wait_for(lambda: crowd.seed.api.list("configmaps", name))

    def delete(index):
        mcm.delete(mcm.create(o.machine(name, f"worker-{index}", metadata={"labels": {"node": f"node-{index}"}})))

    in_parallel(delete, range(250))
    crowd.seed.api.annotate(cls, o.RECONCILE)
    wait_for(lambda: len({r.path for r in crowd.requests if f"{name}/api/v1/nodes/" in r.path}) == 250, 150, 0.5)
    assert peak(crowd) < 64 and "limit of 16 MiB" in crowd.seed.keeper.log
    assert_good_shoot_is_served(crowd)


def test_64_shoots_of_almost_4_mib_share_one_budget(crowd):
    names = crowd.add("fat", 64, with_nodes(20, 195_000))

    def has_been_listed(name):
        return any(r.path.startswith(f"/{name}/") and "continue=" in r.path for r in crowd.requests)

    wait_for(lambda: all(has_been_listed(name) or f"nodes/{name} Watch" in crowd.seed.keeper.log for name in names), 90)
    assert_good_shoot_is_served(crowd)
    assert peak(crowd) < 96 and "among the largest" in crowd.seed.keeper.log
    wait_for(lambda: crowd.watched() > 4)  # those that fit are served

    crowd.misbehave(names, with_nodes(1, 1000))
    crowd.cut([watch for watch in crowd.watches() if "shoot-fat" in watch.current.path])
    wait_for(lambda: crowd.watched() == 65, 150, 0.5)


def test_32_shoots_that_stall_inside_an_event_of_8_mb_share_one_budget(crowd):
    names = crowd.add("stalled", 32, stalls_in_an_event)
    wait_for(lambda: {r.path.split("/")[1] for r in crowd.requests if r.is_watch} >= set(names), 90, 0.5)
    assert_good_shoot_is_served(crowd)
    assert peak(crowd) < 96 and "among the largest" in crowd.seed.keeper.log


def test_page_of_a_million_empty_objects_is_refused_before_it_has_taken_its_memory(crowd):
    crowd.add("tiny", 1, lambda _: (200, page([{}] * 1_300_000)[1].replace(b" ", b"")))
    crowd.seed.keeper.wait_log("nodes/shoot-tiny-0 WatchFailed")
    assert peak(crowd) < 64 and "limit of 16 MiB" in crowd.seed.keeper.log


def test_versions_tokens_and_pages_that_repeat_a_cached_node_are_bounded(crowd):
    bookmark = json.dumps({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "1" * 8_000_000}}}).encode()
    crowd.add("version", 1, lambda r: (lambda handler: handler.stall(bookmark + b"\n")) if r.is_watch else page([]))
    crowd.add("token", 1, lambda _: page([], "t" * 3_000_000))

    def repeats(request):
        if request.is_watch:
            return 410
        if not any(r.is_watch and "shoot-repeats" in r.path for r in crowd.requests):
            return page([{}])
        return page([{}] * 500_000, str(len(crowd.requests)))

    crowd.add("repeats", 1, repeats)
    for kind, fault in (
        ("version", "no object with a name and a version"),
        ("token", "not a list"),
        ("repeats", "16 MiB"),
    ):
        wait_for(
            lambda kind=kind, fault=fault: re.search(f"shoot-{kind}-0 WatchFailed.*{fault}", crowd.seed.keeper.log)
        )
    assert peak(crowd) < 64


def test_shoot_of_10_000_real_sized_azure_nodes_is_served(seed, tmp_path):
    group = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shoot--project--production-cluster"
    with shoot_plane(tmp_path / "azure") as plane:
        stored = plane.admin.create(o.merged(samples.node(10_000), {"metadata": {"annotations": {"a": "x" * 6000}}}))
        assert len(json.dumps(stored)) > 14_000

        def add(index):
            name = f"shoot--project--production-cluster-general-z1-7d4f9-{index:05}"
            labels = {"node.gardener.cloud/machine-name": name}
            metadata = {"name": name, "labels": labels, "finalizers": [o.NODE_FINALIZER]}
            spec = {"providerID": f"azure://{group}/providers/Microsoft.Compute/virtualMachines/{name}"}
            plane.put_in_etcd([samples.clone(stored, {"metadata": metadata, "spec": spec})])

        in_parallel(add, range(9_999))
        seed.binary = PLAIN_BINARY
        seed.start()
        shoot = seed.add_shoot("shoot-a", plane)
        shoot.play_resource_manager()
        wait_for(lambda: shoot.metric("shoot_watch_up") or "MiB" in seed.keeper.log, 180, 0.5)
        watches = json.loads(seed.keeper.probe("/debug/activity")[1])["watches"]
        assert watches["nodes/shoot-a"]["objects"] == 10_000
        shoot.litter.clear()


def test_every_budget_used_up_at_once_stays_under_the_pods_limit(crowd):
    answering = threading.Event()
    nodes = with_nodes(1, 1000)
    slow = crowd.add("slow", 90, lambda r: answering.wait(60) and "cut" if "/nodes/" in r.path else nodes(r))
    crowd.add("fat", 12, with_nodes(20, 195_000)), crowd.add("stalled", 6, stalls_in_an_event)
    crowd.seed.keeper.wait_log("among the largest", 60)

    mcm = crowd.seed.mcm
    classes = in_parallel(lambda name: mcm.create(o.machine_class(name)), slow)
    wait_for(lambda: crowd.seed.keeper.metric("actions_total", reason="SnapshotSaved") == len(slow), 90, 0.5)
    deleting = [o.machine(name, "deleting", metadata={"labels": {"node": "node-0"}}) for name in slow]
    in_parallel(lambda machine: mcm.delete(mcm.create(machine)), deleting)
    in_parallel(lambda cls: crowd.seed.api.annotate(cls, o.RECONCILE), classes)  # their wakes read the Nodes
    crowd.preserve_and_recover(slow, 1)
    wait_for(lambda: crowd.seed.keeper.threads("worker") > 40, 60)
    for _ in every_mix(crowd.seed.keeper, crowd.good.ns, crowd.seed.path):
        pass
    answering.set()
    print(f"The peak is {peak(crowd):.0f} MiB")
    assert 110 < peak(crowd) < POD_LIMIT - 32  # which is what the connections of 250 shoots and their Machines add
    assert_good_shoot_is_served(crowd)
