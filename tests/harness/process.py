"""Child processes, ports and waiting."""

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


def tool(name):
    path = ROOT / "build/tools" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing; the make targets set it up")
    return str(path)


# Below the ephemeral range, and in a block of its own for each pytest worker.
_BLOCK = 20000 + 1500 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw7")[2:]) % 8)
_offsets = itertools.count(random.randrange(1500))


def free_port():
    for offset in itertools.islice(_offsets, 1500):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", _BLOCK + offset % 1500))
            except OSError:
                continue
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
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            code = condition.__code__
            raise AssertionError(f"not true within {timeout} s: {code.co_filename}:{code.co_firstlineno}")
        time.sleep(interval)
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

    def terminate(self, timeout=45):
        self.popen.send_signal(signal.SIGTERM)
        try:
            return self.popen.wait(timeout)
        finally:
            self.kill()

    def status(self, field):
        """A number from /proc/PID/status, such as VmRSS (in KiB) or Threads."""
        lines = Path(f"/proc/{self.popen.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field + ":"))

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.popen.pid}/fd"))
