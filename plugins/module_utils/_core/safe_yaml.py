"""Parse YAML that a tenant may have written."""

from __future__ import annotations

from functools import cache
from typing import Any

from .errors import InvalidInput
from .libraries import optional, require
from .limits import Extent, check_value

with optional():
    import yaml

_LONGEST_NUMBER = 20  # Characters. Longer ones stay text, as building and hashing them can take minutes.


def parse_yaml(text: str, field: str) -> Any:
    """Parse YAML or JSON within the limits. The parser's own message is dropped, because it quotes the text."""
    require("yaml")
    check_value(text, field)
    try:
        _measure(text, field)
        parsed = yaml.load(text, Loader=_loader())
    except InvalidInput:
        raise
    except Exception as error:  # PyYAML's constructors also raise KeyError, IndexError and more.
        mark = getattr(error, "problem_mark", None)
        line = f" (line {mark.line + 1})" if mark else ""
        hint = " Inside [ ] or { }, put each ${...} in quotes." if "${" in text else ""
        raise InvalidInput(f"{field} is not valid YAML{line}.{hint}") from None
    check_value(parsed, field)
    return parsed


@cache
def _loader() -> Any:
    def number(loader: Any, node: Any) -> Any:
        text = loader.construct_scalar(node)
        return text if len(text) > _LONGEST_NUMBER else loader.construct_yaml_int(node)

    loader: Any = type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    loader.add_constructor("tag:yaml.org,2002:int", number)
    return loader


def _measure(text: str, field: str) -> None:
    """Count from the parser's events, before anything is built: deep nesting crashes libyaml, and ``<<`` copies."""
    extent = Extent(field)
    opened: list[tuple[str | None, int]] = []  # The anchor of each open collection, and the count at its start.
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, Loader=_loader()):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, extent.values))
            extent.add(depth=len(opened), values=1)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = extent.values - before
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise InvalidInput(f"{field} contains itself through a YAML alias. Write the value out.")
            extent.add(depth=len(opened), values=sizes.get(event.anchor, 1))
        elif isinstance(event, yaml.ScalarEvent):
            extent.add(depth=len(opened), values=1)
