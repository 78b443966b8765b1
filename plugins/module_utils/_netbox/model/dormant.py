"""The changes that keep a released record in NetBox: preserved for good, or held until a time. Pure."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from datetime import datetime

from ..._core.kube.kinds import dig
from ..._core.netbox.client import Row
from ..spec import Claim
from . import marks
from .kinds import ADDRESS
from .marks import Mark
from .records import Record


def preserved(record: Record) -> Row:
    """The change that tells a preserved record from a live one."""
    if record.mark is None:
        return {}
    return record.with_mark(replace(record.mark, preserve=True, state=marks.RELEASED))


def held(claim: Claim, record: Record, until: datetime) -> Row:
    """The change that keeps a value out of use. Nothing may reach it by name or interface meanwhile."""
    status = dig(record.row, "status", "value")
    mark = record.mark or Mark(claim.label, claim.installation, claim.part_of)
    mark = replace(mark, preserve=False, state=marks.HELD, until=until, status=None if status == "active" else status)
    unassigned = {"dns_name": "", "interface": None} if record.kind is ADDRESS else {}
    return record.with_mark(mark) | unassigned | {"status": "deprecated"}


def revived(record: Record | None) -> Row:
    """What a claim that comes back must undo, besides the mark."""
    if record and record.mark and record.state == marks.HELD:
        return {"status": record.mark.status or "active"}
    return {}


def set_aside(record: Record, hash_field: str) -> Row:
    """The change that lets a claim take another value, while its held one stays out of use under a hash of its own."""
    key = hashlib.sha1(f"{record.hash} {record.id}".encode(), usedforsecurity=False).hexdigest()
    unkeyed = record.with_mark(replace(record.mark, key=None)) if record.mark else {}
    return unkeyed | {"custom_fields": {hash_field: key}}
