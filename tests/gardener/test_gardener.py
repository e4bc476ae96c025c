"""The extension beside the real gardener-resource-manager and MCM."""

import base64
import threading
import time

import pytest

from gardener.landscape import (
    MCM_VERSION,
    Gardenlet,
    condition,
    install_extension,
    real_crd,
    start_controller_manager,
    start_resource_manager,
)
from harness import objects as o
from harness.api import refusal
from harness.control_plane import ControlPlane, load_crds, load_yaml
from harness.orphans import NOW, guarded_pod, repointed
from harness.process import ROOT, stays, wait_for
from harness.seed import Seed, shoot_plane
from interop.build import directory_of
from interop.shoot import NODE_TEMPLATE, phase

IN_SHOOT = [
    o.make(o.REGISTRATION_API, "MutatingWebhookConfiguration", None, "mcm-keeper-nodes"),
    o.make(o.REGISTRATION_API, "ValidatingWebhookConfiguration", None, "mcm-keeper-nodes"),
    o.make("rbac.authorization.k8s.io/v1", "ClusterRole", None, "mcm-keeper-nodes"),
    o.make("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", None, "mcm-keeper-nodes"),
    o.make("v1", "ServiceAccount", "kube-system", "mcm-keeper"),
]


@pytest.fixture
def planes(tmp_path):
    with shoot_plane(tmp_path / "a") as a, shoot_plane(tmp_path / "b") as b:
        yield a, b


@pytest.fixture
def seed(planes, tmp_path):
    crds = [real_crd("extensions.gardener.cloud_clusters"), real_crd("resources.gardener.cloud_managedresources")]
    crds += load_crds(directory=directory_of(MCM_VERSION) / "crds")
    with ControlPlane(tmp_path / "seed", crds) as plane, Seed(plane, tmp_path) as made:
        start_resource_manager(made), start_controller_manager(made)
        made.installation = install_extension(made, "mode=enforce")
        yield made
        print(made.keeper.log[-6000:])


def with_machines(gardenlet, *names):
    site = gardenlet.with_workers().site
    site.class_with_secrets(nodeTemplate=NODE_TEMPLATE), gardenlet.label_secrets()
    machines = [site.api.create(o.machine(site.ns, name, spec={"providerID": None})) for name in names]
    return [site.wait_until(machine, lambda found: phase(found) == "Running", 120) for machine in machines]


def lose(site, *secrets):
    for obj in (o.machine_class(site.ns), *(o.make("v1", "Secret", site.ns, f"small-{name}") for name in secrets)):
        site.api.purge(obj)


def test_shoot_gets_all_from_a_namespace_and_a_cluster_and_its_twin_is_untouched(seed, planes):
    seed.start()
    a, b = Gardenlet(seed, "shoot-a", planes[0]), Gardenlet(seed, "shoot-b", planes[1])
    (first, second), twins = with_machines(a, "worker-1", "worker-2"), with_machines(b, "worker-1", "worker-2")
    site, node = a.site, a.mcm.node_of(first)
    assert all(o.labels(site.nodes.get(obj))["shoot.gardener.cloud/no-cleanup"] for obj in IN_SHOOT[:4])
    site.wait_until(site.resource, lambda found: condition(found, "ResourcesHealthy") == "True")
    site.wait_checked()

    token = site.api.get(site.access)["data"]["token"]
    site.api.delete(site.resource)  # the ServiceAccount goes with it, and comes back as another

    def is_renewed():
        seed.router.cut_off(site.ns)  # an open watch outlasts its token
        seed.router.ports[site.ns] = planes[0].port
        return site.api.get(site.access)["data"]["token"] != token

    wait_for(is_renewed, 120, 3)
    wait_for(lambda: all(map(site.nodes.get, IN_SHOOT)))
    site.wait_served()

    assert "not a valid value" in refusal(lambda: site.nodes.annotate(node, {o.PRESERVE: "typo"}))
    site.nodes.patch(node, o.CORDON)
    assert o.is_cordoned(site.mcm_nodes.patch(node, o.UNCORDON))
    lose(site, "user-data")
    site.api.delete(first)
    site.wait_gone(first, 120)
    assert a.mcm.vms() == {"worker-2"} and not site.nodes.get(node)
    lose(site, "credentials")
    site.api.delete(second)
    site.api.annotate(second, NOW)
    site.wait_gone(second, 60)
    assert site.nodes.list("nodes") == []

    assert b.mcm.vms() == {"worker-1", "worker-2"}
    for twin in twins:
        assert phase(b.api.get(twin)) == "Running" and not o.is_cordoned(b.mcm.node_of(twin))
    assert [
        entry
        for entry in planes[1].audit("system:serviceaccount:kube-system:mcm-keeper")
        if entry["verb"] not in ("get", "list", "watch") and "dryRun" not in entry["requestURI"]
    ] == []

    a.delete()
    assert [record["data"]["machine"] for record in seed.records()] == ["worker-2"]
    record = 'mcm_keeper_release_records{shoot_namespace="shoot-a"} 1'
    wait_for(lambda: [line for line in seed.keeper.probe("/metrics")[1].split("\n") if "shoot-a" in line] == [record])

    # No kubelet has ever run our Deployment.
    seed.wait_until(seed.installation, lambda found: condition(found, "ResourcesHealthy") == "True")
    seed.wait_until(seed.installation, lambda found: condition(found, "ResourcesProgressing") == "False")
    seed.api.delete(seed.installation)
    seed.wait_gone(seed.installation, 90)
    left = [b.site.resource, b.site.objects, b.site.access]
    left += [o.make(o.REGISTRATION_API, obj["kind"], None, "mcm-keeper-seed") for obj in IN_SHOOT[:2]]
    wait_for(lambda: not any(map(seed.api.get, left)) and not any(map(b.site.nodes.get, IN_SHOOT)), 90)
    assert {o.labels(found)["mcm-keeper/record"] for found in b.api.list("configmaps", b.ns)} == {
        "class-snapshot",
        "class-history",
    }
    assert len(seed.records()) == 1 and len(b.mcm.vms()) == 2


