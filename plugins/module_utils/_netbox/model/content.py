"""The fields that a claim's record should have, and what a claim reports. Pure.

Other objects are still given by name here, so a record that is right costs no look-up.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..._core import addresses
from ..._core.kube.kinds import dig
from ..._core.kube.marks import served_by
from ..._core.netbox.client import Row
from ..spec import Claim, Content, Interface
from . import dormant, marks
from .custom import Value
from .kinds import ADDRESS, PREFIX, RANGE, NumberKind, RecordKind
from .marks import Mark
from .records import Record

_CLEARED = {"description": "", "comments": "", "dns_name": "", "interface": None}
HOST_MASK = "mask"
"""In a mark's fields: the address is to have a host's mask, which a NetBox before 4.5.1 does not give when it picks."""


def _interface(row: Row) -> Interface | None:
    assigned = row.get("assigned_object") or {}
    host = assigned.get("device") or assigned.get("virtual_machine")
    return Interface(assigned["name"], host["name"], "device" not in assigned) if host else None


def view(row: Row) -> Row:
    """A row in the terms of ``wanted``."""
    return row | {
        "tenant": dig(row, "tenant", "name"),
        "site": dig(row, "scope", "name") if row.get("scope_type") == "dcim.site" else None,
        "interface": _interface(row),
        "tags": [tag["name"] for tag in row.get("tags", ())],
    }


def has_tenant(row: Row, tenant: str, *, is_created: bool) -> bool:
    """Whether the record has the NetBox tenant of this name or slug. One that Berth would create is never a slug."""
    is_slug = not is_created and tenant == dig(row, "tenant", "slug")
    return bool(is_slug or tenant == dig(row, "tenant", "name"))


def _as_spelt(claim: Claim, content: Content, row: Row) -> Row:
    """The view, with the tenant and the site as slugs where the claim has given those."""
    current = view(row)
    if content.tenant and has_tenant(row, content.tenant, is_created=claim.create_tenant):
        current["tenant"] = content.tenant
    if current["site"] and content.site == dig(row, "scope", "slug"):
        current["site"] = content.site
    return current


def _managed(content: Content) -> tuple[str, ...]:
    """The fields that the claim sets, as its mark lists them."""
    plain = [name for name in _CLEARED if getattr(content, name)]
    custom = [f"cf.{name}" for name, value in content.custom_fields.items() if value is not None]
    tags = [f"tag.{tag}" for tag in content.tags]
    return (*plain, *sorted(custom), *sorted(tags))


def _tags(content: Content, row: Row, dropped: set[str]) -> list[str | int] | None:
    """None if they are right. Tags that stay are given by id, as the token may not be allowed to look them up."""
    stored = {tag["id"]: {tag["name"], tag["slug"]} for tag in row.get("tags", ())}
    gone = {name.removeprefix("tag.") for name in dropped if name.startswith("tag.")}

    def stays(spellings: set[str]) -> bool:
        return not spellings.isdisjoint(content.tags) or spellings.isdisjoint(gone)

    kept = [number for number, spellings in stored.items() if stays(spellings)]
    present = set().union(*stored.values())
    new = [tag for tag in content.tags if tag not in present]
    if not new and len(kept) == len(stored):
        return None
    return [*kept, *new]


def _custom_fields(custom: Mapping[str, Value], row: Row, dropped: set[str]) -> Row:
    stored = row.get("custom_fields", {})
    cleared = {name: None for name, value in stored.items() if f"cf.{name}" in dropped and value is not None}
    return cleared | {name: value.value for name, value in custom.items() if not value.matches(stored.get(name))}


def _description(claim: Claim, text: str | None, stored: str) -> Row:
    """Without a ``text`` the stored one stays, behind the claim's name."""
    if text is None:
        if stored.startswith(marks.head(claim.label)):
            return {}
        text = marks.description_text(stored)
    elif marks.says(stored, claim.label, text):
        return {}
    description = marks.description(claim.label, text)
    return {} if description == stored else {"description": description}


def parent_of(claim: Claim, mark: Mark | None) -> str | None:
    """Where a value came from: the prefix that the claim names, or else the one in the mark."""
    if claim.source and claim.source.span and claim.source.kind is PREFIX:
        return str(claim.source)
    return mark.parent if mark else None


def is_from_range(claim: Claim) -> bool:
    return claim.source is not None and claim.source.kind is RANGE


def _length(prefix: str | None) -> int | None:
    return int(prefix.rpartition("/")[2]) if prefix else None


def _mask(claim: Claim, content: Content, record: Record | None, mark: Mark) -> Row:
    mask = "host" if HOST_MASK in mark.managed else content.mask
    if record is None or mask is None:
        return {}
    length = addresses.bits(record.span) if mask == "host" else _length(parent_of(claim, mark))
    return {"address": f"{record.span[0]}/{length}"} if length else {}


def _with_home(mark: Mark, claim: Claim, record: Record | None) -> Mark:
    """Add the home and protection. A tenant's live record keeps them: only evidence from a cluster changes those."""
    old = record.mark if record else None
    same_tenant = old is not None and (old.installation, old.tenant) == (mark.installation, mark.tenant)
    comes_back = record is not None and record.is_dormant
    if old and same_tenant:
        mark = replace(mark, named_after=old.named_after, renaming=old.renaming)
    if (tenancy := claim.tenancy) and (comes_back or not same_tenant):
        named_after = tenancy.named_after or mark.named_after
        return replace(mark, home=tenancy.home, protected=tenancy.protected, named_after=named_after)
    if old and same_tenant:
        return replace(mark, home=old.home, protected=old.protected)
    return mark


