"""Who holds what in one pool, as one consistent list of IPAddresses showed it. Pure.

This is where a race is judged. A new IPAddress is pending, and may be confirmed only while a list
that contains it shows no rival. Of two that collide, the later one's list always shows the earlier.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..._core.errors import BerthError
from ..._core.kube.kinds import Obj, Ref, dig, is_terminating
from ..._core.kube.ownership import controller_of
from .. import kinds
from ..kinds import Key
from ..reasons import PoolReason
from ..spec import Request
from . import addresses, layout
from .addresses import Span
from .layout import Layout

_STATUS_CAP = 2**63 - 1
_MOST_RIVALS = 16


@dataclass(frozen=True)
class Holder:
    """One IPAddress. ``span`` is None if its address cannot be read; it then blocks nothing."""

    obj: Obj
    key: Key
    pool: Ref | None
    span: Span | None
    pending: bool

    @classmethod
    def of(cls, obj: Obj) -> Holder:
        pool, span = kinds.pool_of(obj), None
        try:
            first = addresses.number(dig(obj, "spec", "address"))
            is_block = pool and kinds.is_prefix_pool(pool.kind)
            span = addresses.network(first, _field(obj, "prefix", int)) if is_block else Span(first, first)
        except (ValueError, TypeError):
            pass
        # The provider adopts a pending address by adding the finalizer, and from then on it may be in use.
        pending = kinds.is_annotated(obj, kinds.PENDING) and not kinds.has_finalizer(obj, kinds.PROTECT_ADDRESS)
        return cls(obj, kinds.key_of(obj), pool, span, pending)

    @property
    def claim_uid(self) -> str | None:
        owner = controller_of(self.obj)
        return owner["uid"] if owner and owner["kind"] == "IPAddressClaim" and owner["name"] == self.key[1] else None

    @property
    def has_other_controller(self) -> bool:
        return self.claim_uid is None and controller_of(self.obj) is not None

    @property
    def is_let_go(self) -> bool:
        """Whether it is released, and only someone else's finalizer still holds it."""
        return is_terminating(self.obj) and not kinds.has_finalizer(self.obj, kinds.PROTECT_ADDRESS)

    @property
    def rank(self) -> tuple[bool, str, Key]:
        """The lowest wins a collision. Every run must come to the same verdict."""
        return self.pending, self.obj["metadata"]["creationTimestamp"], self.key

    @property
    def values(self) -> dict[str, Any]:
        ip = addresses.text(self.span.first) if self.span else _field(self.obj, "address", str)
        length, gateway = _field(self.obj, "prefix", int), _field(self.obj, "gateway", str)
        return {"address": f"{ip}/{length}", "ip": ip, "prefix_length": length, "gateway": gateway or None}

    def __str__(self) -> str:
        return f"IPAddress {'/'.join(self.key)}"


def _field(address: Obj, name: str, type_: type) -> Any:
    """A field of the wrong type counts as missing, since a compact definition stores anything."""
    value = dig(address, "spec", name)
    return value if type(value) is type_ else None


def _deciding(holders: list[Holder]) -> list[Holder]:
    """The best ranked, and the best ranked that are not being deleted. No verdict depends on the rest.

    Without this limit, n copies of one address would take memory for n * n pairs.
    """
    if len(holders) <= _MOST_RIVALS:
        return holders
    ranked = sorted(holders, key=lambda holder: holder.rank)
    standing = [holder for holder in ranked[_MOST_RIVALS:] if not is_terminating(holder.obj)]
    return ranked[:_MOST_RIVALS] + standing[:2]


