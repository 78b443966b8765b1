"""Decide from a claim's records which one wins, which must go, and what comes next. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum, auto

from ..._core import addresses
from ..._core.errors import BerthError
from ..._core.kube.kinds import dig
from ..._core.reasons import Reason
from ..model import choice, marks
from ..model.content import has_tenant
from ..model.kinds import PREFIX, RANGE
from ..model.records import Record, losers
from ..reasons import NetBoxReason
from ..spec import Claim, Content, Restriction


class Action(StrEnum):
    ABSENT = auto()
    KEEP = auto()
    CONFIRM = auto()
    CREATE = auto()
    WAIT = auto()
    FAIL = auto()


@dataclass(frozen=True)
class Decision:
    """``then`` applies once a fresh read leaves nothing to clean up."""

    then: Action
    record: Record | None = None
    error: BerthError | None = None
    delete: tuple[Record, ...] = ()
    """In this order, stopping at the first that fails."""
    preserve: tuple[Record, ...] = ()
    """Released, but preserved in NetBox."""
    hold: tuple[Record, ...] = ()
    """Released, but kept out of use for the claim's ``release_after``."""
    set_aside: tuple[Record, ...] = ()
    """Held, and in the way of the value that the claim now asks for."""
    on_hold: tuple[Record, ...] = ()
    """Released earlier, and still held."""
    releases: tuple[Record, ...] = ()
    """Those to delete or hold that the claim has reported, and that something may therefore use."""
    release_refusal: BerthError | None = None
    """Why the claim must keep the value that it replaces."""
    warnings: tuple[str, ...] = ()

    @property
    def cleanup(self) -> tuple[Record, ...]:
        return (*self.delete, *self.preserve, *self.hold, *self.set_aside)

    def replaces(self, claim: Claim) -> bool:
        """Whether the claim is to get a new value, and nothing that it has is in the way of that."""
        if self.set_aside or any(record.unconfirmed for record in self.delete):
            return False
        return self.then is Action.CREATE and claim.on_change == "replace"

    def without_releases(self, refusal: BerthError) -> Decision:
        """The decision for a claim that must keep its earlier value for now."""
        delete = tuple(record for record in self.delete if record not in self.releases)
        return replace(self, delete=delete, hold=(), releases=(), release_refusal=refusal)

    def without_expired_holds(self, now: datetime) -> Decision:
        """Releasing a value again after its hold has ended frees it."""
        expired = [record for record in self.on_hold if record.is_expired(now)]
        lasting = tuple(record for record in self.on_hold if record not in expired)
        return replace(self, on_hold=lasting, delete=(*self.delete, *expired), releases=(*self.releases, *expired))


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


def _from_elsewhere(claim: Claim, record: Record) -> BerthError | None:
    """Two clusters can each have a tenant of one name. Not even ``adopt`` lets one touch the other's records."""
    mark, tenancy = record.mark, claim.tenancy
    if not (mark and mark.home and tenancy and tenancy.is_elsewhere(mark.home)):
        return None
    if (mark.installation, mark.tenant) != (claim.installation, claim.part_of):
        return None
    way_out = "Choose another name, or set tenant_move: true if the tenant has moved here."
    return BerthError(Reason.WRONG_CLUSTER, f"{record} belongs to {mark.tenant} in {mark.home.describe()}. {way_out}")


def _may_adopt(claim: Claim, record: Record) -> bool:
    if claim.adopt:
        return True
    is_anothers = record.mark is not None or (record.hash is not None and record.claim != claim.label)
    return claim.adopts_unmarked and record.span == claim.value and not is_anothers


