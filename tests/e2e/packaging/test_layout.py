"""The check of `make lint` that includes run one way."""

from harness.process import ROOT, run


def test_cycle_between_folders_fails_even_by_way_of_a_third(tmp_path):
    def check(**includes):
        for folder, other in includes.items():
            (tmp_path / "top" / folder).mkdir(parents=True, exist_ok=True)
            (tmp_path / "top" / folder / "x.c").write_text(f'#include "top/{folder}/x.h"\n#include "top/{other}/x.h"\n')
        return run(ROOT / "scripts/check-includes", "top", cwd=tmp_path, check=False)

    assert check(a="b", b="c").returncode == 0
    result = check(c="a")
    assert result.returncode != 0 and all(f"top/{folder}" in result.stderr for folder in "abc")
