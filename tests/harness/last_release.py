"""The last release, from the git history."""

import os

from .process import ROOT, run

COMMIT = "c0900f2"


def build():
    """Returns its tree, in which its binary is built once."""
    tree = ROOT / "build/releases" / COMMIT
    if not (tree / "build/mcm-keeper").exists():
        tree.mkdir(parents=True, exist_ok=True)
        run("git", "archive", "-o", tree / "source.tar", COMMIT, cwd=ROOT)
        run("tar", "-xf", "source.tar", cwd=tree)
        run("make", "-j2", "CFLAGS=-O0 -g0 -fno-lto", cwd=tree, env=os.environ | {"MAKEFLAGS": ""})
    return tree
