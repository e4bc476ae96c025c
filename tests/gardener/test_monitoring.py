"""What the charts install for monitoring, against Prometheus Operator's CRDs as Gardener ships them."""

import pytest

from gardener.landscape import real_crd
from harness import chart, seed
from harness import objects as o
from harness.control_plane import ControlPlane

pytestmark = pytest.mark.xdist_group("monitoring")

PLUTONO = "dashboard.monitoring.gardener.cloud/"
FOR_OPERATOR = {"ServiceMonitor": ("ours", {}), "PrometheusRule": ("ours", {})}
FOR_OPERATOR["ConfigMap"] = ("ours", {"grafana_dashboard": "1"})
SHOOT, AGGREGATE = ("ours", {"prometheus": "shoot"}), ("garden", {"prometheus": "aggregate"})
FOR_SHOOT = {"ServiceMonitor": SHOOT, "PrometheusRule": SHOOT, "ConfigMap": ("ours", {PLUTONO + "shoot": "true"})}
FOR_SEED = {"ScrapeConfig": AGGREGATE, "PrometheusRule": AGGREGATE, "ConfigMap": ("garden", {PLUTONO + "seed": "true"})}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    crds = [
        real_crd(f"monitoring.coreos.com_{name}") for name in ("servicemonitors", "prometheusrules", "scrapeconfigs")
    ]
    with ControlPlane(tmp_path_factory.mktemp("plane"), crds) as plane:
        for namespace in ("ours", "garden"):
            plane.admin.create(o.make("v1", "Namespace", None, namespace))
        yield plane.admin


@pytest.mark.parametrize(
    "render, stack, wanted",
    [
        (chart.render, "operator", FOR_OPERATOR),
        (chart.render, "gardener", FOR_SHOOT),
        (seed.render, "operator", FOR_OPERATOR),
        (seed.render, "gardener", FOR_SEED),
    ],
)
def test_objects_are_valid_and_where_that_stack_looks(api, render, stack, wanted):
    plain, found = render("ours"), {}
    for obj in (obj for obj in render("ours", f"monitoring.stack={stack}") if obj not in plain):
        stored = api.create(obj, dryRun="All", fieldValidation="Strict")
        labels = {key: value for key, value in o.labels(stored).items() if not key.startswith("app.kubernetes.io/")}
        found[obj["kind"]] = (stored["metadata"]["namespace"], labels)
        for rule in (rule for group in o.dig(stored, "spec", "groups") or [] for rule in group["rules"]):
            assert rule["labels"].get("visibility") == ("operator" if stack == "gardener" else None)
    assert found == wanted
