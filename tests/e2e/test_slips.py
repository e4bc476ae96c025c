"""A slip never fails unsafely."""

import pytest

from harness import objects as o
from harness.chart import CHART, helm
from harness.orphans import EAGER, NOW, orphan
from harness.site import refusal

PAUSED, RELEASE = "mcm-keeper/paused", "mcm-keeper/release"


def test_any_spelling_of_true_pauses_and_so_does_a_slip_that_missed_the_webhook(site):
    slip = orphan(site, "slip", metadata={"annotations": {PAUSED: "ture"}})[0]
    site.start(*EAGER)
    values = ["True", "TRUE", "1", "t", "yes", "On", "False", "0", "off"]
    machines = [orphan(site, f"m{i}", metadata={"annotations": {PAUSED: value}})[0] for i, value in enumerate(values)]
    for machine in machines[6:]:
        site.wait_gone(machine)
    for machine in [slip, *machines[:6]]:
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


@pytest.mark.parametrize("value", ["Mode=observe", "image.name=x", "target.kubeconfig=x", "gardener.enable=true"])
def test_unknown_chart_value_is_an_error(value):
    result = helm("template", "mcm-keeper", CHART, values=[value], check=False)
    assert result.returncode and value.partition("=")[0].split(".")[-1] in result.stderr


def test_restored_machine_is_only_warned_of(running):
    """velero 4526"""
    running.machine_class()
    bad = {"annotations": {o.PRESERVE: "true", PAUSED: "", RELEASE: "true"}}
    running.api.create(o.machine(running.ns, metadata=bad))
    assert len(running.api.warnings) == 3
    assert "not a valid" in refusal(
        lambda: running.api.create(o.machine(running.ns, "new", metadata=bad, spec={"providerID": ""}))
    )
