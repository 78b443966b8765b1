"""Decide the next write for one address of a pool. Pure.

Each decision is one write, after which both systems are read again. So it does not matter where a run is cut off.
"""

from __future__ import annotations

from dataclasses import replace

from .._core.engine.plan import Write
from .._core.errors import BerthError
from .._core.kube.kinds import Kind, is_terminating
from .._core.kube.marks import served_by
from .._core.kube.marks.ownership import Owner
from .._core.kube.writes import KubeWrite
from .._core.libraries import optional
from .._netbox.model.content import has_tenant
from .._pools import kinds
from .._pools.model.addresses import WIDTH, text
from .._pools.model.occupant import Occupant
from .._pools.plan import writes as pool_writes
from .model.record import TASK, Entry, Holder, PoolMark
from .model.view import Fate, Goal, View
from .reasons import RecordReason
from .writes import Content, CreateRecord, DeleteRecord, InCluster, UpdateRecord

with optional():
    from netaddr import IPAddress

Decision = Write | BerthError | None
"""None means that there is nothing to do."""


def addresses_of(view: View) -> list[IPAddress]:
    """All that may need a write."""
    target = view.target
    found = {*view.records_at, *view.holders, *([target.gateway] if target.gateway else ())}
    return sorted(ip for ip in found if target.only is None or not target.only.isdisjoint(view.keys_at(ip)))


def decide(view: View, ip: IPAddress, address_kind: Kind, *, is_own_work: bool = False) -> Decision:
    """``is_own_work`` says that this run has created the record, on a reading that may be out of date by now."""
    records = view.records_at.get(ip, [])
    record, twins = next(iter(records), None), records[1:]
    if view.target.goal is not Goal.MIRROR:
        return _delete(record) if record and _may_go(view, record) else None
    if twins and view.pool:
        return _delete(twins[-1], is_twin=True)
    if ip in view.holders:
        return _for_held(view, ip, record, address_kind)
    if record and record.holder:
        fate = Fate.RELEASED if is_own_work else view.fate(record, record.holder)
        if fate is Fate.RELEASED:
            return _delete(record) if view.pool else None
        if fate is Fate.LOST and view.target.restores and record.holder.key not in view.addresses:
            return _restore(view, ip, record.holder, address_kind)
        return None
    return _for_gateway(view, ip, record)


def _may_go(view: View, record: Entry) -> bool:
    if view.target.goal is Goal.FORGET:
        return True
    holder = record.holder
    if view.target.goal is Goal.RELEASE:
        return holder is not None and record.ip not in view.holders and view.fate(record, holder) is Fate.RELEASED
    if view.occupants:
        return False  # The pool's removal is refused, or has to wait.
    if holder is None or view.target.tenant is None:
        return True
    if view.target.is_unasked:
        return holder.made_by is None
    is_pool_wanted = view.target.ref.name in view.inventory.of(view.target.tenant).pools
    return not (is_pool_wanted and view.is_listed(holder))  # Its namespace was deleted, and it will be made again.


def _for_held(view: View, ip: IPAddress, record: Entry | None, address_kind: Kind) -> Decision:
    occupant, *others = view.holders[ip]
    if others and others[-1].is_restored:  # A stalled run restored what had been given out since.
        return InCluster(KubeWrite("delete", address_kind.ref(*others[-1].key), others[-1].obj))
    if foreign := view.foreign_at(ip):
        msg = (
            f"{view.target.ref} has given {text(ip)} to {'/'.join(occupant.key)}, and NetBox has {foreign.title}, "
            "which is not the pool's. Find out who uses the address. Then release the claim, or delete that record."
        )
        return BerthError(RecordReason.RECORD_CONFLICT, msg)
    if record and record.holder and _is_robbed(view, ip, record, record.holder):
        msg = (
            f"NetBox has {record} for {record.holder}, and {view.target.ref} has given it to {'/'.join(occupant.key)}. "
            f"Release that claim or, if {record.holder} no longer uses the address, delete the record (id {record.id})."
        )
        return BerthError(RecordReason.RECORD_CONFLICT, msg)
    return _keep(view, ip, record, occupant)


