"""A short soak of an instance for one namespace. `make soak` runs a long one of a seed."""

from soak.driver import Soak
from soak.played import PlayedShoot


def test_random_run_under_faults_converges(site):
    soak = Soak(site, 1, [site.proxy()])
    soak.shoots = [PlayedShoot(soak, site, pool_size=5)]
    site.start(*soak.flags)
    soak.run(faults=80, restart_every=40)
    soak.converge()
    soak.wait_for_writes_to_stop()
    assert soak.shoots[0].deletions and site.records()
