"""Lists and watches under faults."""

import itertools
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import objects as o
from harness.control_plane import load_crds
from harness.incident import in_parallel
from harness.process import wait_for


def edit_reaches(site, cls, machine, timeout=30):
    generation = o.stamp(site.api.annotate(cls, o.RECONCILE))
    site.wait_until(machine, lambda found: o.stamp(found, "class-generation") == generation, timeout)


@pytest.mark.slow
def test_lists_are_paged_start_again_on_410_and_share_connections(site):
    site.machine_class()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: site.machine(f"worker-{i}", phase=None), range(450)))
    proxy, faults = site.proxy(), [410]
    proxy.rule = lambda request: faults.pop() if "continue=" in request.path and faults else None
    site.start("--kube-api-qps=0")
    wait_for(lambda: site.keeper.metric("actions_total", reason="Stamped") == 451, 90)
    pages = ["continue=" in request.path for request in proxy.requests if request.is_list_of("machines")]
    assert pages == [False, True, False, True, True]
    assert len(proxy.handlers) < 20


def test_rate_limit_spaces_requests(site):
    site.machine_class()
    for i in range(30):
        site.machine(f"worker-{i}", phase=None)
    proxy = site.proxy()
    site.launch("--kube-api-qps=10", "--kube-api-burst=5")
    wait_for(lambda: site.keeper.metric("actions_total", reason="Stamped") == 31)
    times = [request.at for request in proxy.requests if "/machines/" in request.path]
    assert times[-1] - times[0] > 2


@pytest.mark.parametrize("how", ["expired", 410])
@pytest.mark.races
def test_class_deleted_during_a_broken_watch_is_noticed(site, how):
    """machine-controller-manager 259"""
    proxy = site.proxy()
    site.start("--mcm-lease=none")
    cls = site.class_with_secrets()[0]
    machine = site.machine()
    proxy.rule = lambda request: 429 if "/machineclasses?" in request.path else None
    proxy.cut(proxy.watches("machineclasses"))
    site.api.delete(cls), site.api.delete(machine)
    faults = [how]
    proxy.rule = lambda request: faults.pop() if "/machineclasses?watch" in request.path and faults else None
    site.wait_event(machine, "Repointed")
    assert len([request for request in proxy.requests if request.is_list_of("machineclasses")]) == 2


@pytest.mark.parametrize("fault", [500, "half", (200, b'{"kind":"MachineClassList"}')])
def test_failing_list_of_classes_leads_to_no_write(site, fault):
    """machine-controller-manager 657"""
    site.machine_class()
    machine = site.machine()
    site.api.delete(machine)
    proxy = site.proxy()
    proxy.rule = lambda request: fault if request.is_list_of("machineclasses") else None
    site.launch("--mcm-lease=none", "--orphan-grace=0s").wait_log("cannot list machineclasses")
    wait_for(lambda: len([request for request in proxy.requests if request.is_list_of("machineclasses")]) >= 3)
    first, second, third = [request.at for request in proxy.requests if request.is_list_of("machineclasses")][:3]
    assert second - first >= 0.8 and third - second >= 1.6
    assert site.writes() == []
    proxy.rule = lambda request: None
    assert not o.stamp(site.wait_until(machine, o.stamp), "orphan-since")


@pytest.mark.races
def test_stale_cache_never_makes_an_orphan(site):
    proxy = site.proxy()
    proxy.rule = lambda request: "silent" if "/machineclasses?watch" in request.path else None
    site.start("--mcm-lease=none", "--orphan-grace=0s")
    site.api.create(o.machine_class(site.ns))
    machine = site.machine()
    site.api.delete(machine)
    site.settle(but=["machineclasses"])
    assert not site.records() and not o.stamp(site.api.get(machine), "orphan-since")


