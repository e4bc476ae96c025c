"""A garden with Gardener's real API server and controller manager, and seeds with gardenlet's own installer."""

import base64
import contextlib
import json

from gardener.build import OUT as GARDENER
from gardener.landscape import MCM_VERSION, condition, start_controller_manager, start_resource_manager
from harness import objects as o
from harness import pki
from harness.chart import helm
from harness.control_plane import ControlPlane, b64, load_crds, load_yaml, succeeds
from harness.process import ROOT, Process, free_port, run, wait_for
from harness.seed import Seed
from interop.build import directory_of
from landscape.build import OUT

CORE = "core.gardener.cloud/v1beta1"
SERVED = [CORE, "core.gardener.cloud/v1"]
SERVED += [f"{group}.gardener.cloud/v1alpha1" for group in ("seedmanagement", "operations", "security")]
PROVIDER = "files"


def front_proxy_flags(directory):
    ca = pki.issue("front proxy")
    certificate, key = pki.issue("aggregator", ca).write(directory, "aggregator")
    return {
        "requestheader-client-ca-file": ca.write(directory, "front-proxy")[0],
        "requestheader-allowed-names": "aggregator",
        "requestheader-username-headers": "X-Remote-User",
        "requestheader-group-headers": "X-Remote-Group",
        "requestheader-extra-headers-prefix": "X-Remote-Extra-",
        "proxy-client-cert-file": certificate,
        "proxy-client-key-file": key,
    }


class Garden(contextlib.ExitStack):
    def __init__(self, directory):
        super().__init__()
        self.dir, self.seeds = directory, []

    def start(self):
        self.plane = self.enter_context(ControlPlane(self.dir / "garden", flags=front_proxy_flags(self.dir)))
        self.api = self.plane.admin
        self.api.create(o.make("v1", "Namespace", None, "garden"))
        self.start_api_server()
        self.start_controller_manager()
        kinds = [{"kind": kind, "type": PROVIDER} for kind in ("ControlPlane", "Infrastructure", "Worker", "DNSRecord")]
        self.api.create(o.make(CORE, "ControllerRegistration", None, "provider", spec={"resources": kinds}))
        self.api.create(o.make("v1", "Secret", "garden", "dns"))
        return self

    def run(self, name, *flags):
        process = Process([OUT / name, *flags], self.dir / f"{name}.log")
        self.callback(process.kill)
        return process

    def start_api_server(self):
        port, plane = free_port(), self.plane
        certificate, key = pki.issue("gardener", plane.ca, ["gardener-apiserver.garden.svc"]).write(
            self.dir, "gardener"
        )
        flags = [f"--{prefix}kubeconfig={plane.kubeconfig}" for prefix in ("", "authentication-", "authorization-")]
        flags += [f"--etcd-servers=http://127.0.0.1:{plane.etcd_port}", "--cluster-identity=garden"]
        flags += [f"--tls-cert-file={certificate}", f"--tls-private-key-file={key}"]
        server = self.run("gardener-apiserver", "--bind-address=127.0.0.1", f"--secure-port={port}", *flags)
        name = {"type": "ExternalName", "externalName": "localhost"}
        self.api.create(o.make("v1", "Service", "garden", "gardener-apiserver", spec=name))
        for group, version in (each.split("/") for each in SERVED):
            spec = {"group": group, "version": version, "groupPriorityMinimum": 100, "versionPriority": 100}
            spec["service"] = {"namespace": "garden", "name": "gardener-apiserver", "port": port}
            spec["caBundle"] = b64(plane.ca.pem)
            self.api.create(o.make("apiregistration.k8s.io/v1", "APIService", None, f"{version}.{group}", spec=spec))
        for each in SERVED:
            wait_for(
                lambda at=f"/apis/{each}": server.check_running() or succeeds(lambda: self.api.call("GET", at)), 120
            )

    def start_controller_manager(self):
        config = {
            "apiVersion": "controllermanager.config.gardener.cloud/v1alpha1",
            "kind": "ControllerManagerConfiguration",
            "gardenClientConnection": {"kubeconfig": str(self.plane.kubeconfig)},
            "leaderElection": {"leaderElect": False},
            "server": {name: {"bindAddress": "127.0.0.1", "port": free_port()} for name in ("healthProbes", "metrics")},
        }
        (self.dir / "gcm.yaml").write_text(json.dumps(config))
        self.controller_manager = self.run("gardener-controller-manager", f"--config={self.dir / 'gcm.yaml'}")

    def add_seed(self, name):
        crds = [
            crd
            for group in ("extensions", "resources")
            for path in (GARDENER / "example/seed-crds").glob(f"10-crd-{group}.gardener.cloud_*")
            for crd in load_yaml(path.read_text())
        ]
        crds += load_crds(directory=directory_of(MCM_VERSION) / "crds")
        plane = self.enter_context(ControlPlane(self.dir / name, crds))
        self.seeds.append(self.enter_context(GardenSeed(self, name, plane)))
        return self.seeds[-1]

    def register(self, seed, tree=ROOT):
        """Applies our registration, with its chart inline since no registry is at hand. Its values suit one seed."""
        deployment, registration = load_yaml((tree / "manifests/extension/controller-registration.yaml").read_text())
        packaged = helm("package", tree / "manifests/extension/chart", "-d", self.dir).stdout.split()[-1]
        values = {"shootServer": seed.router.url, "webhookURL": f"https://127.0.0.1:{seed.port}", "mode": "enforce"}
        values |= {"logFormat": "text", "shutdownDelay": "0s", "monitoring": None}
        values = o.merged(deployment["helm"]["values"], values)
        deployment["helm"] = {"rawChart": base64.b64encode((ROOT / packaged).read_bytes()).decode(), "values": values}
        registration["spec"]["deployment"]["seedSelector"] = {"matchLabels": {"name": seed.name}}
        registration["spec"]["deployment"]["deploymentRefs"] = [{"name": f"mcm-keeper-{seed.name}"}]
        for obj in (deployment, registration):
            obj["metadata"]["name"] += f"-{seed.name}"
            self.api.apply(obj)
        return deployment, registration

    def installation(self, seed):
        self.controller_manager.check_running()
        found = self.api.call("GET", f"/apis/{CORE}/controllerinstallations")["items"]
        return next(
            (each for each in found if each["spec"]["registrationRef"]["name"] == f"mcm-keeper-{seed.name}"), None
        )

    def wait_healthy(self, seed):
        def is_healthy():
            seed.installer.check_running()
            found = self.installation(seed)
            states = [condition(found or {}, kind) for kind in ("Valid", "Installed", "Healthy", "Progressing")]
            return states == ["True", "True", "True", "False"] and found

        return wait_for(is_healthy, 180, 0.5)

    def install(self, seed, tree=ROOT):
        registered = self.register(seed, tree)
        seed.move_to("extension-" + o.name_of(self.wait_healthy(seed)))
        return registered


