"""`wake`, `release` and `preserve` on several Machines, and the selections of `status`."""

import json
import os
import re
import time

import pytest

from harness import objects as o
from harness.api import refusal
from harness.control_plane import succeeds
from harness.keeper import BINARY, SANITIZER_ENV
from harness.orphans import explain, orphan, status
from harness.pools import failing, member, pool, store
from harness.process import ROOT, run, wait_for
from harness.terminal import terminal

QUOTA = failing("quota exceeded")


def on_terminal(site, *arguments):
    line = f'"$0" "$@" --kubeconfig={site.control.kubeconfig} -n {site.ns}; echo "exit $?"'
    return terminal("sh", "-c", line, BINARY, *arguments, env=SANITIZER_ENV)


def woken(site):
    return {o.name_of(machine) for machine in site.api.list("machines", site.ns) if o.wake(machine)}


def versions(site):
    return list(map(o.version_of, site.api.list("machines", site.ns)))


def two_pools(site, failing_in_a=1):
    a, b = pool(site.ns, "a", 1 + failing_in_a, 1), pool(site.ns, "b", 2, 1)
    labels = {"metadata": {"labels": {"tier": "db"}}}
    stuck = [member(a[1], f"a-stuck-{i}", **QUOTA) for i in range(failing_in_a)]
    site.machine_class()
    store(site, [*a, *b, *stuck, member(b[1], "b-stuck", **QUOTA | labels)])
    site.start_mcm(with_manager=True)


