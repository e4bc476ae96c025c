"""A kubelet starts nowhere but in the sandbox."""

import os
import sys

import pytest

from harness.process import run

FAULTS = "from pods import isolation; print(*isolation.faults(), sep='\\n')"


def faults_after(change):
    """In a mount and a network namespace within the sandbox's."""
    script = f'{change} && exec "$0" -c "$1"'
    return run("unshare", "--mount", "--net", "sh", "-c", script, sys.executable, FAULTS).stdout.split("\n")[:-1]


@pytest.mark.parametrize(
    "change, fault",
    [
        ("true", ""),
        ("export HOST_NAMESPACES=$(readlink /proc/self/ns/net)", "the net namespace is not its own"),
        ("export HOST_NAMESPACES=$(readlink /proc/self/ns/pid)", "the pid namespace is not its own"),
        ("ip link add way-in type veth peer name way-out", "there is a way out of the network"),
        ("mount -t tmpfs writable /proc/sys/vm", "/proc/sys/vm is writable"),
        ("mount -t tmpfs writable /sys/fs/cgroup", "/sys/fs/cgroup is writable"),
    ],
)
def test_each_gap_is_found(cluster, change, fault):
    assert faults_after(change) == [fault]


def test_cluster_refuses_to_start_unless_the_sandbox_vouches_for_it(cluster, tmp_path):
    start = f"from pods.cluster import Cluster; Cluster('{tmp_path}', [])"
    result = run(sys.executable, "-c", start, env=os.environ | {"HOST_NAMESPACES": ""}, check=False)
    assert result.returncode and "a kubelet starts only under `make test-pods`: the mnt namespace" in result.stderr
    assert not list(tmp_path.iterdir())
