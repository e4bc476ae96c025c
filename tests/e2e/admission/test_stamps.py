"""What the webhook stamps, seen through the real API server."""

import pytest

from harness import objects as o
from harness.process import wait_for


def test_class_generation_counts_the_edits_that_matter(running):
    api, cls = running.api, running.machine_class()
    assert o.stamp(cls) == "1"
    assert o.stamp(api.patch(cls, {"providerSpec": {"size": "large"}})) == "2"
    assert o.stamp(api.label(cls, {"team": "a"})) == "3"
    assert o.stamp(api.annotate(cls, {"note": "x"})) == "4"
    assert o.stamp(api.annotate(cls, {"note": None})) == "5"
    assert o.stamp(api.annotate(cls, {"kubectl.kubernetes.io/last-applied-configuration": "{}"})) == "5"
    assert o.stamp(api.annotate(cls, {"mcm-keeper/paused": "true"})) == "5"
    assert o.stamp(api.patch(cls, {"metadata": {"finalizers": [o.FINALIZER]}})) == "5"
    running.settle()
    assert [write for write in running.writes() if write[1] == "machineclasses"] == []


def test_machine_generation_counts_spec_and_preserve_changes(running):
    api, cls = running.api, running.machine_class()
    machine = running.machine()
    assert (o.stamp(machine), o.stamp(machine, "class-generation")) == ("1", "1")
    assert o.stamp(machine, "class-fingerprint") == o.fingerprint(cls)
    assert o.stamp(api.patch(machine, {"spec": {"drainTimeout": "1m"}})) == "2"
    assert o.stamp(api.annotate(machine, {o.PRESERVE: "false"})) == "3"
    assert o.stamp(api.annotate(machine, {o.PRESERVE: None})) == "4"
    assert o.stamp(api.annotate(machine, {"note": "x"})) == "4"
    assert o.stamp(api.label(machine, {"team": "a"})) == "4"
    running.settle()
    assert [write for write in running.writes() if write[1] == "machines"] == []


def test_changing_the_class_name_takes_the_new_class_stamps(running):
    running.machine_class()
    large = running.machine_class("large", providerSpec={"size": "large"})
    machine = running.api.patch(running.machine(), {"spec": {"class": {"name": "large"}}})
    assert o.stamp(machine, "class-fingerprint") == o.fingerprint(large)
    machine = running.api.patch(machine, {"spec": {"class": {"name": "missing"}}})
    assert o.stamp(machine, "class-fingerprint") is None


def test_operation_annotation_wakes_a_machine_in_the_same_write(running):
    running.machine_class()
    before = running.machine()
    for expected in ("2", "3"):
        after = running.api.annotate(before, o.RECONCILE)
        assert "gardener.cloud/operation" not in o.annotations(after)
        assert o.stamp(after) == expected
        assert o.wake(after) not in (None, o.wake(before))
        assert after["metadata"]["generation"] == before["metadata"]["generation"] + 1
        before = after
    other = running.api.annotate(before, {"gardener.cloud/operation": "migrate"})
    assert (o.annotations(other)["gardener.cloud/operation"], o.stamp(other)) == ("migrate", "3")


def test_operation_annotation_on_a_class_survives_reinvocation(new_site):
    def twice(document):
        if document["kind"] == "MutatingWebhookConfiguration":
            document["webhooks"].append(document["webhooks"][0] | {"name": "again.machines.mcm-keeper"})

    site = new_site().install(edit=twice)
    site.start()
    cls, machine = site.machine_class(), site.machine()
    for expected in ("2", "3"):
        cls = site.api.annotate(cls, o.RECONCILE)
        assert o.stamp(cls) == expected
        assert "gardener.cloud/operation" not in o.annotations(cls)
    assert o.stamp(site.api.patch(cls, {"metadata": {"finalizers": [o.FINALIZER]}})) == "3"
    site.wait_until(machine, lambda found: o.stamp(found, "class-generation") == "3")


def test_wake_key_survives_mcms_full_update(running):
    running.machine_class()
    woken = running.api.annotate(running.machine(), o.RECONCILE)
    after = running.mcm.update(woken, lambda machine: machine["spec"].pop("nodeTemplate"))
    assert o.version_of(after) == o.version_of(woken)

    def relabel(machine):
        machine["spec"]["nodeTemplate"]["metadata"] = {}
        machine["metadata"]["labels"] = {"node": "n"}

    after = running.mcm.update(woken, relabel)
    assert (o.wake(after), o.stamp(after)) == (o.wake(woken), o.stamp(woken))
    assert after["metadata"]["generation"] == woken["metadata"]["generation"]


