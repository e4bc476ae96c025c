"""Denials and warnings."""

import json

import pytest

from harness import objects as o
from harness.api import Api
from harness.process import wait_for
from harness.site import refusal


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
