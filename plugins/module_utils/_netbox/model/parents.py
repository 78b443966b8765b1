"""Find the parents that claims draw from, and the room that is left in them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..._core import addresses
from ..._core.addresses import Index
from ..._core.errors import BerthError
from ..._core.kube.kinds import dig
from ..._core.libraries import optional
from ..._core.netbox.client import NetBox
from ..._core.task.context import Context
from ..reasons import NetBoxReason
from ..spec import Claim, Source
from . import storable
from .forecast import forecast_of
from .kinds import PREFIX, RANGE, NumberKind, RecordKind
from .lookups import NO_ID_YET, Lookup, Resolver
from .records import GLOBAL, Record, RecordFinder, losers

with optional():
    from netaddr import IPNetwork, IPRange

PREFIX_FIELDS = "id,prefix,vrf,status,is_pool,children,mark_utilized"
RANGE_MARKS = "mark_populated,mark_utilized"


class ParentMissing(BerthError):
    """In check mode this is no failure: an earlier task might have made the parent."""

    def __init__(self, msg: str) -> None:
        super().__init__(NetBoxReason.PARENT_NOT_FOUND, msg)


def network_of(parent: Record) -> str:
    """The parent prefix, or the network that a parent range's mask gives."""
    return str(parent.row["prefix"] if parent.kind is PREFIX else IPNetwork(parent.row["start_address"]).cidr)


def usable(parent: Record) -> IPRange:
    """The addresses that NetBox hands out from a parent."""
    span = parent.span
    if parent.kind is RANGE or parent.row["is_pool"] or span.size <= 2:
        return span
    has_broadcast = span.version == 4
    return IPRange(span[1], span[-2] if has_broadcast else span[-1])


def vrf_filter(vrf_id: int | None) -> dict[str, Any]:
    return {"vrf_id": vrf_id or "null"}


def scope(parent: Record) -> dict[str, Any]:
    """The filter for what takes up a parent's room. A container in the global table spans all VRFs."""
    spans_all = parent.vrf_id is None and parent.kind is PREFIX and parent.row["status"]["value"] == "container"
    return {} if spans_all else vrf_filter(parent.vrf_id)


def ranges_in(context: Context, version: int, vrf_id: int | None) -> list[Record]:
    """All of a VRF's ranges, since NetBox has no filter that finds those reaching across a prefix's edge."""
    query = {"family": version, **vrf_filter(vrf_id)}
    return list(RecordFinder(context, RANGE).where(query, f"{RANGE.brief_fields},{RANGE_MARKS}"))


def inside(kind: RecordKind, parent: Record) -> dict[str, Any]:
    """The filter for the records of this kind that take up a parent's room."""
    if isinstance(kind, NumberKind):
        return kind.within(parent.id)
    return {"within" if kind is PREFIX else "parent": network_of(parent)} | scope(parent)


def is_unsettled(finder: RecordFinder, parent: Record) -> bool:
    """Whether some of a parent's room is held by records that a run under way may still take back."""
    records = list(finder.hashed(inside(finder.kind, parent), finder.kind.brief_fields))
    return bool(losers(records)) or any(record.unconfirmed for record in records)


