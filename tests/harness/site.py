"""One namespace with mcm-keeper installed from manifests/install.yaml, running under its RBAC."""

import itertools
import json
import re
import threading
import time

from . import objects as o
from .api import Api, ApiError
from .control_plane import b64, load_yaml, succeeds
from .keeper import BINARY, Keeper, cli
from .process import ROOT, free_port, wait_for
from .proxy import FaultProxy

WRITES = {"create", "update", "patch", "delete", "deletecollection"}
REVIEW_TIMEOUT = 10  # seconds. A loaded machine stalls for longer than the manifests' 3, and the webhooks fail open
ACTIVITY = re.compile(
    r'^mcm_keeper_(?:reconciles_total|enqueues_total|queue_depth)(?!.*controller="mcm-lease").*', re.M
)


def manifests_for(namespace, tree=ROOT):
    """manifests/install.yaml is rendered for the namespace `default`."""
    return load_yaml(re.sub(r"\bdefault\b", namespace, (tree / "manifests/install.yaml").read_text()))


def wait_allowed(api, user, **attributes):
    """The API server authorizes from caches of the roles and bindings."""
    review = {"spec": {"user": user, "resourceAttributes": attributes}}
    wait_for(
        lambda: api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]
    )


class Heartbeat:
    """Renews MCM's Lease in each of the namespaces, as a living MCM does."""

    def __init__(self, api, namespaces, duration, period):
        self.api, self.period, self.stopped = api, period, threading.Event()
        spec = {"holderIdentity": "mcm", "leaseDurationSeconds": duration}
        self.leases = [
            o.make("coordination.k8s.io/v1", "Lease", ns, "machine-controller", spec=spec) for ns in namespaces
        ]
        self.lease = self.leases[0]
        self.renew()
        self.thread = threading.Thread(target=self.beat, daemon=True)
        self.thread.start()

    def renew(self):
        for lease in self.leases:
            self.api.apply(o.merged(lease, {"spec": {"renewTime": o.timestamp(form="%Y-%m-%dT%H:%M:%S.%fZ")}}))

    def beat(self):
        began = time.monotonic()
        while not self.stopped.wait(began + self.period - time.monotonic()):
            began = time.monotonic()
            succeeds(self.renew)

    def stop(self):
        self.stopped.set()
        self.thread.join()


class Tally:
    """Counts a process's requests from now on. Some come by the clock, so a bound on them needs the time too."""

    def __init__(self, keeper):
        self.keeper, self.began = keeper, time.monotonic()
        self.before = keeper.metric("api_requests_total")

    def requests(self):
        return self.keeper.metric("api_requests_total") - self.before

    def seconds(self):
        return time.monotonic() - self.began


