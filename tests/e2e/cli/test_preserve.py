"""The command `preserve`."""

import time

import pytest

from harness import objects as o
from harness.control_plane import load_crds
from harness.orphans import explain


@pytest.mark.parametrize("holder", ["Machine", "Node"])
def test_preserve_starts_extends_and_stops_where_the_value_is(alive, holder):
    policy = {"metadata": {"annotations": {o.PRESERVE: "when-failed"}}}
    machine, node = alive.machine_with_node(node=policy if holder == "Node" else None)
    holding, other = (node, machine) if holder == "Node" else (machine, node)

    def preserve(*flags):
        out = alive.cli("preserve", "worker-1", *flags).stdout
        assert o.PRESERVE not in o.annotations(alive.api.get(other))
        expiry = o.expiry(alive.api.get(machine))
        return (
            out,
            o.annotations(alive.api.get(holding)).get(o.PRESERVE),
            expiry and round((o.seconds_of(expiry) - time.time()) / 3600),
        )

    assert preserve("--stop")[0] == "worker-1 unchanged: it is not preserved.\n"
    assert ("sets when-failed again" in preserve("--for=2h", "--dry-run")[0]) == (holder == "Node")
    out, *state = preserve("--for=2h")
    assert state == ["now", 2] and ("sets when-failed again" in out) == (holder == "Node")
    assert explain(alive, machine)["preserveHolder"] == holder
    assert preserve("--for", "48h")[1:] == ("now", 48)
    out, *state = preserve("--for=1h")
    assert state == ["now", 48] and "later than asked" in out
    assert preserve("--stop")[1] != "now"
    alive.wait_until(machine, lambda found: not o.expiry(found))
    alive.settle()
    assert o.annotations(alive.api.get(holding)).get(o.PRESERVE) == ("when-failed" if holder == "Node" else None)

    alive.api.annotate(holding, {o.PRESERVE: "auto-preserved"})
    alive.preserve(machine, node)
    assert preserve("--for=3h")[1:] == ("now", 3)
    out, value, _ = preserve("--stop")
    assert value == "false" and "will delete it and its VM" in out


@pytest.mark.parametrize("holder", ["Machine", "Node"])
@pytest.mark.parametrize(
    ("meanwhile", "afterwards"), [("now", "when-failed"), (None, "when-failed"), ("false", "false")]
)
def test_when_failed_returns_after_the_preservation_unless_another_value_was_set(alive, holder, meanwhile, afterwards):
    machine, node = alive.machine_with_node()
    holding = node if holder == "Node" else machine
    alive.api.annotate(holding, {o.PRESERVE: "when-failed"})
    alive.cli("preserve", "worker-1", "--for=3s")
    alive.api.annotate(holding, {o.PRESERVE: meanwhile})
    found = alive.wait_until(holding, lambda found: "mcm-keeper/preserve-afterwards" not in o.annotations(found))
    assert o.annotations(found)[o.PRESERVE] == afterwards and not o.expiry(alive.api.get(machine))


def test_when_failed_does_not_return_to_a_failed_machine_which_mcm_would_preserve_again(alive):
    machine, _ = alive.machine_with_node()
    alive.api.annotate(machine, {o.PRESERVE: "when-failed"})
    alive.cli("preserve", "worker-1", "--for=1h")
    alive.set_phase(machine, "Failed")
    alive.api.annotate(machine, {o.PRESERVE: None})
    alive.api.set_status(machine, {"currentStatus": {"preserveExpiryTime": None}})
    alive.settle()
    assert o.PRESERVE not in o.annotations(alive.api.get(machine))


@pytest.mark.slow
def test_preserve_refuses_what_would_not_work(new_plane, new_site):
    crds = load_crds("sapcloud")
    (version,) = next(crd for crd in crds if crd["spec"]["names"]["kind"] == "Machine")["spec"]["versions"]
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version["schema"]["openAPIV3Schema"] = {
        "type": "object",
        "properties": {"spec": anything, "status": {"type": "object"}},
    }
    site = new_site(new_plane(crds))
    site.machine("old"), site.api.delete(site.machine("leaving"))
    site.machine("by-node", metadata={"annotations": {o.LAST_APPLIED: "now"}, "labels": {"node": "n"}})
    for name, cause in (
        ("old", "has no preservation"),
        ("leaving", "is deleting"),
        ("by-node", "Node n holds"),
        ("x", "not found"),
    ):
        result = site.cli("preserve", name, "--for=1h", "--target-kubeconfig=none", check=False)
        assert result.returncode == 1 and cause in result.stdout + result.stderr
    assert not o.annotations(site.api.get(o.machine(site.ns, "old")))
