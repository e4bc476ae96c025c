"""The commands follow the running instance, and `check` and the probe find what is broken."""

import json
import re

import pytest

from harness import objects as o
from harness import pki
from harness.advice import follow
from harness.chart import render
from harness.keeper import cli
from harness.orphans import NOW, explain, guarded_pod, orphan, status
from harness.process import free_port, wait_for

WEBHOOKS = {
    "stamps.machines.mcm-keeper": ("MutatingWebhookConfiguration", "mcm-keeper"),
    "checks.machines.mcm-keeper": ("ValidatingWebhookConfiguration", "mcm-keeper"),
    "cordons.nodes.mcm-keeper": ("MutatingWebhookConfiguration", "mcm-keeper-nodes"),
    "checks.nodes.mcm-keeper": ("ValidatingWebhookConfiguration", "mcm-keeper-nodes"),
}


def bare(site, *arguments, **options):
    """With no flag but those that say where the Machines are."""
    return cli("--kubeconfig", site.control.kubeconfig, "-n", site.ns, *arguments, **options)


def configuration(site, webhook):
    kind, prefix = WEBHOOKS[webhook]
    return o.make(o.REGISTRATION_API, kind, None, f"{prefix}.{site.ns}")


def failures(site, *flags):
    result = bare(site, "check", "-o", "json", *flags, check=False)
    found = {row["name"]: row["detail"] for row in json.loads(result.stdout)["checks"] if row["result"] == "fail"}
    assert result.returncode == bool(found)
    return found


def test_explain_goes_by_the_instances_flags_unless_given_others(site):
    site.lead("--orphan-grace=5h", "--mcm-lease=none", "--preserve-values=now,keep")
    machine, _ = orphan(site)
    site.machine_class()
    kept = site.machine("kept", metadata={"annotations": {o.PRESERVE: "keep"}})
    site.wait_state(machine, "GracePeriod")
    assert "the release begins in 4h59m" in explain(site, machine)["next"] and explain(site, kept)["state"] == "ok"
    assert "the release begins in 59m" in explain(site, machine, "--orphan-grace=1h")["next"]


@pytest.mark.slow
@pytest.mark.parametrize("how", ["observes", "stopped", "killed"])
def test_no_release_is_promised_by_an_instance_that_will_not_make_it(site, how):
    site.lead("--mode=observe" if how == "observes" else "--mode=enforce")
    site.start_mcm(lease_duration=15)
    machine, _ = orphan(site)
    {"observes": lambda: None, "stopped": site.keeper.stop, "killed": site.keeper.kill}[how]()
    reason = "Observing" if how == "observes" else "KeeperDown"  # a Lease that was renewed just now still counts
    found = wait_for(lambda: (found := explain(site, machine))["reason"] == reason and found, interval=1)
    assert found["next"].startswith("Nothing, until")
    assert how == "observes" or "mcm-keeper" in follow(site, found)
    result = site.cli("status", "--exit-code", check=False)
    assert result.returncode == 3 and ("only observes" if how == "observes" else "no replica") in result.stderr


@pytest.mark.slow
def test_instance_for_all_namespaces_is_found_with_its_records_and_before_a_dead_one(own_plane, new_site):
    shoot, seed, records = new_site(own_plane).install(), new_site(own_plane), new_site(own_plane).install()
    shoot.lead()
    shoot.keeper.kill()
    seed.install(render(seed.ns, "allNamespaces=true"))
    records.lend_to(seed)
    seed.lead("--all-namespaces", f"--record-namespace={records.ns}", "--mcm-lease=none")
    machine, _ = orphan(shoot)
    shoot.api.annotate(machine, NOW)
    shoot.wait_gone(machine)
    found = wait_for(lambda: (found := status(shoot))["records"] and found, interval=1)  # once the first counts as dead
    assert [record["configMapNamespace"] for record in found["records"]] == [records.ns] and found["remarks"] == []
    shoot.api.delete(o.make("v1", "Namespace", None, shoot.ns))
    assert "The VM may still be running" in shoot.cli("explain", "worker-1").stdout


