import pytest

from harness.control_plane import ControlPlane, load_crds
from interop.build import directory_of
from interop.shoot import Shoot


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that share a control plane go to one worker."""
    for item in items:
        if item.path.parent.name == "interop":
            item.add_marker(pytest.mark.xdist_group(f"{item.path.stem}-{item.callspec.params['setup']}"))


@pytest.fixture(scope="module")
def setup(request):
    """A version of MCM, and whether mcm-keeper runs beside it. Tests choose with shoot.on()."""
    return request.param


@pytest.fixture(scope="module")
def control(setup, tmp_path_factory):
    with ControlPlane(
        tmp_path_factory.mktemp("control"), load_crds(directory=directory_of(setup[0]) / "crds")
    ) as plane:
        yield plane


@pytest.fixture
def mcm(setup, new_site):
    """Two Running Machines of one MachineDeployment."""
    with Shoot(new_site(), *setup) as shoot:
        yield shoot.with_pool(2)
