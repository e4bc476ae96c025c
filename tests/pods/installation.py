"""A chart's release whose Pods really run."""

from harness import objects as o
from harness.chart import CHART, helm
from harness.control_plane import succeeds
from harness.process import VERSION, http_get
from harness.site import Site

from .cluster import is_ready

IMAGE = f"docker.io/library/mcm-keeper:{VERSION}"
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}
MISTYPED = {"metadata": {"annotations": {o.PRESERVE: "typo"}}, "spec": {"providerID": None}}


class Installation(Site):
    def __init__(self, cluster, namespace, directory):
        super().__init__(cluster, namespace, directory)
        self.api.label(o.make("v1", "Namespace", None, namespace), RESTRICTED)

    def __exit__(self, *_):
        print(self.control.kubectl("get", "pods,events", "-n", self.ns, check=False).stdout)
        for pod in self.pods():
            print(self.control.kubectl("logs", "-n", self.ns, o.name_of(pod), "--tail=40", check=False).stdout)
        super().__exit__()
        helm("uninstall", "mcm-keeper", "-n", self.ns, "--kubeconfig", self.control.kubeconfig, check=False)

    def helm(self, verb, *values, chart=CHART, flags=()):
        """Returns when two Pods of that release are ready, and no others are left."""
        where = ["-n", self.ns, "--kubeconfig", self.control.kubeconfig]
        helm(verb, "mcm-keeper", chart, *where, *flags, values=values)
        return self.wait_rolled_out()

    def pods(self):
        return self.api.list("pods", self.ns, labelSelector="app.kubernetes.io/name=mcm-keeper")

    def wait_rolled_out(self):
        def rolled_out():
            deployment = self.api.get(o.make("apps/v1", "Deployment", self.ns, "mcm-keeper"))
            status, pods = deployment["status"], self.pods()
            is_current = status.get("observedGeneration") == deployment["metadata"]["generation"]
            is_whole = status.get("updatedReplicas") == status.get("replicas") == len(pods) == 2
            return is_current and is_whole and all(map(is_ready, pods)) and pods

        return self.control.wait(rolled_out, 180)

    def leader(self):
        def leads(pod):
            return "\nmcm_keeper_leader 1" in http_get(pod["status"]["podIP"], 8080, "/metrics")[1]

        return self.control.wait(lambda: next(filter(leads, self.pods()), None))

    def lets_a_bad_value_through(self, namespace=None):
        return succeeds(lambda: self.api.create(o.machine(namespace or self.ns, "bad", **MISTYPED), dryRun="All"))

    def wait_guarded(self, namespace=None):
        """The Service's rules and the API server's view of the webhooks follow a moment after the Pods."""
        self.control.wait(lambda: not self.lets_a_bad_value_through(namespace))
