"""Decide from a claim's records what happens next. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from .._core.errors import BerthError
from . import marks
from .kinds import PREFIX, RANGE
from .records import Record
from .spec import Claim


@dataclass(frozen=True)
class Plan:
    """``then`` applies once a fresh read leaves nothing to delete or retire."""

    then: Literal["absent", "keep", "confirm", "create", "fail"]
    record: Record | None = None
    error: BerthError | None = None
    delete: tuple[Record, ...] = ()
    """In this order, stopping at the first that fails."""
    retire: tuple[Record, ...] = ()
    """Released, but preserved in NetBox."""
    warnings: tuple[str, ...] = ()


def is_keyed(claim: Claim, record: Record) -> bool:
    return record.hash in claim.hashes or bool(record.mark and record.mark.key in claim.hashes)


def _is_namesake(claim: Claim, record: Record) -> bool:
    """Whether this is, or may be, the claim's record from before its parent or tenant was edited."""
    if record.claim != claim.label:
        return False
    return record.mark.installation == claim.installation if record.mark else bool(record.hash)


def whose(record: Record) -> str:
    if mark := record.mark:
        tenant = f" of tenant {mark.tenant}" if mark.tenant else ""
        return f"claim {mark.claim}{tenant} in Berth installation {mark.installation}"
    return f"netbox-operator's claim {record.claim or '(unnamed)'}" if record.hash else "no claim"


def _collides(claim: Claim, record: Record) -> bool:
    """The hash joins its fields with nothing between, so ab/c and a/bc share one."""
    if record.claim in (None, claim.label):
        return False
    ours, theirs = claim.label.replace("/", ""), str(record.claim).replace("/", "")
    return bool(record.mark) or ours.startswith(theirs) or theirs.startswith(ours)


def objection(claim: Claim, record: Record) -> BerthError | None:
    """Why the claim may not touch a record that has its hash or its name."""
    if _collides(claim, record):
        msg = f"{record} has the hash of {claim.label} but belongs to {whose(record)}. Choose another name."
        return BerthError("HashCollision", msg)
    if mark := record.mark:
        same_tenant = not (claim.part_of and mark.tenant) or claim.part_of == mark.tenant
        ours = mark.installation == claim.installation and same_tenant
    else:
        ours = is_keyed(claim, record)
    if ours or claim.adopt:
        return None
    return BerthError("NotOwned", f"{record} belongs to {whose(record)}. Choose another name, or set adopt: true.")


def _misfit(claim: Claim, record: Record) -> BerthError | None:
    fix = "Put the record right in NetBox, or release the claim."
    if claim.kind is PREFIX and record.span.length != claim.length:
        msg = f"The claim asks for a /{claim.length}, but its record {record} is a /{record.span.length}. {fix}"
        return BerthError("RecordChanged", msg)
    if claim.kind is RANGE and record.span.size != claim.size:
        msg = f"The claim asks for {claim.size} addresses, but its record {record} has {record.span.size}. {fix}"
        return BerthError("RecordChanged", msg)
    if claim.value and claim.value != record.span:
        msg = f"The claim holds {record} but asks for {claim.kind.text(claim.value)}. Release it first to move it."
        return BerthError("ClaimChanged", msg)
    return None


def _is_outside(claim: Claim, record: Record) -> bool:
    return bool(claim.source and claim.source.span and not claim.source.span.holds(record.span))


def _twins(claim: Claim, winner: Record, records: Sequence[Record]) -> list[Record]:
    """The losers that this claim may delete, worst first. The hash holds no VRF, so each VRF has its own winner."""
    any_vrf = bool(claim.source and claim.source.selector)
    return [
        record
        for record in sorted(records, key=lambda record: record.rank, reverse=True)
        if record is not winner
        and record.hash == winner.hash
        and (any_vrf or record.vrf_id == winner.vrf_id)
        and (record.unconfirmed or not objection(claim, record))
    ]


def _held(claim: Claim, records: Sequence[Record]) -> Plan:
    """The lowest id among the confirmed records wins, as NetBox commits them in that order."""
    winner = min(records, key=lambda record: record.rank)
    twins = _twins(claim, winner, records)
    if claim.kind is RANGE and (settled := [twin for twin in twins if not twin.unconfirmed]):
        msg = f"{winner} and {settled[0]} both carry the claim's hash. Delete the one that is not in use."
        return Plan("fail", error=BerthError("DuplicateHash", msg))
    if error := objection(claim, winner):
        return Plan("fail", error=error, delete=tuple(twin for twin in twins if twin.mark))
    misfit = _misfit(claim, winner)
    if winner.unconfirmed:
        return Plan("create", delete=(*twins, winner)) if misfit else Plan("confirm", winner, delete=tuple(twins))
    if misfit:
        return Plan("fail", error=misfit)
    outside = (
        (f"{claim.label} holds {winner}, which lies outside {claim.source}.",) if _is_outside(claim, winner) else ()
    )
    return Plan("keep", winner, delete=tuple(twins), warnings=outside)


