"""Read NetBox's 400 answers. This is the only place that matches its English, which the client asks for.

NetBox names the entry and the field at fault, but gives no code. A place that was taken a moment ago and a malformed
one are both errors of the same field, and only the text tells them apart.
"""

from __future__ import annotations

import re
from typing import Any

from ..._core.errors import BerthError
from ..._core.kube.kinds import dig
from ..._core.netbox.answers import Refused

_WHOLE_RECORD = ("__all__", "non_field_errors")
_PLACE = ("address", "prefix", *_WHOLE_RECORD)
_PLACE_TAKEN = re.compile("inside range|overlap|Duplicate (IP address|prefix)")
_UNKNOWN_FIELD = re.compile("does not exist|Unknown field")


def by_entry(error: BerthError, count: int) -> dict[int, Any]:
    """The errors of each entry that NetBox objects to, by its position in a list of ``count``."""
    if not isinstance(error, Refused) or error.status != 400:
        return {}
    if found := _by_position(error.body, count):
        return found
    return {0: error.body} if count == 1 else {}


def _by_position(body: Any, count: int) -> dict[int, Any]:
    """NetBox answers with a list as long as the request's, or with entries that each give their index."""
    if isinstance(body, list) and len(body) == count:
        return {index: errors for index, errors in enumerate(body) if errors}
    entries = body.get("errors") if isinstance(body, dict) else None
    if isinstance(entries, list):
        return {entry["index"]: entry.get("errors") for entry in entries if dig(entry, "index") in range(count)}
    return {}


def is_place_taken(errors: Any) -> bool:
    """Whether one entry's errors say that another record is in its place."""
    return any(_PLACE_TAKEN.search(text) for text in _texts(errors, _PLACE))


def lacks_custom_field(errors: Any, name: str) -> bool:
    """Whether one entry's errors say that NetBox has no such custom field."""
    custom = errors.get("custom_fields") if isinstance(errors, dict) else None
    if isinstance(custom, dict):  # Only unknown fields are listed by name.
        return name in custom
    texts = _texts(errors, ("custom_fields", *_WHOLE_RECORD))  # Earlier releases name them in a sentence.
    return any(name in text and _UNKNOWN_FIELD.search(text) for text in texts)


def _texts(errors: Any, fields: tuple[str, ...]) -> list[str]:
    if not isinstance(errors, dict):
        return [str(errors)]
    return [str(errors[field]) for field in fields if field in errors]
