"""Whether a kubelet may start here."""

import os
from pathlib import Path

from harness.process import ROOT, run

KINDS = ("mnt", "net", "pid", "uts", "ipc")


def is_writable(path):
    return not os.statvfs(path).f_flag & os.ST_RDONLY


def faults():
    """What tests/pods/sandbox would have mended."""
    host = os.environ.get("HOST_NAMESPACES", "").split()
    shared = [kind for kind in KINDS if not host or os.readlink(f"/proc/self/ns/{kind}") in host]
    found = [f"the {kind} namespace is not its own" for kind in shared]
    if len(run("ip", "-oneline", "link").stdout.splitlines()) > 1 or run("ip", "route").stdout:
        found.append("there is a way out of the network")
    cgroups = Path("/sys/fs/cgroup")
    guarded = ["/", ROOT, "/proc/sys/vm", "/proc/sys/kernel", cgroups, *filter(Path.is_mount, cgroups.iterdir())]
    return found + [f"{path} is writable" for path in guarded if is_writable(path)]
