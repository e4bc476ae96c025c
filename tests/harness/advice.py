"""Runs the commands that `explain` gives, as an operator would paste them."""

import json
import os
import sys

from .keeper import BINARY
from .process import ROOT, run

EDITOR = """
import json, sys, yaml
from harness.objects import merged
edited = merged(yaml.safe_load(open(sys.argv[1])), json.loads(open(sys.argv[0] + ".json").read()))
json.dump(edited, open(sys.argv[1], "w"))
"""


def follow(site, finding, *words, edit=None, secret=None):
    """Runs those with one of `words`, or all. An editor merges `edit` in, and DIRECTORY has the files in `secret`."""
    (site.dir / "editor").write_text(EDITOR)
    (site.dir / "editor.json").write_text(json.dumps(edit or {}))
    (site.dir / "DIRECTORY").mkdir(exist_ok=True)
    for key, value in (secret or {}).items():
        (site.dir / "DIRECTORY" / key).write_text(value)
    (site.dir / "kubectl-mcm_keeper").unlink(missing_ok=True)
    (site.dir / "kubectl-mcm_keeper").symlink_to(BINARY)
    env = os.environ | {
        "PATH": f"{site.dir}:{ROOT / 'build/tools'}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "tests"),
        "KUBE_EDITOR": f"{sys.executable} {site.dir / 'editor'}",
        "KUBECACHEDIR": str(site.dir / "cache"),
    }
    chosen = [command for command in finding["commands"] if not words or any(w in command["run"] for w in words)]
    assert chosen, finding
    planes = {"control": site.control, "target": site.target}
    return "".join(
        run("sh", "-c", c["run"], cwd=site.dir, env=env | {"KUBECONFIG": str(planes[c["cluster"]].kubeconfig)}).stdout
        for c in chosen
    )


def add_mcm_deployment(site):
    """With a pod, for the commands that look at it. Nothing runs it."""
    labels = {"app": "mcm"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "c", "image": "i"}]}}
    metadata = {"name": "machine-controller-manager", "namespace": site.ns}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    site.api.create({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
    site.api.create(
        {"apiVersion": "v1", "kind": "Pod", "metadata": metadata | {"labels": labels}, "spec": template["spec"]}
    )
