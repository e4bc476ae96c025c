"""`--seed`, with gardener-resource-manager played. tests/gardener has the real one."""

import json

import pytest

from harness import objects as o
from harness.api import refusal
from harness.keeper import cli
from harness.orphans import EAGER, NOW, explain, guarded_pod, orphan, repointed, status
from harness.process import free_port, stays, wait_for
from harness.seed import cluster, served, twin_machines

pytestmark = [pytest.mark.slow, pytest.mark.seed, pytest.mark.xdist_group("seed")]
HIBERNATED = {"spec": {"hibernation": {"enabled": True}}, "status": {"hibernated": True}}
LEAVING = {
    "deleting": {"metadata": {"deletionTimestamp": o.timestamp()}},
    "migrating": {"status": {"lastOperation": {"type": "Migrate"}}},
    "live": {"status": {"lastOperation": {"type": "LiveMigrate"}}},
    "moving": {"spec": {"seedName": "there"}},
}


def test_each_shoot_has_its_own_mode_nodes_and_snapshots(seed, planes):
    seed.start("--mode=observe", *EAGER)
    a, b = served(seed, "shoot-a", planes[0]), served(seed, "shoot-b", planes[1])
    assert "patch" not in str(a.wanted_objects()[2])
    wait_for(lambda: status(a)["remarks"])
    a.set_mode("enforce"), b.set_mode("enforce")
    for shoot in (a, b):
        wait_for(lambda shoot=shoot: "patch" in str(shoot.wanted_objects()[2]))
        shoot.play_resource_manager()
    (machine, node), (other, other_node) = twin_machines([a, b])
    assert len(a.snapshots()) == len(b.snapshots()) == 1 and not seed.snapshots()
    wait_for(a.revisions), a.wait_checked("--mcm-lease=none")
    assert json.loads(a.cli("history", "small", "-ojson").stdout)["revisions"]

    b.set_mode("Enforce")
    b.wait_mode("observe")
    seed.keeper.wait_log("InvalidMode")
    assert "not a valid value" in refusal(lambda: a.nodes.annotate(node, {o.PRESERVE: "typo"}))
    other_node = b.nodes.annotate(other_node, {o.PRESERVE: "typo"})
    for shoot, doomed in ((a, machine), (b, other)):
        for obj in (o.machine_class(shoot.ns), o.make("v1", "Secret", shoot.ns, "small-credentials"), doomed):
            shoot.api.delete(obj)
    a.wait_gone(machine)
    seed.settle()
    assert not a.nodes.get(node) and b.nodes.get(other_node) == other_node
    assert [record["data"]["namespace"] for record in seed.records()] == ["shoot-a"] and not a.records()
    assert len(status(a)["records"]) == 1
    wait_for(lambda: explain(b, other)["reason"] == "Observing")

    b.set_mode("off")
    for obj in (b.resource, b.objects, b.access):
        b.wait_gone(obj)
    wait_for(lambda: not seed.router.connections(b.ns))
    assert b.ns not in seed.keeper.probe("/metrics")[1] and not o.stamp(b.api.create(o.machine_class(b.ns, "new")))


def test_hold_that_began_while_observing_gets_its_event_and_the_seeds_secrets_are_not_listed(seed, planes):
    seed.start("--mode=observe"), seed.settle()
    wait_for(lambda: seed.keeper.metric("reconciles_total", controller="stand-in-sweep"))
    before = len(seed.requests())
    shoot = served(seed, "shoot-a", planes[0])
    machine = shoot.machine("classless", "lost")
    seed.keeper.wait_log("ClassMissing")
    shoot.set_mode("enforce")
    shoot.wait_event(machine, "ClassMissing")
    stays(lambda: not any("/v1/secrets?label" in entry["requestURI"] for entry in seed.requests()[before:]), 2)


