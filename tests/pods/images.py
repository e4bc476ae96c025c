"""Packs the pause image and the last release's. That needs dpkg's database, which the sandbox hides."""

from pathlib import Path

from harness import last_release
from harness.process import ROOT, run

OUT = ROOT / "build/pods"

if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    run("cc", "-o", OUT / "pause", Path(__file__).with_name("pause.c"))
    run(ROOT / "scripts/build-image", OUT / "pause", OUT / "pause.tar", "pause:0")
    released = last_release.build() / "build/mcm-keeper"
    run(ROOT / "scripts/build-image", released, OUT / "last-release.tar", "mcm-keeper:last")
