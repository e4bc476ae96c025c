"""Runs a command on a pseudo-terminal."""

import contextlib
import os
import pty
import re
import select
import subprocess
import time


@contextlib.contextmanager
def terminal(*command, env=None):
    """Yields a function that types its text, and returns all output once the pattern has appeared in what is new."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", *map(str, command)],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env=os.environ | (env or {}),
    )

    def expect(pattern, typed=""):
        os.write(ours, typed.encode())
        seen, deadline = "", time.monotonic() + 40
        while not re.search(pattern, seen):
            assert select.select([ours], [], [], max(deadline - time.monotonic(), 0))[0], seen
            seen += os.read(ours, 65536).decode(errors="replace")
        return seen

    try:
        yield expect
    finally:
        process.kill(), process.wait()
        os.close(ours), os.close(theirs)
