"""A real Prometheus. Prometheus Operator is played: its objects are turned into targets and rules here."""

import json
from urllib.parse import urlencode

from harness import objects as o
from harness.process import Process, free_port, http_get, tool


def pod_job(name, pods, port_of):
    def target(pod):
        labels = {"namespace": pod["metadata"]["namespace"], "pod": o.name_of(pod)}
        return {"targets": [f"{pod['status']['podIP']}:{port_of(pod)}"], "labels": labels}

    return {"job_name": name, "static_configs": [target(pod) for pod in pods]}


def selected(api, plural, namespace, labels):
    return api.list(plural, namespace, labelSelector=",".join(f"{key}={value}" for key, value in labels.items()))


def job_of_service_monitor(api, monitor):
    namespace, (endpoint,) = monitor["metadata"]["namespace"], monitor["spec"]["endpoints"]
    (service,) = selected(api, "services", namespace, monitor["spec"]["selector"]["matchLabels"])
    (port,) = [port["targetPort"] for port in service["spec"]["ports"] if port["name"] == endpoint["port"]]
    return pod_job("service-monitor", selected(api, "pods", namespace, service["spec"]["selector"]), lambda _: port)


def job_for_extensions(api):
    """As a seed's Prometheus finds them: by their namespace and their pods' annotations."""
    pods = [pod for pod in api.list("pods") if pod["metadata"]["namespace"].startswith("extension-")]
    scraped = [pod for pod in pods if o.annotations(pod).get("prometheus.io/scrape") == "true"]
    return pod_job("extensions", scraped, lambda pod: o.annotations(pod)["prometheus.io/port"])


def job_of_scrape_config(config, source):
    spec = config["spec"]
    return {
        "job_name": "scrape-config",
        "metrics_path": spec["metricsPath"],
        "honor_labels": spec["honorLabels"],
        "honor_timestamps": spec["honorTimestamps"],
        "params": spec["params"],
        "static_configs": [{"targets": [f"127.0.0.1:{source.port}"]}],
    }


class Prometheus(Process):
    def __init__(self, directory, jobs, prometheus_rule, alertmanager=None):
        """Its alerts wait 2 s. tests/monitoring has the real durations, on promtool's clock."""
        directory.mkdir()
        self.port = free_port()
        groups = prometheus_rule["spec"]["groups"]
        hurried = [group | {"rules": [rule | {"for": "2s"} for rule in group["rules"]]} for group in groups]
        (directory / "rules.json").write_text(json.dumps({"groups": hurried}))
        pace = {"scrape_interval": "2s", "evaluation_interval": "1s"}
        config = {"global": pace, "rule_files": ["rules.json"], "scrape_configs": jobs}
        if alertmanager:
            config["alerting"] = {"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]}
        (directory / "config.json").write_text(json.dumps(config))
        flags = {"config.file": directory / "config.json", "storage.tsdb.path": directory / "data"}
        flags["web.listen-address"] = f"127.0.0.1:{self.port}"
        super().__init__([tool("prometheus"), *(f"--{k}={v}" for k, v in flags.items())], directory / "log")

    def query(self, expression):
        """The labels of each series that has a number."""
        self.check_running()
        status, body = http_get("127.0.0.1", self.port, "/api/v1/query?" + urlencode({"query": expression}))
        assert status in (0, 200, 503), body
        series = json.loads(body)["data"]["result"] if status == 200 else []
        return [found["metric"] for found in series if found["value"][1] != "NaN"]

    def firing(self):
        return {labels["alertname"]: labels for labels in self.query('ALERTS{alertstate="firing"}')}
