"""What the extension installs: its chart, its rights, its admission policy and its webhook configurations."""

import pytest

from harness import objects as o
from harness.api import refusal
from harness.chart import render as render_for_one
from harness.control_plane import succeeds
from harness.keeper import cli
from harness.process import wait_for
from harness.seed import RESOURCES_API, render, served

pytestmark = [pytest.mark.slow, pytest.mark.seed, pytest.mark.xdist_group("seed")]


def test_webhooks_and_rights_are_those_of_the_chart_for_one_namespace(seed, planes):
    seed.start()
    shoot = served(seed, "shoot-a", planes[0])
    ours = shoot.wanted_objects() + [
        seed.api.get(o.make(o.REGISTRATION_API, f"{kind}WebhookConfiguration", None, "mcm-keeper-seed"))
        for kind in ("Mutating", "Validating")
    ]
    theirs = render_for_one("shoot-a")

    def webhooks(documents):
        found = {hook["name"]: hook for document in documents for hook in document.get("webhooks", [])}
        keys = ("failurePolicy", "sideEffects", "timeoutSeconds", "matchConditions", "reinvocationPolicy")
        return {
            name: ([hook.get(key) for key in keys], [o.merged(rule, {"scope": None}) for rule in hook["rules"]])
            for name, hook in found.items()
        }

    def node_rights(documents):
        (role,) = [found for found in documents if found["kind"] == "ClusterRole" and "-nodes" in o.name_of(found)]
        return [rule for rule in role["rules"] if rule["apiGroups"] == [""]]

    expected = webhooks(theirs)
    del expected["preserve.nodes.mcm-keeper"]  # Gardener allows a shoot no Node webhook that fails closed
    assert webhooks(ours) == expected and len(expected) == 5
    assert node_rights(ours) == node_rights(theirs)
    seed.settle()
    seed.keeper.stop()
    before = seed.writes()
    seed.start()
    shoot.wait_served(), seed.settle()
    assert seed.writes() == before


def test_policy_confines_our_writes_to_our_own_names(seed):
    seed.api.create(o.make("v1", "Namespace", None, "shoot-a"))
    seed.wait_for_policy("shoot-a")
    theirs = [seed.api.create(o.make("v1", kind, "shoot-a", "cloudprovider")) for kind in ("Secret", "ConfigMap")]
    request = {
        "labels": {"resources.gardener.cloud/purpose": "token-requestor", "resources.gardener.cloud/class": "shoot"},
        "annotations": {"serviceaccount.resources.gardener.cloud/name": "gardener-internal"},
    }
    references = {"secretRefs": [{"name": "managedresource-mcm-keeper"}]}
    reclaim = {"labels": {"mcm-keeper/reclaim": "true"}}
    forbidden = [
        o.make("v1", "Secret", "shoot-a", "ca"),
        o.make("v1", "Secret", "shoot-a", "mcm-keeper-certs"),
        o.make("v1", "Secret", "shoot-a", "shoot-access-mcm-keeper", metadata=request),
        o.make(
            "v1",
            "Secret",
            "garden",
            "mcm-keeper-stand-in-1",
            type="kubernetes.io/service-account-token",
            metadata={"annotations": {"kubernetes.io/service-account.name": "gardenlet"}},
        ),
        o.make(RESOURCES_API, "ManagedResource", "shoot-a", "other", spec=references),
        o.make(RESOURCES_API, "ManagedResource", "garden", "mcm-keeper", spec=references | {"class": "seed"}),
        o.make(RESOURCES_API, "ManagedResource", "shoot-a", "mcm-keeper", spec={"secretRefs": [{"name": "ca"}]}),
        o.make("v1", "Secret", "shoot-a", "mcm-keeper-record-key"),
        o.machine("shoot-a", class_name="no_such_class"),
        o.machine("shoot-a", metadata=reclaim),
    ]
    for obj in forbidden:
        assert "mcm-keeper may" in refusal(lambda obj=obj: seed.me.create(obj))
    for obj in theirs:
        assert "mcm-keeper may" in refusal(lambda obj=obj: seed.me.label(obj, {"a": "b"}))
        assert "mcm-keeper may" in refusal(lambda obj=obj: seed.me.delete(obj))
    machine = seed.api.create(o.machine("shoot-a"))
    assert "mcm-keeper may" in refusal(lambda: seed.me.delete(machine))
    assert "mcm-keeper may" in refusal(lambda: seed.me.patch(machine, {"metadata": reclaim}))
    seed.me.annotate(machine, {"a": "b"})
    seed.me.delete(seed.me.create(o.machine("shoot-a", "reclaimed", "no_such_class", metadata=reclaim)))
    assert "forbidden" in refusal(
        lambda: seed.me.apply(o.make(o.REGISTRATION_API, "MutatingWebhookConfiguration", None, "other"))
    )