class Parents:
    """Finds each claim's parents, and asks for each only once in a run."""

    def __init__(self, context: Context, resolver: Resolver) -> None:
        self._prefixes, self._ranges = RecordFinder(context, PREFIX), RecordFinder(context, RANGE)
        self._context, self._resolver = context, resolver
        self._by_cidr = Lookup(context.shared(NetBox), PREFIX.path, "prefix", PREFIX_FIELDS)
        self._forecast = forecast_of(context)
        self._others: dict[Source, list[Record]] = {}

    def load(self, claims: Iterable[Claim]) -> None:
        """Read ahead for ``of``."""
        sources = dict.fromkeys(claim.source for claim in claims)
        self._by_cidr.load(str(source) for source in sources if source and source.span and source.kind is PREFIX)

    def of(self, claim: Claim) -> list[Record]:
        """The parents that may serve the claim, best first. Only a selector gives several."""
        if claim.source is None:
            return []
        if claim.source.slug:
            return self._by_slug(claim.source)
        storable.check_selector(dict(claim.source.selector))
        everywhere = self._find(claim.source)
        if not everywhere:
            what = f"{claim.source.kind.name} {claim.source}" if claim.source.span else f"prefix for {claim.source}"
            raise ParentMissing(f"NetBox has no {what} that the token may view. Create it, or correct the parent.")
        matches = [parent for parent in everywhere if parent.in_vrf(claim.vrf)]
        if not matches:
            vrf = storable.shown(str(claim.vrf))
            msg = f"There is no parent {claim.source} in VRF {vrf}, only in: {_vrfs(everywhere)}. Correct vrf."
            raise BerthError(NetBoxReason.PARENT_NOT_FOUND, msg)
        if claim.source.selector:
            return [parent for parent in matches if _can_hold(parent, claim.length or 0)]
        if len(matches) > 1:
            msg = f"{claim.source} is in NetBox {len(matches)} times, in the VRFs: {_vrfs(matches)}. Set vrf to one."
            raise BerthError(NetBoxReason.PARENT_AMBIGUOUS, msg)
        if matches[0].is_populated:
            raise BerthError(
                NetBoxReason.EXHAUSTED, f"The range {matches[0]} is marked populated, so it gives no addresses."
            )
        return matches

    def _by_slug(self, source: Source) -> list[Record]:
        if source not in self._others:
            found = RecordFinder(self._context, source.kind).where({"slug": source.slug}, "id,slug")
            self._others[source] = [parent for parent in found if parent.value == source.slug]
        matches = self._others[source]
        if not matches:
            raise ParentMissing(f"NetBox has no {source} that the token may view. Create it, or correct the parent.")
        if len(matches) > 1:
            msg = f"{source} is in NetBox {len(matches)} times. Give each its own slug."
            raise BerthError(NetBoxReason.PARENT_AMBIGUOUS, msg)
        return matches

    def _find(self, source: Source) -> list[Record]:
        if source.span is None:
            if source not in self._others:
                self._others[source] = self._select(dict(source.selector))
            return self._others[source]
        new = [parent for parent in self._forecast.new(source.kind, source.span) if parent.span == source.span]
        return [*self._forecast.applied_to(self._stored(source, source.span)), *new]

    def _stored(self, source: Source, span: IPRange) -> list[Record]:
        if source.kind is PREFIX:
            return [self._prefixes.record(row) for row in self._by_cidr[str(source)]]
        if source not in self._others:
            ends = {"start_address": str(span[0]), "end_address": str(span[-1])}
            found = self._ranges.where(ends, f"{RANGE.fields},mark_utilized")
            self._others[source] = [parent for parent in found if parent.span == span]
        return self._others[source]

    def _select(self, selector: dict[str, str]) -> list[Record]:
        new = [prefix for prefix in self._forecast.all_new(PREFIX) if _would_match(prefix, selector)]
        query: dict[str, Any] = {}
        if "tenant" in selector:
            query["tenant_id"] = self._resolver.tenant(selector.pop("tenant"))
        if "site" in selector:
            query["site_id"] = self._resolver.site(selector.pop("site"))
        if "family" in selector:
            query["family"] = selector.pop("family")[-1]
        custom = {name: self._resolver.typed(name, raw, "parent_prefix_selector") for name, raw in selector.items()}
        query |= {f"cf_{name}": value.value for name, value in custom.items()}
        is_of_new_tenant = query.get("tenant_id") == NO_ID_YET
        stored = () if is_of_new_tenant else self._prefixes.where(query, f"{PREFIX_FIELDS},custom_fields")
        matches = [
            parent
            for parent in (*self._forecast.applied_to(stored), *new)
            # NetBox's own match is loose, or none at all where a field's filter is turned off.
            if all(value.matches(parent.row["custom_fields"].get(name)) for name, value in custom.items())
        ]
        return _outermost(matches)

    def containing(self, claim: Claim, record: Record) -> Record | None:
        """The claim's parent around one of its records, if it still has one."""
        with suppress(ParentMissing):
            return next((p for p in self.of(claim) if record.span in p.span and p.vrf_id == record.vrf_id), None)
        return None


def _would_match(prefix: Record, selector: Mapping[str, str]) -> bool:
    """Whether NetBox's own filters would find a prefix that check mode has predicted."""
    known = {
        "tenant": dig(prefix.row, "tenant", "name"),
        "site": dig(prefix.row, "scope", "name"),
        "family": f"IPv{prefix.span.version}",
    }
    return all(selector[key] == value for key, value in known.items() if key in selector)


def _can_hold(parent: Record, length: int) -> bool:
    return addresses.prefix_length(parent.span) < length <= addresses.bits(parent.span)


def _outermost(matches: Sequence[Record]) -> list[Record]:
    """In NetBox's order, without prefixes claimed from another match: they often match too, but are in use."""
    index = Index(matches, lambda parent: parent.span)

    def is_claimed_child(prefix: Record) -> bool:
        around = index.overlapping(prefix.span) if prefix.hash else ()
        return any(other.vrf_id == prefix.vrf_id and other.span.size > prefix.span.size for other in around)

    kept = (parent for parent in matches if not is_claimed_child(parent))
    return sorted(kept, key=lambda p: (p.vrf_id or 0, p.span.version, p.span.first, -p.span.size, p.id))


def _vrfs(parents: Iterable[Record]) -> str:
    return ", ".join(parent.vrf or GLOBAL for parent in parents)
