"""kubectl's flags for who and where. Each is tried with the real kubectl too."""

import json
import os

from harness import objects as o
from harness import pki
from harness.chart import MOUNT_OVER
from harness.control_plane import b64
from harness.keeper import BINARY, SANITIZER_ENV, cli
from harness.kubeconfigs import UNSET
from harness.process import run, tool

# The flags, and what comes of them: it works, it fails, or it is that user who is refused.
CASES = [
    ("--as=intern", "intern"),
    ("--as intern --as-group=a --as-group system:masters --as-uid=7", "works"),
    ("--as-group=system:masters", "fails"),
    ("--user=guest", "guest"),
    ("--user=nobody", "fails"),
    ("--user=stale", "fails"),
    ("--user=stale --token={admin}", "works"),
    ("--user=guest --token={admin}", "guest"),
    ("--user=filed --token=stale", "works"),
    ("--user=unfiled --token={admin}", "works"),
    ("--user=stale --client-certificate=tls.crt --client-key=tls.key", "visitor"),
    ("--user=guest --client-certificate tls.crt --client-key tls.key", "visitor"),
    ("--user=stale --client-certificate=tls.crt", "fails"),
    ("--client-key=tls.key", "works"),
    ("--username=a --password=b", "fails"),
    ("--user=guest --username=a --password=b", "guest"),
    ("--context=userless --token={admin}", "works"),
    ("--context=astray", "fails"),
    ("--context=astray --cluster=here", "works"),
    ("--cluster=nowhere", "fails"),
    ("--cluster=moved --server={server}", "works"),
    ("--cluster moved -s {server}/", "works"),
    ("--cluster=moved -s127.0.0.1:{port}", "works"),
    ("--cluster=misnamed", "fails"),
    ("--cluster=misnamed --tls-server-name=api.test", "works"),
    ("--cluster=misnamed --server={server}", "works"),
    ("--cluster=stranger", "fails"),
    ("--cluster=stranger --insecure-skip-tls-verify", "works"),
    ("--cluster=stranger --insecure_skip_tls_verify=1", "works"),
    ("--cluster=stranger --insecure-skip-tls-verify=false", "fails"),
    ("--cluster=stranger --certificate-authority=ca.crt", "works"),
    ("--certificate-authority=ca.crt --insecure-skip-tls-verify", "fails"),
    ("--certificate-authority=missing.crt", "fails"),
    ("--kubeconfig=empty --server={server} --token={admin} --certificate-authority ca.crt", "works"),
    ("--kubeconfig= --server={server} --token={admin} --insecure-skip-tls-verify=True", "works"),
    ("--token= --context= --as= -v=0 --v 0 --cache-dir=cache --request-timeout=1m", "works"),
]
# kubectl refuses a file's name beside the kubeconfig's data, and uses no credentials for a server without a scheme.
ONLY_WE_ACCEPT = [
    "--user=guest --client-certificate tls.crt --client-key tls.key",
    "--cluster=moved -s127.0.0.1:{port}",
]


def outcome(result):
    if "cannot list" in result.stderr and 'User "' in result.stderr:
        return result.stderr.partition('User "')[2].partition('"')[0]
    return "fails" if result.returncode else "works"


def test_flags_do_what_they_do_for_kubectl(control, config, tmp_path):
    guest, here = pki.issue("guest", control.ca), config["clusters"][0]["cluster"]
    pki.issue("visitor", control.ca).write(tmp_path)
    clusters = {
        "moved": here | {"server": "https://127.0.0.1:1"},
        "misnamed": here | {"tls-server-name": "other.test"},
        "stranger": here | {"certificate-authority-data": b64(pki.issue("stranger").pem)},
    }
    users = {
        "guest": {"client-certificate-data": b64(guest.pem), "client-key-data": b64(guest.key)},
        "stale": {"token": "stale"},
        "filed": {"tokenFile": "token"},
        "unfiled": {"tokenFile": "missing"},
    }
    contexts = {"astray": {"cluster": "moved", "user": "me"}, "userless": {"cluster": "here", "user": "deleted"}}
    for kind, entries in (("cluster", clusters), ("user", users), ("context", contexts)):
        config[kind + "s"] += [{"name": name, kind: entry} for name, entry in entries.items()]
    files = {"config": json.dumps(config), "empty": "", "ca.crt": control.ca.pem, "token": control.tokens["admin"]}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    values = {"admin": control.tokens["admin"], "server": here["server"], "port": control.port}
    env, options = UNSET | {"KUBECONFIG": "", "HOME": str(tmp_path)}, {"check": False, "input": "", "cwd": tmp_path}
    found = []
    for flags, _ in CASES:
        words = ["--kubeconfig=config", *flags.format(**values).split()]
        raw = f"/apis/{o.MCM_API}/namespaces/default/machines"
        theirs = run(tool("kubectl"), "get", "--raw", raw, *words, env=os.environ | env, **options)
        ours = cli("status", *words, env=env, **options)
        assert values["admin"] not in ours.stderr
        found.append((flags, outcome(theirs), outcome(ours)))
    assert [(flags, ours) for flags, _, ours in found] == CASES
    assert [flags for flags, theirs, ours in found if theirs != ours and flags not in ONLY_WE_ACCEPT] == []


def test_in_a_pod_the_service_account_is_only_for_those_who_give_no_credentials(site, tmp_path):
    account = tmp_path / "secrets/kubernetes.io/serviceaccount"
    account.mkdir(parents=True)
    (account / "token").write_text(site.control.tokens["admin"])
    (account / "ca.crt").write_text(site.control.ca.pem)
    pki.issue("visitor", site.control.ca).write(tmp_path)
    proxy = site.proxy()
    pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(proxy.port), "KUBECONFIG": "/none"}
    for flags, expected in (
        ("", f"Bearer {site.control.tokens['admin']}"),
        ("--token=other", "Bearer other"),
        ("--username=me --password=pw", f"Basic {b64('me:pw')}"),
        ("--client-certificate=tls.crt --client-key=tls.key", None),
    ):
        proxy.requests.clear()
        command = [*MOUNT_OVER, tmp_path, "/var/run", BINARY, "status", *flags.split()]
        run(*command, env=os.environ | SANITIZER_ENV | UNSET | pod, cwd=tmp_path, check=False)
        assert {request.headers.get("Authorization") for request in proxy.requests} == {expected}, flags


def test_flags_for_the_control_cluster_do_not_reach_the_target(shoot, new_site):
    site = new_site(target=shoot).install()
    site.machine_class(), site.machine_with_node()
    proxy = site.proxy(shoot)
    target = shoot.write_kubeconfig(site.dir / "target", {"token": shoot.tokens["admin"]}, port=proxy.port)
    flags = [f"--token={site.control.tokens['admin']}", "--as=intern", "--as-group=system:masters"]
    site.cli("status", f"--target-kubeconfig={target}", *flags)
    assert {(r.headers["Authorization"], r.headers.get("Impersonate-User")) for r in proxy.requests} == {
        (f"Bearer {shoot.tokens['admin']}", None)
    }
