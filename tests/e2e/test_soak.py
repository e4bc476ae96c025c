"""A seeded random run under injected faults. `make soak` runs the long form."""

import collections
import contextlib
import itertools
import os
import random
import time

from harness import objects as o
from harness.api import ApiError
from harness.process import wait_for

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
        self.launched_at = 0  # the number of requests before the running process's first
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
        with self.replacing_a_content():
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

    def delete_machine(self):
        name, machine, node = self.pick()
        self.site.pod(node, name)
        del self.live[name]
        self.deleted.append(machine)
        self.site.api.delete(machine)

    def delete_class(self):
        with self.replacing_a_content():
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

    @contextlib.contextmanager
    def replacing_a_content(self):
        """A process is ready before it has listed the classes, and never sees a content that goes in between."""
        has_listed = any("/machineclasses?watch" in request.path for request in self.proxy.requests[self.launched_at :])
        yield
        if not has_listed:
            self.note_what_died_with_it()

    def restart(self):
        self.site.keeper.kill()
        self.edit_class()
        self.note_what_died_with_it()
        self.launched_at = len(self.proxy.requests)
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

    def unmet(self):
        """What is still to be done."""
        self.mcm_deletes()
        self.check()
        site, kept = self.site, self.kept() | self.lost | {None}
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
            if stamps[1] not in kept:
                yield f"{name} of {machine['spec']['class']['name']} has no snapshot {stamps[1]}"
        for name, cls in classes.items():
            if o.fingerprint(cls) not in kept:
                yield f"{name} has no snapshot {o.fingerprint(cls)}"
        for obj in site.stand_ins():
            yield f"{obj['kind']} {o.name_of(obj)} is left"

    def wait_for_writes_to_stop(self):
        """What unmet() does not look at, such as a history, may still wait for its retry, which takes up to 3 min."""
        began = time.monotonic()

        def writes():
            return [
                (request.at, request.method, request.path)
                for request in self.proxy.requests
                if request.is_write and request.at > began and "/events" not in request.path
            ]

        def have_stopped():
            late = writes()
            assert len(late) <= 100 and time.monotonic() < began + 200, f"the writes go on: {late[-10:]}"
            return time.monotonic() > max(late, default=[began])[0] + 6

        wait_for(have_stopped, 300, 0.25)

    def converge(self):
        deadline = time.monotonic() + 420
        while unmet := list(self.unmet()):
            assert time.monotonic() < deadline, "\n".join(["no convergence:", *unmet])
            time.sleep(0.5)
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

    soak.wait_for_writes_to_stop()
    soak.check()
    print(f"\nseed {SEED}: {soak.faults.total()} faults {dict(soak.faults)}")
    print(f"{len(soak.deleted)} deletions, {len(site.records())} releases, {len(site.keepers) - 1} restarts")
    print(f"{len(soak.lost)} contents were lost in a kill before their snapshot could be written")
    print(f"after each round (KiB, threads, descriptors): {usage}")
    assert soak.faults.total() >= FAULTS and soak.deleted
