"""What became of one tenant, and its form as ``tenant_result``."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from .._core.engine.isolation import isolated
from .._core.engine.outcome import Outcome, Status
from .._core.engine.stage import Section
from .._core.task import report
from .._core.task.context import Context
from .._core.task.report import Result
from .._netbox.spec import Claim
from .tenant import Tenant

T = TypeVar("T")


@dataclass(frozen=True)
class Entry:
    field: str
    """What the user knows it by: a variable's path, or an object's name."""
    outcome: Outcome
    section: Section | None = None
    name: str = ""


@dataclass
class Record:
    tenant: Tenant
    context: Context
    entries: list[Entry] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    """The NetBox claims that the inventory lists."""

    def note(self, about: str, outcome: Outcome) -> None:
        """Keep an outcome that is no item's, if it says anything."""
        if outcome.changes or outcome.warnings or outcome.status in (Status.FAILED, Status.WAITING):
            self.entries.append(Entry(about, outcome))

    def warn(self, warning: str) -> None:
        self.note("", Outcome.ready().warn(warning))

    @contextmanager
    def guarded(self, about: str) -> Iterator[None]:
        """Make an error this tenant's, so that it stops no other."""
        try:
            yield
        except Exception as error:
            self.note(about, Outcome.of(error))

    def having(self, *statuses: Status) -> list[Entry]:
        return [entry for entry in self.entries if entry.outcome.status in statuses]

    @property
    def status(self) -> Status:
        if self.having(Status.FAILED):
            return Status.FAILED
        if self.having(Status.WAITING):
            return Status.WAITING
        return Status.ABSENT if self.tenant.absent else Status.READY

    def result(self) -> Result:
        troubles = self.having(Status.FAILED) or self.having(Status.WAITING)
        sentences = (f"{entry.field}: {entry.outcome.msg}" if entry.field else entry.outcome.msg for entry in troubles)
        result = report.task(self.context, [(entry.field, entry.outcome) for entry in self.entries])
        result |= {
            "name": self.tenant.name,
            "namespace": self.tenant.namespace,
            "status": str(self.status),
            "failed": self.status == Status.FAILED or (self.status == Status.WAITING and self.tenant.fail_on_waiting),
            "reason": str(troubles[0].outcome.reason) if troubles else self.status.capitalize(),
            "msg": self.context.secrets.scrub("\n".join(sentences)) if troubles else "",
        }
        for entry in self.entries:
            if entry.section is None:
                continue
            item = report.item(self.context, entry.name, entry.outcome)
            if self.tenant.absent:
                result.setdefault("removed", []).append({"section": entry.section.key, **item})
            elif entry.section.by_name:
                result.setdefault(entry.section.key, {})[entry.name] = item
            else:
                result[entry.section.key] = item
        return result


def for_all(work: Callable[[Sequence[T]], Sequence[Outcome]], batch: Sequence[T]) -> Sequence[Outcome]:
    """An outcome for each entry, whatever the work on the whole batch raises."""
    return isolated(work, batch, title=lambda entry: "") if batch else []
