"""Pools as MCM leaves them. They go straight into etcd, since the API server would date them itself."""

import json
import re
import uuid

from . import objects as o
from .process import wait_for

DAY = 86400


def aged(obj, age):
    return o.merged(
        obj, {"metadata": {"uid": str(uuid.uuid4()), "generation": 1, "creationTimestamp": o.timestamp(-age)}}
    )


def owned_by(owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    return {"metadata": {"ownerReferences": [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]}}


def group(kind, namespace, name, replicas, class_name="small", age=DAY, **changes):
    template = {"metadata": {"labels": {"name": name}}, "spec": {"class": {"kind": "MachineClass", "name": class_name}}}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"name": name}}, "template": template}
    base = o.make(o.MCM_API, kind, namespace, name, spec=spec, status={"observedGeneration": 1})
    entry = {"manager": "creator", "operation": "Update", "apiVersion": o.MCM_API, "time": o.timestamp(-age)}
    base["metadata"]["managedFields"] = [entry | {"fieldsType": "FieldsV1", "fieldsV1": {"f:spec": {"f:selector": {}}}}]
    return o.merged(aged(base, age), changes)


def member(machine_set, name, phase="Running", age=DAY, **changes):
    class_name = machine_set["spec"]["template"]["spec"]["class"]["name"]
    status = {"currentStatus": {"phase": phase, "lastUpdateTime": o.timestamp(-age)}}
    machine = o.machine(machine_set["metadata"]["namespace"], name, class_name, status=status, **owned_by(machine_set))
    return o.merged(aged(machine, age), changes)


def pool(namespace, name, desired, running, class_name="small", **changes):
    """A MachineDeployment, its one MachineSet and that many Machines, all a day old."""
    deployment = group("MachineDeployment", namespace, name, desired, class_name, **changes)
    machine_set = group("MachineSet", namespace, f"{name}-abc", desired, class_name, **owned_by(deployment))
    return [deployment, machine_set, *(member(machine_set, f"{name}-abc-{i}") for i in range(running))]


def failing_rollout(namespace):
    """The pool `web` has rolled from the class web-v1 to web-v2 for 47 minutes. Its newest Machine comes last."""
    deployment = group("MachineDeployment", namespace, "web", 3, "web-v2", age=2820)
    old, new = (
        group("MachineSet", namespace, f"web-{i}", count, f"web-v{i}", age=2820, **owned_by(deployment))
        for i, count in ((1, 3), (2, 1))
    )
    new["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": "2"}
    running = [member(old, f"web-1-{i}") for i in range(3)]
    return [deployment, old, new, *running, member(new, "web-2-x7k2p", "Pending", age=360)]


def failing(description):
    """What makes a member one whose VM cannot be created."""
    operation = {"type": "Create", "state": "Failed", "description": description, "lastUpdateTime": o.timestamp()}
    return {"phase": "CrashLoopBackOff", "age": 0, "spec": {"providerID": None}, "status": {"lastOperation": operation}}


def store(site, objects):
    """Returns them once the API server has them all."""
    site.control.put_in_etcd(objects)
    last = {obj["kind"]: obj for obj in objects}
    wait_for(lambda: all(site.api.get(obj) for obj in last.values()))
    return objects


def explain_pool(site, deployment, *flags):
    name = f"{deployment['kind']}/{o.name_of(deployment)}"
    return json.loads(site.cli("explain", name, "-o", "json", *flags).stdout)


def counted(site, metric="stuck_machines"):
    pattern = rf'^mcm_keeper_{metric}\{{.*reason="(\w+)"\}} ([1-9]\d*)'
    return {reason: int(count) for reason, count in re.findall(pattern, site.keeper.probe("/metrics")[1], re.M)}


def findings(site, obj=None):
    """The leader's Events whose findings hold."""
    about = {"fieldSelector": f"involvedObject.uid={obj['metadata']['uid']}"} if obj else {}
    return site.api.list("events", site.ns, labelSelector="mcm-keeper/record=finding", **about)


def assert_pool_stuck(site, deployment, reason, *words):
    """The Event, the metric, `status` and `explain` all name it. Returns what `explain` says."""
    wait_for(lambda: [event["reason"] for event in findings(site, deployment)] == [reason], 60, 0.5)
    assert findings(site, deployment)[0]["type"] == "Warning" and reason in counted(site, "stuck_pools")
    result = site.cli("status", "--exit-code", check=False)
    assert result.returncode == 3 and "All is well" not in result.stdout
    assert result.stdout.split("\n")[0].split() == ["POOL", "ZONE", "DESIRED", "READY", "UP-TO-DATE", "REASON", "FOR"]
    assert re.search(rf"^(machineset/)?{o.name_of(deployment)} .* {reason} ", result.stdout, re.M), result.stdout
    found = explain_pool(site, deployment)
    assert found["reason"] == reason and all(word in found["message"] + found["next"] for word in words), found
    return found
