"""A real etcd and kube-apiserver on loopback."""

import base64
import http.client
import json
import os
import secrets
import shutil
import urllib.request
from pathlib import Path

import yaml

from . import audit, pki
from . import objects as o
from .api import Api, ApiError, plural_of
from .process import ROOT, Process, free_port, run, tool, wait_for

USERS = {
    "admin": "admin",
    "mcm": "system:serviceaccount:kube-system:machine-controller-manager",
    "gardenlet": "system:serviceaccount:garden:gardenlet",
    "extension": "system:serviceaccount:extension-aws:gardener-extension-provider-aws",
}
LESS_GARBAGE_COLLECTION = {"GOGC": "300", "GOMEMLIMIT": "2GiB"}  # saves a tenth of its CPU time
YAML_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def b64(text):
    return base64.b64encode(text.encode()).decode()


def load_yaml(text):
    return [document for document in yaml.load_all(text, YAML_LOADER) if document]


def load_crds(group="", directory=None):
    directory = Path(directory or os.environ.get("CRD_DIR") or ROOT / "tests/crds")
    found = [crd for path in sorted(directory.glob("*.yaml")) for crd in load_yaml(path.read_text())]
    assert found, f"no CRDs in {directory}"
    return [crd for crd in found if group in crd["spec"]["group"]]


def succeeds(action):
    try:
        action()
    except (ApiError, OSError, http.client.HTTPException):
        return False
    return True


