"""From a record to the options of a claim that keeps it as it is. Pure.

A record does not store the parent that its claim named, but its hash was made from it. So each parent that it could
have is tried, and the hash proves which it was.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations
from typing import Any

from ..._core import addresses
from ..._core.addresses import Index
from ..._core.engine.finds import without_defaults
from ..._core.kube.kinds import dig
from ..._core.task.options import Params
from ..model import content, marks
from ..model.kinds import ADDRESS, PREFIX, RANGE
from ..model.records import GLOBAL, Record
from ..options import OPTIONS
from ..spec import restoration_hash

_MOST_SELECTOR_KEYS = 10


class Parents:
    """NetBox's prefixes and ranges."""

    def __init__(self, records: Collection[Record]) -> None:
        self._ranges = Index((record for record in records if record.kind is RANGE), lambda record: record.span)
        # By size and start. An Index would walk through all of a container for each prefix in it.
        self._prefixes: dict[int, dict[tuple[int, int], list[Record]]] = defaultdict(dict)
        for record in records:
            if record.kind is PREFIX:
                span = record.span
                self._prefixes[span.size].setdefault((span.version, span.first), []).append(record)

    def around(self, record: Record) -> list[Record]:
        """Those of any VRF that a claim could have drawn this record from, the smallest first."""
        span = record.span
        version, first = span.version, span.first
        others = self._ranges.overlapping(span) if record.kind is ADDRESS else []
        for size, prefixes in self._prefixes.items():
            others += prefixes.get((version, first - first % size), ())
        found = [other for other in others if _may_give(other, record)]
        return sorted(found, key=lambda other: (other.span.size, other.id))

    def nearest(self, record: Record) -> Record | None:
        """The smallest prefix around it in its own VRF."""
        prefixes = (other for other in self.around(record) if other.kind is PREFIX)
        return next((other for other in prefixes if other.vrf_id == record.vrf_id), None)


def _may_give(parent: Record, record: Record) -> bool:
    is_as_large = record.kind is PREFIX and parent.span.size == record.span.size
    return not is_as_large and parent.span.first <= record.span.first and record.span.last <= parent.span.last


def hashed_source(record: Record, label: str, parents: Parents) -> Params | None:
    """The parent and the NetBox tenant that the record's hash was made from, if that can be told."""
    namespace, _, name = label.partition("/")
    hashes = {record.hash, record.mark and record.mark.key}
    amount = f"/{addresses.prefix_length(record.span)}" if record.kind is PREFIX else str(record.span.size)
    tenants = dict.fromkeys((dig(record.row, "tenant", "name") or "", "", dig(record.row, "tenant", "slug") or ""))
    for option, value in _sources(record, parents):
        for tenant in tenants:
            given: dict[str, Any] = {"selector": value} if isinstance(value, Mapping) else {"parent": value}
            if restoration_hash(record.kind, namespace, name, tenant=tenant, amount=amount, **given) in hashes:
                return {option: value, "tenant": tenant}
    return None


def _sources(record: Record, parents: Parents) -> Iterator[tuple[str, str | Mapping[str, str]]]:
    around = parents.around(record)
    for parent in around:
        option, text = "parent_prefix" if parent.kind is PREFIX else "parent_range", parent.kind.text(parent.span)
        yield from ((option, spelling) for spelling in dict.fromkeys((text, text.upper())))
    for parent in around if record.kind is PREFIX else ():
        yield from (("parent_prefix_selector", selector) for selector in _selectors(parent))


def _selectors(parent: Record) -> Iterator[dict[str, str]]:
    """Every selector that this parent matches."""
    view = content.view(parent.row)
    facts = {"family": f"IPv{parent.span.version}", "tenant": view["tenant"], "site": view["site"]}
    for name, value in sorted(parent.row["custom_fields"].items()):
        if isinstance(value, (str, int)):
            facts[name] = str(value).lower() if isinstance(value, bool) else str(value)
    pairs = [(key, value) for key, value in facts.items() if value][:_MOST_SELECTOR_KEYS]
    for count in range(1, len(pairs) + 1):
        yield from map(dict, combinations(pairs, count))


def nearest_source(record: Record, parents: Parents) -> Params | None:
    """For a record with no hash to go by. None if no prefix contains it."""
    parent = parents.nearest(record)
    if parent is None:
        return None
    return {"parent_prefix": PREFIX.text(parent.span), "tenant": dig(record.row, "tenant", "name")}


def options_of(record: Record, source: Params, parents: Parents) -> Params:
    has_rival_parent = any(parent.vrf_id is not None for parent in parents.around(record))
    options = {
        **_value(record),
        **source,
        "vrf": record.vrf or (GLOBAL if has_rival_parent else None),
        **_set_by_claim(record),
        "preserve_in_netbox": True if record.mark and record.mark.preserve else None,
    }
    if record.kind is PREFIX:
        options["site"] = content.view(record.row)["site"]
    return without_defaults(OPTIONS[record.kind], options)


def _value(record: Record) -> Params:
    if record.kind is PREFIX:
        return {"prefix": record.row["prefix"]}
    first = record.row[record.kind.value_fields[0]].removesuffix(f"/{addresses.bits(record.span)}")
    return {"address": first} if record.kind is ADDRESS else {"start_address": first, "size": record.span.size}


def _set_by_claim(record: Record) -> Params:
    """The fields that the mark lists. A claim without them would clear these, and leaves all others alone."""
    row, managed = record.row, record.mark.managed if record.mark else ()
    stored: dict[str, Any] = {
        "description": marks.description_text(row.get("description") or ""),
        "comments": marks.comment_text(row.get("comments") or ""),
    }
    if record.kind is ADDRESS:
        stored |= {"dns_name": row.get("dns_name"), "interface": _interface(record)}
    options = {name: value for name, value in stored.items() if name in managed}
    fields = sorted(row["custom_fields"].items())
    options["custom_fields"] = {name: _plain(value) for name, value in fields if f"cf.{name}" in managed}
    options["tags"] = [name.removeprefix("tag.") for name in managed if name.startswith("tag.")]
    return options


def _interface(record: Record) -> Params | None:
    interface = content.view(record.row)["interface"]
    if interface is None:
        return None
    return {"name": interface.name, "virtual_machine" if interface.virtual else "device": interface.host}


def _plain(value: Any) -> Any:
    """A custom field's value, with an object's id in place of all that NetBox tells of it."""
    if isinstance(value, list):
        return [_plain(entry) for entry in value]
    is_object = isinstance(value, dict) and {"id", "url", "display"} <= value.keys()
    return value["id"] if is_object else value