def test_control_clusters_nodes_are_not_taken_for_a_separate_targets(new_site, shoot):
    site = new_site(target=shoot).install()
    site.lead("--mcm-lease=none", "--orphan-grace=0s")
    machine, node = site.machine_with_node(class_name="lost")
    guarded_pod(site, node)
    site.add(site.api, o.make("v1", "Node", None, o.name_of(node), spec={"providerID": "seed:///other"}))
    site.api.delete(machine)
    site.wait_state(machine, "Draining")
    result = wait_for(lambda: "cannot watch" not in (result := bare(site, "explain", "worker-1")).stderr and result)
    assert re.search(r"Node: .* \(not seen\)(.|\n)*Reason: +Draining\n", result.stdout)
    assert "Warning: Nodes are left out" in result.stderr and "--target-context" in result.stderr

    config, theirs = (plane.config({"token": plane.tokens["admin"]}) for plane in (site.control, shoot))
    for part, key in (("clusters", "cluster"), ("users", "user")):
        config[part].append({"name": "shoot", key: theirs[part][0][key]})
    config["contexts"].append({"name": "shoot", "context": {"cluster": "shoot", "user": "shoot"}})
    (site.dir / "both").write_text(json.dumps(config))
    result = cli(
        "explain", "worker-1", "-n", site.ns, "--target-context=shoot", env={"KUBECONFIG": str(site.dir / "both")}
    )
    assert f"among them {site.ns}/db" in result.stdout and result.stderr == ""


def test_cluster_that_is_only_assumed_to_be_the_target_is_not_trusted(site):
    site.machine_class()
    site.machine(metadata={"annotations": {o.LAST_APPLIED: "now"}, "labels": {"node": "elsewhere"}})
    seeds = site.add(site.api, o.make("v1", "Node", None, site.ns, metadata={"finalizers": [o.NODE_FINALIZER]}))
    site.api.delete(seeds)
    site.control.backdate(seeds, deletionTimestamp=700)
    assert status(site)["nodes"] == []
    assert "Node elsewhere holds" in site.cli("preserve", "worker-1", "--stop", check=False).stdout


def test_instance_without_a_target_promises_no_drain_and_a_flag_still_shows_the_budget(site):
    site.lead("--target-kubeconfig=none", "--mcm-lease=none", "--orphan-grace=0s")
    site.machine_class()
    leaving, node = site.machine_with_node("leaving")
    guarded_pod(site, node)
    site.api.delete(leaving)
    result = site.cli("status")
    assert "All is well" not in result.stdout and "Warning: drains are left out" in result.stderr
    site.wait_event(orphan(site)[0], "NoTarget")
    listed = status(site, f"--target-kubeconfig={site.control.kubeconfig}")["machines"]
    assert [found["reason"] for found in listed] == ["DrainBlocked", "NoTarget"]


@pytest.mark.slow
def test_request_that_fails_for_the_instance_alone_shows_in_status_as_in_the_metric(site):
    proxy = site.proxy()
    proxy.rule = lambda request: 403 if "/secrets/" in request.path or "dryRun" in request.path else None
    site.lead("--mcm-lease=none")
    site.class_with_secrets()
    machine = site.machine()
    site.api.delete(machine)
    site.wait_event(machine, "RequestFailed")
    wait_for(lambda: site.keeper.metric("stuck_machines", reason="RequestFailed") == 1)
    (found,) = wait_for(lambda: status(site)["machines"])
    assert (found["reason"], found["stuck"]) == ("RequestFailed", True) and "injected" in follow(site, found)
    site.keeper.wait_log("ProbeFailed")
    assert site.keeper.samples("webhook_reachable") == []


def test_lease_held_for_another_scope_is_an_error(new_site):
    first, second = new_site().install(), new_site().install()
    first.lead()
    first.lend_to(second)
    second.start("--leader-elect", f"--state-namespace={first.ns}")
    second.keeper.wait_log(
        f"error Lease/mcm-keeper LeaseFailed: the Lease is held for another scope (namespace {first.ns};"
    )


def test_description_that_makes_no_sense_is_left_out(site):
    site.machine_class(), site.machine()
    described = {"namespace": site.ns, "flags": {"controllers": ["machine"], "orphan-grace": ["\x1b[2J"]}}
    lease = o.make("coordination.k8s.io/v1", "Lease", site.ns, "mcm-keeper", spec={"holderIdentity": ""})
    site.api.create(o.merged(lease, {"metadata": {"annotations": {"mcm-keeper/instance": json.dumps(described)}}}))
    result = site.cli("status")
    assert "(1 checked)" in result.stdout and "--orphan-grace" in result.stderr and "\x1b" not in result.stderr


