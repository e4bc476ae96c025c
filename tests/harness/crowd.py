"""Many shoots of a seed behind one proxy. They share one real API server, but for the answers that a test gives."""

import json

from . import objects as o
from .control_plane import succeeds
from .incident import in_parallel
from .process import wait_for
from .proxy import FaultProxy, Handler
from .seed import cluster, served


def page(items, next_page=""):
    return 200, json.dumps({"metadata": {"resourceVersion": "1", "continue": next_page}, "items": items}).encode()


def fat_node(name, size):
    """All of it stays in our cache."""
    finalizers = [f"example.com/{'f' * 50}-{i:05}" for i in range(size // 72)]
    return o.make("v1", "Node", None, name, metadata={"uid": name, "resourceVersion": "1", "finalizers": finalizers})


def with_nodes(count, size):
    """The rule of a shoot that has those Nodes, in pages of 2 MB, and a watch in which nothing happens."""
    per_page = max(2_000_000 // size, 1)
    node = json.dumps(fat_node("NAME", size))

    def rule(request):
        if request.is_watch:
            return Handler.stall
        if "/nodes/" in request.path:
            return 200, node.replace("NAME", request.path.rpartition("/")[2]).encode()
        first = int(request.path.partition("continue=")[2] or 0)
        last = min(first + per_page, count)
        items = ",".join(node.replace("NAME", f"node-{i}") for i in range(first, last))
        return 200, page(["ITEMS"], str(last) if last < count else "")[1].replace(b'"ITEMS"', items.encode())

    return rule


class Crowd(FaultProxy):
    """`rules` has a FaultProxy's rule for each namespace that misbehaves. The shoot `good` never does."""

    def __init__(self, seed, plane, *flags):
        super().__init__(plane)
        self.seed, self.rules = seed, {}
        self.rule = lambda request: self.rules.get(request.path.split("/")[1], lambda _: None)(request)
        seed.helpers.append(self)
        self.flags = f"--shoot-server=https://127.0.0.1:{self.port}/{{namespace}}", *flags
        seed.start(*self.flags)
        self.good = served(seed, "shoot-good", plane)

    def rewrite(self, path):
        return "/" + path.split("/", 2)[2]

    def add(self, kind, count, rule=None):
        """Returns their namespaces, once each has its token."""
        api, names = self.seed.api, [f"shoot-{kind}-{i}" for i in range(count)]
        access = {"data": api.get(self.good.access)["data"]}
        self.misbehave(names, rule)

        def add(name):
            api.create(o.make("v1", "Namespace", None, name)), api.create(cluster(name))
            secret = o.make("v1", "Secret", name, "shoot-access-mcm-keeper")
            wait_for(lambda: succeeds(lambda: api.patch(secret, access)), 90, 0.1)

        in_parallel(add, names)
        return names

    def misbehave(self, names, rule):
        self.rules |= dict.fromkeys(names, rule or (lambda _: None))

    def watched(self):
        return self.seed.keeper.metric("shoot_watch_up")

    def asked(self, names):
        """The namespaces among those that have been asked for one Node."""
        return {r.path.split("/")[1] for r in self.requests if r.method == "GET" and "/nodes/" in r.path} & set(names)

    def preserve_and_recover(self, names, each):
        """Gives each shoot Machines whose preservation has to stop, which takes a read of their Nodes."""

        def add(place):
            name, index = place
            machine = self.seed.mcm.create(o.machine(name, f"worker-{index}", metadata={"labels": {"node": "node-0"}}))
            status = {"currentStatus": {"phase": "Running", "preserveExpiryTime": o.timestamp(3600)}}
            self.seed.mcm.set_status(machine, status)

        in_parallel(add, [(name, index) for name in names for index in range(each)])
