"""The writes that a set needs, listed before the first is made. Nothing here talks to a server.

The list comes first for two reasons: only the whole of it shows what is left over and must be removed beforehand,
and a change of CA moves on only when it is empty.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from .._core.errors import BerthError
from .._core.kube import admission, writes
from .._core.kube.kinds import SECRET, Obj, Ref, dig, is_terminating
from .._core.kube.writes import Fit, KubeWrite
from .kinds import INSTANCE, WHOLE_SET
from .observe import Snapshot
from .spec import Access


class InstanceWrite(NamedTuple):
    instance: str
    """The instance that fails if the server refuses, or ``WHOLE_SET``."""
    write: KubeWrite


class Draft:
    def __init__(self, snapshot: Snapshot, now: datetime, as_of: datetime | None = None) -> None:
        self.spec = snapshot.spec
        self.live = snapshot.live
        self.owned = snapshot.owned
        self.assigns_ids = snapshot.assigns_ids
        self.now = now
        self.as_of = as_of
        """The time of a saved plan, if one is being made or applied."""
        self.due_at = min(as_of or now, now)
        """What falls due after this moment is left to the next run."""
        self.writes: list[InstanceWrite] = []
        self.wanted: set[Ref] = set()
        """Whatever else the set owns is left over."""
        self.access: dict[str, Access] = {}
        self.problems: dict[str, BerthError] = dict(snapshot.spec.invalid)
        """By instance, or under ``WHOLE_SET``. The plan adds the server's refusals."""
        self.warnings: list[str] = []
        self.answers: dict[Ref, Obj | None] = {}
        """What each write gave, added by the plan as it goes."""
        self._ensured: dict[Ref, KubeWrite] = {}

    def predicted(self, ref: Ref) -> Obj | None:
        """The object as it will be once the writes listed so far are made."""
        return self._ensured[ref].predicted if ref in self._ensured else self.live.get(ref)

    def latest(self, ref: Ref) -> Obj | None:
        """The object as the plan has left it."""
        return self.answers[ref] if ref in self.answers else self.live.get(ref)

    def changes_spec(self, ref: Ref) -> bool:
        return ref in self._ensured and "spec" in (self._ensured[ref].body or {})

    def ensure(self, ref: Ref, body: Obj, instance: str = WHOLE_SET, fit: Fit = writes.as_given) -> None:
        """Want this object, and list the write that it needs, if any."""
        if ref.kind == SECRET:  # A Secret's type cannot change.
            body = body | {"type": dig(self.live.get(ref), "type") or body.get("type", "Opaque")}
        self.wanted.add(ref)
        for write in self._writes_for(ref, body, instance, fit):
            self.add(write, instance)

    def add(self, write: KubeWrite, instance: str) -> None:
        self._ensured[write.ref] = write
        self.writes.append(InstanceWrite(instance, write))

    def check_takeable(self, ref: Ref) -> None:
        """Raise now what ``ensure`` would raise later, so that no instance is left half made."""
        if ref not in self.live:
            return
        if ref not in self.owned or is_terminating(self.live[ref]):
            self._writes_for(ref, {}, WHOLE_SET, writes.as_given)

    def _writes_for(self, ref: Ref, body: Obj, instance: str, fit: Fit) -> list[KubeWrite]:
        metadata = dict(body.get("metadata", {}))
        if instance != WHOLE_SET:
            metadata["labels"] = metadata.get("labels", {}) | {INSTANCE: instance}
        if self.spec.controller:
            metadata["ownerReferences"] = [self.spec.controller]
        return writes.ensure(
            ref,
            body | {"metadata": metadata},
            self.live.get(ref),
            self.spec.owner,
            adopt=self.spec.adopt or ref in self.owned,
            fit=fit,
            alterable=admission.SPEC_AND_METADATA,
        )

    def removal(self, ref: Ref) -> list[InstanceWrite]:
        """The write that deletes one of the set's objects, unless it is on its way out already."""
        if is_terminating(self.live[ref]):
            return []
        return [InstanceWrite(self.owned[ref], KubeWrite("delete", ref, self.live[ref]))]

    @contextmanager
    def working_on(self, instance: str) -> Iterator[None]:
        """An error inside is that instance's problem, and the others go on."""
        try:
            yield
        except BerthError as error:
            self.problems.setdefault(instance, error)


def replacing(stored: Obj | None, wanted: Obj) -> Obj:
    """``wanted``, with None for every other stored value, so that it replaces the stored one whole."""
    result = dict.fromkeys(key for key, value in (stored or {}).items() if _has_content(value))
    for key, value in wanted.items():
        have = dig(stored, key)
        if isinstance(value, dict) and isinstance(have, dict):
            result[key] = replacing(have, value)
        else:
            result[key] = value
    return result


def _has_content(value: Any) -> bool:
    """False for nested empty maps. Go programs write those back, and removing them would never end."""
    return any(map(_has_content, value.values())) if isinstance(value, dict) else True