class ControlPlane:
    def __init__(self, directory, crds=(), hosts=(), flags=None):
        self.dir, self.crds, self.flags = Path(directory), crds, flags or {}
        self.port, self.etcd_port = free_port(), free_port()
        self.etcd = self.server = None
        self.ca = pki.issue("control plane", days=30)
        self.hosts = ["127.0.0.1", "api.test", *hosts]
        self.serving = pki.issue("apiserver", self.ca, self.hosts, days=30).write(self.dir, "serving")
        self.ca.write(self.dir, "ca")
        self.tokens = {user: secrets.token_hex(16) for user in USERS}
        rows = [f"{self.tokens[user]},{name},{user},system:masters\n" for user, name in USERS.items()]
        (self.dir / "tokens.csv").write_text("".join(rows))
        (self.dir / "audit.json").write_text(json.dumps(audit.POLICY))
        self.audit_log = audit.Log(self.dir / "audit.log")
        self.admin = self.client("admin", "kubectl")
        self.kubeconfig = self.write_kubeconfig(self.dir / "admin.kubeconfig", {"token": self.tokens["admin"]})

    def __enter__(self):
        try:
            self._start_etcd()
            self.start_server()
            self.install_crds(self.crds)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in filter(None, (self.server, self.etcd)):
            process.kill()

    def _start_etcd(self):
        client, peer = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{free_port()}"
        flags = {
            "data-dir": self.dir / "etcd",
            "listen-client-urls": client,
            "advertise-client-urls": client,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
            "unsafe-no-fsync": "true",
        }
        self.etcd = Process([tool("etcd"), *(f"--{k}={v}" for k, v in flags.items())], self.dir / "etcd.log")

    def start_server(self):
        flags = {
            "etcd-servers": f"http://127.0.0.1:{self.etcd_port}",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": self.port,
            "tls-cert-file": self.serving[0],
            "tls-private-key-file": self.serving[1],
            "client-ca-file": self.dir / "ca.crt",
            "token-auth-file": self.dir / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": "https://api.test",
            "api-audiences": "https://api.test,gardener",
            "service-account-key-file": self.dir / "ca.key",
            "service-account-signing-key-file": self.dir / "ca.key",
            # A Service's address is then on loopback, so that a webhook can be reached through it.
            "service-cluster-ip-range": "127.77.0.0/16",
            # Nothing here creates default ServiceAccounts or takes the not-ready taint off.
            "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
            "enable-priority-and-fairness": "false",  # it costs CPU time; a proxy plays its 429
            "audit-policy-file": self.dir / "audit.json",
            "audit-log-path": self.audit_log.path,
            "audit-log-maxsize": 100_000,  # MB: it must not be rotated
        }
        command = [tool("kube-apiserver"), *(f"--{k}={v}" for k, v in (flags | self.flags).items())]
        self.server = Process(command, self.dir / "apiserver.log", LESS_GARBAGE_COLLECTION)

        def ready():
            self.server.check_running()
            self.etcd.check_running()
            return succeeds(lambda: self.admin.call("GET", "/readyz"))

        wait_for(ready, 120, 0.2)
        wait_for(lambda: self.admin.find("/api/v1/namespaces/default"))

    def install_crds(self, crds):
        for crd in crds:
            self.admin.create(crd)
        for spec in (crd["spec"] for crd in crds):
            version = next(version["name"] for version in spec["versions"] if version["served"])
            path = f"/apis/{spec['group']}/{version}/{spec['names']['plural']}"
            wait_for(lambda path=path: succeeds(lambda: self.admin.call("GET", path)))

    def back_up_etcd(self):
        self.etcd.kill()
        shutil.copytree(self.dir / "etcd", self.dir / "etcd-copy")
        self._start_etcd()
        wait_for(lambda: succeeds(lambda: self.admin.list("namespaces")))

    def restore_etcd(self):
        self.__exit__()
        shutil.rmtree(self.dir / "etcd")
        (self.dir / "etcd-copy").rename(self.dir / "etcd")
        self._start_etcd()
        self.start_server()

    def rotate_ca(self):
        """Restarts the server with a certificate from a new CA. Our own clients trust both."""
        successor = pki.issue("next control plane", days=30)
        pki.issue("apiserver", successor, self.hosts, days=30).write(self.dir, "serving")
        self.admin.context.load_verify_locations(cadata=successor.pem)
        self.ca = successor
        self.server.kill()
        self.start_server()

    def compact(self):
        """Makes etcd forget all history."""
        revision = self.admin.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": "mark-"}})
        self._ask_etcd("compaction", {"revision": revision["metadata"]["resourceVersion"], "physical": True})

    def _ask_etcd(self, verb, body):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        opener.open(f"http://127.0.0.1:{self.etcd_port}/v3/kv/{verb}", json.dumps(body).encode()).close()

    def backdate(self, obj, **seconds_ago):
        """Moves times in the metadata of a Machine or a Node, which the API server lets nobody do."""
        stored = self.admin.get(obj)
        stored["metadata"] |= {key: o.timestamp(-seconds) for key, seconds in seconds_ago.items()}
        self.put_in_etcd([stored])

    def put_in_etcd(self, objects):
        """MCM's objects, Nodes or ConfigMaps, as they are. That is also several times quicker than the API server."""
        for obj in objects:
            metadata = o.merged(obj["metadata"], {"resourceVersion": None})
            group = "machine.sapcloud.io/" if obj["apiVersion"] == o.MCM_API else ""
            place = "minions" if obj["kind"] == "Node" else f"{group}{plural_of(obj)}/{metadata['namespace']}"
            key, value = f"/registry/{place}/{metadata['name']}", json.dumps(obj | {"metadata": metadata})
            self._ask_etcd("put", {"key": b64(key), "value": b64(value)})

    def put_leases_in_etcd(self, leases):
        """Many in one transaction, for a rate of renewals that the API server could not take beside a benchmark."""
        keys = ["/registry/leases/{namespace}/{name}".format(**lease["metadata"]) for lease in leases]
        puts = [
            {"request_put": {"key": b64(k), "value": b64(json.dumps(v))}} for k, v in zip(keys, leases, strict=True)
        ]
        for at in range(0, len(puts), 100):
            self._ask_etcd("txn", {"success": puts[at : at + 100]})

    def client(self, user, agent):
        return Api(self.port, self.ca.pem, self.tokens[user], agent)

    def token_for(self, namespace, account="mcm-keeper", **spec):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return self.admin.call("POST", path, {"spec": {"expirationSeconds": 30 * 86400, **spec}})["status"]["token"]

    def config(self, user, namespace=None, port=None):
        cluster = {"server": f"https://127.0.0.1:{port or self.port}", "certificate-authority-data": b64(self.ca.pem)}
        context = {"cluster": "here", "user": "me"} | ({"namespace": namespace} if namespace else {})
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "main",
            "clusters": [{"name": "here", "cluster": cluster}],
            "users": [{"name": "me", "user": user}],
            "contexts": [{"name": "main", "context": context}],
        }

    def write_kubeconfig(self, path, user, namespace=None, port=None):
        path.write_text(yaml.safe_dump(self.config(user, namespace, port)))
        return path

    def kubectl(self, *arguments, **options):
        flags = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.dir / 'cache'}"]
        return run(tool("kubectl"), *flags, *arguments, **options)

    def audit(self, user):
        return self.audit_log.of(user)
