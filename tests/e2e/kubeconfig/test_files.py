"""Kubeconfig files as people write them, and the servers that they name."""

import json

import pytest
import yaml

from harness import pki
from harness.control_plane import b64
from harness.keeper import cli
from harness.kubeconfigs import status, works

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
