"""Controllers, webhooks and appliers that also write to classes and Machines."""

import hashlib
import itertools
import json
import threading
import time

import pytest

from harness import objects as o
from harness.api import locate
from harness.incident import in_parallel
from harness.process import stays, wait_for
from harness.writers import Controller, Webhook


def exported(obj):
    metadata = {key: obj["metadata"][key] for key in ("name", "namespace", "annotations")}
    return {key: value for key, value in obj.items() if key != "status"} | {"metadata": metadata}


def apply_without_force(site, manifest, manager):
    return site.api.call("PATCH", locate(manifest), manifest, "application/apply-patch+yaml", fieldManager=manager)


def owns_bookkeeping(obj):
    return any(word in str(obj["metadata"]["managedFields"]) for word in ("mcm-keeper", "mcmKeeperWake"))


@pytest.mark.parametrize("webhook", ["reached", "missed by the loop"])
def test_manifest_exported_with_our_bookkeeping_applies_without_a_conflict(new_site, webhook):
    def miss(document):
        if document["kind"] == "MutatingWebhookConfiguration" and webhook != "reached":
            condition = {"name": "not-the-loop", "expression": "!request.userInfo.username.endsWith(':mcm-keeper')"}
            document["webhooks"][0].setdefault("matchConditions", []).append(condition)

    site = new_site().install(edit=miss)
    cls, machine = site.machine_class(), site.machine()
    site.start()
    site.wait_until(machine, lambda found: o.stamp(found, "class-generation"))
    exports = []
    for generation in ("2", "3", "4"):
        site.keeper.stop()
        site.api.annotate(cls, o.RECONCILE)  # so that it is the loop which raises the stamp
        site.start()
        site.wait_until(machine, lambda found, wanted=generation: o.stamp(found, "class-generation") == wanted)
        exports.append([exported(site.api.get(obj)) for obj in (cls, machine)])
    wait_for(lambda: not any(owns_bookkeeping(site.api.get(obj)) for obj in (cls, machine)))

    for manager, (class_manifest, machine_manifest) in zip(("now", "argo", "flux"), reversed(exports), strict=True):
        applied = [apply_without_force(site, manifest, manager) for manifest in (class_manifest, machine_manifest)]
        assert [o.stamp(applied[0]), o.stamp(applied[1], "class-generation")] == ["4", "4"]
        assert not any(map(owns_bookkeeping, applied))
        again = [apply_without_force(site, manifest, manager) for manifest in (class_manifest, machine_manifest)]
        assert list(map(o.version_of, again)) == list(map(o.version_of, applied))


def annotating(annotations):
    return {"metadata": {"annotations": annotations}}


def ours(cls):
    return json.dumps({key: value for key, value in o.annotations(cls).items() if key.startswith("mcm-keeper/")})


def wakes(site):
    return site.keeper.metric("actions_total", reason="ClassChanged")


def class_stamps(machine):
    return [o.stamp(machine, f"class-{key}") for key in ("generation", "digest", "fingerprint")]


def wait_followed(site, cls, machine):
    """Until the cache, the Machine and the history have the class as it is."""

    def followed():
        current, newborn = site.api.get(cls), site.api.create(o.machine(site.ns, "probe"), dryRun="All")
        wanted = [o.stamp(current), o.stamp(newborn, "class-digest"), o.fingerprint(current)]
        is_saved = [found["fingerprint"] for found in site.revisions()[-1:]] == [o.fingerprint(current)]
        return is_saved and class_stamps(site.api.get(machine)) == class_stamps(newborn) == wanted

    wait_for(followed, 45)


def assert_rests(site, cls, machine):
    def state():
        return [o.version_of(site.api.get(obj)) for obj in (cls, machine)], len(site.writes())

    wait_followed(site, cls, machine)
    site.settle()
    before = state()
    stays(lambda: state() == before, 3)


def assert_wakes(site, machine, edit):
    before = o.wake(site.api.get(machine))
    edit()
    site.wait_until(machine, lambda found: o.wake(found) != before, 45)


def test_operator_that_copies_our_annotations_wakes_nobody(running):
    """kopf 372"""
    cls, machine = running.machine_class(), running.machine()
    Controller(running, cls, lambda found: annotating({"kopf.zalando.org/last-handled-configuration": ours(found)}))
    running.wait_until(cls, lambda found: "kopf.zalando.org/last-handled-configuration" in o.annotations(found))
    assert_rests(running, cls, machine)
    assert wakes(running) == 0
    assert_wakes(running, machine, lambda: running.api.annotate(cls, {"note": "x"}))
    assert_rests(running, cls, machine)
    assert wakes(running) == 1


