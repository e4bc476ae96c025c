"""Machines and Nodes of the size and shape that a Gardener worker pool has."""

import hashlib
import uuid

from harness import objects as o
from harness.pools import group, owned_by

POOL_LABELS = {
    "kubernetes.io/arch": "amd64",
    "node.kubernetes.io/role": "node",
    "worker.gardener.cloud/cri-name": "containerd",
    "worker.gardener.cloud/kubernetes-version": "1.34.3",
    "worker.gardener.cloud/pool": "general",
    "worker.gardener.cloud/system-components": "true",
}
CONDITIONS = ["MemoryPressure", "DiskPressure", "PIDPressure", "KernelDeadlock", "Ready"]


def _hex(seed, length):
    return hashlib.sha256(str(seed).encode()).hexdigest()[:length]


def _conditions():
    times = {"lastHeartbeatTime": o.timestamp(), "lastTransitionTime": o.timestamp()}
    return [
        times
        | {
            "type": kind,
            "status": str(kind == "Ready"),
            "reason": f"Kubelet{kind}",
            "message": f"kubelet reports {kind}",
        }
        for kind in CONDITIONS
    ]


def machine_name(index):
    return f"shoot--project--cluster-general-z1-7d4f9-{index:05}"


def node_name(index):
    return f"ip-10-250-{index // 250}-{index % 250}.eu-west-1.compute.internal"


def provider_id(index):
    return f"aws:///eu-west-1a/i-{_hex(index, 17)}"


def machine_class(namespace, name, revision=0):
    """As Gardener's AWS extension makes them."""
    tags = POOL_LABELS | {f"kubernetes.io/cluster/{namespace}": "1", "kubernetes.io/role/node": "1"}
    spec = {
        "ami": f"ami-{_hex((name, revision), 17)}",
        "blockDevices": [
            {"ebs": {"deleteOnTermination": True, "encrypted": True, "volumeSize": 50, "volumeType": "gp3"}}
        ],
        "iam": {"name": f"{namespace}-nodes"},
        "keyName": f"{namespace}-ssh-publickey",
        "machineType": "m6i.xlarge",
        "networkInterfaces": [
            {"securityGroupIDs": [f"sg-{_hex(namespace, 17)}"], "subnetID": f"subnet-{_hex(name, 17)}"}
        ],
        "region": "eu-west-1",
        "tags": tags,
    }
    capacity = {"cpu": "4", "gpu": "0", "memory": "16Gi"}
    return o.make(
        o.MCM_API,
        "MachineClass",
        namespace,
        name,
        provider="AWS",
        providerSpec=spec,
        nodeTemplate={"capacity": capacity, "instanceType": "m6i.xlarge", "region": "eu-west-1", "zone": "eu-west-1a"},
        secretRef={"name": name, "namespace": namespace},
        credentialsSecretRef={"name": "cloudprovider", "namespace": namespace},
    )


def machine(namespace, index, cls=None):
    """With `cls`, it already has the stamps that the webhook would give it."""
    owner = {
        "apiVersion": o.MCM_API,
        "kind": "MachineSet",
        "name": "general-z1-7d4f9",
        "uid": _hex("set", 32),
        "controller": True,
    }
    stamps = cls and {
        "mcm-keeper/generation": "1",
        "mcm-keeper/class-generation": o.stamp(cls),
        "mcm-keeper/class-fingerprint": o.fingerprint(cls),
        "mcm-keeper/created-fingerprint": o.fingerprint(cls),
        "mcm-keeper/class-uid": cls["metadata"]["uid"],
    }
    metadata = {
        "labels": {"name": "general-z1", "machine-template-hash": "3809571426", "node": node_name(index)},
        "annotations": {"machinepriority.machine.sapcloud.io": "3"} | (stamps or {}),
        "ownerReferences": [owner],
    }
    spec = {"providerID": provider_id(index), "nodeTemplate": {"metadata": {"labels": POOL_LABELS}, "spec": {}}}
    return o.machine(namespace, machine_name(index), metadata=metadata, spec=spec)


def pools(namespace, per_shoot):
    """Two MachineDeployments. Each has half of the Machines in one set, and an old set at zero."""
    for zone in (0, 1):
        name, replicas = f"{namespace}-general-z{zone}", per_shoot // 2
        template = {"spec": {"nodeTemplate": {"metadata": {"labels": POOL_LABELS}}}}
        common = {"class_name": f"general-z{zone}", "spec": {"template": template}}
        deployment = group("MachineDeployment", namespace, name, replicas, **common)
        yield deployment
        for suffix, count in (("7d4f9", replicas), ("5c8b6", 0)):
            yield group("MachineSet", namespace, f"{name}-{suffix}", count, **common, **owned_by(deployment))


def in_pool(machine, index):
    """One of those pools' Machines."""
    name = f"{machine['metadata']['namespace']}-general-z{index % 2}-7d4f9"
    owners = [machine["metadata"]["ownerReferences"][0] | {"name": name}]
    return o.merged(machine, {"metadata": {"ownerReferences": owners}})


def clone(stored, wanted):
    """`wanted` with the status and the managedFields of an object that the API server has stored."""
    return o.merged(stored, {"metadata": wanted["metadata"] | {"uid": str(uuid.uuid4())}, "spec": wanted["spec"]})


def machine_status():
    operation = {"description": "Machine successfully joined the cluster", "state": "Successful", "type": "Create"}
    now = {"lastUpdateTime": o.timestamp()}
    return {"conditions": _conditions(), "currentStatus": now | {"phase": "Running"}, "lastOperation": now | operation}


def node(index):
    resources = {
        "cpu": "8",
        "ephemeral-storage": "50633164Ki",
        "hugepages-2Mi": "0",
        "memory": "32386544Ki",
        "pods": "110",
    }
    images = [
        {
            "names": [
                f"registry.example/team/image-{i}@sha256:{_hex(i, 64)}",
                f"registry.example/team/image-{i}:v1.{i}.0",
            ],
            "sizeBytes": 10**8 + i,
        }
        for i in range(25)
    ]
    identifiers = {key: _hex((key, index), 32) for key in ("machineID", "systemUUID", "bootID")}
    status = {
        "addresses": [
            {"type": "Hostname", "address": node_name(index)},
            {"type": "InternalDNS", "address": node_name(index)},
        ],
        "allocatable": resources,
        "capacity": resources,
        "conditions": _conditions(),
        "images": images,
        "nodeInfo": identifiers | {"kubeletVersion": "v1.34.3", "osImage": "Garden Linux", "architecture": "amd64"},
    }
    labels = POOL_LABELS | {"kubernetes.io/hostname": node_name(index), o.MACHINE_NAME: machine_name(index)}
    annotations = {"checksum/cloud-config-data": _hex("config", 64), "node.alpha.kubernetes.io/ttl": "0"}
    metadata = {"labels": labels, "annotations": annotations, "finalizers": [o.NODE_FINALIZER]}
    return o.make(
        "v1", "Node", None, node_name(index), metadata=metadata, spec={"providerID": provider_id(index)}, status=status
    )
