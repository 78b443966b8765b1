"""Write the inventory as YAML in which every text from a server stays text. Pure.

PyYAML writes no comments, so it writes each tenant by itself, and the comments go in between.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from .._core.libraries import optional, require
from .variables import Host

with optional():
    import yaml

_HEAD = (
    "Written by berth.infra.discover. Every value is pinned to what the servers held.",
    "Read the comments, then preview: ansible-playbook berth.infra.onboard -i FILE --check -e tenant_adopt=true",
)
_JINJA = re.compile(r"\{[{%#]|^#jinja2:")
# YAML 1.2 reads these as numbers or booleans, and PyYAML would not quote them.
_AMBIGUOUS = re.compile(r"[yYnN]|[-+]?(0o[0-7]+|[0-9]*\.?[0-9]+\.?([eE][-+]?[0-9]+)?)")
_TEXT = "tag:yaml.org,2002:str"
_WIDTH = 120
_NO_FOLDING = 2**30
_LONGEST_COMMENT = 1000


class _Template(str):
    """Text that Ansible would take for Jinja."""

    __slots__ = ()


@cache
def _dumper() -> Any:
    def text(dumper: Any, value: str) -> Any:
        is_plain = value.isprintable() and not _AMBIGUOUS.fullmatch(value)
        return dumper.represent_scalar(_TEXT, value, style=None if is_plain else '"')

    def template(dumper: Any, value: str) -> Any:
        return dumper.represent_scalar("!unsafe", str(value), style='"')

    dumper: Any = type("Dumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {})
    dumper.add_representer(str, text)
    dumper.add_representer(_Template, template)
    return dumper


def _inert(value: Any) -> Any:
    """A copy in which nothing is a reference or a template. Keys are neither."""
    if isinstance(value, Mapping):
        return {key: _inert(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_inert(entry) for entry in value]
    if not isinstance(value, str):
        return value
    text = value.replace("${", "$${")
    return _Template(text) if _JINJA.search(text) else text


def _yaml(value: Mapping[str, Any], indent: int, *, compact: bool = True) -> list[str]:
    style = None if compact else False
    text = yaml.dump(
        value, Dumper=_dumper(), sort_keys=False, default_flow_style=style, allow_unicode=True, width=_NO_FOLDING
    )
    return [" " * indent + line for line in text.rstrip("\n").split("\n")]


def _comments(comments: Iterable[str], indent: int) -> list[str]:
    """A line break in a server's text would end the comment, so nothing unprintable stays."""
    start, lines = " " * indent + "# ", []
    for comment in comments:
        printable = "".join(each if each.isprintable() else " " for each in comment[:_LONGEST_COMMENT])
        lines += textwrap.wrap(
            printable,
            _WIDTH,
            initial_indent=start,
            subsequent_indent=f"{start}  ",
            break_on_hyphens=False,
            break_long_words=False,
        )
    return lines


def render(hosts: Sequence[Host], shared: Mapping[str, Any], gaps: Sequence[str], comments: Sequence[str]) -> str:
    """``gaps`` say what was not read, and ``comments`` are about what belongs to no tenant."""
    require("yaml")
    lines = ["---", *_comments(_HEAD, 0)]
    if gaps:
        lines += ["#", *_comments(("INCOMPLETE:", *gaps), 0)]
    lines.append("tenants:")
    if shared:
        lines += _yaml({"vars": _inert(shared)}, 2)
    lines.append("  hosts:" if hosts else "  hosts: {}")
    for number, host in enumerate(hosts):
        has_sections = any(isinstance(value, dict) for value in host.variables.values())
        lines += [""] if number else []
        lines += _comments(host.comments, 4)
        lines += _yaml({host.name: _inert(host.variables)}, 4, compact=has_sections)
    if comments:
        lines += ["", *_comments(("Of no tenant above:", *comments), 0)]
    return "\n".join(lines) + "\n"
