"""Plan one claim: decide whether it is allocated, released or left alone. Pure."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.engine.outcome import Outcome
from ..._core.engine.plan import PLAN_AGAIN, Ending, Plan, Warn
from ..._core.kube import balancers
from ..._core.kube.kinds import is_terminating
from ..._core.kube.marks.ownership import not_owned
from .. import kinds
from ..model.occupancy import Occupancy
from ..model.snapshot import Snapshot
from ..spec import ClaimSpec
from . import adoption, refusals, rename
from .allocate import Allocation
from .release import release


def plan_claim(spec: ClaimSpec, snapshot: Snapshot) -> Plan:
    for warning in _warnings(spec, snapshot):
        yield Warn(warning)
    if not snapshot.replaced.isdisjoint(spec.keys):
        return PLAN_AGAIN
    claim = snapshot.claims.get(spec.key)
    if claim is None and not spec.makes_claim:
        return _without_claim(spec, snapshot)
    if claim and not spec.present and spec.is_foreign(claim):
        return Outcome.absent()
    pool = snapshot.pool_for(spec)
    if pool is None:
        raise refusals.in_foreign_pool(snapshot, snapshot.claims[spec.key])
    if claim is None or (spec.present and not is_terminating(claim)):
        return (yield from _allocate(spec, snapshot, snapshot.pools[pool]))
    if spec.is_foreign(claim):
        raise not_owned(snapshot.claim_kind.ref(*spec.key), claim)
    ending = yield from release(snapshot, snapshot.pools[pool], claim)
    return PLAN_AGAIN if spec.makes_claim else ending  # A deleted claim that is still wanted is made anew.


def _allocate(spec: ClaimSpec, snapshot: Snapshot, occupancy: Occupancy) -> Plan:
    if refusal := rename.why_unfinished(spec, snapshot, occupancy):
        raise refusal
    if spec.previous:
        return rename.Rename(spec, spec.previous, snapshot, occupancy).plan()
    return Allocation(spec, snapshot, occupancy).plan()


def priority(spec: ClaimSpec, snapshot: Snapshot) -> int:
    """The order of a round's plans: releases, then requests, so that neither loses its room to a plain claim."""
    claim = snapshot.claims.get(spec.key)
    if not spec.present or (claim and is_terminating(claim)):
        return 0
    if spec.request or spec.planned or kinds.is_annotated(claim, kinds.REQUESTED):
        return 1
    return 2


def _without_claim(spec: ClaimSpec, snapshot: Snapshot) -> Ending:
    """An item is absent only once no address of its name is left to sweep."""
    orphan = snapshot.orphans.get(spec.key)
    if orphan is None:
        return Outcome.absent()
    if refusal := refusals.orphan_stays(snapshot, orphan):
        return Outcome.of(refusal)
    return PLAN_AGAIN


def _warnings(spec: ClaimSpec, snapshot: Snapshot) -> Iterator[str]:
    if spec.adopt and spec.present:
        yield from adoption.former_owner(snapshot.claim_kind.ref(*spec.key), snapshot.claims.get(spec.key), spec.owner)
    if spec.key in snapshot.evidence.unchecked:
        yield balancers.UNREAD
    if snapshot.ignored_leases and not snapshot.provider:
        yield snapshot.ignored_leases[0].warning(kinds.PROVIDER)
