"""The loop reclaims the VMs of its own records, and no others. MCM is played."""

import time

import pytest

from harness import objects as o
from harness.incident import in_parallel
from harness.orphans import EAGER, NOW, explain
from harness.process import stays, wait_for
from harness.reclaims import (
    failure_of,
    make_key,
    reclaims,
    record_of,
    records,
    released,
    return_credentials,
    signed_record,
    vanished,
    wait_repointed,
)


def plant(site, key, name="worker-1", **data):
    """A record that can be reclaimed at once, with the content of the class `small`."""
    fingerprint = o.fingerprint(site.api.get(o.machine_class(site.ns)))
    return site.api.create(signed_record(key, site.ns, name, fingerprint=fingerprint, **data))


def machine_writes(site):
    return [verb for verb, resource, _ in site.writes() if resource == "machines"]


@pytest.fixture
def key(site):
    site.lead(*EAGER)
    site.class_with_secrets()
    return make_key(site)


@pytest.mark.slow
@pytest.mark.races
def test_released_vm_is_reclaimed_when_its_credentials_and_mcm_are_back(site):
    site.lead("--orphan-grace=0s")
    site.start_mcm()
    (machine,) = released(site, "worker-1")
    assert [(r["reclaim"]["state"], r["reclaim"]["automatic"]) for r in records(site)] == [("NoCredentials", True)]
    assert site.keeper.metric("release_records", shoot_namespace=site.ns) == 1
    site.stop_mcm()
    stays(lambda: not reclaims(site), 7)  # the Lease lasts 4 s
    return_credentials(site)
    stays(lambda: not reclaims(site), 3)
    site.start_mcm()

    (reclaim,) = wait_repointed(site)
    assert o.name_of(reclaim) == o.name_of(machine) and reclaim["spec"]["providerID"] == machine["spec"]["providerID"]
    assert o.labels(reclaim) == {"mcm-keeper/reclaim": "true", "node": "no_such_node"}
    assert "deletionTimestamp" in reclaim["metadata"] and "ownerReferences" not in reclaim["metadata"]
    assert explain(site, reclaim)["reclaim"] is True and records(site)[0]["reclaim"]["state"] == "UnderWay"
    site.finish_deletion(reclaim)
    wait_for(lambda: not site.records() and not site.stand_ins())
    assert len(wait_for(lambda: site.events(reclaim, "Reclaimed"))) == 1
    assert site.keeper.metric("actions_total", shoot_namespace=site.ns, reason="Reclaimed") == 1
    wait_for(lambda: site.keeper.samples("release_records") == [0])
    assert len(site.histories()) == 1


def test_deletion_with_a_class_that_has_moved_is_done_again_where_the_vm_was_made(site):
    site.start(*EAGER)
    cls, *_ = site.class_with_secrets(providerSpec={"region": "north"})
    machine = site.machine()
    site.api.patch(cls, {"providerSpec": {"region": "south"}})
    site.wait_until(machine, o.wake)
    site.api.delete(machine), site.finish_deletion(machine)
    (reclaim,) = wait_repointed(site)
    assert site.stand_ins("machineclasses")[0]["providerSpec"]["region"] == "north"
    assert record_of(site, machine)["data"]["trigger"] == "unproven"
    site.finish_deletion(reclaim)
    wait_for(lambda: not site.records())


@pytest.mark.parametrize("whose", ["own", "renamed", "reused"])
def test_machine_names_a_node_only_if_that_is_the_vms_own(site, key, whose):
    name = f"{'other' if whose == 'renamed' else 'former'}.{site.ns}"
    vm = "files:///vm-other" if whose == "reused" else "files:///vm-worker-1"
    site.add(site.nodes, o.make("v1", "Node", None, name, spec={"providerID": vm}))
    site.settle()
    plant(site, key, node=f"former.{site.ns}")
    assert o.labels(wait_repointed(site)[0])["node"] == ("no_such_node" if whose == "reused" else name)


