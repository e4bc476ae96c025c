"""The journal, `log`, and `explain` of Machines that have gone. tests/interop has the stories beside the real MCM."""

import itertools
import json
import time

import pytest

from harness import objects as o
from harness.chart import render
from harness.control_plane import load_crds
from harness.incident import in_parallel, seed_site
from harness.orphans import EAGER, NOW, explain, orphan, repointed
from harness.pools import DAY, group, member, owned_by, store
from harness.process import free_port, stays, wait_for
from harness.reclaims import record_of, vanished, wait_repointed
from harness.site.inspecting import JOURNAL, WRITES

LIMIT = 256 * 1024


def config_map(site, **data):
    return o.make("v1", "ConfigMap", site.ns, JOURNAL + site.ns, data=data)


def fail_and_go(site, machine):
    site.play(machine, "Failed", "HealthCheck", "Failed", "health checks failing")
    site.api.delete(machine), site.finish_deletion(machine)


def gone(site):
    return {entry["name"]: entry for entry in site.journal() if "gone" in entry}


def log(site, *flags):
    return json.loads(site.cli("log", "-ojson", *flags).stdout)["entries"]


def journal_writes(site):
    return [o.seconds_of(e["requestReceivedTimestamp"][:19] + "Z") for e in site.requests(True) if e["verb"] in WRITES]


def test_machine_that_we_repointed_has_its_story_by_its_name_and_by_its_nodes(site):
    site.lead("--mcm-lease=none")
    cls, *_ = site.class_with_secrets()
    machine, node = site.machine_with_node()
    name = f"node/{o.name_of(node)}"
    assert json.loads(site.cli("explain", name, "-ojson").stdout)["state"] == "ok"
    site.api.delete(cls), site.api.delete(machine)
    repointed(site, machine), site.finish_deletion(machine)
    site.wait_gone(machine), site.settle(), site.keeper.stop()  # what is left is written at once

    found = explain(site, machine)
    assert (found["state"], found["class"], found["node"]) == ("gone", "small", o.name_of(node))
    assert [action["reason"] for action in found["actions"]] == ["StandInCreated", "Repointed"]
    text = site.cli("explain", "machine", "worker-1").stdout
    assert machine["spec"]["providerID"] in text and "Pointing the Machine at the stand-in" in text
    for form in ([name], name.split("/"), [name, "-A"]):
        assert site.cli("explain", *form).stdout.splitlines()[:6] == text.splitlines()[:6]
    for unknown, cause in (("other", "nor in the journal"), ("node/other", "knows of none that had it")):
        result = site.cli("explain", unknown, check=False)
        assert result.returncode == 1 and cause in result.stderr


def test_released_machine_has_its_record_and_its_story(site):
    site.lead(*EAGER)
    machine, node = orphan(site, metadata={"annotations": NOW})
    site.wait_gone(machine)
    wait_for(lambda: gone(site))
    found = json.loads(site.cli("explain", f"node/{o.name_of(node)}", "-ojson").stdout)
    assert found["state"] == "released" and found["journal"]["actions"][-1]["reason"] == "Released"
    assert "remarks" in found and "remarks" in json.loads(site.cli("check", "-ojson", check=False).stdout)
    assert "From the journal:" in site.cli("explain", "worker-1").stdout


def test_record_and_reclaim_of_a_vm_are_in_the_journal(site):
    site.lead(*EAGER), site.class_with_secrets()
    machine = vanished(site)
    site.cli("reclaim", "worker-1", "--wait=false")
    site.finish_deletion(*wait_repointed(site))
    wait_for(lambda: not record_of(site, machine))
    wanted = {"VMRecorded", "Repointed", "Reclaimed", "Reclaim"}
    wait_for(lambda: wanted <= {entry["reason"] for entry in site.journal()}, 30)


def test_evicted_pods_and_a_record_that_we_removed_are_in_the_machines_story(site):
    site.lead(*EAGER)
    machine, node = site.machine_with_node("worker-1", "lost", metadata={"annotations": NOW})
    pod = site.pod(node, "web")
    site.api.delete(machine), site.wait_gone(machine, 60)
    site.machine_class(), site.machine("adopter", spec={"providerID": machine["spec"]["providerID"]})
    wait_for(lambda: not record_of(site, machine))
    site.settle(), site.keeper.stop()
    told = {action["reason"]: action["message"] for action in explain(site, machine)["actions"]}
    assert told["Evicted"] == f"Evicted pod {site.ns}/{o.name_of(pod)}"
    assert "Machine adopter has its VM" in told["RecordRemoved"]


