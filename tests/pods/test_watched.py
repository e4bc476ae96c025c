"""Both charts' Pods, watched by a real Prometheus."""

import json
import signal

import pytest

from harness import chart, pools, seed
from harness import objects as o
from harness.orphans import NOW, orphan
from pods.prometheus import Prometheus, job_for_extensions, job_of_scrape_config, job_of_service_monitor

SHOOT = "shoot--project--far"


def by_kind(documents):
    return {document["kind"]: document for document in documents}


@pytest.fixture
def extension(cluster, new_installation):
    """With one shoot, whose API server is nowhere."""
    api = cluster.admin
    for obj in (o.make("v1", "Namespace", None, SHOOT), seed.cluster(SHOOT)):
        api.apply(obj)
    site = new_installation("extension-mcm-keeper-abcde")
    site.helm("install", *seed.INJECTED, "mode=enforce", chart=seed.CHART)
    site.wait_guarded(SHOOT)
    cluster.wait(lambda: api.list("managedresources", SHOOT))
    return site


@pytest.fixture
def watched(cluster, extension, new_installation, tmp_path):
    """An instance for one namespace; a Prometheus that scrapes it and the extension; and the seed's aggregate one."""
    site = new_installation("watched")
    site.helm("install", "mcmLease=none", "extraArgs={--orphan-grace=1h}")
    site.wait_guarded()
    ours = by_kind(chart.render(site.ns, "monitoring.stack=operator"))
    seeds = by_kind(seed.render(extension.ns, "monitoring.stack=gardener"))
    jobs = [job_of_service_monitor(site.api, ours["ServiceMonitor"]), job_for_extensions(site.api)]
    first = Prometheus(tmp_path / "first", jobs, ours["PrometheusRule"])
    jobs = [job_of_scrape_config(seeds["ScrapeConfig"], first)]
    aggregate = Prometheus(tmp_path / "aggregate", jobs, seeds["PrometheusRule"])
    site.helpers += [first, aggregate]
    return site, first, aggregate, json.loads(seeds["ConfigMap"]["data"]["mcm-keeper.json"])


def test_alerts_fire_and_each_query_of_the_dashboard_has_data(cluster, extension, watched):
    site, prometheus, aggregate, dashboard = watched
    cluster.wait(lambda: len(prometheus.query("mcm_keeper_build_info")) == 4)
    cluster.wait(lambda: "McmKeeperDown" not in prometheus.firing())
    assert "McmKeeperReleasedMachine" not in prometheus.firing()

    orphan(site, "waiting")
    site.machine("adrift", "lost")
    frozen = pools.group("MachineDeployment", site.ns, "frozen", 1, metadata={"labels": {"freeze": "True"}})
    site.api.create(o.merged(frozen, {"metadata": {"uid": None, "managedFields": None}}))
    released = site.api.annotate(orphan(site, "released")[0], NOW)
    site.wait_gone(released, 60)
    assert cluster.wait(lambda: prometheus.firing().get("McmKeeperReleasedMachine"))["namespace"] == site.ns

    # A new leader probes at once; the old one would within five minutes.
    hooks = o.make(o.REGISTRATION_API, "ValidatingWebhookConfiguration", None, f"mcm-keeper.{site.ns}")
    site.api.patch(hooks, [{"op": "replace", "path": "/webhooks/0/clientConfig/service/name", "value": "dead"}])
    cluster.wait(site.lets_a_bad_value_through)
    cluster.signal(site.leader(), signal.SIGTERM)
    dead = cluster.wait(lambda: prometheus.firing().get("McmKeeperWebhookUnreachable"))
    assert dead["shoot_namespace"] == site.ns

    far = cluster.wait(lambda: aggregate.firing().get("McmKeeperShootUnreachable"))
    assert (far["namespace"], far["shoot_namespace"], far["visibility"]) == (extension.ns, SHOOT, "operator")
    assert not aggregate.query(f'ALERTS{{namespace="{site.ns}"}}'), "its rules are for the extension alone"

    def answer(panel):
        (target,) = panel["targets"]
        return aggregate.query(target["expr"].replace("$namespace", ".*").replace("$__rate_interval", "5m"))

    def troubles():
        return {(row["shoot_namespace"], row["trouble"]) for row in answer(dashboard["panels"][0])}

    wanted = {(site.ns, "Machines stuck at ClassMissing"), (site.ns, "webhooks that are not called")}
    wanted.add((site.ns, "pools stuck at Frozen"))
    cluster.wait(lambda: troubles() >= wanted | {(SHOOT, "its Nodes cannot be watched")})
    for panel in dashboard["panels"]:
        print(panel["title"])
        cluster.wait(lambda panel=panel: answer(panel), 30)
