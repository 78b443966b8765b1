"""What the two backends have in common: one listing for the whole batch, and writes that notice a rival."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from ..._core.errors import BerthError, RequestFailed
from ..applications import Application, in_use, left_to_their_sets
from ..entry import Entry, change
from ..journal import Again, Journal
from ..spec import Spec


class Store(ABC):
    """One Argo CD's clusters. An instance serves one batch, so that nothing it has read grows old."""

    backend: str
    can_reserve = False

    def __init__(self, place: str, *, check: bool) -> None:
        self.place = place
        self.entries: list[Entry] = []
        self._check = check
        self._index: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self._lock = threading.Lock()
        self._applications: list[Application] | BerthError | None = None
        self._unchecked: list[str] = []
        """Warnings about Applications that this account may not list."""

    def load(self) -> Store:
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

    def guard(self, spec: Spec, entry: Entry, action: str, journal: Journal) -> None:
        """Refuse to ``move``, ``rename`` or ``remove`` a cluster from under its Applications.

        Those of an ApplicationSet do not stop a removal: it makes them anew for as long as the entry is there.
        """
        if spec.force or not entry.listed:
            return
        try:
            users = [each for each in self._all_applications() if each.targets(entry, by_name_only=action == "rename")]
            generated = [each for each in users if action == "remove" and self._is_generated(each)]
        except BerthError as error:
            msg = f"Cannot tell whether Applications use the cluster, a check that force skips: {error.msg}"
            raise BerthError(error.reason, msg) from None
        journal.warnings += self._unchecked
        if generated:
            journal.warnings.append(left_to_their_sets(entry, generated))
        if obstacles := [each for each in users if each not in generated]:
            raise in_use(entry, obstacles, action)

    def _all_applications(self) -> list[Application]:
        with self._lock:
            if self._applications is None:
                try:
                    self._applications = self._list_applications()
                except BerthError as error:
                    self._applications = error
        if isinstance(self._applications, BerthError):
            raise self._applications
        return self._applications

    def write(self, old: Entry | None, new: Entry | None, journal: Journal) -> Entry | None:
        """Create, change or delete an entry. Raises ``Again`` if it is no longer ``old``, or the reply is lost.

        Returns the entry as it is afterwards, also a deleted one that a finalizer holds.
        """
        if old == new:
            return old
        try:
            result = new if self._check else self._send(old, new)
        except RequestFailed as error:
            if not error.stale:
                raise
            if error.uncertain and self._has_moved_on(old, new):
                journal.changes.append(change(old, new))
            raise Again(error) from None
        journal.changes.append(change(old, new))
        return result

    def _has_moved_on(self, old: Entry | None, new: Entry | None) -> bool:
        known = [old] if old else []
        with suppress(BerthError):
            return self.reread(known, new.server if new else None) != known
        return False

    def _is_generated(self, application: Application) -> bool:
        return application.generated

    @abstractmethod
    def reread(self, known: Sequence[Entry], server: str | None) -> list[Entry]:
        """These entries as they are now, and any that a rival has made for this server."""

    @abstractmethod
    def _list(self) -> Iterable[Entry]: ...

    @abstractmethod
    def _list_applications(self) -> list[Application]: ...

    @abstractmethod
    def _send(self, old: Entry | None, new: Entry | None) -> Entry | None: ...
