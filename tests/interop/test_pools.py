"""Each reason of a pool is caused beside the real MCM, and cured by the commands that `explain` gives."""

from harness import objects as o
from harness.advice import add_mcm_deployment, follow
from harness.pools import assert_pool_stuck, counted, findings
from harness.process import wait_for
from interop.shoot import on, roll_to

latest = on("v0.63.1")
KEEP_UNHEALTHY = {"template": {"spec": {"healthTimeout": "10m"}}}


def is_cured(mcm, count, class_name="small"):
    mcm.wait_running(count, class_name)
    wait_for(lambda: mcm.site.cli("status", "--exit-code", check=False).stdout.startswith("All is well"), 30, 0.5)
    return wait_for(lambda: not counted(mcm.site, "stuck_pools"), 30, 0.5)  # the leader polls the Leases


@latest
def test_manager_down(mcm):
    add_mcm_deployment(mcm.site)
    mcm.processes[1].kill()
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 5}})
    follow(mcm.site, assert_pool_stuck(mcm.site, mcm.pool, "ManagerDown"))
    deployment = mcm.api.get(o.make("apps/v1", "Deployment", mcm.site.ns, "machine-controller-manager"))
    assert "kubectl.kubernetes.io/restartedAt" in o.annotations(deployment["spec"]["template"])
    mcm.processes[1] = mcm.run("machine-controller-manager")  # as the Deployment's controller would
    assert is_cured(mcm, 5)
    wait_for(lambda: not findings(mcm.site))


@latest
def test_frozen_and_then_paused(mcm):
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 7}})
    held = {"finalizers": ["example.com/slow"]}
    pods = [mcm.site.pod(mcm.node_of(m), f"app-{o.name_of(m)}", metadata=held) for m in mcm.wait_running(7)]
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 1}})
    mcm.site.wait_until(mcm.pool, lambda found: o.labels(found).get("freeze"))
    assert mcm.site.cli("status", "--exit-code").stdout.startswith("On the way")  # that is an ordinary scale-down
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 2}})
    follow(mcm.site, assert_pool_stuck(mcm.site, mcm.pool, "Frozen", "Max-ScaleUp-Limit"))
    wait_for(lambda: len(mcm.machines()) == 8, 60)
    for pod in pods:
        mcm.api.patch(pod, {"metadata": {"finalizers": None}})
    assert is_cured(mcm, 2)

    mcm.add_class("large")
    mcm.api.patch(mcm.pool, o.merged(roll_to("large"), {"spec": {"paused": True}}))
    follow(mcm.site, assert_pool_stuck(mcm.site, mcm.pool, "RolloutPaused"))
    assert is_cured(mcm, 2, "large")


@latest
def test_many_unhealthy_and_then_machines_stuck(mcm):
    mcm.api.patch(mcm.pool, {"spec": KEEP_UNHEALTHY})
    wait_for(lambda: all(machine["spec"]["healthTimeout"] == "10m0s" for machine in mcm.machines()), 90, 0.5)
    for machine in mcm.wait_running(2):
        mcm.set_ready(machine, "False")
    follow(mcm.site, assert_pool_stuck(mcm.site, mcm.pool, "ManyUnhealthy", "2 of its 2", "is not Ready"))
    assert is_cured(mcm, 2)

    spec = {key: mcm.cls[key] for key in ("secretRef", "credentialsSecretRef", "nodeTemplate", "providerSpec")}
    mcm.site.machine_class("large", **spec)
    mcm.api.patch(mcm.credentials, {"stringData": {"key": ""}})
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 4}})
    other = mcm.deployment(1, "other", "large")
    assert_pool_stuck(mcm.site, other, "MachinesStuck", "1 of its Machines")
    found = assert_pool_stuck(mcm.site, mcm.pool, "MachinesStuck", "2 of its Machines", "lack key")
    assert "CreationFailing" in follow(mcm.site, found, edit={"stringData": {"key": "again"}})
    mcm.site.wait_until(other, lambda pool: o.dig(pool, "status", "readyReplicas"), 60)
    mcm.api.patch(other, {"spec": {"replicas": 0}})
    assert is_cured(mcm, 4)


@latest
def test_quota_that_leaves_too_few_replicas_and_then_stalls_a_rollout(mcm):
    def limit_machines(count):
        """No controller keeps a quota's status here, and the API server goes by that."""
        hard = {"count/machines.machine.sapcloud.io": str(count)}
        quota = mcm.api.apply(o.make("v1", "ResourceQuota", mcm.site.ns, "machines", spec={"hard": hard}))
        return mcm.api.set_status(quota, {"hard": hard, "used": dict.fromkeys(hard, str(len(mcm.machines())))})

    def raise_quota(found):
        follow(mcm.site, found, edit={"spec": {"hard": {"count/machines.machine.sapcloud.io": "99"}}})
        limit_machines(mcm.api.get(quota)["spec"]["hard"]["count/machines.machine.sapcloud.io"])

    mcm.api.patch(mcm.pool, {"spec": {"template": {"spec": {"creationTimeout": "15s"}}}})
    wait_for(lambda: all("creationTimeout" in machine["spec"] for machine in mcm.machines()), 90, 0.5)
    mcm.wait_running(2)
    quota = limit_machines(2)
    mcm.api.patch(mcm.pool, {"spec": {"replicas": 3}})
    raise_quota(assert_pool_stuck(mcm.site, mcm.pool, "TooFewReplicas", "2 of 3", "exceeded quota"))
    assert is_cured(mcm, 3)

    mcm.add_class("large")
    limit_machines(3)
    mcm.api.patch(mcm.pool, roll_to("large"))
    raise_quota(assert_pool_stuck(mcm.site, mcm.pool, "RolloutStalled", "exceeded quota"))
    assert is_cured(mcm, 3, "large")
