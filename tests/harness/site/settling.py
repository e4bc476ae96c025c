"""Asks mcm-keeper whether it has had every change, and has nothing left to do."""

import contextlib
import json

from ..process import wait_for

SHORT_TIMER = 1000  # ms. A sweep, a record and a retry after a conflict are put off for this long at most


class Settling:
    def plane_of(self, watch):
        """The API server that a watch of this name reads, or None if it is not one of ours."""
        return self.target if watch == "nodes" or watch.endswith("-node-webhooks") else self.control

    def activity(self):
        """What it reports of itself, or None while it has work, or will in a moment."""
        code, body = self.keeper.probe("/debug/activity")
        report = json.loads(body) if code == 200 else {"busy": 1}
        is_due = report.pop("nextTimerMilliseconds", SHORT_TIMER + 1) <= SHORT_TIMER
        return None if report["busy"] or is_due or report.get("awaitsRenewal") else report

    def has_caught_up(self, name, watch):
        """A deletion shows in the number of objects, and any other change in an object's version."""
        plane = self.plane_of(name)
        if not plane:
            return True
        items = plane.admin.call("GET", watch["path"])["items"]
        versions = [int(item["metadata"]["resourceVersion"]) for item in items]
        return len(items) == watch["objects"] and max(versions, default=0) <= watch["version"]

    def is_idle(self, but=()):
        """The caches equal the clusters, and the loop has no work. `but` names watches that a test holds up."""
        before = self.activity()
        watches = before.get("watches", {}) if before else {}
        caught_up = all(self.has_caught_up(name, watch) for name, watch in watches.items() if name not in but)
        return before and caught_up and self.activity() == before

    def settle(self, but=()):
        wait_for(lambda: self.is_idle(but), 120)  # a watch that has fallen silent is noticed after 75 s

    @contextlib.contextmanager
    def watch_lags(self, proxy, plural, relists=False):
        """The keeper learns of what the block does to that kind only afterwards: event by event, or from a new list."""
        self.settle()
        (watch,) = proxy.watches(plural)
        watch.silent = True
        yield
        self.settle(but=[plural])
        if relists:
            proxy.rule = lambda request: 410 if request.is_watch and f"/{plural}?" in request.path else None
        proxy.cut([watch])
        if relists:
            self.keeper.wait_log(f"{plural} Expired")
            proxy.rule = lambda request: None
        wait_for(lambda: self.is_idle() and plural in (self.activity() or {}).get("watches", {}))
        self.settle()
