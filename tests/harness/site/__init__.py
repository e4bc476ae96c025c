"""One namespace with mcm-keeper installed from manifests/install.yaml, running under its RBAC."""

import itertools

from .. import objects as o
from ..api import Api as Api
from ..api import ApiError as ApiError
from ..control_plane import b64 as b64
from ..control_plane import load_yaml as load_yaml
from ..control_plane import succeeds as succeeds
from ..keeper import BINARY, cli
from ..keeper import Keeper as Keeper
from ..process import ROOT as ROOT
from ..process import free_port
from ..process import wait_for as wait_for
from ..proxy import FaultProxy as FaultProxy
from .creating import Creating
from .inspecting import Inspecting
from .installing import Installing
from .playing_mcm import PlayingMcm
from .running import Running
from .settling import Settling


class Site(Installing, Running, Creating, PlayingMcm, Inspecting, Settling):
    """Holds the state, and cleans up. Each base class has one job."""

    def __init__(self, control, namespace, directory, target=None):
        self.control, self.target, self.ns, self.dir = control, target or control, namespace, directory
        self.api, self.nodes = self.control.admin, self.target.admin
        self.mcm = self.control.client("mcm", "machine-controller")
        self.mcm_nodes = self.target.client("mcm", "machine-controller")
        self.user = f"system:serviceaccount:{namespace}:mcm-keeper"
        self.port, self.binary, self.serial = free_port(), BINARY, itertools.count()
        self.keeper = self.heartbeat = self.kubeconfig = self.target_kubeconfig = None
        self.keepers, self.helpers, self.litter = [], [], []
        for plane in {self.control, self.target}:
            plane.admin.apply(o.make("v1", "Namespace", None, namespace))
        cli("certs", "--cert-dir", directory / "certs", "--host", "127.0.0.1")
        self.ca = (directory / "certs/ca.crt").read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.stop_mcm()
            for keeper in self.keepers:
                keeper.stop() if keeper.running else keeper.check_clean()
        finally:
            for helper in self.keepers + self.helpers:
                helper.kill()
            for api, obj in self.litter:
                api.purge(obj)
