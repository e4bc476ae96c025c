"""A seed with the extension's chart in it, and its shoots. gardenlet is played."""

import base64
import functools
import secrets
from urllib.parse import urlsplit

from . import objects as o
from .api import Api, ApiError
from .chart import helm
from .control_plane import ControlPlane, b64, load_crds, load_yaml, succeeds
from .process import ROOT, wait_for
from .router import Router
from .site import Site

CHART = ROOT / "manifests/extension/chart"
RESOURCES_API = "resources.gardener.cloud/v1alpha1"
# Some of what gardenlet adds to any chart.
INJECTED = [
    "gardener.version=v1.155.2",
    "gardener.seed.name=aws-eu1",
    "gardener.gardenlet.featureGates.X=true",
    "usablePorts={1,2}",
]


def gardener_crds():
    return load_crds(directory=ROOT / "tests/crds/gardener")


def render(namespace, *values):
    return load_yaml(helm("template", "mcm-keeper", CHART, "-n", namespace, values=[*INJECTED, *values]).stdout)


def cluster(namespace, **shoot):
    spec = {"seedName": "here", "provider": {"workers": [{"name": "general"}]}}
    whole = o.merged(
        o.make("core.gardener.cloud/v1beta1", "Shoot", "garden", namespace, spec=spec, status={"seedName": "here"}),
        shoot,
    )
    return o.make(
        "extensions.gardener.cloud/v1alpha1",
        "Cluster",
        None,
        namespace,
        spec={"cloudProfile": {}, "seed": {}, "shoot": whole},
    )


def shoot_plane(directory):
    return ControlPlane(directory, hosts=[f"shoot-{letter}.localhost" for letter in "abc"])


class ShootSite(Site):
    """One shoot's namespace and API server. The seed's process serves it."""

    def __init__(self, seed, namespace, plane):
        directory = seed.dir / f"{namespace}-{secrets.token_hex(2)}"
        directory.mkdir()
        super().__init__(seed.control, namespace, directory, plane)
        self.seed, self.user, self.cluster = seed, seed.user, cluster(namespace)
        self.access = o.make("v1", "Secret", namespace, "shoot-access-mcm-keeper")
        self.objects = o.make("v1", "Secret", namespace, "managedresource-mcm-keeper")
        self.resource = o.make(RESOURCES_API, "ManagedResource", namespace, "mcm-keeper")
        seed.router.ports[namespace] = plane.port

    keeper = property(lambda self: self.seed.keeper, lambda self, _: None)

    def plane_of(self, watch):
        return self.seed.plane_of(watch)

    def sync(self, **shoot):
        """Plays gardenlet writing the Cluster, as it does before each flow."""
        self.cluster = cluster(self.ns, **shoot)
        self.api.apply(self.cluster)

    def set_mode(self, mode):
        self.api.label(o.make("v1", "Namespace", None, self.ns), {"mcm-keeper/mode": mode})

    def wanted_objects(self):
        return load_yaml(base64.b64decode(self.api.get(self.objects)["data"]["objects.yaml"]))

    def play_resource_manager(self):
        """One pass of it: applies our ManagedResource, and fills the access Secret."""
        resource = self.wait_until(self.resource, lambda found: found and not o.stamp(found, "unconfirmed"))
        for obj in self.wanted_objects():
            self.nodes.apply(obj)
            self.litter.append((self.nodes, obj))
        data = {"token": b64(self.target.token_for("kube-system")), "bundle.crt": b64(self.target.ca.pem)}
        self.api.patch(self.access, {"data": data})
        applied = {"type": "ResourcesApplied", "status": "True"}
        self.api.set_status(
            resource, {"observedGeneration": resource["metadata"]["generation"], "conditions": [applied]}
        )

    def path(self, route):
        """As the shoot's API server is told to call it."""
        urls = [hook["clientConfig"]["url"] for obj in self.wanted_objects() for hook in obj.get("webhooks", [])]
        return next(urlsplit(url).path for url in urls if f"/{route}/" in url)

    def metric(self, name, **labels):
        return self.keeper.metric(name, shoot_namespace=self.ns, **labels)

    def wait_mode(self, mode, state="awake"):
        wait_for(lambda: self.metric("shoot_info", mode=mode, state=state))

    def wait_checked(self, *flags):
        """The commands go by the leader's Lease, which tells of a change only when it is renewed."""
        wait_for(lambda: self.cli("check", *flags, check=False).returncode == 0, 60, 0.5)

    def is_reviewed(self):
        node = o.make("v1", "Node", None, "probe", metadata={"annotations": {o.PRESERVE: "now"}})
        client = self.target.client("admin", "probe")
        client.context = self.nodes.context
        client.create(node, dryRun="All", fieldManager="mcm-keeper-probe")
        return "was reached" in "".join(client.warnings)

    def wait_served(self):
        wait_for(lambda: self.metric("shoot_watch_up"), 60)
        wait_for(self.is_reviewed)
        return self


