"""`status` and `explain` as a kubectl user expects them: output forms, selectors, watching and rights."""

import json
import re
import time

import pytest
import yaml

from harness import objects as o
from harness.incident import hang, in_parallel
from harness.keeper import BINARY, cli
from harness.orphans import explain, guarded_pod, orphan, status
from harness.process import Process, run, wait_for
from harness.terminal import terminal

PAUSED = {"mcm-keeper/paused": "true"}


@pytest.fixture
def eventful(site):
    """One Machine in each state, and one release record."""
    site.start("--mcm-lease=none")
    site.machine_class()
    site.machine_with_node("healthy")
    site.machine("paused", metadata={"annotations": {"mcm-keeper/paused": "true"}})
    site.machine("classless", "\x1b[31mred\u202e")
    site.preserve(*site.machine_with_node("preserved", metadata={"annotations": {o.PRESERVE: "now"}}), phase="Running")
    orphan, released = site.machine("orphan", "lost"), site.machine("released", "lost")
    site.api.delete(orphan), site.api.delete(released)
    site.api.annotate(released, {"mcm-keeper/release": "now"})
    site.wait_gone(released)
    site.wait_state(orphan, "GracePeriod")
    return site


def test_status_reads_like_kubectl(eventful):
    out = eventful.cli("status", "--mcm-lease=none").stdout
    causes, machines, records = (part.splitlines() for part in out.split("\n\n"))
    assert [line for line in causes if line[0] != " "] == [
        "ClassMissing: Machine classless",
        "GracePeriod: Machine orphan",
    ]
    assert machines[0].split() == ["NAME", "STATE", "REASON", "FOR", "PHASE", "CLASS", "NODE", "AGE"]
    assert [line.split()[:3] for line in machines[1:]] == [
        ["classless", "no-class", "ClassMissing"],
        ["orphan", "orphaned", "GracePeriod"],
        ["paused", "paused", "Paused"],
        ["preserved", "preserved", "Preserved"],
    ]
    assert all(re.fullmatch(r"\d+s", line.split()[3]) for line in machines[1:4])
    assert len({tuple(match.start() for match in re.finditer(r"\S+", line)) for line in machines}) == 1
    assert re.fullmatch(r"\d+s", machines[1].split()[-1])
    assert records[2].split()[:2] == ["released", "files:///zone-a/vm-released"]
    assert "\x1b" not in out and "\u202e" not in out

    as_json = eventful.cli("status", "--mcm-lease=none", "-o=json").stdout
    assert "\u202e" not in as_json
    assert json.loads(as_json)["machines"][0]["class"] == "\x1b[31mred\u202e"
    assert [record["machine"] for record in json.loads(as_json)["records"]] == ["released"]

    everywhere = eventful.cli("status", "-A", "--mcm-lease=none").stdout
    assert "\n\nNAMESPACE " in everywhere
    assert re.search(rf"^{eventful.ns} +orphan +orphaned +GracePeriod", everywhere, re.MULTILINE)


def test_explain_says_why_what_next_and_when(eventful):
    def explain(name):
        return eventful.cli("explain", name, "--mcm-lease=none").stdout

    assert re.search(r"Why: +.*no snapshot.*\nNext: +.*release begins in 9m\d+s", explain("orphan"))
    assert "GraceStarted" in explain("orphan")
    assert re.search(r"cordoned by MCM(.|\n)*Next: +Preservation stops in 59m", explain("preserved"))
    assert "All is well" in explain("machine.machine.sapcloud.io/healthy")
    assert "collector destroys the VM as soon as any class can list it; until then it runs on" in explain("released")
    missing = eventful.cli("explain", "nobody", check=False)
    assert (missing.returncode, missing.stderr) == (
        1,
        f'mcm-keeper: Machine "nobody" not found in namespace {eventful.ns}, nor in the journal. '
        "For a Node, say node/NAME\n",
    )


