"""Seeded random pools: "All is well" is said exactly when each is at strength, up to date and read."""

import random

import pytest

from harness import objects as o
from harness import pools
from harness.keeper import cli

SHOOTS = 60
PHASES = ["", "Pending", "CrashLoopBackOff", "Unknown", "Failed", "Terminating", "InPlaceUpdating"]
FLAWS = ["lacks a Machine", "phase", "deleting", "old class", "old set", "not observed", "no set"]
READS = ["machinesets", "machinedeployments", "machineclasses", "nodes", "leases/machine-controller-manager"]


def random_pool(dice, namespace, name, flaw):
    desired, age = dice.randint(1, 3), dice.choice([0, 600, pools.DAY])
    deployment, machine_set, *machines = pools.pool(namespace, name, desired, desired, age=age)
    changes = {
        "phase": {"status": {"currentStatus": {"phase": dice.choice(PHASES), "lastUpdateTime": o.timestamp(-age)}}},
        "deleting": {"metadata": {"deletionTimestamp": o.timestamp(-age)}},
        "old class": {"spec": {"class": {"name": "old"}}},
    }
    machines[0] = o.merged(machines[0], changes.get(flaw, {}))
    changes = {
        "old set": {"status": {"replicas": desired, "updatedReplicas": desired - 1}},
        "not observed": {"metadata": {"generation": 2}},
    }
    deployment = o.merged(o.merged(deployment, {"spec": {"paused": dice.random() < 0.3}}), changes.get(flaw, {}))
    is_lone = flaw in (None, "lacks a Machine", "phase", "deleting") and dice.random() < 0.3
    groups = [deployment] if flaw == "no set" else [machine_set] if is_lone else [deployment, machine_set]
    return groups + machines[flaw == "lacks a Machine" :]


@pytest.mark.slow
def test_all_is_well_is_never_said_of_a_pool_that_is_short_out_of_date_or_unread(own_plane, new_site):
    dice, site, objects, cases = random.Random(1), new_site(own_plane).install(), [], {}
    for ns in (f"shoot-{i}" for i in range(SHOOTS)):
        flaws = [dice.choice(FLAWS) if dice.random() < 0.35 else None for _ in range(dice.randint(1, 3))]
        cases[ns] = flaws, dice.choice(READS) if dice.random() < 0.25 else None
        site.api.create(o.make("v1", "Namespace", None, ns))
        objects += [pools.aged(o.machine_class(ns, name), 0) for name in ("small", "old")]
        objects += [obj for i, flaw in enumerate(flaws) for obj in random_pool(dice, ns, f"pool-{i}", flaw)]
    pools.store(site, objects)
    proxy = site.proxy()
    config = own_plane.write_kubeconfig(site.dir / "c", {"token": own_plane.tokens["admin"]}, port=proxy.port)

    well = 0
    for ns, (flaws, unread) in cases.items():
        site.start_mcm(lease_duration=15, namespaces=[ns], with_manager=True)
        proxy.rule = lambda request, unread=unread: 403 if unread and f"/{unread}" in request.path else None
        result = cli("status", "--exit-code", "-n", ns, "--kubeconfig", config, check=False)
        site.stop_mcm()
        is_well = not any(flaws) and not unread
        assert ("All is well" in result.stdout) == is_well, (ns, flaws, unread, result.stdout, result.stderr)
        assert any(flaws) or result.returncode == (4 if unread else 0), (ns, unread, result.stdout, result.stderr)
        well += is_well
    assert 10 < well < SHOOTS - 20 and {flaw for flaws, _ in cases.values() for flaw in flaws} == {None, *FLAWS}