class GardenSeed(Seed):
    """No kubelet runs the Deployment, so a test starts the process with the arguments that it finds there."""

    def __init__(self, garden, name, plane):
        super().__init__(plane, garden.dir / name)
        self.garden, self.name = garden, name
        start_resource_manager(self), start_controller_manager(self)
        credentials = {"apiVersion": "v1", "kind": "Secret", "namespace": "garden", "name": "dns"}
        dns = {"type": PROVIDER, "credentialsRef": credentials}
        spec = {
            "provider": {"type": PROVIDER, "region": "north"},
            "ingress": {"domain": f"ingress.{name}.example.com", "controller": {"kind": "nginx"}},
            "dns": {"provider": dns, "internal": dns | {"domain": "internal.example.com"}},
            "networks": {"pods": "10.0.0.0/16", "services": "10.1.0.0/16"},
        }
        seed = o.make(CORE, "Seed", None, name, metadata={"labels": {"name": name}}, spec=spec)
        wait_for(lambda: succeeds(lambda: garden.api.create(seed, dryRun="All")))  # once its caches have the provider
        garden.api.set_status(garden.api.create(seed), {"clusterIdentity": name})
        self.installer = self.start_part("install-extensions", name, "gardenlet")

    def move_to(self, namespace):
        self.ns, self.user = namespace, f"system:serviceaccount:{namespace}:mcm-keeper"
        self.certificate["metadata"]["namespace"] = namespace
        self.wait_installed()

    def command(self, part, name, user):
        kubeconfig = self.control.write_kubeconfig(
            self.dir / f"{user}.kubeconfig", {"token": self.control.tokens[user]}
        )
        return [OUT / "parts", f"--garden={self.garden.plane.kubeconfig}", f"--seed={kubeconfig}", part, name]

    def start_part(self, part, name, user):
        self.helpers.append(Process(self.command(part, name, user), self.dir / f"{part}-{next(self.serial)}.log"))
        return self.helpers[-1]

    def start_workers(self):
        return self.start_part("run-workers", PROVIDER, "extension")

    def save_state(self, namespace):
        run(*self.command("save-state", namespace, "gardenlet"))