def test_loop_leaves_all_records_but_its_own_to_a_person(site, key):
    fingerprint = o.fingerprint(site.api.get(o.machine_class(site.ns)))

    def signed(name, with_key=key, **data):
        return signed_record(with_key, site.ns, name, **{"fingerprint": fingerprint} | data)

    site.machine("adopter", spec={"providerID": "files:///other-zone/VM-adopted"})
    site.api.delete(site.machine("draining", spec={"providerID": "files:///vm-leaving"}))
    site.machine("namesake")
    kept = vanished(site, "kept")
    assert "signature" not in record_of(site, kept)["data"]
    for record in (
        signed("operator", trigger="operator"),
        signed("vanished", trigger="vanished"),
        o.merged(signed("earlier-version"), {"data": {"signature": None}}),
        signed("forged", with_key="x" * 44),
        o.merged(signed("edited"), {"data": {"providerID": "files:///vm-victim"}}),
        o.merged(signed("promoted", trigger="vanished"), {"data": {"trigger": "automatic"}}),
        o.merged(signed("renamed"), {"metadata": {"name": "mcm-keeper-released-copy"}}),
        signed("put-back", time=o.timestamp(-3600)),
        signed("second-of-a-kept-vm", providerID=kept["spec"]["providerID"]),
        signed("no-vm", providerID=""),
        signed("lost-origin", createdFingerprint="0" * 64),
        signed("adopted"),
        signed("leaving"),
        signed("namesake"),
    ):
        site.api.create(record)
    site.keeper.stop()
    site.api.delete(site.api.create(o.merged(signed("closed"), {"metadata": {"finalizers": ["example.com/hold"]}})))
    site.lead(*EAGER)
    assert not any(r["reclaim"]["automatic"] for r in records(site) if r["machine"] in ("put-back", "closed"))
    plant(site, key, "genuine")
    wait_repointed(site)
    stays(lambda: [o.name_of(machine) for machine in reclaims(site)] == ["genuine"], 2)
    assert machine_writes(site).count("create") == 1


@pytest.mark.parametrize("flag", ["--reclaim=false", "--mode=observe", "--target-kubeconfig=none"])
def test_loop_makes_no_machine_when_told_not_to_or_blind_to_nodes(site, key, flag):
    site.keeper.stop()
    plant(site, key, node="former")
    site.launch(*EAGER, flag).wait_ready().wait_watching()
    if "observe" in flag:
        site.keeper.wait_log("observe mode, would be done: Creating Machine")
    site.settle()
    assert machine_writes(site) == []


def test_vm_that_is_kept_stops_a_reclaim_whose_stand_in_would_expose_it(site, key):
    kept = vanished(site, "kept")
    record = signed_record(key, site.ns, "worker-1", fingerprint=o.fingerprint(site.api.get(o.machine_class(site.ns))))
    site.api.delete(o.machine_class(site.ns))
    site.settle()
    site.api.create(record)
    site.settle()
    assert not reclaims(site) and {r["machine"]: r["reclaim"]["state"] for r in records(site)} == {
        o.name_of(kept): "Ready",
        "worker-1": "OtherVMsAtRisk",
    }


@pytest.mark.parametrize("trouble", ["provider", "adopted", "operator", "stripped"])
def test_reclaim_that_cannot_finish_ends_and_its_record_says_why(site, key, trouble):
    node = site.add(
        site.nodes, o.make("v1", "Node", None, f"own.{site.ns}", spec={"providerID": "files:///vm-worker-1"})
    )
    plant(site, key, node=o.name_of(node))
    (reclaim,) = wait_repointed(site)
    if trouble == "provider":
        site.play(reclaim, "Terminating", "Delete", "Failed", "deletion protection is on")
        site.control.backdate(reclaim, deletionTimestamp=3 * 3600)
    elif trouble == "adopted":
        site.machine("adopter", spec={"providerID": reclaim["spec"]["providerID"]})
    elif trouble == "operator":
        site.api.annotate(reclaim, NOW)
    else:
        site.api.purge(reclaim)
    site.wait_gone(reclaim)
    if trouble == "adopted":
        wait_for(lambda: not site.records())
    else:
        failure = wait_for(lambda: failure_of(site, reclaim))
        words = {"provider": "deletion protection", "operator": "release=now", "stripped": "was not seen"}[trouble]
        assert failure["count"] == 1 and words in failure["message"] == records(site)[0]["reclaim"]["lastFailure"]
    wait_for(lambda: not site.stand_ins())
    site.settle()
    assert len(site.records()) == (trouble != "adopted") and not reclaims(site) and site.nodes.get(node) == node


def test_attempts_back_off_and_outlast_a_restart(site, key):
    def failed(name, count, seconds_ago):
        fingerprint = o.fingerprint(site.api.get(o.machine_class(site.ns)))
        note = f'{{"count":{count},"time":"{o.timestamp(-seconds_ago)}","message":"no"}}'
        record = signed_record(key, site.ns, name, fingerprint=fingerprint)
        site.api.create(o.merged(record, {"metadata": {"annotations": {"mcm-keeper/reclaim-failure": note}}}))

    site.keeper.stop()
    failed("early", 1, 30), failed("doubled", 3, 300), failed("due", 3, 500)
    site.start(*EAGER)
    (reclaim,) = wait_repointed(site)
    assert o.name_of(reclaim) == "due"
    site.api.purge(reclaim)
    wait_for(lambda: failure_of(site, reclaim)["count"] == 4)


