"""Decide which of a tenant's NetBox records belong to the connected cluster. Pure.

Two management clusters can share a NetBox and a tenant's name, and a kubeconfig can be the wrong one. So a record is
served or released only where its stored home, or other evidence, ties it to the cluster at hand.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from .._core.errors import BerthError
from .._core.home import NO_CLUSTER, Home, Identity
from .._core.reasons import Reason
from .._netbox.model.kinds import Kind
from .._netbox.model.records import Record
from .._netbox.spec import Claim
from .tenant import Tenant

_MOST_NAMED = 5


@dataclass(frozen=True)
class Evidence:
    tenant: Tenant
    claims: Sequence[Claim]
    """Those that the inventory lists."""
    identity: Identity | None
    """None if no cluster could be asked."""
    has_objects: bool
    """Whether the cluster holds objects with the tenant's marks."""

    def lists(self, record: Record) -> bool:
        return (record.kind, record.claim) in self._names or self.has_hash_of(record)

    def has_hash_of(self, record: Record) -> bool:
        hashes = (record.hash, record.mark and record.mark.key)
        return any((record.kind, key) in self._hashes for key in hashes)

    @cached_property
    def _names(self) -> set[tuple[Kind, str]]:
        return {(alias.kind, alias.label) for claim in self.claims for alias in claim.aliases}

    @cached_property
    def _hashes(self) -> set[tuple[Kind, str]]:
        return {(alias.kind, key) for claim in self.claims for alias in claim.aliases for key in alias.hashes}


@dataclass(frozen=True)
class Division:
    own: Sequence[Record] = ()
    elsewhere: Sequence[Record] = ()
    """Another cluster's, or as likely to be that one's as this one's."""
    doubtful: Sequence[Record] = ()
    """Nothing shows where the tenant's objects are."""

    @cached_property
    def proven(self) -> frozenset[Home]:
        return frozenset(record.home for record in self.own if record.home)


def divide(records: Sequence[Record], evidence: Evidence) -> Division:
    housed = [record for record in records if record.home and record.home.is_cluster]
    has_destination = evidence.identity is not None or not evidence.tenant.uses_cluster
    moved = _movable(housed, evidence) if evidence.tenant.move and has_destination else set()
    places = {record: _place_by_home(record, evidence, moved) for record in housed}
    lives_here = any(place == "own" and not record.is_dormant for record, place in places.items())
    lives_elsewhere = any(place == "elsewhere" and not record.is_dormant for record, place in places.items())
    for record in (record for record in records if record not in places):
        if lives_elsewhere and not evidence.lists(record):
            places[record] = "elsewhere"
        elif record.home == NO_CLUSTER or record.unconfirmed or lives_here or _vouches(evidence):
            places[record] = "own"
        else:
            places[record] = "doubtful"
    return Division(*([r for r in records if places[r] == place] for place in ("own", "elsewhere", "doubtful")))


def _place_by_home(record: Record, evidence: Evidence, moved: set[Home]) -> Literal["own", "elsewhere", "doubtful"]:
    home = record.home or NO_CLUSTER
    if any(map(home.matches, moved)):
        return "own"
    if evidence.identity is None:
        return "doubtful"
    return "own" if evidence.identity.is_home(home) else "elsewhere"


def _vouches(evidence: Evidence) -> bool:
    """Whether records with no home, as earlier releases and the modules write them, count as this cluster's."""
    tenant = evidence.tenant
    return evidence.has_objects or tenant.move or (tenant.listed and not tenant.uses_cluster)


def _movable(housed: Sequence[Record], evidence: Evidence) -> set[Home]:
    """The homes that ``tenant_move`` means: those of the listed claims or, if no claim is listed, the only one."""
    if evidence.claims:
        return {record.home for record in housed if record.home and evidence.lists(record)}
    homes = {record.home for record in housed if record.home}
    return homes if only_home(housed) else set()


def live(records: Sequence[Record]) -> list[Record]:
    return [record for record in records if not record.is_dormant]


def only_home(records: Sequence[Record]) -> Home | None:
    """The cluster that these records name, unless they name none or several."""
    homes = [record.home for record in records if record.home and record.home.is_cluster]
    return homes[0] if homes and all(map(homes[0].matches, homes)) else None


def named(records: Sequence[Record]) -> str:
    values = ", ".join(map(str, records[:_MOST_NAMED]))
    return values + (f" and {len(records) - _MOST_NAMED} more" if len(records) > _MOST_NAMED else "")


def wrong_cluster(records: Sequence[Record], evidence: Evidence) -> BerthError:
    """The refusal for a run that has not reached the cluster that these records belong to."""
    tenant, identity = evidence.tenant, evidence.identity
    homes = dict.fromkeys(r.home.describe() for r in records if r.home and r.home.is_cluster)
    if homes:
        stated = f"NetBox has {named(records)} for {tenant.name} in {' and '.join(homes)}"
        found = f"{identity.server} is another cluster" if identity else "no cluster is given"
    else:
        stated = f"NetBox has {named(records)} for {tenant.name}, with no word of its cluster"
        found = f"{identity.server} holds none of its objects" if identity else "no cluster is given"
    ways_out = ["Use the kubeconfig of the tenant's management cluster."]
    if homes and not _movable(records, evidence):
        ways_out.append("If it has moved here, list these claims in the inventory and set tenant_move: true.")
    else:
        ways_out.append("If it has moved here, or that cluster is gone for good, set tenant_move: true.")
    if homes and tenant.absent:
        ways_out.append("If that cluster has another tenant of this name, these are its values: leave them.")
    elif homes:
        ways_out.append("If this is another tenant of the same name, rename it or use another installation.")
    return BerthError(Reason.WRONG_CLUSTER, f"{stated}, and {found}. {' '.join(ways_out)}")
