"""Kills the process after each single write of a sequence. A restart has to reach the same end."""

import itertools
import re
import time

import pytest

from harness import objects as o
from harness.orphans import NOW
from harness.process import wait_for
from harness.reclaims import make_key, signed_record

FLAGS = ("--mcm-lease=none", "--orphan-grace=0s")
PAUSED = {"mcm-keeper/paused": "true"}


class StandIn:
    steps = 7  # placeholder, stand-in, repoint; then a delete and a finalizer for each of the first two

    def __init__(self, site, name):
        self.site = site
        cls, user_data, _ = site.class_with_secrets(name)
        self.machine, _ = site.machine_with_node(name, name, metadata={"annotations": PAUSED})
        self.doomed = [cls, user_data, self.machine]

    def begin(self):
        """The Machine is paused until the loop has seen both deletions, since either alone costs another write."""
        api = self.site.api
        for obj in self.doomed:
            api.delete(obj)
        probe = o.machine(self.site.ns, "probe", self.machine["spec"]["class"]["name"])
        wait_for(lambda: api.create(probe, dryRun="All") and api.warnings)
        api.annotate(self.machine, dict.fromkeys(PAUSED))

    def play_mcm(self, machine):
        stand_in, placeholder = self.site.stand_ins()
        assert machine["spec"]["class"]["name"] == o.name_of(stand_in)
        self.site.mcm.patch(placeholder, {"metadata": {"finalizers": [o.SECRET_FINALIZER]}})
        self.site.finish_deletion(machine)

    def finished(self):
        machine = self.site.api.get(self.machine)
        if o.stamp(machine, "original-class"):
            self.play_mcm(machine)
        return not machine and not self.site.stand_ins()

    def check(self):
        assert not self.site.records()


class UnusableClass(StandIn):
    steps = 9  # also the note of the missing Secret, and the label of a Node that is another VM's

    def __init__(self, site, name):
        self.site = site
        self.cls, self.user_data, _ = site.class_with_secrets(name)
        foreign = {"metadata": {"finalizers": None}, "spec": {"providerID": "files://other"}}  # not one of MCM's
        self.machine, self.node = site.machine_with_node(name, name, node=foreign)

    def begin(self):
        self.site.api.delete(self.user_data), self.site.api.delete(self.machine)

    def play_mcm(self, machine):
        assert "node" not in o.labels(machine) and re.fullmatch(r"2h0m[1-9]\d?s", machine["spec"]["drainTimeout"])
        self.site.api.purge(self.cls)
        super().play_mcm(machine)

    def check(self):
        assert not self.site.records() and self.site.nodes.get(self.node) == self.node


class ReturningSecret:
    steps = 2  # the note, and the wake

    def __init__(self, site, name):
        self.site, self.name = site, f"{name}-credentials"
        self.machine = site.machine(name, o.name_of(site.class_with_secrets(name)[0]))
        self.returned = False

    def begin(self):
        self.site.api.delete(o.make("v1", "Secret", self.site.ns, self.name))
        self.site.api.delete(self.machine)

    def finished(self):
        machine = self.site.api.get(self.machine)
        if o.stamp(machine, "missing-secret") and not self.returned:
            self.returned = self.site.secret(self.name, key="again")
            self.site.set_phase(machine, "Terminating")
        return o.wake(machine) and not o.stamp(machine, "missing-secret")

    def check(self):
        assert o.stamp(self.site.api.get(self.machine)) == ("2" if o.wake(self.site.api.get(self.machine)) else "1")


class Release:
    steps = 8

    def __init__(self, site, name):
        self.site = site
        self.machine, self.node = site.machine_with_node(name, "lost")
        self.pod = site.pod(self.node, name)

    def begin(self):
        self.site.api.delete(self.machine)

    def records(self):
        return [record for record in self.site.records() if record["data"]["machine"] == o.name_of(self.machine)]

    def finished(self):
        return self.site.api.get(self.machine) is None

    def check(self):
        node = self.site.nodes.get(self.node)
        if self.finished() or o.finalizers(node) != [o.NODE_FINALIZER] or o.is_cordoned(node):
            assert len(self.records()) == 1
        if self.finished():
            assert not self.site.nodes.get(self.node) and not self.site.nodes.get(self.pod)


class ReleaseOfAnothersNode(Release):
    steps = 4  # the grace period, the record, the label and the finalizer

    def __init__(self, site, name):
        self.site = site
        self.machine, self.node = site.machine_with_node(name, "lost", node={"spec": {"providerID": "files://other"}})

    def check(self):
        assert self.site.nodes.get(self.node) == self.node
        assert not self.finished() or len(self.records()) == 1


class InterruptedRelease(Release):
    """The Node is uncordoned during the wait for its volumes, and during the second wait the class returns."""

    steps = 12  # five up to the wait; the old clock, and three again; the record, the grace period and the wake

    def __init__(self, site, name):
        self.site, self.first_wait = site, None
        self.machine, self.node = site.machine_with_node(name, name, node={"status": o.VOLUME})
        self.cls = o.machine_class(site.ns, name, providerSpec={"size": name})

    def finished(self):
        machine = self.site.api.get(self.machine)
        wait = o.stamp(machine, "detach-since")
        if wait and not self.first_wait:
            self.first_wait = wait
            self.site.nodes.patch(self.node, o.UNCORDON)
        elif wait and wait != self.first_wait and self.site.keeper.running and not self.site.api.get(self.cls):
            self.site.api.create(self.cls)
        return o.wake(machine)

    def check(self):
        machine = self.site.api.get(self.machine)
        assert o.finalizers(self.site.nodes.get(self.node)) == [o.NODE_FINALIZER]
        assert not o.wake(machine) or not (self.records() or any("-since" in key for key in o.annotations(machine)))