@pytest.mark.races
def test_shoot_hibernates_wakes_and_rotates_its_ca_and_token_without_a_restart(seed, planes):
    seed.start(*EAGER)
    shoot = served(seed, "shoot-b", planes[1])
    shoot.api.delete(
        shoot.machine("left", "lost", metadata={"labels": {"node": "n"}, "annotations": {"mcm-keeper/paused": "true"}})
    )
    shoot.machine("classless", "lost")
    wait_for(lambda: shoot.metric("stuck_machines"))
    shoot.sync(**HIBERNATED)
    shoot.wait_mode("enforce", "hibernated")
    wait_for(lambda: not seed.router.connections(shoot.ns))
    series = {line.partition("{")[0] for line in seed.keeper.probe("/metrics")[1].splitlines() if shoot.ns in line}
    assert series == {"mcm_keeper_shoot_info", "mcm_keeper_actions_total"}, "none that an alert reads"
    assert not seed.keeper.metric("orphans")
    shoot.wait_checked()

    shoot.nodes.delete(o.make("v1", "ServiceAccount", "kube-system", "mcm-keeper"))  # its token lapses
    shoot.target.rotate_ca()
    shoot.sync(status={"hibernated": True})
    seed.keeper.wait_log("WatchFailed")
    assert not seed.keeper.samples("shoot_watch_up")
    shoot.sync()
    wait_for(lambda: seed.keeper.samples("shoot_watch_up") == [0])
    wait_for(lambda: "cannot watch the Nodes" in shoot.cli("status").stderr)
    shoot.play_resource_manager()
    shoot.wait_served()
    machine, node = orphan(shoot)
    shoot.wait_gone(machine)
    assert not shoot.nodes.get(node) and len(seed.keepers) == 1
    assert shoot.api.get(shoot.access)["data"]["token"][:40] not in seed.keeper.log


def test_no_managed_resource_is_made_for_a_shoot_that_leaves_sleeps_or_has_no_workers(seed, planes):
    seed.start()
    cases = LEAVING | {"asleep": HIBERNATED, "workerless": {"spec": {"provider": {"workers": []}}}}
    for name, shoot in cases.items():
        seed.api.create(o.make("v1", "Namespace", None, f"shoot-{name}"))
        seed.api.create(cluster(f"shoot-{name}", **shoot))
    new = seed.add_shoot("shoot-a", planes[0], status={"seedName": None})
    new.play_resource_manager()
    seed.settle()
    assert [found["metadata"]["namespace"] for found in seed.api.list("managedresources")] == ["shoot-a"]
    assert seed.keeper.metric("shoot_info", state="leaving") == 4 and seed.keeper.metric("shoot_info") == 6

    new.sync(**LEAVING["deleting"])
    new.wait_mode("enforce", "leaving")
    seed.settle()
    seed.api.delete(new.api.get(new.resource))
    wait_for(lambda: not seed.router.connections(new.ns))
    stays(lambda: not seed.api.list("managedresources"), 2)


@pytest.mark.parametrize("crash", [False, True])
def test_managed_resource_that_lost_the_race_is_undone(seed, planes, crash):
    """The Cluster changes between our reading it and our write, and our cache of it hears nothing."""
    proxy = seed.proxy()
    seed.start()
    shoot = seed.add_shoot("shoot-a", planes[0], spec={"provider": {"workers": []}})

    def overtake(request):
        if request.method == "POST" and "/managedresources" in request.path:
            for watch in proxy.watches("clusters"):
                watch.silent = True
            shoot.sync(**LEAVING["deleting"])
            if crash:
                seed.keeper.kill()

    proxy.rule = overtake
    shoot.sync()
    wait_for(lambda: ("create", "managedresources", "mcm-keeper") in seed.writes())
    if crash:
        seed.start("--leader-elect=false")
    shoot.wait_gone(shoot.resource)
    stays(lambda: not shoot.api.get(shoot.resource), 2)


