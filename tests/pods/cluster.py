"""A cluster of one real Node: kubelet, containerd, kube-proxy, the scheduler and the controller manager."""

import json
import os
from pathlib import Path

from harness import objects as o
from harness.control_plane import ControlPlane
from harness.process import ROOT, Process, run, tool, wait_for

from . import images, isolation

NODE, NODE_IP, PODS, SERVICES = "real", "10.200.0.1", "10.201.0.0/24", "10.202.0.0/24"
SOCKET = "/run/containerd/containerd.sock"
PAUSE = "docker.io/library/pause:0"
# Not the Node lifecycle controller, which would act on the Nodes that the tests make up.
CONTROLLERS = "deployment,replicaset,serviceaccount,endpointslice,endpoint,root-ca-cert-publisher,garbagecollector"
CONTAINERD = """
version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "/run/containerd-opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = {{ bin_dir = "{tools}", conf_dir = "{directory}/cni" }}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {{ BinaryName = "{directory}/runc" }}
"""
NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "type": "ptp",
    "ipam": {"type": "host-local", "subnet": PODS, "routes": [{"dst": "0.0.0.0/0"}]},
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": "unix://" + SOCKET,
    "authentication": {"webhook": {"enabled": False}, "anonymous": {"enabled": True}},
    "authorization": {"mode": "AlwaysAllow"},
    "protectKernelDefaults": True,
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "localStorageCapacityIsolation": False,
    "evictionHard": {"memory.available": "0%"},
    "volumePluginDir": "/run/volume-plugins",
    "resolvConf": "",
}
KUBE_PROXY = {
    "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
    "kind": "KubeProxyConfiguration",
    "mode": "nftables",
    "hostnameOverride": NODE,
    "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
}


def is_ready(obj):
    return o.condition(obj, "Ready").get("status") == "True"


class Cluster(ControlPlane):
    """Its servers listen on every address, since the network namespace is ours alone."""

    def __init__(self, directory, crds):
        faults = isolation.faults()
        assert not faults, "a kubelet starts only under `make test-pods`: " + "; ".join(faults)
        run("ip", "address", "add", NODE_IP, "dev", "lo")
        run("ip", "route", "add", SERVICES, "dev", "lo", "src", NODE_IP)
        flags = {
            "bind-address": "0.0.0.0",
            "advertise-address": NODE_IP,
            "endpoint-reconciler-type": "lease",
            "service-cluster-ip-range": SERVICES,
            "disable-admission-plugins": "TaintNodesByCondition",
            "kubelet-preferred-address-types": "InternalIP",
        }
        super().__init__(directory, crds, [NODE_IP, SERVICES.replace("0/24", "1")], flags)
        self.parts = []

    def __exit__(self, *_):
        for part in self.parts:
            part.kill()
        super().__exit__()

    def file(self, name, content):
        (self.dir / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return self.dir / name

    def start(self, name, *flags):
        self.parts.append(
            Process([tool(name), *flags], self.dir / f"{name}.log", {"SSL_CERT_FILE": str(self.dir / "ca.crt")})
        )

    def wait(self, condition, timeout=120):
        try:
            return wait_for(condition, timeout, 0.2)
        finally:
            for part in self.parts:
                part.check_running()

    def start_node(self):
        (self.dir / "cni").mkdir()
        self.file("cni/pods.conf", NETWORK)
        self.file("runc", f'#!/bin/sh\nexec "{tool("runc")}" --rootless=true "$@"\n').chmod(0o755)
        config = CONTAINERD.format(pause=PAUSE, tools=ROOT / "build/tools", directory=self.dir)
        self.start("containerd", f"--config={self.file('containerd.toml', config)}")
        admin = f"--kubeconfig={self.kubeconfig}"
        alone = [admin, "--leader-elect=false", "--secure-port=0"]
        self.start("kube-scheduler", *alone)
        self.start("kube-controller-manager", *alone, f"--controllers={CONTROLLERS}")
        self.wait(lambda: Path(SOCKET).exists())
        self.load(images.OUT / "pause.tar", PAUSE)
        config = f"--config={self.file('kubelet.json', KUBELET)}"
        self.start("kubelet", admin, config, f"--hostname-override={NODE}", f"--node-ip={NODE_IP}")
        self.wait(lambda: is_ready(self.admin.get(o.make("v1", "Node", None, NODE))))
        config = KUBE_PROXY | {"clientConnection": {"kubeconfig": str(self.kubeconfig)}}
        self.start("kube-proxy", f"--config={self.file('kube-proxy.json', config)}")
        return self

    def ctr(self, *arguments):
        return run(tool("ctr"), f"--address={SOCKET}", "--namespace=k8s.io", *arguments).stdout

    def load(self, archive, name):
        self.ctr("images", "import", archive)
        self.ctr("images", "tag", name.removeprefix("docker.io/library/"), name)

    def signal(self, pod, number):
        container = pod["status"]["containerStatuses"][0]["containerID"].removeprefix("containerd://")
        (pid,) = [line.split()[1] for line in self.ctr("tasks", "list").splitlines() if line.startswith(container)]
        os.kill(int(pid), number)
