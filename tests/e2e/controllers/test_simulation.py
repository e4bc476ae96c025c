"""A short run of the simulation, and faults of the product that it has to find. `make simulate` runs the long form."""

import os
import re

import pytest

from harness.keeper import SANITIZER_ENV
from harness.planted import build_with
from harness.process import ROOT, run

CHECKED, QUICK = ROOT / "build/asan/simulate", "build/plain/simulate"
LARGE_POOL = 10  # each tenth seed has one

# Each read of MCM's Lease waits, at the shared rate limit, behind a dozen requests for each deleting Machine.
STARVED_LEASE_POLLER = [
    (
        "server/controllers/lease_poller.c",
        "    if (mcm_liveness_read(",
        """    EACH_OF (const Machine, machine, store_all(poller->loop->caches->machines))
        for (int i = 0; i < 12 && machine_awaits_mcm(machine); i++) {
            g_autoptr(Object) namespace = NULL;
            kube_get(poller->loop->control, QUERY(KIND_NAMESPACE, .name = machine->meta.namespace), &namespace, NULL);
        }
    if (mcm_liveness_read(""",
    )
]
LABEL_LEFT_ON = [("handlers/deletion/release.c", "if (doubt && *facts->machine->node_name)", "if (false)")]
OLD_DRAIN_CLOCK = [
    ("handlers/deletion/drain.c", "        if (machine->drain_since)\n", "        if (false)\n"),
    ("handlers/deletion/drain.c", " || machine->drain_since < facts->memory.paused_at", ""),
    ("handlers/admission/stamp_machine.c", "if (changes_annotation(review, ANNOTATION_PAUSED))", "if (false)"),
]
BLIND_TO_COLLECTOR = [
    ("handlers/deletion/collector.c", "return facts->other_vms && facts->other_vms->len;", "return !facts;")
]
OWNER_DISOWNED = [
    (
        "handlers/machine/node_ownership.c",
        "if (node && *vm && *node->vm)",
        "if (has_other_claimant)\nreturn NODE_DISPUTED;\nif (node && *vm && *node->vm)",
    ),
    ("handlers/deletion/disown.c", " && !drain_goes_on)", " && (drain_goes_on || true))"),
]
TIMEOUT_NOT_EXTENDED = [
    ("handlers/deletion/orphan.c", "if (ends_wait || (plan->wakes &&", "if (false && (plan->wakes &&")
]
ONE_POD_ASKED = [
    (
        "handlers/deletion/drain.c",
        "(!left.next || eviction->tried_at < left.eviction->tried_at)",
        "!left.next && facts->pods->len > 1 && pod == facts->pods->pdata[1]",
    ),
    ("handlers/deletion/drain.c", " || left.has_unasked", ""),
]
NO_VANISHED_RECORD = [
    ("handlers/records/records.c", "if (!draft.reason)", "if (draft.trigger == TRIGGER_VANISHED || !draft.reason)")
]
NO_UNPROVEN_RECORD = [("handlers/records/records.c", "if (!draft.reason)", "if (draft.trigger == TRIGGER_UNPROVEN)")]
RECORD_AFTER_EACH_RELIST = [("handlers/records/records.c", " || !facts->missed_states)", " || facts->now)")]
SHORT_GRACE = [("handlers/deletion/orphan.c", " + policy->orphan_grace;", " + policy->orphan_grace / 2;")]
NO_LIMIT = [
    (
        "handlers/deletion/release.c",
        "in_namespace.count < policy->orphan_release_limit &&",
        "in_namespace.count >= 0 &&",
    )
]
WITHDRAWN_RECORD_COUNTS = [
    ("handlers/deletion/orphan.c", "(!due || facts->record->trigger != TRIGGER_AUTOMATIC)", "(!due)")
]
SIGNATURE_UNCHECKED = [
    ("server/controllers/reclaim/follow.c", "record_is_authentic(record, key);", "*record->signature;"),
    ("handlers/reclaim/feasibility.c", " && record_may_be_authentic(record)", ""),
]
RECLAIM_NAMES_NO_NODE = [
    ("handlers/deletion/stand_in.c", "false) == NODE_IS_ITS_OWN)", "false) == NODE_IS_ITS_OWN && false)")
]
RESTORED_RECLAIM_KEEPS_CLASS = [
    ("handlers/admission/stamp_machine.c", "if (created)\n        disarm_", "if (false)\n        disarm_")
]
BLOCKED_WORKERS_COUNT = [("server/kube/fair_queue.c", " + MIN(bucket->blocked, BLOCKED_PER_LANE);", ";")]
WALL_CLOCK = [("server/base/steady_time.c", "known ? g_get_monotonic_time() + known :", "known && false ? 0 :")]
LATE_MANAGED_RESOURCE = [
    ("handlers/seed/provision.c", "== SHOOT_LEAVING && facts->resource &&", "== 99 && facts->resource &&")
]
WRITES_WHILE_OBSERVING = [
    ("server/controllers/work.c", "plan->write && !shoot_observes(work->shoot);", "plan->write && work;")
]

LEAKED_CLASS = [
    (
        "server/controllers/class/tracker.c",
        "(PendingRevision){object_ref(class),",
        "(PendingRevision){object_ref(object_ref(class)),",
    )
]


def kind_of(seed):
    """As tests/simulation/episode.c chooses."""
    if seed % 10 < 7:
        return "one shoot" if seed % LARGE_POOL else "a large pool"
    return "a large seed" if seed % 30 == 9 else "a seed"


