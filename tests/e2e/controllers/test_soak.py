"""A short soak of an instance for one namespace, and faults that it has to find. `make soak` runs a long one."""

import pytest

from harness import objects as o
from harness.planted import build_with
from soak.driver import Soak
from soak.played import PlayedShoot

NO_CORDON_GUARD = [
    (
        "handlers/admission/admission.c",
        "    rules[review->kind](",
        "    if (review->kind != REVIEW_NODE)\n        rules[review->kind](",
    )
]


def start(site):
    soak = Soak(site, 1, [site.proxy()])
    soak.shoots = [PlayedShoot(soak, site, pool_size=5)]
    site.start(*soak.flags)
    return soak, soak.shoots[0]


@pytest.mark.races
def test_random_run_under_faults_converges(site):
    soak, shoot = start(site)
    soak.run(faults=80, restart_every=40)
    soak.converge()
    soak.wait_for_writes_to_stop()
    assert shoot.deletions and site.records()


@pytest.mark.slow
def test_soak_finds_a_product_that_lets_a_foreign_cordon_be_lifted(site, tmp_path):
    site.binary = build_with(NO_CORDON_GUARD, "build/asan/mcm-keeper", tmp_path / "copy")
    soak, _ = start(site)
    with pytest.raises(AssertionError, match="a foreign cordon was lifted"):
        soak.run(faults=2000)


def test_kill_is_no_excuse_for_a_snapshot_that_had_been_stored(site):
    soak, shoot = start(site)
    site.stop_mcm()  # or the Machine would carry its class
    name, _ = shoot.add_class(), shoot.add_class()
    site.settle()
    shoot.add_machine(name)
    site.settle()
    site.keeper.kill()
    fingerprint = o.fingerprint(shoot.classes[name])
    shoot.delete_class(name)
    site.api.delete(next(found for found in site.snapshots() if fingerprint in o.name_of(found)))
    soak.restart()
    site.settle()
    assert list(shoot.unmet()) == [f"worker-2 of {name} has no snapshot {fingerprint}"]
