"""The pages of the manual."""

import re

from tests.lab.common import CHECKOUT

_PATTERNS = ("*.md", "docs/**/*.md", "roles/*/README.md", "awx/**/*.md")
PAGES = sorted(str(path.relative_to(CHECKOUT)) for pattern in _PATTERNS for path in CHECKOUT.glob(pattern))


def examples(page):
    """Each code block, with its language."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (CHECKOUT / page).read_text(), re.DOTALL | re.MULTILINE)
