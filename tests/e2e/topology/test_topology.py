"""Cluster API topology finalizers, on control planes that lack MCM's CRDs."""

import pytest

from harness import objects as o
from harness.chart import render
from harness.control_plane import ControlPlane, load_crds
from harness.process import wait_for

pytestmark = pytest.mark.xdist_group("topology")

FINALIZERS = {kind: f"{kind.lower()}.topology.cluster.x-k8s.io" for kind in ("MachineSet", "MachineDeployment")}
FILTER = "cluster.x-k8s.io/watch-filter"


@pytest.fixture(scope="module", params=["v1beta1", "v1beta2"])
def capi(request, tmp_path_factory):
    crds = load_crds("cluster.x-k8s.io")
    for crd in crds:
        offered = [version for version in crd["spec"]["versions"] if version["name"] <= request.param]
        crd["spec"]["versions"] = [version | {"storage": version["name"] == request.param} for version in offered]
    with ControlPlane(tmp_path_factory.mktemp("capi"), crds) as plane:
        plane.version = request.param
        yield plane


@pytest.fixture
def site(capi, new_site):
    site = new_site(capi)
    return site.install(render(site.ns, "controllers={topology}"))


def start(site, *flags):
    site.launch("--controllers=topology", *flags).wait_ready().wait_watching()


def cluster(site, name="alpha", **changes):
    return site.api.create(o.topology_cluster(site.ns, name, site.control.version, **changes))


def member(site, name, kind="MachineSet", cluster="alpha", **changes):
    return site.api.create(o.topology_member(kind, site.ns, name, cluster, site.control.version, **changes))


def wait_finalizer(site, obj):
    return site.wait_until(obj, lambda found: FINALIZERS[obj["kind"]] in o.finalizers(found))


@pytest.mark.parametrize("event", ["created", "unpaused"])
def test_cluster_gives_its_members_their_finalizers_at_once(site, event):
    start(site)
    paused = event == "unpaused" and cluster(site, spec={"paused": True})
    members = [member(site, "a", kind) for kind in FINALIZERS]
    site.settle()
    assert site.writes() == []
    site.api.patch(paused, {"spec": {"paused": False}}) if paused else cluster(site)
    for obj in members:
        assert o.finalizers(wait_finalizer(site, obj)) == [FINALIZERS[obj["kind"]]]
    assert {entry["objectRef"]["apiVersion"] for entry in site.requests() if entry["verb"] == "patch"} == {
        site.control.version
    }
    assert "error" not in site.keeper.log


@pytest.mark.races
def test_stripped_finalizer_comes_back_and_others_survive_a_concurrent_write(site):
    cluster(site)
    obj, proxy = member(site, "a"), site.proxy()

    def interfere(request):
        if request.is_write:
            proxy.rule = lambda request: None
            site.api.patch(obj, {"metadata": {"finalizers": ["example.com/other"]}})

    proxy.rule = interfere
    start(site)
    assert o.finalizers(wait_finalizer(site, obj)) == ["example.com/other", FINALIZERS["MachineSet"]]
    assert 409 in [request.code for request in proxy.requests]
    site.api.patch(obj, {"metadata": {"finalizers": None}})
    wait_finalizer(site, obj)


def test_paused_unowned_filtered_out_and_deleting_objects_are_untouched(site):
    ours = {"labels": {FILTER: "blue"}}
    cluster(site, metadata=ours)
    cluster(site, "green", metadata={"labels": {FILTER: "green"}})
    paused = member(site, "paused", metadata=ours | {"annotations": {"cluster.x-k8s.io/paused": ""}})
    member(site, "unowned", metadata={"labels": {FILTER: "blue", "topology.cluster.x-k8s.io/owned": None}})
    member(site, "filtered-out")
    member(site, "cluster-filtered-out", cluster="green", metadata=ours)
    member(site, "cluster-missing", cluster="none", metadata=ours)
    site.api.delete(member(site, "deleting", metadata=ours | {"finalizers": ["example.com/other"]}))
    member(site, "rollout-paused", "MachineDeployment", metadata=ours, spec={"paused": True})
    start(site, "--watch-filter=blue")
    wait_for(site.writes)
    site.settle()
    assert set(site.writes()) == {("patch", "machinedeployments", "rollout-paused")}  # a conflict repeats it
    site.api.annotate(paused, {"cluster.x-k8s.io/paused": None})
    wait_finalizer(site, paused)
