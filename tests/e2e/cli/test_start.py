"""Usage errors, failures to start, and the log."""

import json
import re
import socket

import pytest

from harness import objects as o
from harness.api import Api
from harness.control_plane import succeeds
from harness.keeper import cli
from harness.process import ROOT, VERSION, run, wait_for


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("", "Usage:"),
        ("sevre", 'unknown command "sevre"'),
        ("serve", "exactly one of --cert-dir and --cert-secret"),
        ("serve --cert-dir=a --cert-secret=b", "exactly one of"),
        ("serve --orphan-grase=1m", "did you mean --orphan-grace?"),
        ("serve --orphan-grace=10", '--orphan-grace: "10" is not a duration'),
        ("serve --orphan-grace", "--orphan-grace needs a value"),
        ("serve --webhook-port 70000", "--webhook-port:"),
        ("serve --kube-api-qps=nan", "--kube-api-qps:"),
        ("serve --leader-elect=maybe", "neither true nor false"),
        ("serve --leader-elect false", 'unexpected argument "false"'),
        ("serve --mode=audit", "not one of enforce|observe"),
        ("serve --controllers=machine,nodes", '"nodes" is neither'),
        ("serve --preserve-values=a,,b", "empty item"),
        ("serve --namespace=../x", "not a valid Kubernetes name"),
        ("serve --bind-address=here", "not an IP address"),
        ("serve --all-namespaces --target-kubeconfig=x", "Node names repeat"),
        ("explain", "name of a Machine is required"),
        ("explain machineclass/x", 'takes a Machine, not a "machineclass"'),
        ("status -o xml", "not one of text|wide|name|json|yaml"),
        ("status -Aw --exit-code", "--watch does not end"),
        ("--watch explain x", "explain does not take --watch"),
        ("preserve x", "exactly one of --for"),
        ("preserve x --for=1h --stop", "exactly one of --for"),
        ("history small -A", "one namespace"),
        ("completion csh", "bash, zsh or fish"),
        ("certs --cert-dir=x", "--host"),
        ("certs --cert-dir=x --host=a,DNS:b", "neither a DNS name"),
    ],
)
def test_usage_error_names_its_cause_and_exits_2(arguments, cause):
    result = cli(*arguments.split(), check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_version_and_help():
    commit = run(ROOT / "scripts/commit").stdout.strip()
    assert cli("version").stdout == f"mcm-keeper {VERSION} (commit {commit})\n"
    assert "explain" in cli("--help").stdout
    assert "--orphan-grace=DURATION\n      Wait before a release (default: 10m)" in cli("serve", "-h").stdout
    text = cli("explain", "-n", "x", "--help").stdout
    assert "Usage: mcm-keeper explain MACHINE" in text and text == cli("help", "explain").stdout
    assert "Examples:" in text and "--target-context" in text and "--webhook-port" not in text


def test_failure_to_start_names_its_cause_and_exits_1(site):
    def failure(*flags):
        keeper = site.launch(*flags)
        assert keeper.popen.wait(30) == 1
        return keeper.log

    assert "cannot read /none: No such file" in failure("--control-kubeconfig=/none")
    assert "target cluster: kubeconfig" in failure(f"--target-kubeconfig={site.dir}")
    assert "cannot read /none/tls.crt" in failure("--cert-dir=/none")
    assert "holds no PEM certificate" in failure(f"--client-ca-file={site.kubeconfig}")
    with socket.create_server(("127.0.0.1", site.port)):
        assert f"port {site.port}: Address already in use" in failure()


def test_missing_crd_is_named_and_keeps_the_replica_unready(new_site, shoot):
    site = new_site(shoot).install()
    site.launch().wait_log("is its CRD installed?")
    assert site.keeper.probe("/readyz")[0] == 503 and site.keeper.probe("/healthz")[0] == 200
    site.keeper.wait_log("cannot list machines.machine.sapcloud.io")
    assert "is its CRD installed?" in site.cli("status", check=False).stderr


def test_missing_permission_is_named_and_mended_without_a_restart(site):
    role = site.api.get(o.make("rbac.authorization.k8s.io/v1", "Role", site.ns, "mcm-keeper"))
    site.api.patch(role, {"rules": [rule for rule in role["rules"] if rule["resources"] != ["machineclasses"]]})
    account = Api(site.control.port, site.control.ca.pem, site.control.token_for(site.ns))
    wait_for(lambda: not succeeds(lambda: account.list("machineclasses", site.ns)))
    site.launch().wait_log('cannot list resource "machineclasses"')
    assert site.keeper.probe("/readyz") == (503, "the Machines and MachineClasses have not been listed yet\n")
    site.api.patch(role, {"rules": role["rules"]})
    site.keeper.wait_ready().wait_watching()


def test_replica_is_unready_until_it_knows_its_own_user(site):
    proxy = site.proxy()
    proxy.rule = lambda request: 500 if "selfsubjectreviews" in request.path else None
    site.launch().wait_log("cannot learn our own user")
    wait_for(lambda: site.keeper.probe("/readyz") == (503, "our own user name is not known yet\n"))
    proxy.rule = lambda request: None
    site.keeper.wait_ready()


def test_json_log_is_one_object_a_line_and_holds_no_secret(site):
    site.start("--log-format=json", "--mcm-lease=none")
    cls = site.class_with_secrets()[0]
    machine, classless = site.machine(), site.machine("classless", 'a"\n\x1b')
    site.api.delete(cls), site.api.delete(machine)
    site.wait_event(machine, "Repointed"), site.wait_event(classless, "ClassMissing")
    log = wait_for(lambda: (text := site.keeper.log).endswith("\n") and text)
    lines = [json.loads(line) for line in log.splitlines()]
    assert all(line.keys() == {"time", "level", "object", "reason", "msg"} for line in lines)
    assert (f"Machine/{site.ns}/worker-1", "Repointed") in [(line["object"], line["reason"]) for line in lines]
    assert not re.search(r"hunter2|aHVudGVyMg|eyJhbGci|PRIVATE KEY", site.keeper.log)
