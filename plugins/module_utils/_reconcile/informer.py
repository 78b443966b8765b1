"""Follow one kind: list, watch, and list again when the watch can no longer be resumed.

Only metadata is read, so following Secrets reads no secret and big resources cost little memory.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from .._core.errors import BerthError, RequestFailed, as_failure
from .._core.http.retry import back_off
from .._core.kube.client import Kube
from .._core.kube.kinds import Kind, Obj, Ref
from .._core.kube.marks.ownership import INSTALLATION

ADDED, MODIFIED, DELETED, _BOOKMARK = "ADDED", "MODIFIED", "DELETED", "BOOKMARK"
_WATCH_SECONDS = 60  # A connection that died without a word is noticed after this, plus the request timeout.
_HEALTHY_AFTER = 5.0
_REFUSED_PAUSE = 30.0


@dataclass(frozen=True, slots=True)
class ObjectMeta:
    """The little that scheduling needs to know of an object."""

    ref: Ref
    uid: str
    version: str
    generation: int
    owners: tuple[str, ...] = ()
    marked: bool = False
    """Whether Berth made it."""

    @classmethod
    def of(cls, kind: Kind, metadata: Obj) -> ObjectMeta:
        return cls(
            kind.ref(metadata.get("namespace"), metadata["name"]),
            metadata["uid"],
            metadata["resourceVersion"],
            metadata.get("generation", 0),
            tuple(owner["uid"] for owner in metadata.get("ownerReferences") or ()),
            INSTALLATION in (metadata.get("labels") or {}),
        )


Event = tuple[str, ObjectMeta]
"""ADDED, MODIFIED or DELETED, and the object."""
Post = Callable[[list[Event], BerthError | None], None]


class Informer:
    def __init__(self, kube: Kube, kind: Kind, namespace: str | None, selector: str | None) -> None:
        self.kind = kind
        self.namespace = namespace
        self._kube = kube
        self._selector = selector
        self._known: dict[Ref, ObjectMeta] = {}
        self._version: str | None = None
        """Where the watch resumes. None calls for a new list."""

    def run(self, post: Post, over: threading.Event, until: float) -> None:
        """Post events, or the error that keeps them from coming. The first list is posted however late it is."""
        failures = 0
        while True:
            started = time.monotonic()
            try:
                if self._version is None:
                    post(self._list(), None)
                self._watch(post, over, until)
            except Exception as error:
                was_healthy = time.monotonic() - started > _HEALTHY_AFTER
                failures = 1 if was_healthy else failures + 1
                pause = self._after_failure(post, as_failure(error), failures)
            else:
                failures = 0
                pause = started + 1 - time.monotonic()  # At most one watch a second.
            if over.wait(max(0.0, pause)):
                return

    def _after_failure(self, post: Post, error: BerthError, failures: int) -> float:
        """Decide how to go on, and give the pause until then.

        A dropped watch resumes where it was. Anything worse is told, and a new list shows when it is over.
        """
        status = error.status if isinstance(error, RequestFailed) else None
        is_expired = status in (404, 410)
        is_dropped_watch = self._version is not None and status not in (403, None)
        if is_expired:
            self._version = None
        elif not is_dropped_watch or failures > 2:
            self._version = None
            post([], error)
        return _REFUSED_PAUSE if status == 403 else back_off(min(failures - 1, 8))

    def _watch(self, post: Post, over: threading.Event, until: float) -> None:
        if self._version is None or over.is_set():
            return
        seconds = max(1, min(_WATCH_SECONDS, math.ceil(until - time.monotonic())))
        stream = self._kube.watch(self.kind, self.namespace, self._version, seconds, selector=self._selector)
        for event_type, metadata in stream:
            if over.is_set():
                return
            self._version = metadata["resourceVersion"]
            if event_type == _BOOKMARK:
                continue
            meta = ObjectMeta.of(self.kind, metadata)
            if event_type == DELETED:
                self._known.pop(meta.ref, None)
            else:
                self._known[meta.ref] = meta
            post([(event_type, meta)], None)

    def _list(self) -> list[Event]:
        """List the kind, and give the events that lead from what was known to what is there."""
        found: dict[Ref, ObjectMeta] = {}
        version = None
        for page in self._kube.pages(self.kind, self.namespace, selector=self._selector, metadata_only=True):
            version = page["metadata"].get("resourceVersion")
            for obj in page["items"]:
                meta = ObjectMeta.of(self.kind, obj["metadata"])
                found[meta.ref] = meta
        events = [(DELETED, meta) for ref, meta in self._known.items() if ref not in found]
        for ref, meta in found.items():
            if ref not in self._known:
                events.append((ADDED, meta))
            elif meta != self._known[ref]:
                events.append((MODIFIED, meta))
        self._known, self._version = found, version
        return events
