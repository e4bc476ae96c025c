"""The extension's life, from our ControllerRegistration."""

from gardener.landscape import Gardenlet
from harness import last_release
from harness import objects as o
from harness.keeper import BINARY
from harness.orphans import repointed
from harness.process import VERSION, wait_for

# Gardener keeps an earlier rendering of a chart in such a Secret, and collects it after ten minutes.
COLLECTED = "resources.gardener.cloud/garbage-collectable-reference"
KINDS = (
    "namespaces,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,secrets,configmaps,services,"
    "deployments,poddisruptionbudgets,managedresources,mutatingwebhookconfigurations,validatingwebhookconfigurations,"
    "validatingadmissionpolicies,validatingadmissionpolicybindings"
)


def ours_in(plane, but=""):
    kinds = ",".join(kind for kind in KINDS.split(",") if kind != but)
    columns = "-ocustom-columns=KIND:.kind,NAMESPACE:.metadata.namespace,NAME:.metadata.name"
    rows = plane.kubectl("get", kinds, "-A", columns, f"-l!{COLLECTED}").stdout.splitlines()
    return [row.split() for row in rows if "mcm-keeper" in row]


def test_extension_is_installed_upgraded_from_the_last_release_and_removed(plane, garden):
    seed, tree = garden.add_seed("here"), last_release.build()
    seed.api.delete(o.make("v1", "Namespace", None, seed.ns))  # gardenlet makes its own
    garden.install(seed, tree)
    seed.binary = tree / "build/mcm-keeper"
    seed.start()
    shoot = Gardenlet(seed, "shoot-a", plane).site.wait_served()
    cls, machine = shoot.class_with_secrets()[0], shoot.machine()

    registered = garden.register(seed)
    deployment = o.make("apps/v1", "Deployment", seed.ns, "mcm-keeper")
    seed.wait_until(deployment, lambda found: f":{VERSION}" in str(found["spec"]["template"]["spec"]["containers"]), 90)
    garden.wait_healthy(seed)
    seed.keeper.stop()
    seed.binary = BINARY
    seed.wait_installed().start("--mcm-lease=none")
    shoot.wait_served(), seed.settle()
    assert not o.wake(shoot.api.get(machine))
    shoot.api.delete(cls), shoot.api.delete(machine)
    assert repointed(shoot, machine)  # from the snapshot of the last release
    shoot.finish_deletion(machine)
    wait_for(lambda: not shoot.stand_ins())

    assert ours_in(plane, but="managedresources")
    for obj in reversed(registered):
        garden.api.delete(obj)
    wait_for(lambda: not garden.installation(seed) and not any(map(garden.api.get, registered)), 180, 0.5)
    seed.keeper.kill()
    wait_for(lambda: not ours_in(plane, but="managedresources"), 90, 1)
    left = ours_in(seed.control)
    assert [row for row in left if row[:2] != ["ConfigMap", shoot.ns]] == []  # the shoot's stored state stays
