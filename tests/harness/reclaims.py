"""Records of VMs, and the Machines that reclaim those."""

import hashlib
import hmac
import json
from base64 import b64encode

from . import objects as o
from .process import wait_for

SIGNED_KEYS = (
    "format namespace machine providerID node nodeDoubt class time reason trigger fingerprint createdFingerprint "
    "createdLocation provider region zone lastOperation user content"
)


def reclaims(site):
    return site.api.list("machines", site.ns, labelSelector="mcm-keeper/reclaim=true")


def wait_repointed(site, count=1):
    def ready():
        found = [machine for machine in reclaims(site) if o.stamp(machine, "original-class")]
        return len(found) == count and found

    return wait_for(ready, 60, 0.2)


def record_of(site, machine):
    return next((found for found in site.records() if found["data"]["machine"] == o.name_of(machine)), None)


def failure_of(site, machine):
    return json.loads(o.stamp(record_of(site, machine), "reclaim-failure") or "{}")


def released(site, *names):
    """Machines that the loop releases, since their class and its credentials are gone. It needs --orphan-grace=0s."""
    cls, _, credentials = site.class_with_secrets()
    machines = [site.machine_with_node(name)[0] for name in names]
    site.api.delete(cls), site.api.delete(credentials)
    site.settle()
    for machine in machines:
        site.api.delete(machine)
    for machine in machines:
        site.wait_gone(machine, 60)
    return machines


def return_credentials(site):
    site.secret("small-credentials", key="again")


def vanished(site, name="worker-1", class_name="small", **changes):
    machine = site.machine(name, class_name, **changes)
    site.api.abandon(machine)
    wait_for(lambda: record_of(site, machine))
    return machine


def records(site, *flags):
    return json.loads(site.cli("records", "-o", "json", *flags).stdout)["records"]


def make_key(site):
    text = b64encode(b"k" * 32).decode()
    site.api.create(o.make("v1", "Secret", site.ns, "mcm-keeper-record-key", data={"key": text}))
    return text


def signed_record(key, namespace, name, home=None, **data):
    """As docs/formats.md describes it."""
    data = {"format": "1", "namespace": namespace, "machine": name, "providerID": f"files:///vm-{name}"} | data
    data = {"time": o.timestamp(), "trigger": "automatic"} | data
    labels = {"mcm-keeper/record": "released-machine", "mcm-keeper/namespace": namespace}
    record = o.make("v1", "ConfigMap", home or namespace, f"mcm-keeper-released-{name}", metadata={"labels": labels})
    texts = [text.encode() for text in (o.name_of(record), *(data.get(field, "") for field in SIGNED_KEYS.split()))]
    digest = hashlib.sha256(b"".join(b"%d:%s" % (len(text), text) for text in texts)).hexdigest()
    return record | {"data": data | {"signature": hmac.new(key.encode(), digest.encode(), "sha256").hexdigest()}}
