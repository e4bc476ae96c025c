"""The manual names all that the product has."""

import re

import pytest

from harness.keeper import cli
from harness.process import ROOT, run


def read(path):
    return (ROOT / path).read_text()


@pytest.mark.parametrize("command", ["serve", "status", "certs"])
def test_each_flag_is_in_the_reference_and_the_man_page(command):
    manual = run("man", "--warnings", "-l", ROOT / "docs/mcm-keeper.1")
    assert manual.stderr == ""
    flags = re.findall(r"^  (?:-\w, )?(--[a-z-]+)=", cli(command, "--help").stdout, re.MULTILINE)
    assert flags
    for flag in flags:
        assert f"`{flag}`" in read("docs/reference.md")
        assert flag.replace("-", "\\-") in read("docs/mcm-keeper.1")


def test_each_hold_and_wait_is_in_the_runbook():
    reasons = re.findall(r'"(\w+)", TONE_(?:HOLD|WAIT)', read("handlers/reconcile/reason.h"))
    assert len(reasons) > 10
    assert [reason for reason in reasons if f"`{reason}`" not in read("docs/runbook.md")] == []


def test_each_annotation_and_metric_is_in_the_reference():
    names = [
        "mcm-keeper/" + key for key in re.findall(r'KEEPER_PREFIX "([a-z-]+)"\s*\n', read("handlers/objects/names.h"))
    ]
    names += ["mcm_keeper_" + name for name in re.findall(r'\] =\s+\{"(\w+)",', read("server/metrics.c"))]
    assert len(names) > 25
    assert [name for name in names if f"`{name}" not in read("docs/reference.md")] == []


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