def _is_robbed(view: View, ip: IPAddress, record: Entry, holder: Holder) -> bool:
    """Whether the recorded claim may still use an address that the pool, knowing nothing of it, has given away."""
    for occupant in view.holders[ip]:
        if holder.key in (occupant.key, kinds.previous_of(view.claims.get(occupant.key))):
            return False
    fate = view.fate(record, holder)
    return fate is Fate.LOST or (fate is Fate.AWAITED and view.is_listed(holder))


def _for_gateway(view: View, ip: IPAddress, record: Entry | None) -> Decision:
    """A gateway that NetBox has already, as a router's address or another pool's gateway, needs no second record."""
    if view.pool is None:
        return None
    if ip != view.target.gateway or view.foreign_at(ip):
        return _delete(record) if record and not _is_only_copy(view, ip, record) else None
    return None if is_terminating(view.pool) else _keep(view, ip, record, None)


def _is_only_copy(view: View, ip: IPAddress, record: Entry) -> bool:
    """Of two pools that recorded their shared gateway at once, the earlier record stays."""
    foreign = view.foreign_at(ip)
    return ip == view.target.gateway and foreign is not None and record.id < foreign.id


def _keep(view: View, ip: IPAddress, record: Entry | None, occupant: Occupant | None) -> Decision:
    """Create the record, or bring it up to date."""
    if not view.may_record:
        return None
    wanted = _content(view, ip, record, occupant)
    if record is None or record.mark is None:
        return CreateRecord(wanted)
    stored = Content.of(record, record.mark)
    if not wanted.netbox_tenant or has_tenant(record.row, wanted.netbox_tenant, is_created=view.target.create_tenant):
        wanted = replace(wanted, netbox_tenant=stored.netbox_tenant)
    if stored == wanted and record.row["description"] == wanted.mark.description:
        return None
    return UpdateRecord(record, stored, wanted)


def _content(view: View, ip: IPAddress, record: Entry | None, occupant: Occupant | None) -> Content:
    target = view.target
    mark = PoolMark(
        pool=target.ref,
        uid=view.uid or "",
        ip=text(ip),
        installation=view.installation,
        holder=view.holder_for(occupant, record) if occupant else None,
        tenant=target.tenant,
        home=view.home,
        protected=target.recording.protected,
    )
    return Content(f"{text(ip)}/{_mask(view, ip, occupant)}", view.vrf, target.recording.netbox_tenant, mark)


def _mask(view: View, ip: IPAddress, occupant: Occupant | None) -> int:
    """The length that the holder was told, which an edit of the pool does not change."""
    widest, subnet = WIDTH[ip.version], view.target.subnet
    if occupant and occupant.prefix_length and 0 < occupant.prefix_length <= widest:
        return occupant.prefix_length
    return subnet.prefixlen if subnet and ip in subnet else widest


def _delete(record: Entry | None, *, is_twin: bool = False) -> Decision:
    return DeleteRecord(record, Content.of(record, record.mark), is_twin) if record and record.mark else None


def _restore(view: View, ip: IPAddress, holder: Holder, address_kind: Kind) -> Decision:
    """The address gets a tenant's marks, so that an offboarding or ``tenant_prune`` finds it if no claim comes."""
    target = view.target
    if target.layout is None:
        return None
    tenant = holder.tenant if holder.made_by else target.tenant
    labels = Owner(view.installation, kinds.ADDRESS_COMPONENT, holder.key[1], tenant).labels
    if target.tenant in view.inventory.tenants and holder.made_by != TASK:
        labels[served_by.LABEL] = served_by.ROLE
    return InCluster(pool_writes.restore(address_kind.ref(*holder.key), target.ref, target.layout, ip, labels))
