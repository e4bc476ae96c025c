"""Other parties that write to a class: a controller that watches it, and a mutating webhook."""

import base64
import contextlib
import http.client
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jsonpatch

from . import objects as o
from .control_plane import b64, succeeds
from .process import free_port, wait_for


class Controller:
    """Applies the merge patch that `react` returns for each state of the class that it sees."""

    def __init__(self, site, cls, react, manager="other-operator"):
        self.api, self.cls, self.react = site.control.client("admin", manager), cls, react
        self.writes, self.stopped = 0, threading.Event()
        self.thread = threading.Thread(target=self.run, daemon=True)
        self.thread.start()
        site.helpers.append(self)

    def answer(self):
        current = self.api.get(self.cls)
        return (patch := self.react(current)) and o.merged(current, patch) != current and patch

    def wait_answered(self):
        wait_for(lambda: not self.answer())

    def step(self):
        if patch := self.answer():
            self.api.patch(self.cls, patch)
            self.writes += 1

    def run(self):
        while not self.stopped.wait(0.05):
            succeeds(self.step)

    def kill(self):
        self.stopped.set()
        self.thread.join()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        self.server.calls += 1
        patch = jsonpatch.make_patch(
            request["object"], o.merged(request["object"], self.server.mutate(request["object"]))
        )
        response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch"}
        body = json.dumps(
            review | {"response": response | {"patch": base64.b64encode(str(patch).encode()).decode()}}
        ).encode()
        with contextlib.suppress(OSError, http.client.HTTPException):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)


class Webhook(ThreadingHTTPServer):
    """Merges what `mutate` returns into each write of a class. It comes after ours, and is invoked again after it."""

    daemon_threads = True

    def __init__(self, site, mutate):
        port, self.mutate, self.calls = free_port(), mutate, 0
        super().__init__(("127.0.0.1", port), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(site.dir / "certs/tls.crt", site.dir / "certs/tls.key")
        self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        site.helpers.append(self)
        rule = {"apiGroups": ["machine.sapcloud.io"], "apiVersions": ["*"], "resources": ["machineclasses"]}
        webhook = {
            "name": "other.writer.test",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "reinvocationPolicy": "IfNeeded",
            "clientConfig": {"url": f"https://127.0.0.1:{port}", "caBundle": b64(site.ca)},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": site.ns}},
            "rules": [rule | {"operations": ["CREATE", "UPDATE"]}],
        }
        site.add(
            site.api,
            o.make(o.REGISTRATION_API, "MutatingWebhookConfiguration", None, f"z-{site.ns}", webhooks=[webhook]),
        )
        wait_for(lambda: site.api.create(o.machine_class(site.ns, "probe"), dryRun="All") and self.calls)

    def kill(self):
        self.shutdown()
        self.server_close()