def test_seeds_own_api_server_is_given_our_service(seed):
    service = seed.api.get(o.make("v1", "Service", seed.ns, "mcm-keeper"))
    seed.api.patch(service, {"spec": {"ports": [{"name": "webhook", "port": seed.port}]}})
    command = [
        seed.binary,
        *seed.arguments,
        f"--control-kubeconfig={seed.kubeconfig}",
        f"--webhook-url=https://mcm-keeper.{seed.ns}:{seed.port}",
    ]
    keeper = seed.track(command, address=service["spec"]["clusterIP"]).wait_ready()
    wait_for(
        lambda: seed.api.create(o.machine_class("garden"), dryRun="All") and keeper.metric("admission_requests_total")
    )


def test_chart_starts_observing_and_flags_that_do_not_fit_are_refused():
    (deployment,) = [found for found in render("extension-x") if found["kind"] == "Deployment"]
    arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
    assert {"--mode=observe", "--record-namespace=garden", "--webhook-url=https://mcm-keeper.extension-x:443"} <= set(
        arguments
    )
    for flag, cause in {
        "--webhook-url=": "needs --webhook-url",
        "--webhook-url=http://x": "https://HOST",
        "--shoot-server=https://one": "{namespace}",
        "--target-kubeconfig=x": "no --target-kubeconfig",
        "--seed=false": "need --seed",
    }.items():
        result = cli(*arguments, flag, check=False)
        assert result.returncode == 2 and cause in result.stderr


def test_chart_renders_nothing_for_a_self_hosted_shoot_that_is_no_seed():
    for is_seed in ("true", "false"):
        kinds = [f"gardener.clusterTypes.seedCluster={is_seed}", "gardener.clusterTypes.selfHostedShootCluster=true"]
        assert bool(render("x", *kinds)) == (is_seed == "true")


def test_changes_to_our_webhook_configurations_are_undone(seed):
    seed.start()
    changes = [("failurePolicy", "Fail"), ("rules", []), ("objectSelector", {"matchLabels": {"a": "b"}})]
    for kind in ("Mutating", "Validating"):
        wanted = seed.api.get(o.make(o.REGISTRATION_API, f"{kind}WebhookConfiguration", None, "mcm-keeper-seed"))
        for key, value in changes:
            seed.api.patch(wanted, [{"op": "add", "path": f"/webhooks/0/{key}", "value": value}])
            seed.wait_until(wanted, lambda found, wanted=wanted: found["webhooks"] == wanted["webhooks"])


def test_typo_is_refused_while_we_are_down_unless_the_namespace_is_exempt(seed, planes):
    seed.start()
    shoot = served(seed, "shoot-a", planes[0])
    machine = shoot.machine()
    seed.keeper.stop()
    assert "preserve.machines" in refusal(lambda: shoot.api.annotate(machine, {o.PRESERVE: "typo"}))
    shoot.api.annotate(machine, {o.PRESERVE: "now"})
    shoot.set_mode("observe")
    wait_for(lambda: succeeds(lambda: shoot.api.annotate(machine, {o.PRESERVE: "typo"})))
