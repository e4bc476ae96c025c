"""An object may have 256 KiB of annotations. Ours must never be what gets somebody's write refused."""

import time

from harness import objects as o
from harness.orphans import EAGER, guarded_pod
from harness.process import wait_for

LIMIT = 256 * 1024


def filler(spare=20):
    """Its characters take six bytes each in JSON, and one in the API server's count."""
    text = "<" * 1000
    return {"filler": text + "x" * (LIMIT - spare - len("filler") - len(text))}


def full(spare=20):
    return {"annotations": filler(spare)}


def errors(site):
    return [line for line in site.keeper.log.splitlines() if " error " in line]


def test_writes_to_a_full_class_and_machine_succeed_and_an_edit_still_wakes_once(running):
    cls = running.api.create(o.machine_class(running.ns, metadata=full()))
    restored = running.mcm.create(o.machine(running.ns, metadata=full()))
    roomy = running.machine("roomy")
    running.mcm.update(restored, lambda found: found["spec"].update(drainTimeout="1h"))
    running.settle()
    for size in ("large", "huge"):
        before = [running.api.get(machine) for machine in (restored, roomy)]
        running.api.patch(cls, {"providerSpec": {"size": size}})
        for machine in before:
            running.wait_until(machine, lambda found, machine=machine: o.wake(found) != o.wake(machine))
        running.settle()
        assert running.api.get(restored)["metadata"]["generation"] == before[0]["metadata"]["generation"] + 1
    writes = running.writes()
    assert not errors(running)
    running.keeper.stop(), running.start(), running.settle()
    assert running.writes() == writes


def test_our_annotations_make_room_for_somebody_elses_and_come_back(running):
    cls, machine = running.machine_class(), running.machine()
    for obj in (cls, machine):
        assert o.annotations(running.api.annotate(obj, filler())) == filler()
    running.settle()
    for obj in (cls, machine):
        running.api.annotate(obj, {"filler": None})
    running.wait_until(machine, lambda found: o.stamp(found, "class-fingerprint") == o.fingerprint(cls))
    assert not errors(running)


def test_carried_content_goes_first_and_is_not_put_back(site):
    site.start(*EAGER)
    cls, machine = site.machine_class(providerSpec={"blob": "x" * 20_000}), site.machine()
    site.api.delete(cls)
    site.wait_until(machine, lambda found: o.stamp(found, "class-content"))
    site.api.annotate(machine, filler(10_000))
    site.settle()
    found = site.api.get(machine)
    assert o.stamp(found, "class-fingerprint") and not o.stamp(found, "class-content") and not errors(site)


def test_full_machine_gets_a_stand_in_once(site):
    site.start(*EAGER)
    cls, user_data, _ = site.class_with_secrets()
    machine, _ = site.machine_with_node(metadata=full())
    for obj in (cls, user_data, machine):
        site.api.delete(obj)
    site.wait_state(machine, "StandInInUse"), site.settle()
    assert site.keeper.metric("actions_total", reason="Repointed") == 1 and len(site.stand_ins()) == 2
    site.finish_deletion(machine)
    wait_for(lambda: not site.stand_ins())
    assert not errors(site)


def test_full_node_is_cordoned_by_an_operator_and_by_a_release(site):
    site.start(*EAGER)
    _, node = site.machine_with_node("alive", node={"metadata": full()})
    site.target.kubectl("cordon", o.name_of(node))
    assert o.is_cordoned(site.mcm_nodes.patch(node, o.UNCORDON))
    machine, node = site.machine_with_node("worker-1", "lost", node={"metadata": full()})
    guarded_pod(site, node)
    site.api.delete(machine)
    site.wait_state(machine, "Draining")
    assert o.is_cordoned(site.nodes.get(node))


def test_full_machine_is_released_after_its_grace_period_and_its_drain(site):
    site.start("--mcm-lease=none", "--orphan-grace=3s")
    machine, node = site.machine_with_node("worker-1", "lost", metadata=full(), spec={"drainTimeout": "3s"})
    guarded_pod(site, node)
    began = time.monotonic()
    site.api.delete(machine)
    site.wait_gone(node)
    assert time.monotonic() - began > 5
    site.wait_gone(machine)
    assert len(site.records()) == 1 and not site.nodes.get(node) and not errors(site)