def objection(claim: Claim, record: Record) -> BerthError | None:
    """Why the claim may not touch a record that has its hash or its name."""
    if _collides(claim, record):
        msg = f"{record} has the hash of {claim.label} but belongs to {whose(record)}. Choose another name."
        return BerthError(NetBoxReason.HASH_COLLISION, msg)
    if error := _from_elsewhere(claim, record):
        return error
    if mark := record.mark:
        same_tenant = not (claim.part_of and mark.tenant) or claim.part_of == mark.tenant
        ours = mark.installation == claim.installation and same_tenant
    else:
        ours = record.is_keyed_by(claim)
    if ours or _may_adopt(claim, record):
        return None
    return BerthError(
        Reason.NOT_OWNED, f"{record} belongs to {whose(record)}. Choose another name, or set adopt: true."
    )


def _misfit(claim: Claim, record: Record) -> BerthError | None:
    fix = "Put the record right in NetBox, or release the claim."
    if claim.kind is PREFIX and (length := addresses.prefix_length(record.span)) != claim.length:
        msg = f"The claim asks for a /{claim.length}, but its record {record} is a /{length}. {fix}"
        return BerthError(NetBoxReason.RECORD_CHANGED, msg)
    if claim.kind is RANGE and record.span.size != claim.size:
        msg = f"The claim asks for {claim.size} addresses, but its record {record} has {record.span.size}. {fix}"
        return BerthError(NetBoxReason.RECORD_CHANGED, msg)
    if claim.value and claim.value != record.span:
        msg = f"The claim holds {record} but asks for {claim.kind.text(claim.value)}. Release it first to move it."
        return BerthError(Reason.CLAIM_CHANGED, msg)
    return None


def _is_outside(claim: Claim, record: Record) -> bool:
    if claim.source and claim.source.slug:  # A number does not show its parent, but its hash and its mark do.
        return not record.is_keyed_by(claim) and (record.mark and record.mark.parent) != claim.source.slug
    return bool(claim.source and claim.source.span and record.span not in claim.source.span)


def _worst_first(records: Sequence[Record]) -> list[Record]:
    return sorted(records, key=lambda record: record.rank, reverse=True)


def _is_twin(claim: Claim, winner: Record, record: Record) -> bool:
    """Whether a record has lost to the winner, and this claim may delete it."""
    if record is winner or record.hash != winner.hash:
        return False
    spans_vrfs = bool(claim.source and claim.source.selector)
    if record.vrf_id != winner.vrf_id and not spans_vrfs:  # The hash holds no VRF, so each has its own winner.
        return False
    return record.unconfirmed or not objection(claim, record)


def _takeover(claim: Claim, record: Record) -> tuple[str, ...]:
    """Say so when ``adopt`` takes a record from another claim, tenant or installation."""
    unadopting = replace(claim, adopt=False)
    if claim.adopt and record.hash and objection(unadopting, record):
        return (f"{claim.label} takes over {record} from {whose(record)}.",)
    return ()


def _pick_winner(claim: Claim, records: Sequence[Record]) -> Decision:
    """The lowest id among the confirmed records wins, as NetBox commits them in that order."""
    winner = min(records, key=lambda record: record.rank)
    twins = tuple(record for record in _worst_first(records) if _is_twin(claim, winner, record))
    if claim.kind is RANGE and (settled := [twin for twin in twins if not twin.unconfirmed]):
        msg = f"{winner} and {settled[0]} both carry the claim's hash. Delete the one that is not in use."
        return Decision(Action.FAIL, error=BerthError(NetBoxReason.DUPLICATE_HASH, msg))
    if error := objection(claim, winner):
        return Decision(Action.FAIL, error=error, delete=tuple(twin for twin in twins if twin.mark))
    if misfit := _misfit(claim, winner):
        if winner.unconfirmed:
            return Decision(Action.CREATE, delete=(*twins, winner))
        if winner.state == marks.HELD:
            return Decision(Action.CREATE, delete=twins, set_aside=(winner,))
        return Decision(Action.FAIL, error=misfit)
    if winner.unconfirmed:
        return Decision(Action.CONFIRM, winner, delete=twins)
    warnings = _takeover(claim, winner)
    if _is_outside(claim, winner):
        warnings = (f"{claim.label} holds {winner}, which lies outside {claim.source}.", *warnings)
    return Decision(Action.KEEP, winner, delete=twins, warnings=warnings)


