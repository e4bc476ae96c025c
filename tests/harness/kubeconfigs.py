"""Runs `status` with a kubeconfig, alone or beside the real kubectl."""

import json
import os

from harness import objects as o
from harness.keeper import cli
from harness.process import run, tool

UNSET = {name: "" for stem in ("http", "https", "all", "no") for name in (f"{stem}_proxy", f"{stem.upper()}_PROXY")}


def status(path, content, **options):
    path.parent.mkdir(exist_ok=True)
    content = json.dumps(content) if isinstance(content, dict) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return cli("status", "--kubeconfig", path, check=False, **options)


def works(result):
    return result.stdout == "There are no Machines in namespace kube-public.\n" and "Warning" not in result.stderr


def both(config, directory, env=None, observe=lambda result: result.returncode == 0):
    """What is observed of kubectl, which has to be what is observed of us."""
    path, env = directory / "config", UNSET | (env or {})
    path.write_text(json.dumps(config))
    options = {"check": False, "input": ""}
    raw = f"/apis/{o.MCM_API}/namespaces/default/machines"
    theirs = observe(run(tool("kubectl"), "get", "--raw", raw, "--kubeconfig", path, env=os.environ | env, **options))
    assert observe(cli("status", "--kubeconfig", path, env=env, **options)) == theirs
    return theirs
