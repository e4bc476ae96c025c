"""The files of `make release`, where their users will run them. tests/pods installs the image and the charts."""

import json
import os
import re
import shutil
from urllib.parse import unquote

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from harness import objects as o
from harness.orphans import EAGER, repointed
from harness.process import ROOT, VERSION, run, tool, wait_for

DIST = ROOT / "build/dist"
IMAGE = f"oci-archive:{DIST}/mcm-keeper-{VERSION}.oci.tar"
MACHINES = {"amd64": "X86-64", "arm64": "AArch64"}
SAYS = f"mcm-keeper {VERSION} (commit {run(ROOT / 'scripts/commit').stdout.strip()})\n"


def plugin(architecture):
    return DIST / f"mcm-keeper-{VERSION}-linux-{architecture}.tar.gz"


def package(architecture):
    return DIST / f"mcm-keeper_{VERSION}_{architecture}.deb"


def machines_in(directory):
    programs = [path for path in directory.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    return set(re.findall(r"Machine:.* (\S+)", run("readelf", "-h", *programs).stdout))


def unpack_image(architecture, directory):
    """skopeo chooses the architecture, as a container runtime does."""
    run("skopeo", f"--override-arch={architecture}", "copy", IMAGE, f"dir:{directory / 'blobs'}")
    (layer,) = json.loads((directory / "blobs/manifest.json").read_text())["layers"]
    (directory / "image").mkdir()
    run("tar", "-xf", directory / "blobs" / layer["digest"].removeprefix("sha256:"), "-C", directory / "image")
    return directory / "image"


def inside(root, command, **options):
    script = 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && exec chroot "$0" sh -ec "$1"'
    env = {key: value for key, value in os.environ.items() if key.lower().endswith("_proxy")}
    return run(
        "unshare",
        "--mount",
        "sh",
        "-c",
        script,
        root,
        command,
        env=env | {"HOME": "/root", "PATH": "/usr/local/bin:/usr/bin:/usr/sbin"},
        **options,
    )


@pytest.fixture(scope="module")
def debian_13(tmp_path_factory):
    root = tmp_path_factory.mktemp("debian-13")
    run("unshare", "--mount", "debootstrap", "--variant=minbase", "trixie", root, timeout=1200)
    assert (root / "etc/debian_version").read_text().startswith("13.")
    yield root
    shutil.rmtree(root)


@pytest.fixture
def bare_root(debian_13, tmp_path):
    run("cp", "-a", debian_13, tmp_path / "root")
    yield tmp_path / "root"
    shutil.rmtree(tmp_path / "root")


@pytest.fixture
def stuck(site):
    site.start_mcm(lease_duration=15)
    site.machine("worker-1", "lost")
    return site


def test_checksums_cover_every_file():
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=DIST).stdout
    assert set(re.findall(r"(.*): OK", checked)) == {file.name for file in DIST.iterdir()} - {"SHA256SUMS"}


@pytest.mark.parametrize("architecture", MACHINES)
def test_each_file_is_for_its_architecture_and_the_bill_names_each_package_in_it(architecture, tmp_path):
    image = unpack_image(architecture, tmp_path)
    (tmp_path / "plugin").mkdir()
    run("tar", "-xf", plugin(architecture), "-C", tmp_path / "plugin")
    run("dpkg-deb", "-x", package(architecture), tmp_path / "package")
    assert [machines_in(tmp_path / part) for part in ("image", "plugin", "package")] == [{MACHINES[architecture]}] * 3
    assert run("dpkg-deb", "-f", package(architecture), "Architecture").stdout.strip() == architecture

    text = (DIST / f"mcm-keeper-{VERSION}.cdx.json").read_text()
    assert JsonStrictValidator(SchemaVersion.V1_5).validate_str(text) is None
    purls = [
        re.match(r"pkg:deb/debian/(.*)@(.*?)\?arch=(\w+)", entry["purl"]) for entry in json.loads(text)["components"]
    ]
    billed = {unquote(purl[1]): unquote(purl[2]) for purl in purls if purl[3] in (architecture, "all")}
    entries = (image / "var/lib/dpkg/status.d").iterdir()
    assert billed == {entry.name: re.search(r"^Version: (.*)", entry.read_text(), re.M)[1] for entry in entries}
    licensed = {path.parent.name for path in (tmp_path / "plugin/share/doc").rglob("copyright")}
    assert licensed == billed.keys() - {"base-files", "ca-certificates"} and "libcurl4" in licensed


