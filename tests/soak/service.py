"""Plays the Service in front of the replicas: each connection goes to one that is ready."""

import contextlib
import random
import socketserver
import threading

from harness.router import forward


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError, IndexError):
            forward(self.request, random.choice(list(self.server.ready)).port)


class Service(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port):
        self.ready = []
        super().__init__(("127.0.0.1", port), Handler)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def kill(self):
        self.shutdown()
        self.server_close()