@pytest.mark.races
def test_retry_after_is_honoured(site):
    proxy = site.proxy()
    site.start()
    faults, before = [429], len(proxy.requests)
    proxy.rule = lambda request: faults.pop() if "/machines?watch" in request.path and faults else None
    proxy.cut(proxy.watches("machines"))

    def watches():
        return [request.at for request in proxy.requests[before:] if "/machines?watch" in request.path]

    wait_for(lambda: len(watches()) == 2)
    assert watches()[1] - watches()[0] >= 1
    assert "injected" not in site.keeper.log  # the client waited and asked again by itself


def test_keys_wait_in_the_queue_for_the_control_clusters_retry_after(site):
    proxy = site.proxy()
    site.start()
    cls = site.machine_class()
    machines = in_parallel(lambda i: site.machine(f"worker-{i}"), range(100))
    site.settle()
    faults = [(429, b"{}", [("Retry-After", 3)])]
    proxy.rule = lambda request: faults.pop() if "/machines/" in request.path and request.is_write and faults else None
    proxy.requests.clear()
    site.api.annotate(cls, o.RECONCILE)
    in_parallel(lambda machine: site.wait_until(machine, o.wake), machines)
    times = [request.at for request in proxy.requests if request.method == "PATCH" and "/machines/" in request.path]
    assert len(times) == 101 and sum(at < times[0] + 3 for at in times) <= 20  # some go before the refusal has arrived
    assert site.keeper.metric("reconciles_total", result="failed") <= 20


@pytest.mark.slow
def test_silent_watch_is_noticed_and_resumed_without_a_list(site):
    proxy = site.proxy()
    site.start()
    cls, machine = site.machine_class(), site.machine()
    site.settle()
    for watch in proxy.watches("machineclasses"):
        watch.silent = True
    before = len(proxy.requests)
    edit_reaches(site, cls, machine, 100)
    idle = itertools.takewhile(lambda request: not request.is_write, proxy.requests[before:])
    assert all(request.is_watch for request in idle)
    assert " error " not in site.keeper.log


@pytest.mark.slow
@pytest.mark.races
def test_api_server_restart_and_etcd_compaction_lose_nothing(new_plane, new_site):
    plane = new_plane(load_crds("sapcloud"))
    site = new_site(plane).install()
    proxy = site.proxy()
    site.start("--mcm-lease=none")
    cls, lost = site.machine_class(provider="other"), site.class_with_secrets("lost")[0]
    machine, orphan = site.machine(), site.machine("orphan", "lost")

    proxy.rule = lambda request: "cut"
    proxy.cut(proxy.watches())
    site.api.delete(lost), site.api.delete(orphan)
    site.api.label(cls, {"team": "a"})
    plane.compact()
    plane.server.kill()
    assert site.keeper.probe("/readyz")[0] == 200
    plane.start_server()
    proxy.rule = lambda request: None
    site.wait_until(machine, o.wake, 90)
    site.wait_event(orphan, "Repointed", 90)


@pytest.mark.slow
@pytest.mark.parametrize("overtaken", [False, True])
def test_etcd_restored_from_an_older_copy_is_listed_again(own_plane, new_site, overtaken):
    """Either we sleep through the restore, or we see the server away and come back when it is past our version."""
    site = new_site(own_plane).install()
    proxy = site.proxy()
    site.start()
    cls, kept = site.machine_class(), site.machine("kept")
    site.settle()
    own_plane.back_up_etcd()
    site.api.purge(kept)
    for i in range(40):
        site.machine(f"undone-{i}")
    site.settle()

    if overtaken:
        proxy.rule = lambda request: "cut"
    else:
        site.keeper.popen.send_signal(signal.SIGSTOP)
    own_plane.restore_etcd()
    for i in range(200 * overtaken):
        site.secret(f"filler-{i}")
    proxy.rule = lambda request: None
    site.keeper.popen.send_signal(signal.SIGCONT)

    def counts_one_machine():
        site.api.delete(cls, dryRun="All")
        return "1 Machine uses" in "".join(site.api.warnings)

    wait_for(counts_one_machine, 60, 0.5)
    assert overtaken or "as after a restore of etcd" in site.keeper.log
    edit_reaches(site, cls, kept, 60)
