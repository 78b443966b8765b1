"""A set's plan while it is being made. Nothing here talks to a server."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from .._core.errors import BerthError
from .._core.kube import merge, writes
from .._core.kube.kinds import SECRET, Obj, Ref, dig, is_terminating
from .._core.kube.writes import KubeWrite
from .kinds import ACCESS, INSTANCE
from .observe import View


class Access(NamedTuple):
    """What a client must know of an instance. It is reported, and stored on the workload, under these names."""

    tls_port: int | None
    plain_port: int | None
    verify_mode: str
    server_secret: str | None
    client_secret: str | None
    ca_secret: str | None

    @property
    def annotations(self) -> dict[str, str]:
        return {ACCESS: merge.compact(self._asdict())}


class Write(NamedTuple):
    instance: str
    """Whose failure it is if the server refuses; "" for the whole set's."""
    step: KubeWrite


class Draft:
    def __init__(self, view: View, now: datetime) -> None:
        self.spec, self.live, self.held, self.now = view.spec, view.live, view.held, now
        self.writes: list[Write] = []
        self.kept: set[Ref] = set()
        self.problems: dict[str, BerthError] = dict(view.spec.invalid)
        self.access: dict[str, Access] = {}
        self.warnings: list[str] = []
        self._planned: dict[Ref, KubeWrite] = {}

    def after(self, ref: Ref) -> Obj | None:
        """The object once the writes so far are made."""
        return self._planned[ref].predicted if ref in self._planned else self.live.get(ref)

    def changes_spec(self, ref: Ref) -> bool:
        return ref in self._planned and "spec" in (self._planned[ref].body or {})

    def _steps(self, ref: Ref, body: Obj, instance: str) -> list[KubeWrite]:
        metadata = dict(body.get("metadata", {}))
        metadata["labels"] = metadata.get("labels", {}) | ({INSTANCE: instance} if instance else {})
        metadata["ownerReferences"] = [self.spec.controller] if self.spec.controller else []
        adopt = self.spec.adopt or ref in self.held
        return writes.ensure(ref, body | {"metadata": metadata}, self.live.get(ref), self.spec.owner, adopt=adopt)

    def check_takeable(self, ref: Ref) -> None:
        """Raise now what ``ensure`` would raise later, so that no instance is left half made."""
        if ref in self.live and (ref not in self.held or is_terminating(self.live[ref])):
            self._steps(ref, {}, "")

    def ensure(self, ref: Ref, body: Obj, instance: str = "") -> None:
        if ref.kind == SECRET:  # A Secret's type cannot change.
            body = body | {"type": dig(self.live.get(ref), "type") or body.get("type", "Opaque")}
        self.kept.add(ref)
        for step in self._steps(ref, body, instance):
            self._planned[ref] = step
            self.writes.append(Write(instance, step))

    def removal(self, ref: Ref) -> list[Write]:
        live = self.live[ref]
        return [] if is_terminating(live) else [Write(self.held[ref], KubeWrite("delete", ref, live))]

    @contextmanager
    def working_on(self, instance: str) -> Iterator[None]:
        """An error inside is that instance's, and the others go on."""
        try:
            yield
        except BerthError as error:
            self.problems.setdefault(instance, error)


def replacing(stored: Obj | None, wanted: Obj) -> Obj:
    """``wanted``, with None for every other stored value, so that it replaces the stored one whole."""
    result = dict.fromkeys(key for key, value in (stored or {}).items() if _holds_something(value))
    for key, value in wanted.items():
        have = dig(stored, key)
        result[key] = replacing(have, value) if isinstance(value, dict) and isinstance(have, dict) else value
    return result


def _holds_something(value: Any) -> bool:
    """Go programs write empty structures back, and removing those would never end."""
    return any(map(_holds_something, value.values())) if isinstance(value, dict) else True
