"""Decide which of the records that name a pool are its own, and which VRF they belong in. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..._core.errors import BerthError
from ..._core.home import Identity
from ..._core.libraries import optional
from ..._core.reasons import Reason
from ..._netbox.reasons import NetBoxReason
from ..._pools.reasons import PoolReason
from .record import Entry, Vrf
from .view import Goal, Target

with optional():
    from netaddr import IPNetwork

_MOST_NAMED = 5


class Prefix(NamedTuple):
    network: IPNetwork
    vrf: Vrf


def named(records: Sequence[Entry]) -> str:
    """The first few addresses, for a message."""
    shown = ", ".join(map(str, records[:_MOST_NAMED]))
    rest = len(records) - _MOST_NAMED
    return f"{shown} and {rest} more" if rest > 0 else shown


def has_uid(record: Entry, *uids: str | None) -> bool:
    return record.mark is not None and record.mark.uid in uids


def is_here(record: Entry, identity: Identity | None) -> bool:
    """Whether the record's home is the connected cluster."""
    home = record.mark.home if record.mark else None
    return bool(home and identity and identity.is_home(home))


def own_records(target: Target, uid: str | None, namesakes: Sequence[Entry], identity: Identity | None) -> list[Entry]:
    """Those of the records with the pool's name that this cluster may serve. ``uid`` is the stored pool's."""
    own, elsewhere = [], []
    for record in namesakes:
        if has_uid(record, uid, target.former_uid):
            own.append(record)
        elif is_here(record, identity) or _is_taken_on_trust(target, record):
            _check_earlier_record(target, uid, record)
            own.append(record)
        else:
            elsewhere.append(record)
    if in_the_way := [record for record in elsewhere if _is_in_the_way(target, uid, record)]:
        raise wrong_cluster(in_the_way, identity)
    return own


def _is_taken_on_trust(target: Target, record: Entry) -> bool:
    if target.goal is not Goal.MIRROR:
        return target.move
    has_no_home = record.mark is not None and record.mark.home is None
    return (target.move or has_no_home) and _could_be_in_pool(target, record)


def _could_be_in_pool(target: Target, record: Entry) -> bool:
    """A pool of the same name in another cluster is another pool if it has other addresses."""
    vrf = target.recording.netbox_vrf
    if vrf and not record.vrf.is_called(vrf):
        return False
    return target.subnet is not None and record.ip in target.subnet


def _is_in_the_way(target: Target, uid: str | None, record: Entry) -> bool:
    if target.goal is Goal.MIRROR:
        return _could_be_in_pool(target, record)
    return uid is None and target.former_uid is None  # Nothing in this cluster shows that the pool was here.


def _check_earlier_record(target: Target, uid: str | None, record: Entry) -> None:
    """Raise unless the pool can take over this record of an earlier pool of its name."""
    tenant = record.mark.tenant if record.mark else None
    if uid is None and tenant and target.tenant not in (None, tenant) and not target.adopt:
        msg = f"NetBox has {record} for {target.ref} of tenant {tenant}. Choose another name, or set adopt: true."
        raise BerthError(Reason.NOT_OWNED, msg)
    if uid is None and record.holder and target.layout and not target.layout.slot_at(record.ip):
        way_out = "Keep that address in the pool, or first give the pool state: absent, which removes its records."
        msg = f"NetBox has {record} for {record.holder}, and {target.ref} would no longer contain it. {way_out}"
        raise BerthError(PoolReason.POOL_IN_USE, msg)


def wrong_cluster(records: Sequence[Entry], identity: Identity | None) -> BerthError:
    marks = [record.mark for record in records if record.mark]
    where = next((mark.home.describe() for mark in marks if mark.home), "a cluster that it does not name")
    found = f"nothing shows {identity.server} to be that one" if identity else "no cluster is given"
    ways_out = (
        "Use that cluster's kubeconfig. If the pool has moved here, or that cluster is gone for good, "
        "set tenant_move: true (move: true for ip_pool)."
    )
    msg = f"NetBox has {named(records)} for {marks[0].pool} in {where}, and {found}. {ways_out}"
    return BerthError(Reason.WRONG_CLUSTER, msg)


def settled_vrf(target: Target, records: Sequence[Entry]) -> Vrf | None:
    """The VRF that the pool's records have, unless its options name another. A new prefix never moves them."""
    asked = target.recording.netbox_vrf
    if asked and Vrf().is_called(asked):
        return Vrf()
    return next((record.vrf for record in records if asked is None or record.vrf.is_called(asked)), None)


def vrf_around(target: Target, around: Sequence[Prefix], own_prefixes: Iterable[tuple[str, str | None]]) -> Vrf:
    """The VRF of the narrowest of these prefixes around the pool. One that its tenant has claimed goes first."""
    asked = target.recording.netbox_vrf or _vrf_of_own_prefix(target, own_prefixes)
    if asked and Vrf().is_called(asked):
        return Vrf()
    candidates = [prefix for prefix in around if asked is None or prefix.vrf.is_called(asked)]
    if not candidates and asked:
        msg = f"NetBox has no prefix around {target.subnet} in the VRF {asked}. Create one, or correct netbox_vrf."
        raise BerthError(NetBoxReason.PARENT_NOT_FOUND, msg)
    if not candidates:
        return Vrf()
    narrowest = max(prefix.network.prefixlen for prefix in candidates)
    vrfs = list(dict.fromkeys(prefix.vrf for prefix in candidates if prefix.network.prefixlen == narrowest))
    if len(vrfs) > 1:
        listed = ", ".join(sorted(vrf.rd or str(vrf) for vrf in vrfs))
        msg = f"{target.subnet} lies in prefixes of several VRFs ({listed}). Give the pool netbox_vrf."
        raise BerthError(NetBoxReason.PARENT_AMBIGUOUS, msg)
    return vrfs[0]


def _vrf_of_own_prefix(target: Target, own_prefixes: Iterable[tuple[str, str | None]]) -> str | None:
    vrfs = {vrf or "global" for cidr, vrf in own_prefixes if target.subnet and target.subnet in IPNetwork(cidr)}
    return vrfs.pop() if len(vrfs) == 1 else None
