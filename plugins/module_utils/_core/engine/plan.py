"""What a planner may yield, and how it ends.

A planner is a pure generator: it has no client and knows nothing of check mode. It yields what it wants done, and the
driver sends back the answer, or raises a server's refusal at that ``yield``. It ends with the item's outcome or with
``PLAN_AGAIN``. After a conflict or a lost reply it is not resumed: the item is read and planned anew.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from enum import Enum
from typing import Any, Final, Literal, Protocol, TypeVar

from ..errors import BerthError
from .outcome import Change, Outcome

T = TypeVar("T")


class Write(Protocol):
    """One change to a server, as a value. It names the version that justified it wherever the server allows that."""

    def send(self, server: Any) -> Any:
        """Make the change, and give the object as it is afterwards."""

    def predict(self, server: Any) -> Any:
        """What ``send`` would give, with nothing changed. Check mode calls this in its place."""

    def describe(self) -> Change:
        """The change, with no secret in it."""


class Read(ABC):
    """A look at a server that only some items need, or that must come after one of their writes."""

    @abstractmethod
    def fetch(self, server: Any) -> Any:
        """The answer. A read stores nothing, so check mode makes it too."""


@dataclass(frozen=True)
class Warn:
    """A warning for the user, which stays with the item however its plan ends."""

    text: str


@dataclass(frozen=True)
class Note:
    """A line for the ``-vvv`` trace, on a decision that the plan's writes and its outcome do not tell."""

    text: str


class _Again(Enum):
    PLAN_AGAIN = "plan again"


PLAN_AGAIN: Final = _Again.PLAN_AGAIN
"""The plan has done what it can until the next read."""


class Stale(Exception):
    """Raised by a planner that finds a rival in its way. ``cause`` is the item's outcome if that keeps happening."""

    def __init__(self, cause: BerthError) -> None:
        super().__init__(cause.msg)
        self.cause = cause


Step = Write | Read | Warn | Note
Steps = Generator[Step, Any, T]
"""A part of a plan, for ``yield from``."""
Ending = Outcome | Literal[_Again.PLAN_AGAIN]
Plan = Steps[Ending]
