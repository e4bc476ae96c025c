"""Finds what mcm-keeper has stored, said and asked for in a site, and waits for it."""

import json
import time

from .. import objects as o
from ..process import wait_for

JOURNAL = "mcm-keeper-journal."
WRITES = {"create", "update", "patch", "delete", "deletecollection"}


class Tally:
    """Counts a process's requests from now on. Some come by the clock, so a bound on them needs the time too."""

    def __init__(self, keeper):
        self.keeper, self.began = keeper, time.monotonic()
        self.before = keeper.metric("api_requests_total")

    def requests(self):
        return self.keeper.metric("api_requests_total") - self.before

    def seconds(self):
        return time.monotonic() - self.began


class Inspecting:
    def snapshots(self):
        return self.api.list("configmaps", self.ns, labelSelector="mcm-keeper/record=class-snapshot")

    def histories(self):
        return self.api.list("configmaps", self.ns, labelSelector="mcm-keeper/record=class-history")

    def revisions(self, class_name="small"):
        """As stored, while the class has just one history."""
        found = [history["data"] for history in self.histories() if history["data"]["class"] == class_name]
        return json.loads(found[0]["revisions"]) if len(found) == 1 else []

    def wait_revisions(self, cls, count):
        """Returns them once there are that many, the last of which is this state of the class."""

        def complete():
            found = self.revisions(o.name_of(cls))
            return len(found) == count and found[-1]["fingerprint"] == o.fingerprint(cls) and found

        return wait_for(complete)

    def records(self):
        return self.api.list("configmaps", self.ns, labelSelector="mcm-keeper/record=released-machine")

    def stand_ins(self, *plurals):
        selector = "mcm-keeper/stand-in=true"
        plurals = plurals or ("machineclasses", "secrets")
        return [obj for plural in plurals for obj in self.api.list(plural, self.ns, labelSelector=selector)]

    def events(self, obj, reason=None):
        selector = f"source=mcm-keeper,involvedObject.uid={obj['metadata']['uid']}"
        return self.api.list("events", self.ns, fieldSelector=selector + (f",reason={reason}" if reason else ""))

    def wait_event(self, obj, reason, timeout=30):
        return wait_for(lambda: self.events(obj, reason), timeout)[0]

    def wait_state(self, machine, reason, timeout=30):
        """For a wait, which is logged at once and gets its Event only after 10 s."""
        self.keeper.wait_log(f"Machine/{machine['metadata']['namespace']}/{o.name_of(machine)} {reason}: ", timeout)

    def wait_until(self, obj, test, timeout=30):
        """Returns the object once `test` holds for it; it is None when gone."""
        api = self.nodes if obj["kind"] in ("Node", "Pod") else self.api
        return wait_for(lambda: [found] if test(found := api.get(obj)) else None, timeout)[0]

    def wait_gone(self, obj, timeout=30):
        self.wait_until(obj, lambda found: found is None, timeout)

    def requests(self, for_journal=False):
        """Those for a journal come by the clock, so they are kept apart."""
        entries = (entry for plane in {self.control, self.target} for entry in plane.audit(self.user))
        return [e for e in entries if (o.dig(e, "objectRef", "name") or "").startswith(JOURNAL) == for_journal]

    def journal(self):
        found = self.api.get(o.make("v1", "ConfigMap", self.ns, JOURNAL + self.ns))
        return [json.loads(line) for line in found["data"]["entries"].splitlines()] if found else []

    def tally(self):
        return Tally(self.keeper)

    def writes(self, but=("leases", "selfsubjectreviews")):
        """mcm-keeper's attempts to write, from the audit logs, as (verb, resource, name)."""
        real = (entry for entry in self.requests() if "dryRun=All" not in entry["requestURI"])
        entries = sorted(real, key=lambda entry: entry["requestReceivedTimestamp"])
        found = [
            (e["verb"], e["objectRef"]["resource"], e["objectRef"].get("name")) for e in entries if e["verb"] in WRITES
        ]
        return [write for write in found if write[1] not in but]
