"""The chart, installed by Helm, with the binary run as its Deployment would run it."""

import json

import pytest
import yaml

from harness import objects as o
from harness import pki
from harness.api import refusal
from harness.chart import CHART, helm, render, run_pod
from harness.control_plane import b64, load_yaml
from harness.orphans import guarded_pod, orphan
from harness.process import ROOT, VERSION, wait_for

CLUSTER_WIDE = [
    "mutatingwebhookconfigurations",
    "validatingwebhookconfigurations",
    "clusterroles",
    "clusterrolebindings",
]


def release(site, verb, *values, plane=None):
    plane = plane or site.control
    values = [f"webhook.servicePort={site.port}", "shutdownDelay=0s", *values]
    helm(verb, "mcm-keeper", CHART, "-n", site.ns, "--kubeconfig", plane.kubeconfig, values=values)
    site.litter += [(plane.admin, obj) for obj in cluster_wide(site, plane)]


def cluster_wide(site, plane):
    return [
        obj for plural in CLUSTER_WIDE for obj in plane.admin.list(plural) if o.name_of(obj).endswith("." + site.ns)
    ]


def start(site):
    site.wait_for_rights()
    run_pod(site).wait_ready().wait_watching()
    site.wait_for_webhooks()


def does_the_main_job(site):
    cls = site.machine_class()
    machine, node = site.machine_with_node()
    site.api.label(cls, {"team": "a"})
    site.wait_until(machine, o.wake)
    assert "not a valid value" in refusal(lambda: site.nodes.annotate(node, {o.PRESERVE: "typo"}))
    site.preserve(machine, node, phase="Running")
    site.wait_until(node, lambda found: not o.is_cordoned(found))
    assert '"level":"error"' not in site.keeper.log


def of_kind(documents, kind):
    return [document for document in documents if document["kind"] == kind]


def test_install_yaml_is_the_rendered_chart():
    assert load_yaml((ROOT / "manifests/install.yaml").read_text()) == render("default"), "run `make manifests`"
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == VERSION
    helm("lint", "--strict", CHART)


def test_defaults_are_redundant_confined_and_fail_open_but_for_typos(new_site):
    site = new_site()
    documents = render(site.ns)
    (deployment,) = of_kind(documents, "Deployment")
    pod = deployment["spec"]["template"]["spec"]
    assert deployment["spec"]["replicas"] == 2 and of_kind(documents, "PodDisruptionBudget")
    assert {"livenessProbe", "readinessProbe"} <= pod["containers"][0].keys()
    assert pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
    site.api.label(o.make("v1", "Namespace", None, site.ns), {"pod-security.kubernetes.io/enforce": "restricted"})
    site.api.create(o.make("v1", "Pod", site.ns, "restricted", spec=pod), dryRun="All")
    for webhook in (webhook for document in documents for webhook in document.get("webhooks", [])):
        policy = "Fail" if webhook["name"].startswith("preserve.") else "Ignore"
        assert (webhook["failurePolicy"], webhook["timeoutSeconds"], webhook["sideEffects"]) == (policy, 3, "None")
        assert webhook.get("matchConditions") or webhook["namespaceSelector"]["matchLabels"]
        assert not any("/" in resource for rule in webhook["rules"] for resource in rule["resources"])
    assert "*" not in json.dumps([document.get("rules") for document in documents])


@pytest.mark.slow
def test_two_releases_work_side_by_side_upgrade_and_uninstall_cleanly(new_site):
    sites = new_site(), new_site()
    for site in sites:
        release(site, "install")
        start(site)
    for site in sites:
        does_the_main_job(site)

    site = sites[0]
    release(site, "upgrade", "webhook.timeoutSeconds=2")
    assert all(
        hook["clientConfig"]["caBundle"] for obj in cluster_wide(site, site.control) for hook in obj.get("webhooks", [])
    )
    site.keeper.stop()
    helm("uninstall", "mcm-keeper", "-n", site.ns, "--kubeconfig", site.control.kubeconfig)
    assert cluster_wide(site, site.control) == []
    left = [
        obj
        for plural in ("configmaps", "secrets", "leases", "machineclasses")
        for obj in site.api.list(plural, site.ns)
    ]
    assert left and not any(map(o.finalizers, left))
    assert o.stamp(sites[1].api.create(o.machine_class(sites[1].ns, "after"))) == "1"


