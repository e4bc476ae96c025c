"""A seeded random run: the shoots take steps, while proxies inject faults and mcm-keeper is killed."""

import collections
import itertools
import random
import time
from pathlib import Path

from harness.process import run, wait_for

FLAGS = ("--orphan-grace=1s", "--orphan-release-limit=100000", "--log-level=info", "--leader-elect=false")


class Soak:
    """`site` runs the process. The first of the proxies is the control cluster's."""

    def __init__(self, site, seed, proxies, flags=()):
        self.site, self.proxies, self.flags = site, proxies, [*FLAGS, *flags]
        self.rng, self.fault_rng = random.Random(seed), random.Random(seed)
        self.shoots, self.faults = [], collections.Counter()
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

    def restart(self):
        ca = self.site.keeper.ca
        self.site.keeper.kill()
        for shoot in self.shoots:
            shoot.while_keeper_is_down()
        keeper = self.site.launch(*self.flags)
        keeper.ca = ca
        wait_for(lambda: keeper.check_running() or keeper.probe("/readyz")[0] == 200, 180)

    def run(self, faults, restart_every=None):
        for proxy in self.proxies:
            proxy.rule = self.choose_fault
        goal, deadline = self.faults.total() + faults, time.monotonic() + 60 + 3 * faults
        for step in itertools.count(1):
            for shoot in self.shoots:
                shoot.step()
            if restart_every and step % restart_every == 0:
                self.restart()
            elif self.rng.random() < 0.06:
                self.break_a_watch()
            assert time.monotonic() < deadline
            if self.faults.total() >= goal and step > 100:
                break
            time.sleep(0.1)
        for proxy in self.proxies:
            proxy.rule = lambda request: None

    def converge(self):
        """Returns what the process holds then: KiB, threads and descriptors. The last two leave out the connections
        that the API servers choose to keep open."""
        deadline = time.monotonic() + 420
        while unmet := [f"{shoot.site.ns}: {line}" for shoot in self.shoots for line in shoot.unmet()]:
            assert time.monotonic() < deadline, "\n".join(["no convergence:", *unmet])
            time.sleep(0.5)
        self.site.settle()
        keeper = self.site.keeper
        threads = run("cat", *Path(f"/proc/{keeper.popen.pid}/task").glob("*/comm"), check=False).stdout.split()
        connections = threads.count("MHD-connection")
        return keeper.status("VmRSS"), len(threads) - connections, keeper.descriptors() - connections

    def wait_for_writes_to_stop(self):
        """What unmet() does not look at, such as a history, may still wait for its retry, which takes up to 3 min."""
        began = time.monotonic()

        def have_stopped():
            late = sorted(
                (request.at, request.method, request.path)
                for proxy in self.proxies
                for request in proxy.requests
                if request.is_write and request.at > began and "/events" not in request.path
            )
            assert len(late) <= 100 and time.monotonic() < began + 200, f"the writes go on: {late[-10:]}"
            return time.monotonic() > max(late, default=[began])[0] + 6

        wait_for(have_stopped, 300, 0.25)
        for shoot in self.shoots:
            shoot.check()
