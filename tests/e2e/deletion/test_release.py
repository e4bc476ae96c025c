"""The last resort."""

import threading
import time

import pytest

from harness import objects as o
from harness.control_plane import succeeds
from harness.orphans import EAGER, NOW, assert_held, guarded_pod, orphan
from harness.process import stays, wait_for


def test_orphan_is_recorded_drained_and_released_after_the_grace_period(new_site, shoot):
    site = new_site(target=shoot).install()
    site.start("--orphan-grace=3s")
    site.start_mcm(lease_duration=15)
    machine, node = site.machine_with_node(
        "worker-1", "lost", metadata={"finalizers": ["example.com/other", o.FINALIZER]}
    )
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "1", "controller": True}
    daemon = site.pod(node, "agent", metadata={"ownerReferences": [owner]})
    mirror = site.pod(node, "static", metadata={"annotations": {"kubernetes.io/config.mirror": "x"}})
    app, elsewhere = site.pod(node, "app"), site.pod(node, "elsewhere", spec={"nodeName": "another"})
    started = time.monotonic()
    site.api.delete(machine)

    (record,) = wait_for(site.records)
    assert time.monotonic() - started >= 3
    site.wait_until(machine, lambda found: o.finalizers(found) == ["example.com/other"])
    expected = {
        "machine": "worker-1",
        "providerID": "files:///zone-a/vm-worker-1",
        "node": o.name_of(node),
        "class": "lost",
    }
    assert expected.items() <= record["data"].items() and "no snapshot" in record["data"]["reason"]
    assert [bool(site.nodes.get(obj)) for obj in (node, app, daemon, mirror, elsewhere)] == [
        False,
        False,
        True,
        True,
        True,
    ]
    steps = [write[:2] for write in site.writes() if write[1] != "events"]
    assert steps == [
        ("patch", "machines"),  # the grace period starts
        ("create", "secrets"),  # the key that signs records
        ("create", "configmaps"),
        ("patch", "nodes"),  # the cordon
        ("patch", "machines"),  # the drain starts
        ("create", "pods"),  # the eviction
        ("patch", "nodes"),  # its finalizer
        ("delete", "nodes"),
        ("patch", "machines"),
    ]
    site.wait_event(machine, "Released")
    assert "node" not in o.labels(site.api.get(machine))  # the name may be reused before the Machine vanishes
    assert site.keeper.metric("release_records") == 0
    site.api.purge(machine)
    wait_for(lambda: site.keeper.metric("release_records") == 1)


@pytest.mark.parametrize("refs", [("secretRef", "credentialsSecretRef"), ("secretRef",)])
def test_orphan_whose_credentials_are_gone_is_released(site, refs):
    site.start(*EAGER)
    secrets = [site.secret(ref.lower(), key="x") for ref in refs]
    cls = site.machine_class(**{ref: {"name": ref.lower(), "namespace": site.ns} for ref in refs})
    machine, node = site.machine_with_node()
    for obj in (cls, secrets[-1], machine):
        site.api.delete(obj)
    site.wait_gone(machine)
    assert site.nodes.get(node) is None and not site.stand_ins()
    assert "credentials" in site.records()[0]["data"]["reason"]


@pytest.mark.races
def test_disruption_budget_is_honoured_and_holds_up_no_other_machine(site):
    site.start(*EAGER)
    slow = [site.machine_with_node(f"slow-{i}", "lost") for i in range(9)]  # more than there are workers
    _, budget = guarded_pod(site, slow[0][1])
    for i, (machine, node) in enumerate(slow):
        site.pod(node, f"db-{i}", metadata={"labels": {"app": "db"}})
        site.api.delete(machine)
    wait_for(lambda: site.keeper.metric("orphans", reason="Draining") == 9, 60)
    site.wait_gone(orphan(site, "quick")[0])
    assert all(o.is_cordoned(site.nodes.get(node)) for _, node in slow)
    assert len(site.nodes.list("pods", site.ns)) == 10
    site.nodes.delete(budget)
    for machine, _ in slow:
        site.wait_gone(machine, 60)


