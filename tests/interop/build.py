"""Builds MCM's manager and our provider for each pinned version. MCM_VERSIONS narrows the list."""

import os
from pathlib import Path

from harness.process import ROOT, run

MODULE = "github.com/gardener/machine-controller-manager"
PROVIDER = Path(__file__).parent / "provider"
MODFILES = {"v0.62.0": PROVIDER / "go.mod"} | {path.stem: path for path in PROVIDER.glob("versions/*.mod")}
VERSIONS = os.environ.get("MCM_VERSIONS", "").split() or sorted(MODFILES)


def directory_of(version):
    return ROOT / "build/interop" / version


def build(version):
    print(f"Building MCM {version}; the first time takes a few minutes", flush=True)
    out, modfile = directory_of(version), f"-modfile={MODFILES[version]}"
    run("go", "build", modfile, "-o", out / "machine-controller", ".", cwd=PROVIDER)
    run("go", "build", modfile, "-o", out, f"{MODULE}/cmd/machine-controller-manager", cwd=PROVIDER)
    source = run("go", "list", modfile, "-m", "-f", "{{.Dir}}", MODULE, cwd=PROVIDER).stdout.strip()
    (out / "crds").unlink(missing_ok=True)
    (out / "crds").symlink_to(Path(source) / "kubernetes/crds")


if __name__ == "__main__":
    for wanted in VERSIONS:
        build(wanted)
