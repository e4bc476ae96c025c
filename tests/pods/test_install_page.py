"""Each path of the install page, from the files of `make release` to a passing `check`, and the runbook's alerts."""

import json
import platform
from types import SimpleNamespace

import pytest

from harness import objects as o
from harness import seed
from harness.chart import helm
from harness.control_plane import ControlPlane
from harness.manual import Reader
from harness.process import ROOT, VERSION, Process, free_port, tool
from pods.cluster import NODE_IP

SHOOT = "shoot--dev--web"
EXPOSED = "10.202.0.200"  # stands for a load balancer


@pytest.fixture(scope="module")
def registry(cluster):
    address, (certificate, key) = f"{NODE_IP}:{free_port()}", map(str, cluster.serving)
    storage = {"filesystem": {"rootdirectory": str(cluster.dir / "registry")}}
    config = {
        "version": "0.1",
        "storage": storage,
        "http": {"addr": address, "tls": dict(certificate=certificate, key=key)},
    }
    server = Process(
        [tool("docker-registry"), "serve", cluster.file("registry.json", config)], cluster.dir / "registry.log"
    )
    cluster.wait(lambda: "listening on" in server.log)
    yield f"{address}/gardener"
    server.kill()


@pytest.fixture
def target(tmp_path_factory):
    with ControlPlane(
        tmp_path_factory.mktemp("target"), hosts=[NODE_IP, SHOOT], flags={"bind-address": "0.0.0.0"}
    ) as plane:
        plane.admin.create(o.make("v1", "Node", None, "worker-1"))
        plane.kubeconfig.write_text(plane.kubeconfig.read_text().replace("127.0.0.1", NODE_IP))
        yield plane


@pytest.fixture
def reader(cluster, registry, tmp_path):
    """Has the plugin, and has pushed the image."""
    (tmp_path / "VERSION").write_text(VERSION)
    (tmp_path / "build/dist").mkdir(parents=True)
    for file in (ROOT / "build/pods/dist").iterdir():
        (tmp_path / "build/dist" / file.name).symlink_to(file)
    env = {"HOME": tmp_path, "KUBECONFIG": cluster.kubeconfig, "SSL_CERT_FILE": cluster.dir / "ca.crt"}
    env["PATH"] = f"{ROOT / 'build/tools'}:/usr/bin:/bin"
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    made = Reader("docs/install.md", tmp_path, env, REGISTRY=registry, ARCH=architecture)
    made.follow("The files", "The kubectl plugin", "The image")
    return made


def expose(site):
    spec = site.api.get(o.make("v1", "Service", site.ns, "mcm-keeper"))["spec"]
    port = next(port for port in spec["ports"] if port["port"] == 443)
    spec = {"clusterIP": EXPOSED, "selector": spec["selector"], "ports": [port]}
    site.add(site.api, o.make("v1", "Service", site.ns, "exposed", spec=spec))


def test_for_one_mcm(new_installation, reader, registry):
    site = new_installation("machines")
    site.start_mcm(lease_duration=15, period=1, with_manager=True)
    reader.follow("For one MCM", "Upgrading")
    assert {pod["spec"]["containers"][0]["image"] for pod in site.pods()} == {f"{registry}/mcm-keeper:{VERSION}"}
    site.machine_class()
    site.control.wait(site.histories)
    reader.follow("Removing")
    site.control.wait(lambda: not site.pods())
    assert not site.snapshots() and not site.histories() and not site.api.list("secrets", site.ns)


def test_for_one_mcm_with_a_separate_target(target, new_installation, reader):
    site = new_installation("apart")
    site.start_mcm(lease_duration=15, period=1, with_manager=True)
    reader.own |= {"NAMESPACE": site.ns, "TARGET_KUBECONFIG": target.kubeconfig, "WEBHOOK_URL": f"https://{EXPOSED}"}
    with reader.section("For one MCM with a separate target cluster") as step:
        step(), step(), step()
        expose(site)
    assert any(
        entry["objectRef"]["resource"] == "nodes"
        for entry in target.audit("system:serviceaccount:kube-system:mcm-keeper")
    )


def extension_crd():
    """tests/gardener has the real one."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "operator.gardener.cloud",
        "scope": "Cluster",
        "names": {"kind": "Extension", "plural": "extensions"},
    }
    spec["versions"] = [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}]
    return o.make("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, "extensions." + spec["group"], spec=spec)


def play_gardenlet(site, target):
    """Installs the chart that the Extension names, with its values. This seed has no DNS and no Prometheus Operator."""
    wanted = target.admin.call("GET", "/apis/operator.gardener.cloud/v1alpha1/extensions/mcm-keeper")
    wanted = wanted["spec"]["deployment"]["extension"]
    repository, _, version = wanted["helm"]["ociRepository"]["ref"].rpartition(":")
    (site.dir / "values.json").write_text(json.dumps(wanted["values"]))
    helm("pull", f"oci://{repository}", "--version", version, "-d", site.dir, "--ca-file", site.control.dir / "ca.crt")
    local = [
        rf"shootServer=https://\{{namespace\}}:{target.port}",
        f"webhookURL=https://{EXPOSED}",
        "monitoring.stack=none",
    ]
    site.helm(
        "install", *seed.INJECTED, *local, chart=next(site.dir.glob("*.tgz")), flags=["-f", site.dir / "values.json"]
    )
    names = {"hostAliases": [{"ip": NODE_IP, "hostnames": [SHOOT]}]}
    site.api.patch(o.make("apps/v1", "Deployment", site.ns, "mcm-keeper"), {"spec": {"template": {"spec": names}}})
    site.wait_rolled_out()
    expose(site)


def test_as_a_gardener_extension_and_what_to_run_for_each_alert(cluster, target, new_installation, reader):
    site = new_installation("extension-mcm-keeper-fghij")
    target.install_crds([extension_crd()])  # it is the garden's runtime cluster too
    parent = SimpleNamespace(
        dir=site.dir, control=cluster, user=site.user, router=SimpleNamespace(ports={}), keeper=None
    )
    reader.own |= {"RUNTIME_KUBECONFIG": target.kubeconfig, "KEEPER_NAMESPACE": site.ns}
    with seed.ShootSite(parent, SHOOT, target) as shoot:
        shoot.add(shoot.api, shoot.cluster)
        shoot.start_mcm(lease_duration=15, period=1, with_manager=True)
        with reader.section("As a Gardener extension") as step:
            step(), step(), step()
            play_gardenlet(site, target)
            shoot.play_resource_manager()
            step(), step(), step()
            cluster.wait(lambda: "patch" in str(shoot.wanted_objects()))
            shoot.play_resource_manager()

        runbook = Reader("docs/runbook.md", site.dir, reader.env, KEEPER_NAMESPACE=site.ns)
        alerts = [heading for heading, blocks in runbook.sections.items() if heading.startswith("McmKeeper") and blocks]
        runbook.follow("An alert fired", *alerts)
