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
from .._core.kube.ownership import INSTALLATION

_WATCH_SECONDS = 60  # A connection that died without a word is noticed after this, plus the request timeout.
_HEALTHY_AFTER = 5.0
_REFUSED_PAUSE = 30.0


@dataclass(frozen=True, slots=True)
class Sighting:
    """The little that scheduling needs to know of an object."""

    ref: Ref
    uid: str
    version: str
    generation: int
    owners: tuple[str, ...] = ()
    marked: bool = False
    """Whether Berth made it."""

    @classmethod
    def of(cls, kind: Kind, metadata: Obj) -> Sighting:
        return cls(
            kind.ref(metadata.get("namespace"), metadata["name"]),
            metadata["uid"],
            metadata["resourceVersion"],
            metadata.get("generation", 0),
            tuple(owner["uid"] for owner in metadata.get("ownerReferences") or ()),
            INSTALLATION in (metadata.get("labels") or {}),
        )


Event = tuple[str, Sighting]
"""ADDED, MODIFIED or DELETED, and the object."""
Post = Callable[[list[Event], BerthError | None], None]


class Feed:
    def __init__(self, kube: Kube, kind: Kind, namespace: str | None, selector: str | None) -> None:
        self.kind, self.namespace = kind, namespace
        self._kube, self._selector = kube, selector
        self._known: dict[Ref, Sighting] = {}
        self._version: str | None = None

    def follow(self, post: Post, over: threading.Event, until: float) -> None:
        """Post events, or the error that keeps them from coming. The first list is posted however late it is."""
        failures = 0
        while True:
            started = time.monotonic()
            try:
                if self._version is None:
                    post(self._list(), None)
                self._watch(post, over, until)
            except Exception as error:
                failures = 1 if time.monotonic() - started > _HEALTHY_AFTER else failures + 1
                pause = self._after_failure(post, as_failure(error), failures)
            else:
                failures, pause = 0, started + 1 - time.monotonic()
            if over.wait(max(0.0, pause)):
                return

    def _after_failure(self, post: Post, error: BerthError, failures: int) -> float:
        """A dropped watch resumes where it was. Anything worse is told, and a new list shows when it is over."""
        status = error.status if isinstance(error, RequestFailed) else None
        if status in (404, 410):
            self._version = None
        elif status in (403, None) or failures > 2 or self._version is None:
            self._version = None
            post([], error)
        return _REFUSED_PAUSE if status == 403 else back_off(min(failures - 1, 8))

    def _watch(self, post: Post, over: threading.Event, until: float) -> None:
        if self._version is None or over.is_set():
            return
        seconds = max(1, min(_WATCH_SECONDS, math.ceil(until - time.monotonic())))
        for change, metadata in self._kube.watch(
            self.kind, self.namespace, self._version, seconds, selector=self._selector
        ):
            if over.is_set():
                return
            self._version = metadata["resourceVersion"]
            if change != "BOOKMARK":
                post(self._noted([(change, Sighting.of(self.kind, metadata))]), None)

    def _list(self) -> list[Event]:
        """The events that lead from what is known to what is there."""
        found: dict[Ref, Sighting] = {}
        version = None
        for page in self._kube.pages(self.kind, self.namespace, selector=self._selector, metadata_only=True):
            version = page["metadata"].get("resourceVersion")
            found |= {seen.ref: seen for seen in (Sighting.of(self.kind, obj["metadata"]) for obj in page["items"])}
        self._version = version
        events = [("DELETED", seen) for ref, seen in self._known.items() if ref not in found]
        changed = (seen for ref, seen in found.items() if seen != self._known.get(ref))
        return self._noted([*events, *(("MODIFIED" if seen.ref in self._known else "ADDED", seen) for seen in changed)])

    def _noted(self, events: list[Event]) -> list[Event]:
        for change, seen in events:
            if change == "DELETED":
                self._known.pop(seen.ref, None)
            else:
                self._known[seen.ref] = seen
        return events
