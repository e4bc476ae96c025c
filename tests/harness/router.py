"""One port for the API servers of all shoots, which NAMESPACE.localhost tells apart."""

import contextlib
import re
import socket
import socketserver
import threading

from .process import free_port


def _pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    for end in (source, sink):
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


def forward(connection, port, already_read=b""):
    with socket.create_connection(("127.0.0.1", port)) as upstream:
        upstream.sendall(already_read)
        threading.Thread(target=_pump, args=[upstream, connection], daemon=True).start()
        _pump(connection, upstream)


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        router = self.server
        hello = self.request.recv(65536)
        named = re.search(rb"(shoot-[a-z0-9-]+)\.localhost", hello)
        entry = (named and named[1].decode(), self.request)
        router.open.append(entry)
        with contextlib.suppress(OSError):
            if entry[0] in router.ports:
                forward(self.request, router.ports[entry[0]], hello)
            while self.request.recv(65536):  # one that has no port never answers
                pass
        router.open.remove(entry)


class Router(socketserver.ThreadingTCPServer):
    """It passes TLS through. libcurl takes any name under localhost for the loopback address."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        self.port, self.ports, self.open = free_port(), {}, []
        self.url = f"https://{{namespace}}.localhost:{self.port}"
        super().__init__(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def connections(self, namespace):
        return [connection for name, connection in list(self.open) if name == namespace]

    def cut_off(self, namespace):
        self.ports.pop(namespace, None)
        for connection in self.connections(namespace):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def kill(self):
        self.shutdown()
        self.server_close()
