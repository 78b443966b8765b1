"""Read the views of a batch of pools, in a number of requests that does not grow with the batch.

The order matters. NetBox is read first, so that a record is never newer than the list that lacks its address. The pool
is read last, so that its uid vouches for that list.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..._core.addresses import Index
from ..._core.errors import BerthError
from ..._core.home import Home, Identity
from ..._core.kube.kinds import Obj, Ref, dig
from ..._core.libraries import optional
from ..._pools.kinds import Key
from ..._pools.model.occupant import Occupant
from ..inventory import inventory_of
from ..model import ownership
from ..model.record import Entry, Vrf
from ..model.view import Foreign, Goal, Target, View
from .servers import Servers

with optional():
    from netaddr import IPNetwork, IPRange

Views = dict[Ref, View | BerthError]
"""Each pool's view, or why its records cannot be served."""


@dataclass(frozen=True)
class InNetBox:
    records: Mapping[Ref, Sequence[Entry]]
    """This installation's, by the pool that they name, lowest id first."""
    entries: Index[Entry]
    ranges: Index[tuple[Vrf, Foreign]]


@dataclass(frozen=True)
class InCluster:
    pools: Mapping[Ref, Obj | None]
    addresses: Mapping[Key, Occupant]
    claims: Mapping[Key, Obj]


def read(servers: Servers, targets: Sequence[Target]) -> Views:
    """Raises if a server cannot be read."""
    in_netbox = read_netbox(servers, targets)
    return views(servers, targets, in_netbox, _read_cluster(servers, targets, in_netbox))


def read_netbox(servers: Servers, targets: Sequence[Target]) -> InNetBox:
    """A pool's records are found by their place and by their description, as a person can change either."""
    networks = [network for target in targets for network in _networks(target)]
    whole_pools = [target.ref for target in targets if target.only is None or target.layout is None]
    reads: list[Callable[[], list[Any]]] = [
        lambda: servers.within(networks),
        lambda: servers.described_as(whole_pools),
        lambda: servers.populated_ranges() if networks else [],
    ]
    nearby, described, ranges = servers.context.map(lambda read: read(), reads)
    entries = sorted({entry.id: entry for entry in (*nearby, *described)}.values(), key=lambda entry: entry.id)
    records = defaultdict(list)
    for entry in entries:
        if entry.mark and entry.mark.installation == servers.context.installation:
            records[entry.mark.pool].append(entry)
    return InNetBox(records, Index(entries, _span), Index(ranges, lambda pair: pair[1].span))


def _span(entry: Entry) -> IPRange:
    return IPRange(entry.ip, entry.ip)


def _networks(target: Target) -> list[IPNetwork]:
    networks = [target.subnet] if target.subnet else []
    if target.gateway and not (target.subnet and target.gateway in target.subnet):
        networks.append(IPNetwork(target.gateway))
    return networks


def _read_cluster(servers: Servers, targets: Sequence[Target], in_netbox: InNetBox) -> InCluster:
    client, refs = servers.cluster, {target.ref for target in targets}
    for kind in {client.address_kind, client.claim_kind, *(ref.kind for ref in refs)}:
        if (error := client.not_served(kind)) and not (client.context.check and not client.context.mode.exact):
            raise error  # Finding none would prove nothing.
    is_global = any(not ref.kind.namespaced for ref in refs)
    listed = client.listed(client.address_kind, None if is_global else {ref.namespace for ref in refs})
    addresses = {occupant.key: occupant for occupant in map(Occupant.of, listed.values())}
    holding = {key for key, occupant in addresses.items() if occupant.pool in refs}
    recorded = {record.holder.key for ref in refs for record in in_netbox.records.get(ref, ()) if record.holder}
    claims = client.find_named(client.claim_kind, holding | recorded)
    return InCluster(client.find(refs), addresses, claims)


def views(servers: Servers, targets: Sequence[Target], in_netbox: InNetBox, in_cluster: InCluster) -> Views:
    """Put the two readings together. Only a pool that is new, or has no record yet, costs further requests."""
    occupants = defaultdict(list)
    for occupant in in_cluster.addresses.values():
        occupants[occupant.pool].append(occupant)
    uids = {target.ref: dig(in_cluster.pools.get(target.ref), "metadata", "uid") for target in targets}
    unsure = [ref for ref, uid in uids.items() if _needs_identity(in_netbox.records.get(ref, ()), uid)]
    identity = servers.identity(unsure) if unsure else None

    found: Views = {}
    for target in targets:
        ref = target.ref
        try:
            records = ownership.own_records(target, uids[ref], in_netbox.records.get(ref, ()), identity)
        except BerthError as error:
            found[ref] = error
            continue
        found[ref] = View(
            target=target,
            installation=servers.context.installation,
            inventory=inventory_of(servers.context),
            pool=in_cluster.pools.get(ref),
            occupants=occupants[ref],
            addresses=in_cluster.addresses,
            claims=in_cluster.claims,
            records=records,
            home=_home(ref, uids[ref], records, identity),
        )
    mirrored = [view for view in found.values() if isinstance(view, View) and view.target.goal is Goal.MIRROR]
    return found | _placed(servers, mirrored, in_netbox)


def _needs_identity(records: Sequence[Entry], uid: str | None) -> bool:
    return _stored_home(records, uid) is None or not all(ownership.has_uid(record, uid) for record in records)


def _stored_home(records: Iterable[Entry], uid: str | None) -> Home | None:
    marks = (record.mark for record in records if record.mark)
    return next((mark.home for mark in marks if mark.uid == uid and mark.home), None)


def _home(ref: Ref, uid: str | None, records: Sequence[Entry], identity: Identity | None) -> Home | None:
    """A pool stays in one cluster for life, so an account that may not read namespaces learns it from a record."""
    return _stored_home(records, uid) or (identity.home(ref.namespace) if identity else None)


def _placed(servers: Servers, mirrored: Sequence[View], in_netbox: InNetBox) -> Views:
    """These views, each with its VRF and with what others have in it."""
    vrfs = {view.target.ref: ownership.settled_vrf(view.target, view.records) for view in mirrored}
    subnets = {view.target.subnet for view in mirrored if vrfs[view.target.ref] is None}
    around = servers.prefixes_around(list(filter(None, subnets)))
    placed: Views = {}
    for view in mirrored:
        target = view.target
        try:
            own_prefixes = view.inventory.of(target.tenant).prefixes
            prefixes = around.get(target.subnet, []) if target.subnet else []
            vrf = vrfs[target.ref] or ownership.vrf_around(target, prefixes, own_prefixes())
            placed[target.ref] = replace(view, vrf=vrf, foreign=_foreign(view, vrf, in_netbox))
        except BerthError as error:
            placed[target.ref] = error
    return placed


def _foreign(view: View, vrf: Vrf, in_netbox: InNetBox) -> list[Foreign]:
    own, found = set(view.records), []
    for network in _networks(view.target):
        span = IPRange(network[0], network[-1])
        others = (entry for entry in in_netbox.entries.overlapping(span) if entry.vrf == vrf and entry not in own)
        found += [Foreign(_span(entry), f"the address {entry} (id {entry.id})", entry.id) for entry in others]
        found += [populated for its_vrf, populated in in_netbox.ranges.overlapping(span) if its_vrf == vrf]
    return found
