"""Helm, and running the binary as the chart's Deployment would."""

import base64
import os

from .control_plane import load_yaml
from .process import ROOT, run, tool

CHART = ROOT / "manifests/chart"
# Takes a directory, the one that it is to hide, and a command that sees it there.
MOUNT_OVER = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"']


def helm(*arguments, values=(), check=True):
    return run(tool("helm"), *arguments, *(f"--set={value}" for value in values), check=check, env=os.environ)


def render(namespace, *values):
    return load_yaml(helm("template", "mcm-keeper", CHART, "-n", namespace, values=values).stdout)


def _project(api, namespace, volume, directory):
    """Writes a volume's Secrets as the kubelet would."""
    directory.mkdir(parents=True)
    sources = [source["secret"] for source in volume.get("projected", {}).get("sources", [])]
    for source in sources or [{"name": volume["secret"]["secretName"]}]:
        data = api.call("GET", f"/api/v1/namespaces/{namespace}/secrets/{source['name']}")["data"]
        for item in source.get("items") or [{"key": key, "path": key} for key in data]:
            (directory / item["path"]).write_bytes(base64.b64decode(data[item["key"]]))


def run_pod(site):
    """Starts the Deployment's container with its own arguments, ServiceAccount and volumes.

    A mount namespace gives it a /var/run of its own. It listens on the Service's address, which is on loopback.
    """
    api, plane, root = site.api, site.control, site.dir / f"pod-{next(site.serial)}"
    pod = api.call("GET", f"/apis/apps/v1/namespaces/{site.ns}/deployments/mcm-keeper")["spec"]["template"]["spec"]
    service = api.call("GET", f"/api/v1/namespaces/{site.ns}/services/mcm-keeper")["spec"]
    (container,) = pod["containers"]
    account = root / "secrets/kubernetes.io/serviceaccount"
    account.mkdir(parents=True)
    (account / "token").write_text(plane.token_for(site.ns, pod["serviceAccountName"]))
    (account / "ca.crt").write_text(plane.ca.pem)
    (account / "namespace").write_text(site.ns)
    for mount in container.get("volumeMounts", []):
        volume = next(volume for volume in pod["volumes"] if volume["name"] == mount["name"])
        _project(api, site.ns, volume, root / mount["mountPath"].removeprefix("/var/run/"))
    command = [*MOUNT_OVER, root, "/var/run", site.binary, *container["args"]]
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(plane.port), "KUBECONFIG": "/none"}
    return site.track(command, service["ports"][0]["port"], env=env, address=service["clusterIP"])
