"""Builds gardener-resource-manager from Gardener's Go module, and links the module's examples, which have its CRDs."""

from pathlib import Path

from harness.process import ROOT, run

MODULE = "github.com/gardener/gardener"
TOOLS = Path(__file__).parent / "tools"
OUT = ROOT / "build/gardener"

if __name__ == "__main__":
    print("Building gardener-resource-manager; the first time takes a few minutes", flush=True)
    run("go", "build", "-o", OUT / "gardener-resource-manager", f"{MODULE}/cmd/gardener-resource-manager", cwd=TOOLS)
    source = run("go", "list", "-m", "-f", "{{.Dir}}", MODULE, cwd=TOOLS).stdout.strip()
    (OUT / "example").unlink(missing_ok=True)
    (OUT / "example").symlink_to(Path(source) / "example")
