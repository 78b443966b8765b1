"""One tenant's part of a run: what became of its items and checks, and the ``tenant_result`` that sums it up."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .._core.engine.isolation import isolated
from .._core.engine.outcome import Outcome, Status
from .._core.engine.stage import Section
from .._core.task import report
from .._core.task.context import Context
from .._core.task.options import Params
from .._core.task.report import Result
from .._netbox.spec import Claim
from .._outputs.stage import SECTION as OUTPUTS
from .references.nodes import Wiring
from .tenant import Tenant
from .unlisted.model import Unlisted

T = TypeVar("T")


@dataclass(frozen=True)
class NamedOutcome:
    field: str
    """What the user knows it by: a variable's path, or an object's name. Empty if it is the whole tenant's."""
    outcome: Outcome
    section: Section | None = None
    """Set if it is an item's, and then ``name`` is that item's name."""
    name: str = ""
    is_pruned: bool = False
    """The item is not listed, and the outcome is that of its removal."""
    unlisted: Unlisted | None = None
    """Set if it only tells of an item that is not listed, and stays."""

    def with_field(self, text: str) -> str:
        return f"{self.field}: {text}" if self.field else text


@dataclass
class TenantRun:
    tenant: Tenant
    context: Context
    outcomes: list[NamedOutcome] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    """The NetBox claims that the inventory lists."""
    wiring: Wiring | None = None
    """How its items feed each other. None if they are independent, and it has no outputs."""
    planned: Mapping[str, Mapping[str, Any]] | None = None
    """If the run applies a saved plan: the values that it has for each item, by the item's path."""
    still_held: dict[tuple[Section, str], str] = field(default_factory=dict)
    """Under ``tenant_adopt``: the hold that an original controller keeps on an item, by its section and key."""
    parsed: dict[tuple[Section, str], tuple[Params, tuple[Params, Any]]] = field(default_factory=dict, repr=False)
    """By section and name: the options that were last read, and what came of them."""

    def read(self, section: Section, options: Params) -> tuple[Params, Any]:
        """An item's checked options and its spec. What was checked beforehand is not parsed again to be served."""
        key = section, str(options.get("name"))
        if key not in self.parsed or self.parsed[key][0] != options:
            self.parsed[key] = dict(options), section.capability.read(self.context, options)
        return self.parsed[key][1]

    @property
    def is_traced(self) -> bool:
        return self.context.mode.trace is not None

    def trace(self, decision: str) -> None:
        """Say under ``-vvv`` what was decided for this tenant."""
        self.context.trace(f"tenant {self.tenant.name}: {decision}")

    def add(self, named: NamedOutcome) -> None:
        self.outcomes.append(named)
        if self.is_traced:
            self.trace(named.with_field(_summary(named.outcome)))

    def note(self, about: str, outcome: Outcome) -> None:
        """Keep an outcome that is no item's, if it says anything."""
        if outcome.changes or outcome.warnings or outcome.status in (Status.FAILED, Status.WAITING):
            self.add(NamedOutcome(about, outcome))

    def warn(self, warning: str) -> None:
        self.outcomes.append(NamedOutcome("", Outcome.ready().warn(warning)))
        self.trace(f"warning: {warning}")

    @contextmanager
    def guarded(self, about: str) -> Iterator[None]:
        """Make an error this tenant's, so that it stops no other."""
        try:
            yield
        except Exception as error:
            self.note(about, Outcome.of(error))

    def having(self, *statuses: Status) -> list[NamedOutcome]:
        return [named for named in self.outcomes if named.outcome.status in statuses]

    @property
    def status(self) -> Status:
        if self.having(Status.FAILED):
            return Status.FAILED
        if self.having(Status.WAITING):
            return Status.WAITING
        return Status.ABSENT if self.tenant.absent else Status.READY

    def result(self) -> Result:
        status = self.status
        troubles = self.having(Status.FAILED) or self.having(Status.WAITING)
        waits_too_long = status == Status.WAITING and self.tenant.fail_on_waiting
        result = report.task(self.context, [(named.field, named.outcome) for named in self.outcomes])
        result |= {
            "name": self.tenant.name,
            "namespace": self.tenant.namespace,
            "status": str(status),
            "failed": status == Status.FAILED or waits_too_long,
            "reason": str(troubles[0].outcome.reason) if troubles else status.capitalize(),
            "msg": self.context.secrets.scrub("\n".join(named.with_field(named.outcome.msg) for named in troubles)),
        }
        return result | self._items()

    def _items(self) -> Result:
        """The items' results, under their sections' keys, or under ``removed`` or ``unlisted``."""
        items: Result = {}
        for named in self.outcomes:
            if named.unlisted:
                items.setdefault("unlisted", []).append(named.unlisted.result())
            if named.section is None:
                continue
            item = report.item(self.context, named.name, named.outcome)
            if self.tenant.absent or named.is_pruned:
                items.setdefault("removed", []).append({"section": named.section.key, **item})
            elif named.section is OUTPUTS:
                items[named.section.key] = item.get("outputs") or {}
            elif named.section.by_name:
                items.setdefault(named.section.key, {})[named.name] = item
            else:
                items[named.section.key] = item
        return items


def _summary(outcome: Outcome) -> str:
    parts = [outcome.summary, *(f"warning: {warning}" for warning in outcome.warnings)]
    if outcome.changes:
        parts.insert(0, "changed")
    return ", ".join(parts)


def for_all(work: Callable[[Sequence[T]], Sequence[Outcome]], batch: Sequence[T]) -> Sequence[Outcome]:
    """An outcome for each member of the batch, whatever the work on the whole of it raises."""
    return isolated(work, batch, title=lambda member: "") if batch else []