def _give_up(claim: Claim, records: Sequence[Record], decision: Decision) -> Decision:
    """Add the release of these records. Losers go first: otherwise one of them would become the winner."""
    lost = losers(records)
    for record in _worst_first(records):
        if record.unconfirmed or record.id in lost:
            decision = replace(decision, delete=(*decision.delete, record))
        else:
            decision = _release_value(claim, record, decision)
    return decision


def _is_preserved(claim: Claim, record: Record) -> bool:
    if claim.preserve is not None:
        return claim.preserve
    return bool(record.mark and record.mark.preserve)


def _release_value(claim: Claim, record: Record, decision: Decision) -> Decision:
    """A record that is held stays so until its expiry, whatever a later release asks for."""
    if record.state == marks.HELD:
        return replace(decision, on_hold=(*decision.on_hold, record))
    if _is_preserved(claim, record):
        is_live = record.mark is not None and not record.is_dormant
        return replace(decision, preserve=(*decision.preserve, record)) if is_live else decision
    decision = replace(decision, releases=(*decision.releases, record))
    if claim.release_after:
        return replace(decision, hold=(*decision.hold, record))
    return replace(decision, delete=(*decision.delete, record))


def _keeper(claim: Claim, record: Record) -> str:
    return record.home.describe() if record.home and _from_elsewhere(claim, record) else whose(record)


def _leave_or_give_up(claim: Claim, records: Sequence[Record], decision: Decision) -> Decision:
    left = [record for record in records if objection(claim, record)]
    warnings = (
        f"{record} was not released with {claim.label}: it belongs to {_keeper(claim, record)}." for record in left
    )
    decision = replace(decision, warnings=(*decision.warnings, *warnings))
    return _give_up(claim, [record for record in records if record not in left], decision)


def _release(claim: Claim, found: Sequence[Record]) -> Decision:
    decision = Decision(Action.ABSENT)
    found = [record for record in found if record.in_vrf(claim.vrf)]
    for alias in claim.aliases:
        records = [record for record in found if record.is_keyed_by(alias) or _is_namesake(alias, record)]
        decision = _leave_or_give_up(alias, records, decision)
        found = [record for record in found if record not in records]
    return decision


def _edited(claim: Claim, earlier: Sequence[Record]) -> Decision:
    """The claim has a record from other settings, and none from today's."""
    record = min(earlier, key=lambda record: record.rank)
    if record.unconfirmed and not objection(claim, record):
        return Decision(Action.CREATE, delete=(record,))
    if claim.on_change == "replace":
        return _leave_or_give_up(claim, earlier, Decision(Action.CREATE))
    fits = record.in_vrf(claim.vrf) and not _is_outside(claim, record) and not _misfit(claim, record)
    if fits and (claim.on_change == "keep" or claim.value):
        return _pick_winner(claim, earlier)
    keep = "set on_change: keep" if fits else "put the earlier settings back"
    msg = (
        f"{claim.label} already holds {record}, claimed with another parent, tenant, VRF or size. "
        f"To keep that value, {keep}; to replace it with a new one, set on_change: replace."
    )
    return Decision(Action.FAIL, error=BerthError(Reason.CLAIM_CHANGED, msg))


def _returning(claim: Claim, dormant: Record, live: Record) -> Decision:
    """The claim is back at settings under which it had another value. It may not have both."""
    msg = (
        f"{claim.label} holds {live}, and had {dormant} with these settings. "
        "Put the other settings back, or set on_change: replace to return to that value."
    )
    return Decision(Action.FAIL, error=BerthError(Reason.CLAIM_CHANGED, msg))


