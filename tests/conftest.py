import contextlib
import secrets

import pytest

from harness.control_plane import ControlPlane, load_crds
from harness.process import run, tool
from harness.seed import Seed, gardener_crds, shoot_plane
from harness.site import Site


def pytest_runtest_setup(item):
    if item.get_closest_marker("seed") and "v1.29." in run(tool("kube-apiserver"), "--version").stdout:
        pytest.skip("a seed needs Kubernetes 1.30")


@pytest.fixture(scope="session")
def control(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("control"), load_crds()) as plane:
        yield plane


@pytest.fixture(scope="session")
def shoot(tmp_path_factory):
    """A second API server, without any CRD."""
    with ControlPlane(tmp_path_factory.mktemp("shoot")) as plane:
        yield plane


@pytest.fixture
def new_site(control, tmp_path, pytestconfig):
    """Makes sites that end with the test, and shows their logs if it fails."""
    with contextlib.ExitStack() as stack:

        def make(plane=control, target=None, namespace=None):
            name = "t-" + secrets.token_hex(4)
            (tmp_path / name).mkdir()
            site = Site(plane, namespace or name, tmp_path / name, target)
            if pytestconfig.getoption("capture") != "no":
                stack.callback(lambda: [print(keeper.log[-6000:]) for keeper in site.keepers[-2:]])
            return stack.enter_context(site)

        yield make


@pytest.fixture
def site(new_site):
    """Installed, with mcm-keeper not yet running."""
    return new_site().install()


@pytest.fixture
def running(site):
    site.start()
    return site


@pytest.fixture
def new_plane(tmp_path):
    """Makes control planes for one test alone. Ask for it before new_site, so that they outlive the sites."""
    with contextlib.ExitStack() as stack:
        yield lambda crds: stack.enter_context(ControlPlane(tmp_path / f"plane-{secrets.token_hex(4)}", crds))


@pytest.fixture
def own_plane(new_plane):
    """For a test that serves all namespaces, or leaves much behind. Ask for it before new_site."""
    return new_plane(load_crds("sapcloud"))


@pytest.fixture(scope="module")
def planes(tmp_path_factory):
    """The API servers of two shoots of a seed."""
    with shoot_plane(tmp_path_factory.mktemp("a")) as a, shoot_plane(tmp_path_factory.mktemp("b")) as b:
        yield a, b


@pytest.fixture
def seed(new_plane, tmp_path, pytestconfig):
    with Seed(new_plane(load_crds("sapcloud") + gardener_crds()), tmp_path) as made:
        yield made.install("mode=enforce")
        if made.keeper and pytestconfig.getoption("capture") != "no":
            print(made.keeper.log[-6000:])
