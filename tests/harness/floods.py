"""Reviews that are meant to cost memory or time, and the clients that send them. Each load is bounded."""

import contextlib
import json
import resource
import socket
from concurrent.futures import ThreadPoolExecutor

from . import objects as o
from .awkward import awkward_review

MIB = 1024 * 1024
MCM = "system:serviceaccount:shoot:machine-controller-manager"


def encoded(*arguments, **request):
    return json.dumps(o.review(*arguments, **request), separators=(",", ":")).encode()


def forged_annotations(namespace, count):
    forged = {f"mcm-keeper/{i:x}": "" for i in range(count)}
    return encoded(o.machine(namespace, metadata={"annotations": forged}))


def large_answer(namespace, size):
    """The patch has to put back an annotation of that size."""
    old = o.machine(namespace, metadata={"annotations": {"mcm-keeper/big": "x" * size}})
    return encoded(o.machine(namespace), old)


def long_words(namespace):
    words = {"annotations": {o.PRESERVE: "x" * 3 * MIB}}
    return encoded(o.machine(namespace, class_name="y" * 2 * MIB, metadata=words), user="z" * MIB)


def uncordon_among(entries):
    owner = {f"f:{i}": 0 for i in range(entries)} | {"manager": "kubectl"}
    owner["fieldsV1"] = {"f:spec": {"f:unschedulable": {}}}
    old = o.make("v1", "Node", None, "n", metadata={"managedFields": [owner]}, **o.CORDON)
    return encoded(o.make("v1", "Node", None, "n", metadata={"managedFields": [{"fieldsV1": {}}] * entries}), old, MCM)


class Flood(contextlib.ExitStack):
    """Its connections stay open until it ends."""

    def __init__(self, keeper, path_of=lambda route: route):
        super().__init__()
        self.path_of = path_of
        resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
        self.keeper, self.context = keeper, keeper.tls_context()

    def send(self, clients, body, announced=None, route="/mutate"):
        """Each client sends the body, and reads nothing."""
        length = announced or len(body)
        head = f"POST {self.path_of(route)} HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n\r\n".encode()

        def one(_):
            plain = socket.socket()
            plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            plain.settimeout(30)
            plain.connect((self.keeper.address, self.keeper.port))
            connection = self.context.wrap_socket(plain, server_hostname="127.0.0.1", do_handshake_on_connect=False)
            with contextlib.suppress(OSError):  # it may be ended to make room
                connection.do_handshake()
                connection.sendall(head + body)
            return connection

        with ThreadPoolExecutor(16) as pool:
            for connection in pool.map(one, range(clients)):
                self.callback(connection.close)


def every_mix(keeper, namespace, path_of=lambda route: route):
    """Loads the port in each way that takes memory: alone, on top of each other, and one after the other.

    Yields while each mix is at its height.
    """
    loads = [
        (1000, b" " * (64 * 1024 - 1), 64 * 1024),
        (16, b" " * (7 * MIB - 1), 7 * MIB),
        (40, large_answer(namespace, 2_800_000)),
        (16, forged_annotations(namespace, 330_000)),
        (40, forged_annotations(namespace, 18_000)),
        (16, long_words(namespace), None, "/validate"),
        (16, awkward_review(namespace, "3 MiB", edited=True)),
    ]
    for mix in (*([load] for load in loads), loads, loads[::-1]):
        with Flood(keeper, path_of) as flood:
            for load in mix:
                flood.send(*load)
            yield