def test_status_is_a_sentence_when_all_is_well_and_follows_the_context(site):
    site.machine_class(), site.machine(), site.start_mcm(lease_duration=15)
    config = site.control.config({"token": site.control.tokens["admin"]})
    config["contexts"].append({"name": "shoot", "context": {"cluster": "here", "user": "me", "namespace": site.ns}})
    (site.dir / "config").write_text(json.dumps(config))
    env = {"KUBECONFIG": str(site.dir / "config")}
    out = cli("status", "--context", "shoot", "--cert-secret=x", "--webhook-port=1", env=env).stdout
    assert out.startswith(f"All is well. No Machine in namespace {site.ns} is orphaned") and out.count("\n") == 1
    assert "it has: main, shoot" in cli("status", "--context=other", env=env, check=False).stderr


def test_explain_sees_mcm_alive(site):
    site.start_mcm(lease_duration=15)
    site.api.delete(site.machine())
    assert json.loads(site.cli("explain", "worker-1", "-ojson").stdout)["reason"] == "GraceStarted"


def test_output_forms_selector_and_exit_code(alive):
    alive.machine("healthy", metadata={"labels": {"pool": "a"}})
    alive.wait_all_is_well()
    for name, class_name in (("no", "1e3"), ("123", "a: \u202e\n#b")):
        alive.wait_event(alive.machine(name, class_name, metadata={"labels": {"pool": "b"}}), "ClassMissing")
    alive.settle()
    as_yaml = alive.cli("status", "-o", "yaml").stdout
    assert yaml.safe_load(as_yaml) == status(alive) and as_yaml.isascii() and "\n- namespace: t-" in as_yaml
    assert yaml.safe_load(alive.cli("explain", "mc/no", "-oyaml").stdout) == explain(alive, o.machine(alive.ns, "no"))
    header, row, _ = alive.cli("status", "-owide").stdout.splitlines()[-3:]
    assert header.split()[-2:] == ["PROVIDERID", "MESSAGE"] and "is missing, so MCM" in row
    names = alive.cli("status", "-o", "name").stdout.split()
    assert len(alive.control.kubectl("get", "-n", alive.ns, *names, "--no-headers").stdout.splitlines()) == 2
    assert alive.cli("status", "--exit-code", "-l", "pool in (b)", check=False).returncode == 3
    assert alive.cli("status", "--exit-code", "-lpool=a").stdout.startswith("No Machine with these labels")
    assert "unable to parse" in alive.cli("status", "-l", "a b", check=False).stderr


@pytest.mark.parametrize("command", ["status", "explain x", "check", "preserve x --stop"])
def test_mistyped_namespace_is_an_error(control, command):
    result = cli("-n", "tpyo", "--kubeconfig", control.kubeconfig, *command.split(), check=False)
    assert (result.returncode, result.stdout) == (1, "") and 'namespace "tpyo" does not exist' in result.stderr


@pytest.mark.parametrize("form", ["text", "json"])
def test_watch_prints_what_changes_and_lists_once(alive, form):
    machine = alive.machine()
    lost = alive.machine("lost", "lost", spec={"providerID": None}, metadata={"finalizers": None})  # goes in one write
    proxy = alive.proxy()
    config = alive.control.write_kubeconfig(
        alive.dir / "c", {"token": alive.control.tokens["admin"]}, alive.ns, proxy.port
    )
    watch = Process([BINARY, "status", "-w", f"--kubeconfig={config}", "-o", form], alive.dir / "watch.log")
    alive.helpers.append(watch)
    steps = [
        (lambda: None, "lost +no-class", "ClassMissing"),
        (lambda: alive.api.annotate(machine, PAUSED), "worker-1 +paused +Paused", "Paused"),
        (lambda: alive.api.annotate(machine, dict.fromkeys(PAUSED)), "worker-1 +ok +Settled", "machines"),
        (lambda: alive.api.delete(lost), "lost +gone", r'"machines":\s+\[\]'),
    ]
    seen = 0
    for step, row, data in steps:
        step()
        wait_for(lambda seen=seen, pattern=row if form == "text" else data: re.search(pattern, watch.log[seen:]))
        seen = len(watch.log)
    assert watch.log.count("NAME " if form == "text" else '"machines"') == (1 if form == "text" else 4)
    assert sum(request.is_list_of("machines") for request in proxy.requests) == 2


