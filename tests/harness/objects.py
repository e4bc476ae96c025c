"""Names, builders and accessors for the objects that tests use."""

import hashlib
import json
from datetime import datetime, timedelta, timezone

MCM_API = "machine.sapcloud.io/v1alpha1"
REGISTRATION_API = "admissionregistration.k8s.io/v1"
FINALIZER = "machine.sapcloud.io/machine-controller-manager"
SECRET_FINALIZER = "machine.sapcloud.io/machine-controller"
NODE_FINALIZER = "node.machine.sapcloud.io/machine-controller"
PRESERVE = "node.machine.sapcloud.io/preserve"
LAST_APPLIED = "node.machine.sapcloud.io/last-applied-node-preserve-value"
PRESERVED_TAINT = {"key": "node.machine.sapcloud.io/preserved", "effect": "NoSchedule"}
AUTOSCALER_TAINT = {"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}
SCALE_DOWN = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
MACHINE_NAME = "node.gardener.cloud/machine-name"
RECONCILE = {"gardener.cloud/operation": "reconcile"}
VOLUME = {"volumesAttached": [{"name": "kubernetes.io/csi/disk^1", "devicePath": ""}]}
CORDON, UNCORDON = {"spec": {"unschedulable": True}}, {"spec": {"unschedulable": None}}


def timestamp(seconds_from_now=0, form="%Y-%m-%dT%H:%M:%SZ"):
    return (datetime.now(timezone.utc) + timedelta(seconds=seconds_from_now)).strftime(form)


def seconds_of(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def merged(base, changes):
    """A JSON merge patch."""
    if not isinstance(changes, dict):
        return changes
    base = base if isinstance(base, dict) else {}
    result = base | {key: merged(base.get(key), value) for key, value in changes.items()}
    return {key: value for key, value in result.items() if value is not None}


def make(api_version, kind, namespace, name, **fields):
    identity = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}
    return merged(fields, identity)


def machine_class(namespace, name="small", **changes):
    base = make(MCM_API, "MachineClass", namespace, name, provider="files", providerSpec={"size": "small"})
    return merged(base, changes)


def machine(namespace, name="worker-1", class_name="small", **changes):
    spec = {"class": {"kind": "MachineClass", "name": class_name}, "providerID": f"files:///zone-a/vm-{name}"}
    base = make(MCM_API, "Machine", namespace, name, spec=spec, metadata={"finalizers": [FINALIZER]})
    return merged(base, changes)


def topology_cluster(namespace, name="alpha", version="v1beta2", **changes):
    topology = {"version": "v1.34.0"} | ({"classRef": {"name": "c"}} if version == "v1beta2" else {"class": "c"})
    return merged(make(f"cluster.x-k8s.io/{version}", "Cluster", namespace, name, spec={"topology": topology}), changes)


def topology_member(kind, namespace, name, cluster="alpha", version="v1beta2", **changes):
    reference = {"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "FileMachineTemplate", "name": "t"}
    template = {"clusterName": cluster, "bootstrap": {"dataSecretName": "b"}, "infrastructureRef": reference}
    if version == "v1beta1":
        del reference["apiGroup"]
    spec = {"clusterName": cluster, "selector": {"matchLabels": {"a": "b"}}, "template": {"spec": template}}
    owned = {"labels": {"topology.cluster.x-k8s.io/owned": ""}}
    return merged(make(f"cluster.x-k8s.io/{version}", kind, namespace, name, spec=spec, metadata=owned), changes)


def review(obj, old=None, user="admin", **request):
    subject = obj or old
    group, _, version = subject["apiVersion"].rpartition("/")
    base = {
        "uid": "0b0c8f4e-5d1c-4f0e-9a57-3c0d6f1e2a7b",
        "kind": {"group": group, "version": version, "kind": subject["kind"]},
        "namespace": subject["metadata"].get("namespace", ""),
        "operation": "UPDATE" if obj and old else "CREATE" if obj else "DELETE",
        "userInfo": {"username": user},
        "object": obj,
        "oldObject": old,
    }
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": base | request}


def dig(obj, *keys):
    for key in keys:
        obj = (obj or {}).get(key)
    return obj


def annotations(obj):
    return dig(obj, "metadata", "annotations") or {}


def labels(obj):
    return dig(obj, "metadata", "labels") or {}


def stamp(obj, key="generation"):
    return annotations(obj).get("mcm-keeper/" + key)


def wake(obj):
    return dig(obj, "spec", "nodeTemplate", "metadata", "mcmKeeperWake")


def name_of(obj):
    return obj["metadata"]["name"]


def version_of(obj):
    return obj["metadata"]["resourceVersion"]


def finalizers(obj):
    return dig(obj, "metadata", "finalizers") or []


def expiry(obj):
    return dig(obj, "status", "currentStatus", "preserveExpiryTime")


def is_cordoned(node):
    return bool(dig(node, "spec", "unschedulable"))


def condition(node, kind):
    return next((found for found in dig(node, "status", "conditions") or [] if found["type"] == kind), {})


def content(machine_class):
    """All outside metadata, as the API server spells it."""
    text = json.dumps(
        {k: v for k, v in machine_class.items() if k != "metadata"},
        separators=(",", ":"),
        ensure_ascii=False,
        sort_keys=True,
    )
    return text.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")


def fingerprint(machine_class):
    return hashlib.sha256(content(machine_class).encode()).hexdigest()
