"""Run one set on the driver: draft from a snapshot, carry the plan out, and after a setback read the set again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from .._core import clock
from .._core.engine.driver import drive
from .._core.engine.job import Budget, Job
from .._core.engine.plan import Plan
from .._core.errors import BerthError
from .._core.kube.client import Kube
from .._core.kube.marks import takeover
from .._core.kube.writes import KubeWrite
from .._core.task.context import Context
from .draft import Draft
from .kinds import WHOLE_SET
from .observe import Snapshot, observe, observe_stored
from .plan import next_draft, plan
from .renew import next_renewal
from .report import report
from .spec import Spec


class Way(NamedTuple):
    """How sets are read, and how their writes are listed."""

    observe: Callable[[Kube, Sequence[Spec]], list[Snapshot]]
    draft: Callable[[Snapshot, datetime, datetime | None], Draft]


IN_FULL = Way(observe, next_draft)
RENEWALS_ONLY = Way(observe_stored, next_renewal)


class SetJob(Job):
    """Each set has a ``drive`` of its own. The driver starts its plans on one thread, and making keys takes time."""

    budget = Budget(setbacks=10, lost_replies=10)  # A set has many writes, and each may lose its reply.

    def __init__(self, context: Context, spec: Spec, snapshot: Snapshot, way: Way = IN_FULL) -> None:
        super().__init__(spec.title, context.kube)
        self._context = context
        self._spec = spec
        self._way = way
        self.draft = way.draft(snapshot, clock.now(), context.mode.as_of)
        """That of the latest round."""

    def run(self) -> None:
        drive(self._context, [self], self._plan_round)
        for sent in self.sent:
            if isinstance(sent.write, KubeWrite):
                self.warnings += takeover.losses_of(sent.write, self._spec.owner)

    def _plan_round(self, _: Sequence[Job]) -> list[tuple[Job, Plan]]:
        """A setback has the whole set read again: a certificate must be judged beside the CA of the same moment."""
        if self.setbacks:
            try:
                (snapshot,) = self._way.observe(self.server, [self._spec])
            except BerthError as error:
                self.draft.problems[WHOLE_SET] = error
                self.outcome = report(self.draft)
                return []
            self.draft = self._way.draft(snapshot, clock.now(), self._context.mode.as_of)
        return [(self, plan(self.draft))]
