"""Runs each fuzz target for the given seconds, from seeds made of the fixtures. Findings stay in build/fuzz."""

import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor

from harness import objects as o
from harness.keeper import SANITIZER_ENV
from harness.process import ROOT, run

KUBECONFIG = """\
current-context: a
contexts: [{name: a, context: {cluster: &c c, user: u, namespace: '*.a:1, 10.0.0.0/8,[::1]:2'}}]
base: &base {server: "https://[::1]:6443/path/", tls-server-name: x, proxy-url: "http://127.0.0.1:1"}
clusters:
- name: *c
  cluster:
    <<: [*base]
    insecure-skip-tls-verify: true
    extensions: [{name: client.authentication.k8s.io/exec, extension: {a: [1, "b", null]}}]
users:
- name: u
  user:
    token: t
    as: x
    as-groups: [g]
    as-user-extra: {a/b: [c]}
    client-certificate-data: LS0tLS1CRUdJTiBY
    client-key: key.pem
    exec: {apiVersion: v1, command: ./x, args: [a], env: [{name: A, value: b}], provideClusterInfo: true}
"""


def seeds():
    stored = [json.loads(path.read_text()) for path in sorted(ROOT.glob("tests/fixtures/*/*.json"))]
    owner = {"manager": "kubectl", "operation": "Update", "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}
    metadata = {"resourceVersion": "1", "managedFields": [owner], "annotations": {o.PRESERVE: "now"}}
    status = {"currentStatus": {"phase": "Running", "preserveExpiryTime": "2020-01-01T00:00:00Z"}}
    status["conditions"] = [{"type": "Preserved", "status": "False", "reason": "Preservation stopped."}]
    spec = {"unschedulable": True, "taints": [o.PRESERVED_TAINT]}
    stored.append(o.make("v1", "Node", None, "n", metadata=metadata, spec=spec, status=status))
    edit = o.merged(o.UNCORDON, {"metadata": {"annotations": o.RECONCILE | {o.PRESERVE: "Now"}, "managedFields": []}})
    pairs = [pair for obj in stored for pair in ((obj, None), (None, obj), (o.merged(obj, edit), obj))]

    def texts(values):
        return [json.dumps(value, separators=(",", ":")) + "\n" for value in values]

    return {
        "json": texts(stored) + ['[-1.5e3, "\\ud83d\\ude00\\u0000\\\\", {"": [true, false, null]}]'],
        "review": texts(o.review(new, old, "machine-controller-manager") for new, old in pairs),
        "watch_stream": texts({"type": kind, "object": obj} for obj in stored for kind in ("ADDED", "ERROR")),
        "snapshot": texts(stored),
        "history": texts(stored),
        "journal": texts(stored),
        "kubeconfig": [KUBECONFIG, KUBECONFIG.replace("proxy-url", "none")],
        "description": [o.stamp(obj, "instance") for obj in stored if obj.get("kind") == "Lease"],
        "duration": ["1h30m", "1.5s", "0", "100µs"],
    }


def fuzz(name, inputs):
    binary, corpus = ROOT / "build/fuzz" / name, ROOT / "build/fuzz/corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(inputs):
        (corpus / f"seed-{number}").write_text(text)
    limits = [
        f"-max_total_time={sys.argv[1]}",
        "-timeout=20",
        "-max_len=16384",
        "-seed=1",
        f"-artifact_prefix={binary}-",
    ]
    result = run(binary, *limits, corpus, check=False, env=os.environ | SANITIZER_ENV, errors="replace")
    done = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", result.stderr)
    passed = result.returncode == 0 and bool(done)
    print(f"{name}: {done[1]} inputs, {done[2]} edges" if passed else f"{name} failed:\n{result.stderr[-4000:]}")
    return passed


if __name__ == "__main__":
    targets = seeds()
    assert targets.keys() == {path.stem for path in ROOT.glob("tests/fuzz/*.c")}
    with ThreadPoolExecutor(len(targets)) as pool:
        results = list(pool.map(fuzz, targets, targets.values()))
    print(f"fuzz: {results.count(True)} passed, {results.count(False)} failed")
    sys.exit(not all(results))
