"""Decide which of a tenant's NetBox records belong to the connected cluster. Pure.

Two management clusters can share a NetBox and a tenant's name, and a kubeconfig can be the wrong one. So a record is
served or released only where its stored home, or other evidence, ties it to the cluster at hand.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from .._core.errors import BerthError
from .._core.home import NO_CLUSTER, Home, Identity
from .._core.reasons import Reason
from .._netbox.model.kinds import RecordKind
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
        return (record.kind, record.claim) in self._labels or self.has_hash_of(record)

    def has_hash_of(self, record: Record) -> bool:
        hashes = (record.hash, record.mark and record.mark.key)
        return any((record.kind, key) in self._hashes for key in hashes)

    @cached_property
    def _labels(self) -> set[tuple[RecordKind, str]]:
        return labels_of(self.claims)

    @cached_property
    def _hashes(self) -> set[tuple[RecordKind, str]]:
        return hashes_of(self.claims)


@dataclass(frozen=True)
class Division:
    """A tenant's records, by the cluster that they belong to."""

    own: Sequence[Record] = ()
    elsewhere: Sequence[Record] = ()
    """Another cluster's, or as likely to be that one's as this one's."""
    doubtful: Sequence[Record] = ()
    """Nothing shows where the tenant's objects are."""

    @cached_property
    def proven(self) -> frozenset[Home]:
        """The stored homes that are known to be this cluster."""
        return frozenset(record.home for record in self.own if record.home)

    @property
    def summary(self) -> str:
        """For the trace."""
        groups = {"its own": self.own, "of another cluster": self.elsewhere, "of no known cluster": self.doubtful}
        parts = [f"{named(records)} ({whose})" for whose, records in groups.items() if records]
        return "; ".join(parts) or "nothing"


def divide(records: Sequence[Record], evidence: Evidence) -> Division:
    """The records that name a cluster are judged by it. They are then evidence for the rest."""
    by_home = _divide_by_home([record for record in records if cluster_of(record)], evidence)
    own, elsewhere = set(by_home.own), set(by_home.elsewhere)
    lives_elsewhere = bool(live(by_home.elsewhere))
    is_vouched_for = bool(live(by_home.own)) or _vouches(evidence)
    for record in records:
        if cluster_of(record):
            continue
        if lives_elsewhere and not evidence.lists(record):
            elsewhere.add(record)
        elif record.home == NO_CLUSTER or record.unconfirmed or is_vouched_for:
            own.add(record)
    placed = own | elsewhere
    return Division(
        own=[record for record in records if record in own],
        elsewhere=[record for record in records if record in elsewhere],
        doubtful=[record for record in records if record not in placed],
    )


def _divide_by_home(records: Sequence[Record], evidence: Evidence) -> Division:
    identity, tenant = evidence.identity, evidence.tenant
    has_destination = identity is not None or not tenant.uses_cluster
    moved = _movable(records, evidence) if tenant.move and has_destination else set()
    own, elsewhere, doubtful = [], [], []
    for record in records:
        home = record.home or NO_CLUSTER
        if any(map(home.matches, moved)) or (identity and identity.is_home(home)):
            own.append(record)
        elif identity:
            elsewhere.append(record)
        else:
            doubtful.append(record)
    return Division(own, elsewhere, doubtful)


def _vouches(evidence: Evidence) -> bool:
    """Whether records with no home, as earlier releases and the modules write them, count as this cluster's."""
    tenant = evidence.tenant
    needs_no_cluster = tenant.listed and not tenant.uses_cluster
    return evidence.has_objects or tenant.move or needs_no_cluster


def _movable(records: Sequence[Record], evidence: Evidence) -> set[Home]:
    """The homes that ``tenant_move`` means: those of the listed claims or, if no claim is listed, the only one."""
    if evidence.claims:
        return {record.home for record in records if record.home and evidence.lists(record)}
    if only_home(records):
        return {record.home for record in records if record.home}
    return set()


def labels_of(claims: Iterable[Claim]) -> set[tuple[RecordKind, str]]:
    """The labels under which these claims may have records, earlier names included, each with its kind."""
    return {(alias.kind, alias.label) for claim in claims for alias in claim.aliases}


def hashes_of(claims: Iterable[Claim]) -> set[tuple[RecordKind, str]]:
    """Like ``labels_of``, for hashes."""
    aliases = (alias for claim in claims for alias in claim.aliases)
    return {(alias.kind, key) for alias in aliases for key in alias.hashes}


def cluster_of(record: Record) -> Home | None:
    """The record's home, if that is a cluster."""
    return record.home if record.home and record.home.is_cluster else None


def namespace_of(record: Record) -> str:
    """The namespace of the record's claim."""
    return str(record.claim).partition("/")[0]


def live(records: Iterable[Record]) -> list[Record]:
    """Those that are neither preserved nor held."""
    return [record for record in records if not record.is_dormant]


def only_home(records: Sequence[Record]) -> Home | None:
    """The cluster that these records name, unless they name none or several."""
    homes = list(filter(None, map(cluster_of, records)))
    if homes and all(map(homes[0].matches, homes)):
        return homes[0]
    return None


def named(records: Sequence[Record]) -> str:
    """The first few values, for a message."""
    values = ", ".join(map(str, records[:_MOST_NAMED]))
    rest = len(records) - _MOST_NAMED
    return f"{values} and {rest} more" if rest > 0 else values


def wrong_cluster(records: Sequence[Record], evidence: Evidence) -> BerthError:
    """The refusal for a run that has not reached the cluster that these records belong to."""
    tenant, identity = evidence.tenant, evidence.identity
    homes = dict.fromkeys(home.describe() for home in map(cluster_of, records) if home)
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