def test_observe_mode_runs_without_any_right_to_change_machines_or_nodes(new_site):
    site = new_site()
    release(site, "install", "mode=observe")
    start(site)
    site.api.delete(site.machine())
    wait_for(lambda: site.keeper.metric("orphans", reason="MCMDown"))
    assert '"level":"error"' not in site.keeper.log
    rules = [rule for document in render(site.ns, "mode=observe") for rule in document.get("rules", [])]
    writable = {name for rule in rules if set(rule["verbs"]) - {"get", "list", "watch"} for name in rule["resources"]}
    assert writable == {"leases", "secrets", *CLUSTER_WIDE[:2]}


@pytest.mark.parametrize("flavour", ["plain", "gardener"])
def test_separate_target_has_its_own_rbac_and_webhooks(new_site, shoot, flavour):
    site = new_site(target=shoot)
    shoot.admin.apply(o.make("v1", "ServiceAccount", "kube-system", "mcm-keeper"))
    token = shoot.token_for("kube-system")
    if flavour == "plain":
        values = ["target.cluster=separate", "target.kubeconfigSecret=target"]
        site.secret("target", kubeconfig=json.dumps(shoot.config({"token": token})))
    else:
        site.api.apply(o.make("v1", "Namespace", None, "garden"))
        values = ["gardener.enabled=true", "gardener.genericKubeconfigSecret=generic-token-kubeconfig-1"]
        config = shoot.config({"tokenFile": "/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig/token"})
        config["clusters"][0]["cluster"]["certificate-authority-data"] = b64(pki.issue("old").pem + shoot.ca.pem)
        site.secret("generic-token-kubeconfig-1", kubeconfig=yaml.safe_dump(config))
    release(site, "install", *values)
    assert not any("nodes" in o.name_of(obj) for obj in cluster_wide(site, site.control))
    if flavour == "gardener":  # gardener-resource-manager's part
        site.api.patch(o.make("v1", "Secret", site.ns, "shoot-access-mcm-keeper"), {"stringData": {"token": token}})
    address = site.api.get(o.make("v1", "Service", site.ns, "mcm-keeper"))["spec"]["clusterIP"]
    release(site, "install", *values, "part=target", f"target.webhookURL=https://{address}:{site.port}/", plane=shoot)
    start(site)
    does_the_main_job(site)


def test_gardener_values_keep_records_in_garden_and_nothing_that_observes_or_takes_nodes_fails_closed():
    def failing_closed(documents):
        return [
            hook["name"] for found in documents for hook in found.get("webhooks", []) if hook["failurePolicy"] == "Fail"
        ]

    values = ("gardener.enabled=true", "gardener.genericKubeconfigSecret=g")
    documents = render("shoot--a--b", *values)
    assert "--record-namespace=garden" in str(of_kind(documents, "Deployment"))
    assert failing_closed(documents) == ["preserve.machines.mcm-keeper"]
    assert not failing_closed(render("shoot--a--b", *values, "part=target", "target.webhookURL=https://x"))
    assert not failing_closed(render("a", "mode=observe"))


def test_gardener_values_open_the_network_policies():
    values = ("gardener.enabled=true", "gardener.genericKubeconfigSecret=g")
    documents = render("shoot--a--b", *values)
    labels = of_kind(documents, "Deployment")[0]["spec"]["template"]["metadata"]["labels"]
    assert [key.split("/")[1] for key, value in labels.items() if value == "allowed"] == [
        "to-dns",
        "to-runtime-apiserver",
        "to-kube-apiserver-tcp-443",
    ]
    opened = o.annotations(of_kind(documents, "Service")[0])
    assert {key.split("/")[1]: json.loads(ports) for key, ports in opened.items()} == {
        "from-world-to-ports": [{"port": 9443, "protocol": "TCP"}],
        "from-all-webhook-targets-allowed-ports": [{"port": 9443, "protocol": "TCP"}],
        "from-all-scrape-targets-allowed-ports": [{"port": 8080, "protocol": "TCP"}],
    }
    (webhook,) = of_kind(render("shoot--a--b", *values, "part=target"), "MutatingWebhookConfiguration")[0]["webhooks"]
    assert webhook["clientConfig"] == {"url": "https://mcm-keeper.shoot--a--b.svc:443/mutate"}