def test_stand_in_and_placeholder_that_we_removed_are_in_the_log(site):
    site.lead(*EAGER)
    cls, user_data, _ = site.class_with_secrets()
    machine = site.machine()
    site.api.delete(cls), site.api.delete(user_data), site.api.delete(machine)
    repointed(site, machine)
    lent = {f"{each['kind'].lower()}/{o.name_of(each)}" for each in site.stand_ins()}
    site.finish_deletion(machine)
    wait_for(lambda: not site.stand_ins())
    site.settle(), site.keeper.stop()
    rows = [line.split() for line in site.cli("log").stdout.splitlines()]
    assert {row[1] for row in rows if "StandInRemoved" in row} == lent and len(lent) == 2
    assert not {"Stamped", "SnapshotSaved", "HistorySaved"} & {entry["reason"] for entry in site.journal()}


@pytest.mark.slow
def test_finalizer_for_cluster_api_is_in_the_journal(new_plane, new_site):
    site = new_site(new_plane(load_crds()))
    site.install(render(site.ns, "controllers={machine,topology}")).start("--controllers=machine,topology")
    site.api.create(o.topology_cluster(site.ns, "alpha", "v1beta2"))
    site.api.create(o.topology_member("MachineSet", site.ns, "a", "alpha", "v1beta2"))
    assert [(e["kind"], e["name"], e["reason"]) for e in wait_for(site.journal)] == [
        ("MachineSet", "a", "FinalizerAdded")
    ]
    assert "nor in the journal" in site.cli("explain", "a", check=False).stderr


def test_node_is_explained_from_the_journal_of_an_instance_that_has_been_removed(new_site):
    site, elsewhere = new_site(), new_site()
    entry = {"type": "machine", "time": o.timestamp(-60), "name": "worker-1", "uid": "u", "node": site.ns}
    stored = config_map(site, format="1", entries=json.dumps(entry | {"gone": entry["time"]}) + "\n")
    metadata = {"namespace": elsewhere.ns, "labels": {"mcm-keeper/record": "journal"}}
    site.api.create(o.merged(stored, {"metadata": metadata}))
    found = json.loads(site.cli("explain", f"node/{site.ns}", "-A", "-ojson").stdout)
    assert (found["namespace"], found["name"], found["state"]) == (site.ns, "worker-1", "gone")


def test_log_selects_by_time_and_pool_and_prints_text_as_text(site):
    def entry(name, pool, age, **more):
        return {"type": "machine", "time": o.timestamp(-age), "name": name, "uid": name, "pool": pool} | more

    entries = [entry("old", "a", 3 * DAY), entry("new", "a", 60, error="\x1b[2Jboom"), entry("other", "b", 30)]
    stored = config_map(site, format="1", entries="".join(json.dumps(each) + "\r\n" for each in entries))
    site.api.create(o.merged(stored, {"metadata": {"labels": {"mcm-keeper/record": "journal"}}}))
    for flags, names in ([], "old new other"), (["--since=2d"], "new other"), (["--pool=a", "--since=1d12h"], "new"):
        assert [each["name"] for each in log(site, *flags)] == names.split()
    assert [each["name"] for each in log(site, "-A") if each["namespace"] == site.ns] == ["old", "new", "other"]
    result = site.cli("log")
    assert result.stdout.split()[:5] == ["TIME", "NAME", "POOL", "REASON", "MESSAGE"]
    assert "\x1b" not in result.stdout and "boom" in result.stdout and "no mcm-keeper was found" in result.stderr
    assert len(site.cli("log", "--no-headers", "-owide").stdout.splitlines()) == 3
    assert site.cli("log", "--pool=c").stdout.startswith("The journal has no such entry")


@pytest.mark.slow
def test_rolling_update_of_500_takes_a_write_in_10_s_and_leaves_last_nights_failures(own_plane, new_site):
    site = new_site(own_plane).install()
    night = {"type": "machine", "time": o.timestamp(-8 * 3600), "failure": True, "error": "e" * 300}
    failures = [night | {"name": f"night-{i}", "uid": str(i)} for i in range(200)]
    expired = failures[0] | {"name": "expired", "uid": "x", "time": o.timestamp(-8 * DAY)}
    site.api.create(config_map(site, format="1", entries="".join(json.dumps(f) + "\n" for f in [expired, *failures])))
    name = "shoot--project--cluster-worker-pool-z1"
    deployment = group("MachineDeployment", site.ns, name, 500)
    old, new = (
        group("MachineSet", site.ns, f"{name}-{i}", n, **owned_by(deployment)) for i, n in (("a", 0), ("b", 500))
    )
    new["metadata"]["annotations"] = {"deployment.kubernetes.io/revision": "2"}
    machines = [member(old, f"{name}-a-{i}") for i in range(500)]
    store(site, [deployment, old, new, *machines])
    site.class_with_secrets()
    site.start("--mcm-lease=none", "--log-level=info"), site.settle()
    assert not site.requests(for_journal=True)

    def remove(machine):
        site.api.delete(machine), site.finish_deletion(machine)

    in_parallel(remove, machines[:-1]), remove(machines[-1])
    wait_for(lambda: o.name_of(machines[-1]) in gone(site), 60, 0.5)
    entries, writes = site.journal(), journal_writes(site)
    assert entries[:200] == failures and {(e["reason"], e["pool"]) for e in entries[200:]} == {("RolledOut", name)}
    assert LIMIT - 1000 < len(site.api.get(config_map(site))["data"]["entries"]) <= LIMIT
    assert len(writes) >= 2 and all(later - earlier >= 10 for earlier, later in itertools.pairwise(writes))
    count = len(site.requests(for_journal=True))
    assert count <= 2 * len(writes) + 1
    time.sleep(12)
    assert len(site.requests(for_journal=True)) <= count + 1 and journal_writes(site) == writes


