"""One claim's plan for one round: clean up, then keep, confirm or create its record.

A value is reported only from a read, or from a write that named the version read. So a plan can be cut short at any
request, and any number of runs can work at once.
"""

from __future__ import annotations

from dataclasses import replace
from datetime import timedelta
from typing import Any

from ..._core import clock
from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.plan import PLAN_AGAIN, Note, Plan, Steps, Warn
from ..._core.errors import BerthError, InvalidInput
from ..._core.netbox.client import Row
from ..._core.reasons import Reason
from ..model import content, dormant
from ..model.records import Record
from ..spec import Claim
from .checks.duplicates import is_sole_value
from .confirm import confirm
from .decision import Action, Decision, decide
from .ipam import Snapshot
from .plan_new import create_or_adopt
from .progress import Progress
from .steps import CheckUse, Now, refuse_host_mask, require_if_match, wanted_fields
from .writes import delete, update


def plan_claim(progress: Progress, snapshot: Snapshot) -> Plan:
    """Yield the writes that leave the claim with one record, or with none if it is released."""
    claim, records = progress.claim, snapshot.records[progress]
    decision = decide(claim, records)
    if decision.record and len(records) > 1:
        yield Note(f"{decision.record.with_id} wins among {', '.join(record.with_id for record in records)}")
    _refuse_shared(claim, decision, snapshot)

    if not decision.replaces(claim):  # An earlier value is given up only once the new one is there.
        decision = yield from check_releases(claim, decision)
        if decision.cleanup:
            yield from clean_up(progress, snapshot, decision)
            return PLAN_AGAIN

    yield from map(Warn, decision.warnings)
    if decision.error:
        raise decision.error
    if decision.then is Action.WAIT:
        return PLAN_AGAIN
    if decision.then is Action.ABSENT:
        return _absent(decision)
    record = yield from _obtain(progress, snapshot, decision)
    if record is None:
        return PLAN_AGAIN
    values = content.values(record.kind, record.row, content.parent_of(claim, record.mark))
    progress.record = record
    return ready(decision, **values)


def check_releases(claim: Claim, decision: Decision) -> Steps[Decision]:
    """The decision with only those releases that may be made now. Raises if a released claim's value is in use."""
    if decision.on_hold:
        decision = decision.without_expired_holds((yield Now()))
    if not decision.releases:
        return decision
    refusal = None
    releases = yield CheckUse(claim, decision.releases)
    for release in releases:
        yield from map(Warn, release.warnings)
        refusal = release.refusal or refusal
    if refusal and claim.content is None:
        raise refusal
    if refusal:
        return decision.without_releases(refusal)
    if any(release.goes_later for release in releases):
        yield Note("waits until the values inside its prefix have gone")
        return Decision(Action.WAIT)
    return decision


def _obtain(progress: Progress, snapshot: Snapshot, decision: Decision) -> Steps[Record | None]:
    """The record that the claim may be told, or None if another read must come first."""
    if decision.then is Action.CONFIRM and decision.record:
        confirmed = yield from confirm(progress, snapshot, decision.record)
        if progress.claim.on_change == "replace":  # The next round gives up the earlier value.
            return None
        return confirmed
    record = decision.record or (yield from create_or_adopt(progress, snapshot))
    if record is None:
        return None
    return (yield from _keep(progress, snapshot, record))


def _keep(progress: Progress, snapshot: Snapshot, record: Record) -> Steps[Record | None]:
    """Put the record's fields right. One that gets a new hash must be read by that hash before it is reported."""
    if not (yield from is_sole_value(progress, record)):
        return None
    fields = yield from wanted_fields(progress, record)
    if not fields:
        return record
    updated = yield from _update(progress, snapshot, record, fields)
    return updated if updated.hash == record.hash else None


def clean_up(progress: Progress, snapshot: Snapshot, decision: Decision) -> Steps[None]:
    """Delete, preserve or hold the records that the claim gives up."""
    yield from delete(progress, decision.delete)
    for record in decision.preserve:
        yield from update(progress, record, dormant.preserved(record))
    for record in decision.hold:
        yield from _hold(progress, record)
    for record in decision.set_aside:
        yield from _update(progress, snapshot, record, dormant.set_aside(record, snapshot.hash_field))


def _hold(progress: Progress, record: Record) -> Steps[None]:
    """NetBox does not let a machine's primary address lose its interface. Such an address is held with it."""
    now = yield Now()
    start = now.replace(microsecond=0) + timedelta(seconds=1)  # Rounded up, as the mark stores whole seconds.
    fields = dormant.held(progress.claim, record, start + (progress.claim.release_after or timedelta()))
    try:
        yield from update(progress, record, fields)
    except BerthError as error:
        if error.reason != Reason.REJECTED or not record.row.get("assigned_object"):
            raise
        yield Warn(f"{record} is held with its interface. {error.msg}")
        yield from update(progress, record, {name: value for name, value in fields.items() if name != "interface"})


def _update(progress: Progress, snapshot: Snapshot, record: Record, fields: Row) -> Steps[Record]:
    """An update that may give the record another hash or owner, and so another claim."""
    if "address" in fields:
        refuse_host_mask(progress.claim, snapshot)
    if snapshot.hash_field in fields.get("custom_fields", ()) or _changes_owner(progress.claim, record):
        require_if_match(progress.claim, snapshot, "adopted, renamed or kept for an edited claim")
    return (yield from update(progress, record, fields))


def _changes_owner(claim: Claim, record: Record) -> bool:
    if record.mark is None:
        return False
    is_other_tenant = bool(record.tenant and claim.part_of and record.tenant != claim.part_of)
    return is_other_tenant or not record.is_of(claim.installation)


def _refuse_shared(claim: Claim, decision: Decision, snapshot: Snapshot) -> None:
    """A claim may not take or release, by ``previous_name``, the record of a claim that is still in the list."""
    previous = claim.previous
    if previous is None or previous.label not in snapshot.listed:
        return
    if any(record and record.claim == previous.label for record in (decision.record, *decision.cleanup)):
        raise InvalidInput(f"previous_name {previous.name} is also the name of a claim in this list. Drop one.")


def ready(decision: Decision, **values: Any) -> Outcome:
    """A claim waits as long as the value that it replaces is in use."""
    refusal = decision.release_refusal
    if refusal is None:
        return Outcome.ready(**values)
    msg = f"The claim has its new value, and keeps the earlier one for now. {refusal.msg}"
    return Outcome(Status.WAITING, refusal.reason, msg, values)


def _absent(decision: Decision) -> Outcome:
    ends = [record.mark.until for record in decision.on_hold if record.mark and record.mark.until]
    if not ends:
        return Outcome.absent()
    until = clock.stamp(max(ends))
    msg = f"{decision.on_hold[0]} is held until {until}. The same claim gets it back."
    return replace(Outcome.absent(held_until=until), msg=msg)
