import contextlib

import pytest

from harness.control_plane import load_crds
from harness.process import ROOT
from harness.seed import gardener_crds
from pods.cluster import Cluster
from pods.installation import IMAGE, VERSION, Installation


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), load_crds("sapcloud") + gardener_crds()) as started:
        started.start_node().load(ROOT / f"build/mcm-keeper-{VERSION}.oci.tar", IMAGE)
        yield started


@pytest.fixture
def new_installation(cluster, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield lambda namespace: stack.enter_context(Installation(cluster, namespace, tmp_path_factory.mktemp("site")))
