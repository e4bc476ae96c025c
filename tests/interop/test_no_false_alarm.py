"""The ordinary life of a pool beside the real MCM raises nothing."""

import json
import threading
import time

from harness import objects as o
from harness.pools import counted, findings
from harness.process import wait_for
from interop.shoot import Shoot, on, roll_to


class Sampler(threading.Thread):
    """Runs `status` and scrapes the gauges each second."""

    def __init__(self, site):
        super().__init__(daemon=True)
        self.site, self.step, self.alarms, self.on_the_way, self.stopped = site, "", [], set(), threading.Event()

    def run(self):
        began = time.monotonic()
        while not self.stopped.wait(max(began + 1 - time.monotonic(), 0)):
            began, step = time.monotonic(), self.step
            result = self.site.cli("status", "--exit-code", "-ojson", check=False)
            gauges = counted(self.site) | counted(self.site, "stuck_pools")
            if result.returncode or gauges:
                self.alarms.append((step, gauges, result.stdout, result.stderr))
            elif json.loads(result.stdout)["progressing"]:
                self.on_the_way.add(step)


@on("v0.62.1", "v0.63.1")
def test_start_scaling_rolling_update_zero_hibernation_and_waking(setup, new_site):
    with Shoot(new_site(), *setup) as mcm:

        def step(name, change, count, class_name):
            """The kubelets come up only once a sample has shown the pool on its way."""
            sampler.step, mcm.boots = name, False
            change()
            wait_for(lambda: name in sampler.on_the_way or sampler.alarms, 60)
            mcm.boots = True
            mcm.wait_running(count, class_name)

        def scale(replicas):
            return lambda: mcm.api.patch(pool, {"spec": {"replicas": replicas}})

        def wake():
            mcm.start_mcm()  # which first has to wait for the Leases of the one before
            scale(2)()

        mcm.add_class("small"), mcm.add_class("large")
        wait_for(lambda: mcm.site.cli("status", "--exit-code", check=False).returncode == 0)
        sampler, pool = Sampler(mcm.site), o.make(o.MCM_API, "MachineDeployment", mcm.site.ns, mcm.site.ns)
        sampler.start()
        try:
            step("first start", lambda: mcm.deployment(2, template={"spec": {"healthTimeout": None}}), 2, "small")
            step("scale-up", scale(8), 8, "small")
            step("scale-down", scale(2), 2, "small")
            step("rolling update", lambda: mcm.api.patch(pool, roll_to("large")), 2, "large")
            step("to zero", scale(0), 0, "large")
            sampler.step = "hibernation"
            mcm.stop_mcm()
            wait_for(lambda: mcm.site.cli("check", check=False).stdout.count("is not being renewed") == 2, 30, 1)
            step("waking", wake, 2, "large")
            assert sampler.is_alive()
        finally:
            sampler.stopped.set()
            sampler.join()
        assert sampler.alarms == [] and findings(mcm.site) == []
        assert [
            e["reason"] for e in mcm.api.list("events", mcm.site.ns, fieldSelector="source=mcm-keeper,type=Warning")
        ] == []
