"""Each way to install gives a copy that works outside the checkout."""

import os
import re
import signal
import subprocess

import pytest

from harness import objects as o
from harness.process import ROOT, VERSION, make, run, tool

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("packaging")]


def head():
    return run("git", "rev-parse", "HEAD", cwd=ROOT).stdout


def does_the_main_job(site, prefix):
    site.binary = prefix / "bin/mcm-keeper"
    site.start()
    cls, machine = site.machine_class(), site.machine()
    site.api.label(cls, {"team": "a"})
    site.wait_until(machine, o.wake)
    site.start_mcm(lease_duration=15)
    env = os.environ | {"PATH": str(prefix / "bin"), "KUBECONFIG": str(site.control.kubeconfig)}
    assert "All is well" in run(tool("kubectl"), "mcm-keeper", "status", "-n", site.ns, env=env).stdout
    assert "explain" in run(tool("kubectl"), "__complete", "mcm-keeper", "ex", env=env).stdout
    assert list((prefix / "share/man/man1").glob("mcm-keeper.1*"))


def test_clone_by_git_url_builds_and_installs(site, tmp_path):
    run("git", "clone", f"file://{ROOT}", tmp_path / "clone")
    destination = f"DESTDIR={tmp_path / 'with space'}"
    make("install", "PREFIX=/opt/keeper", destination, "CFLAGS=-O0 -g0 -fno-lto", cwd=tmp_path / "clone")
    run("rm", "-rf", tmp_path / "clone")
    does_the_main_job(site, tmp_path / "with space/opt/keeper")


def test_debian_package_installs(site, tmp_path):
    make("deb")
    (package,) = (ROOT / "build").glob(f"mcm-keeper_{VERSION}_*.deb")
    assert {"libmicrohttpd12", "libcjson1"} <= set(
        re.findall(r"lib[\w.-]+", run("dpkg-deb", "-f", package, "Depends").stdout.replace("t64", ""))
    )
    root = tmp_path / "root"
    for directory in ("updates", "info"):
        (root / "var/lib/dpkg" / directory).mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", "--log=/dev/null", "--force-not-root,depends,bad-path"]
    run(*dpkg, "--install", package)
    does_the_main_job(site, root / "usr")
    run(*dpkg, "--purge", "mcm-keeper")
    assert not (root / "usr/bin").exists()


def test_source_archive_holds_all_that_a_build_needs(tmp_path):
    make("dist")
    run("tar", "-xzf", ROOT / f"build/mcm-keeper-{VERSION}.tar.gz", "-C", tmp_path)
    plan = make("--dry-run", "install", cwd=tmp_path / f"mcm-keeper-{VERSION}")
    assert "server/main.c" in plan and "Apache License" in (tmp_path / f"mcm-keeper-{VERSION}/LICENSE").read_text()
    assert run(tmp_path / f"mcm-keeper-{VERSION}/scripts/commit").stdout == head()[:12] + "\n"


def test_commit_tells_a_changed_checkout_and_is_unknown_without_git(tmp_path):
    run("git", "clone", "--shared", ROOT, tmp_path)
    assert run(tmp_path / "scripts/commit").stdout == head()[:12] + "\n"
    (tmp_path / "LICENSE").write_text("changed")
    assert run(tmp_path / "scripts/commit").stdout == head()[:12] + "-dirty\n"
    run("rm", "-rf", tmp_path / ".git")
    assert run(tmp_path / "scripts/commit").stdout == "unknown\n"


def test_charts_and_manifests_follow_the_version(tmp_path):
    def mentions(root, version):
        return run("grep", "-rnF", version, "manifests", cwd=root, check=False).stdout.replace(version, "V")

    run("cp", "-a", *(ROOT / name for name in ("manifests", "scripts", "VERSION")), tmp_path)
    (tmp_path / "build").mkdir(), (tmp_path / "build/tools").symlink_to(ROOT / "build/tools")
    run(tmp_path / "scripts/write-manifests")
    assert run("diff", "-r", ROOT / "manifests", tmp_path / "manifests", check=False).stdout == "", "run make manifests"
    (tmp_path / "VERSION").write_text("7.8.9\n")
    run(tmp_path / "scripts/write-manifests")
    assert not mentions(tmp_path, VERSION)
    assert sorted(mentions(tmp_path, "7.8.9").splitlines()) == sorted(mentions(ROOT, VERSION).splitlines()) != []


def test_release_build_is_hardened():
    make()
    elf = run("readelf", "-W", "-d", "-l", "--dyn-syms", ROOT / "build/mcm-keeper").stdout
    for mark in ("BIND_NOW", "PIE", "GNU_RELRO", "__stack_chk_fail", "__fprintf_chk"):
        assert mark in elf
    assert re.search(r"GNU_STACK.* RW ", elf)
    assert {"demo", "dev", "test", "lint", "format", "bench"} <= set(make("help").split())


@pytest.mark.parametrize("interrupt", [pytest.param(False, marks=pytest.mark.seed), True])
def test_demo_shows_each_problem_and_cleans_up(tmp_path, interrupt):
    env = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT / "tests"), "PYTHONUNBUFFERED": "1"}
    command = [ROOT / "build/venv/bin/python", "-m", "demo", *["--dev"] * interrupt]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as demo:
        out = ""
        for line in demo.stdout:
            out += line
            if interrupt and "Ctrl-C" in line:
                kubeconfig = re.search(r"KUBECONFIG=(\S+)", out)[1]
                assert (
                    run(tool("kubectl"), "--kubeconfig", kubeconfig, "get", "machineclasses", check=False).returncode
                    == 0
                )
                demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0, out
    assert list(tmp_path.iterdir()) == []
    assert str(tmp_path) not in run("ps", "-eww", "-o", "args").stdout
    if not interrupt:
        for shown in (
            "ReplacementLoop: machinedeployment/web",
            "Each pool is at strength and up to date",
            "Did you mean",
            "kept this Node's cordon",
            "mcm-keeper-stand-in-",
            "all of them point at one stand-in",
            "The VM may still be running",
            "MCM has deleted the VM",
            "No VM has a record",
            "DrainBlocked",
            "machineset.topology",
            "Playing gardener-resource-manager",
            'mcm_keeper_shoot_watch_up{shoot_namespace="shoot-b"} 1',
        ):
            assert shown in out
