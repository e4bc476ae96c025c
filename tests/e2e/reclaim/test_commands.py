"""`records`, `records close`, `reclaim`, and `explain` of a record. MCM is played."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import objects as o
from harness import pools
from harness.advice import follow
from harness.keeper import BINARY, cli
from harness.orphans import EAGER, NOW, explain
from harness.process import stays, wait_for
from harness.reclaims import reclaims, records, vanished, wait_repointed
from harness.seed import served
from harness.terminal import terminal

NORTH = {"providerSpec": {"region": "north"}}


@pytest.fixture
def led(site):
    site.lead(*EAGER)
    site.cls, _, site.credentials = site.class_with_secrets(**NORTH)
    return site


def finishing(site, command, count=1):
    """Returns what `command` does, while MCM deletes that many VMs."""
    with ThreadPoolExecutor() as threads:
        result = threads.submit(command)
        try:
            machines = wait_repointed(site, count)
            for machine in machines:
                site.play(machine, "Terminating", "Delete", description="Initiate node object deletion")
            wait_for(lambda: not {r["data"]["machine"] for r in site.records()} & set(map(o.name_of, machines)))
            stays(lambda: not result.done(), 5)  # MCM's pause between two steps
        finally:
            for machine in reclaims(site):
                site.api.purge(machine)
        return result.result(60)


def test_records_says_where_each_vm_is_and_whether_it_can_be_reclaimed(led):
    assert led.cli("records").stdout == f"No VM has a record in namespace {led.ns}.\n"
    vanished(led, "ready"), vanished(led, "from-before", "lost")
    unborn = led.machine("unborn", "lost", spec={"providerID": None})
    led.api.delete(unborn), led.wait_gone(unborn)
    rows = [line.split(None, 4) for line in led.cli("records").stdout.splitlines()]
    assert [(row[0], row[1], row[3], row[4].split()) for row in rows] == [
        ("MACHINE", "TRIGGER", "WHERE", ["VM", "RECLAIM"]),
        ("from-before", "vanished", "<none>", ["files:///zone-a/vm-from-before", "NoContent"]),
        ("ready", "vanished", "files/north", ["files:///zone-a/vm-ready", "Ready"]),
        ("unborn", "automatic", "<none>", ["named", "or", "tagged", "unborn", "NoProviderID"]),
    ]
    assert "No content of a class" in led.cli("records", "-owide").stdout
    led.api.delete(led.credentials)
    everywhere = [r for r in records(led, "-A") if (r["namespace"], r["machine"]) == (led.ns, "ready")]
    assert [r["reclaim"]["state"] for r in everywhere] == ["NoCredentials"]
    assert "small-credentials" in everywhere[0]["reclaim"]["message"] and not everywhere[0]["reclaim"]["automatic"]

    typed = [f"--kubeconfig={led.control.kubeconfig}", "-n", led.ns]
    assert cli("__complete", "reclaim", *typed, "r").stdout.split() == ["ready", ":4"]
    assert cli("__complete", "records", "close", *typed, "ready", "f").stdout.split() == ["from-before", ":4"]
    assert cli("__complete", "reclaim", *typed, "--class", "").stdout.split() == ["small", ":4"]
    assert cli("__complete", "records", "").stdout.split() == ["close", ":4"]

    follow(led, explain(led, unborn))
    assert len(led.records()) == 2


def test_reclaim_that_explain_gives_has_the_vm_deleted_and_the_record_closed(led):
    machine = vanished(led)
    assert "kubectl mcm-keeper reclaim worker-1" in led.cli("explain", "worker-1").stdout
    before = led.writes()
    assert "worker-1 planned" in led.cli("reclaim", "worker-1", "--dry-run").stdout
    assert not reclaims(led) and led.writes() == before
    found = explain(led, machine)
    assert finishing(led, lambda: follow(led, found)) == (
        'worker-1 reclaimed: MCM has deleted the VM "files:///zone-a/vm-worker-1".\n'
    )
    assert not {"create", "delete"} & {verb for verb, resource, _ in led.writes() if resource == "machines"}


def test_record_without_a_content_borrows_the_class_that_explain_suggests_but_none_that_looks_elsewhere(led):
    pools.store(
        led, [pools.group("MachineDeployment", led.ns, name, 0, cls) for name, cls in (("a", "x"), ("a-z1", "small"))]
    )
    machine = vanished(led, "a-z1-abcde-fghij", "lost")
    refused = led.cli("reclaim", o.name_of(machine), check=False)
    assert refused.returncode == 1 and "refused" in refused.stdout and "--class" in refused.stdout
    assert 'MachineClass "typo" not found' in led.cli("reclaim", "--all", "--class=typo", check=False).stderr
    found = explain(led, machine)
    assert found["commands"][0]["run"].endswith("--class small")

    led.machine_class("south", providerSpec={"region": "south"})
    led.api.patch(led.records()[0], {"data": {"region": "north"}})
    assert "looks for VMs elsewhere" in led.cli("reclaim", "--all", "--class=south", check=False).stdout
    assert "if MachineClass small looks where it was made" in finishing(led, lambda: follow(led, found))


@pytest.mark.slow
def test_kept_vms_are_reclaimed_together_or_not_at_all_when_a_stand_in_would_expose_them(led):
    first, _ = vanished(led, "worker-1"), vanished(led, "worker-2")
    led.api.delete(led.cls)
    assert "would let MCM's collector destroy other VMs" in led.cli("reclaim", "worker-1", check=False).stdout
    assert not reclaims(led)
    found = explain(led, first)
    assert finishing(led, lambda: follow(led, found), 2).endswith("2 of 2 are done.\n")


def test_reclaim_goes_on_past_a_refusal_shows_its_progress_and_tells_of_a_failure(led):
    vanished(led, "worker-1"), vanished(led, "taken")
    led.machine("taken", spec={"providerID": "files:///another"})
    result = led.cli("reclaim", "machine/taken", "worker-1", "--wait=false", "-ojson", check=False)
    assert result.returncode == 1
    assert [(r["machine"], r["result"]) for r in json.loads(result.stdout)["records"]] == [
        ("taken", "refused"),
        ("worker-1", "started"),
    ]
    with terminal(BINARY, "reclaim", "worker-1", "--kubeconfig", led.control.kubeconfig, "-n", led.ns) as expect:
        expect("1 to go: MCM is at work on 1")
        led.api.annotate(reclaims(led)[0], NOW)
        expect("worker-1 failed: the record stays, because an operator set")


def test_close_deletes_only_the_records_that_are_named(led):
    for name in ("worker-1", "worker-2", "worker-3"):
        vanished(led, name)
    assert "has left no record" in led.cli("records", "close", "worker-1", "typo", check=False).stderr
    assert "3 of 3 can be done" in led.cli("records", "close", "--all", "--dry-run").stdout
    assert len(led.records()) == 3
    result = led.cli("records", "close", "worker-2", "-ojson")
    assert [r["result"] for r in json.loads(result.stdout)["records"]] == ["closed"] and "collector" in result.stderr
    assert [r["machine"] for r in records(led)] == ["worker-1", "worker-3"]
    led.cli("records", "close", "--all")
    assert "no VM has a record" in led.cli("records", "close", "--all", check=False).stderr


def test_close_refuses_a_record_whose_vm_is_being_reclaimed(led):
    vanished(led)
    led.cli("reclaim", "worker-1", "--wait=false")
    result = led.cli("records", "close", "worker-1", check=False)
    assert result.returncode == 1 and "would not stop that" in result.stdout and led.records()


def test_reclaim_says_before_it_waits_that_no_node_is_drained(site):
    site.lead(*EAGER, "--target-kubeconfig=none")
    site.class_with_secrets()
    vanished(site)
    command = BINARY, "reclaim", "worker-1", "--kubeconfig", site.control.kubeconfig, "-n", site.ns
    with terminal(*command) as expect:
        expect("Go on"), expect("nothing was changed", "n\n")
    assert not reclaims(site)
    with terminal(*command) as expect:
        assert "no Node is drained" in expect(r"delete 1 VM .*\s+Go on")
        expect("to go", "y\n")
        site.finish_deletion(*wait_repointed(site))


@pytest.mark.slow
@pytest.mark.seed
def test_reclaim_on_a_seed_spares_the_vm_of_another_shoots_machine(planes, seed):
    seed.start(*EAGER)
    ours, theirs = (served(seed, f"shoot-{letter}", plane) for letter, plane in zip("ab", planes, strict=True))
    ours.class_with_secrets(), theirs.class_with_secrets()
    gone, user = ours.machine(), theirs.machine()
    ours.api.abandon(gone)
    wait_for(lambda: ours.metric("release_records") == 1)
    ours.wait_checked()
    ours.cli("reclaim", "worker-1", "--wait=false")
    (reclaim,) = reclaims(ours)
    assert "shoot-b/worker-1" in ours.wait_event(reclaim, "VMInUse")["message"] and not ours.stand_ins()

    theirs.api.delete(user), theirs.finish_deletion(user)
    ours.api.annotate(reclaim, {"gardener.cloud/operation": "reconcile"})
    ours.finish_deletion(*wait_repointed(ours))
    wait_for(lambda: not seed.records() and not ours.metric("release_records"))


def test_reclaim_needs_an_instance_that_can_finish_it_and_a_living_mcm(site):
    site.start(*EAGER)
    site.class_with_secrets()
    vanished(site)

    def refusal():
        result = site.cli("reclaim", "--all", check=False)
        assert result.returncode == 1 and not reclaims(site)
        return result.stdout + result.stderr

    assert "no mcm-keeper was found" in refusal()
    for flag, words in (("--mode=observe", "takes no step"), ("--mode=enforce", "MCM is not renewing its Lease")):
        site.keeper.stop()
        site.launch("--leader-elect", flag).wait_ready()
        wait_for(lambda: site.keeper.metric("leader"))
        assert words in refusal()
    site.keeper.stop()
    assert "no replica of mcm-keeper is alive" in refusal()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("reclaim", "either the names of Machines or --all"),
        ("reclaim worker-1 --all", "either the names of Machines or --all"),
        ("records close", "either the names of Machines or --all"),
        ("reclaim --all -A", "works in one namespace"),
        ("reclaim node/worker-1", "takes a Machine"),
        ("records worker-1", "unexpected argument"),
        ("records close --all --class=small", "records close does not take --class"),
    ],
)
def test_no_selection_means_all_by_accident(arguments, words):
    result = cli(*arguments.split(), check=False)
    assert result.returncode == 2 and words in result.stderr