def test_drain_ends_at_its_timeout_even_across_a_restart(site):
    proxy = site.proxy()
    first = site.start(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost", spec={"drainTimeout": "6s"})
    pod, _ = guarded_pod(site, node)
    proxy.after = lambda request: b'drain-since":"' in request.body and request.code == 200 and first.kill()
    started = time.monotonic()
    site.api.delete(machine)
    wait_for(lambda: not first.running)
    since = o.stamp(site.api.get(machine), "drain-since")
    assert since
    site.start(*EAGER)
    site.wait_until(
        machine, lambda found: not found or (o.stamp(found, "drain-since") != since and pytest.fail("restarted"))
    )
    assert time.monotonic() - started >= 6
    assert site.nodes.get(pod) and not site.nodes.get(node)


@pytest.mark.parametrize("why, skips", [("force", True), ("long dead", True), ("just unready", False)])
def test_drain_is_skipped_only_when_forced_or_hopeless(site, why, skips):
    site.start(*EAGER)
    unready = {"type": "Ready", "status": "Unknown", "lastTransitionTime": o.timestamp(-400 if skips else -10)}
    options = (
        {"metadata": {"labels": {"force-deletion": "True"}}}
        if why == "force"
        else {"node": {"status": {"conditions": [unready]}}}
    )
    machine, node = site.machine_with_node("worker-1", "lost", **options)
    pod = site.pod(node, "app")
    site.api.delete(machine)
    site.wait_gone(machine)
    assert bool(site.nodes.get(pod)) == skips


@pytest.mark.parametrize(
    "provider_id, label, claimant, deleted",
    [
        (None, "worker-1", False, True),
        ("files://VM-Worker-1", None, False, True),
        ("files://vm-other", None, False, False),
        ("files://vm-other", "worker-1", False, False),
        ("files://vm-worker-1", "someone-else", False, True),
        (None, "someone-else", False, False),
        (None, None, False, False),
        ("files://vm-worker-1", None, True, True),
        (None, None, True, False),
    ],
)
def test_node_is_touched_only_with_proof(site, provider_id, label, claimant, deleted):
    site.start(*EAGER)
    changes = {"spec": {"providerID": provider_id}, "metadata": {"labels": {o.MACHINE_NAME: label}}}
    machine, node = site.machine_with_node("worker-1", "lost", node=changes)
    if claimant:
        site.machine("claimant", metadata={"labels": {"node": o.name_of(node)}})
    site.api.delete(machine)
    site.wait_gone(machine)
    assert site.nodes.get(node) == (None if deleted else node)
    (record,) = site.records()
    assert (record["data"]["node"], "nodeDoubt" in record["data"]) == (o.name_of(node), not deleted)
    assert bool(site.events(machine, "NodeDisowned")) == (
        claimant or not deleted
    )  # a deleted Node's name is the claimant's


@pytest.mark.slow
def test_grace_period_outlasts_our_restart_and_starts_again_after_mcms_silence(site):
    site.start("--orphan-grace=1h")
    site.start_mcm()
    machine, _ = orphan(site)
    since = o.stamp(site.wait_until(machine, lambda found: o.stamp(found, "orphan-since")), "orphan-since")
    site.keeper.kill()
    site.start("--orphan-grace=1h")
    wait_for(lambda: site.keeper.metric("orphans", reason="GracePeriod"))
    assert o.stamp(site.api.get(machine), "orphan-since") == since
    site.stop_mcm()
    site.wait_until(machine, lambda found: not o.stamp(found, "orphan-since"))
    assert_held(site, machine, "MCMDown")
    site.start_mcm()
    site.wait_until(machine, lambda found: (o.stamp(found, "orphan-since") or "") > since)


@pytest.mark.slow
@pytest.mark.races
def test_mcm_stopping_during_the_drain_saves_the_node(site):
    site.start("--orphan-grace=0s")
    site.start_mcm()
    machine, node = site.machine_with_node("worker-1", "lost")
    _, budget = guarded_pod(site, node)
    site.api.delete(machine)
    site.wait_state(machine, "Draining")
    site.stop_mcm()
    site.wait_event(machine, "MCMDown")
    site.nodes.delete(budget)
    stays(lambda: site.nodes.get(node) and site.nodes.list("pods", site.ns), 4)


@pytest.mark.slow
@pytest.mark.races
def test_limit_holds_under_a_burst_and_outlasts_a_restart(site):
    flags = (*EAGER, "--orphan-release-limit=3")
    machines = [orphan(site, f"worker-{i}")[0] for i in range(8)]
    for _ in range(2):
        site.start(*flags)
        wait_for(
            lambda: site.keeper.metric("orphans", reason="ReleaseLimitReached") == 5 == site.keeper.metric("orphans")
        )
        assert len(site.records()) == 3
        site.keeper.kill()
    *others, held = filter(site.api.get, machines)
    for machine in others:
        site.api.purge(machine)
    site.start(*flags)
    assert_held(site, held, "ReleaseLimitReached", *flags)
    site.keeper.stop()
    site.api.patch(site.records()[0], {"data": {"time": o.timestamp(-3595)}})
    site.start(*flags)
    site.wait_gone(held)


def test_paused_orphan_is_held_even_with_release_now(site):
    site.start(*EAGER)
    machine, node = orphan(site, metadata={"annotations": {"mcm-keeper/paused": "true"}})
    site.api.annotate(machine, NOW)
    assert_held(site, machine, "Paused", *EAGER)
    assert site.nodes.get(node) == node and not site.records()
    site.api.annotate(machine, {"mcm-keeper/paused": None})
    site.wait_gone(machine)


@pytest.mark.slow
def test_unreachable_target_holds_the_release(site):
    """cluster-api 7559"""
    machine, node = orphan(site)
    proxy = site.proxy(site.target)
    proxy.rule = lambda request: 401
    answering = site.target_kubeconfig
    site.target_kubeconfig = site.kubeconfig_for(site.target, port=1)
    for cause in ("Connection refused", "401 Unauthorized"):
        site.launch(*EAGER).wait_ready().wait_log(cause)
        assert_held(site, machine, "TargetUnreachable", *EAGER, f"--target-kubeconfig={site.target_kubeconfig}")
        assert site.keeper.probe("/readyz")[0] == 200 and not site.records()
        if site.target_kubeconfig != answering:
            site.keeper.stop()
            site.target_kubeconfig = answering
    proxy.rule = lambda request: None
    site.wait_gone(machine, 90)
    assert site.nodes.get(node) is None


def test_404_from_something_in_between_is_not_taken_for_gone(site):
    site.proxy(site.target).rule = lambda request: (
        (404, b"<html>no route</html>") if "/nodes/" in request.path else None
    )
    site.start(*EAGER)
    site.wait_event(orphan(site)[0], "TargetUnreachable")


def test_without_a_target_only_an_operator_releases_a_machine_that_names_a_node(site):
    flags = (*EAGER, "--target-kubeconfig=none")
    site.start(*flags)
    nodeless = site.machine("nodeless", "lost")
    site.api.delete(nodeless)
    site.wait_gone(nodeless)
    machine, node = orphan(site)
    assert_held(site, machine, "NoTarget", *flags)
    site.api.annotate(machine, NOW)
    site.wait_gone(machine)
    assert site.nodes.get(node) == node


def test_release_can_be_turned_off(site):
    flags = (*EAGER, "--orphan-release=false")
    site.start(*flags)
    assert_held(site, orphan(site)[0], "ReleaseDisabled", *flags)


def test_release_now_skips_every_wait_but_the_drain(site):
    site.start("--orphan-release=false", "--orphan-release-limit=0")
    machine, node = site.machine_with_node("worker-1", "lost")
    _, budget = guarded_pod(site, node)
    site.api.delete(machine)
    site.api.annotate(machine, NOW)
    site.wait_state(machine, "Draining")
    assert site.records()[0]["data"]["trigger"] == "operator"
    site.nodes.delete(budget)
    site.wait_gone(machine)
    assert site.nodes.get(node) is None


def test_only_an_operator_cuts_mcms_work_with_a_stand_in_short(site):
    site.start(*EAGER)
    cls = site.class_with_secrets()[0]
    machine, _ = site.machine_with_node()
    site.api.delete(cls), site.api.delete(machine)
    site.wait_state(machine, "StandInInUse")
    site.api.delete(o.make("v1", "Secret", site.ns, "small-credentials"))
    site.set_phase(machine, "Terminating")
    site.settle()
    assert not site.records()
    site.api.annotate(machine, NOW)
    site.wait_gone(machine)
    assert site.records()[0]["data"]["class"] == "small"
    wait_for(lambda: not site.stand_ins())


def test_record_that_cannot_be_written_holds_the_release_or_goes_to_the_log(site):
    quota = site.api.create(o.make("v1", "ResourceQuota", site.ns, "none", spec={"hard": {"configmaps": "0"}}))
    site.api.set_status(quota, {"hard": {"configmaps": "0"}, "used": {"configmaps": "0"}})
    site.start(*EAGER)
    wait_for(lambda: not succeeds(lambda: site.api.create(o.make("v1", "ConfigMap", site.ns, "x"), dryRun="All")))
    machine, node = orphan(site)
    assert "exceeded quota" in site.wait_event(machine, "RecordFailed")["message"]
    assert site.nodes.get(node) == node
    assert "exceeded quota" in site.cli("explain", "worker-1", *EAGER).stdout
    site.api.annotate(machine, NOW)
    site.wait_gone(machine)
    (line,) = [line for line in site.keeper.log.splitlines() if "the only record" in line]
    assert "files:///zone-a/vm-worker-1" in line


def test_times_that_came_with_a_copy_of_the_machine_shorten_no_wait(site):
    long_ago = {f"mcm-keeper/{key}-since": o.timestamp(-86400) for key in ("orphan", "drain")}
    machine, node = site.machine_with_node("worker-1", "lost", metadata={"annotations": long_ago})
    guarded_pod(site, node)
    site.api.delete(machine)
    site.start("--mcm-lease=none")
    site.wait_state(machine, "GracePeriod")
    site.api.annotate(machine, NOW)
    site.wait_state(machine, "Draining")


@pytest.mark.parametrize("change", ["pause", "class", "mcm"])
def test_what_changes_during_a_slow_read_of_the_target_stops_the_release(site, change):
    """The watches pass nothing on meanwhile, so only a live read can tell."""
    control, proxy = site.proxy(), site.proxy(site.target)

    def meanwhile(request):
        if request.is_list_of("pods") and site.records():
            proxy.after = lambda request: None
            for watch in control.watches():
                watch.silent = True
            if change == "pause":
                site.api.annotate(machine, {"mcm-keeper/paused": "true"})
            elif change == "class":
                site.api.create(o.machine_class(site.ns, "lost"))
            else:
                site.stop_mcm()
                time.sleep(5)

    proxy.after = meanwhile
    site.start("--orphan-grace=0s")
    site.start_mcm()
    machine, node = site.machine_with_node("worker-1", "lost")
    site.api.delete(machine)
    site.wait_event(machine, {"pause": "Paused", "class": "GraceReset", "mcm": "MCMDown"}[change])
    assert o.finalizers(site.nodes.get(node)) == [o.NODE_FINALIZER]


@pytest.mark.slow
@pytest.mark.races
def test_target_that_hangs_holds_up_no_wake(site):
    proxy, answering = site.proxy(site.target), threading.Event()
    site.start(*EAGER)
    cls, machine = site.machine_class(), site.machine()
    proxy.rule = lambda request: answering.wait(60) and None
    orphans = [orphan(site, f"orphan-{i}")[0] for i in range(10)]
    site.wait_event(orphans[0], "GraceStarted")
    site.api.label(cls, {"team": "a"})
    site.wait_until(machine, o.wake, 8)
    site.wait_event(orphans[-1], "GraceStarted", 25)
    answering.set()
    for obj in orphans:
        site.wait_gone(obj, 60)
