"""What ServiceAccounts have asked of an API server, from its audit log."""

import json
import threading
import time

_RULE = {"level": "Metadata", "userGroups": ["system:serviceaccounts"]}
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [_RULE | {"verbs": ["watch"], "omitStages": ["RequestReceived"]}, _RULE],
}


class Reader:
    """One user's entries, read as the file grows."""

    def __init__(self, path, user):
        self.path, self.user, self.offset = path, user, 0
        self.entries, self.under_way = [], set()

    def catch_up(self):
        with self.path.open("rb") as log:
            log.seek(self.offset)
            *lines, unfinished = log.read().split(b"\n")
            self.offset = log.tell() - len(unfinished)
        name = self.user.encode()
        for entry in (json.loads(line) for line in lines if name in line):
            if entry["user"]["username"] != self.user:
                continue
            if entry["stage"] == "RequestReceived":
                self.under_way.add(entry["auditID"])
            else:
                self.under_way.discard(entry["auditID"])
                self.entries.append(entry)

    def read(self):
        """A write shows before it is logged as complete, so this waits for the requests that have begun."""
        self.catch_up()
        awaited, deadline = set(self.under_way), time.monotonic() + 15
        while awaited & self.under_way and time.monotonic() < deadline:
            time.sleep(0.02)
            self.catch_up()
        self.under_way -= awaited  # what is left died with a server that a test killed
        return list(self.entries)


class Log:
    def __init__(self, path):
        self.path, self.readers, self.lock = path, {}, threading.Lock()

    def of(self, user):
        with self.lock:
            return self.readers.setdefault(user, Reader(self.path, user)).read()
