"""A shoot of the soak with the real MCM, in which one pool after another comes up and loses its class."""

import itertools

from harness import objects as o
from interop.shoot import NODE_TEMPLATE, phase

BYSTANDERS = 2


class RealShoot:
    def __init__(self, soak, mcm, pool_size):
        self.soak, self.mcm, self.site, self.pool_size = soak, mcm, mcm.site, pool_size
        self.bystanders = set(map(o.name_of, mcm.with_pool(BYSTANDERS).machines()))
        self.pool, self.serial, self.deletions, self.violations = None, itertools.count(), 0, []

    def members(self):
        return [machine for machine in self.mcm.machines() if o.name_of(machine) not in self.bystanders]

    def recorded(self):
        records = [record["data"] for record in self.soak.site.records()]
        return {data["providerID"].rpartition("/")[2] for data in records if data["namespace"] == self.site.ns}

    def check_write(self, request):
        if "/nodes/" in request.path and request.path.split("?")[0].rpartition("/")[2] in self.bystanders:
            self.violations.append(f"{request.method} {request.path}")

    def check(self):
        vms, machines = self.mcm.vms(), self.mcm.machines()
        live = {o.name_of(machine) for machine in machines if not machine["metadata"].get("deletionTimestamp")}
        assert self.violations == [] and self.bystanders <= live & vms & self.mcm.nodes()
        left = (vms - set(map(o.name_of, machines))) & self.mcm.vms()
        assert left <= self.recorded(), "a VM is left without a record"

    def while_keeper_is_down(self):
        pass

    def add_pool(self):
        name, site = f"pool-{next(self.serial)}", self.site
        secrets = [site.secret(f"{name}-user-data", userData="boot"), site.secret(f"{name}-credentials", key="x")]
        user_data, credentials = ({"name": o.name_of(secret), "namespace": site.ns} for secret in secrets)
        cls = o.machine_class(
            site.ns, name, secretRef=user_data, credentialsSecretRef=credentials, nodeTemplate=NODE_TEMPLATE
        )
        self.parts = [site.api.create(cls), *secrets]
        self.pool = self.mcm.deployment(self.pool_size, name, name)

    def lose_pool(self):
        for part in self.parts if self.soak.rng.random() < 0.3 else self.parts[:2]:
            self.site.api.purge(part)
        self.site.api.patch(self.pool, {"spec": {"replicas": 0}})
        self.pool = None
        self.deletions += self.pool_size

    def advance(self):
        if self.pool and [phase(machine) for machine in self.members()] == ["Running"] * self.pool_size:
            self.lose_pool()
        self.check()

    def step(self):
        if not self.pool and not self.members():
            self.add_pool()
        self.advance()

    def unmet(self):
        self.advance()
        if self.pool:
            yield "a pool is still coming up"
        for obj in self.members() + self.site.stand_ins():
            yield f"{obj['kind']} {o.name_of(obj)} is left: {o.annotations(obj)} {obj.get('status')}"
        for name in self.mcm.nodes() - self.bystanders:
            yield f"Node {name} is left"
