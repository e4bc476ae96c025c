"""What a kubectl user expects of the plugin: output forms, selectors, watching, rights, preserve and completion."""

import contextlib
import json
import os
import pty
import re
import select
import shutil
import subprocess
import time

import pytest
import yaml

from harness import objects as o
from harness.control_plane import load_crds
from harness.incident import hang, in_parallel
from harness.keeper import BINARY, cli
from harness.orphans import explain, guarded_pod, orphan, status
from harness.process import Process, run, tool, wait_for

PAUSED = {"mcm-keeper/paused": "true"}


@pytest.fixture
def alive(site):
    site.lead()
    site.start_mcm(lease_duration=15)
    site.class_with_secrets()
    return site


def test_output_forms_selector_and_exit_code(alive):
    alive.machine("healthy", metadata={"labels": {"pool": "a"}})
    assert alive.cli("status", "--exit-code").stdout.startswith("All is well")
    for name, class_name in (("no", "1e3"), ("123", "a: \u202e\n#b")):
        alive.wait_event(alive.machine(name, class_name, metadata={"labels": {"pool": "b"}}), "ClassMissing")
    alive.settle()
    as_yaml = alive.cli("status", "-o", "yaml").stdout
    assert yaml.safe_load(as_yaml) == status(alive) and as_yaml.isascii() and "\n- namespace: t-" in as_yaml
    assert yaml.safe_load(alive.cli("explain", "mc/no", "-oyaml").stdout) == explain(alive, o.machine(alive.ns, "no"))
    header, row, _ = alive.cli("status", "-owide").stdout.splitlines()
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
    machine, lost = alive.machine(), alive.machine("lost", "lost")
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
        (lambda: (alive.api.delete(lost), alive.finish_deletion(lost)), "lost +gone", r'"machines":\s+\[\]'),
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
    granted = set(f"{resources} poddisruptionbudgets leases events namespaces".split()) - {withheld}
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