def _mark(claim: Claim, record: Record | None, parent: str | None, state: str, *, picks_mask: bool) -> Mark:
    """The mark that the claim's record should have."""
    old = record.mark if record else None
    tenant, key = claim.part_of, None
    if not tenant and old and old.claim in [alias.label for alias in claim.aliases]:
        tenant = old.tenant
    if record and _keeps_hash(claim, record) and record.hash != claim.hashes[0]:
        key = claim.hashes[0]
    if parent_of(claim, None):  # The options name it.
        parent = None
    elif old and not parent:
        parent = old.parent
    content = claim.content or Content()
    managed = _managed(content)
    if content.mask is None and _owes_host_mask(claim, record, picks_mask=picks_mask):
        managed = (*managed, HOST_MASK)
    mark = Mark(claim.label, claim.installation, tenant, bool(claim.preserve), state, key, parent, managed)
    return _with_home(_with_served_by(mark, claim, record), claim, record)


def _owes_host_mask(claim: Claim, record: Record | None, *, picks_mask: bool) -> bool:
    """It is noted on the new record, so that the next run corrects the mask if this one is killed."""
    if record:
        return bool(record.mark and HOST_MASK in record.mark.managed)
    return claim.kind is ADDRESS and claim.value is None and not (picks_mask or is_from_range(claim))


def _with_served_by(mark: Mark, claim: Claim, record: Record | None) -> Mark:
    """Add the role's mark. A record that was released, or that changes its owner, starts without one."""
    old = record.mark if record and not record.is_dormant else None
    same_tenant = old is not None and (old.installation, old.tenant) == (mark.installation, mark.tenant)
    stored = old.served_by if old and same_tenant else None
    return replace(mark, served_by=served_by.after_serving(stored, by_role=claim.by_role))


def _keeps_hash(claim: Claim, record: Record | None) -> bool:
    """netbox-operator may still look for a record by the hash of another spelling, so that stays."""
    if record is None or record.hash is None:
        return False
    return record.is_keyed_by(claim) and record.hash not in claim.former_hashes


def wanted(
    claim: Claim,
    record: Record | None,
    custom: Mapping[str, Value],
    hash_field: str,
    *,
    parent: str | None = None,
    state: str = marks.LIVE,
    picks_mask: bool = True,
) -> Row:
    """The fields to write: all for a new record, otherwise those that differ.

    ``picks_mask`` says whether NetBox gives an address that it picks the mask that is asked for.
    """
    content = claim.content or Content()
    row, old = (record.row, record.mark) if record else ({}, None)
    mark = _mark(claim, record, parent, state, picks_mask=picks_mask)
    dropped = set(old.managed if old else ()) - set(mark.managed)
    given: Row = {name: empty for name, empty in _CLEARED.items() if name in dropped}
    given |= {name: value for name in (*_CLEARED, "tenant", "site") if (value := getattr(content, name)) is not None}
    description, text = given.pop("description", None), given.pop("comments", None)
    given |= _mask(claim, content, record, mark)
    if claim.kind is RANGE and (record is None or "mark_populated" in row):  # NetBox before 4.3 has no such mark.
        given["mark_populated"] = True

    current = _as_spelt(claim, content, row)
    body: Row = {name: value for name, value in given.items() if current.get(name) != value}
    body |= _description(claim, description, row.get("description", "")) | dormant.revived(record)
    if (tags := _tags(content, row, dropped)) is not None:
        body["tags"] = tags
    fields = _custom_fields(custom, row, dropped)
    if not _keeps_hash(claim, record):
        fields[hash_field] = claim.hashes[0]
    if fields:
        body["custom_fields"] = fields
    return body | _comments(row.get("comments", ""), text, mark, alone=not body)


def _comments(stored: str, text: str | None, mark: Mark, *, alone: bool) -> Row:
    """The change to the comments and the mark, if any. ``alone`` says that nothing else is to be written.

    netbox-operator would wipe the mark off a record that it still serves, so that gets one only for a reason.
    """
    written = marks.comment_text(stored)
    needless = alone and marks.signed_by_operator(stored) and not (mark.tenant or mark.preserve)
    old = Mark.find(stored)
    if text in (None, written) and (old == mark or (old is None and needless)):
        return {}
    return {"comments": marks.comments(written if text is None else text, mark)}


def values(kind: RecordKind, row: Row, parent: str | None) -> dict[str, Any]:
    """What is reported of a record, or of the place that check mode would pick."""
    if isinstance(kind, NumberKind):
        return {name: row.get(name) for name in ("id", *kind.value_fields)} | {kind.parent_option: parent}
    known = {"id": row.get("id"), "vrf": dig(row, "vrf", "name"), **{name: row[name] for name in kind.value_fields}}
    if kind is PREFIX:
        return known | {"parent_prefix": parent}
    ips = [row[name].partition("/")[0] for name in kind.value_fields]
    known["prefix_length"] = _length(parent or row[kind.value_fields[0]])
    if kind is ADDRESS:
        return known | {"ip": ips[0]}
    return known | {"start_ip": ips[0], "end_ip": ips[1], "size": kind.span(row).size}
