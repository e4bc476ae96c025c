"""From a Machine that goes before its VM, through Prometheus and Alertmanager, to whoever is on call."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from harness.chart import MOUNT_OVER
from harness.process import Process, free_port, tool
from harness.seed import render, served
from pods.prometheus import Prometheus


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        for alert in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"]:
            self.server.alerts.put(alert)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def start_alertmanager(directory, port, receiver_port):
    """Debian's looks for its templates under /usr/share, where a mount namespace shows it the unpacked ones."""
    hook = {"url": f"http://127.0.0.1:{receiver_port}"}
    route = {"receiver": "on-call", "group_by": ["..."], "group_wait": "1s", "group_interval": "1s"}
    config = directory / "alertmanager.json"
    config.write_text(json.dumps({"route": route, "receivers": [{"name": "on-call", "webhook_configs": [hook]}]}))
    program = Path(tool("prometheus-alertmanager")).resolve()
    flags = [f"--config.file={config}", f"--storage.path={directory / 'alerts'}", "--cluster.listen-address="]
    flags.append(f"--web.listen-address=127.0.0.1:{port}")
    return Process([*MOUNT_OVER, program.parents[1] / "share", "/usr/share", program, *flags], directory / "am.log")


def test_alert_about_a_vm_reaches_a_receiver_and_is_resolved(seed, planes):
    seed.start()
    shoot = served(seed, "shoot-a", planes[0])
    with HTTPServer(("127.0.0.1", free_port()), Receiver) as receiver:
        receiver.alerts, port = queue.Queue(), free_port()
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        seed.helpers.append(start_alertmanager(seed.dir, port, receiver.server_port))
        (rules,) = (obj for obj in render(seed.ns, "monitoring.stack=operator") if obj["kind"] == "PrometheusRule")
        target = {"targets": [f"127.0.0.1:{seed.keeper.metrics_port}"], "labels": {"namespace": seed.ns}}
        jobs = [{"job_name": "mcm-keeper", "static_configs": [target]}]
        seed.helpers.append(Prometheus(seed.dir / "prometheus", jobs, rules, alertmanager=f"127.0.0.1:{port}"))

        def next_about_a_vm():
            alerts = iter(lambda: receiver.alerts.get(timeout=120), None)
            return next(alert for alert in alerts if alert["labels"]["alertname"] == "McmKeeperReleasedMachine")

        shoot.machine_class()
        shoot.api.purge(shoot.machine())
        alert = next_about_a_vm()
        assert (alert["status"], alert["labels"]["shoot_namespace"]) == ("firing", shoot.ns)
        assert shoot.ns in str(alert["annotations"])
        seed.api.delete(*seed.records())
        assert next_about_a_vm()["status"] == "resolved"
        receiver.shutdown()
