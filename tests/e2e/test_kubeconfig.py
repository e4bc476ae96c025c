"""Kubeconfigs as people have them, and credentials that change."""

import itertools
import json
import sys

import pytest
import yaml

from harness import objects as o
from harness import pki
from harness.control_plane import b64
from harness.keeper import cli
from harness.process import wait_for

ANCHORED = """\
# Written by hand.
---
defaults: &trust
  certificate-authority: ../ca.crt  # relative to this file
clusters:
- {{name: other, cluster: {{server: "https://127.0.0.1:1"}}}}
- name: &name here
  cluster:
    <<: *trust
    server: https://127.0.0.1:{port}/
users:
- name: me
  user:
    tokenFile: ./token
    exec: null
contexts:
- {{name: other, context: {{cluster: other, user: me}}}}
- {{name: main, context: {{cluster: *name, user: me, namespace: kube-public}}}}
current-context: main
preferences: {{}}
"""


@pytest.fixture
def config(control):
    return control.config({"token": control.tokens["admin"]}, "kube-public")


def status(path, content, **options):
    path.parent.mkdir(exist_ok=True)
    content = json.dumps(content) if isinstance(content, dict) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return cli("status", "--kubeconfig", path, check=False, **options)


def works(result):
    return result.stdout == "There are no Machines in namespace kube-public.\n" and "Warning" not in result.stderr


FORMS = {
    "plain": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "UTF-16": lambda text: text.encode("utf-16"),
    "JSON": lambda text: json.dumps(yaml.safe_load(text), indent="\t").replace("/", "\\/"),
}


@pytest.mark.parametrize("form", FORMS)
def test_hand_written_kubeconfig_works_in_any_form(control, tmp_path, form):
    (tmp_path / "ca.crt").write_bytes(f"subject=cluster\n{control.ca.pem}".replace("\n", "\r\n").encode())
    (tmp_path / "kube").mkdir()
    (tmp_path / "kube/token").write_bytes(control.tokens["admin"].encode() + b"\r\n")
    assert works(status(tmp_path / "kube/config", FORMS[form](ANCHORED.format(port=control.port)), cwd="/"))


def test_list_in_kubeconfig_variable_and_home_directory(config, tmp_path):
    shadowed = config | {"current-context": "wrong", "users": [{"name": "me", "user": {"token": "wrong"}}]}
    files = {"a": {key: config[key] for key in ("current-context", "users")}, "b": shadowed, "empty": None}
    for name, content in files.items():
        (tmp_path / name).write_text(yaml.safe_dump(content) if content else "")
    assert works(cli("status", env={"KUBECONFIG": "missing::empty:a:b"}, cwd=tmp_path))
    env = {"KUBECONFIG": "", "HOME": str(tmp_path)}
    assert ".kube/config does not exist" in cli("status", env=env, check=False).stderr
    status(tmp_path / ".kube/config", config)
    assert works(cli("status", env=env))


@pytest.mark.parametrize("inline", [True, False])
def test_client_certificate(control, config, tmp_path, inline):
    pair = pki.issue("operator", control.ca, group="system:masters")
    pair.write(tmp_path)
    by_path = {"client-certificate": "tls.crt", "client-key": "tls.key"}
    config["users"][0]["user"] = (
        {"client-certificate-data": b64(pair.pem), "client-key-data": b64(pair.key)} if inline else by_path
    )
    assert works(status(tmp_path / "config", config))


def test_server_identity_is_verified(config, tmp_path):
    cluster = config["clusters"][0]["cluster"]
    cluster["tls-server-name"] = "api.test"
    assert works(status(tmp_path / "config", config))
    cluster["tls-server-name"] = "other.test"
    assert "other.test" in status(tmp_path / "config", config).stderr
    cluster.update({"tls-server-name": "", "certificate-authority-data": b64(pki.issue("stranger").pem)})
    assert "certificate" in status(tmp_path / "config", config).stderr
    cluster.update({"certificate-authority-data": None, "insecure-skip-tls-verify": True})
    assert works(status(tmp_path / "config", config))


def test_server_url_with_a_path(site, config):
    proxy = site.proxy()
    proxy.prefix = "/k8s/clusters/c-1"
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{proxy.port}{proxy.prefix}/"
    assert works(status(site.dir / "config", config))
    assert all(request.path.startswith(proxy.prefix + "/api") for request in proxy.requests)


def test_impersonation_is_not_ignored(config, tmp_path):
    config["users"][0]["user"]["as"] = "intern"
    assert 'User "intern" cannot list' in status(tmp_path / "config", config).stderr


