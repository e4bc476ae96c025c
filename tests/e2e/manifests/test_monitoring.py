"""Metrics, alert rules and the dashboard."""

import json
import re

import pytest
import yaml

from harness import chart, seed
from harness import objects as o
from harness.api import refusal
from harness.control_plane import load_crds
from harness.process import ROOT, run, tool, wait_for

MONITORING = ROOT / "manifests/monitoring"


def alerts():
    return [
        rule for group in yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"] for rule in group["rules"]
    ]


def dashboard_queries():
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel["targets"]]


@pytest.fixture
def exposition(running):
    running.machine_class()
    running.machine()
    # A creation, since the API server reviews a refused update again if its own cache was stale.
    mistyped = {"metadata": {"annotations": {o.PRESERVE: "typo"}}, "spec": {"providerID": None}}
    refusal(lambda: running.api.create(o.machine(running.ns, "worker-2", **mistyped)))
    return running.keeper.probe("/metrics")[1]


def test_metrics_pass_promtool_and_count(running, exposition):
    assert run(tool("promtool"), "check", "metrics", input=exposition).stderr == ""
    keeper = running.keeper
    assert keeper.metric("admission_requests_total", route="validate", kind="Machine", verdict="denied") == 1
    assert keeper.metric("admission_duration_seconds_bucket", le="+Inf") == keeper.metric("admission_requests_total")
    assert keeper.metric("api_requests_total", cluster="control", method="POST", code="201") >= 1
    assert keeper.metric("process_resident_memory_bytes") == pytest.approx(keeper.status("VmRSS") * 1024, rel=0.2)
    assert keeper.metric("process_cpu_seconds_total") > 0


@pytest.fixture
def seed_exposition(new_plane, tmp_path_factory):
    with seed.Seed(new_plane(load_crds("sapcloud") + seed.gardener_crds()), tmp_path_factory.mktemp("seed")) as site:
        keeper = site.install().start()
        site.add_shoot("shoot-a", site.control)
        wait_for(lambda: keeper.samples("shoot_watch_up"))
        return keeper.probe("/metrics")[1]


@pytest.mark.seed
def test_dashboard_and_alerts_use_real_metrics_and_labels(running, exposition, seed_exposition, tmp_path):
    assert run(tool("promtool"), "check", "metrics", input=seed_exposition).stderr == ""
    wait_for(lambda: running.keeper.samples("webhook_reachable"))
    real, exposition = {}, running.keeper.probe("/metrics")[1] + seed_exposition
    for name, labels in re.findall(r"^(mcm_keeper_\w+)(\S*) ", exposition, re.MULTILINE):
        real.setdefault(name, {"namespace", "pod"}).update(re.findall(r'(\w+)="', labels))
    for query in dashboard_queries() + [alert["expr"] for alert in alerts()]:
        names = re.findall(r"mcm_keeper_\w+", query)
        assert names and set(names) <= real.keys(), query
        used = re.findall(r'(\w+)(?:=~|!~|!=|=)"', query) + re.findall(
            r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))
        )
        assert set(used) <= set().union(*(real[name] for name in names)), query
    rules = [{"record": "panel", "expr": query.replace("$__rate_interval", "5m")} for query in dashboard_queries()]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))
    run(tool("promtool"), "check", "rules", "--lint=none", tmp_path / "rules.yaml")


def test_dashboard_has_only_what_plutono_reads():
    """Plutono is Grafana 7.5, where a data source is a name."""
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    assert dashboard["schemaVersion"] <= 27
    assert {panel["type"] for panel in dashboard["panels"]} == {"table", "timeseries"}
    assert {user["datasource"] for user in dashboard["panels"] + dashboard["templating"]["list"][1:]} == {
        "${datasource}"
    }


@pytest.mark.parametrize("render", [chart.render, seed.render])
def test_charts_rules_are_these_for_one_release_with_the_users_labels_and_links(render):
    values = ["stack=operator", "labels.release=x", "alertLabels.team=a", "repositoryURL=https://example.com/k/"]
    found = {obj["kind"]: obj for obj in render("ours", *(f"monitoring.{value}" for value in values))}
    assert o.labels(found["PrometheusRule"])["release"] == o.labels(found["ServiceMonitor"])["release"] == "x"
    for rule, plain in zip(found["PrometheusRule"]["spec"]["groups"][0]["rules"], alerts(), strict=True):
        assert rule["expr"].count('{namespace="ours"') == rule["expr"].count("mcm_keeper_")
        link = "https://example.com/k/" + plain["annotations"]["runbook_url"]
        wanted = o.merged(plain, {"labels": {"team": "a"}, "annotations": {"runbook_url": link}})
        assert rule | {"expr": re.sub(r'\{namespace="ours"\}|namespace="ours",', "", rule["expr"])} == wanted
    assert json.loads(found["ConfigMap"]["data"]["mcm-keeper.json"]) == json.loads(
        (MONITORING / "dashboard.json").read_text()
    )
    assert "ConfigMap" not in [
        obj["kind"] for obj in render("a", "monitoring.stack=gardener", "monitoring.dashboard=false")
    ]


def test_each_alert_is_tested_and_has_a_runbook_section():
    tests = ROOT / "tests/monitoring/alerts_test.yaml"
    run(tool("promtool"), "test", "rules", tests)
    for alert in alerts():
        assert f'alertname="{alert["alert"]}"' in tests.read_text()
        assert alert["annotations"]["runbook_url"] == "docs/runbook.md#" + alert["alert"].lower()
        assert f"### {alert['alert']}\n" in (ROOT / "docs/runbook.md").read_text()
