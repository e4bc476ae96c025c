"""Builds a copy of the product with a fault in it, to show that a check can fail."""

import shutil

from .process import ROOT, run


def build_with(edits, target, directory):
    """`edits` are (file, old text, new text). Only those files are compiled again."""
    variant = target.split("/")[1]
    for part in ("certs", "handlers", "server", "scripts", "tests/simulation", f"build/{variant}/obj"):
        shutil.copytree(ROOT / part, directory / part)
    for name in ("Makefile", "VERSION"):
        shutil.copy2(ROOT / name, directory)
    for name, old, new in edits:
        text = (directory / name).read_text()
        assert text.count(old) == 1
        (directory / name).write_text(text.replace(old, new))
    run("make", "-C", directory, target, timeout=600)
    return directory / target
