"""Steps that several items share a request for, as NetBox's lists of new records do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Self

from .outcome import Change
from .plan import Read


class Bulk:
    """A step at which a plan waits until every other plan of the round has ended or waits too.

    The driver then serves one group: the one with the lowest ``rank``, so that slower plans catch up with faster ones.
    A group's method gives one answer for each step, in order. An exception among them counts for its own step.
    """

    rank: int = 0

    @property
    def group(self) -> Hashable:
        """Steps of one class are served together if this is equal."""
        return None


class BulkRead(Bulk, Read):
    @classmethod
    @abstractmethod
    def fetch_all(cls, server: Any, reads: Sequence[Self]) -> Sequence[Any]: ...

    def fetch(self, server: Any) -> Any:
        return _only(self.fetch_all(server, [self]))


class BulkWrite(Bulk, ABC):
    @classmethod
    @abstractmethod
    def send_all(cls, server: Any, writes: Sequence[Self]) -> Sequence[Any]: ...

    def send(self, server: Any) -> Any:
        return _only(self.send_all(server, [self]))

    @abstractmethod
    def predict(self, server: Any) -> Any: ...

    @abstractmethod
    def describe(self) -> Change: ...


class AfterOthers(BulkRead):
    """Wait for the round's other plans, and read nothing."""

    @classmethod
    def fetch_all(cls, server: Any, reads: Sequence[Self]) -> Sequence[None]:
        return [None] * len(reads)


def _only(answers: Sequence[Any]) -> Any:
    if isinstance(answers[0], Exception):
        raise answers[0]
    return answers[0]