class Seed(Site):
    """The extension's namespace. The process runs with the Deployment's arguments, under its ServiceAccount."""

    def __init__(self, control, directory):
        super().__init__(control, "extension-mcm-keeper-" + secrets.token_hex(2), directory)
        self.router, self.shoots = Router(), []
        self.helpers.append(self.router)
        self.api.apply(o.make("v1", "Namespace", None, "garden"))
        self.certificate = o.make("v1", "Secret", self.ns, "mcm-keeper-certs")

    def __exit__(self, *_):
        for shoot in self.shoots:
            shoot.__exit__()
        super().__exit__()

    def render(self, *values):
        server = self.router.url.replace("{", "\\{").replace("}", "\\}")
        urls = [
            f"shootServer={server}",
            f"webhookURL=https://127.0.0.1:{self.port}",
            "logFormat=text",
            "shutdownDelay=0s",
        ]
        return render(self.ns, *urls, *values)

    def install(self, *values):
        for document in self.render(*values):
            self.api.apply(document)
        return self.wait_installed()

    def wait_installed(self):
        deployment = self.wait_until(o.make("apps/v1", "Deployment", self.ns, "mcm-keeper"), bool)
        self.arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
        self.kubeconfig = self.kubeconfig_for(self.control)
        self.wait_for_rights()
        self.me = Api(self.control.port, self.control.ca.pem, self.control.token_for(self.ns))
        wait_for(lambda: succeeds(lambda: self.me.list("namespaces")))
        self.wait_for_policy("garden")
        return self

    def wait_for_policy(self, namespace):
        """Until the API server has the namespace in its cache, the policy fails each write there with a 404."""

        def refuses():
            try:
                self.me.create(o.make("v1", "Secret", namespace, "x"), dryRun="All")
            except ApiError as error:
                return "mcm-keeper may" in str(error)
            return False

        wait_for(refuses)

    def launch(self, *flags, port=None):
        command = [self.binary, *self.arguments, f"--control-kubeconfig={self.kubeconfig}", *flags]
        return self.track(command, port, env={"NO_PROXY": "*"})

    def start(self, *flags):
        self.launch(*flags)
        return self.wait_started()

    def wait_started(self):
        self.keeper.wait_ready().wait_watching(120)
        wait_for(lambda: self.keeper.metric("leader"), 45)
        self.keeper.ca = base64.b64decode(self.api.get(self.certificate)["data"]["ca.crt"]).decode()

        def called():
            self.api.create(o.machine_class("garden", "probe"), dryRun="All")
            return all(self.keeper.metric("admission_requests_total", route=route) for route in ("mutate", "validate"))

        wait_for(called)
        return self.keeper

    def add_shoot(self, namespace, plane, **shoot):
        """All that gardenlet has made when we first hear of it: a namespace and a Cluster."""
        self.shoots.append(ShootSite(self, namespace, plane))
        self.shoots[-1].sync(**shoot)
        return self.shoots[-1]

    def plane_of(self, watch):
        targets = {f"nodes/{shoot.ns}": shoot.target for shoot in self.shoots}
        return targets.get(watch) if watch.startswith("nodes/") else self.control

    @functools.cached_property
    def key(self):
        (configuration,) = self.api.list("mutatingwebhookconfigurations")
        return configuration["webhooks"][0]["clientConfig"]["url"].rpartition("/")[2]

    def path(self, route):
        """As the seed's API server is told to call it."""
        return f"{route}/{self.key}"

    def records(self):
        return self.api.list("configmaps", "garden", labelSelector="mcm-keeper/record=released-machine")


def served(seed, namespace, plane):
    shoot = seed.add_shoot(namespace, plane)
    shoot.play_resource_manager()
    return shoot.wait_served()


def twin_machines(shoots):
    """A Machine in each, whose Nodes have one name."""
    for shoot in shoots:
        shoot.class_with_secrets()
        node = shoot.add(shoot.nodes, o.make("v1", "Node", None, "twin", spec={"providerID": "files://vm-worker-1"}))
        yield shoot.machine(metadata={"labels": {"node": "twin"}}), node