class Ledger:
    """It also hands out the free slots, lowest first, to the plans of one round."""

    def __init__(self, ref: Ref, pool: Obj | None, holders: Sequence[Holder]) -> None:
        self.ref, self.pool, self.holders = ref, pool, holders
        self.paused = kinds.is_annotated(pool, kinds.PAUSED)
        self.taken: dict[int, Key] = {}
        """The slots that this round's plans are about to fill."""
        self.freeing = False
        """Whether this round removes an address, so that the pool may have more room in the next."""

    @cached_property
    def layout(self) -> Layout | BerthError:
        return layout.of_pool(self.ref, self.pool or {})

    @property
    def valid_layout(self) -> Layout:
        if isinstance(self.layout, BerthError):
            raise self.layout
        return self.layout

    @cached_property
    def rivals(self) -> dict[Key, list[Holder]]:
        """For each holder that shares an address, those that it shares with: of very many, the ones that decide."""
        sharing: dict[Span, list[Holder]] = defaultdict(list)
        for holder in self.holders:
            if holder.span:
                sharing[holder.span].append(holder)
        own = {span: _deciding(holders) for span, holders in sharing.items()}
        met = {span: list(holders) for span, holders in own.items()}
        open_: list[Span] = []
        for span in sorted(sharing):
            open_ = [other for other in open_ if other.last >= span.first]
            for other in open_:
                met[span] += own[other]
                met[other] += own[span]
            open_.append(span)
        found: dict[Key, list[Holder]] = {}
        for span, holders in sharing.items():
            if len(met[span]) > 1:
                deciding = _deciding(met[span])
                found |= {holder.key: [rival for rival in deciding if rival is not holder] for holder in holders}
        return found

    @cached_property
    def losers(self) -> list[Holder]:
        """Pending addresses that a collision went against. None was ever reported, so any run may delete them."""
        beaten = (h for h in self.holders if any(rival.rank < h.rank for rival in self.rivals.get(h.key, ())))
        return [holder for holder in beaten if holder.pending and not is_terminating(holder.obj)]

    @cached_property
    def free(self) -> list[Span]:
        return self.valid_layout.free(holder.span for holder in self.holders if holder.span)

    @cached_property
    def _slots(self) -> Iterator[int]:
        size = self.valid_layout.slot_size
        return (first for span in self.free for first in range(span.first, span.last + 1, size))

    def take(self, key: Key, request: Request | None) -> int:
        """Set aside the requested slot, or the lowest free one."""
        first = self._granted(request) if request else next((n for n in self._slots if n not in self.taken), None)
        if first is None:
            unit = "blocks" if kinds.is_prefix_pool(self.ref.kind) else "addresses"
            size = self.valid_layout.total
            raise BerthError(
                PoolReason.POOL_EXHAUSTED, f"{self.ref} has none of its {size} {unit} free. Add to it, or release some."
            )
        self.taken[first] = key
        return first

    def _granted(self, request: Request) -> int:
        valid = self.valid_layout
        slot = valid.slot(request.address)
        if not valid.allows(slot) or request.length not in (None, valid.prefix):
            offer = ", ".join(map(str, valid.usable[:3])) + (" and more" if len(valid.usable) > 3 else "")
            msg = f"{self.ref} does not hand out {request}. It has {offer or 'nothing'}, as /{valid.prefix}."
            raise BerthError(PoolReason.ADDRESS_OUT_OF_RANGE, msg)
        if request.address in self.taken or not addresses.covers(self.free, slot):
            others = (h.key for h in self.holders if h.span and h.span.first <= slot.last and slot.first <= h.span.last)
            holder = "/".join(self.taken.get(request.address) or next(others))
            raise BerthError(
                PoolReason.ADDRESS_IN_USE, f"{request} of {self.ref} is held by {holder}. Ask for another address."
            )
        return request.address

    @property
    def strays(self) -> list[Holder]:
        """Holders of addresses that the pool does not hand out."""
        valid, blocks = self.valid_layout, kinds.is_prefix_pool(self.ref.kind)
        return [holder for holder in self.holders if (blocks or holder.span) and not valid.allows(holder.span)]

    @property
    def counts(self) -> dict[str, int]:
        """The true figures: ``free`` is how many more claims fit."""
        valid = self.valid_layout
        free = sum(span.size for span in self.free) // valid.slot_size
        return {"total": valid.total, "used": len(self.holders), "free": free, "out_of_range": len(self.strays)}

    @property
    def status(self) -> Obj:
        """The figures as the provider computes them, so that the two never undo each other's writes."""
        total, used, strays = min(self.valid_layout.total, _STATUS_CAP), len(self.holders), self.strays
        if kinds.is_prefix_pool(self.ref.kind):
            outside, free = len(strays), max(0, total - used + len(strays))
        else:
            outside, free = len({holder.span for holder in strays}), total - used
        return {"ipAddresses": {"total": total, "used": used, "free": free, "outOfRange": outside}}
