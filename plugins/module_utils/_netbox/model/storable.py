"""Refuse values that NetBox cannot store, before they share a request with other claims' values."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from urllib.parse import quote_plus

from ..._core.errors import InvalidInput
from ..spec import Claim, Interface

LONGEST_NAME = 100  # Of a tenant, site, tag, VRF, device or interface.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # PostgreSQL takes no NUL, and UTF-8 no lone surrogate.
_LONGEST_SEARCH = 3200  # gunicorn refuses a request line above 4,094 bytes.


def is_name(text: str) -> bool:
    """Whether any object in NetBox can have this name."""
    return len(text) <= LONGEST_NAME and not _UNSTORABLE.search(text)


def shown(text: str) -> str:
    """A name as a message may quote it."""
    return text if is_name(text) else ascii(text[:LONGEST_NAME])


def check(value: object, field: str) -> None:
    """Raise ``InvalidInput`` for a part of the value that JSON cannot carry or PostgreSQL cannot hold."""
    if isinstance(value, str) and (found := _UNSTORABLE.search(value)):
        raise InvalidInput(f"{field} holds the character {found[0]!a}, which NetBox cannot store. Remove it.")
    if isinstance(value, float) and not math.isfinite(value):
        raise InvalidInput(f"{field} holds {value}, which NetBox cannot store. Give a finite number.")
    if isinstance(value, Mapping):
        for key, entry in value.items():
            check(key, field)
            check(entry, f"{field}.{shown(str(key))}")
    if isinstance(value, (list, tuple)):
        for entry in value:
            check(entry, field)


def check_content(claim: Claim) -> None:
    if claim.content is None:
        return
    for field, value in vars(claim.content).items():
        if value:
            check(vars(value) if isinstance(value, Interface) else value, field)


def check_tenant_name(name: str) -> None:
    if len(name) > LONGEST_NAME:
        raise InvalidInput(f"tenant has {len(name)} characters; a NetBox tenant's name may have {LONGEST_NAME}.")


def check_selector(selector: Mapping[str, str]) -> None:
    check(selector, "parent_prefix_selector")
    for key, value in selector.items():
        if len(quote_plus(value)) > _LONGEST_SEARCH:
            raise InvalidInput(f"parent_prefix_selector.{shown(key)} is too long to search for. Shorten it.")
