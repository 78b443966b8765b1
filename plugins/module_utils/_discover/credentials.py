"""Keep credentials out of the inventory. No Secret's data is ever an option, but people put some into annotations."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .._core.task.options import Params
from .._core.task.redaction import Secrets

_NAME = re.compile(r"(password|passwd|passphrase|token|api[-_]?key|private[-_]?key|secret[-_]?key)$", re.IGNORECASE)
_TEXT = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY"
    r"|://[^/\s:@]{0,200}:[^/\s@]{1,200}@"
    r"|eyJ[\w-]{10,2000}\.eyJ"  # A JSON web token.
    r"|(?i:\b(?:bearer|basic) [\w+/.=-]{16}|(?:password|passwd|token|api[-_]?key)\s?[:=]\s?\S)"
)
_FREE_FORM = ("annotations", "custom_fields", "values")


def withheld(options: Params, secrets: Secrets) -> tuple[dict[str, Any], list[str]]:
    """The options without what looks like a credential, and where each of those stood."""
    kept, paths = dict(options), []
    for name, value in options.items():
        if name in _FREE_FORM:
            keys = [key for key, entry in value.items() if (entry and _NAME.search(key)) or _holds_one(entry, secrets)]
            kept[name] = {key: entry for key, entry in value.items() if key not in keys}
            paths += [f"{name}.{key}" for key in keys]
        elif _holds_one(value, secrets):
            del kept[name]
            paths.append(name)
    return kept, paths


def _holds_one(value: Any, secrets: Secrets) -> bool:
    if isinstance(value, Mapping):
        return any(_holds_one(entry, secrets) for entry in value.values())
    if isinstance(value, list):
        return any(_holds_one(entry, secrets) for entry in value)
    return isinstance(value, str) and bool(_TEXT.search(value) or secrets.occur_in(value))
