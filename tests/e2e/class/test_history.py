"""Revisions, how long they last, and what keeps their content from being lost."""

import json
import threading

import pytest

from harness import objects as o
from harness.incident import in_parallel
from harness.orphans import repointed
from harness.process import stays, wait_for


def resize(api, cls, size):
    return api.patch(cls, {"providerSpec": {"size": size}})


def sizes(site):
    return sorted(json.loads(found["data"]["content"])["providerSpec"]["size"] for found in site.snapshots())


def test_each_content_is_a_revision_with_its_time_and_author(running):
    began = o.timestamp()
    cls = running.machine_class()
    running.api.label(cls, {"team": "a"})
    resize(running.control.client("gardenlet", "gardenlet"), cls, "large")
    cls = resize(running.api, cls, "small")
    revisions = running.wait_revisions(cls, 3)
    assert [(found["revision"], found["user"], found["source"]) for found in revisions] == [
        (1, "admin", "webhook"),
        (2, "system:serviceaccount:garden:gardenlet", "webhook"),
        (3, "admin", "webhook"),
    ]
    assert all(began <= found["time"] <= o.timestamp() for found in revisions)
    assert sizes(running) == ["large", "small"]


@pytest.mark.races
def test_last_ten_revisions_are_kept_and_older_snapshots_go_after_the_retention(site):
    site.start("--history-retention=1s")
    cls = site.machine_class()
    for number in range(2, 13):
        cls = resize(site.api, cls, f"size-{number:02}")
        site.wait_revisions(cls, min(number, 10))
    assert [found["revision"] for found in site.revisions()] == list(range(3, 13))
    wait_for(lambda: sizes(site) == [f"size-{number:02}" for number in range(3, 13)])


def test_history_outlasts_its_class_and_then_its_machines_by_the_retention(site):
    site.start("--history-retention=1s")
    cls = site.machine_class()
    machine = site.machine(spec={"providerID": None})  # or its loss leaves a record, which keeps the snapshots
    site.wait_revisions(resize(site.api, cls, "large"), 2)
    site.wait_until(machine, o.wake)  # so the cache has it
    site.api.delete(cls)
    stays(lambda: len(site.revisions()) == len(site.snapshots()) == 2, 3)
    site.keeper.stop()
    site.start("--history-retention=1h")
    site.api.purge(machine)
    wait_for(lambda: site.histories()[0]["data"]["unusedSince"])
    site.keeper.stop()
    site.start("--history-retention=1h")
    site.settle()
    assert len(site.revisions()) == len(site.snapshots()) == 2
    site.keeper.stop()
    site.start("--history-retention=1s")
    wait_for(lambda: not site.histories() and not site.snapshots())


def test_namesake_of_a_class_goes_on_with_its_history(running):
    first = running.machine_class()
    running.wait_revisions(first, 1)
    running.api.delete(first)
    wait_for(lambda: running.histories()[0]["data"]["unusedSince"])
    running.wait_revisions(running.machine_class(providerSpec={"size": "large"}), 2)
    assert not running.histories()[0]["data"]["unusedSince"]


def test_edit_that_missed_the_webhook_is_credited_to_the_owner_of_the_changed_field(running):
    cls = running.machine_class()
    running.wait_revisions(cls, 1)
    running.keeper.stop()
    edited = resize(running.control.client("admin", "terraform"), cls, "large")
    (entry,) = [entry for entry in edited["metadata"]["managedFields"] if entry["manager"] == "terraform"]
    wait_for(lambda: o.timestamp() > entry["time"])
    running.api.label(cls, {"team": "a"})  # by the owner of all else, who is now the latest writer
    running.start()
    missed = running.wait_revisions(edited, 2)[1]
    assert (missed["source"], missed["manager"], missed["time"]) == ("managedFields", "terraform", entry["time"])
    assert "user" not in missed

    running.keeper.stop()
    removed = running.api.patch(cls, {"providerSpec": {"size": None}})
    running.start()
    assert "manager" not in running.wait_revisions(removed, 3)[2]


def test_history_that_is_deleted_or_damaged_starts_again_from_the_snapshots(running):
    cls = resize(running.api, running.machine_class(), "large")
    running.wait_revisions(cls, 2)
    for damage in (running.api.delete, lambda history: running.api.patch(history, {"data": {"revisions": "[{}]"}})):
        damage(running.histories()[0])
        assert [found["source"] for found in running.wait_revisions(cls, 2)] == ["snapshot", "webhook"]


