"""The order in which a round's claims share their requests, and the reads that several of the planners yield."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum, auto
from typing import Self, TypeVar

from ..._core.engine.bulk import BulkRead
from ..._core.engine.plan import Steps, Warn
from ..._core.errors import BerthError
from ..._core.netbox.client import Row
from ..model import marks
from ..model.content import is_from_range
from ..model.records import Record
from ..reasons import NetBoxReason
from ..spec import Claim
from .checks import use
from .ipam import Ipam, Snapshot
from .progress import Progress

T = TypeVar("T")
R = TypeVar("R")


class Rank(IntEnum):
    """The lowest goes first. So a round cleans up, then keeps, then confirms, and creates last."""

    BEFORE_RELEASE = auto()
    NAMES = auto()
    TENANTS = auto()
    CHANGE = auto()
    LOOK = auto()
    FIELDS = auto()
    BARRIER = auto()
    RIVALS = auto()
    HIDDEN = auto()
    PARENTS = auto()
    PLACE = auto()
    BEFORE_CREATING = auto()
    CREATE = auto()


def attempt(work: Callable[[T], R], step: T) -> R | Exception:
    """One step's answer, which may be its error. That way it stops no other."""
    try:
        return work(step)
    except Exception as error:
        return error


def each(work: Callable[[T], R], steps: Iterable[T]) -> list[R | Exception]:
    return [attempt(work, step) for step in steps]


class Now(BulkRead):
    """The time on NetBox's clock."""

    rank = Rank.BEFORE_RELEASE

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[datetime]:
        return [ipam.netbox.now()] * len(reads)


@dataclass(frozen=True)
class CheckUse(BulkRead):
    """For each of these values of a claim, what stands in the way of its release."""

    claim: Claim
    records: Sequence[Record]
    rank = Rank.BEFORE_RELEASE

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[list[use.Release]]:
        answers = [[use.Release(read.claim, record) for record in read.records] for read in reads]
        use.check(ipam.context, [release for releases in answers for release in releases])
        return answers


@dataclass(frozen=True)
class ReadAgain(BulkRead):
    """A record as it is now, with all its fields. None if it has gone."""

    record: Record
    rank = Rank.LOOK

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[Record | None]:
        found = ipam.finder.by_id(read.record.id for read in reads)
        return [found.get(read.record.id) for read in reads]


@dataclass(frozen=True)
class Resolve(BulkRead):
    """These fields as a request's body, with ids in place of the names of other objects."""

    fields: Row
    claim: Claim
    rank = Rank.NAMES

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[Row | Exception]:
        ipam.resolver.load([(read.fields, read.claim) for read in reads])
        return each(lambda read: ipam.resolver.resolve(read.fields, read.claim), reads)


@dataclass(frozen=True)
class _Wanted(BulkRead):
    progress: Progress
    record: Record | None
    state: str
    rank = Rank.FIELDS

    @classmethod
    def fetch_all(cls, ipam: Ipam, reads: Sequence[Self]) -> list[Row | Exception]:
        return each(lambda read: ipam.wanted(read.progress, read.record, read.state), reads)


def wanted_fields(progress: Progress, record: Record | None, state: str = marks.LIVE) -> Steps[Row]:
    """The fields that the claim's record lacks, or all for a new one. Other objects are still given by name."""
    claim = progress.claim
    fields: Row = yield _Wanted(progress, record, state)
    text = claim.content and claim.content.description
    if "description" in fields and text and marks.is_cut(claim.label, text):
        yield Warn(f"The description of {claim.label} was cut to fit NetBox. Use comments for more.")
    return fields


def require_if_match(claim: Claim, snapshot: Snapshot, deed: str) -> None:
    """Refuse a write that could give one value to two claims if NetBox let a stale one through."""
    if not (snapshot.honours_if_match or claim.lock):
        msg = f"This {claim.kind.name} can only be {deed} safely on NetBox 4.6 or later. Upgrade, or set lock."
        raise BerthError(NetBoxReason.NETBOX_TOO_OLD, msg)


def refuse_host_mask(claim: Claim, snapshot: Snapshot) -> None:
    """Refuse a mask with which NetBox would offer the address to the range's next claim."""
    if snapshot.needs_ranges_mask and is_from_range(claim) and claim.content and claim.content.mask == "host":
        msg = "In a range, a host's mask is safe only on NetBox 4.6.3 or later. Upgrade, or leave mask out."
        raise BerthError(NetBoxReason.NETBOX_TOO_OLD, msg)
