"""A release's drain: when it stops, starts again, is skipped, and waits for volumes."""

import itertools
import json
import socket
import threading
import time

import pytest

from harness import objects as o
from harness.control_plane import succeeds
from harness.orphans import EAGER, guarded_pod, orphan
from harness.process import stays, wait_for

PAUSED = "mcm-keeper/paused"


@pytest.mark.slow
@pytest.mark.parametrize("change", ["pause", "class", "mcm"])
def test_slow_drain_stops_after_the_eviction_in_flight_and_delays_no_wake(site, change):
    proxy, changed = site.proxy(site.target), threading.Event()

    def hold(request):
        if "/eviction" in request.path:
            time.sleep(2.5)  # after a step of over 2 s, MCM has to renew its Lease again
            changed.wait(60)

    proxy.rule = hold
    site.start("--orphan-grace=0s")
    site.start_mcm(lease_duration=15, period=2)
    cls, bystander = site.machine_class(), site.machine("bystander")
    machine, node = site.machine_with_node("worker-1", "lost")
    for i in range(11):
        site.pod(node, f"app-{i}")
    site.api.delete(machine)

    def evictions():
        return [request for request in proxy.requests if "/eviction" in request.path]

    wait_for(evictions)
    if change == "pause":
        site.api.annotate(machine, {PAUSED: "true"})
    elif change == "class":
        site.api.create(o.machine_class(site.ns, "lost"))
    else:
        site.stop_mcm()
    site.api.label(cls, {"team": "a"})
    site.wait_until(bystander, o.wake)
    changed.set()
    wait_for(lambda: evictions()[0].code)
    stays(lambda: len(evictions()) == 1, 5)
    assert len(site.nodes.list("pods", site.ns)) == 10


@pytest.mark.slow
@pytest.mark.parametrize("uncordon, webhook", [(True, True), (False, True), (False, False)])
def test_drain_starts_again_after_a_pause(site, uncordon, webhook):
    site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost")
    guarded_pod(site, node)
    if not webhook:
        site.api.purge(o.make(o.REGISTRATION_API, "MutatingWebhookConfiguration", None, f"mcm-keeper.{site.ns}"))
    site.api.delete(machine)
    site.wait_state(machine, "Draining")
    site.api.annotate(machine, {PAUSED: "true"})
    site.wait_event(machine, "Paused")
    if uncordon:
        site.nodes.patch(node, o.UNCORDON)
    newcomer = site.pod(node, "newcomer")
    if webhook:  # it needs no memory of the pause
        site.keeper.kill()
        site.start(*EAGER)
    stays(lambda: site.nodes.get(newcomer), 4)
    unpaused = time.time()
    site.api.annotate(machine, {PAUSED: None})
    site.wait_gone(newcomer)
    # No sooner, or the pause and that eviction would each have to come within these 4 s.
    hurried = site.api.patch(machine, {"spec": {"drainTimeout": "4s"}})
    assert o.seconds_of(o.stamp(hurried, "drain-since")) >= unpaused
    site.wait_gone(node)
    assert time.time() - unpaused >= 4


def test_drain_starts_again_after_an_uncordon(site):
    site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost")
    guarded_pod(site, node)
    site.api.delete(machine)
    first = o.stamp(site.wait_until(machine, lambda found: o.stamp(found, "drain-since")), "drain-since")
    site.nodes.patch(node, o.UNCORDON)
    site.wait_until(machine, lambda found: (o.stamp(found, "drain-since") or "") > first)
    assert o.stamp(site.nodes.get(node), "cordoned-by") == "mcm-keeper"


@pytest.mark.parametrize("why", ["true", "1", "ReadonlyFilesystem"])
def test_drain_is_skipped_when_mcm_would_force_it(site, why):
    """machine-controller-manager 999, 928"""
    site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost")
    pod, _ = guarded_pod(site, node)
    if why == "ReadonlyFilesystem":
        read_only = {"type": why, "status": "True", "lastTransitionTime": o.timestamp(-900)}
        site.nodes.set_status(node, {"conditions": [o.condition(node, "Ready"), read_only]})
    else:
        site.api.label(machine, {"force-deletion": why})
    site.api.delete(machine)
    site.wait_gone(machine)
    assert site.nodes.get(pod) and not site.nodes.get(node)
    assert not [write for write in site.writes() if write[1] == "pods"]


@pytest.mark.parametrize("detaches", [True, False])
def test_node_waits_for_its_volumes_for_two_minutes_at_most(site, detaches):
    """cluster-api 4707"""
    site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost", node={"status": o.VOLUME})
    pod = site.pod(node, "app")
    site.api.delete(machine)
    site.wait_gone(pod)
    stays(lambda: site.nodes.get(node), 5)
    assert "volumes have detached" in site.cli("explain", "worker-1", *EAGER).stdout
    if detaches:
        site.nodes.set_status(node, {"volumesAttached": None})
    else:
        site.keeper.stop()
        site.api.annotate(machine, {"mcm-keeper/detach-since": o.timestamp(-116)})
        site.start(*EAGER)
    site.wait_gone(machine)
    assert not site.nodes.get(node)


def test_eviction_that_fails_is_reported_and_stops_no_other(site):
    proxy = site.proxy(site.target)
    proxy.rule = lambda request: 500 if "/pods/a/eviction" in request.path else None
    site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost")
    first, second = site.pod(node, "a"), site.pod(node, "b")
    site.api.delete(machine)
    assert "cannot evict pods a" in site.wait_event(machine, "RequestFailed")["message"]
    assert site.nodes.get(first) and not site.nodes.get(second)
    proxy.rule = lambda request: None
    site.wait_gone(machine)
    assert not site.nodes.get(first)