def _tidy_up(claim: Claim, others: Sequence[Record], decision: Decision) -> Decision:
    """The claim has its value. Give up the one that this replaces, and point out one left under its earlier name."""
    for alias in claim.aliases:
        live = [record for record in others if _is_namesake(alias, record) and not record.is_dormant]
        left = [record for record in live if alias is not claim and record.is_keyed_by(alias)]
        notes = (
            f"{alias.label} holds {record} of its own. Remove previous_name from {claim.label}." for record in left
        )
        decision = replace(decision, warnings=(*decision.warnings, *notes))
        if claim.on_change == "replace":
            decision = _leave_or_give_up(alias, [record for record in live if record not in left], decision)
    return decision


def _own(claim: Claim, found: Sequence[Record]) -> list[Record]:
    return [record for record in found if record.is_keyed_by(claim) and record.in_vrf(claim.vrf)]


def decide(claim: Claim, found: Sequence[Record]) -> Decision:
    """``found`` has the records with the claim's hashes, and those with its name if ``looks_by_name``."""
    if claim.content is None:
        return _release(claim, found)
    return _within_limits(claim, _serve(claim, found))


def _within_limits(claim: Claim, decision: Decision) -> Decision:
    """Hold a record against the claim's plan and restriction. A live one stays, whatever they say."""
    record = decision.record
    if record is None or not (claim.planned or claim.restriction):
        return decision
    is_unplanned = claim.planned is not None and not choice.is_as_planned(claim.planned, record)
    is_outside = choice.breaks_restriction(claim, record.span)
    if record.unconfirmed and (is_unplanned or is_outside):
        return Decision(Action.CREATE, delete=(*decision.delete, record))
    if is_unplanned:
        proposals = tuple(twin for twin in decision.delete if twin.unconfirmed)
        return Decision(Action.FAIL, error=choice.plan_changed(claim, f"The claim holds {record}."), delete=proposals)
    if is_outside and claim.restriction:
        return _outside_restriction(claim, decision, record, claim.restriction)
    return decision


def _outside_restriction(claim: Claim, decision: Decision, record: Record, restriction: Restriction) -> Decision:
    """A released value does not come back, as the pool may have given it to somebody else since."""
    where = f"{record}, which lies outside {restriction.name}"
    if record.is_dormant:
        msg = f"{claim.label} would get back {where}. Keep that back again, or give the claim another name."
        return Decision(Action.FAIL, error=BerthError(Reason.CLAIM_CHANGED, msg))
    warning = f"{claim.label} holds {where}, so it could be given twice. Keep it back again, or release the claim."
    return replace(decision, warnings=(*decision.warnings, warning))


def _serve(claim: Claim, found: Sequence[Record]) -> Decision:
    own = _own(claim, found)
    live = [record for record in found if _is_namesake(claim, record) and not record.is_dormant]
    if not own:
        return _edited(claim, live) if live else _new_or_renamed(claim, found)
    if live and all(record.is_dormant for record in own) and claim.on_change != "replace":
        return _returning(claim, own[0], live[0])
    decision = _pick_winner(claim, own)
    if decision.then is not Action.KEEP:
        return decision
    return _tidy_up(claim, [record for record in found if record not in own], decision)


def _new_or_renamed(claim: Claim, found: Sequence[Record]) -> Decision:
    """A renamed claim takes the value of its earlier name, unless that was never reported."""
    if claim.previous is None:
        return Decision(Action.CREATE)
    decision = _serve(claim.previous, found)
    if decision.then is Action.CONFIRM and decision.record:
        return Decision(Action.CREATE, delete=(*decision.delete, decision.record))
    return decision


def looks_by_name(claim: Claim, by_hash: Sequence[Record]) -> bool:
    """A claim that found its record needs no second read."""
    if claim.on_change == "ignore":
        return False
    if claim.content is None or claim.on_change == "replace":
        return True
    return all(record.is_dormant for record in _own(claim, by_hash))


