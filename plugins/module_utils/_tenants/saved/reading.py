"""Read ``tenant_plan``: a file's path, or the plan itself as a mapping, as JSON or as an artifact."""

from __future__ import annotations

import base64
import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..._core.errors import InvalidInput
from ..._core.limits import MIB
from . import document
from .model import SavedPlan
from .reasons import refused

PACKED = "berth-plan:"
"""An artifact starts with this. The rest is the JSON, compressed and in base64."""
_MAX_BYTES = 256 * MIB
_LONGEST_PATH = 1024
_BOM = "\ufeff"
_MARKDOWN = "is the Markdown form of a plan, which is only for reading. Give the JSON, as in tenant_plan_out=plan.json."
_EDITED = "has been edited since it was saved. Edit the inventory or use --limit instead, and make a new plan."
_CUT_OFF = "is cut off. Copy it again, or make a new plan."


def is_plan_itself(given: Any) -> bool:
    """Whether this is the plan, and not its path or a template for either."""
    if not isinstance(given, str):
        return isinstance(given, Mapping)
    start = given[:200].lstrip(f"{_BOM} \t\r\n")
    return start.startswith(PACKED) or (start.startswith("{") and not start.startswith(("{{", "{%", "{#")))


def path_in(given: Any) -> Path | None:
    """The file that ``tenant_plan`` names, if it names one."""
    if is_plan_itself(given) or not isinstance(given, str):
        return None
    name = given.strip()
    if not name or len(name) > _LONGEST_PATH or not name.isprintable():
        return None
    return Path(os.path.expanduser(name))


def load(given: Any) -> SavedPlan:
    """Raises ``PlanRefused`` with the cause. A blank value is refused too: a slip must not apply everything."""
    path = path_in(given)
    source = f"tenant_plan: {path}" if path else "tenant_plan"
    try:
        data = _parsed(_read(path)) if path else _given_data(given)
        plan = document.from_data(data)
    except (_Unreadable, document.OtherFormat) as error:
        raise refused(f"{source} {error.msg}") from None
    except InvalidInput as error:
        raise refused(f"{source} is damaged: {error.msg} Copy it again, or make a new plan.") from None
    if document.is_edited(data):
        raise refused(f"{source} {_EDITED}")
    if not plan.is_preview:
        raise refused(f"{source} is the record of a real run, and not a plan. Make one with --check.")
    return plan


class _Unreadable(InvalidInput):
    """Its message goes on from the name of the source."""


def _given_data(given: Any) -> Any:
    if isinstance(given, Mapping):
        return given
    if given is None or given == "" or (isinstance(given, str) and given.isspace()):
        raise _Unreadable("is empty. Give a plan, or unset the variable to run without one.")
    if not isinstance(given, str):
        raise _Unreadable("must be the path of a plan, or the plan itself.")
    return _parsed(given)


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        hint = "" if path.is_absolute() else f" The path starts from {Path.cwd()}."
        raise _Unreadable(f"cannot be read: {error.strerror}.{hint}") from None
    return _decoded(data)


def _decoded(data: bytes) -> str:
    if len(data) > _MAX_BYTES:
        raise _Unreadable(f"is larger than {_MAX_BYTES // MIB} MiB. Plan the fleet in parts, with --limit.")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise _Unreadable("is not UTF-8 text, or is cut off. Copy it again, or make a new plan.") from None


def _parsed(text: str) -> Any:
    text = text.lstrip(_BOM).rstrip()
    if text.lstrip().startswith(PACKED):
        text = _decoded(_unpacked(text.lstrip().removeprefix(PACKED)))
    if not text:
        raise _Unreadable("is empty. Make a new plan.")
    if text.lstrip().startswith(("#", "<!--", "**")):
        raise _Unreadable(_MARKDOWN)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.pos >= len(text) or (text.startswith("{") and not text.endswith("}")):
            raise _Unreadable(_CUT_OFF) from None
        place = f"line {error.lineno}, column {error.colno}"
        raise _Unreadable(f"is not JSON ({place}: {error.msg}). Give what tenant_plan_out wrote.") from None
    except (RecursionError, ValueError):
        raise _Unreadable("is nested too deeply, or has an overlong number. Make a new plan.") from None


def _unpacked(text: str) -> bytes:
    unpacker = zlib.decompressobj()
    try:
        data = unpacker.decompress(base64.b64decode(text), _MAX_BYTES + 1)
    except (ValueError, zlib.error):
        raise _Unreadable("is cut off or damaged. Copy it again, or make a new plan.") from None
    if not (unpacker.eof or unpacker.unconsumed_tail):
        raise _Unreadable(_CUT_OFF)
    return data
