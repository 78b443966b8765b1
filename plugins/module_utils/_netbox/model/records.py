"""NetBox's records of every kind in one shape, and the ways to find a claim's."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..._core import addresses
from ..._core.errors import BerthError
from ..._core.home import Home
from ..._core.libraries import optional
from ..._core.netbox.client import QUERY_BYTES, NetBox, Row, batches
from ..._core.netbox.releases import Feature
from ..._core.task.context import Context
from ..reasons import NetBoxReason
from ..spec import Claim
from . import marks
from .kinds import PREFIX, RANGE, RecordKind
from .marks import Mark

with optional():
    from netaddr import IPAddress, IPRange, spanning_cidr

GLOBAL = "global"
FEW_PARENTS = 3  # With more, one read of what lies in them all is better than a request for each.
_FEW = 10  # Up to this many hashes are asked for in full.
_STEM = 5  # More are asked for by their first characters, in one pattern.
_MANY = 3000  # NetBox scans all records for each pattern, so above this it is cheaper to read them all once.
_FIRST_DIGITS = list("0123456789abcdef")
_STEMS = QUERY_BYTES // (_STEM + len("%7C"))


@dataclass(frozen=True, eq=False)
class Record:
    kind: RecordKind
    row: Row
    id: int
    value: IPRange | int | str
    """Its addresses, its number, or the slug of a parent of numbers."""
    hash: str | None
    mark: Mark | None

    @classmethod
    def of(cls, kind: RecordKind, row: Row, hash_field: str) -> Record:
        stored = (row.get("custom_fields") or {}).get(hash_field)
        mark = Mark.find(row.get("comments") or "")
        value = kind.span(row) if kind.is_ip else row[kind.value_fields[0]]
        return cls(kind, row, row["id"], value, str(stored) if stored else None, mark)

    @property
    def span(self) -> IPRange:
        if isinstance(self.value, IPRange):
            return self.value
        raise TypeError(f"A {self.kind.name} covers no addresses.")

    @property
    def _vrf(self) -> Row | None:
        return self.row["vrf"] if self.kind.is_ip else None

    @property
    def vrf_id(self) -> int | None:
        return int(self._vrf["id"]) if self._vrf else None

    @property
    def vrf(self) -> str | None:
        return str(self._vrf["name"]) if self._vrf else None

    @property
    def state(self) -> str:
        return self.mark.state if self.mark else marks.LIVE

    @property
    def unconfirmed(self) -> bool:
        return self.state == marks.UNCONFIRMED

    @property
    def is_dormant(self) -> bool:
        """Whether its claim was released, and the record is only preserved or held."""
        return self.state in (marks.RELEASED, marks.HELD)

    @property
    def is_populated(self) -> bool:
        """Whether this is a range that gives no addresses. Where NetBox has no such mark, a claimed one does not."""
        return self.kind is RANGE and bool(self.row.get("mark_populated", self.hash))

    def is_expired(self, now: datetime) -> bool:
        """A hold whose end cannot be read lasts."""
        until = self.mark.until if self.mark else None
        return self.state == marks.HELD and until is not None and until <= now

    @property
    def home(self) -> Home | None:
        return self.mark.home if self.mark else None

    @property
    def tenant(self) -> str | None:
        """Berth's tenant, not NetBox's."""
        return self.mark.tenant if self.mark else None

    def with_mark(self, mark: Mark) -> Row:
        """The change that gives the record this mark, and keeps what people wrote."""
        return {"comments": marks.comments(marks.comment_text(self.row["comments"]), mark)}

    @property
    def claim(self) -> str | None:
        """The namespace/name that the record says it belongs to."""
        return self.mark.claim if self.mark else marks.claim_in(self.row.get("description") or "")

    @property
    def rank(self) -> tuple[bool, int]:
        """Of the records with one hash, the least holds the claim's value."""
        return self.unconfirmed, self.id

    def is_of(self, installation: str) -> bool:
        return self.mark is not None and self.mark.installation == installation

    def is_keyed_by(self, claim: Claim) -> bool:
        """Whether it carries one of the claim's hashes, in the custom field or in its mark."""
        return self.hash in claim.hashes or bool(self.mark and self.mark.key in claim.hashes)

    def in_vrf(self, vrf: str | None) -> bool:
        """Whether a claim's ``vrf`` (a name, a route distinguisher, "global", or None for any) means this one's."""
        own = self._vrf
        return vrf is None or (vrf in (own["name"], own.get("rd")) if own else vrf.lower() == GLOBAL)

    @property
    def with_id(self) -> str:
        return f"{self} (id {self.id})"

    def __str__(self) -> str:
        if not self.kind.is_ip:
            return f"{self.kind.name} {self.value}"
        return self.kind.text(self.span) + (f" in VRF {self.vrf}" if self.vrf else "")


class UnusableField(BerthError):
    def __init__(self, name: str, kind: RecordKind, *, missing: bool) -> None:
        fault = f"does not exist for {kind.object_type}" if missing else "has its filtering turned off"
        super().__init__(
            NetBoxReason.HASH_FIELD_UNUSABLE, f"NetBox's custom field {name} {fault}. Run berth.infra.setup."
        )
        self.missing = missing


