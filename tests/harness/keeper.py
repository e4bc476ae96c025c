"""A running mcm-keeper."""

import http.client
import json
import os
import re
import ssl

from .process import ROOT, Process, free_port, http_get, run, wait_for

BINARY = ROOT / os.environ.get("MCM_KEEPER", "build/mcm-keeper")
PLAIN_BINARY = ROOT / os.environ.get("MCM_KEEPER_PLAIN", "build/mcm-keeper")  # without sanitizers
SANITIZER_ENV = {
    "G_SLICE": "always-malloc",  # GLib's own allocator would hide leaks and invent races
    "G_DEBUG": "fatal-criticals",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    # The libraries are not instrumented, so ThreadSanitizer cannot see their atomics and futexes.
    "TSAN_OPTIONS": "ignore_noninstrumented_modules=1",
}
FINDINGS = re.compile(r"\w+Sanitizer|runtime error:")


def cli(*arguments, check=True, env=None, **options):
    env = os.environ | SANITIZER_ENV | {"KUBERNETES_SERVICE_HOST": ""} | (env or {})
    result = run(BINARY, *arguments, check=check, env=env, timeout=120, **options)
    assert result.returncode >= 0 and not FINDINGS.search(result.stderr), result.stderr
    return result


class Keeper(Process):
    def __init__(self, command, log_path, port, ca=None, env=None, address="127.0.0.1"):
        self.address, self.port, self.metrics_port, self.ca = address, port, free_port(), ca
        ports = [f"--bind-address={address}", f"--webhook-port={port}", f"--metrics-port={self.metrics_port}"]
        super().__init__([*command, *ports], log_path, SANITIZER_ENV | (env or {}))

    def probe(self, path):
        return http_get(self.address, self.metrics_port, path)

    def wait_ready(self):
        wait_for(lambda: self.check_running() or self.probe("/readyz")[0] == 200)
        return self

    def samples(self, name, **labels):
        pattern = re.compile(rf"^mcm_keeper_{name}(\{{.*\}})? (\S+)$", re.MULTILINE)
        found = pattern.findall(self.probe("/metrics")[1])
        return [float(value) for have, value in found if all(f'{k}="{v}"' in have for k, v in labels.items())]

    def metric(self, name, **labels):
        return sum(self.samples(name, **labels))

    def wait_watching(self, timeout=30):
        wait_for(lambda: self.check_running() or min(self.samples("watch_up") or [0]) == 1, timeout)
        return self

    def wait_log(self, text, timeout=30):
        wait_for(lambda: text in self.log, timeout)

    def tls_context(self):
        return ssl.create_default_context(cadata=self.ca)

    def connect(self, context=None, port=None):
        return http.client.HTTPSConnection(
            self.address, port or self.port, context=context or self.tls_context(), timeout=60
        )

    def post(self, route, body, context=None):
        connection = self.connect(context)
        try:
            connection.request("POST", route, json.dumps(body).encode() if isinstance(body, dict) else body)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def check_clean(self):
        assert not FINDINGS.search(self.log), self.log[-8000:]

    def stop(self):
        code = self.terminate()
        self.check_clean()
        assert code == 0, self.log[-3000:]
