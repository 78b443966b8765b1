"""How pools and their claims become options. Each claim is pinned to the address that it has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._core.engine.finds import (
    Discoverer,
    Find,
    Use,
    about_controller,
    cluster_named_by,
    set_by_berth,
    without_defaults,
)
from .._core.engine.reader import Reader
from .._core.errors import BerthError
from .._core.kube.kinds import Obj, Ref, dig, is_terminating
from .._core.kube.marks.ownership import Owner, controller_of
from .._core.task.options import Params
from . import kinds
from .model import addresses, layout
from .model.layout import Layout
from .model.occupant import Occupant
from .reasons import PoolReason
from .spec import CLAIM_OPTIONS, FIELDS, POOL_OPTIONS

MoreOptions = Callable[[Ref, Obj], Params]
"""The options that another package adds to a pool."""
_MOST_NAMED = 5


@dataclass(frozen=True)
class Seen:
    pools: Mapping[Ref, Obj]
    claims: Mapping[Ref, Obj]
    occupants: Sequence[Occupant]
    """The confirmed addresses of this provider."""


def finds(reader: Reader, more_options: MoreOptions = lambda ref, pool: {}) -> Iterator[Find]:
    claim_kind, address_kind = reader.newest(kinds.CLAIM_VERSIONS), reader.newest(kinds.ADDRESS_VERSIONS)
    occupants = map(Occupant.of, reader.all(address_kind))
    seen = Seen(
        pools={kind.ref_of(pool): pool for kind in kinds.POOL_KINDS for pool in reader.all(kind)},
        claims={claim_kind.ref_of(claim): claim for claim in reader.all(claim_kind)},
        occupants=[occupant for occupant in occupants if occupant.pool and not occupant.is_pending],
    )
    yield from pool_finds(seen, more_options)
    yield from claim_finds(seen)


def pool_finds(seen: Seen, more_options: MoreOptions) -> Iterator[Find]:
    members = defaultdict(list)
    for occupant in seen.occupants:
        members[occupant.pool].append(occupant)
    claimed = {(ref.namespace, ref.name) for ref in seen.claims}
    layouts = {ref: layout.of_pool(ref, pool) for ref, pool in seen.pools.items()}
    overlaps = layout.overlaps({ref: each for ref, each in layouts.items() if isinstance(each, Layout)})
    for ref, pool in seen.pools.items():
        find = Find("pools", str(ref), ref.namespace, ref.name, None, Owner.of(pool), cluster=cluster_named_by(pool))
        try:
            valid = _checked(pool, layouts[ref])
            options = _pool_options(ref, pool) | dict(more_options(ref, pool))
        except BerthError as error:
            yield replace(find, doubts=(error.msg,))
            continue
        doubts = [*about_controller(pool), *_oddities(pool, valid, members[ref])]
        if unclaimed := [occupant for occupant in members[ref] if occupant.key not in claimed]:
            doubts.append(f"No claim was seen for {_named(unclaimed)}.")
        if ref in overlaps:
            doubts.append(overlaps[ref])
        yield replace(find, options=options, doubts=tuple(doubts), uses=tuple(_pool_uses(ref, options, valid)))


def _checked(pool: Obj, stored: Layout | BerthError) -> Layout:
    if isinstance(stored, BerthError):
        raise stored
    if is_terminating(pool):
        raise BerthError(PoolReason.POOL_TERMINATING, "It is being deleted.")
    return stored


def _pool_options(ref: Ref, pool: Obj) -> dict[str, Any]:
    scope, pool_type = kinds.SCOPE_AND_TYPE[ref.kind]
    annotations = set_by_berth(pool, "metadata", "annotations")
    options = {
        "scope": scope,
        **{option: dig(pool, "spec", field) for field, option in FIELDS[pool_type].items()},
        "paused": True if annotations.pop(kinds.PAUSED, None) else None,
        "labels": set_by_berth(pool, "metadata", "labels"),
        "annotations": annotations,
    }
    return without_defaults(POOL_OPTIONS, options)


def _oddities(pool: Obj, valid: Layout, members: Sequence[Occupant]) -> Iterator[str]:
    """The traces of an edit that was made after addresses had been given."""
    if kinds.is_annotated(pool, kinds.PAUSED):
        yield "It is paused."
    if outside := [occupant for occupant in members if not valid.allows(occupant.slot)]:
        yield f"It does not contain {_named(outside)}, which it has given out."
    settings = valid.prefix, valid.gateway
    if dated := [each for each in members if (each.prefix_length, each.values["gateway"]) != settings]:
        yield f"Its prefix or gateway differs from that of {_named(dated)}."


def _named(occupants: Sequence[Occupant]) -> str:
    shown = ", ".join(f"{occupant.ip} ({'/'.join(occupant.key)})" for occupant in occupants[:_MOST_NAMED])
    more = len(occupants) - _MOST_NAMED
    return f"{shown} and {more} more" if more > 0 else shown


def _pool_uses(ref: Ref, options: Params, valid: Layout) -> Iterator[Use]:
    for entry in options.get("addresses") or options.get("prefixes") or ():
        yield Use(entry, ref.name)
    if valid.ranges and not kinds.is_prefix_pool(ref.kind):
        yield Use(str(addresses.network(valid.ranges[0][0], valid.prefix)), ref.name)


def claim_finds(seen: Seen) -> Iterator[Find]:
    by_key = {occupant.key: occupant for occupant in seen.occupants}
    by_address = defaultdict(list)
    for each in seen.occupants:
        by_address[each.pool, each.ip].append(each)
    for ref, claim in seen.claims.items():
        pool, owner = kinds.pool_of(claim), Owner.of(claim)
        is_anothers = controller_of(claim) is not None and not (owner and owner.tenant)  # Such as a Machine's.
        if pool is None or is_anothers or is_terminating(claim):
            continue
        cluster = dig(claim, "spec", "clusterName") or cluster_named_by(claim)
        find = Find("pool_claims", str(ref), ref.namespace, ref.name, None, owner, cluster=cluster)
        occupant = by_key.get(kinds.key_of(claim))
        if occupant is None or occupant.slot is None or occupant.pool != pool:
            yield replace(find, doubts=(f"No address of it was seen in {pool}, so there is none to pin.",))
            continue
        find = replace(find, options=_claim_options(claim, pool, occupant, seen), uses=(_claim_use(occupant),))
        if twins := [other for other in by_address[pool, occupant.ip] if other is not occupant]:
            doubt = f"Its address is used twice: {_named(twins)} has it too. Release the one that is not in use."
            find = replace(find, doubts=(doubt,), options=find.options if owner else None)
        elif pool not in seen.pools:
            find = replace(find, doubts=(f"Its pool was not seen: {pool}.",))
        yield find


def _claim_use(occupant: Occupant) -> Use:
    is_block = occupant.slot is not None and occupant.slot.size > 1
    return Use(occupant.address if is_block else str(occupant.ip), occupant.key[1])


def _claim_options(claim: Obj, pool: Ref, occupant: Occupant, seen: Seen) -> Params:
    scope, pool_type = kinds.SCOPE_AND_TYPE[pool.kind]
    has_namesake = kinds.POOL_KIND[scope, "address"].ref(pool.namespace, pool.name) in seen.pools
    labels = set_by_berth(claim, "metadata", "labels")
    labels.pop(kinds.MOVE, None)
    requested = dig(claim, "metadata", "annotations", kinds.REQUESTED)
    options = {
        "pool": pool.name,
        "pool_scope": scope,
        "pool_type": pool_type if pool_type == "prefix" and has_namesake else None,
        "address": requested if requested in (occupant.ip, occupant.address) else occupant.ip,
        "cluster_name": dig(claim, "spec", "clusterName"),
        "labels": labels,
        "annotations": set_by_berth(claim, "metadata", "annotations"),
    }
    return without_defaults(CLAIM_OPTIONS, options)


DISCOVERER = Discoverer(finds)
