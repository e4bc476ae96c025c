"""`make bench`. Arguments choose among the parts: idle, reviews, fan-out, scale, incident, status, history, seed,
shoots."""

import os
import re
import sys
import tempfile
from pathlib import Path

from bench import history, reviews, scale, seed, status
from bench.incident import Incidents
from bench.stage import ROWS, Stage
from harness.control_plane import ControlPlane, load_crds
from harness.site import Site

HEADER = ["Measure", "mcm-keeper", "Tuned peer", "Default peer", "Baseline", "Result", "Target"]
CLOSING_LINES = [
    "tuned-cpu-per-review ratio",
    "seed-memory MiB",
    "seed-memory ratio",
    "cpu-per-review ratio",
    "memory ratio",
]


def measure(stage, parts):
    ratios = {}
    stage.grow_to(100)
    if "idle" in parts:
        scale.idle(stage)
    if "reviews" in parts:
        ratios["tuned-cpu-per-review ratio"], ratios["cpu-per-review ratio"] = reviews.measure(stage)
    if {"fan-out", "scale"} & parts:
        stage.grow_to(1000)
    if "fan-out" in parts:
        scale.fan_out(stage)
    if "scale" in parts:
        small = scale.footprint_of(stage)
        stage.grow_to(10_000)
        scale.report_growth("10,000 Machines against 1,000", 10, small, scale.footprint_of(stage))
        ratios["memory ratio"] = scale.peak_with_relist(stage)
    return ratios


def main():
    everything = {"idle", "reviews", "fan-out", "scale", "incident", "status", "history", "seed", "shoots"}
    parts = set(sys.argv[1:]) or everything
    if not parts <= everything:
        sys.exit(__doc__)
    ratios = {}
    with tempfile.TemporaryDirectory(prefix="mcm-keeper-bench-") as name:
        directory = Path(name)
        if parts & {"idle", "reviews", "fan-out", "scale"}:
            with ControlPlane(directory, load_crds("sapcloud")) as plane, Site(plane, "bench", directory) as site:
                ratios = measure(Stage(site), parts)
        if "incident" in parts:
            Incidents(directory).measure()
        if "status" in parts:
            status.measure(directory / "status")
        if "history" in parts:
            history.measure(directory / "history")
        if "seed" in parts:
            ratios["seed-memory MiB"], ratios["seed-memory ratio"] = seed.measure(directory / "seed")
        if "shoots" in parts:
            seed.measure_growth(directory / "shoots")
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"\n{os.cpu_count()} CPUs, {model[1] if model else os.uname().machine}. Medians, with the range in brackets.\n"
    )
    widths = [max(map(len, column)) for column in zip(HEADER, *ROWS, strict=True)]
    for row in (HEADER, ["-" * width for width in widths], *ROWS):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print()
    for name in CLOSING_LINES:
        if name in ratios:
            print(f"{name}: {ratios[name]:.1f}")


if __name__ == "__main__":
    main()
