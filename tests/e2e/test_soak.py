"""A seeded random run under injected faults. `make soak` runs the long form."""

import collections
import itertools
import os
import random
import time

from harness import objects as o
from harness.api import ApiError
from harness.process import stays, wait_for

FAULTS = int(os.environ.get("SOAK_FAULTS", "80"))
SEED = int(os.environ.get("SOAK_SEED", "1"))
FLAGS = ("--orphan-grace=1s", "--orphan-release-limit=100000", "--log-level=info")


class Soak:
    """Plays operators, Gardener and MCM, and remembers what must stay true."""

    def __init__(self, site):
        self.site, self.rng, self.fault_rng = site, random.Random(SEED), random.Random(SEED)
        self.faults, self.violations, self.serial = collections.Counter(), [], itertools.count()
        self.classes, self.live, self.deleted = {}, {}, []
        self.foreign, self.owed, self.lost = set(), {}, set()
        self.proxy = site.proxy()
        self.proxy.after = self.check_write

    def choose_fault(self, request):
        if request.is_watch:
            chance, kinds = 0.4, [410, 429, 500, "cut", "half", "expired", "silent"]
        elif request.is_write:
            chance, kinds = 0.3, [409, 429, 500, "cut", "half", "lost", "lost"]
        else:
            chance, kinds = 0.03, [410, 429, 500, "cut", "half"]
        fault = self.fault_rng.choice(kinds) if self.fault_rng.random() < chance else None
        self.faults.update([fault] if fault else [])
        return fault

    def check_write(self, request):
        """Sees each of mcm-keeper's writes as soon as it is stored."""
        name = request.path.split("?")[0].rpartition("/")[2]
        if not request.is_write or request.code >= 300:
            return
        if "/machines/" in request.path and b'"finalizers"' in request.body:
            if [record["data"]["machine"] for record in self.site.records()].count(name) != 1:
                self.violations.append(f"{name} lost its finalizer without one record")
        if request.method == "DELETE" and "/nodes/" in request.path and name.split(".")[0] in self.live:
            self.violations.append(f"the Node of the live Machine {name} was deleted")

    def check(self):
        assert self.violations == []
        nodes = {o.name_of(node): node for node in self.site.nodes.list("nodes")}
        for name, (_, node) in self.live.items():
            assert o.name_of(node) in nodes
            assert name not in self.foreign or o.is_cordoned(nodes[o.name_of(node)])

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

    def add_machine(self):
        name = f"worker-{next(self.serial)}"
        self.live[name] = self.site.machine_with_node(name, self.rng.choice(sorted(self.classes)))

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

    def delete_machine(self):
        name, machine, node = self.pick()
        self.site.pod(node, name)
        del self.live[name]
        self.deleted.append(machine)
        self.site.api.delete(machine)

    def delete_class(self):
        self.site.api.delete(self.classes.pop(self.rng.choice(sorted(self.classes))))

    def mcm_deletes(self):
        classes = {o.name_of(found) for found in self.site.api.list("machineclasses", self.site.ns)}
        for machine in self.site.api.list("machines", self.site.ns):
            if machine["metadata"].get("deletionTimestamp") and machine["spec"]["class"]["name"] in classes:
                self.site.nodes.purge(o.make("v1", "Node", None, machine["metadata"]["labels"]["node"]))
                self.site.api.purge(machine)

    def break_a_watch(self):
        watches = self.proxy.watches()
        self.proxy.cut(self.rng.sample(watches, min(len(watches), 1)))

    def kept(self):
        return {o.name_of(snapshot).split(".")[0].rpartition("-")[2] for snapshot in self.site.snapshots()}

    def note_what_died_with_it(self):
        """Content that is in no class, snapshot or Machine: the process had yet to save it."""
        site = self.site
        bare = [machine for machine in site.api.list("machines", site.ns) if not o.stamp(machine, "class-content")]
        present = {o.fingerprint(cls) for cls in site.api.list("machineclasses", site.ns)}
        self.lost |= {o.stamp(machine, "class-fingerprint") for machine in bare} - present - self.kept() - {None}

    def restart(self):
        self.site.keeper.kill()
        self.edit_class()
        self.note_what_died_with_it()
        self.site.launch(*FLAGS).wait_ready()

    def run(self, faults, restarts):
        actions = [self.edit_class, self.preserve, self.delete_machine, self.mcm_deletes] * 3
        actions += [self.cordon, self.uncordon, self.mcm_uncordons, self.delete_class, self.break_a_watch]
        self.proxy.rule = self.choose_fault
        goal, deadline = self.faults.total() + faults, time.monotonic() + 60 + 3 * faults
        for step in itertools.count(1):
            while len(self.classes) < 3:
                self.add_class()
            while len(self.live) < 12:
                self.add_machine()
            (self.restart if restarts and step % 40 == 0 else self.rng.choice(actions))()
            self.check()
            assert time.monotonic() < deadline
            if self.faults.total() >= goal and step > 100:
                break
            time.sleep(0.1)
        self.proxy.rule = lambda request: None

    def converged(self):
        self.mcm_deletes()
        self.check()
        site = self.site
        classes = {o.name_of(found): found for found in site.api.list("machineclasses", site.ns)}
        for machine in site.api.list("machines", site.ns):
            name, cls = o.name_of(machine), classes.get(machine["spec"]["class"]["name"])
            if name not in self.live or o.expiry(machine):
                return False
            if cls and (o.stamp(machine, "class-generation"), o.stamp(machine, "class-fingerprint")) != (
                o.stamp(cls),
                o.fingerprint(cls),
            ):
                return False
            assert not cls or o.wake(machine) != self.owed.get(name, "never owed"), f"{name} missed a class edit"
        fingerprints = {o.fingerprint(cls) for cls in classes.values()}
        fingerprints |= {o.stamp(machine, "class-fingerprint") for machine in site.api.list("machines", site.ns)}
        return not site.stand_ins() and fingerprints - {None} - self.lost <= self.kept()

    def converge(self):
        wait_for(self.converged, 420, 0.5)
        self.site.settle()
        keeper = self.site.keeper
        return keeper.status("VmRSS"), keeper.status("Threads"), keeper.descriptors()


def test_random_run_under_faults_converges(site):
    soak = Soak(site)
    site.start_mcm(lease_duration=15)
    site.start(*FLAGS)
    soak.run(FAULTS if FAULTS < 1000 else FAULTS // 3, restarts=True)
    usage = [soak.converge()]
    if FAULTS >= 1000:  # one process takes the rest, so that growth would show
        for _ in range(2):
            soak.run(FAULTS // 3 + 1, restarts=False)
            usage.append(soak.converge())
        (memory, threads, descriptors), last = usage[1:]
        assert last[0] < memory * 1.1 and last[1] <= threads + 2 and last[2] <= descriptors + 8

    writes = len(site.writes(but=("leases", "selfsubjectreviews", "events")))
    stays(lambda: len(site.writes(but=("leases", "selfsubjectreviews", "events"))) == writes, 6)
    soak.check()
    print(f"\nseed {SEED}: {soak.faults.total()} faults {dict(soak.faults)}")
    print(f"{len(soak.deleted)} deletions, {len(site.records())} releases, {len(site.keepers) - 1} restarts")
    print(f"{len(soak.lost)} contents were lost in a kill before their snapshot could be written")
    print(f"after each round (KiB, threads, descriptors): {usage}")
    assert soak.faults.total() >= FAULTS and soak.deleted
