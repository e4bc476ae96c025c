"""`make soak`: two replicas for three shoots, the first with the real MCM, under 10,000 faults in all."""

import os

import pytest

from harness.control_plane import ControlPlane, load_crds
from harness.proxy import FaultProxy
from harness.seed import Seed, gardener_crds, shoot_plane
from interop.build import directory_of
from interop.shoot import Shoot
from soak.driver import SoakWithElection
from soak.played import PlayedShoot
from soak.real import RealShoot

MCM_VERSION = "v0.63.1"
SEEDS = [int(seed) for seed in os.environ.get("SOAK_SEEDS", "1 2 3").split()]
FAULTS = int(os.environ.get("SOAK_FAULTS", "10000"))
ROUNDS, POOL_SIZE, KILLS = 3, 40, 20


@pytest.fixture
def seed(tmp_path):
    """The two played shoots share an API server, since their Nodes' names differ."""
    crds = load_crds(directory=directory_of(MCM_VERSION) / "crds") + gardener_crds()
    with (
        ControlPlane(tmp_path / "control", crds) as control,
        shoot_plane(tmp_path / "first") as first,
        shoot_plane(tmp_path / "second") as second,
        Seed(control, tmp_path) as seed,
    ):
        seed.install("mode=enforce")
        for letter, plane in zip("abc", (first, second, second), strict=True):
            seed.add_shoot(f"shoot-{letter}", plane)
        yield seed


@pytest.mark.parametrize("number", SEEDS)
def test_seed_converges_under_faults(seed, number):
    proxies = {plane: FaultProxy(plane) for plane in dict.fromkeys(site.target for site in seed.shoots)}
    seed.helpers += proxies.values()
    seed.router.ports = {site.ns: proxies[site.target].port for site in seed.shoots}
    soak = SoakWithElection(seed, number, [seed.proxy(), *proxies.values()], ["--orphan-release-limit-total=none"])
    soak.start()
    seed.keeper = soak.leader()
    for site in seed.shoots:
        site.play_resource_manager()
        site.wait_served()
    with Shoot(seed.shoots[0], MCM_VERSION, False) as mcm:
        soak.shoots = [RealShoot(soak, mcm, POOL_SIZE), *(PlayedShoot(soak, s, POOL_SIZE) for s in seed.shoots[1:])]
        usage = []
        for restart_every in (25, None, None):  # the same processes take the last two rounds, so that growth would show
            soak.run(FAULTS // len(SEEDS) // ROUNDS + 1, restart_every, KILLS)
            usage.append(soak.converge())
        soak.wait_for_writes_to_stop()
    deletions, lost = [shoot.deletions for shoot in soak.shoots], sum(len(shoot.lost) for shoot in soak.shoots[1:])
    print(f"\nseed {number}: {soak.faults.total()} faults {dict(soak.faults)}")
    print(f"deletions in each shoot {deletions}, {len(seed.records())} releases, {soak.kills} kills")
    print(f"{lost} Machines lost their content in a kill, before its snapshot could be written")
    print(f"after each round (KiB, threads, descriptors): {usage}")
    (memory, threads, descriptors), last = usage[1:]
    assert last[0] < memory * 1.1 and last[1] <= threads + 2 and last[2] <= descriptors + 8
    assert min(deletions) >= POOL_SIZE and soak.kills >= KILLS
