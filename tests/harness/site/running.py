"""Starts mcm-keeper and its commands for a site."""

from .. import objects as o
from ..keeper import Keeper, cli
from ..process import wait_for


class Running:
    def track(self, command, port=None, **options):
        self.keeper = Keeper(
            command, self.dir / f"keeper-{next(self.serial)}.log", port or self.port, self.ca, **options
        )
        self.keepers.append(self.keeper)
        return self.keeper

    def launch(self, *flags, port=None, env=None):
        command = [self.binary, "serve", f"--control-kubeconfig={self.kubeconfig}", "--leader-elect=false"]
        command += [f"--target-kubeconfig={self.target_kubeconfig}"] if self.target_kubeconfig else []
        command += [] if any("--cert-secret" in flag for flag in flags) else [f"--cert-dir={self.dir / 'certs'}"]
        return self.track([*command, "--log-level=debug", *flags], port, env=env)

    def start(self, *flags, **options):
        """Returns when the caches are filled and the API server calls the webhooks."""
        self.launch(*flags, **options).wait_ready().wait_watching()
        self.wait_for_webhooks()
        return self.keeper

    def lead(self, *flags, **options):
        """Like start(), with a Lease by which the commands find it."""
        self.start("--leader-elect", *flags, **options)
        wait_for(lambda: self.keeper.metric("leader"))
        return self.keeper

    def wait_for_webhooks(self):
        def called():
            self.api.create(o.machine_class(self.ns, "probe"), dryRun="All")
            node = o.make("v1", "Node", None, "probe", metadata={"annotations": {o.PRESERVE: "now"}})
            self.nodes.create(node, dryRun="All")
            wanted = [("mutate", "MachineClass"), ("validate", "MachineClass")]
            wanted += [("validate", "Node")] if any("-nodes." in o.name_of(obj) for _, obj in self.litter) else []
            return all(self.keeper.metric("admission_requests_total", route=r, kind=k) for r, k in wanted)

        wait_for(called)

    def wait_all_is_well(self):
        """The commands go by the leader's Lease, which tells of a change only when it is renewed."""

        def is_well():
            result = self.cli("status", "--exit-code", check=False)
            return result.returncode == 0 and result.stdout.startswith("All is well")

        wait_for(is_well, 20, 0.5)

    def cli(self, *arguments, **options):
        target = [f"--target-kubeconfig={self.target.kubeconfig}"] if self.target is not self.control else []
        return cli(
            arguments[0], "--kubeconfig", self.control.kubeconfig, "-n", self.ns, *target, *arguments[1:], **options
        )
