"""What `make image` writes. tests/pods runs it."""

import json
import os
import re
import shlex
import tarfile
from pathlib import Path

import pytest

from harness.process import ROOT, VERSION, make, run

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("packaging")]

ARCHIVE = ROOT / f"build/mcm-keeper-{VERSION}.oci.tar"
STAMPS = {"SOURCE_DATE_EPOCH": "1700000000", "IMAGE_REVISION": "abc", "IMAGE_SOURCE": "https://example.com/keeper"}


def files_in(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """Its configuration and its files."""
    make("image", **STAMPS)
    layout, root = tmp_path_factory.mktemp("layout"), tmp_path_factory.mktemp("root")
    run("tar", "-xf", ARCHIVE, "-C", layout)

    def blob(descriptor):
        return layout / "blobs" / descriptor["digest"].replace(":", "/")

    (entry,) = json.loads((layout / "index.json").read_text())["manifests"]
    manifest = json.loads(blob(entry).read_text())
    (layer,) = manifest["layers"]
    run("tar", "-xf", blob(layer), "-C", root)
    for archive in (ARCHIVE, blob(layer)):
        with tarfile.open(archive) as tar:
            assert all(m.uid == 0 and not m.mode & 0o6022 and not m.name.startswith((".", "/")) for m in tar)
    return json.loads(blob(manifest["config"]).read_text())["config"], root


def test_image_is_small_labelled_not_root_and_has_no_program_but_ours(image):
    config, root = image
    assert ARCHIVE.stat().st_size <= 15 * 2**20
    assert (config["User"], config["Entrypoint"]) == ("65532:65532", ["/usr/bin/mcm-keeper"])
    labels = {key.removeprefix("org.opencontainers.image."): value for key, value in config["Labels"].items()}
    assert labels.keys() == {"title", "description", "version", "licenses", "created", "revision", "source"}
    assert (labels["version"], labels["created"]) == (VERSION, "2023-11-14T22:13:20Z")
    programs = [name for name, data in files_in(root).items() if data.startswith((b"\x7fELF", b"#!"))]
    assert [name for name in programs if ".so" not in name] == ["usr/bin/mcm-keeper"]
    assert VERSION in run("unshare", "--map-root-user", f"--root={root}", *config["Entrypoint"], "version").stdout
    authorities = (root / "etc/ssl/certs/ca-certificates.crt").read_text().count("BEGIN CERTIFICATE")
    assert authorities == len(list(Path("/usr/share/ca-certificates/mozilla").iterdir())) > 100


def test_each_library_has_its_package_and_licence(image):
    files = files_in(image[1])
    packages = [name.rpartition("/")[2] for name in files if name.startswith("var/lib/dpkg/status.d/")]
    for package in packages:
        assert re.search(rb"^Version: \d", files[f"var/lib/dpkg/status.d/{package}"], re.MULTILINE)
        assert files[f"usr/share/doc/{package}/copyright"]
    owned = {os.path.realpath(path) for path in run("dpkg-query", "-L", *packages).stdout.splitlines()}
    libraries = [name for name in files if ".so" in name]
    assert len(libraries) > 10 and {os.path.realpath("/" + name) for name in libraries} <= owned
    assert b"ID=" in files["etc/os-release"] and b"Apache License" in files["usr/share/doc/mcm-keeper/copyright"]


def test_dockerfiles_steps_in_another_directory_give_the_same_bytes(image, tmp_path):
    """No container engine is assumed: its COPY lines and its last RUN line are carried out here."""
    dockerfile = (ROOT / "manifests/Dockerfile").read_text()
    for *sources, destination in map(shlex.split, re.findall(r"^COPY (?!--from)(.*)", dockerfile, re.MULTILINE)):
        (tmp_path / destination).mkdir(exist_ok=True)
        flags = "-rT" if (ROOT / sources[0]).is_dir() else "-p"
        run("cp", flags, *(ROOT / name for name in sources), tmp_path / destination)
    arguments = {"COMMIT": run(ROOT / "scripts/commit").stdout.strip(), "MAKEFLAGS": ""}
    run("sh", "-c", re.findall(r"^RUN (.*)", dockerfile, re.MULTILINE)[-1], cwd=tmp_path, env=os.environ | arguments)
    (built,) = re.findall(r"^COPY --from=build /src/(\S+) /$", dockerfile, re.MULTILINE)
    theirs, ours = files_in(tmp_path / built), files_in(image[1])
    assert [name for name in theirs | ours if theirs.get(name) != ours.get(name)] == []

    again = tmp_path / "again.tar"
    run(ROOT / "scripts/build-image", tmp_path / "build/mcm-keeper", again, env=os.environ | STAMPS, umask=0o077)
    run("cmp", again, ARCHIVE)
