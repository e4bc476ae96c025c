"""Proxies, impersonation, exec plugins and token files. Each case is also run with the real kubectl."""

import contextlib
import json
import os
import select
import socket
import socketserver
import ssl
import sys
import threading

import pytest

from harness import objects as o
from harness.keeper import cli
from harness.process import run, tool, wait_for

UNSET = {name: "" for stem in ("http", "https", "all", "no") for name in (f"{stem}_proxy", f"{stem.upper()}_PROXY")}


class Tunnel(socketserver.BaseRequestHandler):
    """An HTTP, HTTPS or SOCKS5 proxy that notes the host asked for, and leads to the API server whatever it is."""

    def handle(self):
        with contextlib.suppress(OSError):
            client = self.request
            if client.recv(1, socket.MSG_PEEK) == b"\x16":
                client = self.server.tls.wrap_socket(client, server_side=True)
            self.greet(client)
            with socket.create_connection(("127.0.0.1", self.server.upstream)) as upstream:
                peer = {upstream: client, client: upstream}
                while data := (source := select.select(list(peer), [], [])[0][0]).recv(65536):
                    peer[source].sendall(data)

    def greet(self, client):
        greeting = client.recv(4096)
        if greeting.startswith(b"CONNECT"):
            self.server.asked.append(greeting.split()[1].decode().rpartition(":")[0])
            return client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        client.sendall(b"\5\0")
        request = client.recv(4096)
        self.server.asked.append(request[5:-2].decode() if request[3] == 3 else socket.inet_ntoa(request[4:8]))
        return client.sendall(b"\5\0\0\1" + bytes(6))


@pytest.fixture
def tunnel(control):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.upstream, server.asked = True, control.port, []
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(*control.serving)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def config(control):
    return control.config({"token": control.tokens["admin"]}, "default")


def both(config, directory, env=None, observe=lambda result: result.returncode == 0):
    """What is observed of kubectl, which has to be what is observed of us."""
    path, env = directory / "config", UNSET | (env or {})
    path.write_text(json.dumps(config))
    options = {"check": False, "input": ""}
    raw = f"/apis/{o.MCM_API}/namespaces/default/machines"
    theirs = observe(run(tool("kubectl"), "get", "--raw", raw, "--kubeconfig", path, env=os.environ | env, **options))
    assert observe(cli("status", "--kubeconfig", path, env=env, **options)) == theirs
    return theirs


# The name is reserved, so only the proxy knows it.
@pytest.mark.parametrize(
    "host, proxy_url, env, proxied",
    [
        ("api.test", None, {"HTTPS_PROXY": "{}"}, True),
        ("api.test", None, {"HTTPS_PROXY": "http://{}", "https_proxy": "http://127.0.0.1:1"}, True),
        ("api.test", None, {"HTTPS_PROXY": "socks5://{}"}, True),
        ("api.test", "socks5://{}", {}, True),
        ("api.test", None, {"HTTPS_PROXY": "{}", "NO_PROXY": "*.test"}, False),
        ("api.test", None, {"HTTPS_PROXY": "{}", "NO_PROXY": "api.test:{port}"}, False),
        ("api.test", None, {"HTTPS_PROXY": "{}", "NO_PROXY": "api.test:1"}, True),
        ("api.test", None, {"ALL_PROXY": "http://{}", "HTTP_PROXY": "http://{}"}, False),
        ("127.0.0.2", None, {"HTTPS_PROXY": "{}"}, False),
        ("127.0.0.1", "http://{}", {"NO_PROXY": "*"}, True),
        ("127.0.0.1", "https://{}", {}, True),
    ],
)
def test_proxy_is_chosen_as_by_kubectl(control, config, tunnel, tmp_path, host, proxy_url, env, proxied):
    """kubectl-view-allocations 235, fabric8 4418"""
    address = f"127.0.0.1:{tunnel.server_address[1]}"
    cluster = config["clusters"][0]["cluster"]
    cluster["server"] = f"https://{host}:{control.port}"
    cluster |= {"proxy-url": proxy_url.format(address)} if proxy_url else {}
    cluster |= {"tls-server-name": "api.test"} if host != "127.0.0.1" else {}

    def observe(result):
        asked = set(tunnel.asked)
        tunnel.asked.clear()
        return result.returncode == 0, asked

    env = {name: value.format(address, port=control.port) for name, value in env.items()}
    assert both(config, tmp_path, env, observe) == (proxied, {host} if proxied else set())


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