@pytest.mark.parametrize("manager", ["kubectl", "mcm-keeper"])
def test_nobody_else_can_write_our_bookkeeping(running, manager):
    forger = running.control.client("admin", manager)
    cls = running.machine_class()
    forged = {f"mcm-keeper/{key}": "2" for key in ("generation", "class-generation", "class-fingerprint", "invented")}
    machine = forger.create(o.machine(running.ns, metadata={"annotations": forged}), fieldManager=manager)
    assert (o.stamp(machine), o.stamp(machine, "invented")) == ("1", None)
    assert o.stamp(machine, "class-fingerprint") == o.fingerprint(cls)
    for obj in (cls, machine):
        for change in (forged, None):
            after = forger.patch(obj, {"metadata": {"annotations": change}}, fieldManager=manager)
            assert o.annotations(after) == o.annotations(obj)
            assert o.version_of(after) == o.version_of(obj)


def test_our_user_needs_our_field_manager_too(running):
    cls = running.machine_class()
    me = running.control.client("admin", "kubectl")
    me.token = running.control.token_for(running.ns)
    forged = {"metadata": {"annotations": {"mcm-keeper/invented": "x"}}}
    assert o.stamp(me.patch(cls, forged), "invented") is None
    assert o.stamp(me.patch(cls, forged, fieldManager="mcm-keeper"), "invented") == "x"


@pytest.mark.parametrize("stamped_by", ["webhook", "loop"])
@pytest.mark.parametrize("build", [o.machine_class, o.machine])
def test_reapplying_an_unchanged_object_keeps_its_version(site, build, stamped_by):
    extension = site.control.client("extension", "extension")
    if stamped_by == "webhook":
        site.start()
    if build is o.machine:
        site.machine_class()
    wanted = build(site.ns)
    extension.apply(wanted)
    if stamped_by == "loop":
        site.start()
    version = o.version_of(site.wait_until(wanted, o.stamp))
    assert o.version_of(extension.put(o.merged(wanted, {"metadata": {"resourceVersion": version}}))) == version
    assert o.version_of(extension.patch(wanted, wanted)) == version
    assert o.version_of(extension.apply(wanted)) == version


def test_release_request_is_dropped_from_a_machine_that_is_not_deleting(running):
    running.machine_class()
    request = {"mcm-keeper/release": "now"}
    machine = running.machine(metadata={"annotations": request})
    assert o.stamp(machine, "release") is None
    assert o.stamp(running.api.annotate(machine, request), "release") is None
    running.api.delete(machine)
    assert o.stamp(running.api.annotate(machine, request), "release") == "now"


@pytest.mark.parametrize(
    "metadata", [{"name": "bare"}, {"name": "null", "annotations": None}, {"generateName": "set-"}]
)
def test_patches_apply_without_annotations_or_a_name(running, metadata):
    """kubernetes 90623"""
    for build in (o.machine_class, o.machine):
        sent = build(running.ns) | {"metadata": metadata | {"namespace": running.ns}}
        created = running.api.create(sent)
        assert o.stamp(created) == "1"
        assert all(key.startswith("mcm-keeper/") for key in o.annotations(created))
        assert created | {"metadata": None} == sent | {"metadata": None}


def test_machine_without_a_spec_can_be_woken(running):
    machine = running.api.create(o.make(o.MCM_API, "Machine", running.ns, "empty"))
    assert o.wake(running.api.annotate(machine, o.RECONCILE))


def test_big_numbers_and_nul_are_told_apart(running):
    cls = running.machine_class(providerSpec={"id": 2**63 - 2, "text": "a\0b<é>"})
    assert o.stamp(running.api.patch(cls, {"providerSpec": {"id": 2**63 - 1}})) == "2"
    cls = running.api.patch(cls, {"providerSpec": {"text": "a\0c<é>"}})
    assert o.stamp(cls) == "3"
    wait_for(lambda: o.content(cls) in [snapshot["data"]["content"] for snapshot in running.snapshots()])
