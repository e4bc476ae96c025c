"""The charts' read-only role is enough for the commands that read, and has no right that they do not use."""

import contextlib
import subprocess

import pytest

from harness import objects as o
from harness.chart import render
from harness.keeper import BINARY, cli
from harness.orphans import NOW, guarded_pod, orphan, repointed
from harness.pools import pool, store
from harness.process import wait_for
from harness.seed import served
from harness.site.installing import wait_allowed

USER = "system:serviceaccount:default:reader"
pytestmark = pytest.mark.slow


def bind(site, documents):
    (role,) = [each for each in documents if o.name_of(each).startswith("mcm-keeper-reader")]
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": o.name_of(role)}
    subject = {"kind": "ServiceAccount", "namespace": "default", "name": "reader"}
    site.api.create(o.make("v1", "ServiceAccount", "default", "reader"))
    site.api.apply(role)
    site.api.create(o.make(role["apiVersion"], "ClusterRoleBinding", None, "r", roleRef=reference, subjects=[subject]))
    wait_allowed(site.api, USER, verb="list", resource="events")
    return role


def credentials(namespace):
    return {"credentialsSecretRef": {"name": "small-credentials", "namespace": namespace}}


def cause_trouble(site, other_namespace):
    """Something of each kind that makes a command read more."""
    site.start_mcm(15, with_manager=True)
    cls, *_ = site.class_with_secrets()
    site.wait_revisions(site.api.patch(cls, {"providerSpec": {"size": "large"}}), 2)
    store(site, pool(site.ns, "short", 2, 0))
    site.machine_with_node("well"), site.machine("classless", "lost")
    draining, node = site.machine_with_node("draining")
    guarded_pod(site, node), site.api.delete(draining)
    site.play(draining, "Terminating", "Delete", "Failed", "Initiate node drain")
    released, _ = orphan(site, "released")
    site.api.annotate(released, NOW), site.wait_gone(released)
    doomed = site.machine_class(
        "doomed", providerSpec={"size": "tiny"}, secretRef=cls["secretRef"], **credentials(site.ns)
    )
    lent, _ = site.machine_with_node("lent", "doomed")
    site.api.delete(doomed), site.api.delete(lent), repointed(site, lent)
    lonely, _, _ = site.class_with_secrets("lonely")  # a stand-in would put the released VM at risk
    held = site.machine("held", "lonely")
    site.api.delete(lonely), site.api.delete(held), site.wait_state(held, "GracePeriod")
    site.api.create(o.machine_class(other_namespace, **credentials(other_namespace)))
    site.mcm.create(o.machine(other_namespace))
    site.api.delete(site.mcm.create(o.machine(other_namespace, "without-mcm")))
    wait_for(site.journal)


def assert_exactly_enough(site, other_namespace, role):
    admin = [f"--kubeconfig={site.control.kubeconfig}", f"--namespace={site.ns}"]
    flags = [*admin, f"--token={site.control.token_for('default', 'reader')}"]
    names = ["well", "draining", "released", "lent", f"node/well.{site.ns}", "machinedeployment/short"]
    everywhere = [["status"], ["records"], ["log"], *(["explain", name] for name in names)]
    for command in [
        *everywhere,
        *([*each, "-A"] for each in everywhere),
        ["history", "small", "-owide"],
        ["status", "-n", other_namespace],
    ]:
        ours, admins = cli(*flags, *command), cli(*admin, *command)
        assert "forbidden" not in (ours.stdout + ours.stderr).lower() and ours.stderr == admins.stderr, command
    watchers = [
        subprocess.Popen([BINARY, "status", "--watch", *flags, *scope], stdout=subprocess.DEVNULL)
        for scope in (["-A"], ["-n", site.ns])
    ]
    granted = {(res, verb) for rule in role["rules"] for res in rule["resources"] for verb in rule["verbs"]}

    def used():
        return {(entry["objectRef"]["resource"], entry["verb"]) for entry in site.control.audit(USER)}

    with contextlib.suppress(AssertionError):  # the next one says what is missing
        wait_for(lambda: used() >= granted, 20, 0.5)
    for watcher in watchers:
        watcher.kill(), watcher.wait()
    assert used() == granted


def test_role_of_the_chart(own_plane, new_site):
    site = new_site(own_plane).install()
    assert not [each for each in render(site.ns) if "reader" in o.name_of(each)]
    role = bind(site, render(site.ns, "readerRole.create=true"))
    site.lead()
    cause_trouble(site, "default")
    assert_exactly_enough(site, "default", role)
    without = render(site.ns, "readerRole.create=true", "readerRole.secrets=false")
    assert "secrets" not in str([each["rules"] for each in without if "reader" in o.name_of(each)])


@pytest.mark.seed
def test_role_of_the_extension(seed, planes):
    role = bind(seed, seed.render("readerRole.create=true"))
    seed.start("--mode=enforce")
    shoot = served(seed, "shoot-a", planes[0])
    cause_trouble(shoot, served(seed, "shoot-b", planes[1]).ns)
    assert_exactly_enough(shoot, "shoot-b", role)
