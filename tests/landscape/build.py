"""Builds Gardener's API server and controller manager, its parts in tools/, and Cluster API's controller."""

from pathlib import Path

from harness.process import ROOT, run

GARDENER, CLUSTER_API = "github.com/gardener/gardener", "sigs.k8s.io/cluster-api"
HERE = Path(__file__).parent
OUT = ROOT / "build/landscape"

if __name__ == "__main__":
    print("Building Gardener and Cluster API; the first time takes about 15 minutes", flush=True)
    for name in ("gardener-apiserver", "gardener-controller-manager"):
        run("go", "build", "-o", OUT / name, f"{GARDENER}/cmd/{name}", cwd=HERE / "tools")
    run("go", "build", "-o", OUT / "parts", ".", cwd=HERE / "tools")
    run("go", "build", "-o", OUT / "cluster-api", f"{CLUSTER_API}/core", cwd=HERE / "cluster-api")
    source = run("go", "list", "-f", "{{.Dir}}", f"{CLUSTER_API}/core", cwd=HERE / "cluster-api").stdout.strip()
    (OUT / "cluster-api-crds").unlink(missing_ok=True)
    (OUT / "cluster-api-crds").symlink_to(Path(source) / "config/crd/bases")
