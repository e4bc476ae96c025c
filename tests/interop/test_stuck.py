"""The real MCM gets stuck, and is then helped on by the commands that `explain` gives."""

import re
import time

from harness import objects as o
from harness.advice import add_mcm_deployment, follow
from harness.orphans import explain, guarded_pod, status
from harness.process import wait_for
from interop.shoot import NODE_TEMPLATE, on, phase

shipped = on("v0.62.1")


def stuck(mcm, machine, reason, *words):
    found = wait_for(lambda: (found := explain(mcm.site, machine))["reason"] == reason and found, 90)
    assert found["state"] == "stuck" and all(word in found["message"] + found["next"] for word in words), found
    wait_for(lambda: mcm.site.keeper.metric("stuck_machines", reason=reason), 60, 0.5)
    return found


def goes_with_its_vm(mcm, machine):
    mcm.site.wait_gone(machine, 150)
    assert o.name_of(machine) not in mcm.vms()


def new_machine(mcm, **spec):
    return mcm.api.create(o.machine(mcm.site.ns, f"single-{mcm.site.ns}", spec={"providerID": None} | spec))


@shipped
def test_budget_that_blocks_the_drain(mcm):
    guarded_pod(mcm.site, mcm.node_of(mcm.first))
    mcm.api.delete(mcm.first)
    follow(mcm.site, stuck(mcm, mcm.first, "DrainBlocked", "/db", "pod db"))
    goes_with_its_vm(mcm, mcm.first)


@shipped
def test_lost_credentials(mcm):
    mcm.api.purge(mcm.credentials)
    mcm.api.delete(mcm.first)
    mcm.site.wait_until(mcm.first, lambda found: "lack key" in found["status"]["lastOperation"]["description"], 90)
    follow(mcm.site, stuck(mcm, mcm.first, "SecretMissing", "small-credentials"), secret={"key": "again"})
    goes_with_its_vm(mcm, mcm.first)


@shipped
def test_class_that_mcm_refuses(mcm):
    mcm.wait_idle()
    before = mcm.reconciles(mcm.first)
    mcm.api.patch(mcm.cls, {"nodeTemplate": {"zone": ""}})
    wait_for(lambda: mcm.reconciles(mcm.first) > before)  # or MCM may begin the deletion with the class as it was
    mcm.api.delete(mcm.first)
    found = stuck(mcm, mcm.first, "ClassInvalid", "lacks zone")
    assert phase(mcm.api.get(mcm.first)) == "Running"
    follow(mcm.site, found, edit={"nodeTemplate": NODE_TEMPLATE})
    goes_with_its_vm(mcm, mcm.first)


@shipped
def test_bad_edit_that_the_provider_refuses_is_found_and_rolled_back(mcm):
    mcm.site.control.client("gardenlet", "gardenlet").patch(
        mcm.cls, {"providerSpec": {"size": "no-such-size", "disk": 9}}
    )
    mcm.api.delete(mcm.first)
    found = stuck(
        mcm, mcm.first, "DeletionFailing", "no-such-size is unknown", "edited by system:serviceaccount:garden:gardenlet"
    )
    assert re.search(r'gardenlet +providerSpec.size +"small" +"no-such-size"', follow(mcm.site, found, "history"))
    follow(mcm.site, found, "rollback")
    assert o.content(mcm.api.get(mcm.cls)) == o.content(mcm.cls)
    goes_with_its_vm(mcm, mcm.first)


@shipped
def test_stopped_mcm(mcm):
    add_mcm_deployment(mcm.site)
    mcm.stop_mcm()
    mcm.api.delete(mcm.first)
    follow(mcm.site, stuck(mcm, mcm.first, "MCMDown", "until MCM runs"))
    assert [found["name"] for found in status(mcm.site)["machines"]] == [o.name_of(mcm.first)]
    mcm.start_mcm()
    goes_with_its_vm(mcm, mcm.first)


@shipped
def test_vm_that_cannot_be_created(mcm):
    mcm.api.patch(mcm.cls, {"providerSpec": {"size": "sold-out"}})
    mcm.wait_idle()
    machine = new_machine(mcm)
    follow(mcm.site, stuck(mcm, machine, "CreationFailing", "sold out"))
    mcm.wait_running(3)


@shipped
def test_node_that_never_joins(mcm):
    mcm.mute.add(f"single-{mcm.site.ns}")
    machine = new_machine(mcm, creationTimeout="15s")
    stuck(mcm, machine, "NodeNotJoined", "has not joined within 15s")
    mcm.api.annotate(machine, o.RECONCILE)
    mcm.site.wait_until(machine, lambda found: phase(found) == "Failed", 90)
    follow(mcm.site, stuck(mcm, machine, "NodeNotJoined"))
    goes_with_its_vm(mcm, machine)


@on("v0.62.1", "v0.63.1")
def test_healthy_rolling_update_shows_nothing_as_stuck(mcm):
    held = {"finalizers": ["example.com/slow"]}  # so that no drain is over between two looks
    pods = [mcm.site.pod(mcm.node_of(m), f"app-{o.name_of(m)}", metadata=held) for m in (mcm.first, mcm.second)]
    mcm.site.class_with_secrets("large", nodeTemplate=NODE_TEMPLATE)
    mcm.api.patch(mcm.pool, {"spec": {"template": {"spec": {"class": {"name": "large"}}}}})
    mcm.api.delete(mcm.cls)
    phases = set()

    def updated():
        assert status(mcm.site)["machines"] == [] and mcm.site.keeper.metric("stuck_machines") == 0
        while pods and "Terminating" in phases:
            mcm.api.patch(pods.pop(), {"metadata": {"finalizers": None}})
        machines = mcm.machines()
        phases.update(map(phase, machines))
        return [(phase(found), found["spec"]["class"]["name"]) for found in machines] == [("Running", "large")] * 2

    wait_for(updated, 180)
    assert "Terminating" in phases


@on("v0.62.1", "v0.63.1")
def test_preserve_starts_extends_and_stops_whoever_holds_the_value(mcm):
    mcm.api.annotate(mcm.node_of(mcm.second), {o.PRESERVE: "when-failed"})
    mcm.site.wait_until(mcm.second, lambda found: o.LAST_APPLIED in o.annotations(found))
    machines = (mcm.first, mcm.second)

    def wait_preserved(value):
        wait_for(lambda: [o.condition(mcm.node_of(m), "Preserved").get("status") for m in machines] == [value] * 2, 60)
        mcm.wait_idle()

    for hours in (2, 200):
        for machine in machines:
            mcm.site.cli("preserve", o.name_of(machine), f"--for={hours}h")
        wait_preserved("True")
        assert [round((o.seconds_of(o.expiry(mcm.api.get(m))) - time.time()) / 3600) for m in machines] == [hours] * 2
    assert [explain(mcm.site, machine)["preserveHolder"] for machine in machines] == ["Machine", "Node"]
    for machine in machines:
        mcm.site.cli("preserve", o.name_of(machine), "--stop")
    wait_preserved("False")
    assert not any(o.expiry(mcm.api.get(machine)) for machine in machines)
