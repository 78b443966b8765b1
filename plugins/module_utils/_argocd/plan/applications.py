"""The Applications that have a cluster as their destination, and what they stand in the way of. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from ..._core.errors import BerthError
from ..._core.kube.kinds import Obj, dig
from ..._core.kube.marks.ownership import controller_of
from ..._core.reasons import Reason
from ..entry import Entry

_NAMED = 5


class Action(StrEnum):
    """What Applications can stop."""

    MOVE = "move"
    RENAME = "rename"
    REMOVE = "remove"


class Application(NamedTuple):
    namespace: str | None
    name: str
    server: object
    cluster: object
    generated: bool
    """An ApplicationSet controls it."""

    @classmethod
    def of(cls, obj: Obj) -> Application:
        metadata, destination = obj["metadata"], dig(obj, "spec", "destination")
        server = str(dig(destination, "server") or "").rstrip("/")
        controller = controller_of(obj) or {}
        group = str(controller.get("apiVersion")).partition("/")[0]
        generated = (group, controller.get("kind")) == ("argoproj.io", "ApplicationSet")
        return cls(metadata.get("namespace"), metadata["name"], server or None, dig(destination, "name"), generated)

    def is_affected(self, entry: Entry, action: Action) -> bool:
        if self.cluster == entry.name:
            return True
        return self.server == entry.server and action != Action.RENAME


class Usage(NamedTuple):
    """The Applications that an action on an entry would affect."""

    obstacles: Sequence[Application]
    left_to_sets: Sequence[Application]
    """They do not stop a removal, as their ApplicationSet makes them anew for as long as the entry is there."""
    doubts: Sequence[str]
    """Warnings about Applications that this account may not list."""


def _names(applications: Iterable[Application]) -> str:
    names = sorted(application.name for application in applications)
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def in_use(entry: Entry, applications: Iterable[Application], action: Action) -> BerthError:
    option = "force: true (in an offboarding, offboard_force: true)" if action == Action.REMOVE else "force: true"
    return BerthError(
        Reason.IN_USE,
        f"{entry} is the destination of the Applications {_names(applications)}. "
        f"Change or delete them first, or set {option} to {action} it all the same.",
    )


def left_to_their_sets(entry: Entry, applications: Iterable[Application]) -> str:
    return (
        f"{entry} is the destination of the Applications {_names(applications)}, which an ApplicationSet controls. "
        "A cluster generator drops them once the entry is gone; take the cluster out of any other generator."
    )
