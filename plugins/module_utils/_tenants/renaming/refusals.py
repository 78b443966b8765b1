"""Refuse what would undo a rename, or act on half of one. These rules hold with or without the variables. Pure."""

from __future__ import annotations

from collections.abc import Iterable

from ..._core.errors import BerthError
from ..reasons import TenantReason
from ..tenant import Tenant
from .notes import Note


def unfinished(note: Note) -> BerthError:
    msg = (
        f"The rename of {note.renaming} to {note.tenant}, in the namespace {note.namespace}, was cut off. "
        f"First finish it: run onboard for {note.tenant} with tenant_previous_name: {note.renaming}."
    )
    return BerthError(TenantReason.RENAME_UNFINISHED, msg)


def check_finished(name: str, notes: Iterable[Note]) -> None:
    """Raise if a rename from or to this name is under way. Each name then leads to only a part of the tenant."""
    for note in notes:
        if note.renaming and name in (note.tenant, note.renaming):
            raise unfinished(note)


def would_lose(tenant: Tenant, note: Note) -> bool:
    """Whether the inventory no longer says what the objects are named after. Giving the host's own name is meant."""
    return note.named_after != tenant.named_after and tenant.given_named_after != tenant.name


def lost_name(tenant: Tenant, note: Note) -> BerthError:
    msg = (
        f"The tenant's objects are named after {note.named_after}, and would be made again as {tenant.named_after}. "
        f"Set tenant_named_after: {note.named_after}."
    )
    return BerthError(TenantReason.NAME_CHANGED, msg)


def name_in_use(tenant: Tenant, note: Note) -> BerthError:
    msg = (
        f"The tenant {note.tenant} has the objects that are named after {note.named_after}, in the namespace "
        f"{note.namespace}. If it was renamed from {tenant.name}, update this inventory. If this is a new tenant, "
        f"give it other names, such as with tenant_named_after: {tenant.name}-2."
    )
    return BerthError(TenantReason.NAME_IN_USE, msg)