@pytest.mark.parametrize("we_are", ["running", "down"])
def test_each_of_gardenlets_flows_finishes(seed, planes, we_are):
    def during(flow):
        if we_are == "down":
            seed.keeper.kill()
        flow()
        if we_are == "down":
            seed.start("--leader-elect=false")

    seed.start("--leader-elect=false")
    a, b = Gardenlet(seed, "shoot-a", planes[0]), Gardenlet(seed, "shoot-b", planes[1])
    with_machines(a, "worker-1"), with_machines(b, "worker-1")
    vms = a.mcm.vm_dir
    during(a.hibernate)
    a.site.wait_mode("enforce", "hibernated")
    assert not a.site.keeper.samples("shoot_watch_up", shoot_namespace=a.ns)
    during(a.wake)
    a.site.wait_served()

    during(a.migrate)
    assert [path.name for path in vms.iterdir()] == ["worker-1"] and len(planes[0].admin.list("nodes")) == 1
    kept = [planes[0].admin.get(obj)["metadata"]["uid"] for obj in IN_SHOOT]
    arrived = Gardenlet(seed, "shoot-a", planes[0])  # this seed stands in for the next
    arrived.site.wait_served()
    assert [planes[0].admin.get(obj)["metadata"]["uid"] for obj in IN_SHOOT] == kept

    during(arrived.force_delete)
    vms = b.mcm.vm_dir
    during(b.delete)
    assert not list(vms.iterdir()) and not any(map(planes[1].admin.get, IN_SHOOT[:4]))
    assert not seed.records() and not seed.api.list("managedresources", labelSelector="origin=gardener")


def test_forced_deletion_leaves_a_record_for_each_vm_and_a_rolling_update_and_hibernation_leave_none(seed, planes):
    seed.start()
    forced, calm = Gardenlet(seed, "shoot-a", planes[0]), Gardenlet(seed, "shoot-b", planes[1]).with_workers()
    mcm = calm.mcm.with_pool(2)
    same = {key: mcm.cls[key] for key in ("secretRef", "credentialsSecretRef", "nodeTemplate")}
    calm.site.machine_class("large", providerSpec=mcm.cls["providerSpec"] | {"size": "large"}, **same)
    calm.api.patch(mcm.pool, {"spec": {"template": {"spec": {"class": {"name": "large"}}}}})
    mcm.wait_running(2, "large")
    calm.hibernate(), calm.wake(), seed.settle()
    assert not mcm.vms() and not seed.records()

    forced.site.wait_served().class_with_secrets()
    machines = [forced.site.machine(f"worker-{i}") for i in range(100)]
    tally = seed.tally()
    forced.force_delete()
    wait_for(lambda: len(seed.records()) == 100)
    records = [record["data"] for record in seed.records()]
    assert {record["providerID"] for record in records} == {machine["spec"]["providerID"] for machine in machines}
    assert {(record["trigger"], record["namespace"]) for record in records} == {("vanished", "shoot-a")}
    assert all(record["content"] for record in records)
    assert tally.requests() <= 100 * 4 + 3 * tally.seconds()


