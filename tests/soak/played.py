"""A shoot of the soak in which operators, Gardener and MCM are played. It remembers what must stay true."""

import collections
import contextlib
import itertools
import re

from harness import objects as o
from harness.api import ApiError


class PlayedShoot:
    def __init__(self, soak, site, pool_size):
        self.soak, self.site, self.rng, self.pool_size = soak, site, soak.rng, pool_size
        self.violations, self.serial = [], itertools.count()
        self.classes, self.live, self.deletions = {}, {}, 0
        self.foreign, self.owed = set(), {}
        self.stored, self.lost, self.unstamped, self.kills_unsaved = set(), {}, {}, collections.Counter()
        site.start_mcm(lease_duration=15)

    def records(self):
        return [record for record in self.soak.site.records() if record["data"]["namespace"] == self.site.ns]

    def check_write(self, request):
        """Sees each of mcm-keeper's writes as soon as it is stored."""
        name = request.path.split("?")[0].rpartition("/")[2]
        if f"/{self.site.ns}/machines/" in request.path and b'"finalizers"' in request.body:
            if [record["data"]["machine"] for record in self.records()].count(name) != 1:
                self.violations.append(f"{name} lost its finalizer without one record")
        if request.method == "POST" and f"/{self.site.ns}/configmaps" in request.path:
            self.stored |= set(re.findall(r'"mcm-keeper-class-([0-9a-f]{64})', request.body.decode()))
        machine, _, namespace = name.partition(".")
        if (
            request.method == "DELETE"
            and "/nodes/" in request.path
            and namespace == self.site.ns
            and machine in self.live
        ):
            self.violations.append(f"the Node of the live Machine {name} was deleted")

    def check(self):
        assert self.violations == []
        nodes = {o.name_of(node): node for node in self.site.nodes.list("nodes")}
        for name, (_, node) in self.live.items():
            assert o.name_of(node) in nodes
            assert name not in self.foreign or o.is_cordoned(nodes[o.name_of(node)]), "a foreign cordon was lifted"

    def pick(self):
        name = self.rng.choice(sorted(self.live))
        return name, *self.live[name]

    def add_class(self):
        name = f"class-{next(self.serial)}"
        if self.rng.random() < 0.5:  # otherwise its credentials are missing, and its orphans are released
            self.site.secret(name, key="x")
        refs = {
            "secretRef": {"name": "gone", "namespace": self.site.ns},
            "credentialsSecretRef": {"name": name, "namespace": self.site.ns},
        }
        self.classes[name] = self.site.api.create(o.machine_class(self.site.ns, name, **refs))
        return name

    def add_machine(self, class_name=None):
        name = f"worker-{next(self.serial)}"
        self.live[name] = self.site.machine_with_node(name, class_name or self.rng.choice(sorted(self.classes)))

    def edit_class(self):
        name = self.rng.choice(sorted(self.classes))
        for machine in self.site.api.list("machines", self.site.ns):
            if machine["spec"]["class"]["name"] == name and o.stamp(machine, "class-generation"):
                self.owed[o.name_of(machine)] = o.wake(machine)
        self.site.api.patch(self.classes[name], {"providerSpec": {"edit": next(self.serial)}})

    def cordon(self):
        name, _, node = self.pick()
        self.foreign.discard(name)
        self.site.nodes.patch(node, o.UNCORDON)
        self.site.nodes.patch(node, o.CORDON)
        self.foreign.add(name)

    def uncordon(self):
        name, _, node = self.pick()
        self.foreign.discard(name)
        self.site.nodes.patch(node, o.UNCORDON)

    def mcm_uncordons(self):
        if self.site.keeper.running:  # the guard fails open, by design
            self.site.mcm_nodes.patch(self.pick()[2], o.UNCORDON)

    def preserve(self):
        _, machine, node = self.pick()
        self.site.nodes.patch(node, {"spec": {"taints": None}})
        self.site.api.annotate(machine, {o.PRESERVE: self.rng.choice(["now", "when-failed"])})
        try:
            self.site.preserve(machine, node, phase="Running", seconds=self.rng.randrange(3))
        except ApiError as error:
            assert error.code == 409
            recovered = {"phase": "Running", "preserveExpiryTime": o.timestamp()}  # else it is Failed for an hour
            self.site.mcm.set_status(machine, {"currentStatus": recovered})

    def delete_machine(self, name=None):
        name = name or self.pick()[0]
        machine, node = self.live.pop(name)
        self.site.pod(node, name)
        self.deletions += 1
        self.site.api.delete(machine)

    def delete_class(self, name=None):
        name = name or self.rng.choice(sorted(self.classes))
        lists = self.soak.class_lists()
        self.site.api.delete(self.classes.pop(name))
        for machine in self.site.api.list("machines", self.site.ns):
            if machine["spec"]["class"]["name"] == name and not o.stamp(machine, "class-fingerprint"):
                self.unstamped[o.name_of(machine)] = lists

    def lose_pool(self):
        """No more than three are on their way out at a time."""
        if len(self.site.api.list("machines", self.site.ns)) >= len(self.live) + 2 * self.pool_size:
            return
        name, others = self.add_class(), set(self.live)
        for _ in range(self.pool_size):
            self.add_machine(name)
        self.delete_class(name)
        for machine in sorted(set(self.live) - others):
            self.delete_machine(machine)

    def mcm_deletes(self):
        classes = {o.name_of(found) for found in self.site.api.list("machineclasses", self.site.ns)}
        for machine in self.site.api.list("machines", self.site.ns):
            if machine["metadata"].get("deletionTimestamp") and machine["spec"]["class"]["name"] in classes:
                with contextlib.suppress(ApiError):  # it may have been released meanwhile
                    self.site.finish_deletion(machine)

    def kept(self):
        return {o.name_of(snapshot).split(".")[0].rpartition("-")[2] for snapshot in self.site.snapshots()}

    def while_keeper_is_down(self):
        """Notes the Machines whose content was only in memory, through as many kills as there are replicas."""
        self.edit_class()
        site = self.site
        machines = site.api.list("machines", site.ns)
        safe = {o.fingerprint(cls) for cls in site.api.list("machineclasses", site.ns)} | self.stored | self.kept()
        safe |= {o.stamp(machine, "class-fingerprint") for machine in machines if o.stamp(machine, "class-content")}
        for machine in machines:
            if (fingerprint := o.stamp(machine, "class-fingerprint")) and fingerprint not in safe:
                self.kills_unsaved[o.name_of(machine), fingerprint] += 1
        self.lost = dict(pair for pair, kills in self.kills_unsaved.items() if kills >= self.soak.replicas)

    def is_excused(self, name, fingerprint):
        """A Machine has no fingerprint only if its class went first, and a new list may have left that class out."""
        if fingerprint:
            return self.lost.get(name) == fingerprint
        return name in self.unstamped and self.soak.class_lists() > self.unstamped[name]

    def step(self):
        while len(self.classes) < 3:
            self.add_class()
        while len(self.live) < 12:
            self.add_machine()
        actions = [self.edit_class, self.preserve, self.delete_machine, self.mcm_deletes] * 3
        actions += [self.cordon, self.uncordon, self.mcm_uncordons, self.delete_class]
        (self.lose_pool if self.rng.random() < 0.03 else self.rng.choice(actions))()
        self.check()

    def unmet(self):
        """What is still to be done."""
        self.mcm_deletes()
        self.check()
        site, kept = self.site, self.kept()
        classes = {o.name_of(found): found for found in site.api.list("machineclasses", site.ns)}
        for machine in site.api.list("machines", site.ns):
            name, cls = o.name_of(machine), classes.get(machine["spec"]["class"]["name"])
            stamps = o.stamp(machine, "class-generation"), o.stamp(machine, "class-fingerprint")
            if name not in self.live:
                yield f"{name} is not gone: {o.annotations(machine)}"
            elif o.expiry(machine):
                yield f"{name} is still preserved: {machine['status']}"
            elif cls and stamps != (o.stamp(cls), o.fingerprint(cls)):
                yield f"{name} has {stamps}, and {o.name_of(cls)} has {o.stamp(cls), o.fingerprint(cls)}"
            else:
                assert not cls or o.wake(machine) != self.owed.get(name, "never owed"), f"{name} missed a class edit"
            if stamps[1] not in kept and not self.is_excused(name, stamps[1]):
                yield f"{name} of {machine['spec']['class']['name']} has no snapshot {stamps[1]}"
        for name, cls in classes.items():
            if o.fingerprint(cls) not in kept:
                yield f"{name} has no snapshot {o.fingerprint(cls)}"
        for obj in site.stand_ins():
            yield f"{obj['kind']} {o.name_of(obj)} is left"