def test_cert_manager_values_serve_its_secret(new_site):
    """The test plays cert-manager: it issues what the Certificate asks for, and injects the CA."""
    site, ca = new_site(), pki.issue("ca")
    for document in render(site.ns, "certManager.enabled=true", f"webhook.servicePort={site.port}", "shutdownDelay=0s"):
        if document["kind"] == "Certificate" and o.name_of(document) == "mcm-keeper":
            pair = pki.issue("keeper", ca, document["spec"]["dnsNames"])
            site.secret(document["spec"]["secretName"], **{"tls.crt": pair.pem, "tls.key": pair.key})
        for webhook in document.get("webhooks", []):
            assert o.annotations(document) == {"cert-manager.io/inject-ca-from": f"{site.ns}/mcm-keeper"}
            webhook["clientConfig"]["caBundle"] = b64(ca.pem)
        if not document["apiVersion"].startswith("cert-manager.io"):
            site.api.create(document) if "namespace" in document["metadata"] else site.add(site.api, document)
    start(site)
    does_the_main_job(site)


@pytest.mark.parametrize(
    "url, names, addresses",
    [
        ("https://keeper.example.com:8443/", ["keeper.example.com"], None),
        ("https://10.1.2.3.example.com", ["10.1.2.3.example.com"], None),
        ("https://10.1.2.3:8443", [], ["10.1.2.3"]),
        ("https://[fd00::1]:8443/hooks", [], ["fd00::1"]),
    ],
)
def test_certificate_has_the_host_of_webhook_url_as_a_name_or_as_an_address(url, names, addresses):
    spec = of_kind(render("a", "certManager.enabled=true", f"target.webhookURL={url}"), "Certificate")[-1]["spec"]
    assert (spec["dnsNames"], spec.get("ipAddresses")) == (["mcm-keeper.a.svc", *names], addresses)


def test_records_are_kept_in_another_namespace_and_outlive_the_release(new_site):
    site, garden = new_site(), new_site()
    release(site, "install", f"recordNamespace={garden.ns}", "mcmLease=none", "extraArgs={--orphan-grace=0s}")
    start(site)
    site.wait_gone(orphan(site)[0])
    cancelled, node = site.machine_with_node("worker-2")
    guarded_pod(site, node)
    site.api.delete(cancelled)
    wait_for(lambda: len(garden.records()) == 2)
    site.machine_class()
    wait_for(lambda: len(garden.records()) == 1, 60)
    assert not site.records() and "forbidden" not in site.keeper.log
    site.keeper.stop()
    helm("uninstall", "mcm-keeper", "-n", site.ns, "--kubeconfig", site.control.kubeconfig)
    assert [record["data"]["machine"] for record in garden.records()] == ["worker-1"]
    assert not garden.api.list("roles", garden.ns) and not garden.api.list("rolebindings", garden.ns)


@pytest.mark.parametrize(
    "values, cause",
    [
        (["mode=audit"], "mode"),
        (["monitoring.stack=true"], "stack"),
        (["target.cluster=separate"], "target.kubeconfigSecret is required"),
        (["part=target"], "target.webhookURL is required"),
        (["gardener.enabled=true"], "genericKubeconfigSecret is required"),
        (["gardener.enabled=true", "allNamespaces=true"], "Node names repeat"),
    ],
)
def test_values_that_cannot_work_are_refused(values, cause):
    assert cause in helm("template", CHART, values=values, check=False).stderr


@pytest.mark.parametrize("value", ["Mode=observe", "image.name=x", "target.kubeconfig=x", "gardener.enable=true"])
def test_unknown_chart_value_is_an_error(value):
    result = helm("template", "mcm-keeper", CHART, values=[value], check=False)
    assert result.returncode and value.partition("=")[0].split(".")[-1] in result.stderr
