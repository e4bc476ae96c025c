"""Completion in each shell, and in kubectl."""

import os
import shutil

import pytest

from harness.keeper import BINARY
from harness.process import run, tool
from harness.terminal import terminal


@pytest.fixture
def installed(site):
    """The environment of a user who has the plugin."""
    site.machine("worker-1"), site.machine("other", metadata={"labels": {"node": "ip-10"}})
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
        (f"wake -n {site.ns} worker-1 oth", "other"),
        (f"explain -n {site.ns} node/", "node/ip-10"),
        ("release --reason ReleaseLi", "ReleaseLimitReached"),
        ("log --sin", "--since"),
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
