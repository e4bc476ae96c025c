"""Runs the code blocks of a page as its reader would, and compares what they print with what the page shows."""

import contextlib
import os
import re
import textwrap

from .process import ROOT, run, wait_for

BLOCK = re.compile(r"^( *)```(sh|console)\n(.*?)^\1```$", re.M | re.S)
LINE = r"(?:.*[\\|]\n)*.*\n"  # with its continuations
# These change nothing, so they are repeated until the cluster has caught up.
READS = re.compile(r"kubectl (mcm-keeper (status|explain|log|check|history|records -)|get|logs|describe)")
# Times, ages, versions and commits differ from run to run.
VARIABLE = re.compile(r"\d{4}-\d\d-\d\dT[\d:]+Z|\b(\d+[dhms])+\b|(?<=[nr] )\d+\.\d+\.\d+|(?<=commit )[\w-]+")
# What is searched for in a log need not be there.
PRELUDE = 'set -aeuo pipefail; grep() { command grep "$@" || [ $? = 1 ]; }'


def sections(page):
    """For each heading, its blocks. A block is a list of commands, each with the output that is shown or None."""
    parts = re.split(r"^#+ (.*)\n", (ROOT / page).read_text(), flags=re.M)
    return {
        heading: [commands_in(kind, textwrap.dedent(text)) for _, kind, text in BLOCK.findall(body)]
        for heading, body in zip(parts[1::2], parts[2::2], strict=True)
    }


def commands_in(kind, text):
    if kind == "sh":
        return [(command, None) for command in re.findall(LINE, text)]
    return re.findall(rf"^\$ ({LINE})((?:(?!\$ ).*\n)*)", text, re.M)


def shows(shown, printed):
    """In `shown`, "..." stands for anything. The width of columns does not count."""

    def plain(text):
        return " ".join(VARIABLE.sub("X", re.sub(r"x4k9z", "...", text)).split())

    pattern = ".*".join(re.escape(part.strip()) for part in plain(shown).split("..."))
    return re.fullmatch(pattern, plain(printed))


class Reader:
    """One shell. `own` has the reader's own values for the variables that the page sets to an example."""

    def __init__(self, page, directory, env, **own):
        self.sections, self.dir, self.own = sections(page), directory, own
        self.env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | env | {"PWD": directory}

    def type(self, command, shown=None):
        if (assigned := re.match(r"(\w+)=", command)) and assigned[1] in self.own:
            self.env[assigned[1]] = self.own[assigned[1]]
            return
        state = self.dir / "environment"

        def succeeds():
            env = {key: str(value) for key, value in self.env.items()}
            result = run("bash", "-c", f"{PRELUDE}\n{command}\nenv -0 >{state}", cwd=env["PWD"], env=env, check=False)
            print(f"$ {command}{result.stdout}{result.stderr}")
            is_right = result.returncode == 0 and (shown is None or shows(shown, result.stdout))
            return is_right and "No resources found" not in result.stderr

        assert wait_for(succeeds, 90, 1) if READS.match(command) else succeeds(), f"{command}{shown}"
        self.env = dict(entry.split("=", 1) for entry in state.read_text().split("\0")[:-1])

    @contextlib.contextmanager
    def section(self, heading):
        """Gives a function that runs the next block. The blocks that are left at the end are run then."""
        blocks = list(self.sections[heading])

        def step():
            for command, shown in blocks.pop(0):
                self.type(command, shown)

        yield step
        while blocks:
            step()

    def follow(self, *headings):
        for heading in headings:
            with self.section(heading):
                assert self.sections[heading], f"{heading} has no command"
