"""At a limit of the operating system, connections are given up and the process goes on."""

import contextlib
import os
import random
import socket

import pytest

from harness import objects as o
from harness.incident import Bystanders
from harness.keeper import PLAIN_BINARY
from harness.process import wait_for


def as_another_user():
    """The limit on threads counts all of a user's, and does not bind root."""
    if os.getuid():
        return ["unshare", "--user"]
    rights = ["--inh-caps=+dac_override", "--ambient-caps=+dac_override", "--pdeathsig=KILL"]
    return ["setpriv", f"--reuid={random.randrange(200_000, 2_000_000)}", *rights]


@pytest.mark.parametrize("limit", ["--nproc=80", "--nofile=80"])
def test_it_serves_on_with_as_many_connections_as_the_limit_allows(site, limit):
    proxy = site.proxy()
    site.binary = site.dir / "limited"
    site.binary.write_text(f'#!/bin/sh\nexec {" ".join(as_another_user())} prlimit {limit} {PLAIN_BINARY} "$@"\n')
    site.binary.chmod(0o755)
    keeper = site.start()
    bystanders = Bystanders(site)
    with contextlib.ExitStack() as stack:
        for _ in range(150):
            stack.enter_context(socket.create_connection(("127.0.0.1", keeper.port)))
        if "nproc" in limit:  # a watch needs a thread to come back, but no more files than it had
            proxy.cut(proxy.watches())
        wait_for(lambda: keeper.check_running() or "ConnectionsLimited" in keeper.log)
        proxy.cut(proxy.watches())
        wait_for(lambda: keeper.check_running() or len(proxy.watches("machineclasses")) == 1, 60)
        wait_for(lambda: o.stamp(site.api.create(o.machine_class(site.ns, "probe"), dryRun="All")))
        bystanders.wake()
        assert keeper.probe("/healthz")[0] == 200