class Site:
    def __init__(self, control, namespace, directory, target=None):
        self.control, self.target, self.ns, self.dir = control, target or control, namespace, directory
        self.api, self.nodes = self.control.admin, self.target.admin
        self.mcm = self.control.client("mcm", "machine-controller")
        self.mcm_nodes = self.target.client("mcm", "machine-controller")
        self.user = f"system:serviceaccount:{namespace}:mcm-keeper"
        self.port, self.binary, self.serial = free_port(), BINARY, itertools.count()
        self.keeper = self.heartbeat = self.kubeconfig = self.target_kubeconfig = None
        self.keepers, self.helpers, self.litter = [], [], []
        for plane in {self.control, self.target}:
            plane.admin.apply(o.make("v1", "Namespace", None, namespace))
        cli("certs", "--cert-dir", directory / "certs", "--host", "127.0.0.1")
        self.ca = (directory / "certs/ca.crt").read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.stop_mcm()
            for keeper in self.keepers:
                keeper.stop() if keeper.running else keeper.check_clean()
        finally:
            for helper in self.keepers + self.helpers:
                helper.kill()
            for api, obj in self.litter:
                api.purge(obj)

    # Installing and running

    def add(self, api, obj):
        """Creates a cluster-wide object, which must not outlive the site."""
        self.litter.append((api, obj))
        return api.create(obj)

    def localise(self, document):
        """Points its webhooks at our port, and returns the client for its cluster."""
        for webhook in document.get("webhooks", []):
            path = webhook["clientConfig"]["service"]["path"]
            webhook["clientConfig"] = {"url": f"https://127.0.0.1:{self.port}{path}", "caBundle": b64(self.ca)}
            webhook["timeoutSeconds"] = REVIEW_TIMEOUT
        return self.nodes if o.name_of(document).startswith("mcm-keeper-nodes.") else self.api

    def upgrade(self):
        for document in manifests_for(self.ns):
            api = self.localise(document)
            api.apply(document)
            if "webhooks" in document:  # as Helm does, this drops the conditions that the last version had
                api.patch(document, {"webhooks": document["webhooks"]})

    def install(self, documents=None, edit=lambda document: None):
        for document in documents or manifests_for(self.ns):
            api = self.localise(document)
            edit(document)
            api.create(document) if "namespace" in document["metadata"] else self.add(api, document)
        self.kubeconfig = self.kubeconfig_for(self.control)
        if self.target is not self.control:
            self.nodes.apply(o.make("v1", "ServiceAccount", self.ns, "mcm-keeper"))
            self.target_kubeconfig = self.kubeconfig_for(self.target)
        self.wait_for_rights()
        return self

    def lend_to(self, other):
        """Gives the other site's mcm-keeper this one's rights in this namespace."""
        subject = {"kind": "ServiceAccount", "name": "mcm-keeper", "namespace": other.ns}
        self.api.patch(
            o.make("rbac.authorization.k8s.io/v1", "RoleBinding", self.ns, "mcm-keeper"), {"subjects": [subject]}
        )
        lease = {"group": "coordination.k8s.io", "resource": "leases", "namespace": self.ns, "name": "mcm-keeper"}
        wait_allowed(self.api, other.user, verb="get", **lease)

    def wait_for_rights(self):
        me = Api(self.control.port, self.control.ca.pem, self.control.token_for(self.ns))
        wait_for(
            lambda: succeeds(lambda: me.find(f"/apis/coordination.k8s.io/v1/namespaces/{self.ns}/leases/mcm-keeper"))
        )
        bound = {(api, obj["roleRef"]["name"]): obj["subjects"][0] for api, obj in self.litter if "roleRef" in obj}
        for api, role in self.litter:
            if role["kind"] == "ClusterRole" and (api, o.name_of(role)) in bound:
                user = "system:serviceaccount:{namespace}:{name}".format(**bound[api, o.name_of(role)])
                for rule in (role.get("rules") or [])[:1]:
                    verb, group, resource = (rule[key][0] for key in ("verbs", "apiGroups", "resources"))
                    name = rule.get("resourceNames", [""])[0]
                    wait_allowed(api, user, verb=verb, group=group, resource=resource, name=name)

    def kubeconfig_for(self, plane, port=None):
        path = self.dir / f"kubeconfig-{next(self.serial)}"
        return plane.write_kubeconfig(path, {"token": plane.token_for(self.ns)}, self.ns, port)

    def proxy(self, plane=None):
        """Puts a fault proxy in front of the control cluster, or else of the target."""
        proxy = FaultProxy(plane or self.control)
        self.helpers.append(proxy)
        path = self.kubeconfig_for(proxy.plane, proxy.port)
        setattr(self, "target_kubeconfig" if plane else "kubeconfig", path)
        return proxy

    def track(self, command, port=None, **options):
        self.keeper = Keeper(
            command, self.dir / f"keeper-{next(self.serial)}.log", port or self.port, self.ca, **options
        )
        self.keepers.append(self.keeper)
        return self.keeper

    def launch(self, *flags, port=None, env=None):
        command = [self.binary, "serve", f"--control-kubeconfig={self.kubeconfig}", "--leader-elect=false"]
        command += [f"--target-kubeconfig={self.target_kubeconfig}"] if self.target_kubeconfig else []
        command += [] if any("--cert-secret" in flag for flag in flags) else [f"--cert-dir={self.dir / 'certs'}"]
        return self.track([*command, "--log-level=debug", *flags], port, env=env)

    def start(self, *flags, **options):
        """Returns when the caches are filled and the API server calls the webhooks."""
        self.launch(*flags, **options).wait_ready().wait_watching()
        self.wait_for_webhooks()
        return self.keeper

    def lead(self, *flags, **options):
        """Like start(), with a Lease by which the commands find it."""
        self.start("--leader-elect", *flags, **options)
        wait_for(lambda: self.keeper.metric("leader"))
        return self.keeper

    def wait_for_webhooks(self):
        def called():
            self.api.create(o.machine_class(self.ns, "probe"), dryRun="All")
            node = o.make("v1", "Node", None, "probe", metadata={"annotations": {o.PRESERVE: "now"}})
            self.nodes.create(node, dryRun="All")
            wanted = [("mutate", "MachineClass"), ("validate", "MachineClass")]
            wanted += [("validate", "Node")] if any("-nodes." in o.name_of(obj) for _, obj in self.litter) else []
            return all(self.keeper.metric("admission_requests_total", route=r, kind=k) for r, k in wanted)

        wait_for(called)

    def start_mcm(self, lease_duration=4, period=0.3, namespaces=None):
        self.heartbeat = Heartbeat(self.mcm, namespaces or [self.ns], lease_duration, period)

    def stop_mcm(self):
        if self.heartbeat:
            self.heartbeat.stop()

    def cli(self, *arguments, **options):
        target = [f"--target-kubeconfig={self.target.kubeconfig}"] if self.target is not self.control else []
        return cli(
            arguments[0], "--kubeconfig", self.control.kubeconfig, "-n", self.ns, *target, *arguments[1:], **options
        )

    # Objects

    def secret(self, name, **data):
        return self.api.create(o.make("v1", "Secret", self.ns, name, stringData=data))

    def machine_class(self, name="small", **changes):
        """With a running loop, returns once the class is cached and has its snapshot."""
        created = self.api.create(o.machine_class(self.ns, name, **changes))
        if fingerprint := o.stamp(created) and o.fingerprint(created):
            wait_for(lambda: any(fingerprint in o.name_of(found) for found in self.snapshots()))
            wait_for(lambda: self.api.create(o.machine(self.ns, "probe", name), dryRun="All") and not self.api.warnings)
        return created

    def class_with_secrets(self, name="small", **changes):
        secrets = self.secret(f"{name}-user-data", userData="boot"), self.secret(f"{name}-credentials", key="hunter2")
        refs = [{"name": o.name_of(secret), "namespace": self.ns} for secret in secrets]
        return self.machine_class(name, secretRef=refs[0], credentialsSecretRef=refs[1], **changes), *secrets

    def machine(self, name="worker-1", class_name="small", phase="Running", **changes):
        created = self.mcm.create(o.machine(self.ns, name, class_name, **changes))
        return self.mcm.set_status(created, {"currentStatus": {"phase": phase}}) if phase else created

    def machine_with_node(self, name="worker-1", class_name="small", node=None, **changes):
        node_name = f"{name}.{self.ns}"
        base = {
            "metadata": {"finalizers": [o.NODE_FINALIZER]},
            "spec": {"providerID": f"files://vm-{name}"},
            "status": {"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": o.timestamp()}]},
        }
        created = self.add(self.nodes, o.make("v1", "Node", None, node_name, **o.merged(base, node or {})))
        return self.machine(
            name, class_name, **o.merged({"metadata": {"labels": {"node": node_name}}}, changes)
        ), created

    def pod(self, node, name, **changes):
        spec = {
            "nodeName": o.name_of(node),
            "terminationGracePeriodSeconds": 0,
            "containers": [{"name": "c", "image": "i"}],
        }
        created = self.nodes.create(o.merged(o.make("v1", "Pod", self.ns, name, spec=spec), changes))
        return self.nodes.set_status(created, {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})

    def preserve(self, machine, node, phase="Failed", seconds=3600, cordon=True):
        """Plays MCM preserving a Machine."""
        self.mcm.set_status(machine, {"currentStatus": {"phase": "Failed", "preserveExpiryTime": o.timestamp(3600)}})
        protection = {o.SCALE_DOWN: "true", o.SCALE_DOWN + "-by-mcm": "true"}
        taints = [*self.nodes.get(node)["spec"].get("taints", []), o.PRESERVED_TAINT]
        changes = {"metadata": {"annotations": protection}, "spec": {"taints": taints}}
        self.mcm_nodes.patch(node, o.merged(changes, o.CORDON if cordon else {}))
        preserved = {"type": "Preserved", "status": "True", "reason": "Preserved by user."}
        self.mcm_nodes.set_status(node, {"conditions": [o.condition(node, "Ready"), preserved]})
        self.mcm.set_status(machine, {"currentStatus": {"phase": phase, "preserveExpiryTime": o.timestamp(seconds)}})

    def set_phase(self, machine, phase):
        return self.mcm.set_status(machine, {"currentStatus": {"phase": phase}})

    def play(self, machine, phase, operation="", state="Processing", description="", ago=0):
        """Plays MCM reporting a phase and its last operation."""
        at = o.timestamp(-ago)
        last = {"type": operation, "state": state, "description": description, "lastUpdateTime": at}
        self.mcm.set_status(machine, {"currentStatus": {"phase": phase, "lastUpdateTime": at}, "lastOperation": last})

    def finish_deletion(self, machine):
        """Plays MCM after it has deleted the VM: it deletes the Node, notes that, and removes its finalizer."""
        if node := o.labels(self.api.get(machine) or machine).get("node"):
            self.nodes.purge(o.make("v1", "Node", None, node))
        self.play(machine, "Terminating", "Delete", description="Initiate machine object finalizer removal")
        self.mcm.patch(machine, {"metadata": {"finalizers": None}})

    # Looking

    def snapshots(self):
        return self.api.list("configmaps", self.ns, labelSelector="mcm-keeper/record=class-snapshot")

    def histories(self):
        return self.api.list("configmaps", self.ns, labelSelector="mcm-keeper/record=class-history")

    def revisions(self, class_name="small"):
        """As stored, while the class has just one history."""
        found = [history["data"] for history in self.histories() if history["data"]["class"] == class_name]
        return json.loads(found[0]["revisions"]) if len(found) == 1 else []

    def wait_revisions(self, cls, count):
        """Returns them once there are that many, the last of which is this state of the class."""

        def complete():
            found = self.revisions(o.name_of(cls))
            return len(found) == count and found[-1]["fingerprint"] == o.fingerprint(cls) and found

        return wait_for(complete)

    def records(self):
        return self.api.list("configmaps", self.ns, labelSelector="mcm-keeper/record=released-machine")

    def stand_ins(self, *plurals):
        selector = "mcm-keeper/stand-in=true"
        plurals = plurals or ("machineclasses", "secrets")
        return [obj for plural in plurals for obj in self.api.list(plural, self.ns, labelSelector=selector)]

    def events(self, obj, reason=None):
        selector = f"source=mcm-keeper,involvedObject.uid={obj['metadata']['uid']}"
        return self.api.list("events", self.ns, fieldSelector=selector + (f",reason={reason}" if reason else ""))

    def wait_event(self, obj, reason, timeout=30):
        return wait_for(lambda: self.events(obj, reason), timeout)[0]

    def wait_state(self, machine, reason, timeout=30):
        """For a wait, which is logged at once and gets its Event only after 10 s."""
        self.keeper.wait_log(f"Machine/{machine['metadata']['namespace']}/{o.name_of(machine)} {reason}: ", timeout)

    def wait_until(self, obj, test, timeout=30):
        """Returns the object once `test` holds for it; it is None when gone."""
        api = self.nodes if obj["kind"] in ("Node", "Pod") else self.api
        return wait_for(lambda: [found] if test(found := api.get(obj)) else None, timeout)[0]

    def wait_gone(self, obj, timeout=30):
        self.wait_until(obj, lambda found: found is None, timeout)

    def requests(self):
        return [entry for plane in {self.control, self.target} for entry in plane.audit(self.user)]

    def tally(self):
        return Tally(self.keeper)

    def writes(self, but=("leases", "selfsubjectreviews")):
        """mcm-keeper's attempts to write, from the audit logs, as (verb, resource, name)."""
        real = (entry for entry in self.requests() if "dryRun=All" not in entry["requestURI"])
        entries = sorted(real, key=lambda entry: entry["requestReceivedTimestamp"])
        found = [
            (e["verb"], e["objectRef"]["resource"], e["objectRef"].get("name")) for e in entries if e["verb"] in WRITES
        ]
        return [write for write in found if write[1] not in but]

    def settle(self):
        """Returns when the loop has had nothing to do for longer than a sweep waits.

        A loop that waits for a stalled API server looks idle too, so each sample waits for that as well.
        """
        samples, clients = [], [plane.client("admin", "settle") for plane in {self.control, self.target}]

        def idle():
            for api in clients:
                succeeds(lambda api=api: api.find("/api/v1/namespaces/default"))
            samples.append(frozenset(ACTIVITY.findall(self.keeper.probe("/metrics")[1])))
            return len(samples) >= 7 and len(set(samples[-7:])) == 1

        wait_for(idle, 60, 0.25)


def refusal(action):
    """The message with which the API server refuses `action`."""
    try:
        action()
    except ApiError as error:
        return str(error)
    raise AssertionError("it was allowed")
