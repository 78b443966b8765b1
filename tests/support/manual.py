"""The pages of the manual."""

import re
from importlib import import_module

import yaml

from tests.lab.common import CHECKOUT

_PATTERNS = ("*.md", "docs/**/*.md", "roles/*/README.md", "awx/**/*.md")
PAGES = sorted(str(path.relative_to(CHECKOUT)) for pattern in _PATTERNS for path in CHECKOUT.glob(pattern))
# `make test` is this run, and the demo, the lab and each way to install have their own tests.
_SETS_A_MACHINE_UP = re.compile(r"make |git |pip |ansible-galaxy |python3? -m |\.venv/|\. |eval |export ")
# How the blocks begin that the tests of AWX and of pull requests run.
_RUN_ELSEWHERE = ("awx jobs get", "rm -f plan.json")


def first_example(module):
    """The options in a module's first example. They serve the tests of every module that have no sample of its."""
    text = import_module(f"ansible_collections.berth.infra.plugins.modules.{module}").EXAMPLES
    return yaml.safe_load(text)[0][f"berth.infra.{module}"]


def examples(page):
    """Each code block, with its language."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (CHECKOUT / page).read_text(), re.DOTALL | re.MULTILINE)


def commands(block):
    """The commands of an `sh` block that the test of the manual runs."""
    lines = [] if block.startswith(_RUN_ELSEWHERE) else block.replace("\\\n", "").splitlines()
    return [line for line in lines if line.strip() and not _SETS_A_MACHINE_UP.match(line)]