ANSWERS = {
    "hash in an annotation": lambda cls: annotating({"seen": hashlib.sha256(ours(cls).encode()).hexdigest()}),
    "stamp in a label": lambda cls: {"metadata": {"labels": {"observed": o.stamp(cls)}}},
    "stamp in a new key": lambda cls: annotating({f"seen-{o.stamp(cls)}": "true"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("answer", ANSWERS)
def test_controller_that_answers_our_annotations_comes_to_rest_and_edits_still_wake(running, answer):
    cls, machine = running.machine_class(), running.machine()
    controller = Controller(running, cls, ANSWERS[answer])
    event = running.wait_event(cls, "ClassRestless")
    assert event["type"] == "Warning" and "holds still" in event["message"]
    controller.wait_answered()
    assert_rests(running, cls, machine)
    assert wakes(running) <= 6 and controller.writes == 6

    editor = running.control.client("admin", "editor")
    for edit in (annotating({"note": "x"}), annotating(o.RECONCILE), {"providerSpec": {"size": "large"}}):
        assert_wakes(running, machine, lambda edit=edit: editor.patch(cls, edit))
        assert ("holds still" in "".join(editor.warnings)) == ("metadata" in edit)
        controller.wait_answered()
        wait_followed(running, cls, machine)
        running.settle()
    born = running.machine("born-meanwhile")
    running.keeper.stop()
    before = running.writes()
    running.start()
    assert_rests(running, cls, machine)
    assert running.writes() == before and not o.wake(running.api.get(born))


@pytest.mark.parametrize("place", ["annotation", "content"])
def test_webhook_that_dates_every_write_comes_to_rest(running, place):
    cls, machine = running.machine_class(), running.machine()
    clock = itertools.count()

    def date(_):
        value = {"written-at": str(next(clock))}
        return annotating(value) if place == "annotation" else {"providerSpec": value}

    Webhook(running, date)
    running.api.label(cls, {"team": "a"})
    running.wait_event(cls, "ClassRestless")
    assert_rests(running, cls, machine)
    assert wakes(running) == 1
    assert o.stamp(running.api.get(machine), "class-fingerprint") == o.fingerprint(running.api.get(cls))
    assert_wakes(running, machine, lambda: running.api.annotate(cls, {"note": "x"}))
    assert_rests(running, cls, machine)


def restless_writers():
    clock = itertools.count()
    return {
        "heartbeat": lambda cls: annotating({"alive-at": str(next(clock))}),
        "self-healing request to reconcile": lambda cls: annotating(o.RECONCILE),
        "fight over the content": lambda cls: {"providerSpec": {"size": f"size-{next(clock)}"}},
        "stamp in the content": lambda cls: {"providerSpec": {"stamp": o.stamp(cls)}},
    }


def assert_backs_off(site, cls):
    wait_for(lambda: any("only every 30s" in event["message"] for event in site.events(cls, "ClassRestless")), 60)
    before = len(site.writes())
    stays(lambda: len(site.writes()) - before <= 10, 5)


@pytest.mark.parametrize("writer", restless_writers())
def test_writer_that_never_rests_is_followed_at_a_pace_and_named(running, writer):
    cls, _ = running.machine_class(), running.machine()
    react = restless_writers()[writer]
    controller = Controller(running, cls, react, "restless-operator")
    assert_backs_off(running, cls)
    assert wakes(running) <= 22
    assert "restless-operator" in running.events(cls, "ClassRestless")[-1]["message"]
    controller.kill()  # a content that no cached Machine has is kept for only ten further edits
    born = running.machine("born-meanwhile")
    running.keeper.wait_log("born-meanwhile Enqueued")
    Controller(running, cls, react, "restless-operator")
    wait_for(lambda: any(o.stamp(born, "class-fingerprint") in o.name_of(found) for found in running.snapshots()))


@pytest.mark.slow
def test_content_of_a_restless_class_is_saved_for_a_machine_that_reaches_the_cache_late(site):
    proxy, flowing = site.proxy(), threading.Event()
    site.start()
    cls, sizes = site.machine_class(), itertools.count()

    def edit():
        before = site.keeper.metric("reconciles_total", controller="class")
        edited = site.api.patch(cls, {"providerSpec": {"size": f"size-{next(sizes)}"}})
        wait_for(lambda: site.keeper.metric("reconciles_total", controller="class") > before)
        return edited

    def hold_machines(request):
        if "/machines?" in request.path:
            flowing.wait(30)

    wait_for(lambda: edit() and "only every 30s" in site.keeper.log, 60)
    proxy.rule = hold_machines
    proxy.cut(proxy.watches("machines"))
    stamped = o.fingerprint(edit())
    wait_for(lambda: o.stamp(site.api.create(o.machine(site.ns), dryRun="All"), "class-fingerprint") == stamped)
    assert o.stamp(site.machine(), "class-fingerprint") == stamped
    edit(), edit()
    flowing.set()
    site.keeper.wait_log("worker-1 Enqueued")
    edit()
    wait_for(lambda: any(stamped in o.name_of(found) for found in site.snapshots()), 10)


def test_webhook_that_strips_our_annotations_and_dates_each_write_is_backed_off_from(site):
    clock = itertools.count()
    cls = site.machine_class()
    Webhook(site, lambda found: annotating(dict.fromkeys(o.annotations(found)) | {"written-at": str(next(clock))}))
    site.start()
    assert_backs_off(site, cls)


def test_webhook_that_strips_our_annotations_is_reported(site):
    site.machine_class()
    Webhook(site, lambda found: {"metadata": {"annotations": None}})
    site.start().wait_log("a webhook undid the write")
    stays(lambda: len([write for write in site.writes() if write[1] == "machineclasses"]) <= 4, 3)


@pytest.mark.slow
def test_pool_of_300_has_the_last_edit_once_a_restless_writer_stops(running):
    cls = running.machine_class()
    in_parallel(lambda i: running.machine(f"worker-{i}", phase=None), range(300))
    began = time.monotonic()
    controller = Controller(running, cls, restless_writers()["fight over the content"])
    wait_for(lambda: controller.writes > 200, 240)
    controller.kill()
    paced_rounds = (time.monotonic() - began) // 30
    last = o.fingerprint(running.api.get(cls))
    wait_for(
        lambda: {o.stamp(found, "class-fingerprint") for found in running.api.list("machines", running.ns)} == {last},
        90,
        1,
    )
    assert wakes(running) < (4 + paced_rounds) * 300 and len(running.snapshots()) < 100
