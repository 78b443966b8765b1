"""The reads of ``discover``. What the account may not see is a stated gap, and any other failure ends the run."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..errors import NotConfigured, RequestFailed
from ..kube.client import Kube
from ..kube.kinds import Kind, Obj
from ..task.context import Context

_List = tuple[Kind, str | None, bool]


class Reader:
    def __init__(self, context: Context, namespaces: Collection[str] = ()) -> None:
        self.context = context
        self.namespaces = frozenset(namespaces)
        """Those of the tenants that are wanted. Empty for all."""
        self.gaps: list[str] = []
        """What was not read, for the file's head."""
        self._partly_read: dict[Kind, set[str]] = {}
        self._lists: dict[_List, list[Obj]] = {}
        self.kube: Kube | None = None
        try:
            self.kube = context.kube
        except NotConfigured:
            self.note_gap("No management cluster is configured, so none was read.")

    def note_gap(self, gap: str) -> None:
        if gap not in self.gaps:
            self.gaps.append(gap)

    def serves(self, kind: Kind) -> bool:
        return self.kube is not None and self.kube.serves(kind)

    def newest(self, versions: Sequence[Kind]) -> Kind:
        return next(filter(self.serves, versions), versions[0])

    def has_seen(self, kind: Kind, namespace: str) -> bool:
        """Whether the lists of this kind so far would have shown an object in this namespace."""
        return kind not in self._partly_read or namespace in self._partly_read[kind]

    def all(
        self, kind: Kind, *, selector: str | None = None, metadata_only: bool = False, also_in: Collection[str] = ()
    ) -> list[Obj]:
        """A kind's objects in all namespaces, as a tenant's may lie outside its own. Each list is read once.

        An account that may not list so widely is asked for the wanted namespaces, and for those of ``also_in``.
        """
        key = kind, selector, metadata_only
        if key not in self._lists:
            self._lists[key] = self._read(key, also_in)
        return self._lists[key]

    def _read(self, key: _List, also_in: Collection[str]) -> list[Obj]:
        kind, selector, metadata_only = key
        if self.kube is None or not self.kube.serves(kind):
            return []
        try:
            return list(self.kube.list(kind, selector=selector, metadata_only=metadata_only))
        except RequestFailed as error:
            if not self.kube.lacks_right(error, kind, "list"):
                raise
        found: list[Obj] = []
        allowed = set()
        for namespace in sorted({*self.namespaces, *also_in}) if kind.namespaced and self.namespaces else ():
            try:
                found += self.kube.list(kind, namespace, selector=selector, metadata_only=metadata_only)
                allowed.add(namespace)
            except RequestFailed as error:
                if error.status != 403:
                    raise
        self._partly_read[kind] = allowed | self._partly_read.get(kind, set())
        if allowed and self.namespaces <= allowed:
            self.note_gap("This account may list only in some namespaces, so what tenants have elsewhere is missing.")
        else:
            resource = f"{kind.plural}.{kind.group}".rstrip(".")
            self.note_gap(f"This account may not list {resource}, so what they would show is missing.")
        return found
