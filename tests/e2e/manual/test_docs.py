"""The manual names all that the product has."""

import re

import pytest

from harness.keeper import cli
from harness.manual import sections, shows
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


def test_each_annotation_and_metric_is_in_the_manual():
    names = [
        "mcm-keeper/" + key for key in re.findall(r'KEEPER_PREFIX "([a-z-]+)"\s*\n', read("handlers/objects/names.h"))
    ]
    names += ["mcm_keeper_" + name for name in re.findall(r'\] =\s+\{"(\w+)",', read("server/base/metrics.c"))]
    assert len(names) > 25
    assert [name for name in names if f"`{name}" not in read("docs/reference.md") + read("docs/formats.md")] == []


PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_each_link_of_a_page_or_an_alert_leads_to_a_file_and_a_heading():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text())]
    alerts = re.findall(r"alert: (\w+)(?s:.*?)runbook_url: (.*)", read("manifests/chart/monitoring/alerts.yaml"))
    assert len(links) > 100 and len(alerts) > 10 and all(url.endswith("#" + name.lower()) for name, url in alerts)
    for page, link in links + [(ROOT / "README.md", url) for _, url in alerts]:
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {link}"


def test_each_file_that_the_guide_for_contributors_names_exists():
    paths = re.findall(r"`((?:handlers|server|tests|docs)/[a-z0-9_./-]+)`", read("CONTRIBUTING.md"))
    assert len(paths) > 15 and [path for path in paths if not (ROOT / path).exists()] == []


def test_each_word_that_the_runbook_looks_for_in_the_log_can_be_there():
    patterns = re.findall(r"grep (?:-E )?'?([A-Z][\w|]+)", read("docs/runbook.md"))
    source = "".join(path.read_text() for path in ROOT.glob("server/**/*.c"))
    words = "|".join(patterns).split("|")
    assert len(words) > 5 and [word for word in words if f'"{word}"' not in source] == []


@pytest.mark.parametrize("page", ["docs/install.md", "docs/runbook.md"])
def test_some_test_runs_each_section_that_has_a_command(page):
    """The alerts' sections are run in a loop."""
    tests = read("tests/e2e/manual/test_runbook.py") + read("tests/pods/test_install_page.py")
    headings = [heading for heading, blocks in sections(page).items() if blocks and not heading.startswith("McmKeeper")]
    assert headings and [heading for heading in headings if f'"{heading}"' not in tests] == []


def test_output_that_differs_from_the_page_is_noticed():
    assert shows("web  Stuck  47m\n...\n", "web Stuck 3h2m\nmore\n")
    assert not shows("web  Stuck  47m\n...\n", "web Frozen 47m\n") and not shows("3 ready\n", "2 ready\n")
    assert not shows("pass\n", "pass\nfail\n")
