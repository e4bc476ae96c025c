"""Any patch that we emit applies, touches only what the design allows, and is empty the second time."""

import base64
import copy
import hashlib
import json
import random

import jsonpatch
import pytest

from harness import objects as o

MCM = "system:serviceaccount:shoot:machine-controller-manager"
OPERATION = "gardener.cloud/operation"
ANNOTATIONS = {
    "mcm-keeper/generation": ["1", "7", "0", "-1", "x", "9" * 30],
    "mcm-keeper/class-generation": ["1", "3"],
    "mcm-keeper/class-fingerprint": ["abc", hashlib.sha256(b"{}").hexdigest()],
    "mcm-keeper/class-content": ["{}", "forged"],
    "mcm-keeper/cordoned-by": ["kubectl", "machine-controller"],
    "mcm-keeper/digest": ["abc"],
    "mcm-keeper/streak": ["x", '{"n":4,"at":"LATELY"}', '{"n":5,"at":"LATELY"}'],
    "mcm-keeper/last-edit": ["x", '{"generation":6,"time":"2020-01-01T00:00:00Z","user":"admin"}'],
    "mcm-keeper/reconciled-at-version": ["40", "41"],
    "mcm-keeper/orphan-since": ["2020-01-01T00:00:00Z"],
    "mcm-keeper/odd~key/x": ["a\0b", "é"],
    "mcm-keeper/paused": ["true"],
    "mcm-keeper/release": ["now"],
    OPERATION: ["reconcile", "migrate"],
    o.PRESERVE: ["now", "typo"],
    "note": ['"quoted\\"', "\U0001f600"],
}
TEMPLATES = [{}, {"metadata": {}}, {"metadata": None}, {"spec": {}}, {"metadata": {"labels": {"a": "b"}}}]
TEMPLATES += [{"metadata": {"mcmKeeperWake": value}} for value in ("1", "5", 7)]
ABSENT = object()


def present(mapping):
    return {key: value for key, value in mapping.items() if value is not ABSENT}


def managed_fields(rng):
    specs = [
        {},
        {"f:spec": {}},
        {"f:spec": {"f:unschedulable": {}}},
        {"f:spec": {"f:taints": {}, "f:unschedulable": {}}},
        {"f:metadata": {"f:annotations": {"f:mcm-keeper/generation": {}, "f:mcm-keeper/odd~key/x": {}}}},
        {"f:metadata": {"f:annotations": {".": {}, "f:mcm-keeper/digest": {}, "f:mcm-keeper/paused": {}}}},
        {"f:spec": {"f:class": {}, "f:nodeTemplate": {"f:metadata": {"f:mcmKeeperWake": {}}}}},
    ]
    managers = rng.sample(["kubectl", "machine-controller", "kubelet", "mcm-keeper"], rng.randrange(4))
    return [{"manager": name, "operation": "Update", "fieldsV1": copy.deepcopy(rng.choice(specs))} for name in managers]


def generate(rng, kind):
    lately = o.timestamp(-120)  # a streak lapses after 10 minutes, which the tests before this one can take
    chosen = {key: rng.choice(values) for key, values in ANNOTATIONS.items() if rng.random() < 0.3}
    chosen = {key: value.replace("LATELY", lately) for key, value in chosen.items()}
    metadata = {
        "name": "x",
        "generation": 5,
        "resourceVersion": "41",
        "annotations": rng.choice([chosen, chosen, chosen, None, ABSENT]),
        "labels": rng.choice([ABSENT, ABSENT, {"a": "b"}]),
        "managedFields": rng.choice([ABSENT, managed_fields(rng), managed_fields(rng)]),
        "deletionTimestamp": rng.choice([ABSENT, ABSENT, "2020-01-01T00:00:00Z"]),
    }
    machine = {
        "class": {"name": rng.choice(["small", "small", "lost"])},
        "providerID": rng.choice([ABSENT, "files:///vm"]),
        "nodeTemplate": rng.choice([ABSENT, None, *TEMPLATES]),
    }
    node = {
        "unschedulable": rng.choice([True, True, False, ABSENT]),
        "taints": rng.choice([ABSENT, [o.AUTOSCALER_TAINT]]),
    }
    body = {
        "Machine": {"spec": rng.choice([ABSENT, *[present(machine)] * 5])},
        "MachineClass": {"providerSpec": {"n": rng.choice([1, 1, 2**63 - 1])}},
        "Node": {"spec": rng.choice([ABSENT, *[present(node)] * 5])},
    }[kind]
    return present(
        {"apiVersion": "v1" if kind == "Node" else o.MCM_API, "kind": kind, "metadata": present(metadata), **body}
    )


def not_ours(obj):
    """The object without all that a patch may touch."""
    if obj["kind"] == "Node":
        metadata = {"managedFields": None, "annotations": {"mcm-keeper/cordoned-by": None}}
        rest = o.merged(obj, o.UNCORDON | {"metadata": metadata})
    else:
        ours = [key for key in o.annotations(obj) if key.startswith("mcm-keeper/") and key != "mcm-keeper/paused"]
        ours += [OPERATION] * (o.annotations(obj).get(OPERATION) == "reconcile")
        changes = {"metadata": {"annotations": dict.fromkeys(ours), "managedFields": None}}
        wake = {"spec": {"nodeTemplate": {"metadata": {"mcmKeeperWake": None}}}} if obj["kind"] == "Machine" else {}
        rest = o.merged(obj, changes | wake)
    return without_empty(rest)


def without_empty(value):
    if not isinstance(value, dict):
        return value
    return {key: kept for key, item in value.items() if (kept := without_empty(item)) not in ({}, None)}


@pytest.mark.parametrize("kind", ["Machine", "MachineClass", "Node"])
def test_patch_applies_stays_in_bounds_and_is_idempotent(running, kind):
    running.machine_class()
    rng, connection, patched = random.Random(kind), running.keeper.connect(), 0

    def mutate(new, old, request):
        connection.request("POST", "/mutate", json.dumps(o.review(new, old, **request), sort_keys=True).encode())
        response = json.load(connection.getresponse())["response"]
        assert response["allowed"] and ("patch" in response) == ("patchType" in response)
        return json.loads(base64.b64decode(response.get("patch", "W10=")))

    for _ in range(1500):
        new, old = generate(rng, kind), generate(rng, kind) if rng.random() < 0.85 else None
        if old and kind != "Node" and rng.random() < 0.5:  # most real writes change little
            new = copy.deepcopy(old)
            other = generate(rng, kind)
            new["metadata"].update({key: other["metadata"].get(key) for key in ("annotations", "managedFields")})
        if old and o.stamp(old, "reconciled-at-version") == "41":  # no stored object knows its own version
            del old["metadata"]["annotations"]["mcm-keeper/reconciled-at-version"]
        request = {
            "namespace": running.ns,
            "user": rng.choice([MCM, MCM, "admin", "system:serviceaccount:garden:gardenlet"]),
        }
        request["options"] = {"fieldManager": rng.choice(["kubectl", "mcm-keeper"])}
        patch = mutate(new, old, request)
        result = jsonpatch.apply_patch(new, patch)
        patched += bool(patch)
        assert not_ours(result) == not_ours(new), (new, old, patch)
        assert mutate(result, old, request) == [], (new, old, patch)
    assert patched > 50
