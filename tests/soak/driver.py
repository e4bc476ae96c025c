"""A seeded random run: the shoots take steps, while proxies inject faults and mcm-keeper is killed."""

import collections
import itertools
import random
import re
import time

from harness.process import free_port, wait_for
from soak.service import Service

FLAGS = ("--orphan-grace=1s", "--orphan-release-limit=100000", "--log-level=info")


def holdings(keeper):
    """This leaves out the connections that the API servers choose to keep open."""
    connections = keeper.threads("MHD-connection")
    return keeper.status("VmRSS"), keeper.status("Threads") - connections, keeper.descriptors() - connections


class Soak:
    """`site` runs the process. The first of the proxies is the control cluster's."""

    replicas = 1

    def __init__(self, site, seed, proxies, flags=()):
        self.site, self.proxies, self.flags = site, proxies, [*FLAGS, *flags]
        self.rng, self.fault_rng = random.Random(seed), random.Random(seed)
        self.shoots, self.faults, self.kills = [], collections.Counter(), 0
        for proxy in proxies:
            proxy.after = self.check_write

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
        for shoot in self.shoots if request.is_write and request.code < 300 else ():
            shoot.check_write(request)

    def class_lists(self):
        return sum(request.is_list_of("machineclasses") for request in self.proxies[0].requests)

    def break_a_watch(self):
        proxy = self.rng.choice(self.proxies)
        watches = proxy.watches()
        proxy.cut(self.rng.sample(watches, min(len(watches), 1)))

    def launch(self, port=None):
        ca = self.site.keeper.ca
        keeper = self.site.launch(*self.flags, port=port)
        keeper.ca = ca
        wait_for(lambda: keeper.check_running() or keeper.probe("/readyz")[0] == 200, 180)
        return keeper

    def kill(self, keeper):
        keeper.kill()
        self.kills += 1
        for shoot in self.shoots:
            shoot.while_keeper_is_down()

    def restart(self):
        self.kill(self.site.keeper)
        self.launch()

    def running(self):
        return [self.site.keeper]

    def settle(self):
        self.site.settle()

    def run(self, faults, restart_every=None, kills=0):
        for proxy in self.proxies:
            proxy.rule = self.choose_fault
        goal, deadline = self.faults.total() + faults, time.monotonic() + 60 + 3 * faults + 60 * kills
        for step in itertools.count(1):
            for shoot in self.shoots:
                shoot.step()
            if restart_every and step % restart_every == 0:
                self.restart()
            elif self.rng.random() < 0.06:
                self.break_a_watch()
            assert time.monotonic() < deadline
            if self.faults.total() >= goal and step > 100 and self.kills >= kills:
                break
            time.sleep(0.1)
        for proxy in self.proxies:
            proxy.rule = lambda request: None

    def converge(self):
        """Returns the most that a process holds then: KiB, threads and descriptors."""
        deadline = time.monotonic() + 420
        while unmet := [f"{shoot.site.ns}: {line}" for shoot in self.shoots for line in shoot.unmet()]:
            assert time.monotonic() < deadline, "\n".join(["no convergence:", *unmet])
            time.sleep(0.5)
        self.settle()
        return tuple(map(max, zip(*map(holdings, self.running()), strict=True)))

    def wait_for_writes_to_stop(self):
        """What unmet() does not look at, such as a history, may still wait for its retry, which takes up to 3 min."""
        began = time.monotonic()

        def have_stopped():
            late = sorted(
                (request.at, request.method, request.path)
                for proxy in self.proxies
                for request in proxy.requests
                if request.is_write and request.at > began and not re.search("/events|/leases", request.path)
            )
            assert len(late) <= 100 and time.monotonic() < began + 200, f"the writes go on: {late[-10:]}"
            return time.monotonic() > max(late, default=[began])[0] + 6

        wait_for(have_stopped, 300, 0.25)
        for shoot in self.shoots:
            shoot.check()


class SoakWithElection(Soak):
    """Two replicas behind a Service. Two kills in three are the leader's."""

    replicas = 2

    def start(self):
        self.service = Service(self.site.port)
        self.site.helpers.append(self.service)
        self.service.ready.append(self.site.launch(*self.flags, port=free_port()).wait_ready())
        self.site.wait_started()
        self.service.ready.append(self.launch(free_port()))

    def running(self):
        return self.service.ready

    def leader(self):
        return wait_for(lambda: [keeper for keeper in self.running() if keeper.metric("leader")], 120, 0.3)[0]

    def restart(self):
        leader = self.leader()
        (other,) = set(self.running()) - {leader}
        doomed = other if self.kills % 3 == 2 else leader
        self.service.ready.remove(doomed)
        self.kill(doomed)
        self.service.ready.append(self.launch(free_port()))

    def settle(self):
        self.site.keeper = self.leader()
        super().settle()
