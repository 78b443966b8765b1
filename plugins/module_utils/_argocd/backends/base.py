"""What the two backends have in common: one listing for the whole batch, and the look at Applications."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from ..._core.errors import BerthError
from ..entry import Entry
from ..plan.applications import Action, Application, Usage
from ..spec import Spec


class Backend(ABC):
    """One Argo CD's clusters. An instance serves one batch, so that nothing it has read grows old."""

    name: str
    can_reserve = False
    """Whether it can store an entry that Argo CD does not see yet."""

    def __init__(self, location: str) -> None:
        self.location = location
        """Argo CD's namespace or URL."""
        self.entries: list[Entry] = []
        self._index: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._lock = threading.Lock()
        self._applications: list[Application] | BerthError | None = None
        self._doubts: list[str] = []

    def load(self) -> Backend:
        self.entries = list(self._list())
        for entry in self.entries:
            item = entry.owner.item if entry.owner else ""
            for key in (("name", entry.name), ("server", entry.server), ("item", item)):
                self._index[key].append(entry)
        return self

    @cached_property
    def is_missing(self) -> bool:
        """Whether Argo CD's namespace is known not to exist. A list in it is empty either way."""
        return False

    def related(self, spec: Spec, server: str | None) -> list[Entry]:
        """The listed entries that share the spec's owner, name or server."""
        keys = (("item", spec.owner.item), ("name", spec.name), ("server", server or ""))
        return list({id(entry): entry for key in keys for entry in self._index.get(key, ())}.values())

    def usage(self, entry: Entry, action: Action) -> Usage:
        obstacles, left_to_sets = [], []
        for application in self._all_applications():
            if not application.is_affected(entry, action):
                continue
            if action == Action.REMOVE and self._is_generated(application):
                left_to_sets.append(application)
            else:
                obstacles.append(application)
        return Usage(obstacles, left_to_sets, self._doubts)

    def _all_applications(self) -> list[Application]:
        """Listed once for the batch, also if that fails."""
        with self._lock:
            if self._applications is None:
                try:
                    self._applications = self._list_applications()
                except BerthError as error:
                    self._applications = error
        if isinstance(self._applications, BerthError):
            raise self._applications
        return self._applications

    def _is_generated(self, application: Application) -> bool:
        return application.generated

    @abstractmethod
    def write(self, old: Entry | None, new: Entry | None) -> Entry | None:
        """Create, change or delete an entry. Gives it as it is afterwards, also while a finalizer holds it."""

    @abstractmethod
    def reread(self, known: Sequence[Entry], server: str | None) -> list[Entry]:
        """These entries as they are now, and any that a rival has made for this server."""

    @abstractmethod
    def _list(self) -> Iterable[Entry]: ...

    @abstractmethod
    def _list_applications(self) -> list[Application]: ...
