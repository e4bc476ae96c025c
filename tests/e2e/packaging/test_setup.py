"""scripts/setup's last resort for a control plane, against a release server on loopback."""

import hashlib
import io
import os
import shutil
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness.process import ROOT, run

PROGRAM = b"#!/bin/sh\necho downloaded\n"
NEEDED = "bash dirname uname sed mkdir curl awk sha256sum mv rm chmod tar gzip ln realpath".split()


def etcd_archive(name):
    archive, entry = io.BytesIO(), tarfile.TarInfo(name.removesuffix(".tar.gz") + "/etcd")
    entry.size, entry.mode = len(PROGRAM), 0o755
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.addfile(entry, io.BytesIO(PROGRAM))
    return archive.getvalue()


class Releases(BaseHTTPRequestHandler):
    def do_GET(self):
        name, sent = self.path.rpartition("/")[2], self.server.sent
        if name == "SHA256SUMS":
            body = "".join(f"{hashlib.sha256(data).hexdigest()}  {file}\n" for file, data in sent.items()).encode()
        elif name.endswith(".sha256"):
            body = hashlib.sha256(PROGRAM + self.server.damage).hexdigest().encode()
        else:
            body = sent[name] = etcd_archive(name) if name.startswith("etcd") else PROGRAM
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)


@pytest.mark.parametrize("damage", [b"", b"x"])
def test_downloads_are_checked_against_their_published_checksums(tmp_path, damage):
    (tmp_path / "bin").mkdir()
    for program in NEEDED:
        os.symlink(shutil.which(program), tmp_path / "bin" / program)
    with ThreadingHTTPServer(("127.0.0.1", 0), Releases) as server:
        server.sent, server.damage = {}, damage
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        env = {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path), "TOOLS_DIR": str(tmp_path / "tools")}
        result = run(
            ROOT / "scripts/setup", "cluster", env=env | {"KUBERNETES_RELEASES": url, "ETCD_RELEASES": url}, check=False
        )
        server.shutdown()
    if damage:
        assert result.returncode == 1 and "does not match its published checksum" in result.stderr
        assert not (tmp_path / "tools").exists()
    else:
        assert [run(tmp_path / "tools" / name).stdout for name in ("etcd", "kube-apiserver", "kubectl")] == [
            "downloaded\n"
        ] * 3
