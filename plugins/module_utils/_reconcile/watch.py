"""A run with ``duration``: keep serving for a while.

Informers and passes run in threads of their own, and post what they have to tell to an inbox. One loop empties it and
starts the passes that are due. Only that loop touches the workqueues, so they need no lock.
"""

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
from .informer import Event, Informer
from .reconciler import Reconciler
from .selection import Selection, ServedKind, installed, select_kinds, try_list
from .workqueue import Batch, WorkQueue

SELECT_EVERY = 5.0
PUBLISH_EVERY = 15.0
_TICK = 0.1
_STUCK_AFTER = 60.0
_OWN_WATCHES = 4  # Up to this many namespaces are each watched; more share one watch where that is allowed.
_READ_BY_NAME = 16


class Watch:
    def __init__(self, reconciler: Reconciler) -> None:
        self._reconciler = reconciler
        self._context = reconciler.context
        self._spec = reconciler.spec
        self._tally = reconciler.tally
        self._until = time.monotonic() + reconciler.spec.duration
        self._over = threading.Event()
        self._inbox: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._queues: dict[Kind, WorkQueue] = {}
        self._served: tuple[ServedKind, ...] = ()
        self._followed: set[Kind] = set()
        self._unsynced: set[Informer] = set()
        """Informers of served kinds whose first list has yet to come."""
        self._is_synced = False
        self._last_turn = time.monotonic()

    @property
    def is_alive(self) -> bool:
        return time.monotonic() - self._last_turn < _STUCK_AFTER

    @property
    def is_ready(self) -> bool:
        """Whether every served kind has been listed, and can still be read."""
        return self._is_synced and not self._tally.unread()

    def run(self, first: Selection) -> None:
        """Serve until ``duration`` is over, and all that was seen until then has had a pass."""
        try:
            self._follow(first)
            self._spawn(self._every, SELECT_EVERY, self._select_again)
            self._spawn(self._every, PUBLISH_EVERY, self._reconciler.metrics.publish)
            while True:
                self._empty_inbox()
                self._start_due_passes()
                self._is_synced, self._last_turn = not self._unsynced, time.monotonic()
                if self._is_finished():
                    return
                self._context.progress(f"watching for {max(0, self._until - time.monotonic()):.0f} s more")
        finally:
            self._over.set()

    def _post(self, handle: Callable[..., None], *arguments: object) -> None:
        """Have the loop make this call."""
        self._inbox.put(partial(handle, *arguments))

    def _spawn(self, work: Callable[..., None], *arguments: object) -> None:
        """Make this call in a new thread. One that dies ends the run, which would otherwise go on blind."""

        def rethrow(error: Exception) -> None:
            raise error

        def guarded() -> None:
            try:
                work(*arguments)
            except Exception as error:
                self._post(rethrow, error)

        threading.Thread(target=guarded, daemon=True).start()

    # In the loop.

    def _empty_inbox(self) -> None:
        """Wait a moment for the first call, then make those that have gathered."""
        with suppress(Empty):
            call = self._inbox.get(timeout=_TICK)
            call()
            for _ in range(self._inbox.qsize()):
                call = self._inbox.get_nowait()
                call()

    def _start_due_passes(self) -> None:
        now = time.monotonic()
        if now >= self._until:
            self._over.set()
        for served in self._served:
            for batch in self._queues[served.kind].take(now, only_new=self._over.is_set()):
                self._spawn(self._serve, served, batch)

    def _is_finished(self) -> bool:
        if not self._over.is_set() or self._unsynced:
            return False
        return not any(queue.batches for queue in self._queues.values())

    def _on_selection(self, selection: Selection) -> None:
        self._tally.note_selection(selection)
        for served in selection.served:
            controller = served.controller
            if served.kind not in self._queues:
                self._queues[served.kind] = WorkQueue(controller.retry_after, independent=controller.independent)
            if served not in self._served:
                self._queues[served.kind].wake_all()
        self._served = selection.served

    def _start_informers(self, kind: Kind, own: Sequence[Informer], related: Sequence[Informer]) -> None:
        self._unsynced.update(own)
        for informers, handle in ((own, self._on_own_events), (related, self._on_related_events)):
            for informer in informers:
                post = partial(self._post, handle, self._queues[kind], informer)
                self._spawn(informer.run, post, self._over, self._until)

    def _on_own_events(
        self, queue: WorkQueue, informer: Informer, events: list[Event], error: BerthError | None
    ) -> None:
        is_first_list = informer in self._unsynced
        self._unsynced.discard(informer)
        self._tally.note_list(informer.kind.name, informer.namespace, error)
        namespaces = self._spec.namespaces if informer.kind.namespaced else None
        for event_type, meta in events:
            if namespaces and meta.ref.namespace not in namespaces:
                continue
            queue.saw(event_type, meta, backlog=is_first_list)
            if not queue.knows(meta.ref):
                self._tally.forget(meta.ref)

    def _on_related_events(
        self, queue: WorkQueue, informer: Informer, events: list[Event], error: BerthError | None
    ) -> None:
        if error and error.reason == Reason.FORBIDDEN:
            self._tally.warn(f"This account may not watch {informer.kind.name}, so changes to one are noticed late.")
        for event_type, meta in events:
            queue.saw_related(event_type, meta)

    def _on_pass_done(self, kind: Kind, batch: Batch, outcomes: dict[Ref, Outcome]) -> None:
        queue = self._queues[kind]
        queue.done(batch, outcomes, time.monotonic())
        for ref in batch.refs:
            if not queue.knows(ref):
                self._tally.forget(ref)

    # Outside the loop, as these wait for servers.

    def _every(self, seconds: float, work: Callable[[], None]) -> None:
        while not self._over.wait(seconds):
            try:
                work()
            except Exception as error:
                self._tally.note_bug(Bug(error))

    def _select_again(self) -> None:
        with suppress(BerthError):  # The informers tell of a cluster that does not answer.
            self._follow(select_kinds(self._context.fresh().kube, self._spec))

    def _follow(self, selection: Selection) -> None:
        """Prepare informers for the kinds that have none yet, and hand them to the loop with the selection."""
        kube = self._context.fresh().kube
        prepared = []
        for served in selection.served:
            if served.kind in self._followed:
                continue
            own = self._informers(served.kind, self._spec.selector)
            related = []
            for kind in installed(kube, served.controller.wakes_on):
                related += self._informers(kind, None)
            prepared.append((served.kind, own, related))
        self._followed.update(served.kind for served in selection.served)

        def take_over() -> None:
            self._on_selection(selection)
            for kind, own, related in prepared:
                self._start_informers(kind, own, related)

        self._post(take_over)

    def _informers(self, kind: Kind, selector: str | None) -> list[Informer]:
        """One for the whole cluster, or one for each namespace."""
        kube, namespaces = self._context.kube, self._spec.namespaces
        cluster_wide = [Informer(kube, kind, None, selector)]
        if not (kind.namespaced and namespaces):
            return cluster_wide
        if len(namespaces) > _OWN_WATCHES and try_list(kube, kind, None) is None:
            return cluster_wide
        return [Informer(kube, kind, namespace, selector) for namespace in sorted(namespaces)]

    def _serve(self, served: ServedKind, batch: Batch) -> None:
        try:
            outcomes = self._reconciler.serve(served, self._read(served.kind, batch.refs))
        except Exception as error:
            outcomes = dict.fromkeys(batch.refs, Outcome.of(error))
            for ref, outcome in outcomes.items():
                self._tally.note(ref, outcome)
        self._post(self._on_pass_done, served.kind, batch, outcomes)

    def _read(self, kind: Kind, refs: Sequence[Ref]) -> list[Obj]:
        """Read resources just before their pass, so that a controller never acts on an event's stale copy."""
        if len(refs) <= _READ_BY_NAME:
            return [obj for obj in self._context.map(self._context.kube.get, refs) if obj]
        wanted = set(refs)
        return [obj for ref, obj in self._reconciler.resources(kind).items() if ref in wanted]
