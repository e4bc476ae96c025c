"""Denials and warnings. A typo never fails unsafely."""

import json

import pytest

from harness import objects as o
from harness.api import Api, refusal
from harness.orphans import EAGER, NOW, orphan
from harness.process import wait_for

PAUSED, RELEASE = "mcm-keeper/paused", "mcm-keeper/release"


@pytest.fixture(params=["Machine", "Node"])
def subject(request, site):
    """An object whose preserve value was already bad before mcm-keeper started."""
    bad = {"metadata": {"annotations": {o.PRESERVE: "old-typo"}}}
    site.machine_class()
    machine, node = site.machine_with_node(node=bad, **bad)
    site.start()
    return machine if request.param == "Machine" else node


def test_only_a_new_bad_value_is_denied(site, subject):
    api = site.api
    message = refusal(lambda: api.annotate(subject, {o.PRESERVE: "When_Failed"}))
    assert '"When_Failed"' in message
    assert "now, when-failed, false, auto-preserved" in message
    assert 'Did you mean "when-failed"?' in message
    for value in ("", "now\0", "now ", "NOW", "\x1b[2J" + "x" * 5000):
        message = refusal(lambda value=value: api.annotate(subject, {o.PRESERVE: value}))
        assert "not a valid value" in message and "\x1b" not in message and len(message) < 400
    assert o.annotations(api.label(subject, {"team": "a"}))[o.PRESERVE] == "old-typo"
    for value in (None, "now", "when-failed", "false", "auto-preserved"):
        assert o.annotations(api.annotate(subject, {o.PRESERVE: value})).get(o.PRESERVE) == value
    fresh = o.make(subject["apiVersion"], subject["kind"], subject["metadata"].get("namespace"), "fresh")
    assert "not a valid value" in refusal(
        lambda: api.create(o.merged(fresh, {"metadata": {"annotations": {o.PRESERVE: "x"}}}))
    )


def test_mcm_and_trusted_users_are_only_warned(site, subject):
    for user in ("mcm", "gardenlet", "extension"):
        client = site.control.client(user, user)
        assert o.annotations(client.annotate(subject, {o.PRESERVE: user}))[o.PRESERVE] == user
        assert "not a valid preserve value" in client.warnings[0]


def test_flags_choose_the_values_and_the_trusted_users(site):
    site.start("--preserve-values=keep,drop", "--trusted-user=nobody", "--trusted-user", "adm*", "--mcm-user=other")
    machine = site.machine()
    site.mcm.annotate(machine, {o.PRESERVE: "keep"})
    assert "keep, drop" in refusal(lambda: site.mcm.annotate(machine, {o.PRESERVE: "now"}))
    assert "keep, drop" in refusal(lambda: site.control.client("gardenlet", "g").annotate(machine, {o.PRESERVE: "now"}))
    site.api.annotate(machine, {o.PRESERVE: "now"})
    assert site.api.warnings


def test_harm_to_a_class_in_use_is_warned_of_and_allowed(running):
    api = running.api
    used, unused = (running.machine_class(name, metadata={"finalizers": [o.FINALIZER]}) for name in ("small", "unused"))
    running.machine()
    wait_for(lambda: api.delete(used, dryRun="All") and api.warnings)
    api.patch(used, {"metadata": {"finalizers": None}})
    assert "1 Machine uses this MachineClass; without MCM's finalizer" in api.warnings[0]
    api.patch(unused, {"metadata": {"finalizers": None}})
    assert api.warnings == []
    api.call("DELETE", f"/apis/{o.MCM_API}/namespaces/{running.ns}/machineclasses")
    assert len(api.warnings) == 1 and "1 Machine uses" in api.warnings[0]
    assert api.list("machineclasses", running.ns) == []


def test_new_machine_without_its_class_is_warned_of(running):
    running.api.create(o.machine(running.ns, class_name="c" * 250))
    (warning,) = running.api.warnings
    assert "is missing" in warning
    assert len(json.loads(warning.removeprefix("299 - "))) <= 120


def test_node_template_that_mcm_refuses_is_warned_of(running):
    template = {"capacity": {"cpu": "2", "memory": "8Gi"}, "instanceType": "m", "region": "r", "zone": ""}
    cls = running.api.create(o.machine_class(running.ns, nodeTemplate=template))
    assert "lacks capacity.gpu, zone" in running.api.warnings[0]
    running.api.patch(cls, {"nodeTemplate": {"capacity": {"gpu": "0"}, "zone": "z"}})
    assert running.api.warnings == []