@pytest.mark.parametrize("gives", ["token", "certificate"])
def test_exec_plugin(control, config, tmp_path, gives):
    pair = pki.issue("operator", control.ca, group="system:masters")
    answer = (
        {"token": control.tokens["admin"]}
        if gives == "token"
        else {"clientCertificateData": pair.pem, "clientKeyData": pair.key}
    )
    plugin = tmp_path / "plugin"
    plugin.write_text(f"""#!{sys.executable}
import json, os, sys
print(os.environ["KUBERNETES_EXEC_INFO"], file=open(sys.argv[1], "a"))
print(json.dumps({{"kind": "ExecCredential", "status": json.loads(os.environ["ANSWER"])}}))
""")
    plugin.chmod(0o755)
    extension = {"shootRef": {"name": "dev", "namespace": "garden"}}
    config["clusters"][0]["cluster"]["extensions"] = [
        {"name": "client.authentication.k8s.io/exec", "extension": extension}
    ]
    config["users"][0]["user"] = {
        "exec": {
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": "./plugin",
            "args": [str(tmp_path / "calls")],
            "env": [{"name": "ANSWER", "value": json.dumps(answer)}],
            "provideClusterInfo": True,
        }
    }
    assert works(status(tmp_path / "config", config, cwd="/"))
    (call,) = (tmp_path / "calls").read_text().splitlines()
    assert json.loads(call)["spec"]["cluster"]["config"] == extension


def exec_user(command, **more):
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": command, **more}}


@pytest.mark.parametrize(
    "user, cause",
    [
        (exec_user("no-such-plugin", installHint="Try brew."), "Try brew."),
        (exec_user("false"), "exec plugin false: Child process exited with code 1"),
        (exec_user("echo", args=["s3cret"]), "its output is not JSON"),
        ({"auth-provider": {"name": "gcp"}}, "auth-provider"),
        ({"token": "s3cret\r\nX-Injected: 1"}, "line break"),
        ({"token": "s3cret"}, "401 Unauthorized"),
        ({"tokenFile": "/none"}, "cannot read /none"),
        ({"client-key-data": "s3cret"}, "client-key-data is not PEM"),
        ({"client-certificate": "x"}, "both client-certificate and client-key"),
    ],
)
def test_faulty_user_is_named_without_its_secret(config, tmp_path, user, cause):
    config["users"][0]["user"] = user
    result = status(tmp_path / "config", config)
    assert result.returncode == 1 and cause in result.stderr and "s3cret" not in result.stderr


FAULTS = {
    "no current-context": "",
    "not a mapping": "just text",
    "line 2": "users:\n\t- token: s3cret",
    'no context "x"': "current-context: x",
    'no cluster "c"': "current-context: x\ncontexts: [{name: x, context: &a {cluster: c, <<: *a}}]",
    "not a URL": "current-context: x\ncontexts: [{name: x, context: {cluster: c}}]\n"
    "clusters: [{name: c, cluster: {server: 'ftp://x'}}]",
    "limit of 64 levels": "[" * 1_000_000,
    "limit of 1000 anchors": "".join(f"- &a{i} x\n" for i in range(100_000)),
    "limit of 4 MiB": "#" * 5_000_000,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_faulty_file_is_named_with_its_cause(tmp_path, cause):
    result = status(tmp_path / "config", FAULTS[cause])
    assert result.returncode == 1 and cause in result.stderr and str(tmp_path / "config") in result.stderr
    assert "s3cret" not in result.stderr


def test_replaced_token_file_is_picked_up_when_the_old_token_is_revoked(site):
    """gardener 5222"""
    anchor = site.secret("anchor", a="b")
    bound = {"apiVersion": "v1", "kind": "Secret", "name": "anchor", "uid": anchor["metadata"]["uid"]}
    (site.dir / "token").write_text(site.control.token_for(site.ns, boundObjectRef=bound))
    site.kubeconfig = site.control.write_kubeconfig(site.dir / "config", {"tokenFile": "token"}, site.ns)
    site.start()
    cls, machine = site.machine_class(), site.machine()
    (site.dir / "token").write_text(site.control.token_for(site.ns))
    site.api.delete(anchor)
    sizes = itertools.count()

    def edit_until_refused():
        generation = o.stamp(site.api.patch(cls, {"providerSpec": {"size": f"size-{next(sizes)}"}}))
        site.wait_until(machine, lambda found: o.stamp(found, "class-generation") == generation)
        return site.keeper.metric("api_requests_total", code="401")

    wait_for(edit_until_refused, 45, 1)  # the API server remembers a token for 10 s, and 20 edits are followed at once
    assert site.keeper.metric("reconciles_total", result="failed") == 0
