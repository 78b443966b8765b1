"""An IPAddress object, as what it occupies in its pool. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..._core.kube.kinds import Obj, Ref, dig, is_terminating
from ..._core.kube.marks.ownership import controller_of
from ..._core.libraries import optional
from .. import kinds
from ..kinds import Key
from . import addresses

with optional():
    from netaddr import IPNetwork


@dataclass(frozen=True)
class Occupant:
    obj: Obj
    key: Key
    pool: Ref | None
    """None for another provider's."""
    slot: IPNetwork | None
    """Its address or block. None if that cannot be read; it then occupies nothing."""
    is_pending: bool
    """Whether it is only proposed. It has then never been reported."""

    @classmethod
    def of(cls, obj: Obj) -> Occupant:
        pool = kinds.pool_of(obj)
        # The provider adopts a pending address by adding the finalizer, and from then on it may be in use.
        is_pending = kinds.is_annotated(obj, kinds.PENDING) and not kinds.has_finalizer(obj, kinds.PROTECT_ADDRESS)
        return cls(obj, kinds.key_of(obj), pool, _slot(obj, pool), is_pending)

    @property
    def claim_uid(self) -> str | None:
        """The uid of its controller, if that is the claim of its name."""
        owner = controller_of(self.obj)
        if owner and (owner["kind"], owner["name"]) == ("IPAddressClaim", self.key[1]):
            return str(owner["uid"])
        return None

    def is_controlled_by(self, claim: Obj | None) -> bool:
        return claim is not None and self.claim_uid == claim["metadata"]["uid"]

    @property
    def has_other_controller(self) -> bool:
        return self.claim_uid is None and controller_of(self.obj) is not None

    @property
    def is_released(self) -> bool:
        """Whether it is deleted, and only someone else's finalizer still keeps it."""
        return is_terminating(self.obj) and not kinds.has_finalizer(self.obj, kinds.PROTECT_ADDRESS)

    @property
    def is_restored(self) -> bool:
        """Whether Berth made it again from its record in NetBox, and no claim has taken it yet."""
        return kinds.is_annotated(self.obj, kinds.RESTORED) and not self.obj["metadata"].get("ownerReferences")

    @property
    def rank(self) -> tuple[bool, str, Key]:
        """The lowest wins a collision. Every run must come to the same verdict."""
        return self.is_pending, self.obj["metadata"]["creationTimestamp"], self.key

    @cached_property
    def ip(self) -> str | None:
        """Its address, as stored if that is not valid."""
        return addresses.text(self.slot.ip) if self.slot else _field(self.obj, "address", str)

    @property
    def prefix_length(self) -> int | None:
        length: int | None = _field(self.obj, "prefix", int)
        return length

    @property
    def address(self) -> str:
        return f"{self.ip}/{self.prefix_length}"

    @property
    def values(self) -> dict[str, Any]:
        """What its claim reports."""
        gateway = _field(self.obj, "gateway", str) or None
        return {"address": self.address, "ip": self.ip, "prefix_length": self.prefix_length, "gateway": gateway}

    def __str__(self) -> str:
        return f"IPAddress {'/'.join(self.key)}"


def predecessors(occupants: Sequence[Occupant]) -> dict[Key, Occupant]:
    """For each of one pool's occupants that a rename has made, the confirmed one that still holds the same slot.

    Such a pair is one holder. A rename first clears the old one's own mark, so there are no chains or circles.
    """
    named = {each.key: key for each in occupants if (key := kinds.named_in(each.obj, kinds.PREDECESSOR))}
    by_key = {occupant.key: occupant for occupant in occupants} if named else {}
    found = {}
    for key, previous in named.items():
        old = by_key.get(previous)
        if old is None or old.is_pending or previous in named:
            continue
        if old.slot and old.slot == by_key[key].slot:
            found[key] = old
    return found


def _slot(obj: Obj, pool: Ref | None) -> IPNetwork | None:
    try:
        address = addresses.parse_address(dig(obj, "spec", "address"))
        if pool and kinds.is_prefix_pool(pool.kind):
            return addresses.network(address, _field(obj, "prefix", int))
    except (ValueError, TypeError):
        return None
    return IPNetwork(address)


def _field(obj: Obj, name: str, type_: type) -> Any:
    """A field of the spec. One of the wrong type counts as missing, since a compact definition stores anything."""
    value = dig(obj, "spec", name)
    return value if type(value) is type_ else None
