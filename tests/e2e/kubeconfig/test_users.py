"""A kubeconfig's user: certificates, impersonation, exec plugins and token files. `both` asks the real kubectl too."""

import itertools
import json
import sys

import pytest

from harness import objects as o
from harness import pki
from harness.control_plane import b64
from harness.kubeconfigs import both, status, works
from harness.process import wait_for


@pytest.mark.parametrize("inline", [True, False])
def test_client_certificate(control, config, tmp_path, inline):
    pair = pki.issue("operator", control.ca, group="system:masters")
    pair.write(tmp_path)
    by_path = {"client-certificate": "tls.crt", "client-key": "tls.key"}
    config["users"][0]["user"] = (
        {"client-certificate-data": b64(pair.pem), "client-key-data": b64(pair.key)} if inline else by_path
    )
    assert works(status(tmp_path / "config", config))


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
        ({"client-certificate": "x", "client-key-data": "s3cret"}, "client-key-data is not PEM"),
        ({"client-certificate": "x"}, "both client-certificate and client-key"),
    ],
)
def test_faulty_user_is_named_without_its_secret(config, tmp_path, user, cause):
    config["users"][0]["user"] = user
    result = status(tmp_path / "config", config)
    assert result.returncode == 1 and cause in result.stderr and "s3cret" not in result.stderr


@pytest.mark.slow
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


def test_impersonation_reaches_the_server_as_from_kubectl(site, config, tmp_path):
    proxy = site.proxy()
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{proxy.port}"
    config["users"][0]["user"] |= {
        "as": "intern",
        "as-uid": "7",
        "as-groups": ["a", "system:masters"],
        "as-user-extra": {"example.com/scope": ["x", "y"], "reason": ["page 1"]},
    }

    def observe(result):
        sent = proxy.requests[-1].header_lines
        return result.returncode, sorted((k.lower(), v) for k, v in sent if k.startswith("Impersonate"))

    code, headers = both(config, tmp_path, observe=observe)
    assert code == 0 and ("impersonate-extra-example.com%2fscope", "y") in headers
    del config["users"][0]["user"]["as"]
    assert not both(config, tmp_path)


def plugin_user(control, directory, answers="client.authentication.k8s.io/v1", mode="IfAvailable"):
    answer = {"apiVersion": answers, "kind": "ExecCredential", "status": {"token": control.tokens["admin"]}}
    script = "import os, sys; open(sys.argv[1], 'w').write(os.environ['KUBERNETES_EXEC_INFO']); print(sys.argv[2])"
    plugin = {"command": sys.executable, "args": ["-c", script, str(directory / "info"), json.dumps(answer)]}
    settings = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": mode, "provideClusterInfo": True}
    return {"exec": plugin | settings}


@pytest.mark.parametrize("insecure", [False, True])
def test_exec_plugin_is_told_what_kubectl_tells_it(control, config, tunnel, tmp_path, insecure):
    cluster = config["clusters"][0]["cluster"]
    cluster["proxy-url"] = f"socks5://127.0.0.1:{tunnel.server_address[1]}"
    cluster |= {"insecure-skip-tls-verify": True, "certificate-authority-data": None} if insecure else {}
    cluster["extensions"] = [{"name": "client.authentication.k8s.io/exec", "extension": {"shoot": "dev"}}]
    config["users"][0]["user"] = plugin_user(control, tmp_path)
    worked, info = both(
        config, tmp_path, observe=lambda r: (not r.returncode, json.loads((tmp_path / "info").read_text()))
    )
    assert worked and info["spec"]["cluster"]["proxy-url"] == cluster["proxy-url"]


@pytest.mark.parametrize("fault", [{"mode": "Always"}, {"answers": "client.authentication.k8s.io/v1beta1"}])
def test_exec_plugin_that_kubectl_refuses_is_refused(control, config, tmp_path, fault):
    config["users"][0]["user"] = plugin_user(control, tmp_path, **fault)
    assert not both(config, tmp_path)


@pytest.mark.parametrize("has_file", [True, False])
def test_token_file_counts_before_an_inline_token_if_it_can_be_read(control, config, tmp_path, has_file):
    config["users"][0]["user"]["tokenFile"] = "token"
    if has_file:
        (tmp_path / "token").write_text("wrong")
    assert both(config, tmp_path) != has_file


def test_token_file_that_cannot_be_read_for_a_moment_fails_no_request(site):
    proxy = site.proxy()
    (site.dir / "token").write_text(site.control.token_for(site.ns))
    site.kubeconfig = site.control.write_kubeconfig(site.dir / "config", {"tokenFile": "token"}, site.ns, proxy.port)
    site.start()
    cls, machine = site.machine_class(), site.machine()
    (site.dir / "token").unlink()
    refusals = [401]  # which has the file read again at once
    proxy.rule = lambda request: refusals.pop() if refusals and request.method == "PATCH" else None
    site.api.annotate(cls, o.RECONCILE)
    wait_for(lambda: not refusals)
    site.wait_until(machine, lambda found: o.stamp(found, "class-generation") == "2")
    assert site.keeper.metric("reconciles_total", result="failed") == 0
