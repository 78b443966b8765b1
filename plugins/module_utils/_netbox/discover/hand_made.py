"""Whose the records without a claim are. Pure.

One is a tenant's if the tenant's objects use its value, or if its NetBox tenant has the tenant's name or slug. Where
that points to several tenants, it is nobody's.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from ..._core.engine.finds import Find, KnownTenant
from ..._core.errors import InvalidInput
from ..._core.kube.kinds import dig
from ..._core.netbox.client import Row
from ..model import marks
from ..model.kinds import ADDRESS, PREFIX, RANGE, RecordKind
from ..model.records import Record
from ..options import address_span, prefix_span, range_span
from . import claims

Sections = Mapping[RecordKind, str]
NO_PARENT = "No prefix of its VRF was seen to contain it, and a claim needs a parent."
_Value = tuple[RecordKind, str]
_LONGEST_STEM = 100


def title_of(record: Record) -> str:
    return f"NetBox's {record.kind.name} {record.with_id}"


def _value(record: Record) -> _Value:
    return record.kind, record.kind.text(record.span)


def _used_value(text: str) -> _Value:
    if "-" in text:
        return RANGE, RANGE.text(range_span(text, "A use"))
    if "/" in text:
        return PREFIX, PREFIX.text(prefix_span(text, "A use"))
    return ADDRESS, ADDRESS.text(address_span(text, "A use")[0])


def _names(tenants: Iterable[KnownTenant]) -> str:
    names = sorted(tenant.name for tenant in tenants)
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def _is_hand_made(record: Record) -> bool:
    """A pool's record has a line of Berth's too, and goes with its pool."""
    has_claim = bool(record.hash and record.claim)
    return not has_claim and marks.OPENING not in (record.row.get("comments") or "")


class Evidence:
    def __init__(
        self,
        tenants: Sequence[KnownTenant],
        netbox_tenants: Iterable[Row],
        known: Iterable[Record],
        parents: claims.Parents,
    ) -> None:
        self._parents = parents
        self._tenants = {tenant.name: tenant for tenant in tenants}
        self._users: dict[_Value, dict[KnownTenant, str]] = defaultdict(dict)
        """Each with what it uses the value for."""
        for tenant in tenants:
            for use in tenant.uses:
                with suppress(InvalidInput):  # An endpoint may be a host name.
                    self._users[_used_value(use.value)].setdefault(tenant, use.purpose)
        self._namesakes = {
            row["id"]: named
            for row in netbox_tenants
            if (named := {self._tenants[name] for name in (row["name"], row["slug"]) if name in self._tenants})
        }
        namespaces = {tenant.namespace for tenant in tenants}
        self._claimed = [
            record
            for record in known
            if record.hash and not record.is_dormant and (record.claim or "").partition("/")[0] in namespaces
        ]
        self._drawn_from = {(each.kind, parent) for each in self._claimed if (parent := parents.nearest(each))}
        """The prefixes that the tenants' claims lie in, with the kind of those."""

    @property
    def address_filters(self) -> dict[str, set[str]]:
        """What finds the addresses that may be the tenants', or that lie among theirs."""
        return {
            "tenant_id": set(map(str, self._namesakes)),
            "address": {text for kind, text in self._users if kind is ADDRESS},
            "parent": {PREFIX.text(parent.span) for kind, parent in self._drawn_from if kind is ADDRESS},
        }

    def finds(self, sections: Sections, known: Sequence[Record]) -> Iterator[Find]:
        by_value = defaultdict(list)
        for record in known:
            by_value[_value(record)].append(record)
        labels = {(record.kind, record.claim) for record in known}
        for record in filter(_is_hand_made, known):
            find = Find(sections[record.kind], title_of(record), "", "", None)
            others = [other for other in by_value[_value(record)] if other is not record]
            if decided := self._decided(find, record, others, labels):
                yield decided
        for record in self._claimed:
            if doubt := self._used_elsewhere(record):
                yield Find(sections[record.kind], title_of(record), "", "", None, doubts=(doubt,), is_remark=True)

    def _candidates(self, record: Record) -> set[KnownTenant]:
        return {*self._users.get(_value(record), ()), *self._namesakes.get(dig(record.row, "tenant", "id"), ())}

    def _decided(
        self, find: Find, record: Record, others: Sequence[Record], labels: set[tuple[RecordKind, str | None]]
    ) -> Find | None:
        """None for a record that has nothing to do with the tenants. A name that is given is added to ``labels``."""
        candidates = self._candidates(record)
        if not candidates:
            return self._stray(find, record, others)
        if len(candidates) > 1:
            return replace(find, doubts=(f"Its uses and its NetBox tenant point to {_names(candidates)}.",))
        [tenant] = candidates
        find = replace(find, tenant=tenant.name, namespace=tenant.namespace)
        source = claims.nearest_source(record, self._parents)
        obstacle = self._obstacle(record, tenant, others)
        if obstacle or source is None:
            return replace(find, doubts=(obstacle or NO_PARENT,))
        name = self._name(record, tenant, labels)
        labels.add((record.kind, f"{tenant.namespace}/{name}"))
        doubts = []
        if record.kind is RANGE and record.row.get("mark_populated") is False:
            doubts.append("Adopting it marks it as populated.")
        options = claims.options_of(record, source, self._parents)
        return replace(find, name=name, options=options, doubts=tuple(doubts))

    def _stray(self, find: Find, record: Record, others: Sequence[Record]) -> Find | None:
        parent = self._parents.nearest(record)
        if parent is None or (record.kind, parent) not in self._drawn_from:
            return None
        if twins := [other for other in others if other.vrf_id == record.vrf_id]:
            return replace(find, doubts=(f"Its value is used twice: {twins[0].with_id} has it too.",))
        return replace(find, doubts=(f"It lies among the tenants' claims in {parent}, and belongs to no tenant.",))

    def _obstacle(self, record: Record, tenant: KnownTenant, others: Sequence[Record]) -> str | None:
        """Why a record that seems to be the tenant's is not taken for it."""
        if twins := [other for other in others if other.vrf_id == record.vrf_id]:
            return f"Its value is used twice: {twins[0].with_id} has it too."
        owner = dig(record.row, "tenant", "name")
        is_named = tenant in self._namesakes.get(dig(record.row, "tenant", "id"), ())
        if others and not is_named:
            return f"Another VRF has its value too: {others[0].with_id}. Nothing says which the tenant uses."
        if owner and not is_named:
            return f"The tenant uses it, but NetBox gives it to its tenant {owner}."
        if record.kind is PREFIX and dig(record.row, "status", "value") == "container":
            return "It is a container, which is for claims to draw from."
        for parent in self._parents.around(record):
            is_held = parent.hash or self._candidates(parent)
            if parent.kind is RANGE and parent.vrf_id == record.vrf_id and is_held:
                return f"It lies in the range {parent}, and only one of the two can be claimed."
        return None

    def _name(self, record: Record, tenant: KnownTenant, labels: set[tuple[RecordKind, str | None]]) -> str:
        """After what it is used for, or else after its value."""
        purpose = self._users.get(_value(record), {}).get(tenant)
        start = f"{tenant.name}-" if tenant.shares_namespace else ""
        by_value = f"{record.kind.name}-{_value(record)[1].partition('-')[0]}"
        stems = [f"{start}{stem.removeprefix(start)}" for stem in (purpose, by_value) if stem]
        names = [re.sub("[^a-z0-9]+", "-", stem.lower())[:_LONGEST_STEM].strip("-") for stem in stems]
        free = (name for name in names if (record.kind, f"{tenant.namespace}/{name}") not in labels)
        return next(free, f"{names[-1]}-{record.id}")

    def _used_elsewhere(self, record: Record) -> str | None:
        """The doubt about a claim's address that the objects of another namespace's tenant use."""
        namespace = str(record.claim).partition("/")[0]
        users = self._users.get(_value(record), ()) if record.kind is ADDRESS else ()
        others = [tenant for tenant in users if tenant.namespace != namespace and tenant.name != record.tenant]
        return f"It may be used twice: {record.claim} has claimed it, and {_names(others)} uses it." if others else None
