"""The manual names all that the product has."""

import re

import pytest

from harness.keeper import cli
from harness.process import ROOT, run


def read(path):
    return (ROOT / path).read_text()


def commands():
    return re.findall(r"^  (\w+(?: \w+)?)  ", cli("--help").stdout, re.MULTILINE)


@pytest.fixture(scope="module")
def flags():
    """Each flag's help, from all commands."""
    text = "".join(cli(*command.split(), "--help").stdout for command in commands())
    return dict(re.findall(r"^  (?:-\w, )?(--[a-z-]+)=.*\n +(.*)", text, re.MULTILINE))


def test_man_page_has_each_command_and_just_the_flags_of_the_help(flags):
    manual = run("man", "--warnings", "-l", ROOT / "docs/mcm-keeper.1")
    assert manual.stderr == "" and all(f"mcm-keeper {command}" in manual.stdout for command in commands())
    source = read("docs/mcm-keeper.1").replace("\\-", "-").replace("\\:", "")
    assert dict(re.findall(r"^\\fB(?:-\w, )?(--[a-z-]+)\\fR.*\n(.*)\.$", source, re.MULTILINE)) == flags


def test_reference_has_each_command_and_just_the_flags_and_defaults_of_the_help(flags):
    reference = read("docs/reference.md").replace("`", "")
    assert all(f"\n| {command} " in reference for command in commands())
    rows = re.findall(r"^\| (--[a-z-]+)(?:, -\w)? \| ?([^|]*?) \|", reference, re.MULTILINE)
    assert sorted(rows) == sorted((flag, text.partition(" (default: ")[2][:-1]) for flag, text in flags.items())


def test_each_hold_and_wait_is_in_the_runbook():
    reasons = re.findall(r'"(\w+)", SEVERITY_(?:CAUTION|HOLD|WAIT|FINDING|POOL)', read("handlers/reason.h"))
    assert len(reasons) > 10
    assert [reason for reason in reasons if f"`{reason}`" not in read("docs/runbook.md")] == []


def test_each_annotation_and_metric_is_in_the_reference():
    names = [
        "mcm-keeper/" + key for key in re.findall(r'KEEPER_PREFIX "([a-z-]+)"\s*\n', read("handlers/objects/names.h"))
    ]
    names += ["mcm_keeper_" + name for name in re.findall(r'\] =\s+\{"(\w+)",', read("server/base/metrics.c"))]
    assert len(names) > 25
    assert [name for name in names if f"`{name}" not in read("docs/reference.md")] == []


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
