"""The commands `history` and `rollback`."""

import json
import re

import pytest
import yaml

from harness import objects as o
from harness.keeper import cli

AWKWARD = {"id": 2**63 - 1, "ratio": 1.5, "yes": "no", "port": "8080", "empty": {}, "list": [[], None, "a\nb "]}
AWKWARD |= {"a/b~c": "<é\x1b[2J\u202e\U0001f600>", "": "", "<<": "1e3"}


def history(site, *flags):
    return json.loads(site.cli("history", "small", "-o", "json", *flags).stdout)


def edited(site, *patches):
    """Returns each state of a class, once the history has them."""
    states = [site.machine_class(providerSpec={"disks": [{"size": 1}], "zone": "a"})]
    states += [site.api.patch(states[0], patch) for patch in patches]
    site.wait_revisions(states[-1], len(states))
    return states


def failure(site, *arguments):
    result = site.cli(*arguments, check=False)
    assert result.returncode == 1 and not result.stdout
    return result.stderr


def test_history_shows_who_changed_which_fields(running):
    (first,) = edited(running)
    running.control.kubectl(
        "patch",
        "-n",
        running.ns,
        "machineclass",
        "small",
        "--type=merge",
        "-p",
        '{"providerSpec":{"disks":[{"size":2},{}],"zone":null}}',
    )
    running.wait_revisions(running.api.get(first), 2)
    running.keeper.stop()
    last = running.control.client("admin", "terraform").patch(first, {"provider": "\x1b[2J"})
    assert "does not have yet" in running.cli("history", "small").stderr
    running.start()
    running.wait_revisions(last, 3)

    rows = [re.split(r" {3,}", line) for line in running.cli("history", "machineclass/small").stdout.splitlines()]
    assert [[row[0], *row[3:]] for row in rows] == [
        ["REVISION", "AUTHOR", "CHANGED"],
        ["1", "admin", "<oldest>"],
        ["2", "admin (kubectl-patch)", "providerSpec.disks[0].size, providerSpec.disks[1], providerSpec.zone"],
        ["3 (current)", "terraform (missed the webhook)", "provider"],
    ]
    wide = running.cli("history", "small", "-o", "wide").stdout
    assert re.search(r'providerSpec.zone +"a" +<none>\n', wide) and "\x1b" not in wide
    data = history(running)
    assert data["revisions"][1]["changes"] == [
        {"field": "providerSpec.disks[0].size", "from": 1, "to": 2},
        {"field": "providerSpec.disks[1]", "to": {}},
        {"field": "providerSpec.zone", "from": "a"},
    ]
    assert yaml.safe_load(running.cli("history", "small", "-o", "yaml").stdout) == data


@pytest.mark.parametrize("extra", [{}, {"nul": "a\0b"}])
@pytest.mark.parametrize("form", ["yaml", "json"])
def test_revision_of_a_class_that_is_gone_applies_as_it_was(running, form, extra):
    _, cls = edited(running, {"providerSpec": AWKWARD | extra})
    running.api.delete(cls)
    assert not history(running)["exists"] and "kubectl apply" in failure(running, "rollback", "small")
    manifest = running.cli("history", "small", "--revision=2", *(["-ojson"] if form == "json" else [])).stdout
    assert "\x1b" not in manifest and "\u202e" not in manifest
    running.control.kubectl("apply", "-f", "-", input=manifest)
    assert o.content(running.api.get(cls)) == o.content(cls)


def test_rollback_restores_the_content_exactly_and_wakes_the_machines(running):
    bad = {"providerSpec": {"id": 1, "list": None, "new": True}, "secretRef": {"name": "wrong"}}
    first, good, cls = edited(running, {"providerSpec": AWKWARD | {"nul": "a\0b"}}, bad)
    machine = running.machine()
    cls = running.api.label(cls, {"team": "a"})

    dry = running.cli("rollback", "small", "--dry-run")
    assert "would be rolled back to revision 2" in dry.stdout and running.api.get(cls) == cls
    done = running.cli("rollback", "small")
    assert done.stdout == dry.stdout.replace("would be", "is") and "on Gardener, mend the Shoot" in done.stderr
    assert re.search(
        r'providerSpec.id +1 +9223372036854775807\n(.|\n)*secretRef +{"name":"wrong"} +<none>', done.stdout
    )
    cls = running.api.get(cls)
    assert o.content(cls) == o.content(good) and o.labels(cls) == {"team": "a"}
    running.wait_until(
        machine, lambda found: o.stamp(found, "class-fingerprint") == o.fingerprint(good) and o.wake(found)
    )
    assert running.wait_revisions(good, 4)[3]["manager"] == "kubectl-mcm-keeper"

    assert "already has" in running.cli("rollback", "small", "--to-revision=2").stdout
    running.cli("rollback", "small", "--to-revision", "1")
    assert o.content(running.api.get(cls)) == o.content(first)


def test_rollback_works_while_mcm_keeper_is_down_and_has_missed_the_edit(running):
    (good,) = edited(running)
    running.machine()
    running.keeper.stop()
    running.api.patch(good, {"provider": "typo"})
    running.cli("rollback", "small")
    assert o.content(running.api.get(good)) == o.content(good)
    running.api.purge(o.machine(running.ns))  # it alone knew what came before
    running.api.patch(good, {"provider": "typo"})
    assert "pass --to-revision" in failure(running, "rollback", "small")


def test_what_cannot_be_done_is_refused_with_its_cause(running):
    assert "not found in namespace" in failure(running, "history", "small")
    (cls,) = edited(running)
    assert "no earlier revision" in failure(running, "rollback", "small")
    assert "has no revision 7; its history has 1 to 1" in failure(running, "history", "small", "--revision=7")
    (snapshot,) = running.snapshots()
    running.wait_revisions(running.api.patch(cls, {"provider": "other"}), 2)
    running.api.delete(snapshot)
    assert "lost or corrupt" in failure(running, "rollback", "small")
    assert "<its snapshot is lost>" in running.cli("history", "small").stdout
    for arguments in (
        ["rollback"],
        ["history", "machine/small"],
        ["rollback", "small", "--to-revision=0"],
        ["history", "small", "-A"],
    ):
        assert running.cli(*arguments, check=False).returncode == 2
    assert (
        cli("__complete", "--kubeconfig", running.control.kubeconfig, "-n", running.ns, "rollback", "s").stdout
        == "small\n:4\n"
    )


def test_history_is_found_in_the_state_namespace_of_the_instance(new_site):
    site, state = new_site().install(), new_site().install()
    state.lend_to(site)
    site.lead(f"--state-namespace={state.ns}")
    state.wait_revisions(site.api.create(o.machine_class(site.ns)), 1)
    assert [found["current"] for found in history(site)["revisions"]] == [True]