@pytest.mark.races
def test_instance_for_one_namespace_is_left_alone_and_then_taken_over_without_a_wake(seed, planes, new_site):
    own = new_site(seed.control, planes[0], "shoot-a").install()
    own.lead(*EAGER)
    cls, user_data, _ = own.class_with_secrets()
    own.wait_revisions(own.api.patch(cls, {"providerSpec": {"size": "large"}}), 2)
    healthy = own.machine_with_node()[0]
    own.wait_gone(orphan(own, "released")[0])
    seed.start(*EAGER)
    shoot = seed.add_shoot("shoot-a", planes[0])
    own.keeper.stop()  # it is down, and still installed
    seed.settle()
    assert not shoot.api.get(shoot.resource) and not seed.keeper.metric("shoot_info")
    assert "no replica of mcm-keeper is alive" in shoot.cli("status").stderr
    before = [own.api.get(obj) for obj in (cls, healthy)], own.histories(), own.snapshots()

    own.api.delete(o.make("apps/v1", "Deployment", own.ns, "mcm-keeper"))
    for api, obj in own.litter:
        if obj["kind"] != "Node":
            api.purge(obj)
    shoot.play_resource_manager()
    shoot.wait_served(), seed.settle()
    assert ([own.api.get(obj) for obj in (cls, healthy)], own.histories(), own.snapshots()) == before
    assert seed.keeper.metric("release_records") == len(status(shoot)["records"]) == 1
    for obj in (cls, user_data, healthy):
        shoot.api.delete(obj)
    repointed(shoot, healthy)


def test_instance_without_the_chart_is_known_by_its_lease(seed, planes):
    seed.start()
    shoot = served(seed, "shoot-a", planes[0])
    spec = {"holderIdentity": "killed", "leaseDurationSeconds": 2}
    seed.api.create(o.make("coordination.k8s.io/v1", "Lease", shoot.ns, "mcm-keeper", spec=spec))
    wait_for(lambda: "ShootServed" in seed.keeper.log.partition("it has an mcm-keeper of its own")[2])
    shoot.wait_mode("enforce"), seed.settle()

    shoot.play_resource_manager(), seed.settle()
    seed.keeper.stop()
    before = seed.writes()
    seed.start()  # the Lease is still there, and still held
    shoot.wait_mode("enforce"), seed.settle()
    assert seed.writes() == before


def test_commands_tell_what_the_leader_knows_of_each_namespace(seed, planes):
    def check(namespace):
        flags = f"--kubeconfig={seed.control.kubeconfig}", "-n", namespace, "--mcm-lease=none", "-ojson"
        return {row["name"]: row["result"] for row in json.loads(cli("check", *flags, check=False).stdout)["checks"]}

    seed.start()
    shoot = served(seed, "shoot-a", planes[0])
    wait_for(lambda: check(shoot.ns)["cordons.nodes.mcm-keeper"] == "skip", interval=0.5)  # it has no Node yet
    shoot.wait_checked("--mcm-lease=none")
    assert (check("garden")["instance"], check("garden")["target"]) == ("fail", "skip")
    shoot.add(shoot.nodes, o.make("v1", "Node", None, "n"))
    shoot.sync(status={"hibernated": True}), shoot.wait_mode("enforce", "dozing"), shoot.sync()  # brings a probe
    wait_for(lambda: check(shoot.ns)["cordons.nodes.mcm-keeper"] == "pass", 60)

    assert check(shoot.ns)["target"] == "pass"
    (role,) = (obj for obj in shoot.wanted_objects() if obj["kind"] == "ClusterRole")
    shoot.nodes.patch(role, {"rules": [rule | {"verbs": ["get", "list", "watch"]} for rule in role["rules"]]})
    shoot.sync(status={"hibernated": True}), shoot.wait_mode("enforce", "dozing"), shoot.sync()
    wait_for(lambda: "may not patch a Node" in shoot.cli("check", "--mcm-lease=none", check=False).stdout, 60, 0.5)