def adoption(claim: Claim, occupants: Sequence[Record]) -> Decision:
    """What to do about the place that a claim asks for, given the records that overlap it."""
    if not occupants:
        return Decision(Action.CREATE)
    if not claim.planned:
        return _adoption(claim, occupants)
    if claim.value and (decision := _adoption(claim, occupants)).record:  # A plan alone never makes a claim adopt.
        return decision
    other = occupants[0]
    difference = f"The {other.kind.name} {other} is in NetBox now, and belongs to {whose(other)}."
    return Decision(Action.FAIL, error=choice.plan_changed(claim, difference))


def _adoption(claim: Claim, occupants: Sequence[Record]) -> Decision:
    same = [record for record in occupants if record.kind is claim.kind and record.span == claim.value]
    claimed_inside = [record for record in occupants if record.kind is not claim.kind and record.hash]
    if len(same) != 1 or claimed_inside:
        other = (claimed_inside or occupants)[0]
        return _taken(f"The place overlaps the {other.kind.name} {other}, which belongs to {whose(other)}.")
    record = same[0]
    anothers = record.mark is not None and record.claim != claim.label
    if record.unconfirmed or (anothers and record.state == marks.LIVE):
        return _taken(f"{record} belongs to {whose(record)}.")
    if anothers and record.state == marks.HELD:
        return _taken(f"{record} is held for {whose(record)}.")
    if error := _from_elsewhere(claim, record) or _of_another_tenant(claim, record):
        return Decision(Action.FAIL, error=error)
    if not _may_adopt(claim, record):
        msg = f"{record} is already in NetBox and belongs to {whose(record)}. Set adopt: true to take it over."
        return Decision(Action.FAIL, error=BerthError(Reason.NOT_OWNED, msg))
    return Decision(Action.KEEP, record, warnings=(*_takeover(claim, record), *_adoption_notes(claim, record)))


def _of_another_tenant(claim: Claim, record: Record) -> BerthError | None:
    """A value that NetBox gives to another tenant is more likely mistyped than meant."""
    theirs, ours = dig(record.row, "tenant", "name"), claim.content and claim.content.tenant
    if (
        not (theirs and ours)
        or has_tenant(record.row, ours, is_created=claim.create_tenant)
        or record.claim == claim.label
    ):
        return None
    way_out = "Check the value, or change the record's tenant in NetBox first."
    return BerthError(Reason.NOT_OWNED, f"{record} belongs to the NetBox tenant {theirs}, not to {ours}. {way_out}")


def _adoption_notes(claim: Claim, record: Record) -> tuple[str, ...]:
    """What the record is used for, and the claim does not mention."""
    content = claim.content or Content()
    uses = []
    if (tenant := dig(record.row, "tenant", "name")) and not content.tenant:
        uses.append(f"belongs to the NetBox tenant {tenant}")
    if interface := dig(record.row, "assigned_object", "name"):
        host = dig(record.row, "assigned_object", "device", "name")
        host = host or dig(record.row, "assigned_object", "virtual_machine", "name")
        if not content.interface or (content.interface.name, content.interface.host) != (interface, host):
            uses.append(f"was assigned to {interface} of {host}")
    if not uses:
        return ()
    return (f"{claim.label} adopts {record}, which {' and '.join(uses)}. Releasing the claim will delete it.",)


def _taken(msg: str) -> Decision:
    return Decision(
        Action.FAIL, error=BerthError(NetBoxReason.VALUE_TAKEN, f"{msg} Ask for another value, or release that first.")
    )


def contest(ours: Record, rivals: Sequence[Record]) -> tuple[Record, ...]:
    """What must go before an unconfirmed record may be confirmed: itself, its rivals, or nothing."""
    if any(rival.kind is not ours.kind or rival.rank < ours.rank for rival in rivals):
        return (ours,)
    return tuple(rivals)
