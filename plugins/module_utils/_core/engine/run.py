"""Carry out one plan: the only place where a write is sent or predicted, and where it is recorded."""

from __future__ import annotations

from typing import Any, cast

from ..errors import BerthError, RequestFailed
from ..task import trace
from ..task.context import Context
from .bulk import Bulk
from .job import Job
from .outcome import Change, Outcome
from .plan import Ending, Note, Plan, Read, Stale, Warn, Write


class Run:
    """One job's plan in one round. ``step`` is what the plan waits for, and None once it has ended."""

    _change: Change

    def __init__(self, context: Context, job: Job, plan: Plan) -> None:
        self.job = job
        self.step: Write | Read | None = None
        self._context = context
        self._plan = plan
        self._has_written = False

    def resume(self, answer: Any = None) -> None:
        """Let the planner go on to its next read or write. An exception is raised in it."""
        self.step = None
        try:
            step = self._plan.throw(answer) if isinstance(answer, Exception) else self._plan.send(answer)
            while isinstance(step, Warn | Note):
                if isinstance(step, Warn):
                    self.job.warnings.append(step.text)
                else:
                    self._trace(step.text)
                step = next(self._plan)
            if not isinstance(step, Read):
                self._change = step.describe()
            self.step = step
        except StopIteration as end:
            self._end(end.value)
        except Stale as stale:
            if not self._start_over(stale.cause):
                self._end(Outcome.of(stale.cause))
        except Exception as error:
            self._end(Outcome.of(error))

    def proceed(self) -> None:
        """Take steps until the plan ends, or has to wait for the others."""
        while self.step is not None and not isinstance(self.step, Bulk):
            self.take_step()

    def take_step(self) -> None:
        step = self.step
        if step is None or not (isinstance(step, Read) or self.may_send()):
            return
        try:
            with trace.about(self.job.title):
                answer = self._answer_to(step)
        except Exception as error:
            answer = error
        self.take(answer)

    def _answer_to(self, step: Write | Read) -> Any:
        if isinstance(step, Read):
            return step.fetch(self.job.server)
        if self._context.check:
            return step.predict(self.job.server)
        return step.send(self.job.server)

    def may_send(self) -> bool:
        """False if this write has gone unanswered too often, or the gate refuses it. The planner gets the error."""
        try:
            self.job.check_repeat(self._change)
            if self._context.mode.gate and not self._context.check:
                self._context.mode.gate(self._change)
        except BerthError as error:
            self.resume(error)
            return False
        return True

    def take(self, answer: Any) -> None:
        """Deal with the answer to the step, which may be an exception."""
        if isinstance(self.step, Read):
            self.resume(answer)
            return
        write = cast(Write, self.step)
        if isinstance(answer, Exception):
            self._write_failed(write, answer)
            return
        self.job.note_write(write, self._change, answer)
        self._has_written = True
        self._trace(self._change)
        self.resume(answer)

    def _write_failed(self, write: Write, error: Exception) -> None:
        if isinstance(error, RequestFailed) and error.uncertain:
            self.job.note_lost_reply(write, self._change, error)
        if isinstance(error, RequestFailed) and self.job.starts_over(write, error) and self._start_over(error):
            self.job.stopped_at = write
            return
        self.resume(error)

    def _start_over(self, cause: BerthError) -> bool:
        if not self.job.set_back():
            return False
        self._trace(f"reads again after {cause.reason}: {cause.msg}")
        self.step = None
        return True

    def _end(self, ending: Ending) -> None:
        if isinstance(ending, Outcome):
            self.job.outcome = ending
        elif not self._has_written:
            self.job.stall()
            if self.job.stalls >= self.job.budget.stalls:
                self.job.fail(self.job.contended())
        self._trace(self.job.outcome or "reads again")

    def _trace(self, decision: Change | Outcome | str) -> None:
        if self._context.mode.trace:
            text = decision if isinstance(decision, str) else decision.summary
            self._context.trace(f"{self.job.title}: {text}")