def test_other_kinds_namespaces_and_subresources_are_allowed_unchanged(running):
    bad = {"annotations": {o.PRESERVE: "typo"}}
    reviews = [
        o.review(o.machine("elsewhere", metadata=bad)),
        o.review(o.make("v1", "Pod", running.ns, "pod", metadata=bad)),
        o.review(o.make("cluster.x-k8s.io/v1beta2", "Machine", running.ns, "capi", metadata=bad)),
        o.review(o.machine(running.ns, metadata=bad), o.machine(running.ns), subResource="status"),
        o.review(None, o.machine(running.ns, metadata=bad)),
    ]
    for review in reviews:
        for route in ("/mutate?timeout=10s", "/validate"):
            code, body = running.keeper.post(route, review)
            allowed = {"uid": review["request"]["uid"], "allowed": True}
            assert (code, json.loads(body)) == (
                200,
                {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": allowed},
            )


def test_only_a_persons_typo_is_refused_while_no_replica_answers(subject, site):
    site.keeper.stop()
    api = site.nodes if subject["kind"] == "Node" else site.api
    assert f"preserve.{subject['kind'].lower()}s.mcm-keeper" in refusal(
        lambda: api.annotate(subject, {o.PRESERVE: "Now"})
    )
    assert o.annotations(api.annotate(subject, {"other": "x"}))[o.PRESERVE] == "old-typo"
    for value in ("now", "when-failed", "false", "auto-preserved", None):
        assert o.annotations(api.annotate(subject, {o.PRESERVE: value})).get(o.PRESERVE) == value
    assert site.machine("created", metadata={"annotations": {o.PRESERVE: "typo"}})


def test_controllers_typo_gets_in_while_no_replica_answers_and_is_counted(running):
    machine = running.machine()
    running.keeper.stop()
    controller = Api(running.control.port, running.control.ca.pem, running.control.token_for(running.ns))
    controller.annotate(machine, {o.PRESERVE: "typo"})
    running.start()
    wait_for(lambda: running.keeper.metric("invalid_preserve_values") == 1)
    running.api.annotate(machine, {o.PRESERVE: "now"})
    wait_for(lambda: running.keeper.samples("invalid_preserve_values") == [0])


def test_any_spelling_of_true_pauses_and_so_does_a_typo_that_missed_the_webhook(site):
    typo = orphan(site, "typo", metadata={"annotations": {PAUSED: "ture"}})[0]
    site.start(*EAGER)
    values = ["True", "TRUE", "1", "t", "yes", "On", "False", "0", "off"]
    machines = [orphan(site, f"m{i}", metadata={"annotations": {PAUSED: value}})[0] for i, value in enumerate(values)]
    for machine in machines[6:]:
        site.wait_gone(machine)
    for machine in [typo, *machines[:6]]:
        site.wait_event(machine, "Paused")
    assert len(site.records()) == 3


@pytest.mark.parametrize("deleting", [False, True])
def test_bad_value_of_paused_or_release_is_refused_but_not_to_gardener(running, deleting):
    machine = orphan(running)[0] if deleting else running.machine()
    assert 'Did you mean "true"?' in refusal(lambda: running.api.annotate(machine, {PAUSED: "ture"}))
    assert "Valid values: true, false" in refusal(lambda: running.api.annotate(machine, {PAUSED: ""}))
    for value in ("Now", "true"):
        assert "Valid values: now" in refusal(lambda value=value: running.api.annotate(machine, {RELEASE: value}))
    gardenlet = running.control.client("gardenlet", "gardenlet")
    gardenlet.annotate(machine, {PAUSED: "ture"})
    assert "not a valid paused value" in gardenlet.warnings[0]
    assert o.labels(running.api.label(machine, {"team": "a"}))["team"] == "a"


def test_misspelt_or_useless_key_gets_a_warning_once(running):
    cls, (machine, node), deleting = running.machine_class(), running.machine_with_node(), running.machine("deleting")
    running.api.delete(deleting)
    for obj, part, changes, expected in [
        (machine, "annotations", {"mcm-keeper/pasued": "true"}, "Did you mean mcm-keeper/paused?"),
        (machine, "annotations", {"mcm-keeper.io/release": "now"}, "Did you mean mcm-keeper/release?"),
        (machine, "annotations", {"mcmkeeper/colour": "red"}, "mcmkeeper/colour means nothing"),
        (machine, "annotations", NOW, "not deleting"),
        (deleting, "annotations", NOW, "while the Machine has its class"),
        (machine, "labels", {PAUSED: "true"}, "does nothing as a label"),
        (cls, "annotations", {PAUSED: "true"}, "does nothing on a MachineClass"),
        (node, "annotations", {PAUSED: "true"}, "does nothing on a Node"),
    ]:
        running.api.patch(obj, {"metadata": {part: changes}})
        (warning,) = running.api.warnings
        assert expected in warning
        running.api.annotate(obj, {"gatekeeper.sh/paused": expected})
        assert running.api.warnings == []


def test_restored_machine_is_only_warned_of(running):
    """velero 4526"""
    running.machine_class()
    bad = {"annotations": {o.PRESERVE: "true", PAUSED: "", RELEASE: "true"}}
    running.api.create(o.machine(running.ns, metadata=bad))
    assert len(running.api.warnings) == 3
    assert "not a valid" in refusal(
        lambda: running.api.create(o.machine(running.ns, "new", metadata=bad, spec={"providerID": ""}))
    )
