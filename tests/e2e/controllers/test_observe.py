"""--mode=observe."""

from harness import objects as o
from harness.process import wait_for


def test_observe_mode_writes_only_its_lease_and_says_what_it_would_do(running):
    site = running  # with the full rights of enforce mode, so that only the mode holds it back
    edited, (lost, user_data, _) = site.machine_class("edited", provider="other"), site.class_with_secrets()
    site.machine("to-wake", "edited")
    with_snapshot, _ = site.machine_with_node("with-snapshot")
    forced, _ = site.machine_with_node("forced", "lost")
    preserved, node = site.machine_with_node("preserved", "edited")
    site.preserve(preserved, node)
    site.settle()
    site.keeper.stop()
    for obj in (lost, user_data, with_snapshot, forced):
        site.api.delete(obj)
    before = len(site.writes(but=()))

    site.start("--mode=observe", "--leader-elect", "--mcm-lease=none")
    site.set_phase(preserved, "Running")
    site.api.annotate(forced, {"mcm-keeper/release": "now"})
    assert o.stamp(site.api.patch(edited, {"providerSpec": {"size": "large"}})) == "1"
    assert "would stamp this MachineClass and wake its Machines" in site.api.warnings[0]
    assert o.annotations(site.api.annotate(with_snapshot, {o.PRESERVE: "Now"}))[o.PRESERVE] == "Now"
    assert any("would deny" in warning for warning in site.api.warnings)
    _, other = site.machine_with_node("cordoned", "edited")
    site.nodes.patch(other, o.CORDON)
    assert not o.is_cordoned(site.mcm_nodes.patch(other, o.UNCORDON))
    assert "would keep this cordon" in site.mcm_nodes.warnings[0]

    for reason in ("Stamped", "SnapshotSaved", "PlaceholderCreated", "ReleaseRecorded", "PreservationStopping"):
        site.keeper.wait_log(f"{reason}: observe mode, would be done")
    assert "MCM's cordon is lifted" in site.keeper.log
    wait_for(lambda: site.keeper.metric("orphans", reason="Observing") == 2)
    site.settle()
    site.keeper.stop()
    assert {write[1:] for write in site.writes(but=())[before:]} == {("leases", "mcm-keeper")}
