"""Creates Secrets, classes, Machines, Nodes and pods in a site."""

from .. import objects as o
from ..process import wait_for


class Creating:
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