def test_plugin_runs_status_in_a_bare_debian_13(stuck, bare_root):
    assert not [path for name in ("curl", "glib", "cjson", "microhttpd") for path in bare_root.rglob(f"lib{name}*")]
    run("tar", "-xf", plugin("amd64"), "-C", bare_root / "usr/local")
    (bare_root / "kubeconfig").write_text(stuck.control.kubeconfig.read_text().replace("127.0.0.1", "api.test"))
    (bare_root / "etc/hosts").write_text("127.0.0.1 api.test\n")
    result = inside(
        bare_root, f"NO_PROXY=api.test LD_DEBUG=libs kubectl-mcm_keeper status --kubeconfig /kubeconfig -n {stuck.ns}"
    )
    assert re.search(r"worker-1 +no-class +ClassMissing", result.stdout)
    ours = result.stderr[result.stderr.index("calling init: /usr/local/") :]
    assert all(path.startswith("/usr/local/") for path in re.findall(r"calling init: (\S+)", ours))
    assert "explain" in inside(bare_root, "kubectl_complete-mcm_keeper ex").stdout


def test_debian_13_installs_the_package_and_builds_and_passes_the_unit_tests(bare_root):
    shutil.copy(package("amd64"), bare_root / "package.deb")
    inside(bare_root, "apt-get update && apt-get install -y --no-install-recommends /package.deb make", timeout=900)
    assert inside(bare_root, "mcm-keeper version").stdout == SAYS
    (bare_root / "src").mkdir()
    run(
        "cp",
        "-a",
        *(ROOT / name for name in "Makefile VERSION certs handlers server scripts tests".split()),
        bare_root / "src",
    )
    result = inside(bare_root, 'cd /src && make setup && make -j"$(nproc)" all test-unit CFLAGS=-Werror', timeout=1800)
    assert re.search(r"^unit: [1-9]\d+ passed, 0 failed", result.stdout, re.M)


def test_arm64_binary_of_the_image_finishes_a_stand_in_under_qemu(site, tmp_path):
    image = unpack_image("arm64", tmp_path)
    site.binary = tmp_path / "emulated"
    site.binary.write_text(f'#!/bin/sh\nexec qemu-aarch64 -L "{image}" "{image}/usr/bin/mcm-keeper" "$@"\n')
    site.binary.chmod(0o755)
    assert run(site.binary, "version").stdout == SAYS
    site.start(*EAGER)
    cls, user_data, _ = site.class_with_secrets()
    machine, _ = site.machine_with_node()
    site.api.delete(cls), site.api.delete(user_data), site.api.delete(machine)
    stand_in = o.machine_class(site.ns, repointed(site, machine)["spec"]["class"]["name"])
    assert site.api.get(stand_in)["providerSpec"] == cls["providerSpec"]
    site.finish_deletion(machine)
    wait_for(lambda: not site.stand_ins())
    assert not site.records()


def test_arm64_plugin_runs_status_under_qemu(stuck, tmp_path):
    run("tar", "-xf", plugin("arm64"), "-C", tmp_path)
    lib = tmp_path / "lib/mcm-keeper"
    command = ["qemu-aarch64", lib / "ld.so", "--library-path", lib, lib / "mcm-keeper"]
    assert "ClassMissing" in run(*command, "status", "--kubeconfig", stuck.control.kubeconfig, "-n", stuck.ns).stdout


def test_krew_installs_the_plugin(stuck, tmp_path):
    env = os.environ | {"KREW_ROOT": str(tmp_path), "KREW_NO_UPGRADE_CHECK": "1", "PATH": f"{tmp_path}/bin:/usr/bin"}
    run(tool("krew"), "install", f"--manifest={DIST / 'mcm-keeper.yaml'}", f"--archive={plugin('amd64')}", env=env)
    flags = ["--kubeconfig", stuck.control.kubeconfig, "-n", stuck.ns]
    assert "ClassMissing" in run(tool("kubectl"), "mcm-keeper", "status", *flags, env=env).stdout
