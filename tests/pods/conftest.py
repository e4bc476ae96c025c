import contextlib

import pytest

from harness import objects as o
from harness.control_plane import load_crds
from harness.process import ROOT, VERSION
from harness.seed import gardener_crds
from pods.cluster import Cluster
from pods.installation import IMAGE, Installation


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), load_crds("sapcloud") + gardener_crds()) as started:
        started.start_node().load(ROOT / f"build/mcm-keeper-{VERSION}.oci.tar", IMAGE)
        for of_a_seed in (
            o.make("scheduling.k8s.io/v1", "PriorityClass", None, "gardener-system-900", value=999998900),
            o.make("v1", "Namespace", None, "garden"),
        ):
            started.admin.create(of_a_seed)
        yield started


@pytest.fixture
def new_installation(cluster, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield lambda namespace: stack.enter_context(Installation(cluster, namespace, tmp_path_factory.mktemp("site")))
