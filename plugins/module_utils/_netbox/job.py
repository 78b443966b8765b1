"""One claim's progress through a run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .._core.errors import BerthError, RequestFailed
from .._core.netbox import Row
from .._core.outcome import Change, Outcome
from . import content
from .records import Record
from .spec import Claim

LOST_RACE = re.compile(r"inside range|overlap|Duplicate (IP address|prefix)")  # In NetBox's refusals.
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
        return Outcome(result.status, result.reason, result.msg, values, tuple(self.changes)).warn(*self.warnings)

    def fail(self, error: BerthError) -> None:
        self.result = Outcome.of(error)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Make an error this claim's outcome, so that it stops no other."""
        try:
            yield
        except BerthError as error:
            self.fail(error)

    def succeed(self, record: Record) -> None:
        self.record = record
        if self.created:
            self.note(None, {name: content.view(record.row).get(name) for name in _shown(record)})
        self.result = Outcome.ready(
            **content.values(record.kind, record.row, content.parent_of(self.claim, record.mark))
        )

    def note(self, before: Row | None, after: Row | None) -> None:
        change = Change(f"NetBox {self.claim}", _plain(before), _plain(after))
        if change not in self.changes:
            self.changes.append(change)

    def set_back(self, error: BerthError | None = None) -> None:
        """Read again after a pause, unless this has happened too often."""
        self.setbacks += 1
        self.faults += isinstance(error, RequestFailed) and error.uncertain
        self.should_pause = True
        if self.faults >= _MOST_FAULTS or self.setbacks >= _MOST_SETBACKS:
            self.fail(error or _contended(self.claim))

    def write_failed(self, record: Record, error: RequestFailed) -> None:
        """NetBox also answers 403 when the row has just gone, so only a second one is about permissions."""
        if error.reason == "Forbidden" and record.id not in self.forbidden:
            self.forbidden.add(record.id)
        elif error.stale or (record.unconfirmed and LOST_RACE.search(error.msg)):
            self.faults += error.status == 409  # A record that others depend on stays so.
            self.set_back(error)
        else:
            self.fail(error)


def _contended(claim: Claim) -> BerthError:
    return BerthError("Contended", f"Other writers kept getting in the way of {claim}. Run again, or set lock.")


def _shown(record: Record) -> list[str]:
    optional = ("tenant", "site", "dns_name", "interface", "tags", "description", "comments", "custom_fields")
    view = content.view(record.row)
    return [*record.kind.value_fields, *(name for name in optional if view.get(name))]


def _plain(row: Row | None) -> Row | None:
    return row | {"interface": str(row["interface"])} if row and row.get("interface") else row