def refuse_writes_to(site, name):
    match = {
        "resourceRules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["*"]}]
    }
    rule = {"expression": f"request.name != '{name}' || request.namespace != '{site.ns}'", "message": "hands off"}
    policy = {"matchConstraints": match, "validations": [rule]}
    binding = {"policyName": site.ns, "validationActions": ["Deny"]}
    for kind, spec in (("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)):
        site.add(site.api, o.make(o.REGISTRATION_API, kind, None, site.ns, spec=spec))
    patch = {"metadata": {"labels": {"a": "b"}}}
    wait_for(lambda: not succeeds(lambda: site.api.patch(o.machine(site.ns, name), patch, dryRun="All")))
    assert "hands off" in refusal(lambda: site.api.patch(o.machine(site.ns, name), patch))


@pytest.mark.slow
def test_one_command_wakes_500_shows_its_progress_and_goes_on_past_a_failure(own_plane, new_site):
    site = new_site(own_plane).install()
    two_pools(site, 499)
    refuse_writes_to(site, "a-stuck-100")
    before = versions(site)
    result = site.cli("wake", "--reason=CreationFailing", "--dry-run=server", check=False)
    assert "499 of 500 can be done." in result.stdout and versions(site) == before
    with on_terminal(site, "wake", "--reason", "CreationFailing") as expect:
        seen = expect(r"exit \d")
    assert "Waking Machine 250 of 500" in seen and re.search("a-stuck-100 failed: .*hands off", seen)
    assert "499 of 500 are done. 1 failed or was refused." in seen and "exit 1" in seen
    assert woken(site) == {"b-stuck", *(f"a-stuck-{i}" for i in range(499) if i != 100)}

    proxy = site.proxy()
    through = f"--server=https://127.0.0.1:{proxy.port}"
    site.cli("wake", "--reason=CreationFailing", through, check=False)
    assert sum(request.is_write for request in proxy.requests) == 500 and len(proxy.requests) < 530
    proxy.rule = lambda request: "cut" if request.is_write else None
    assert site.cli("wake", "--pool=a", through, check=False).stdout.count("it was not tried") == 497


def test_selections_take_just_their_machines(new_site):
    site = new_site()
    two_pools(site)
    for flags, names in (
        (["--pool=a"], "a-abc-0 a-stuck-0"),
        (["--reason=CreationFailing"], "a-stuck-0 b-stuck"),
        (["--reason=CreationFailing", "--pool=b"], "b-stuck"),
        (["-l", "tier=db", "--pool=b"], "b-stuck"),
        (["machines", "b-stuck", "machine/a-abc-0", "b-stuck"], "b-stuck a-abc-0"),
    ):
        found = json.loads(site.cli("wake", "--dry-run", "-ojson", *flags).stdout)["machines"]
        assert [(each["name"], each["result"]) for each in found] == [(name, "planned") for name in names.split()]
    assert site.cli("preserve", "--pool=b", "--for=1h", "--dry-run").stdout.count("would be preserved") == 2
    for command in (["wake"], ["release"], ["preserve", "--for=1h"]):
        for flags, code, cause in (
            ([], 2, "is required"),
            (["--all"], 2, "does not take --all"),
            (["-l", ""], 2, "would take all"),
            (["-l", " ", "--pool=a"], 2, "would take all"),
            (["--pool=", "--reason=CreationFailing"], 2, "would take all"),
            (["-l", "tier=web", "-l", "tier"], 2, "given twice"),
            (["--pool=a", "b-stuck"], 2, "either"),
            (["--pool=a", "-A"], 2, "one namespace"),
            (["--reason=CreationFailed"], 2, "did you mean CreationFailing?"),
            (["--reason=DrainBlocked"], 1, "matches this selection"),
            (["-l", "tier=web"], 1, "matches this selection"),
            (["--pool=c"], 1, 'pool "c" not found'),
            (["nobody"], 1, "not found"),
        ):
            result = site.cli(*command, *flags, check=False)
            assert (result.returncode, cause in result.stderr) == (code, True), (command, flags, result.stderr)
    assert not woken(site)

    site.api.annotate(o.machine(site.ns, "a-abc-0"), {"mcm-keeper/paused": "true"})
    result = site.cli("wake", "nobody", "a-abc-0", "b-stuck", check=False)
    assert re.findall(r"^\S+ (\w+):", result.stdout, re.M) == ["failed", "refused", "woken"] and result.returncode == 1
    assert woken(site) == {"b-stuck"}


def test_status_selects_and_its_names_go_through_a_pipe(new_site):
    site = new_site()
    two_pools(site)
    found = status(site, "--pool=a")
    assert [each["name"] for each in found["pools"] + found["machines"]] == ["a", "a-stuck-0"]
    assert [each["name"] for each in status(site, "--reason=MachinesStuck")["pools"]] == ["a", "b"]
    nothing = site.cli("status", "--reason=DrainBlocked").stdout
    assert "no Machines of this selection" in nothing and "All is well" not in nothing
    assert [row.split()[0] for row in site.cli("status", "--no-headers").stdout.splitlines()] == [
        "a-stuck-0",
        "b-stuck",
    ]
    env = os.environ | {"KUBECONFIG": str(site.control.kubeconfig), "PATH": f"{ROOT}/build/tools:{os.environ['PATH']}"}
    names = f"{BINARY} status -A --reason CreationFailing -o name | grep {site.ns} | xargs -L1"
    got = run("sh", "-c", f"{names} kubectl --cache-dir={site.dir} get -o name && {names} {BINARY} wake", env=env)
    assert set(re.findall("sapcloud.io/(.*)", got.stdout)) == woken(site) == {"a-stuck-0", "b-stuck"}
    with on_terminal(site, "status", "--watch") as expect:
        expect("2 Machines need attention now")
        site.play(o.machine(site.ns, "b-stuck"), "Running")
        expect("1 Machine needs attention now")


def test_wake_beside_an_instance_counts_in_the_stamp_and_leaves_a_deleting_machine_to_the_loop(alive):
    living, deleting = alive.machine("living"), alive.machine("deleting")
    alive.api.delete(deleting)
    alive.cli("wake", "living", "deleting")
    living, deleting = alive.api.get(living), alive.api.get(deleting)
    assert o.stamp(living) == "2" and o.wake(living).startswith("person") and o.wake(deleting).startswith("webhook")


def test_wake_without_an_instance_gives_a_drain_that_has_not_begun_its_full_time(new_site):
    site = new_site()
    site.machine_class()
    waiting, draining = (site.machine(name, spec={"drainTimeout": "1s"}) for name in ("waiting", "draining"))
    site.api.delete(waiting), site.api.delete(draining)
    site.play(draining, "Terminating", "Delete", "Processing", "Initiate node drain")
    time.sleep(2)
    site.cli("wake", "waiting", "draining")
    waiting, draining = site.api.get(waiting), site.api.get(draining)
    assert o.wake(waiting) and o.wake(draining) and draining["spec"]["drainTimeout"] == "1s"
    assert int(waiting["spec"]["drainTimeout"].removesuffix("s")) >= 3


def test_release_asks_on_a_terminal_and_takes_only_orphans(alive):
    (first, _), (second, _) = orphan(alive, "first"), orphan(alive, "second")
    alive.machine("living"), alive.api.delete(alive.machine("leaving"))
    for machine in (first, second):
        alive.wait_state(machine, "GracePeriod")
    alive.settle()
    before = versions(alive)
    assert alive.cli("release", "--reason=GracePeriod", "--dry-run").stdout.count("planned") == 2
    with on_terminal(alive, "release", "--reason=GracePeriod") as expect:
        assert re.search("2 Machines .* destroys the VM", expect(r"\[y/N\]"))
        assert "nothing was changed" in expect("exit 1", "\n")
    result = alive.cli("release", "living", "leaving", check=False)
    assert "not deleting" in result.stdout and "no orphan" in result.stdout and result.returncode == 1
    assert versions(alive) == before
    with on_terminal(alive, "release", "first") as expect:
        expect(r"\[y/N\]"), expect("exit 0", "y\n")
    with on_terminal(alive, "release", "second", "--yes") as expect:
        assert "y/N" not in expect("exit 0")
    alive.wait_gone(first), alive.wait_gone(second)
    assert [(r["data"]["trigger"], r["data"]["user"]) for r in alive.records()] == [("operator", "admin")] * 2
    with on_terminal(alive, "records", "close", "--all") as expect:
        expect(r"\[y/N\]"), expect("exit 1", "no\n")
    assert len(alive.records()) == 2

    alive.keeper.stop()
    orphan(alive, "third")
    assert "a release needs one" in alive.cli("release", "third", check=False).stderr


def test_release_takes_just_the_orphans_of_a_label_or_a_pool(alive):
    deployment, machine_set = pool(alive.ns, "a", 1, 0)
    store(alive, [deployment, machine_set])
    metadata = {
        "labelled": {"labels": {"tier": "db"}},
        "in-pool": {"ownerReferences": member(machine_set, "in-pool")["metadata"]["ownerReferences"]},
        "other": {},
    }
    machines = {name: alive.api.patch(orphan(alive, name)[0], {"metadata": metadata[name]}) for name in metadata}
    for name, flag in (("labelled", "--selector=tier=db"), ("in-pool", "--pool=a")):
        alive.wait_state(machines[name], "GracePeriod")
        assert re.findall(r"^(\S+) releasing", alive.cli("release", flag).stdout, re.M) == [name]
        alive.wait_gone(machines[name])
    assert sorted(record["data"]["machine"] for record in alive.records()) == ["in-pool", "labelled"]


def test_preserve_takes_several_and_asks_before_a_stop_that_costs_a_vm(alive):
    pairs = [alive.machine_with_node(name, metadata={"labels": {"keep": "yes"}}) for name in ("well", "failed")]
    alive.settle()
    before = versions(alive)
    assert alive.cli("preserve", "-l", "keep", "--for=3d", "--dry-run").stdout.count("would be preserved") == 2
    assert versions(alive) == before
    assert "2 of 2 are done." in alive.cli("preserve", "-l", "keep", "--for=3d").stdout
    alive.preserve(*pairs[1])
    with on_terminal(alive, "preserve", "--stop", "well") as expect:
        assert "y/N" not in expect("exit 0")
    with on_terminal(alive, "preserve", "--stop", "--reason=Preserved") as expect:
        assert "1 Failed Machine and its VM" in expect(r"\[y/N\]")
        expect("exit 1", "n\n")
    assert o.annotations(alive.api.get(pairs[1][0]))[o.PRESERVE] == "now"

    alive.cli("preserve", "well", "--for=3d")
    with on_terminal(alive, "preserve", "--stop", "-l", "keep") as expect:
        expect(r"1 Failed Machine and its VM\.\s+Go on\? \[y/N\]")
        alive.preserve(*pairs[0])
        assert "well failed: it has just turned Failed" in expect("exit 1", "y\n")
    assert [o.annotations(alive.api.get(machine))[o.PRESERVE] for machine, _ in pairs] == ["now", "false"]


def test_pause_says_that_it_does_not_stop_mcm(alive):
    found = explain(alive, alive.machine(metadata={"annotations": {"mcm-keeper/paused": "true"}}))
    assert "MCM is not paused" in found["next"] and "mcm-keeper preserve" in found["commands"][-1]["run"]
