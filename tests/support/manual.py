"""The pages of the manual."""

import re
from importlib import import_module

import yaml

from tests.lab.common import CHECKOUT

_PATTERNS = ("*.md", "docs/**/*.md", "roles/*/README.md", "awx/**/*.md")
PAGES = sorted(str(path.relative_to(CHECKOUT)) for pattern in _PATTERNS for path in CHECKOUT.glob(pattern))


def first_example(module):
    """The options in a module's first example. They serve the tests of every module that have no sample of its."""
    text = import_module(f"ansible_collections.berth.infra.plugins.modules.{module}").EXAMPLES
    return yaml.safe_load(text)[0][f"berth.infra.{module}"]


def examples(page):
    """Each code block, with its language."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (CHECKOUT / page).read_text(), re.DOTALL | re.MULTILINE)
