"""Leader election and shutdown."""

import http.client
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import objects as o
from harness.process import free_port, stays, wait_for


def lease(site):
    return site.api.get(o.make("coordination.k8s.io/v1", "Lease", site.ns, "mcm-keeper"))["spec"]


@pytest.mark.slow
@pytest.mark.races
def test_both_answer_one_reconciles_and_the_other_takes_over(site):
    first = site.start("--leader-elect")
    wait_for(lambda: first.metric("leader"))
    cls, machine = site.machine_class(), site.machine()
    second = site.launch("--leader-elect", port=free_port()).wait_ready().wait_watching()
    assert "patch" in json.loads(second.post("/mutate", o.review(o.machine(site.ns)))[1])["response"]
    site.api.label(cls, {"edit": "1"})
    site.wait_until(machine, lambda found: o.stamp(found, "class-generation") == "2")
    assert second.metric("leader") == second.metric("reconciles_total") == 0

    first.popen.send_signal(signal.SIGTERM)
    wait_for(lambda: second.metric("leader"), timeout=10)  # a Lease that was not given up would last 13 s or more
    first.stop()
    third = site.start("--leader-elect")
    second.kill()
    site.api.label(cls, {"edit": "2"})
    wait_for(lambda: third.metric("leader"), timeout=28)
    site.wait_until(machine, lambda found: o.stamp(found, "class-generation") == "3")
    assert (lease(site)["leaseTransitions"], lease(site)["leaseDurationSeconds"]) == (2, 15)


@pytest.mark.slow
@pytest.mark.races
def test_leader_that_cannot_renew_stops_writing_before_its_lease_runs_out(site):
    proxy = site.proxy()
    keeper = site.start("--leader-elect")
    cls, machine = site.machine_class(), site.machine()
    proxy.rule = lambda request: "cut" if "/leases" in request.path else None
    renewed = max(
        request.at for request in proxy.requests if "/leases" in request.path and request.is_write and request.code
    )
    for edit in range(1000):
        if time.monotonic() > renewed + 16:
            break
        cls = site.api.patch(cls, {"providerSpec": {"edit": edit}})
        time.sleep(1)  # more than 20 edits would be paced
    writes = [request.at for request in proxy.requests if request.is_write and "/machines/" in request.path]
    assert renewed + 5 < max(writes) < renewed + 15
    assert keeper.metric("leader") == 0 and keeper.probe("/readyz")[0] == 200
    proxy.rule = lambda request: None
    site.wait_until(machine, lambda found: o.stamp(found, "class-generation") == o.stamp(cls), 60)


@pytest.mark.slow
@pytest.mark.races
def test_content_that_only_the_follower_has_seen_is_saved(site):
    direct, proxy = site.kubeconfig, site.proxy()
    proxy.rule = lambda request: "silent" if request.is_watch and "/machineclasses?" in request.path else None
    leader = site.launch("--leader-elect", port=free_port()).wait_ready().wait_watching()
    wait_for(lambda: leader.metric("leader"))
    site.kubeconfig = direct
    follower = site.start("--leader-elect")
    used, unused = (site.api.create(o.machine_class(site.ns, name, providerSpec={"for": name})) for name in "ab")
    wait_for(lambda: site.api.create(o.machine(site.ns, "probe", "b"), dryRun="All") and not site.api.warnings)
    assert o.stamp(site.machine(class_name="a"), "class-fingerprint") == o.fingerprint(used)
    for cls in (unused, used):
        site.api.patch(cls, {"providerSpec": {"edit": 1}})
    (snapshot,) = wait_for(site.snapshots, 30)
    assert o.fingerprint(used) in o.name_of(snapshot)
    assert follower.metric("actions_total") == 1 and follower.metric("leader") == 0


@pytest.mark.races
def test_sigterm_drops_readiness_first_and_loses_no_request(site):
    """knative/pkg 1509"""
    keeper = site.start("--shutdown-delay=2s")
    body, begun = json.dumps(o.review(o.machine(site.ns))).encode(), set()

    def keep_alive_load():
        connection = keeper.connect()
        for count in range(1, 100_000):
            connection.request("POST", "/mutate", body)
            response = connection.getresponse()
            assert response.status == 200 and response.read()
            if response.will_close:
                return count
            begun.add(connection)
            time.sleep(0.005)
        raise AssertionError("the connection was never closed")

    slow = keeper.connect()
    slow.putrequest("POST", "/mutate")
    slow.putheader("Content-Length", len(body))
    slow.endheaders(body[:10])
    with ThreadPoolExecutor(4) as pool:
        loads = [pool.submit(keep_alive_load) for _ in range(4)]
        wait_for(lambda: len(begun) == 4 and keeper.metric("admission_requests_total", kind="Machine") > 20)
        signalled = time.monotonic()
        keeper.popen.send_signal(signal.SIGTERM)
        wait_for(lambda: keeper.probe("/readyz")[0] == 503)
        try:
            assert keeper.post("/mutate", body)[0] == 200
        except OSError:
            assert time.monotonic() - signalled >= 2, "a new connection was refused within the delay"
        assert keeper.probe("/healthz")[0] == 200
        assert all(load.result() > 1 for load in loads)
    stays(lambda: keeper.running)
    slow.send(body[10:])
    assert slow.getresponse().status == http.client.OK
    assert keeper.popen.wait(30) == 0
