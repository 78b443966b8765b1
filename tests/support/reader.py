"""A reader who follows pages of the manual: saves the inventory, makes the edits and types the commands.

A `yaml` block is the inventory or a playbook, and a `diff` block an edit of the inventory. A `text` block that comes
after an `sh` block shows lines that its last command prints.
"""

import re
import subprocess
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from tests.support.manual import commands, examples

TENANTS = re.compile(r"acme|globex|initech|hooli|umbrella")
# Addresses, ports, ids and times depend on what the lab has done before.
VARYING = re.compile(r"\d+([.-]\d+){3}|(?<=:)\d{5}|(?<=id )\d+|\d+(?= ms)")
# What a page shows of a command that is meant to fail.
FAILURE = re.compile(r"failed \(|^Report: ", re.MULTILINE)


def shape(line):
    """The line without what varies, and without the spaces, which follow the length of names."""
    return re.sub(r"\s", "", VARYING.sub("#", line))


def missing_lines(shown, printed):
    """The lines shown, from the first that was not printed in its turn. `...` stands for any text."""
    wanted, left = [line for line in shown.splitlines() if line.strip()], iter(printed.splitlines())
    for index, line in enumerate(wanted):
        pattern = ".*".join(map(re.escape, shape(line).split("...")))
        if not any(re.fullmatch(pattern, shape(candidate)) for candidate in left):
            return wanted[index:]
    return []


def edited(text, diff):
    before, after = ("".join(line[1:] for line in diff.splitlines(True) if line[0] != other) for other in "+-")
    assert text.count(before) == 1, f"The inventory does not have these lines once:\n{before}\n{text}"
    return text.replace(before, after)


@dataclass
class Reader:
    folder: Path
    env: dict
    suffix: str
    """Is added to each tenant's name, as other tests share the NetBox."""
    instead: dict = field(default_factory=dict)
    """What to type in place of a page's words."""

    def follow(self, page):
        for (language, text), (next_language, shown) in pairwise([*examples(page), ("", "")]):
            if language == "sh":
                self.type(commands(text), shown if next_language == "text" else "")
            elif language == "diff":
                self.save("inventory.yml", edited((self.folder / "inventory.yml").read_text(), self.own(text)))
            elif language == "yaml" and text.startswith("tenants:"):
                self.save("inventory.yml", self.own(text))
            elif language == "yaml":
                self.save("play.yml", self.own(text))
                self.type(["ansible-playbook -i inventory.yml play.yml"], "")

    def own(self, text):
        for word, other in self.instead.items():
            text = text.replace(word, other)
        return TENANTS.sub(lambda name: name[0] + self.suffix, text)

    def save(self, name, text):
        (self.folder / name).write_text(text)

    def run(self, command):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(["bash", "-c", self.own(command)], cwd=self.folder, env=self.env, text=True, **streams)
        return done.returncode, done.stdout.replace(self.suffix, "")

    def type(self, lines, shown):
        for line in lines:
            expected = shown if line is lines[-1] else ""
            code, printed = self.run(line)
            assert bool(code) == bool(FAILURE.search(expected)), f"{line}\n{printed}"
            assert missing_lines(expected, printed) == [], f"{line}\n{printed}"