class RecordFinder:
    """Finds records of one kind. NetBox ignores a filter that it does not know, so no answer is taken on trust."""

    def __init__(self, context: Context, kind: RecordKind) -> None:
        self.context, self.kind = context, kind
        self.netbox = context.shared(NetBox)
        self._filter = f"cf_{self.netbox.hash_field}"
        self._knows_patterns = True

    def record(self, row: Row) -> Record:
        return Record.of(self.kind, row, self.netbox.hash_field)

    def where(self, query: Mapping[str, Any], fields: str = "") -> Iterator[Record]:
        """The records that match these filters. Without ``fields`` they have all that a claim needs."""
        return map(self.record, self.netbox.list(self.kind.path, fields or self.kind.fields, query))

    def among(self, name: str, values: Iterable[str], query: Mapping[str, Any], fields: str = "") -> Iterator[Record]:
        """Like ``where``, with any number of values for the filter ``name``."""
        return map(self.record, self.netbox.list_by(self.kind.path, fields or self.kind.fields, name, values, query))

    def within(self, cidrs: Iterable[str], query: Mapping[str, Any], fields: str = "") -> Iterator[Record]:
        """The prefixes inside these, and perhaps others. NetBox's filter takes one, so many are read as one."""
        distinct = list(dict.fromkeys(cidrs))
        if len(distinct) > FEW_PARENTS:
            distinct = _spanning(distinct)
        found = {other.id: other for cidr in distinct for other in self.where({**query, "within": cidr}, fields)}
        return iter(found.values())

    def by_id(self, ids: Iterable[int]) -> dict[int, Record]:
        return {record.id: record for record in self.among("id", map(str, ids), {})}

    def by_hash(self, hashes: Collection[str]) -> list[Record]:
        wanted = set(hashes)
        found = None
        if len(wanted) > _MANY:
            found = list(self.hashed()) or None  # Only asking by hash tells an unusable field from an unused one.
        if found is None and len(wanted) > _FEW and self._knows_patterns:
            found = self._by_stems(wanted)
        if found is None:
            parts = self.context.map(self._by_whole, list(batches(self._filter, sorted(wanted))))
            found = [record for part in parts for record in part]
        return [record for record in found if record.hash in wanted]

    def _by_whole(self, hashes: list[str]) -> list[Record]:
        found = []
        for record in self.where({self._filter: hashes}):
            if not any(wanted.lower() in (record.hash or "").lower() for wanted in hashes):  # A loose filter's match.
                raise UnusableField(self.netbox.hash_field, self.kind, missing=self._lacks_field(record))
            found.append(record)
        return found

    def _by_stems(self, hashes: set[str]) -> list[Record] | None:
        """Nine times as many hashes to a request. None if the field takes no pattern, as a loose one does not."""

        def read(stems: list[str]) -> list[Record]:
            found, asked = [], set(stems)
            for record in self.where({f"{self._filter}__regex": f"^({'|'.join(map(re.escape, stems))})"}):
                if (record.hash or "")[:_STEM] not in asked:
                    self._knows_patterns = False
                    break
                found.append(record)
            return found

        stems = sorted({value[:_STEM] for value in hashes})
        parts = self.context.map(read, [stems[start : start + _STEMS] for start in range(0, len(stems), _STEMS)])
        return [record for part in parts for record in part] if self._knows_patterns else None

    def by_head(self, heads: Iterable[str]) -> list[Record]:
        """The records whose description starts with one of these."""
        return list(self.among("description__isw", heads, {}))

    def hashed(self, query: Mapping[str, Any] | None = None, fields: str = "") -> Iterator[Record]:
        """Every record that carries a hash."""
        for record in self._perhaps_hashed(query or {}, fields):
            if self._lacks_field(record):
                return
            if record.hash:
                yield record

    def _perhaps_hashed(self, query: Mapping[str, Any], fields: str) -> Iterator[Record]:
        """NetBox's version may be unknown until the first answer, so that is asked for as from a current one."""
        if not self.netbox.lacks(Feature.EMPTY_FILTER):
            for record in self.where({**query, f"{self._filter}__empty": "false"}, fields):
                if self.netbox.lacks(Feature.EMPTY_FILTER):
                    break
                yield record
        if self.netbox.lacks(Feature.EMPTY_FILTER):
            yield from self.where(query or {f"{self._filter}__isw": _FIRST_DIGITS}, fields)

    def hashed_within(self, cidrs: Iterable[str]) -> list[Record]:
        """The records with a hash inside these prefixes, in any VRF."""
        fields = f"{self.kind.brief_fields},description"
        if self.kind is PREFIX:  # NetBox's "within" takes one prefix only, so one list of all claims is cheaper.
            cidrs = list(cidrs)
            return list(self.hashed({"within": cidrs[0]} if len(cidrs) == 1 else {}, fields))
        return [record for batch in batches("parent", cidrs) for record in self.hashed({"parent": batch}, fields)]

    def _lacks_field(self, record: Record) -> bool:
        return self.netbox.hash_field not in record.row["custom_fields"]


def _spanning(cidrs: Iterable[str]) -> list[str]:
    """For each family, the smallest prefix around all of these."""
    by_version: dict[int, list[IPAddress]] = defaultdict(list)
    for span in map(addresses.of_prefix, cidrs):
        by_version[span.version] += [span[0], span[-1]]
    return [str(spanning_cidr(ends)) for ends in by_version.values()]


def losers(records: Iterable[Record]) -> set[int]:
    """The ids of those that lost a race to another record with their hash, and were never reported."""
    seen, lost = set(), set()
    for record in sorted(records, key=lambda record: record.rank):
        if (record.hash, record.vrf_id) in seen:
            lost.add(record.id)
        seen.add((record.hash, record.vrf_id))
    return lost
