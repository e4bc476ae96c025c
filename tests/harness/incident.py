"""Incidents at the default flags, with a 15 s Lease. The tests count their requests, and the benchmark times them."""

import threading
from concurrent.futures import ThreadPoolExecutor

from . import objects as o
from .chart import render
from .orphans import DB, strict_budget
from .process import wait_for

LIKE_MCM = {"lease_duration": 15, "period": 2}


def in_parallel(action, items):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(action, items))


def requests_since(site, before):
    """All of them: to both clusters, and for Events and MCM's Lease too."""
    return site.keeper.metric("api_requests_total") - before


def repointed_count(site):
    return site.keeper.metric("actions_total", reason="Repointed")


def seed_site(site, count):
    """Installs for all namespaces, and makes that many."""
    site.install(render(site.ns, "allNamespaces=true"))
    namespaces = [f"shoot-{i}" for i in range(count)]
    in_parallel(lambda name: site.api.create(o.make("v1", "Namespace", None, name)), namespaces)
    return site, namespaces


def old_records(site, count):
    def add(i):
        labels = {"mcm-keeper/record": "released-machine", "mcm-keeper/namespace": site.ns}
        data = {
            "format": "1",
            "namespace": site.ns,
            "machine": f"old-{i}",
            "time": o.timestamp(-86400),
            "trigger": "automatic",
        }
        site.api.create(
            o.make("v1", "ConfigMap", site.ns, f"mcm-keeper-released-{i}", metadata={"labels": labels}, data=data)
        )

    in_parallel(add, range(count))


def pool(site, count, class_name="pool"):
    """Returns what to delete for the pool to lose its class and Secret, and then its Machines."""
    cls, user_data, _ = site.class_with_secrets(class_name)
    machines = in_parallel(
        lambda i: site.machine_with_node(f"{class_name}-{i}", class_name, phase=None)[0], range(count)
    )
    return [cls, user_data], machines


def pools_of_one(site, namespaces):
    """Like pool(), with one Machine in each namespace."""

    def add_class(ns):
        secrets = [site.api.create(o.make("v1", "Secret", ns, name)) for name in ("user-data", "credentials")]
        refs = [{"name": o.name_of(secret), "namespace": ns} for secret in secrets]
        return site.api.create(o.machine_class(ns, secretRef=refs[0], credentialsSecretRef=refs[1])), secrets[0]

    doomed = [obj for pair in in_parallel(add_class, namespaces) for obj in pair]
    wait_for(lambda: site.keeper.metric("actions_total", reason="SnapshotSaved") >= len(namespaces), 120, 0.5)
    machines = in_parallel(lambda ns: site.mcm.create(o.machine(ns, metadata={"labels": {"node": "n"}})), namespaces)
    return doomed, machines


def lose(site, doomed, machines):
    in_parallel(site.api.delete, doomed)
    in_parallel(site.api.delete, machines)


def behind_a_budget(site, count):
    """Machines without a class, each with a pod that may not be evicted. They are not deleted yet."""
    strict_budget(site)

    def add(i):
        machine, node = site.machine_with_node(f"held-{i}", "lost")
        site.pod(node, f"db-{i}", metadata=DB)
        return machine

    return in_parallel(add, range(count))


def hang(proxy):
    """From now on the proxy answers nothing, until the returned event is set."""
    answering = threading.Event()
    proxy.rule = lambda request: None if answering.wait(900) else "cut"
    return answering


class Bystanders:
    """A Machine to wake and one whose preservation stops, both of a class that has no part in the incident."""

    def __init__(self, site, with_node=True):
        self.site, self.cls = site, site.machine_class("bystander")
        self.machine, self.node = site.machine_with_node(
            "bystander", "bystander", metadata={} if with_node else {"labels": None}
        )
        self.with_node = with_node

    def wake(self):
        generation = o.stamp(self.site.api.annotate(self.cls, o.RECONCILE))
        self.site.wait_until(self.machine, lambda found: o.stamp(found, "class-generation") == generation, 120)

    def preserve(self):
        if not self.with_node:  # nobody has taken MCM's taint off
            self.site.nodes.patch(self.node, {"spec": {"taints": None}})
        self.site.preserve(self.machine, self.node)

    def recover(self):
        self.site.set_phase(self.machine, "Running")
        self.site.wait_until(self.machine, lambda found: not o.expiry(found), 120)
        assert o.is_cordoned(self.site.nodes.get(self.node)) != self.with_node
