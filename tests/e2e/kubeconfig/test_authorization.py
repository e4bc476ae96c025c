"""Passwords and the `oidc` provider. A proxy notes what is sent, and passes on a token that the server knows."""

import base64
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest
import yaml

from harness import objects as o
from harness.control_plane import b64
from harness.keeper import cli
from harness.kubeconfigs import UNSET, both, status, works


def id_token(expires_in):
    claims = json.dumps({"exp": int(time.time()) + expires_in, "name": "?>?>?"}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.c2ln"


class Issuer(BaseHTTPRequestHandler):
    """Like Dex, it takes each refresh token once."""

    def log_message(self, *_):
        pass

    def reply(self, code, body):
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        self.reply(200, {"token_endpoint": f"{self.server.url}/token"})

    def do_POST(self):
        form, issued = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode()), self.server.issued
        if form["refresh_token"] != [f"refresh-{len(issued)}"]:
            return self.reply(400, {"error": "invalid_grant"})
        issued.append(id_token(3600 + len(issued)))
        return self.reply(200, {"access_token": "a", "id_token": issued[-1], "refresh_token": f"refresh-{len(issued)}"})


@pytest.fixture
def issuer(control):
    with ThreadingHTTPServer(("127.0.0.1", 0), Issuer) as server:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*control.serving)
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url, server.ca, server.issued = f"https://127.0.0.1:{server.server_port}", control.ca.pem, []
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def oidc_user(issuer, token, refresh_token="refresh-0"):
    settings = {
        "client-id": "kubernetes",
        "idp-issuer-url": issuer.url,
        "idp-certificate-authority-data": b64(issuer.ca),
    }
    tokens = {key: value for key, value in {"id-token": token, "refresh-token": refresh_token}.items() if value}
    return {"auth-provider": {"name": "oidc", "config": settings | tokens}}


@pytest.fixture
def sent(site, config):
    """The headers `Authorization` that reach the server of `config`."""
    proxy, found = site.proxy(), []
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{proxy.port}"

    def authenticate(request):
        (handler,) = [each for each in list(proxy.handlers) if getattr(each, "current", None) is request]
        found.append(handler.headers["Authorization"])
        handler.headers.replace_header("Authorization", f"Bearer {site.control.tokens['admin']}")

    proxy.rule = authenticate
    return found


def test_password_is_sent_as_by_kubectl(config, sent, tmp_path):
    config["users"][0]["user"] = {"username": "me", "password": "p:w"}
    assert both(config, tmp_path) and set(sent) == {f"Basic {b64('me:p:w')}"}


def test_valid_id_token_is_sent_as_by_kubectl(config, sent, issuer, tmp_path):
    token = id_token(3600)
    config["users"][0]["user"] = oidc_user(issuer, token)
    assert both(config, tmp_path) and set(sent) == {f"Bearer {token}"} and not issuer.issued


@pytest.mark.parametrize("token", [id_token(-60), None], ids=["expired", "missing"])
def test_id_token_is_renewed_once_and_stored_with_the_new_refresh_token(config, sent, issuer, tmp_path, token):
    config["users"][0]["user"] = oidc_user(issuer, token)
    path = tmp_path / "config"
    result = status(path, config, env=UNSET)
    assert works(result) and issuer.issued[0] not in result.stderr
    assert yaml.safe_load(path.read_text())["users"][0]["user"] == oidc_user(issuer, issuer.issued[0], "refresh-1")
    assert works(cli("status", "--kubeconfig", path, env=UNSET))
    assert set(sent) == {f"Bearer {issuer.issued[0]}"} and len(issuer.issued) == 1


def test_id_token_is_renewed_for_the_user_that_flags_choose_from_a_list_of_files(config, sent, issuer, tmp_path):
    users = {"users": [{"name": name, "user": oidc_user(issuer, id_token(-60))} for name in ("other", "sso")]}
    config["contexts"].append({"name": "second", "context": config["contexts"][0]["context"]})
    (tmp_path / "a").write_text(json.dumps(config | {"current-context": "gone"}))
    (tmp_path / "b").write_text(json.dumps(users))
    assert works(cli("status", "--context=second", "--user=sso", env=UNSET | {"KUBECONFIG": "a:b"}, cwd=tmp_path))
    assert set(sent) == {f"Bearer {issuer.issued[0]}"}


def test_clusters_that_share_a_user_share_one_renewal(site, config, sent, issuer, tmp_path):
    site.machine_class(), site.machine_with_node()
    config["users"][0]["user"] = oidc_user(issuer, id_token(-60))
    path = tmp_path / "config"
    path.write_text(json.dumps(config))
    cli("status", f"--kubeconfig={path}", f"--target-kubeconfig={path}", "-n", site.ns, env=UNSET)
    assert set(sent) == {f"Bearer {issuer.issued[0]}"} and len(issuer.issued) == 1


@pytest.mark.slow
def test_id_token_that_runs_out_in_a_long_run_is_renewed(site, config, sent, issuer):
    ends_at = time.time() + 20
    config["users"][0]["user"] = oidc_user(issuer, id_token(20))
    config["contexts"][0]["context"]["namespace"] = site.ns
    site.kubeconfig = site.dir / "config"
    site.kubeconfig.write_text(json.dumps(config))
    site.start(env=UNSET)
    cls, machine = site.machine_class(), site.machine()
    time.sleep(max(0, ends_at - time.time()))
    sent.clear()
    site.api.annotate(cls, o.RECONCILE)
    site.wait_until(machine, lambda found: o.stamp(found, "class-generation") == "2")
    assert set(sent) == {f"Bearer {issuer.issued[0]}"} and len(issuer.issued) == 1


@pytest.mark.parametrize(
    "refresh_token, env, cause",
    [("s3cret", {}, "invalid_grant"), (None, {}, "refresh-token"), ("refresh-0", {"PATH": "/none"}, "No such file")],
)
def test_id_token_that_cannot_be_renewed_is_named_with_the_cause(config, issuer, tmp_path, refresh_token, env, cause):
    token = id_token(-60)
    config["users"][0]["user"] = oidc_user(issuer, token, refresh_token)
    result = status(tmp_path / "config", config, env=UNSET | env)
    assert result.returncode == 1 and "kubectl has not renewed" in result.stderr and cause in result.stderr
    assert token not in result.stderr and "s3cret" not in result.stderr
