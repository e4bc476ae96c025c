import contextlib
import select
import socket
import socketserver
import ssl
import threading

import pytest


class Tunnel(socketserver.BaseRequestHandler):
    """An HTTP, HTTPS or SOCKS5 proxy that notes the host asked for, and leads to the API server whatever it is."""

    def handle(self):
        with contextlib.suppress(OSError):
            client = self.request
            if client.recv(1, socket.MSG_PEEK) == b"\x16":
                client = self.server.tls.wrap_socket(client, server_side=True)
            self.greet(client)
            with socket.create_connection(("127.0.0.1", self.server.upstream)) as upstream:
                peer = {upstream: client, client: upstream}
                while data := (source := select.select(list(peer), [], [])[0][0]).recv(65536):
                    peer[source].sendall(data)

    def greet(self, client):
        greeting = client.recv(4096)
        if greeting.startswith(b"CONNECT"):
            self.server.asked.append(greeting.split()[1].decode().rpartition(":")[0])
            return client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        client.sendall(b"\5\0")
        request = client.recv(4096)
        self.server.asked.append(request[5:-2].decode() if request[3] == 3 else socket.inet_ntoa(request[4:8]))
        return client.sendall(b"\5\0\0\1" + bytes(6))


@pytest.fixture
def tunnel(control):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.upstream, server.asked = True, control.port, []
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(*control.serving)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def config(control):
    return control.config({"token": control.tokens["admin"]}, "kube-public")
