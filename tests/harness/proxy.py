"""A TLS proxy in front of the real API server, which shows the faults that it cannot be made to show."""

import collections
import contextlib
import http.client
import json
import socket
import ssl
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .process import free_port

REASONS = {401: "Unauthorized", 403: "Forbidden", 409: "Conflict", 410: "Expired", 429: "TooManyRequests"}


def status(code):
    reason = REASONS.get(code, "InternalError")
    return {
        "kind": "Status",
        "apiVersion": "v1",
        "status": "Failure",
        "code": code,
        "reason": reason,
        "message": "injected",
    }


@dataclass
class Request:
    method: str
    path: str
    body: bytes
    header_lines: list
    at: float = field(default_factory=time.monotonic)
    code: int = 0

    @property
    def headers(self):
        return dict(self.header_lines)

    @property
    def is_watch(self):
        return "watch=true" in self.path

    @property
    def is_write(self):
        return self.method != "GET" and "selfsubjectreviews" not in self.path and "dryRun=All" not in self.path

    @property
    def is_for_journal(self):
        is_creation = self.method == "POST" and "/configmaps" in self.path and b'"mcm-keeper-journal.' in self.body
        return is_creation or "/mcm-keeper-journal." in self.path

    def is_list_of(self, plural):
        return self.method == "GET" and f"/{plural}?limit=" in self.path and "?limit=1&" not in self.path + "&"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        proxy = self.server
        with contextlib.suppress(OSError):
            self.connection.do_handshake()
            proxy.handshakes["resumed" if self.connection.session_reused else "full"] += 1
        self.upstream = http.client.HTTPSConnection("127.0.0.1", proxy.plane.port, context=proxy.plane.admin.context)
        self.silent = False
        with contextlib.suppress(OSError, http.client.HTTPException), contextlib.closing(self.upstream):
            proxy.handlers.add(self)
            super().handle()
        proxy.handlers.discard(self)

    def reply(self, code, body, headers=(), cut=False):
        self.send_response(code)
        for name, value in [("Content-Type", "application/json"), ("Content-Length", len(body)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)
        self.close_connection = cut

    def stall(self, start=b""):
        """Begins a watch's answer, and then waits until the client gives up."""
        self.close_connection = True
        self.send_response(200)
        self.end_headers()
        self.wfile.write(start)
        self.rfile.read()

    def stream(self, response, fault):
        self.close_connection = True
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.silent = fault == "silent"
        expired = json.dumps({"type": "ERROR", "object": status(410)}).encode() + b"\n"
        for line in [expired] if fault == "expired" else response:
            if not self.silent:
                chunk = b"%x\r\n%s\r\n" % (len(line), line)
                self.wfile.write(chunk[: len(chunk) // 2] if fault == "half" else chunk)
            if fault == "half":
                return
        if self.silent:
            self.rfile.read()  # until the client gives up
            return
        self.wfile.write(b"0\r\n\r\n")
        self.close_connection = fault == "expired"  # its upstream is still streaming

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.current = request = Request(self.command, self.path, body, self.headers.items())
        if "fieldManager=mcm-keeper-probe" not in self.path and not request.is_for_journal:  # these come by the clock
            self.server.requests.append(request)
        fault = (self.server.journal_rule if request.is_for_journal else self.server.rule)(request)
        if callable(fault):
            return fault(self)
        if isinstance(fault, int):
            return self.reply(fault, json.dumps(status(fault)).encode(), [("Retry-After", 1)] if fault == 429 else [])
        if isinstance(fault, tuple):
            return self.reply(*fault)
        if fault != "cut":
            self.upstream.request(self.command, self.server.rewrite(self.path), body, self.headers)
            response = self.upstream.getresponse()
            request.code = response.status
            if request.is_watch and response.status == 200:
                return self.stream(response, fault)
            body = response.read()
            if not request.is_for_journal:
                self.server.after(request)
        if fault in ("cut", "lost"):
            self.close_connection = True
            return None
        warnings = [header for header in response.getheaders() if header[0] == "Warning"]
        return self.reply(response.status, body, warnings, cut=fault == "half")

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = forward


class FaultProxy(ThreadingHTTPServer):
    """`rule` maps a Request to None, to a status code, to (code, body), to a function that answers through the
    Handler, or to one of these:

    cut      close the connection without forwarding
    lost     forward, then close without a reply
    half     send half of the reply, or of a watch's first event
    silent   keep a watch open and pass nothing on
    expired  send a watch the ERROR event of a 410

    `after` sees each forwarded request before its reply is sent. The requests for a journal go by `journal_rule` alone.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, plane):
        self.plane, self.port, self.prefix = plane, free_port(), ""
        self.rule = self.journal_rule = self.after = lambda request: None
        self.requests, self.handlers, self.handshakes = [], set(), collections.Counter()
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(*plane.serving)
        super().__init__(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def rewrite(self, path):
        return path.removeprefix(self.prefix)

    def get_request(self):
        connection, address = super().get_request()
        return self.context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False), address

    def handle_error(self, *_):
        pass

    def watches(self, plural=""):
        current = [(handler, getattr(handler, "current", None)) for handler in list(self.handlers)]
        return [
            handler for handler, request in current if request and request.is_watch and f"{plural}?" in request.path
        ]

    def cut(self, handlers):
        for handler in handlers:
            for end in filter(None, (handler.connection, handler.upstream.sock)):
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(end, socket.SHUT_RDWR)

    def kill(self):
        self.shutdown()
        self.server_close()
        self.cut(list(self.handlers))