def test_history_of_a_newer_format_is_left_alone(running):
    cls = running.machine_class()
    running.wait_revisions(cls, 1)
    newer = running.api.patch(running.histories()[0], {"data": {"format": "2"}})
    resize(running.api, cls, "large")
    wait_for(lambda: len(running.snapshots()) == 2)
    running.settle()
    assert running.histories() == [newer]


@pytest.mark.slow
@pytest.mark.races
def test_contents_that_pass_while_the_queue_is_stuck_are_all_saved(site):
    proxy, lost, refused = site.proxy(), threading.Event(), set()

    def refuse(request):
        if request.is_write and "/configmaps" in request.path:
            lost.wait(60)  # a failure for each edit would double the back-off each time
            refused.add(request.body)
            return 500
        return None

    site.start()
    proxy.rule = refuse
    cls = site.api.create(o.machine_class(site.ns))
    for size in ("medium", "large"):
        cls = resize(site.api, cls, size)
    site.api.delete(cls)
    lost.set()
    wait_for(lambda: len(refused) >= 3)
    site.keeper.wait_log("cannot create configmaps")
    proxy.rule = lambda request: None
    site.wait_revisions(cls, 3)
    assert sizes(site) == ["large", "medium", "small"]


@pytest.mark.slow
def test_class_made_edited_and_lost_behind_a_fan_out_of_1000_gives_a_stand_in(own_plane, new_site):
    site = new_site(own_plane).install()
    site.start()
    site.start_mcm(lease_duration=15)
    big = site.machine_class("big")
    in_parallel(lambda i: site.machine(f"big-{i}", "big", phase=None), range(1000))
    site.secret("credentials", key="k", userData="boot")
    site.api.label(big, {"team": "a"})

    cls = site.api.create(o.machine_class(site.ns, secretRef={"name": "credentials", "namespace": site.ns}))
    wait_for(lambda: site.api.create(o.machine(site.ns, "probe"), dryRun="All") and not site.api.warnings)
    machine = site.machine(phase=None)
    resize(site.api, cls, "large")
    site.api.delete(cls), site.api.delete(machine)
    assert site.keeper.metric("actions_total", reason="ClassChanged") < 1000
    fingerprint = o.stamp(repointed(site, machine, 90), "class-fingerprint")
    assert o.fingerprint(site.stand_ins("machineclasses")[0]) == fingerprint and not site.records()


@pytest.mark.slow
def test_work_is_linear_in_the_number_of_classes(own_plane, new_site):
    site = new_site(own_plane).install()
    site.start("--history-retention=0s", "--kube-api-qps=0", "--log-level=info")
    tally = site.tally()
    classes = in_parallel(
        lambda i: site.api.create(o.machine_class(site.ns, f"c{i}", providerSpec={"n": i})), range(2000)
    )
    wait_for(lambda: site.keeper.metric("actions_total", reason="HistorySaved") >= 2000, 300, 0.5)
    site.settle()
    assert tally.requests() < 2.1 * 2000 + tally.seconds()
    enqueues, tally = site.keeper.metric("enqueues_total"), site.tally()
    in_parallel(site.api.delete, classes[:1000])
    wait_for(lambda: site.keeper.metric("actions_total", reason="SnapshotRemoved") >= 1000, 300, 0.5)
    site.settle()
    assert site.keeper.metric("enqueues_total") - enqueues < 10 * 1000
    assert tally.requests() < 7 * 1000 + 5 * tally.seconds()  # sweeps come by the clock, and each reads three lists
    assert len(site.snapshots()) == len(site.histories()) == 1000


def test_start_asks_for_no_snapshot_that_its_list_will_bring(site):
    proxy = site.proxy()
    site.start()
    edited, _ = site.machine_class(), site.machine_class("other")
    machine = site.machine()
    site.wait_revisions(edited, 1), site.settle()
    site.keeper.stop()
    proxy.requests.clear()
    proxy.rule = lambda request: 500 if request.method == "GET" and "class-snapshot" in request.path else None
    site.launch().wait_ready()
    wait_for(lambda: site.keeper.metric("reconciles_total", controller="class") >= 2)
    assert not [request for request in proxy.requests if "/mcm-keeper-class-" in request.path]
    resize(site.api, edited, "large")
    site.wait_until(machine, o.wake)
    assert sizes(site) == ["large", "small"]