@contextlib.contextmanager
def terminal(*command, env=None):
    """Yields a function that types its text, and returns all output once the pattern has appeared in what is new."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", *map(str, command)],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=os.environ | (env or {}),
    )

    def expect(pattern, typed=""):
        os.write(ours, typed.encode())
        seen, deadline = "", time.monotonic() + 40
        while not re.search(pattern, seen):
            assert select.select([ours], [], [], max(deadline - time.monotonic(), 0))[0], seen
            seen += os.read(ours, 65536).decode(errors="replace")
        return seen

    try:
        yield expect
    finally:
        process.kill(), process.wait()
        os.close(ours), os.close(theirs)


def test_six_stopped_mcms_take_one_wait_which_a_terminal_is_told_of(own_plane, new_site):
    site, namespaces = new_site(own_plane).install(), [f"shoot-{i}" for i in range(6)]

    def add(ns):
        site.api.create(o.make("v1", "Namespace", None, ns))
        site.api.create(o.machine_class(ns))
        site.api.delete(site.api.create(o.machine(ns)))

    in_parallel(add, namespaces)
    site.start_mcm(lease_duration=15, namespaces=namespaces)
    site.stop_mcm()
    proxy = site.proxy()
    config = site.control.write_kubeconfig(site.dir / "c", {"token": site.control.tokens["admin"]}, port=proxy.port)
    with terminal(BINARY, "status", "-A", "--kubeconfig", config) as expect:
        out = expect("and 3 more: MCM is not renewing")
    assert "Waiting up to 5s for renewals of 6 Leases" in out and out.count("MCMDown") == 6
    assert re.search(r" \rNAMESPACE ", out)
    readings = [request for request in proxy.requests if "machine-controller" in request.path]
    assert 1 < len(readings) <= 22 and all(request.is_list_of("leases") for request in readings)
    assert "Waiting" not in cli("status", "-A", "--kubeconfig", config).stderr


@pytest.mark.parametrize("holder", ["Machine", "Node"])
def test_preserve_starts_extends_and_stops_where_the_value_is(alive, holder):
    policy = {"metadata": {"annotations": {o.PRESERVE: "when-failed"}}}
    machine, node = alive.machine_with_node(node=policy if holder == "Node" else None)
    holding, other = (node, machine) if holder == "Node" else (machine, node)

    def preserve(*flags):
        out = alive.cli("preserve", "worker-1", *flags).stdout
        assert o.PRESERVE not in o.annotations(alive.api.get(other))
        expiry = o.expiry(alive.api.get(machine))
        return (
            out,
            o.annotations(alive.api.get(holding)).get(o.PRESERVE),
            expiry and round((o.seconds_of(expiry) - time.time()) / 3600),
        )

    assert preserve("--stop")[0] == "The Machine is not preserved.\n"
    assert preserve("--for=2h")[1:] == ("now", 2)
    assert explain(alive, machine)["preserveHolder"] == holder
    assert preserve("--for", "48h")[1:] == ("now", 48)
    out, *state = preserve("--for=1h")
    assert state == ["now", 48] and "later than asked" in out
    assert preserve("--stop")[1] is None
    alive.wait_until(machine, lambda found: not o.expiry(found))

    alive.api.annotate(holding, {o.PRESERVE: "auto-preserved"})
    alive.preserve(machine, node)
    assert preserve("--for=3h")[1:] == ("auto-preserved", 3)
    out, value, _ = preserve("--stop")
    assert value == "false" and "will delete it and its VM" in out


def test_preserve_refuses_what_would_not_work(new_plane, new_site):
    crds = load_crds("sapcloud")
    (version,) = next(crd for crd in crds if crd["spec"]["names"]["kind"] == "Machine")["spec"]["versions"]
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version["schema"]["openAPIV3Schema"] = {
        "type": "object",
        "properties": {"spec": anything, "status": {"type": "object"}},
    }
    site = new_site(new_plane(crds))
    site.machine("old"), site.api.delete(site.machine("leaving"))
    site.machine("by-node", metadata={"annotations": {o.LAST_APPLIED: "now"}, "labels": {"node": "n"}})
    for name, cause in (
        ("old", "has no preservation"),
        ("leaving", "is deleting"),
        ("by-node", "Node n holds"),
        ("x", "not found"),
    ):
        result = site.cli("preserve", name, "--for=1h", "--target-kubeconfig=none", check=False)
        assert result.returncode == 1 and cause in result.stderr
    assert not o.annotations(site.api.get(o.machine(site.ns, "old")))


@pytest.fixture
def installed(site):
    """The environment of a user who has the plugin."""
    site.machine("worker-1"), site.machine("other")
    (site.dir / "bin").mkdir()
    for name in ("mcm-keeper", "kubectl-mcm_keeper", "kubectl_complete-mcm_keeper"):
        (site.dir / "bin" / name).symlink_to(BINARY)
    path = f"{site.dir / 'bin'}:{os.environ['PATH']}"
    return {"PATH": path, "KUBECONFIG": str(site.control.kubeconfig), "HOME": str(site.dir), "TERM": "dumb"}


def completions(site):
    return [
        ("expl", "explain"),
        (f"-n {site.ns} explain wor", "worker-1"),
        (f"preserve --namespace={site.ns} oth", "other"),
        ("status --exit", "--exit-code"),
        ("status --output=ya", "yaml"),
        (f"status -n {site.ns[:-1]}", site.ns),
    ]


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_tab_completes_in_bash_and_zsh(site, installed, shell):
    start = {"bash": ["bash", "--norc"], "zsh": ["zsh", "-f"]}[shell]
    prepare = "autoload -U compinit; compinit -u; " * (shell == "zsh")
    with terminal(*start, env=installed) as expect:
        expect("ready-2", f"{prepare}source <(mcm-keeper completion {shell}); echo ready-$((1+1))\n")
        for typed, word in [*completions(site), (f"status --kubeconfig {site.dir}/cert", "certs/")]:
            line = expect(r"line-2 .*\n", f"mcm-keeper {typed}\t\x01echo line-$((1+1)) \n")  # Ctrl-A goes to the start
            assert line.rpartition("line-2 ")[2].splitlines()[0].rstrip("/").endswith(word.rstrip("/")), line


def test_completion_in_fish_and_in_kubectl(site, installed):
    env = os.environ | installed
    for typed, word in completions(site):
        script = f"mcm-keeper completion fish | source; complete -C 'mcm-keeper {typed}'"
        assert run(shutil.which("fish"), "-c", script, env=env).stdout.strip().rpartition("=")[2] == word
        assert run(tool("kubectl"), "__complete", "mcm-keeper", *typed.split(), env=env).stdout.split() == [word, ":4"]
