"""Child processes, ports and waiting."""

import contextlib
import functools
import http.client
import itertools
import os
import random
import signal
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION = (ROOT / "VERSION").read_text().strip()


def tool(name):
    path = ROOT / "build/tools" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing; the make targets set it up")
    return str(path)


PORTS_PER_BLOCK = 1000
_offsets = itertools.count(random.randrange(PORTS_PER_BLOCK))


@functools.cache
def _claim_ports():
    """A block below the ephemeral range. It is this process's alone for as long as the socket is open."""
    claim = socket.socket(socket.AF_UNIX)
    for first in range(12000, 32000, PORTS_PER_BLOCK):
        with contextlib.suppress(OSError):
            claim.bind(f"\0mcm-keeper-test-ports-{first}")
            return first, claim
    raise OSError("no free block of ports")


def free_port():
    first, _ = _claim_ports()
    for offset in itertools.islice(_offsets, PORTS_PER_BLOCK):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", first + offset % PORTS_PER_BLOCK))
            return probe.getsockname()[1]
    raise OSError("no free port")


def http_get(address, port, path):
    """The status and the body; the status is 0 when nothing answers."""
    connection = http.client.HTTPConnection(address, port, timeout=20)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    except OSError:
        return 0, ""
    finally:
        connection.close()


def wait_for(condition, timeout=30, interval=0.05):
    """Returns the condition's first true value. A long wait asks less often, since asking takes most of the CPU."""
    began = time.monotonic()
    while not (value := condition()):
        if (waited := time.monotonic() - began) > timeout:
            code = condition.__code__
            raise AssertionError(f"not true within {timeout} s: {code.co_filename}:{code.co_firstlineno}")
        time.sleep(max(interval, min(waited / 6, 1)))
    return value


def stays(condition, seconds=1.0):
    """For what must not happen, where there is no event to wait for."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert condition()
        time.sleep(0.1)


def run(*command, check=True, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert not check or result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result


def make(*arguments, cwd=ROOT, **variables):
    """As if no other make had started the tests."""
    env = {key: value for key, value in os.environ.items() if key not in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS")}
    return run("make", "-j2", *arguments, cwd=cwd, env=env | variables).stdout


class Process:
    def __init__(self, command, log_path, env=None):
        self.log_path = Path(log_path)
        with self.log_path.open("wb") as log:
            # A session of its own keeps Ctrl-C from it, so that we can stop things in order.
            # Should we be killed before that, the kernel ends it.
            self.popen = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *map(str, command)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
                start_new_session=True,
            )

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    @property
    def running(self):
        return self.popen.poll() is None

    def check_running(self):
        assert self.running, f"{self.popen.args[2]} exited with {self.popen.returncode}:\n{self.log[-3000:]}"

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def terminate(self):
        self.popen.send_signal(signal.SIGTERM)
        try:
            return self.popen.wait(45)
        finally:
            self.kill()

    def status(self, field):
        """A number from /proc/PID/status, such as VmRSS (in KiB) or Threads."""
        lines = Path(f"/proc/{self.popen.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field + ":"))

    def threads(self, name):
        count = 0
        for path in Path(f"/proc/{self.popen.pid}/task").iterdir():
            with contextlib.suppress(OSError):  # it has just ended
                count += (path / "comm").read_text().strip() == name
        return count

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.popen.pid}/fd"))
