"""The image and the chart for one namespace, under a real kubelet."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import last_release
from harness import objects as o
from harness.api import refusal
from harness.orphans import DB, strict_budget
from pods import images
from pods.installation import IMAGE, MISTYPED


def test_two_restricted_pods_refuse_a_bad_value_pass_check_and_outlive_their_leader(cluster, new_installation):
    site = new_installation("plain")
    pods = site.helm("install", "extraArgs={--orphan-grace=0s}")
    assert {pod["status"]["containerStatuses"][0]["image"] for pod in pods} == {IMAGE}
    site.wait_guarded()
    assert "not a valid value" in refusal(lambda: site.api.create(o.machine(site.ns, **MISTYPED)))
    site.start_mcm(lease_duration=15, period=1, with_manager=True)
    leader = site.leader()
    cluster.wait(lambda: site.cli("check", check=False).returncode == 0)

    machine, node = site.machine_with_node("worker-1", "lost")
    cluster.wait(lambda: site.api.list("serviceaccounts", site.ns, fieldSelector="metadata.name=default"))
    budget, confined = strict_budget(site), {key: leader["spec"][key] for key in ("securityContext", "containers")}
    confined["containers"][0]["volumeMounts"] = []
    site.pod(node, "db", metadata=DB, spec=confined)
    site.api.delete(machine)
    site.wait_event(machine, "DrainStarted", 60)
    cluster.signal(leader, signal.SIGKILL)
    site.api.delete(leader, gracePeriodSeconds=0)
    site.api.delete(budget)
    site.wait_gone(machine, 120)
    assert not site.api.get(node) and [record["data"]["machine"] for record in site.records()] == ["worker-1"]
    assert o.name_of(leader) not in map(o.name_of, site.wait_rolled_out())


def test_rolling_upgrade_from_the_last_release_lets_no_bad_value_through(cluster, new_installation):
    site, tree = new_installation("upgraded"), last_release.build()
    cluster.load(images.OUT / "last-release.tar", "docker.io/library/mcm-keeper:last")
    before = site.helm("install", "image.tag=last", chart=tree / "manifests/chart")
    site.wait_guarded()
    done = threading.Event()

    def attempts(client):
        while not done.wait(0.02):
            yield refusal(lambda: client.create(o.machine(site.ns, **MISTYPED), dryRun="All"))

    with ThreadPoolExecutor(2) as pool:
        tries = [pool.submit(list, attempts(cluster.client("admin", "operator"))) for _ in range(2)]
        try:
            after = site.helm("upgrade", "image.tag=", flags=["--reuse-values"])
        finally:
            done.set()
    answers = [answer for attempt in tries for answer in attempt.result()]
    print(f"{len(answers)} bad values were refused")
    assert len(answers) > 100 and all("not a valid value" in answer for answer in answers)
    assert not set(map(o.name_of, before)) & set(map(o.name_of, after))
    assert {pod["status"]["containerStatuses"][0]["image"] for pod in after} == {IMAGE}
