"""Does what MCM would: renews its Lease, and writes the status of Machines."""

import threading
import time

from .. import objects as o
from ..control_plane import succeeds

PROVIDER_LEASE, MANAGER_LEASE = "machine-controller", "machine-controller-manager"


class Heartbeat:
    """Renews MCM's Leases in each of the namespaces, as a living MCM does."""

    def __init__(self, api, namespaces, duration, period, names=(PROVIDER_LEASE,)):
        self.api, self.period, self.stopped = api, period, threading.Event()
        spec = {"holderIdentity": "mcm", "leaseDurationSeconds": duration}
        self.leases = [
            o.make("coordination.k8s.io/v1", "Lease", ns, name, spec=spec) for ns in namespaces for name in names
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


class PlayingMcm:
    def start_mcm(self, lease_duration=4, period=0.3, namespaces=None, with_manager=False):
        names = (PROVIDER_LEASE, MANAGER_LEASE) if with_manager else (PROVIDER_LEASE,)
        self.heartbeat = Heartbeat(self.mcm, namespaces or [self.ns], lease_duration, period, names)

    def stop_mcm(self):
        if self.heartbeat:
            self.heartbeat.stop()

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
