"""The loop's wakes, repairs and enqueues."""

from harness import objects as o
from harness.chart import render
from harness.process import wait_for


def woken_for(site, machine, generation):
    return site.wait_until(machine, lambda found: o.stamp(found, "class-generation") == generation and o.wake(found))


def machine_writes(site):
    return sorted(name for _, resource, name in site.writes() if resource == "machines")


def test_class_edit_gives_each_of_its_machines_one_write(running):
    cls = running.machine_class()
    running.machine_class("other")
    machines = [running.machine(f"worker-{i}") for i in range(4)]
    running.machine("bystander", "other")
    running.api.delete(machines[0])
    running.settle()

    cls = running.api.patch(cls, {"providerSpec": {"size": "large"}})
    for machine in machines:
        woken = woken_for(running, machine, "2")
        assert (o.stamp(woken), o.stamp(woken, "class-fingerprint")) == ("2", o.fingerprint(cls))
    running.wait_event(cls, "MachinesWoken")
    running.settle()
    assert machine_writes(running) == [o.name_of(machine) for machine in machines]
    assert [event["reason"] for event in running.events(cls)] == ["MachinesWoken"]
    assert running.events(machines[1]) == []


def test_objects_from_before_us_are_stamped_without_a_wake_or_an_event(site):
    cls, machine = site.machine_class(), site.machine()
    site.start()
    stamped = site.wait_until(machine, lambda found: o.stamp(found, "class-generation"))
    assert (o.stamp(site.api.get(cls)), o.stamp(stamped), o.wake(stamped)) == ("1", "1", None)
    assert stamped["metadata"]["generation"] == machine["metadata"]["generation"]
    site.settle()
    assert site.api.list("events", site.ns) == []


def test_class_edited_while_we_were_down_wakes_its_machines_once(running):
    cls, machine = running.machine_class(), running.machine()
    running.keeper.stop()
    unstamped = running.machine("worker-2")
    running.api.label(cls, {"team": "a"})
    running.api.patch(cls, {"metadata": {"labels": {"team": "b"}}})
    running.start()
    woken_for(running, machine, "2")
    woken_for(running, unstamped, "2")
    running.settle()
    assert machine_writes(running) == ["worker-1", "worker-2"]


def test_stamp_lost_to_a_put_while_we_were_down_counts_on(running):
    cls, machine = running.machine_class(), running.machine()
    running.api.label(cls, {"team": "a"})
    woken_for(running, machine, "2")
    running.keeper.stop()
    running.api.update(cls, lambda found: found["metadata"].update(annotations={}, labels={}))
    running.start()
    woken_for(running, machine, "3")


def test_stamp_rewound_while_the_machines_cache_lags_counts_on_without_a_busy_loop(site):
    proxy, keeper = site.proxy(), site.start()
    cls, machine = site.machine_class(), site.machine()
    site.settle()
    for watch in proxy.watches("/machines"):
        watch.silent = True
    cls = site.api.patch(cls, {"providerSpec": {"size": "large"}})
    woken_for(site, machine, "2")
    site.control.put_in_etcd([o.merged(cls, {"metadata": {"annotations": {"mcm-keeper/generation": "1"}}})])
    site.settle(but=["machines"])
    assert keeper.metric("reconciles_total", controller="class") < 20

    proxy.cut(proxy.watches("/machines"))
    woken_for(site, machine, "3")


def test_class_created_again_wakes_its_machines_once(running):
    cls, machine = running.machine_class(), running.machine()
    running.keeper.stop()
    running.api.delete(cls)
    running.api.create(o.machine_class(running.ns, metadata={"annotations": o.annotations(cls)}))
    running.start()
    woken_for(running, machine, "1")
    running.settle()
    assert machine_writes(running) == ["worker-1"]


def test_missing_class_is_reported_and_its_arrival_wakes(running):
    machine = running.machine()
    running.wait_event(machine, "ClassMissing")
    running.machine_class()
    woken_for(running, machine, "1")