class PreservationStop:
    steps = 6

    def __init__(self, site, name):
        self.site = site
        site.machine_class(name)
        self.machine, self.node = site.machine_with_node(name, name, metadata={"annotations": {o.LAST_APPLIED: "now"}})
        site.nodes.annotate(self.node, {o.PRESERVE: "now"})
        site.preserve(self.machine, self.node, seconds=-5)

    def begin(self):
        self.site.set_phase(self.machine, "Running")

    def finished(self):
        return not o.expiry(self.site.api.get(self.machine))

    def check(self):
        if self.finished():
            node = self.site.nodes.get(self.node)
            assert not o.is_cordoned(node) and not o.annotations(node) and "taints" not in node["spec"]
            assert o.condition(node, "Preserved")["status"] == "False"
            assert o.LAST_APPLIED not in o.annotations(self.site.api.get(self.machine))


class Reclaim:
    steps = 7  # Machine, its deletion, stand-in, repoint, record; then the stand-in's deletion and its finalizer

    def __init__(self, site, name):
        self.site, self.machine, self.vm_is_deleted = site, o.machine(site.ns, name), False
        site.key = getattr(site, "key", None) or make_key(site)
        self.record = signed_record(
            site.key, site.ns, name, fingerprint=o.fingerprint(site.class_with_secrets(name)[0])
        )

    def begin(self):
        self.site.api.create(self.record)

    def play_mcm(self, machine):
        """It lets go only a while after it has reported the VM deleted."""
        self.vm_is_deleted = True
        self.site.play(machine, "Terminating", "Delete", description="Initiate node object deletion")
        if not self.site.api.get(self.record):
            self.site.finish_deletion(machine)

    def finished(self):
        machine = self.site.api.get(self.machine)
        if o.stamp(machine, "original-class"):
            self.play_mcm(machine)
        return self.vm_is_deleted and not machine and not self.site.stand_ins()

    def check(self):
        machine = self.site.api.get(self.machine)
        if machine and "deletionTimestamp" not in machine["metadata"]:
            assert (machine["spec"]["class"]["name"], o.labels(machine)["node"]) == ("no_such_class", "no_such_node")
        assert self.vm_is_deleted or self.site.api.get(self.record)


class ReclaimThatIsGivenUp(Reclaim):
    steps = 9  # up to the repoint; the note, the class and the label, the finalizer; and the stand-in's two

    def __init__(self, site, name):
        super().__init__(site, name)
        vm = {"providerID": self.record["data"]["providerID"]}
        self.node = site.add(site.nodes, o.make("v1", "Node", None, f"{name}.{site.ns}", spec=vm))
        site.keeper.stop()  # after a failure, a process spaces its attempts out
        for record in site.records():  # those of earlier rounds would be tried again after 2 minutes
            site.api.delete(record)
        site.start(*FLAGS)

    def play_mcm(self, machine):
        if not o.stamp(machine, "release"):  # once it is asked to, the loop may remove the Machine at any moment
            assert o.labels(machine)["node"] == o.name_of(self.node)
            self.site.api.annotate(machine, NOW)

    def failure(self):
        return o.stamp(self.site.api.get(self.record), "reclaim-failure")

    def finished(self):
        super().finished()
        return self.failure() and not self.site.api.get(self.machine) and not self.site.stand_ins()

    def check(self):
        super().check()
        assert '"count":1,' in (self.failure() or '"count":1,') and self.site.nodes.get(self.node) == self.node


def kill_at_write(site, number):
    """The reply to that write is still on its way when the process dies."""
    count, keeper, began = itertools.count(1), site.keeper, time.monotonic()

    def after(request):
        is_step = request.is_write and request.code < 300 and not re.search("/events|dryRun|selfsubject", request.path)
        is_aside = re.search("mcm-keeper-(class-|history-|record-key)", request.path + request.body.decode())
        if is_step and not is_aside and request.at > began and next(count) == number:
            keeper.kill()

    return after


SEQUENCES = [
    StandIn,
    UnusableClass,
    ReturningSecret,
    Release,
    ReleaseOfAnothersNode,
    InterruptedRelease,
    PreservationStop,
    Reclaim,
    ReclaimThatIsGivenUp,
]


@pytest.mark.slow
@pytest.mark.parametrize("sequence", SEQUENCES)
def test_restart_after_each_write_reaches_the_same_end(site, sequence):
    proxy = site.proxy()
    site.start(*FLAGS, "--orphan-release-limit=100")
    for number in itertools.count(1):
        run = sequence(site, f"worker-{number}")
        proxy.requests.clear()
        proxy.after = kill_at_write(site, number)
        run.begin()
        wait_for(lambda run=run: not site.keeper.running or run.finished())
        # A write shows before its reply reaches the proxy.
        wait_for(lambda: not site.keeper.running or all(r.code for r in proxy.requests if r.is_write))
        wait_for(lambda: not site.keeper.running or site.is_idle(), 60)
        proxy.after = lambda request: None
        run.check()
        if site.keeper.running:
            break
        site.start(*FLAGS, "--orphan-release-limit=100")
        wait_for(run.finished)
        run.check()
    assert number == sequence.steps + 1