def _give_up(claim: Claim, records: Sequence[Record], plan: Plan) -> Plan:
    """Add the release of these records. Losers go first: otherwise one of them would become the winner."""
    delete, retire, winners = [], [], set()
    for record in sorted(records, key=lambda record: record.rank):
        preserve = bool(record.mark and record.mark.preserve) if claim.preserve is None else claim.preserve
        if not preserve or record.unconfirmed or (record.hash, record.vrf_id) in winners:
            delete.append(record)
        elif record.mark and record.state != marks.RELEASED:
            retire.append(record)
        winners.add((record.hash, record.vrf_id))
    return replace(plan, delete=(*plan.delete, *reversed(delete)), retire=(*plan.retire, *retire))


def _leave_or_give_up(claim: Claim, records: Sequence[Record], plan: Plan) -> Plan:
    left = [record for record in records if objection(claim, record)]
    warnings = (f"{record} was not released with {claim.label}: it belongs to {whose(record)}." for record in left)
    plan = replace(plan, warnings=(*plan.warnings, *warnings))
    return _give_up(claim, [record for record in records if record not in left], plan)


def _release(claim: Claim, found: Sequence[Record]) -> Plan:
    plan = Plan("absent")
    for alias in claim.aliases:
        records = [r for r in found if r.in_vrf(claim.vrf) and (is_keyed(alias, r) or _is_namesake(alias, r))]
        plan = _leave_or_give_up(alias, records, plan)
        found = [record for record in found if record not in records]
    return plan


def _edited(claim: Claim, earlier: Sequence[Record]) -> Plan:
    """The claim has a record from other settings, and none from today's."""
    record = min(earlier, key=lambda record: record.rank)
    if record.unconfirmed and not objection(claim, record):
        return Plan("create", delete=(record,))
    if claim.on_change == "replace":
        return _leave_or_give_up(claim, earlier, Plan("create"))
    fits = record.in_vrf(claim.vrf) and not _is_outside(claim, record) and not _misfit(claim, record)
    if fits and (claim.on_change == "keep" or claim.value):
        return _held(claim, earlier)
    keep = "set on_change: keep" if fits else "put the earlier settings back"
    msg = (
        f"{claim.label} already holds {record}, claimed with another parent, tenant, VRF or size. "
        f"To keep that value, {keep}; to replace it with a new one, set on_change: replace."
    )
    return Plan("fail", error=BerthError("ClaimChanged", msg))


def _tidy_up(claim: Claim, others: Sequence[Record], plan: Plan) -> Plan:
    """The claim has its value. Give up the one that this replaces, and point out one left under its earlier name."""
    for alias in claim.aliases:
        live = [record for record in others if _is_namesake(alias, record) and record.state != marks.RELEASED]
        left = [record for record in live if alias is not claim and is_keyed(alias, record)]
        notes = (
            f"{alias.label} holds {record} of its own. Remove previous_name from {claim.label}." for record in left
        )
        plan = replace(plan, warnings=(*plan.warnings, *notes))
        if claim.on_change == "replace":
            plan = _leave_or_give_up(alias, [record for record in live if record not in left], plan)
    return plan


def decide(claim: Claim, found: Sequence[Record]) -> Plan:
    """``found`` has the records with the claim's hashes, and those with its name if ``looks_by_name``."""
    if claim.content is None:
        return _release(claim, found)
    held = [record for record in found if is_keyed(claim, record) and record.in_vrf(claim.vrf)]
    if held:
        plan = _held(claim, held)
        return _tidy_up(claim, [r for r in found if r not in held], plan) if plan.then == "keep" else plan
    if earlier := [record for record in found if _is_namesake(claim, record) and record.state != marks.RELEASED]:
        return _edited(claim, earlier)
    plan = decide(claim.previous, found) if claim.previous else Plan("create")
    if plan.then == "confirm" and plan.record:
        return Plan("create", delete=(*plan.delete, plan.record))
    return plan


def looks_by_name(claim: Claim, by_hash: Sequence[Record]) -> bool:
    """A claim that found its record needs no second read."""
    if claim.on_change == "ignore":
        return False
    if claim.content is None or claim.on_change == "replace":
        return True
    return not any(is_keyed(claim, record) and record.in_vrf(claim.vrf) for record in by_hash)


def adoption(claim: Claim, occupants: Sequence[Record]) -> Plan:
    """What to do about the place that a claim asks for, given the records that overlap it."""
    if not occupants:
        return Plan("create")
    same = [record for record in occupants if record.kind is claim.kind and record.span == claim.value]
    claimed_inside = [record for record in occupants if record.kind is not claim.kind and record.hash]
    if len(same) != 1 or claimed_inside:
        other = (claimed_inside or occupants)[0]
        return _taken(f"The place overlaps the {other.kind.name} {other}, which belongs to {whose(other)}.")
    record = same[0]
    if record.unconfirmed or (record.mark and record.state == marks.LIVE and record.claim != claim.label):
        return _taken(f"{record} belongs to {whose(record)}.")
    if not claim.adopt:
        msg = f"{record} is already in NetBox and belongs to {whose(record)}. Set adopt: true to take it over."
        return Plan("fail", error=BerthError("NotOwned", msg))
    return Plan("keep", record)


def _taken(msg: str) -> Plan:
    return Plan("fail", error=BerthError("ValueTaken", f"{msg} Ask for another value, or release that first."))


def contest(ours: Record, rivals: Sequence[Record]) -> tuple[Record, ...]:
    """What must go before an unconfirmed record may be confirmed: itself, its rivals, or nothing."""
    if any(rival.kind is not ours.kind or rival.rank < ours.rank for rival in rivals):
        return (ours,)
    return tuple(rivals)
