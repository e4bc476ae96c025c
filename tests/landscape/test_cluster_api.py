"""The topology finalizers beside Cluster API's real controller."""

from pathlib import Path

from harness import objects as o
from harness.chart import render
from harness.control_plane import load_crds
from harness.process import Process, free_port, stays
from landscape.build import OUT

GROUP = "infrastructure.cluster.x-k8s.io"
TEMPLATES = o.make(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    None,
    f"filemachinetemplates.{GROUP}",
    metadata={"labels": {"cluster.x-k8s.io/v1beta2": "v1"}},
    spec={
        "group": GROUP,
        "scope": "Namespaced",
        "names": {"kind": "FileMachineTemplate", "plural": "filemachinetemplates"},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    },
)


def test_cluster_api_removes_the_finalizers_that_we_add(new_plane, new_site):
    """Its webhook listens on all addresses, so `make test-landscape` gives the tests a network of their own."""
    assert not Path("/proc/self/net/route").read_text().splitlines()[1:]
    site = new_site(new_plane([*load_crds(directory=OUT / "cluster-api-crds"), TEMPLATES]))
    site.install(render(site.ns, "controllers={topology}"))
    site.launch("--controllers=topology").wait_ready().wait_watching()
    site.api.create(o.topology_cluster(site.ns))
    template = site.api.create(o.make(f"{GROUP}/v1", "FileMachineTemplate", site.ns, "t"))
    deployment = site.api.create(o.topology_member("MachineDeployment", site.ns, "a"))
    owner = {key: deployment[key] for key in ("apiVersion", "kind")} | {
        "name": "a",
        "uid": deployment["metadata"]["uid"],
    }
    members = [
        deployment,
        site.api.create(o.topology_member("MachineSet", site.ns, "a", metadata={"ownerReferences": [owner]})),
    ]
    for member in members:
        site.wait_until(
            member, lambda found: o.finalizers(found) == [f"{found['kind'].lower()}.topology.cluster.x-k8s.io"]
        )
        site.api.delete(member)
    stays(lambda: all(map(site.api.get, members)), 2)

    flags = [f"--kubeconfig={site.control.kubeconfig}", "--feature-gates=ClusterTopology=true"]
    flags += [f"--webhook-cert-dir={site.dir / 'certs'}", f"--webhook-port={free_port()}"]
    flags += [f"--health-addr=127.0.0.1:{free_port()}", "--diagnostics-address=0"]
    controller = Process([OUT / "cluster-api", *flags], site.dir / "cluster-api.log")
    site.helpers.append(controller)
    for member in members:
        site.wait_until(member, lambda found: controller.check_running() or not found, 120)
    assert not site.api.get(template)  # which is what the finalizers are for
    assert [verb for verb, _, _ in site.writes() if verb == "patch"] == ["patch"] * len(members)