def test_status_names_a_blocking_budget_and_a_tainted_node_with_only_the_seeds_kubeconfig(seed, planes):
    def status():
        return cli("status", "-A", "--exit-code", "--kubeconfig", seed.control.kubeconfig, check=False)

    seed.start()
    shoot = served(seed, "shoot-a", planes[0])
    shoot.start_mcm(lease_duration=15, period=1)
    shoot.class_with_secrets()
    (draining, node), (joining, tainted) = (shoot.machine_with_node(name) for name in ("draining", "joining"))
    wait_for(lambda: (result := status()).stdout.startswith("All is well") and result.stderr == "", 30, 1)

    shoot.litter += [(shoot.nodes, obj) for obj in guarded_pod(shoot, node)]
    shoot.api.delete(draining)
    seed.control.backdate(draining, deletionTimestamp=60)
    shoot.set_phase(joining, "Pending")
    taint = {"key": "node.gardener.cloud/critical-components-not-ready", "effect": "NoSchedule"}
    shoot.nodes.patch(tainted, {"spec": {"taints": [taint]}})
    shoot.target.backdate(tainted, creationTimestamp=400)
    words = (
        "PodDisruptionBudget shoot-a/db allows no eviction of pod db",
        f"Node joining.shoot-a is Ready, but keeps the taint {taint['key']}",
    )
    wait_for(lambda: all(part in " ".join(status().stdout.split()) for part in words), 60, 1)
    assert (status().returncode, status().stderr) == (3, "")
    described = seed.control.kubectl("describe", "machine/draining", "-n", shoot.ns).stdout
    assert "Warning  DrainBlocked" in described and words[0] in described


def test_replica_is_not_ready_until_it_knows_the_shoots(seed):
    proxy = seed.proxy()
    proxy.rule = lambda request: "cut" if "/clusters" in request.path else None
    keeper = seed.launch()
    wait_for(lambda: keeper.probe("/readyz") == (503, "the shoots have not been listed yet\n"))
    proxy.rule = lambda request: None
    keeper.wait_ready()


@pytest.mark.races
def test_only_the_leader_watches_nodes_and_any_replica_reviews(seed, planes):
    leader = seed.start()
    shoot = served(seed, "shoot-a", planes[0])
    follower = seed.launch(port=free_port()).wait_ready().wait_watching()
    follower.ca = leader.ca
    typo = o.review(o.make("v1", "Node", None, "n", metadata={"annotations": {o.PRESERVE: "typo"}}))
    wait_for(lambda: "not a valid value" in follower.post("/shoots/shoot-a/validate", typo)[1])
    wait_for(lambda: len(seed.router.connections(shoot.ns)) == 1)
    assert not follower.samples("shoot_info")
    leader.stop()
    wait_for(lambda: shoot.metric("shoot_watch_up"))
    wait_for(lambda: len(seed.router.connections(shoot.ns)) == 1)


def test_replica_watches_the_nodes_before_a_dead_leaders_lease_has_run_out(seed, planes):
    leader = seed.start()
    shoot = served(seed, "shoot-a", planes[0])
    follower = seed.launch("--log-level=debug", port=free_port()).wait_ready().wait_watching()
    leader.kill()
    wait_for(lambda: shoot.metric("shoot_watch_up"), 45)
    assert follower.log.index("nodes/shoot-a Listed") < follower.log.index("Leading")


def test_shoots_annotation_lowers_the_mode_and_never_raises_it(seed, planes):
    seed.start()
    shoot = served(seed, "shoot-a", planes[0])
    shoot.sync(metadata={"annotations": {"mcm-keeper/mode": "observe"}})
    shoot.wait_mode("observe")
    machine = orphan(shoot, metadata={"annotations": NOW})[0]
    wait_for(lambda: explain(shoot, machine)["reason"] == "Observing", interval=0.5)
    shoot.set_mode("observe"), shoot.sync(metadata={"annotations": {"mcm-keeper/mode": "enforce"}})
    stays(lambda: shoot.metric("shoot_info", mode="observe") and shoot.api.get(machine), 2)
    shoot.sync(metadata={"annotations": {"mcm-keeper/mode": "off"}})
    shoot.wait_gone(shoot.resource)