def test_request_timeout_ends_the_wait(site):
    proxy = site.proxy()
    answering = hang(proxy)
    config = site.control.write_kubeconfig(site.dir / "c", {"token": "t"}, port=proxy.port)
    result = run(BINARY, "status", "--kubeconfig", config, "--request-timeout=1", check=False, timeout=25)
    answering.set()
    assert result.returncode == 1 and "Timeout was reached" in result.stderr


@pytest.mark.parametrize(
    "withheld, line",
    [
        ("machineclasses", "MachineClasses are left out"),
        ("secrets", "Secrets are left out"),
        ("configmaps", "release records are left out"),
        ("machinesets", "pools are left out"),
        ("nodes", "Nodes are left out"),
        ("pods", "pods are left out"),
        ("poddisruptionbudgets", "disruption budgets are left out"),
        ("leases", "MCM's Leases are left out"),
    ],
)
def test_user_without_a_right_gets_the_rest_and_a_line(alive, withheld, line):
    alive.machine("healthy")
    alive.machine("crashing", phase="CrashLoopBackOff")
    leaving, node = alive.machine_with_node("leaving")
    guarded_pod(alive, node)
    alive.api.delete(leaving)
    alive.wait_state(orphan(alive, "orphan")[0], "GracePeriod")

    rbac, resources = "rbac.authorization.k8s.io/v1", "machines machineclasses secrets configmaps nodes pods"
    granted = set(
        f"{resources} machinesets machinedeployments poddisruptionbudgets leases events namespaces".split()
    ) - {withheld}
    rules = [{"apiGroups": ["*"], "resources": sorted(granted), "verbs": ["get", "list"]}]
    alive.add(alive.api, o.make(rbac, "ClusterRole", None, alive.ns, rules=rules))
    binding = {"roleRef": {"kind": "ClusterRole", "name": alive.ns}, "subjects": [{"kind": "User", "name": alive.ns}]}
    alive.add(alive.api, o.make(rbac, "ClusterRoleBinding", None, alive.ns, **binding))
    config = alive.control.write_kubeconfig(alive.dir / "c", {"token": alive.control.tokens["admin"], "as": alive.ns})

    access = {"spec": {"user": alive.ns, "resourceAttributes": {"verb": "list", "resource": "events"}}}
    reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(lambda: alive.api.call("POST", reviews, access)["status"]["allowed"])

    result = alive.cli("status", "-ojson", f"--kubeconfig={config}", check=False)
    reasons = {found["name"]: found["reason"] for found in json.loads(result.stdout)["machines"]}
    expected = {"crashing": "CreationFailing", "orphan": "GracePeriod", "leaving": "DrainBlocked"}
    if withheld in ("nodes", "pods", "poddisruptionbudgets"):
        del expected["leaving"]
    assert reasons == expected and result.returncode == 0
    assert re.search(rf'Warning: {line}: .*cannot \w+ resource "{withheld}"', result.stderr)


@pytest.mark.slow
def test_six_stopped_mcms_take_one_wait_which_a_terminal_is_told_of(own_plane, new_site):
    site, namespaces = new_site(own_plane).install(), [f"shoot-{i}" for i in range(6)]

    def add(ns):
        site.api.create(o.make("v1", "Namespace", None, ns))
        site.api.create(o.machine_class(ns))
        site.api.delete(site.api.create(o.machine(ns)))

    in_parallel(add, namespaces)
    site.start_mcm(lease_duration=600, namespaces=namespaces)
    site.stop_mcm()
    time.sleep(4)  # the Leases are now neither fresh nor expired, so only another read can tell
    proxy = site.proxy()
    config = site.control.write_kubeconfig(site.dir / "c", {"token": site.control.tokens["admin"]}, port=proxy.port)
    with terminal(BINARY, "status", "-A", "--kubeconfig", config) as expect:
        out = expect("and 3 more: MCM is not renewing")
    assert "Waiting up to 5s for renewals of 6 Leases" in out and out.count("MCMDown  ") == 6
    assert re.search(r" \rMCMDown: 6 Machines", out)
    reads = [request for request in proxy.requests if "machine-controller" in request.path]
    assert 1 < len(reads) <= 22 and all(request.is_list_of("leases") for request in reads)
    assert "Waiting" not in cli("status", "-A", "--kubeconfig", config).stderr
