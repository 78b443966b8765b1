"""Write a plan where ``tenant_plan_out`` says, and pack it as an artifact."""

from __future__ import annotations

import base64
import json
import os
import secrets
import zlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from ..._core.errors import BerthError, InvalidInput
from ..plan import markdown
from . import document
from .model import SavedPlan
from .reading import PACKED
from .reasons import PlanReason

_MARKDOWN = (".md", ".markdown")
_BESIDE_AN_INVENTORY = ("group_vars", "host_vars")


def targets(given: Any, *, inventories: Iterable[str], applied: Path | None) -> list[Path]:
    """The files that ``tenant_plan_out`` names, checked before the run so that none is lost and no time is."""
    names = given.split(",") if isinstance(given, str) else given
    if not (isinstance(names, list) and all(isinstance(name, str) and name.strip() for name in names) and names):
        raise InvalidInput("tenant_plan_out must be a path, or several, such as plan.json,plan.md.")
    inputs = _inventory_paths(inventories)
    paths = []
    for name in map(str.strip, names):
        if not name.isprintable():
            raise InvalidInput("tenant_plan_out has a line break or another character that no path should have.")
        path = Path(os.path.realpath(os.path.expanduser(name)))
        if problem := _why_not(path, inputs, applied):
            raise InvalidInput(f"tenant_plan_out: {name} {problem}")
        paths.append(path)
    return list(dict.fromkeys(paths))


def _inventory_paths(inventories: Iterable[str]) -> list[Path]:
    sources = [Path(source) for source in inventories]
    beside = [source.parent / name for source in sources for name in _BESIDE_AN_INVENTORY]
    return [Path(os.path.realpath(path)) for path in (*sources, *beside)]


def _why_not(path: Path, inventories: Collection[Path], applied: Path | None) -> str | None:
    if applied and path == Path(os.path.realpath(applied)):
        return "is the plan that this run applies. Choose another name."
    if any(map(path.is_relative_to, inventories)):
        return "is a part of the inventory, or would become one. Choose another place."
    if os.path.exists(path) and not os.path.isfile(path):
        return "is not a regular file. Give a file's path, such as plan.json."
    if not os.path.isdir(path.parent):
        return f"cannot be written, as the folder {path.parent} does not exist. Make it first."
    if not os.access(path.parent, os.W_OK):
        return f"cannot be written, as this user may not write in {path.parent}. Choose another place."
    return None


def write(plan: SavedPlan, paths: Sequence[Path]) -> None:
    """Each file is renamed into place once all are complete, so a reader never sees half of one."""
    drafts = {path: path.with_name(f".plan-{secrets.token_hex(8)}.tmp") for path in paths}
    try:
        for path, draft in drafts.items():
            text = markdown.render(plan.shown) if path.suffix.lower() in _MARKDOWN else as_json(plan, indent=1)
            draft.write_text(f"{text.rstrip()}\n", encoding="utf-8", errors="replace")
        for path, draft in drafts.items():
            os.replace(draft, path)
    except OSError as error:
        msg = f"tenant_plan_out: {path} cannot be written: {error.strerror}."
        raise BerthError(PlanReason.PLAN_NOT_WRITTEN, msg) from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def as_json(plan: SavedPlan, indent: int | None = None) -> str:
    """Plain ASCII, so that no editor or transfer changes a character of it."""
    return json.dumps(document.to_data(plan), indent=indent, separators=None if indent else (",", ":"))


def packed(plan: SavedPlan) -> str:
    """Small, and with nothing in it that Ansible could take for a template."""
    return PACKED + base64.b64encode(zlib.compress(as_json(plan).encode())).decode()


def artifacts(plan: SavedPlan) -> dict[str, str]:
    return {"berth_plan": packed(plan), "berth_plan_result": str(plan.shown.verdict)}