def simulate(binary, seed, faults, *flags, check=True):
    command = [binary, f"--seed={seed}", f"--faults={faults}", *flags]
    return run(*command, env=os.environ | SANITIZER_ENV, check=check, timeout=1200)


def first_failure(binary, seed):
    """From that seed on, and only in episodes of its kind."""
    seeds = (each for each in range(seed, seed + 600) if kind_of(each) == kind_of(seed))
    return next(filter(lambda result: result.returncode, (simulate(binary, each, 1, check=False) for each in seeds)))


def test_invariants_hold_in_a_short_run():
    """Small episodes, until each of these has happened. Which seed brings which changes with the product."""
    unseen = {"lost replies", "crashes", "reused Node names", "restores", "migrations"}
    unseen |= {"repoints", "releases", "uncordons", "finalizers removed by hand", "VMs that MCM's collector destroyed"}
    unseen |= {"reclaims that the loop began", "reclaims that were given up"}
    unseen |= {"jumps of our wall clock", "hibernations", "timed wakes and uncordons in a healthy shoot"}
    for seed in range(11, 90):
        if unseen and "large" not in kind_of(seed):
            unseen -= set(re.findall(r"^ +[1-9]\d* (.+)$", simulate(CHECKED, seed, 1).stdout, re.M))
    assert not unseen


@pytest.mark.parametrize(
    "scenario",
    [
        "webhook-dies-later",
        "observer-sends-no-probe",
        "release-is-withdrawn-late",
        "our-clock-is-set-during-drain",
        "server-clock-is-set-during-drain",
    ],
)
def test_what_takes_minutes_holds_on_the_virtual_clock(scenario):
    assert simulate(CHECKED, 1, 1, f"--scenario={scenario}").stdout == "The scenario holds.\n"


@pytest.mark.parametrize("seed", [24, 27])
def test_a_seed_fixes_every_step(seed):
    first, second = (simulate(CHECKED, seed, 1, "--verbose").stdout for _ in range(2))
    assert "mcm-keeper: Machine/shoot/machine-" in first and first == second


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edits", "seed", "violation"),
    [
        pytest.param(STARVED_LEASE_POLLER, LARGE_POOL, "still has no stand-in", id="starved Lease poller"),
        pytest.param(LABEL_LEFT_ON, 1, "Node is touched|the label of the released Machine", id="label left on"),
        pytest.param(OLD_DRAIN_CLOCK, 12, "is deleted undrained", id="old drain clock"),
        pytest.param(BLIND_TO_COLLECTOR, 4, "MCM alone would have spared", id="blind to the collector"),
        pytest.param(OWNER_DISOWNED, 52, "we took the label from its own Machine", id="owner disowned"),
        pytest.param(TIMEOUT_NOT_EXTENDED, 3, "since we woke it", id="timeout not extended"),
        pytest.param(ONE_POD_ASKED, 1, "has never been asked to leave", id="one pod asked"),
        pytest.param(NO_VANISHED_RECORD, 4, "though the leader saw", id="no vanished record"),
        pytest.param(NO_UNPROVEN_RECORD, 101, "though the leader saw", id="no unproven record"),
        pytest.param(RECORD_AFTER_EACH_RELIST, 2, "the ordinary deletion", id="record after each relist"),
        pytest.param(SHORT_GRACE, 1, "before its grace period", id="short grace period"),
        pytest.param(NO_LIMIT, 1, "over the limit", id="no limit"),
        pytest.param(SIGNATURE_UNCHECKED, 74, "is reclaimed unasked", id="signature unchecked"),
        pytest.param(RECLAIM_NAMES_NO_NODE, 84, "leaves its Node undrained", id="reclaim names no Node"),
        pytest.param(
            RESTORED_RECLAIM_KEEPS_CLASS, 186, "may launch or adopt a VM", id="restored reclaim keeps its class"
        ),
        pytest.param(BLOCKED_WORKERS_COUNT, 9, "still waits for its", id="blocked workers count"),
        pytest.param(WALL_CLOCK, 2, "before its grace period|is deleted undrained|has not ended", id="wall clock"),
        pytest.param(LATE_MANAGED_RESOURCE, 58, "gardenlet's wait", id="late ManagedResource"),
        pytest.param(WRITES_WHILE_OBSERVING, 7, "though its mode is observe", id="writes while observing"),
    ],
)
def test_simulation_finds_a_fault_that_is_put_in(tmp_path, edits, seed, violation):
    """Few episodes show some faults, so after a change of the product, start each at the seed that this prints."""
    result = first_failure(build_with(edits, QUICK, tmp_path), seed)
    *steps, found, advice = result.stdout.splitlines()
    assert result.returncode == 1 and re.search(violation, found)
    print(advice)
    assert re.match(r"Seed \d+ fails", advice) and any(step.endswith((" is deleted", " comes")) for step in steps)


@pytest.mark.slow
def test_scenario_finds_that_a_withdrawn_record_counts(tmp_path):
    binary = build_with(WITHDRAWN_RECORD_COUNTS, QUICK, tmp_path)
    result = simulate(binary, 1, 1, "--scenario=release-is-withdrawn-late", check=False)
    assert result.returncode == 1 and "without a stored record" in result.stdout


@pytest.mark.slow
def test_simulation_finds_a_leak(tmp_path):
    result = first_failure(build_with(LEAKED_CLASS, "build/asan/simulate", tmp_path), 2)
    assert result.returncode == 1 and "memory has leaked" in result.stdout and "LeakSanitizer" in result.stderr