def test_migration_ends_while_we_are_down_and_a_placeholder_is_in_use(seed, planes):
    seed.start()
    gardenlet = Gardenlet(seed, "shoot-a", planes[0])
    (machine,), site = with_machines(gardenlet, "worker-1"), gardenlet.site
    guarded_pod(site, gardenlet.mcm.node_of(machine))
    lose(site, "user-data")
    site.api.delete(machine)
    repointed(site, machine)
    wait_for(lambda: [o.finalizers(secret) for secret in site.stand_ins("secrets")] == [[o.SECRET_FINALIZER]], 60)
    seed.keeper.kill()
    gardenlet.migrate()
    assert not site.api.get(o.make("v1", "Namespace", None, site.ns))


def test_ca_rotates_with_no_failed_review_beside_a_hibernated_and_an_unreachable_shoot(seed, planes, tmp_path):
    """A CA of 120 s gets its successor after 80 s. The unreachable shoot holds that up until it answers again."""

    def issuer(name="issuer.crt"):
        return seed.api.get(seed.certificate)["data"].get(name)

    with shoot_plane(tmp_path / "c") as third:
        seed.start("--cert-lifetime=60s")
        awake, asleep, cut_off = (
            Gardenlet(seed, f"shoot-{n}", plane) for n, plane in zip("abc", (*planes, third), strict=True)
        )
        for gardenlet in (awake, asleep, cut_off):
            gardenlet.site.wait_served()
        first = issuer()
        assert not issuer("next-issuer.crt")
        asleep.hibernate(), cut_off.stop_control_plane()
        reviews, done = [], threading.Event()

        def keep_reviewing():
            while not done.wait(0.1):
                stamped = o.stamp(seed.api.create(o.machine_class(awake.ns, "probe"), dryRun="All"))
                reviews.append(bool(stamped) and awake.site.is_reviewed() and cut_off.site.is_reviewed())

        thread = threading.Thread(target=keep_reviewing)
        thread.start()
        try:
            wait_for(lambda: issuer("next-issuer.crt"), 120, 0.2)
            stays(lambda: issuer() == first, 13)
            assert "waits for ManagedResource shoot-c/" in seed.keeper.log
            cut_off.resource_manager = start_resource_manager(cut_off.site, third)
            wait_for(lambda: issuer() != first, 30)
            time.sleep(3)
        finally:
            done.set()
            thread.join()
        assert len(reviews) > 50 and all(reviews)
        asleep.wake()
        asleep.site.wait_served()
        bundle = base64.b64decode(asleep.site.nodes.get(IN_SHOOT[0])["webhooks"][0]["clientConfig"]["caBundle"])
        assert base64.b64decode(issuer()) in bundle


def test_extension_is_valid_and_the_registration_says_the_same(tmp_path):
    (extension,) = load_yaml((ROOT / "manifests/extension/extension.yaml").read_text())
    deployment, registration = load_yaml((ROOT / "manifests/extension/controller-registration.yaml").read_text())
    with ControlPlane(tmp_path, [real_crd("operator.gardener.cloud_extensions", "operator")]) as plane:
        options = {
            "seedSelector": {"matchLabels": {"a": "b"}},
            "helm": {"ociRepository": {"pullSecretRef": {"name": "c"}}},
        }
        as_the_manual_says = o.merged(extension, {"spec": {"deployment": {"extension": options}}})
        plane.admin.create(as_the_manual_says, fieldValidation="Strict", dryRun="All")
        wanted = plane.admin.create(extension, fieldValidation="Strict")["spec"]
    assert wanted.keys() == {"deployment"} and registration["spec"].keys() == {"deployment"}
    wanted = wanted["deployment"]["extension"]
    assert deployment["helm"] == wanted["helm"] | {"values": wanted["values"]}
    assert wanted["policy"] == registration["spec"]["deployment"]["policy"] == "Always"
