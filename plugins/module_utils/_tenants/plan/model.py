"""The plan as a value: what a run does to each tenant. It holds no secret, and converts to and from JSON types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ..._core.engine.explanation import Action, OptionChange
from ..._core.engine.outcome import Status
from ..._core.errors import InvalidInput

Data = dict[str, Any]
_JSON_NAMES = {str: "text", bool: "true or false", list: "a list", dict: "a mapping"}


@dataclass(frozen=True)
class Entry:
    """One line of the plan. A preview and the real run that follows it give equal entries."""

    action: Action
    path: str
    """The item's path in ``tenant_result``, such as ``pools.nodes``, or a setting's name without ``tenant_``."""
    label: str = ""
    """What the item is or gets, in a few words, such as its address."""
    values: Mapping[str, Any] = field(default_factory=dict)
    """The keys of the item's result that a preview predicts exactly."""
    changes: tuple[OptionChange, ...] = ()
    consequences: tuple[str, ...] = ()
    applied: bool = True
    """False if even a real run only reports this, as under ``tenant_maintain_only``."""
    only_adopts: bool = False
    """``tenant_adopt`` gives the item Berth's marks, and changes nothing else."""

    def to_data(self) -> Data:
        """Empty fields are left out, as a fleet's plan has to fit into an artifact."""
        optional = {
            "label": self.label,
            "values": dict(self.values),
            "changes": [_change_to_data(change) for change in self.changes],
            "consequences": list(self.consequences),
            "only_adopts": self.only_adopts,
        }
        data: Data = {"action": str(self.action), "path": self.path}
        data |= {key: value for key, value in optional.items() if value}
        return data if self.applied else data | {"applied": False}

    @classmethod
    def from_data(cls, data: Any, where: str = "entry") -> Entry:
        """Raises ``InvalidInput``, which names the place."""
        read = Reader(data, where)
        return cls(
            action=Action(read.one_of("action", list(Action))),
            path=read.field("path", str),
            label=read.field("label", str, ""),
            values=read.field("values", dict, {}),
            changes=tuple(_change_from_data(*change) for change in read.each("changes", dict)),
            consequences=tuple(text for text, _ in read.each("consequences", str)),
            applied=read.field("applied", bool, True),
            only_adopts=read.field("only_adopts", bool, False),
        )


@dataclass(frozen=True)
class Trouble:
    """Why an item, or with an empty path the whole tenant, has failed or waits."""

    status: Status
    path: str
    reason: str
    msg: str

    def to_data(self) -> Data:
        return {"status": str(self.status), "path": self.path, "reason": self.reason, "msg": self.msg}

    @classmethod
    def from_data(cls, data: Any, where: str = "trouble") -> Trouble:
        read = Reader(data, where)
        status = Status(read.one_of("status", [Status.FAILED, Status.WAITING]))
        return cls(status, read.field("path", str), read.field("reason", str), read.field("msg", str))


@dataclass(frozen=True)
class TenantPlan:
    """One tenant's part. Only ``entries`` are equal in a preview and a real run: pods, for one, take time to start."""

    name: str
    status: Status
    entries: tuple[Entry, ...] = ()
    """Sorted by section and path."""
    troubles: tuple[Trouble, ...] = ()
    marks: bool = False
    """Whether Berth's own marks are written on something that has no entry."""
    previewed: bool = False
    """Whether the run was in check mode, so that none of this has happened."""

    @property
    def changes(self) -> tuple[Entry, ...]:
        """The entries that a real run writes."""
        return tuple(entry for entry in self.entries if entry.applied and entry.action != Action.UNLISTED)

    def to_data(self) -> Data:
        data: Data = {"name": self.name, "status": str(self.status)}
        data["entries"] = [entry.to_data() for entry in self.entries]
        if self.troubles:
            data["troubles"] = [trouble.to_data() for trouble in self.troubles]
        flags = {"marks": self.marks, "previewed": self.previewed}
        return data | {key: True for key, is_set in flags.items() if is_set}

    @classmethod
    def from_data(cls, data: Any, where: str = "tenant") -> TenantPlan:
        """Raises ``InvalidInput``, which names the place."""
        read = Reader(data, where)
        read.field("entries", list)
        return cls(
            name=read.field("name", str),
            status=Status(read.one_of("status", list(Status))),
            entries=tuple(Entry.from_data(*entry) for entry in read.each("entries", dict)),
            troubles=tuple(Trouble.from_data(*trouble) for trouble in read.each("troubles", dict)),
            marks=read.field("marks", bool, False),
            previewed=read.field("previewed", bool, False),
        )


class Verdict(StrEnum):
    """What a pipeline needs to know of a run."""

    UNCHANGED = "unchanged"
    CHANGES = "changes"
    FAILED = "failed"


@dataclass(frozen=True)
class Plan:
    """A whole run's."""

    tenants: tuple[TenantPlan, ...]
    freed: tuple[Entry, ...] = ()
    """The expired holds that are freed. They belong to no tenant of the run."""

    @property
    def verdict(self) -> Verdict:
        """Marks count as changes, and so do changes that are only reported. What is only unlisted does not."""
        if any(tenant.status == Status.FAILED for tenant in self.tenants):
            return Verdict.FAILED
        entries = (entry for tenant in self.tenants for entry in tenant.entries)
        has_changes = any(entry.action != Action.UNLISTED for entry in entries)
        if has_changes or self.freed or any(tenant.marks for tenant in self.tenants):
            return Verdict.CHANGES
        return Verdict.UNCHANGED


def _change_to_data(change: OptionChange) -> Data:
    part = {"part": change.part} if change.part else {}
    return part | {"option": change.option, "before": change.before, "after": change.after}


def _change_from_data(data: Data, where: str) -> OptionChange:
    read = Reader(data, where)
    return OptionChange(read.field("option", str), data.get("before"), data.get("after"), read.field("part", str, ""))


class Reader:
    """Takes the fields of a mapping that a person or a broken transfer may have changed."""

    def __init__(self, data: Any, where: str) -> None:
        self._data: Data = _checked(data, dict, where)
        self._where = where

    def field(self, key: str, kind: type, default: Any = None) -> Any:
        """Without a default, the field is required."""
        return _checked(self._data.get(key, default), kind, f"{self._where}.{key}")

    def one_of(self, key: str, choices: list[str]) -> str:
        value: str = self.field(key, str)
        if value not in choices:
            raise InvalidInput(f"{self._where}.{key} must be one of {', '.join(choices)}.")
        return value

    def each(self, key: str, kind: type) -> list[tuple[Any, str]]:
        """The members of an optional list, each with its place."""
        placed = [(member, f"{self._where}.{key}[{index}]") for index, member in enumerate(self.field(key, list, []))]
        return [(_checked(member, kind, where), where) for member, where in placed]


def _checked(value: Any, kind: type, where: str) -> Any:
    if not isinstance(value, kind):
        raise InvalidInput(f"{where} must be {_JSON_NAMES[kind]}.")
    return value