def test_leftover_annotations_are_carried_out(running):
    cls, machine = running.machine_class(), running.machine()
    running.machine_class("other")
    asked, early = running.machine("asked", "other"), running.machine("early", "other")
    running.keeper.stop()
    running.api.annotate(cls, o.RECONCILE)
    running.api.annotate(asked, o.RECONCILE)
    running.api.annotate(early, {"mcm-keeper/release": "now"})
    running.start()
    woken_for(running, machine, "2")
    assert "gardener.cloud/operation" not in o.annotations(running.wait_until(asked, o.wake))
    assert "gardener.cloud/operation" not in o.annotations(running.api.get(cls))
    running.wait_until(early, lambda found: not o.stamp(found, "release"))
    running.wait_event(asked, "ReconcileRequested")


def test_paused_machine_is_woken_only_when_unpaused(running):
    cls = running.machine_class()
    paused, other = running.machine(metadata={"annotations": {"mcm-keeper/paused": "true"}}), running.machine("other")
    running.api.label(cls, {"team": "a"})
    woken_for(running, other, "2")
    running.settle()
    assert machine_writes(running) == ["other"]
    running.api.annotate(paused, {"mcm-keeper/paused": None})
    woken_for(running, paused, "2")


def test_restart_writes_nothing_but_the_lease(running):
    cls = running.machine_class()
    machine, _ = running.machine_with_node()
    running.wait_event(running.machine("classless", "missing"), "ClassMissing")
    running.api.label(cls, {"team": "a"})
    woken_for(running, machine, "2"), running.wait_event(cls, "MachinesWoken"), running.wait_revisions(cls, 1)
    running.settle()
    running.keeper.stop()
    before = running.writes()
    running.start("--leader-elect")
    wait_for(lambda: running.keeper.metric("reconciles_total", controller="machine") >= 2)
    running.settle()
    assert running.writes() == before
    assert ("create", "leases", "mcm-keeper") in running.writes(but=())


def test_only_the_listed_changes_enqueue_a_machine(running):
    api = running.api
    running.machine_class()
    machine, node = running.machine_with_node()

    def enqueues(**labels):
        return running.keeper.metric("enqueues_total", controller="machine", **labels)

    def expect(reason, change):
        total, before = enqueues(), enqueues(reason=reason)
        change()
        wait_for(lambda: enqueues(reason=reason) > before)
        assert enqueues() == total + 1

    def noise():
        api.annotate(machine, {"note": "x"})
        api.label(machine, {"team": "a"})
        api.set_status(machine, {"lastOperation": {"description": "busy"}})
        api.label(node, {"team": "a"})
        api.patch(node, {"spec": {"taints": [{"key": "other", "effect": "NoSchedule"}]}})
        api.set_status(node, {"conditions": [{"type": "Ready", "status": "False"}]})

    wait_for(lambda: enqueues(reason="phase"))
    running.settle()
    critical = {"key": "node.gardener.cloud/critical-components-not-ready", "effect": "NoSchedule"}
    expect("node-cordon", lambda: (noise(), api.patch(node, o.CORDON)))
    expect("phase", lambda: running.set_phase(machine, "Unknown"))
    expect("generation", lambda: api.patch(machine, {"spec": {"drainTimeout": "1m"}}))
    expect("preservation", lambda: api.set_status(machine, {"currentStatus": {"preserveExpiryTime": o.timestamp(99)}}))
    expect("annotation", lambda: api.annotate(machine, {"mcm-keeper/paused": "true"}))
    expect("node-preserve", lambda: api.annotate(node, {o.PRESERVE: "false"}))
    expect("node-taint", lambda: api.patch(node, {"spec": {"taints": [critical]}}))
    expect("node-taint", lambda: api.patch(node, {"spec": {"taints": None}}))
    expect("deletion", lambda: api.delete(machine))
    api.patch(node, o.UNCORDON)
    expect("node-label", lambda: api.label(machine, {"node": "another"}))
    assert enqueues(reason="node-cordon") == 1
    assert f"machine/{running.ns}/worker-1 Enqueued: node-taint" in running.keeper.log


def test_all_namespaces_serves_each_namespace(own_plane, new_site):
    site = new_site(own_plane)
    site.install(render(site.ns, "allNamespaces=true"))
    site.start("--all-namespaces")
    cls, machine = site.api.create(o.machine_class("default")), site.api.create(o.machine("default"))
    site.api.label(cls, {"team": "a"})
    woken_for(site, machine, "2")
    assert site.snapshots()
    assert site.keeper.samples("watch_up", watch="nodes") == []
