"""Controllers, webhooks and appliers that also write to classes and Machines."""

import pytest

from harness import objects as o
from harness.api import locate
from harness.process import wait_for


def exported(obj):
    metadata = {key: obj["metadata"][key] for key in ("name", "namespace", "annotations")}
    return {key: value for key, value in obj.items() if key != "status"} | {"metadata": metadata}


def apply_without_force(site, manifest, manager):
    return site.api.call("PATCH", locate(manifest), manifest, "application/apply-patch+yaml", fieldManager=manager)


def owns_bookkeeping(obj):
    return any(word in str(obj["metadata"]["managedFields"]) for word in ("mcm-keeper", "mcmKeeperWake"))


@pytest.mark.parametrize("webhook", ["reached", "missed by the loop"])
def test_manifest_exported_with_our_bookkeeping_applies_without_a_conflict(new_site, webhook):
    def miss(document):
        if document["kind"] == "MutatingWebhookConfiguration" and webhook != "reached":
            condition = {"name": "not-the-loop", "expression": "!request.userInfo.username.endsWith(':mcm-keeper')"}
            document["webhooks"][0].setdefault("matchConditions", []).append(condition)

    site = new_site().install(edit=miss)
    cls, machine = site.machine_class(), site.machine()
    site.start()
    site.wait_until(machine, lambda found: o.stamp(found, "class-generation"))
    exports = []
    for generation in ("2", "3", "4"):
        site.keeper.stop()
        site.api.annotate(cls, o.RECONCILE)  # so that it is the loop which raises the stamp
        site.start()
        site.wait_until(machine, lambda found, wanted=generation: o.stamp(found, "class-generation") == wanted)
        exports.append([exported(site.api.get(obj)) for obj in (cls, machine)])
    wait_for(lambda: not any(owns_bookkeeping(site.api.get(obj)) for obj in (cls, machine)))

    for manager, (class_manifest, machine_manifest) in zip(("now", "argo", "flux"), reversed(exports), strict=True):
        applied = [apply_without_force(site, manifest, manager) for manifest in (class_manifest, machine_manifest)]
        assert [o.stamp(applied[0]), o.stamp(applied[1], "class-generation")] == ["4", "4"]
        assert not any(map(owns_bookkeeping, applied))
        again = [apply_without_force(site, manifest, manager) for manifest in (class_manifest, machine_manifest)]
        assert list(map(o.version_of, again)) == list(map(o.version_of, applied))