@pytest.mark.slow
def test_wait_gets_its_event_only_when_it_lasts(site):
    site.start("--orphan-grace=1h")
    site.start_mcm(lease_duration=15)
    began = time.time()
    machine, _ = orphan(site)
    site.wait_state(machine, "GracePeriod")
    since = o.seconds_of(o.stamp(site.api.get(machine), "orphan-since"))
    assert o.seconds_of(site.wait_event(machine, "GracePeriod")["firstTimestamp"]) >= int(since) + 10
    assert "WaitingForMCM: " in site.keeper.log
    assert not site.events(machine, "WaitingForMCM") or since - began >= 10


def evictions_of(proxy):
    return [request.path.split("/")[-2] for request in proxy.requests if "/eviction" in request.path]


def test_pods_behind_a_dead_eviction_webhook_do_not_keep_the_others_from_being_asked(site):
    proxy = site.proxy(site.target)
    proxy.rule = lambda request: time.sleep(2.1) or 500 if "/pods/a-" in request.path else None
    site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost", spec={"drainTimeout": "5s"})
    names = [f"a-{i}" for i in range(3)] + [f"b-{i}" for i in range(5)]
    for name in names:
        site.pod(node, name)
    site.api.delete(machine)
    site.wait_gone(node)
    assert evictions_of(proxy)[:8] == names
    assert [o.name_of(pod) for pod in site.nodes.list("pods", site.ns)] == names[:3]


@pytest.mark.slow
def test_eviction_webhook_that_never_answers_does_not_keep_the_drain_from_ending(site):
    site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost", spec={"drainTimeout": "5s"})
    site.pod(node, "app")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        webhook = {
            "name": "dead.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": {"url": f"https://127.0.0.1:{silent.getsockname()[1]}"},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": site.ns}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods/eviction"], "operations": ["*"]}],
        }
        site.add(
            site.nodes, o.make(o.REGISTRATION_API, "ValidatingWebhookConfiguration", None, site.ns, webhooks=[webhook])
        )
        site.settle()
        site.api.delete(machine)
        site.wait_gone(machine, 90)
    assert not site.nodes.get(node) and len(site.nodes.list("pods", site.ns)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["token", "right to evict"])
def test_drain_gets_back_the_time_in_which_the_target_refused_us(site, fault):
    proxy = site.proxy(site.target)
    site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost", spec={"drainTimeout": "12s"})
    pod, budget = guarded_pod(site, node)
    site.api.delete(machine)
    site.wait_state(machine, "Draining")
    forbidden = {"kind": "Status", "message": 'User "mcm-keeper" cannot create resource "pods/eviction"'}
    refusal = 401 if fault == "token" else (403, json.dumps(forbidden).encode())
    proxy.rule = lambda request: refusal if fault == "token" or "/eviction" in request.path else None
    stays(lambda: site.nodes.get(node), 14)
    proxy.rule = lambda request: None
    site.wait_event(machine, "DrainResumed", 45)
    stays(lambda: site.nodes.get(node), 2)
    site.api.patch(machine, {"spec": {"drainTimeout": "2m"}})  # the next eviction may be due only after the 12 s
    site.nodes.delete(budget)
    site.wait_gone(node, 60)
    assert not site.nodes.get(pod)


def test_drain_whose_timeout_passed_while_no_replica_ran_first_asks_each_pod(site):
    site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost", spec={"drainTimeout": "4s"})
    pod, budget = guarded_pod(site, node)
    site.api.delete(machine)
    site.wait_state(machine, "Draining")
    site.keeper.kill()
    site.nodes.delete(budget)
    time.sleep(4)
    site.start(*EAGER)
    site.wait_gone(node)
    assert not site.nodes.get(pod)


def test_drain_waits_neither_for_a_successor_nor_for_a_pod_that_has_finished(site):
    """cilium 28549, cluster-api 11024"""
    proxy, serial = site.proxy(site.target), itertools.count()
    site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost")
    site.pod(node, "app")
    site.nodes.set_status(site.pod(node, "job", metadata={"finalizers": ["example.com/x"]}), {"phase": "Succeeded"})
    spec = {"tolerations": [{"operator": "Exists"}]}
    proxy.after = lambda request: "/eviction" in request.path and site.pod(node, f"next-{next(serial)}", spec=spec)
    site.api.delete(machine)
    site.wait_gone(machine)
    assert evictions_of(proxy) == ["app"]


def test_pod_that_was_scheduled_just_before_the_cordon_is_evicted_too(site):
    proxy = site.proxy(site.target)
    site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost")
    site.pod(node, "app")
    proxy.after = lambda request: "/app/eviction" in request.path and site.pod(node, "late")
    site.api.delete(machine)
    site.wait_gone(machine)
    assert evictions_of(proxy) == ["app", "late"]


def test_pod_whose_namespace_is_being_deleted_is_waited_for(site):
    """kops 5988"""
    site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost")
    leaving = site.nodes.create(o.make("v1", "Namespace", None, f"{site.ns}-leaving"))
    pod = site.pod(node, "app", metadata={"namespace": o.name_of(leaving)})
    site.nodes.delete(leaving)
    wait_for(
        lambda: not succeeds(lambda: site.nodes.create(o.make("v1", "Secret", o.name_of(leaving), "x"), dryRun="All"))
    )
    site.api.delete(machine)
    site.wait_state(machine, "Draining")
    stays(lambda: not site.events(machine, "RequestFailed") and not site.keeper.metric("stuck_machines"), 3)
    site.nodes.delete(pod)
    site.wait_gone(machine)


def test_grace_period_counts_for_the_exit_code(site):
    site.start("--mcm-lease=none")
    site.wait_state(orphan(site)[0], "GracePeriod")
    assert site.cli("status", "--exit-code", "--mcm-lease=none", check=False).returncode == 3
