"""A deletion is judged by the class that MCM used, in whichever order the watches tell of the two."""

import pytest

from harness import objects as o
from harness.process import wait_for

NORTH, SOUTH = {"providerSpec": {"zone": "north"}}, {"providerSpec": {"zone": "south"}}


@pytest.fixture
def proxy(site):
    proxy = site.proxy()
    site.start("--mcm-lease=none")
    return proxy


def report_vm_deleted(site, machine):
    site.play(machine, "Terminating", "Delete", description="VM not found. Initiate node object deletion")


def move(site, cls, place, by="edit"):
    if by == "edit":
        return site.api.patch(cls, place)
    site.api.purge(cls)
    return site.api.create(o.machine_class(site.ns, o.name_of(cls), **place))


def triggers(site):
    return [record["data"]["trigger"] for record in site.records()]


@pytest.mark.parametrize("class_is", ["still unseen", "seen and gone"])
@pytest.mark.parametrize("place, expected", [(SOUTH, ["unproven"]), (NORTH, [])], ids=["elsewhere", "there"])
def test_class_that_the_watch_has_yet_to_bring(site, proxy, class_is, place, expected):
    site.machine_class(**NORTH)
    machine = site.machine()

    def finish():
        site.finish_deletion(machine)
        wait_for(lambda: site.keeper.metric("reconciles_total", controller="records", result="done"))
        assert triggers(site) == expected

    with site.watch_lags(proxy, "machineclasses"):
        late = site.api.create(o.machine_class(site.ns, "late", **place))
        site.api.patch(machine, {"spec": {"class": {"name": "late"}}}), site.api.delete(machine)
        report_vm_deleted(site, machine)
        if class_is == "still unseen":
            finish()
    if class_is == "seen and gone":
        site.api.purge(late), site.settle()
        finish()


@pytest.mark.parametrize("machine_is, by", [("still there", "edit"), ("gone", "edit"), ("gone", "recreation")])
@pytest.mark.parametrize("moved, expected", [("before", ["unproven"]), ("after", [])])
def test_move_that_the_watch_has_yet_to_bring(site, proxy, machine_is, by, moved, expected):
    cls, machine = site.machine_class(**NORTH), site.machine()
    with site.watch_lags(proxy, "machineclasses"):
        site.api.delete(machine)
        if moved == "before":
            move(site, cls, SOUTH, by)
        report_vm_deleted(site, machine)
        if moved == "after":
            move(site, cls, SOUTH, by)
        if machine_is == "gone":
            site.finish_deletion(machine)
    if machine_is == "still there":
        site.finish_deletion(machine), site.settle()
    assert triggers(site) == expected


def test_move_that_only_a_list_shows_may_have_come_at_any_time_since_the_last_known_state(site, proxy):
    cls, earlier, machine = site.machine_class(**NORTH), site.machine("earlier"), site.machine("missed")
    site.api.delete(earlier), site.finish_deletion(earlier)
    site.api.annotate(cls, {"note": "seen"})
    with site.watch_lags(proxy, "machineclasses", relists=True):
        move(site, cls, SOUTH)
        site.api.delete(machine), site.finish_deletion(machine)
        site.api.annotate(cls, {"note": "listed"})
    assert [(found["data"]["machine"], found["data"]["trigger"]) for found in site.records()] == [
        ("missed", "unproven")
    ]


@pytest.mark.parametrize("relists", [False, True], ids=["events", "list"])
@pytest.mark.parametrize("by", ["edit", "recreation"])
def test_move_that_is_undone_before_the_watch_brings_the_report(site, proxy, by, relists):
    cls, machine = site.machine_class(**NORTH), site.machine()
    move(site, cls, SOUTH), site.api.delete(machine)
    with site.watch_lags(proxy, "machines", relists):
        report_vm_deleted(site, machine)
        move(site, cls, NORTH, by)
        site.api.annotate(machine, {"note": "later"})
    site.finish_deletion(machine), site.settle()
    assert triggers(site) == ["unproven"]


def test_move_that_is_undone_before_mcm_comes_to_the_vm_leaves_no_record(site, proxy):
    cls, machine = site.machine_class(**NORTH), site.machine()
    move(site, cls, SOUTH), site.api.delete(machine)
    with site.watch_lags(proxy, "machines"):
        move(site, cls, NORTH)
        site.play(machine, "Terminating", "Delete", description="Drain successful. Initiate VM deletion")
        site.finish_deletion(machine)
    assert not triggers(site)