@pytest.mark.parametrize("is_reviewed", [True, False])
def test_restored_copy_of_a_reclaims_machine_is_not_left_alive_with_its_stand_in(site, key, is_reviewed):
    plant(site, key)
    (reclaim,) = wait_repointed(site)
    copy = o.merged(reclaim, {"metadata": {"name": "copy-1", "resourceVersion": None, "labels": {"node": "somebodys"}}})
    if is_reviewed:
        stored = site.api.create(copy)
        assert (stored["spec"]["class"]["name"], o.labels(stored)["node"]) == ("no_such_class", "no_such_node")
        assert not site.api.warnings
        site.control.backdate(stored, creationTimestamp=61)
    else:
        site.keeper.stop()
        site.api.create(copy)
        site.start(*EAGER)
    site.wait_gone(copy)
    assert len(site.records()) == 1


def test_instance_without_the_new_rights_says_so_on_the_record(new_site):
    def as_before(document):
        for rule in document.get("rules", []):
            if rule["resources"] == ["machines"]:
                rule["verbs"] = ["get", "list", "watch", "patch"]

    site = new_site().install(edit=as_before)
    site.start(*EAGER)
    site.class_with_secrets()
    plant(site, make_key(site))
    assert "forbidden" in wait_for(lambda: failure_of(site, o.machine(site.ns)))["message"]


@pytest.mark.slow
def test_300_records_are_reclaimed_for_10_requests_each(own_plane, new_site):
    site = new_site(own_plane).install()
    site.start("--log-level=info")
    site.start_mcm(lease_duration=15, period=2)
    fingerprint, key = o.fingerprint(site.class_with_secrets()[0]), make_key(site)
    tally, finished = site.tally(), set()
    in_parallel(lambda i: site.api.create(signed_record(key, site.ns, f"m-{i}", fingerprint=fingerprint)), range(300))

    def play_mcm():
        under_way = reclaims(site)
        ready = [machine for machine in under_way if o.stamp(machine, "original-class")]
        assert len(under_way) <= 110
        in_parallel(site.finish_deletion, ready)
        finished.update(map(o.name_of, ready))
        return len(finished) == 300

    wait_for(play_mcm, 300, 2)
    wait_for(lambda: site.keeper.metric("release_records") == 0, 60)
    print(tally.requests(), tally.seconds())
    assert tally.requests() <= 300 * 10 + 5 * tally.seconds()


@pytest.mark.slow
def test_5000_records_that_cannot_be_reclaimed_cost_a_request_a_second_at_most_and_delay_no_wake(own_plane, new_site):
    """A fifth each: no content, no signature, a wrong one, shared credentials that are gone, and 20 such Secrets."""
    site = new_site(own_plane).install()
    site.start("--log-level=info")
    site.start_mcm(lease_duration=15, period=2)
    lacking = [{"name": f"gone-{i}", "namespace": site.ns} for i in range(21)]
    contents = [
        o.fingerprint(site.machine_class(f"c-{i}", secretRef=ref, credentialsSecretRef=ref))
        for i, ref in enumerate(lacking)
    ]
    key, cls, machine = make_key(site), site.machine_class(), site.machine()
    site.keeper.stop()

    def record(i):
        fingerprint = [f"{i:064}", contents[0], contents[0], contents[0], contents[1 + i // 5 % 20]][i % 5]
        made = signed_record("x" * 44 if i % 5 == 2 else key, site.ns, f"m-{i}", fingerprint=fingerprint)
        stamps = {"metadata": {"uid": f"uid-{i}", "creationTimestamp": o.timestamp()}}
        return o.merged(o.merged(made, stamps), {"data": {"signature": None}} if i % 5 == 1 else {})

    site.control.put_in_etcd(map(record, range(5000)))
    site.start("--log-level=info")
    wait_for(lambda: site.keeper.metric("release_records") == 5000)

    def sent():
        return sum(entry["verb"] != "watch" and "dryRun" not in entry["requestURI"] for entry in site.requests())

    before, began = sent(), time.monotonic()
    stays(lambda: site.keeper.running, 45)
    count, seconds = sent() - before, time.monotonic() - began
    print(count, seconds)
    assert 10 < count <= seconds and not reclaims(site)
    site.api.patch(cls, {"providerSpec": {"size": "large"}})
    site.wait_until(machine, o.wake, 10)
