import pytest

from harness.seed import shoot_plane
from landscape.garden import Garden


@pytest.fixture
def plane(tmp_path):
    """A shoot's. Ask for it before the garden, so that it outlives the seeds."""
    with shoot_plane(tmp_path / "shoot") as made:
        yield made


@pytest.fixture
def garden(tmp_path):
    with Garden(tmp_path) as made:
        yield made.start()
        for seed in made.seeds:
            print(seed.keeper and seed.keeper.log[-4000:], seed.installer.log[-2000:])
