"""A claim's job: how often it starts over, and how its writes are summed up for ``--diff``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..._core.engine.job import Budget, Job, Sent
from ..._core.engine.outcome import Change, Outcome
from ..._core.engine.plan import Write
from ..._core.errors import BerthError, RequestFailed
from ..._core.task.context import Context
from ..model import content
from ..model.records import Record
from ..spec import Claim
from .confirm import Barrier
from .create import Create
from .ipam import Ipam
from .preview import ipam_for
from .progress import Progress
from .tenants import CreateTenant
from .writes import TakeBack, Update, change, identity

_SHOWN_IF_SET = ("tenant", "site", "dns_name", "interface", "tags", "description", "comments", "custom_fields")


class ClaimJob(Job):
    budget = Budget(setbacks=20)  # Some run wins each race, so a crowd gets through.

    def __init__(self, claim: Claim, ipam: Ipam) -> None:
        super().__init__(str(claim), ipam)
        self.claim = claim
        self.progress = Progress(claim)

    def contended(self) -> BerthError:
        return self.progress.contended()

    def starts_over(self, write: Write, error: RequestFailed) -> bool:
        """NetBox's conflict is 412. Its 404 and 409 have several meanings, which the planner tells apart."""
        return error.stale and error.status not in (404, 409) and not isinstance(write, TakeBack)

    def note_write(self, write: Write, change: Change, answer: Any) -> None:
        """A NetBox tenant that many claims need is a change of the first only."""
        if answer or not isinstance(write, CreateTenant):
            super().note_write(write, change, answer)

    def stall(self) -> None:
        """A claim that waits for its turn in the list has no rival to pause for. Only a setback brings a pause."""

    def set_back(self) -> bool:
        may_start_over = super().set_back()
        self.stalls, self.is_stalled = self.setbacks + 1, True
        return may_start_over

    @property
    def result(self) -> Outcome:
        result = super().result
        return replace(result, values={**result.values, "namespace": self.claim.namespace})

    @property
    def changes(self) -> list[Change]:
        """Creating a record is one change, however many tries and requests it took."""
        changes: list[Change] = []
        for sent in self.sent:
            if not self._is_part_of_creating(sent) and sent.change not in changes:
                changes.append(sent.change)
        if self.progress.record:
            return [*changes, *self._creation(self.progress.record)]
        return [*self._unreported_creation(), *changes]

    def _is_part_of_creating(self, sent: Sent) -> bool:
        if _confirms(sent):
            return self.progress.created or self.progress.record is not None
        return isinstance(sent.write, Create | Barrier)

    def _creation(self, record: Record) -> list[Change]:
        """The record as it was read back or, if it is only predicted, as it would be sent.

        To the claim, a record that another run has left unconfirmed is new as well.
        """
        created = self.progress.created
        if not created and not any(map(_confirms, self.sent)):
            return [sent.change for sent in self.sent if isinstance(sent.write, Create) and not sent.doubt]
        view = content.view(record.row)
        shown = [*record.kind.value_fields, *filter(view.get, _SHOWN_IF_SET)]
        return [change(self.progress, None, {name: view[name] for name in shown}, is_interim=not created)]

    def _unreported_creation(self) -> list[Change]:
        """A claim that fails after its record was created has changed NetBox all the same."""
        if self.progress.stored:
            return [change(self.progress, None, identity(self.progress.stored))]
        if self.progress.in_doubt:
            return [change(self.progress, None, {"id": "unknown, as NetBox's answer was lost"})]
        return []


def _confirms(sent: Sent) -> bool:
    return isinstance(sent.write, Update) and sent.write.record.unconfirmed


def jobs_for(context: Context, claims: Sequence[Claim]) -> tuple[list[ClaimJob], dict[Ipam, list[ClaimJob]]]:
    """A job for each claim, in order, and the same jobs in one batch for each kind."""
    kinds = sorted({claim.kind for claim in claims}, key=lambda kind: kind.name)
    ipams = {kind: ipam_for(context, kind) for kind in kinds}
    jobs = [ClaimJob(claim, ipams[claim.kind]) for claim in claims]
    return jobs, {ipam: [job for job in jobs if job.server is ipam] for ipam in ipams.values()}