@pytest.mark.slow
@pytest.mark.races
def test_next_leader_writes_what_the_last_could_not(site):
    direct, proxy = site.kubeconfig, site.proxy()
    proxy.journal_rule = lambda request: 500
    first = site.launch("--leader-elect", port=free_port()).wait_ready()
    wait_for(lambda: first.metric("leader"))
    site.kubeconfig = direct
    site.start("--leader-elect")
    site.machine_class()
    fail_and_go(site, site.machine())
    first.wait_log("journal/")
    first.kill()
    assert wait_for(lambda: gone(site), 45)["worker-1"]["error"] == "health checks failing"


@pytest.mark.slow
def test_full_quota_is_reported_delays_nothing_and_loses_nothing(running):
    site, cls = running, running.machine_class()
    bystander = site.machine("bystander")
    wait_for(site.revisions)
    quota = site.api.create(o.make("v1", "ResourceQuota", site.ns, "full", spec={"hard": {"configmaps": "2"}}))
    site.api.set_status(quota, {"hard": {"configmaps": "2"}, "used": {"configmaps": "2"}})
    fail_and_go(site, site.machine())
    site.keeper.wait_log("JournalIncomplete")
    wait_for(lambda: "exceeded quota" in site.cli("log").stderr)
    site.api.annotate(cls, o.RECONCILE)
    site.wait_until(bystander, lambda found: o.stamp(found, "class-generation") == "2", 10)
    site.api.delete(quota)
    wait_for(lambda: gone(site), 90, 1)
    assert [entry["reason"] for entry in site.journal()] == ["Unhealthy", "MachinesWoken"]
    assert len(journal_writes(site)) <= 3


def test_damaged_lines_are_reported_and_the_rest_is_kept(site):
    good = {"type": "action", "time": o.timestamp(-60), "name": "earlier", "later-key": [1]}
    site.api.create(config_map(site, format="1", entries=f'{{"type":\n{json.dumps(good)}\n[]\n'))
    assert "damaged" in site.cli("log").stderr and len(log(site)) == 1
    site.start(), site.machine_class()
    fail_and_go(site, site.machine())
    site.keeper.wait_log("2 of its lines were no entries")
    assert site.journal()[0] == good and len(site.journal()) == 2
    assert wait_for(lambda: site.api.list("events", site.ns, fieldSelector="reason=JournalIncomplete,type=Warning"))


def test_journal_of_a_later_version_is_left_alone_and_an_observer_keeps_none(site):
    stored = site.api.create(config_map(site, format="2", entries="?"))
    site.start(), site.machine_class()
    fail_and_go(site, site.machine())
    site.keeper.wait_log("a later version has written it")
    assert site.api.get(stored) == stored and "upgrade this plugin" in site.cli("log").stderr
    site.keeper.stop(), site.api.delete(stored)
    site.start("--mode=observe")
    fail_and_go(site, site.machine())
    stays(lambda: not site.api.get(stored), 3)


@pytest.mark.slow
def test_journals_of_all_namespaces_lie_in_ours_and_go_when_they_have_run_out(own_plane, new_site):
    site, namespaces = seed_site(new_site(own_plane), 2)
    site.lead("--all-namespaces", "--history-retention=12s")
    for namespace in namespaces:
        site.api.create(o.machine_class(namespace))
        fail_and_go(site, site.mcm.create(o.machine(namespace)))
    wait_for(lambda: sorted(entry["namespace"] for entry in log(site, "-A")) == namespaces)
    assert [entry["namespace"] for entry in log(site, "-n", "shoot-1")] == ["shoot-1"]
    assert "choose one with -n" in site.cli("explain", "worker-1", "-A", check=False).stderr
    wait_for(lambda: not site.api.list("configmaps", site.ns, labelSelector="mcm-keeper/record=journal"), 60, 1)
