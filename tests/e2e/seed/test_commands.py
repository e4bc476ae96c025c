"""The plugin's commands for all shoots of a seed."""

import json

import pytest

from harness import objects as o
from harness.keeper import cli
from harness.process import wait_for
from harness.seed import served, twin_machines

pytestmark = [pytest.mark.slow, pytest.mark.seed, pytest.mark.xdist_group("seed-commands")]


def with_contexts(seed, shoots):
    """A kubeconfig for the seed, with a context for each of those shoots."""
    config = seed.control.config({"token": seed.control.tokens["admin"]})
    for shoot in shoots:
        name, own = f"garden-{shoot.ns}-external", shoot.target.config({"token": shoot.target.tokens["admin"]})
        config["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
        for key in ("clusters", "users"):
            config[key].append(own[key][0] | {"name": name})
    (seed.dir / "all").write_text(json.dumps(config))
    return ["-A", f"--kubeconfig={seed.dir / 'all'}", "--target-context=garden-{namespace}-external"]


def test_each_shoot_is_checked_and_has_its_own_target(seed, planes):
    seed.start("--mode=enforce")
    a, b = served(seed, "shoot-a", planes[0]), served(seed, "shoot-b", planes[1])
    off = seed.add_shoot("shoot-c", planes[1])
    off.set_mode("off"), off.api.create(o.machine_class(off.ns))
    list(twin_machines([a, b]))
    a.start_mcm(15, with_manager=True), b.start_mcm(15)
    flags = with_contexts(seed, [a, b])

    def check():
        found = json.loads(cli("check", "-ojson", *flags, check=False).stdout)["checks"]
        return [(row["namespace"], row["name"], row["result"]) for row in found if row["result"] != "pass"]

    wait_for(lambda: check() == [("shoot-b", "mcm-manager-lease", "fail"), ("shoot-c", "instance", "skip")], 60, 1)
    result = cli("check", *flags, check=False)
    header, row, _, count = result.stdout.splitlines()
    assert header.split()[0] == "NAMESPACE" and row.split()[:3] == ["shoot-b", "mcm-manager-lease", "fail"]
    assert count == "1 of 3 namespaces has a check that fails." and result.returncode == 1

    b.nodes.patch(o.make("v1", "Node", None, "twin"), o.CORDON)
    for shoot, words in ((a, "twin\n"), (b, "twin (cordoned")):
        assert words in cli("explain", "node/twin", *flags[1:], "-n", shoot.ns).stdout
    given_up = {"annotations": {"node.machine.sapcloud.io/not-managed-by-mcm": "1"}, "labels": {o.MACHINE_NAME: "x"}}
    b.add(b.nodes, o.make("v1", "Node", None, "left", metadata=given_up))
    found = json.loads(cli("status", "-ojson", *flags).stdout)
    assert [(node["namespace"], node["name"]) for node in found["nodes"]] == [("shoot-b", "left")]
    assert 'no context "garden-shoot-b-external"' in cli("status", *with_contexts(seed, [a])).stderr
    assert "Put {namespace} into" in cli("status", "-A", "--target-context=x", check=False).stderr
