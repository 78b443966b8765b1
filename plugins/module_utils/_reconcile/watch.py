"""Keep serving for a while. Threads read and serve; one loop, fed through an inbox, does all the scheduling."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from .._core.engine.outcome import Outcome
from .._core.errors import BerthError, Bug
from .._core.kube.kinds import Kind, Obj, Ref
from .._core.reasons import Reason
from .agenda import Agenda, Batch
from .feed import Event, Feed
from .passes import Run
from .survey import Survey, Target, installed, survey, try_list

SURVEY_EVERY = 5.0
PUBLISH_EVERY = 15.0
_TICK = 0.1
_OWN_WATCHES = 4  # Up to this many namespaces are each watched; more share one watch where that is allowed.
_READ_BY_NAME = 16


class Watch:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._until = time.monotonic() + run.spec.duration
        self._over = threading.Event()
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._agendas: dict[Kind, Agenda] = {}
        self._active: tuple[Target, ...] = ()
        self._followed: set[Kind] = set()
        self._unlisted: set[Feed] = set()

    def run(self, first: Survey) -> None:
        """Ends after ``duration``, once all that was seen until then has had a pass."""
        try:
            self._follow(first)
            self._spawn(partial(self._every, SURVEY_EVERY, self._survey))
            self._spawn(partial(self._every, PUBLISH_EVERY, self._run.metrics.publish))
            while self._step():
                self._run.context.progress(f"watching for {max(0, self._until - time.monotonic()):.0f} s more")
        finally:
            self._over.set()

    def _step(self) -> bool:
        with suppress(Empty):
            self._inbox.get(timeout=_TICK)()
            for _ in range(self._inbox.qsize()):
                self._inbox.get_nowait()()
        now = time.monotonic()
        if now >= self._until:
            self._over.set()
        for target in self._active:
            for batch in self._agendas[target.kind].take(now, only_new=self._over.is_set()):
                self._spawn(partial(self._serve, target, batch))
        return not self._over.is_set() or bool(self._unlisted) or any(a.batches for a in self._agendas.values())

    def _spawn(self, work: Callable[[], None]) -> None:
        """A thread that dies ends the run, which would otherwise go on blind."""

        def rethrow(error: Exception) -> None:
            raise error

        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._inbox.put(partial(rethrow, error))

        threading.Thread(target=guarded, daemon=True).start()

    def _every(self, seconds: float, work: Callable[[], None]) -> None:
        while not self._over.wait(seconds):
            try:
                work()
            except Exception as error:
                self._run.ledger.note_bug(Bug(error))

    def _survey(self) -> None:
        with suppress(BerthError):  # The feeds tell of a cluster that does not answer.
            self._follow(survey(self._run.context.fresh().kube, self._run.spec))

    def _follow(self, found: Survey) -> None:
        """Prepare feeds for the kinds that have none yet. It asks the server, so it leaves the rest to the loop."""
        kube, selector = self._run.context.fresh().kube, self._run.spec.selector
        feeds = []
        for target in found.targets:
            if target.kind not in self._followed:
                feeds += [(target, feed, True) for feed in self._feeds(target.kind, selector)]
                related = installed(kube, target.controller.wakes_on)
                feeds += [(target, feed, False) for kind in related for feed in self._feeds(kind, None)]
        self._followed.update(target.kind for target in found.targets)
        self._inbox.put(partial(self._surveyed, found, feeds))

    def _feeds(self, kind: Kind, selector: str | None) -> list[Feed]:
        kube, namespaces = self._run.context.kube, self._run.spec.namespaces
        if not (kind.namespaced and namespaces) or (len(namespaces) > _OWN_WATCHES and not try_list(kube, kind, None)):
            return [Feed(kube, kind, None, selector)]
        return [Feed(kube, kind, namespace, selector) for namespace in sorted(namespaces)]

    def _surveyed(self, found: Survey, feeds: Sequence[tuple[Target, Feed, bool]]) -> None:
        self._run.ledger.surveyed(found)
        for target in found.targets:
            fresh = Agenda(target.controller.retry_after, independent=target.controller.independent)
            agenda = self._agendas.setdefault(target.kind, fresh)
            if target not in self._active:
                agenda.wake_all()
        self._active = found.targets
        for target, feed, own in feeds:
            if own:
                self._unlisted.add(feed)
            handle = partial(self._saw_own if own else self._saw_related, self._agendas[target.kind], feed)
            self._spawn(partial(feed.follow, partial(self._post, handle), self._over, self._until))

    def _post(self, handle: Callable[..., None], *arguments: object) -> None:
        self._inbox.put(partial(handle, *arguments))

    def _saw_own(self, agenda: Agenda, feed: Feed, events: list[Event], error: BerthError | None) -> None:
        backlog = feed in self._unlisted
        self._unlisted.discard(feed)
        self._run.ledger.listed(feed.kind.name, feed.namespace, error)
        namespaces = self._run.spec.namespaces if feed.kind.namespaced else None
        for change, seen in events:
            if not namespaces or seen.ref.namespace in namespaces:
                agenda.saw(change, seen, backlog=backlog)
                if not agenda.holds(seen.ref):
                    self._run.ledger.forget(seen.ref)

    def _saw_related(self, agenda: Agenda, feed: Feed, events: list[Event], error: BerthError | None) -> None:
        if error and error.reason == Reason.FORBIDDEN:
            self._run.ledger.warn(f"This account may not watch {feed.kind.name}, so changes to one are noticed late.")
        for change, seen in events:
            agenda.saw_related(change, seen)

    def _serve(self, target: Target, batch: Batch) -> None:
        try:
            outcomes = self._run.serve(target, self._read(target.kind, batch.refs))
        except Exception as error:
            outcomes = dict.fromkeys(batch.refs, Outcome.of(error))
            for ref, outcome in outcomes.items():
                self._run.ledger.record(ref, outcome)
        self._post(self._served, self._agendas[target.kind], batch, outcomes)

    def _read(self, kind: Kind, refs: Sequence[Ref]) -> list[Obj]:
        """Resources are read just before their pass, so a controller never acts on an event's stale copy."""
        context = self._run.context
        if len(refs) <= _READ_BY_NAME:
            return [obj for obj in context.map(context.kube.get, refs) if obj]
        wanted = set(refs)
        return [obj for obj in self._run.selected(kind) if kind.ref_of(obj) in wanted]

    def _served(self, agenda: Agenda, batch: Batch, outcomes: dict[Ref, Outcome]) -> None:
        agenda.done(batch, outcomes, time.monotonic())
        for ref in batch.refs:
            if not agenda.holds(ref):
                self._run.ledger.forget(ref)