@pytest.mark.slow
def test_check_passes_and_then_finds_each_webhook_mcm_and_the_leader(site):
    assert "instance" in failures(site)
    site.lead()
    site.start_mcm(lease_duration=15, with_manager=True)
    site.machine_with_node()
    wait_for(lambda: not failures(site))
    rows = [line.split()[:2] for line in bare(site, "check").stdout.splitlines()[1:]]
    names = "crds instance leader target pools mcm-lease mcm-manager-lease certificate".split()
    assert rows == [[name, "pass"] for name in (*names, *WEBHOOKS)]
    assert site.api.list("machineclasses", site.ns) == []

    broken = set()
    for webhook, fault in zip(WEBHOOKS, ["deleted", "url", "caBundle", "deleted"], strict=True):
        value = {"url": f"https://127.0.0.1:{free_port()}/mutate", "caBundle": "eA=="}.get(fault)
        patch = [{"op": "replace", "path": f"/webhooks/0/clientConfig/{fault}", "value": value}]
        site.api.patch(configuration(site, webhook), patch) if value else site.api.delete(configuration(site, webhook))
        broken.add(webhook)
        wait_for(lambda: failures(site).keys() == broken)
    site.stop_mcm()
    site.keeper.stop()
    wait_for(lambda: failures(site).keys() == broken | {"leader", "mcm-lease", "mcm-manager-lease"}, interval=1)


def test_check_finds_missing_crds(new_site, shoot):
    assert "is its CRD installed?" in failures(new_site(shoot))["crds"]


def test_check_finds_a_dead_target_and_an_old_certificate_through_the_instance(new_site, shoot):
    site = new_site(target=shoot).install()
    site.proxy(shoot).rule = lambda request: 403
    pki.issue("old", pki.issue("ca"), ["127.0.0.1"], days=-1).write(site.dir / "certs")
    site.launch("--leader-elect")
    wait_for(lambda: site.keeper.metric("leader"))
    found = failures(site)
    assert "cannot watch the Nodes" in found["target"] and "expired at" in found["certificate"]


@pytest.mark.slow
def test_check_finds_a_leader_that_may_watch_nodes_but_not_patch_them(site):
    site.machine_with_node()
    role = o.make("rbac.authorization.k8s.io/v1", "ClusterRole", None, f"mcm-keeper-nodes.{site.ns}")
    rules = site.api.get(role)["rules"]
    site.api.patch(role, {"rules": [rule | {"verbs": ["get", "list", "watch"]} for rule in rules]})
    site.lead("--mcm-lease=none")
    site.keeper.wait_log("ProbeFailed")
    assert "may not patch a Node" in wait_for(lambda: failures(site), 15)["target"]
    site.api.patch(role, {"rules": rules})
    wait_for(lambda: not failures(site), 60, 1)


@pytest.mark.slow
def test_unreachable_webhook_is_logged_and_measured_until_it_is_back(site):
    site.machine_with_node()
    webhook = "cordons.nodes.mcm-keeper"
    site.api.delete(configuration(site, webhook))
    site.lead()
    site.keeper.wait_log(f"error {webhook} WebhookUnreachable")
    wait_for(lambda: len(site.keeper.samples("webhook_reachable")) == 4)
    measured = {
        name: site.keeper.samples("webhook_reachable", shoot_namespace=site.ns, webhook=name) for name in WEBHOOKS
    }
    assert measured == {name: [name != webhook] for name in WEBHOOKS}
    wait_for(lambda: f"the webhook {webhook} is not being called" in site.cli("status").stderr)
    site.upgrade()
    site.keeper.wait_log(f"{webhook} WebhookReachable", 75)  # a probe can come before the API server has noticed
    assert site.keeper.samples("webhook_reachable") == [1] * 4
    assert not [write for write in site.writes() if write[1] in ("nodes", "machineclasses")]


def test_check_and_the_metric_name_the_commit_of_the_instance(site):
    site.lead("--mcm-lease=none")
    version, commit = re.fullmatch(r"mcm-keeper (\S+) \(commit (\S+)\)\n", cli("version").stdout).groups()
    assert f"version {version} (commit {commit}) in namespace {site.ns}" in bare(site, "check").stdout
    assert site.keeper.metric("build_info", version=version, commit=commit) == 1
