"""Puts the manifests into a site's clusters, and makes kubeconfigs with their rights."""

import re

from .. import objects as o
from ..api import Api
from ..control_plane import b64, load_yaml, succeeds
from ..process import ROOT, wait_for
from ..proxy import FaultProxy

REVIEW_TIMEOUT = 10  # seconds. A loaded machine stalls for longer than the manifests' 3, and the webhooks fail open


def manifests_for(namespace, tree=ROOT):
    """manifests/install.yaml is rendered for the namespace `default`."""
    return load_yaml(re.sub(r"\bdefault\b", namespace, (tree / "manifests/install.yaml").read_text()))


def wait_allowed(api, user, **attributes):
    """The API server authorizes from caches of the roles and bindings."""
    review = {"spec": {"user": user, "resourceAttributes": attributes}}
    wait_for(
        lambda: api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]
    )


class Installing:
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