@pytest.mark.parametrize("is_off_between", [False, True])
def test_class_that_was_lost_while_the_shoot_observed_gets_a_stand_in(seed, planes, is_off_between):
    seed.start("--mode=observe", *EAGER)
    shoot = served(seed, "shoot-a", planes[0])
    cls, machine = shoot.class_with_secrets()[0], shoot.machine()
    seed.settle()
    shoot.api.delete(cls), shoot.api.delete(machine), seed.settle()
    if is_off_between:
        shoot.set_mode("off"), shoot.wait_gone(shoot.access)
    shoot.set_mode("enforce")
    if is_off_between:
        shoot.play_resource_manager()
    assert repointed(shoot, machine, 45) and not seed.records()


@pytest.mark.parametrize("modes", [["observe"], ["off", "observe"]], ids="-".join)
def test_class_that_no_leader_has_seen_outlasts_a_change_of_mode_and_a_restart(seed, planes, modes):
    seed.start(*EAGER)
    shoot = served(seed, "shoot-a", planes[0])
    seed.keeper.stop()
    lease = o.make("coordination.k8s.io/v1", "Lease", seed.ns, "mcm-keeper")
    seed.api.patch(lease, {"spec": {"holderIdentity": "a dead leader", "leaseDurationSeconds": 3600}})
    seed.launch(*EAGER).wait_ready().wait_watching()
    wait_for(lambda: o.stamp(shoot.api.create(o.machine_class(shoot.ns, "probe"), dryRun="All")))
    refs = [{"name": o.name_of(shoot.secret(name, userData="boot")), "namespace": shoot.ns} for name in "ab"]
    cls = shoot.api.create(o.machine_class(shoot.ns, secretRef=refs[0], credentialsSecretRef=refs[1]))
    wait_for(lambda: o.stamp(shoot.api.create(o.machine(shoot.ns), dryRun="All"), "class-fingerprint"))
    machine = shoot.machine()
    shoot.api.delete(cls)
    for watch in ("machines", "machineclasses"):
        wait_for(lambda watch=watch: seed.has_caught_up(watch, seed.activity()["watches"][watch]))
    for mode in modes:
        shoot.set_mode(mode)
        seed.keeper.wait_log("shoot-a ShootLeft" if mode == "off" else "in observe mode; its shoot")
    seed.api.patch(lease, {"spec": {"holderIdentity": ""}})
    wait_for(lambda: shoot.snapshots() or "would be done: Saving" in seed.keeper.log)
    seed.keeper.stop()
    shoot.set_mode("enforce"), seed.start(*EAGER), shoot.api.delete(machine)
    assert repointed(shoot, machine) and not seed.records()


@pytest.mark.races
def test_drain_whose_time_ran_out_while_the_shoot_observed_evicts_first(seed, planes):
    seed.start(*EAGER)
    shoot = served(seed, "shoot-a", planes[0])
    machine, node = shoot.machine_with_node("worker-1", "lost", spec={"drainTimeout": "8s"})
    pod, budget = guarded_pod(shoot, node)
    shoot.litter.append((shoot.nodes, pod))
    shoot.api.delete(machine)
    shoot.wait_state(machine, "Draining")
    shoot.set_mode("observe"), shoot.wait_mode("observe")
    shoot.nodes.delete(budget)
    stays(lambda: shoot.nodes.get(pod), 9)
    shoot.set_mode("enforce")
    shoot.wait_gone(machine)
    assert not shoot.nodes.get(pod) and not shoot.nodes.get(node)


def test_orphan_of_a_shoot_that_is_being_deleted_gets_its_stand_in_whatever_other_vms_there_are(seed, planes):
    seed.start("--mcm-lease=none")
    shoot = served(seed, "shoot-a", planes[0])
    cls, kept, machine = shoot.class_with_secrets()[0], shoot.machine("kept"), shoot.machine()
    shoot.api.purge(kept), wait_for(seed.records)
    shoot.api.delete(cls), shoot.api.delete(machine)
    shoot.wait_state(machine, "GracePeriod")
    wait_for(lambda: seed.keeper.metric("orphans", reason="GracePeriod", shoot_namespace=shoot.ns) == 1)
    shoot.sync(**LEAVING["deleting"])
    assert repointed(shoot, machine, 45)
