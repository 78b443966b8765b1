"""One claim's progress through a run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from ..._core.engine.outcome import Change, Outcome
from ..._core.errors import BerthError, RequestFailed
from ..._core.netbox.client import Row
from ..._core.reasons import Reason
from ..model import content
from ..model.records import Record
from ..spec import Claim

LOST_RACE = re.compile(r"inside range|overlap|Duplicate (IP address|prefix)")  # In NetBox's refusals.
LONGEST_LIST = 100  # Longer lists are no faster, and hold NetBox's lock for all its users.
_MOST_FAULTS = 4  # Requests that got no answer or a server error.
_MOST_SETBACKS = 20  # Races lost. Some run wins each of them.


@dataclass(eq=False)
class Job:
    claim: Claim
    result: Outcome | None = None
    record: Record | None = None
    """What a ready claim holds. In check mode, what it would hold, with no id."""
    parent: Record | None = None
    """Where this run looked for a new value."""
    created: bool = False
    """This run has sent a request that may have created a record."""
    picked: bool = False
    """That request left the place to NetBox."""
    stored: Record | None = None
    """What NetBox said that it created, until that is known to be gone. It is never reported as the claim's value."""
    in_doubt: bool = False
    """That request had no clear answer, and no read has yet shown that it created nothing."""
    list_limit: int = LONGEST_LIST
    """Halved whenever NetBox refuses a list with this claim in it and does not say for which entry."""
    avoidable: tuple[Record, ...] = ()
    """Ranges in the parent that the new value may lie in, though that is worth a warning."""
    duplicates: int = 0
    """Times that its value was seen to be another record's as well."""
    unconfirmed: Record | None = None
    """The record that this run last tried to confirm."""
    cramped: bool = False
    """NetBox found no room for a list with this claim in it."""
    misses: int = 0
    """Times that no room was left for it."""
    refusal: BerthError | None = None
    """Final, unless the next read finds the claim's record."""
    races: int = 0
    """Times that another run took the place that Berth had picked for it."""
    setbacks: int = 0
    faults: int = 0
    should_pause: bool = False
    forbidden: set[int] = field(default_factory=set)
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        result = self.result or Outcome.of(_contended(self.claim))
        values = {**result.values, "namespace": self.claim.namespace}
        changes = (*self._unreported_creation(), *self.changes)
        return replace(result, values=values, changes=changes).warn(*self.warnings)

    def _unreported_creation(self) -> list[Change]:
        """A claim that fails after its record was created has changed NetBox all the same."""
        if self.record is None and self.stored:
            return [self._change(None, _identity(self.stored))]
        if self.record is None and self.in_doubt:
            return [self._change(None, {"id": "unknown, as NetBox's answer was lost"})]
        return []

    def fail(self, error: Exception) -> None:
        if error is self.refusal:  # A read came first, and found no record.
            self.in_doubt = False
        self.result = Outcome.of(error)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Make any error this claim's outcome, so that it stops no other."""
        try:
            yield
        except Exception as error:
            self.fail(error)

    def succeed(self, record: Record) -> None:
        values = content.values(record.kind, record.row, content.parent_of(self.claim, record.mark))
        if self.created:
            self.note(None, {name: content.view(record.row).get(name) for name in _shown(record)})
        self.record, self.result = record, Outcome.ready(**values)

    def note(self, before: Row | None, after: Row | None) -> None:
        change = self._change(before, after)
        if change not in self.changes:
            self.changes.append(change)

    def note_deleted(self, record: Record) -> None:
        self.note(_identity(record), None)

    def _change(self, before: Row | None, after: Row | None) -> Change:
        return Change(f"NetBox {self.claim}", _plain(before), _plain(after))

    def set_back(self, error: BerthError | None = None) -> None:
        """Read again after a pause, unless this has happened too often."""
        self.setbacks += 1
        self.faults += isinstance(error, RequestFailed) and error.uncertain
        self.should_pause = True
        if self.faults >= _MOST_FAULTS or self.setbacks >= _MOST_SETBACKS:
            self.fail(error or _contended(self.claim))

    def creation_failed(self, error: RequestFailed) -> None:
        """Like ``set_back``, except that the last try is looked up too."""
        is_last = error.uncertain and self.faults + 1 >= _MOST_FAULTS
        if is_last or not error.stale:
            self.refusal = error
        else:
            self.set_back(error)

    def write_failed(self, record: Record, error: RequestFailed) -> None:
        """NetBox answers 403 or 404 when the row has just gone, so only a second one is about permissions."""
        is_denied = error.reason in (Reason.FORBIDDEN, Reason.NOT_FOUND)
        if is_denied and record.id not in self.forbidden:
            self.forbidden.add(record.id)
        elif error.reason == Reason.NOT_FOUND:
            msg = f"The token may view {record}, but not change or delete it. Check its permissions' constraints."
            self.fail(BerthError(Reason.FORBIDDEN, msg))
        elif error.stale or (record.unconfirmed and LOST_RACE.search(error.msg)):
            self.faults += error.status == 409  # A record that others depend on stays so.
            self.set_back(error)
        else:
            self.fail(error)


def _contended(claim: Claim) -> BerthError:
    return BerthError(Reason.CONTENDED, f"Other writers kept getting in the way of {claim}. Run again, or set lock.")


def _identity(record: Record) -> Row:
    return {name: record.row[name] for name in ("id", *record.kind.value_fields)}


def _shown(record: Record) -> list[str]:
    optional = ("tenant", "site", "dns_name", "interface", "tags", "description", "comments", "custom_fields")
    view = content.view(record.row)
    return [*record.kind.value_fields, *(name for name in optional if view.get(name))]


def _plain(row: Row | None) -> Row | None:
    return row | {"interface": str(row["interface"])} if row and row.get("interface") else row
