"""Serve pool claims with their records: NetBox is asked before an address is given, and told before it is reported."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import BerthError, RequestFailed
from ..._core.kube.kinds import Kind, Obj, Ref
from ..._core.libraries import optional
from ..._core.task.context import Context
from ..._pools import api, controllers, kinds
from ..._pools.cluster.client import IpamClient
from ..._pools.kinds import Key
from ..._pools.model.occupancy import Occupancy
from ..._pools.model.snapshot import Snapshot
from ..._pools.spec import ClaimSpec
from ..inventory import inventory_of
from ..model.record import Holder
from ..model.view import Target, View
from ..reasons import RecordReason
from ..spec import is_recorded
from . import observe, targets
from .servers import Servers
from .settle import Settled, settle

with optional():
    from netaddr import IPSet

_TOLD = ("address", "ip", "prefix_length", "gateway")
_PATIENT = frozenset(Status) - {Status.FAILED}


def converge(context: Context, specs: Sequence[ClaimSpec]) -> list[Outcome]:
    """Serve a module's items. Where no pool is recorded, NetBox is not asked."""
    records = _Records(context)
    outcomes = api.converge_claims(context, specs, records.hold_back)
    return records.added_to(dict(zip((spec.key for spec in specs), outcomes, strict=True)))


def serve_resources(context: Context, kind: Kind, listed: Sequence[Obj]) -> list[Outcome]:
    """``reconcile``'s pass over claims as they stand."""
    records = _Records(context)
    outcomes = controllers.serve_claims(context, kind, listed, records.hold_back)
    return records.added_to(dict(zip(map(kinds.key_of, listed), outcomes, strict=True)))


class _Records:
    """NetBox's part in one batch of claims."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._specs: dict[Key, ClaimSpec] = {}
        self._pools: dict[Ref, Obj] = {}
        """The recorded pools that the batch has met."""
        self._members: dict[Ref, set[Key]] = {}
        self._without_pool: set[Key] = set()
        """Absent claims that name no pool and have no object left."""
        self._in_netbox: dict[Ref, observe.InNetBox | BerthError] = {}

    def hold_back(self, snapshot: Snapshot, specs: Sequence[ClaimSpec]) -> None:
        """Tell each recorded pool of this round what it may not give out, and to whom it owes an address."""
        asked: dict[Ref, Occupancy] = {}
        for spec in specs:
            is_first_round = spec.key not in self._specs
            self._specs[spec.key] = spec
            occupant = snapshot.addresses.get(spec.key)
            ref = snapshot.pool_for(spec) or (occupant.pool if occupant else None)
            if ref is None and is_first_round and spec.owner:
                self._without_pool.add(spec.key)
            occupancy = snapshot.pools.get(ref) if ref else None
            if occupancy and occupancy.pool and is_recorded(occupancy.ref, occupancy.pool):
                self._meet(occupancy.ref, occupancy.pool, spec.key)
                if spec.present and (occupant is None or occupant.is_pending):
                    asked[occupancy.ref] = occupancy
        if asked:
            self._restrict(snapshot, asked)

    def _meet(self, ref: Ref, pool: Obj, claim: Key) -> None:
        self._pools[ref] = pool
        self._members.setdefault(ref, set()).add(claim)

    def _targets(self, refs: Sequence[Ref], released: Sequence[Key]) -> tuple[list[Target], dict[Ref, BerthError]]:
        """The targets of the pools that this task records, and why the other such pools have none."""
        found, invalid = [], {}
        items = {key: self._specs[key].owner for key in released}
        for ref in refs:
            if targets.why_left_to_others(self._context, ref, self._pools[ref]):
                continue
            try:
                stored = targets.of_stored(ref, self._pools[ref])
                found.append(replace(stored, only=frozenset(self._members[ref]), released=items))
            except BerthError as error:
                invalid[ref] = error
        return found, invalid

    def _restrict(self, snapshot: Snapshot, asked: Mapping[Ref, Occupancy]) -> None:
        released = [key for key, spec in self._specs.items() if not spec.present]
        found, invalid = self._targets(list(asked), released)
        heirs = {spec.previous: spec for spec in self._specs.values() if spec.previous}
        in_cluster = observe.InCluster(self._pools, snapshot.addresses, snapshot.claims)
        for ref, view in (self._views(found, in_cluster) | invalid).items():
            if isinstance(view, View):
                _restrict(asked[ref], view, heirs)
            elif not (isinstance(view, RequestFailed) and inventory_of(self._context).leaves_out_netbox):
                said = f"{ref} gives out nothing until it can see its records in NetBox."
                asked[ref].closed = BerthError(view.reason, f"{said} {view.msg}")

    def _views(self, found: Sequence[Target], in_cluster: observe.InCluster) -> observe.Views:
        """NetBox is read once for each pool. What lands there later shows when the address is recorded."""
        servers = self._context.shared(Servers)
        if unread := [target for target in found if target.ref not in self._in_netbox]:
            try:
                reading: observe.InNetBox | BerthError = observe.read_netbox(servers, unread)
            except BerthError as error:
                reading = error
            self._in_netbox |= dict.fromkeys((target.ref for target in unread), reading)
        views: observe.Views = {}
        for reading in {id(each): each for each in self._in_netbox.values()}.values():
            group = [target for target in found if self._in_netbox[target.ref] is reading]
            try:
                if isinstance(reading, BerthError):
                    raise reading
                views |= observe.views(servers, group, reading, in_cluster)
            except BerthError as error:
                views |= dict.fromkeys((target.ref for target in group), error)
        return views

    def added_to(self, outcomes: dict[Key, Outcome]) -> list[Outcome]:
        """Record what the batch has given and released, and give the outcomes with that added."""
        released = [key for key in self._specs if outcomes[key].status == Status.ABSENT]
        self._meet_former_pools([key for key in released if key in self._without_pool])
        served = [ref for ref, keys in self._members.items() if any(outcomes[key].status in _PATIENT for key in keys)]
        found, invalid = self._targets(served, released)
        settled = settle(self._context.shared(Servers), found) if found else {}
        settled |= {ref: Settled(whole=Outcome.of(error)) for ref, error in invalid.items()}
        for ref in served:
            if ref in settled:
                self._report(ref, settled[ref], outcomes)
            elif warning := targets.why_left_to_others(self._context, ref, self._pools[ref]):
                for key in self._members[ref]:
                    outcomes[key] = outcomes[key].warn(warning) if outcomes[key].changes else outcomes[key]
        return list(outcomes.values())

    def _meet_former_pools(self, keys: Sequence[Key]) -> None:
        """A killed run may have released these and left their records. The role's pools see to that themselves."""
        if not keys or self._context.mode.by_role or not targets.has_netbox(self._context):
            return
        client = IpamClient(self._context)
        for scope in ("namespace", "cluster"):
            kind = kinds.POOL_KIND[scope, "address"]
            try:
                pools = client.listed(kind, {namespace for namespace, _ in keys} if kind.namespaced else None)
            except RequestFailed as error:
                if error.status != 403:
                    raise
                continue  # The account could not have claimed from these.
            for ref, pool in pools.items():
                for key in keys if is_recorded(ref, pool) else ():
                    if ref.namespace in ("", key[0]):
                        self._meet(ref, pool, key)

    def _report(self, ref: Ref, settled: Settled, outcomes: dict[Key, Outcome]) -> None:
        members = self._members[ref]
        if settled.whole.status != Status.READY:
            for key in members:
                outcomes[key] = self._unchecked(key, outcomes[key], settled.whole)
        for keys, part in settled.parts:
            key = next(key for key in keys if key in members)
            outcome = replace(outcomes[key], changes=(*outcomes[key].changes, *part.changes)).warn(*part.warnings)
            outcomes[key] = outcome if part.status == Status.READY else self._failed(key, outcome, part)

    def _unchecked(self, key: Key, outcome: Outcome, failure: Outcome) -> Outcome:
        """The pool's records could not be read. A claim that had its address before goes on being told it."""
        if outcome.status not in (Status.READY, Status.ABSENT):
            return outcome
        had_its_address = outcome.status == Status.READY and not _has_new_address(key, outcome)
        if had_its_address or inventory_of(self._context).leaves_out_netbox:
            return outcome.warn(f"Its record in NetBox was not checked. {failure.msg}")
        return self._failed(key, outcome, failure)

    def _failed(self, key: Key, outcome: Outcome, failure: Outcome) -> Outcome:
        """A resource's status is written by now, so under ``reconcile`` it is the pool that fails."""
        if self._specs[key].owner is None:
            return outcome.warn(failure.msg)
        if failure.reason == RecordReason.RECORD_CONFLICT:
            said = ""
        elif outcome.status == Status.ABSENT:
            said = "The address is released, but its record may still be in NetBox. Run again."
        else:
            said = "The claim has an address, which is reported once NetBox has its record. Run again."
        values = {name: value for name, value in outcome.values.items() if name not in _TOLD}
        return targets.failed(replace(outcome, values=values), failure, said)


def _has_new_address(key: Key, outcome: Outcome) -> bool:
    return any(
        change.title.startswith("IPAddress") and change.title.endswith("/".join(key)) for change in outcome.changes
    )


def _restrict(occupancy: Occupancy, view: View, heirs: Mapping[Key, ClaimSpec]) -> None:
    """``heirs`` are the items by their previous names. What is owed to that name is owed to them."""
    occupancy.withheld = IPSet(foreign.span for foreign in view.foreign)
    for record, holder, _ in view.held_back:
        occupancy.promised[record.ip] = holder.key
        occupancy.owed[holder.key] = record.ip
    for record, holder, _ in view.held_back:
        heir = heirs.get(holder.key)
        if heir and heir.key not in occupancy.owed and _may_inherit(heir, holder, view):
            occupancy.promised[record.ip] = heir.key
            occupancy.owed[heir.key] = record.ip


def _may_inherit(heir: ClaimSpec, holder: Holder, view: View) -> bool:
    """Only a claim that has never had an address inherits, and only from one that its item could have served."""
    own = view.addresses.get(heir.key)
    if kinds.is_bound(view.claims.get(heir.key)) or (own and not own.is_pending):
        return False
    is_same_tenant = heir.tenant is None or holder.tenant in (None, heir.tenant)
    return holder.made_by is not None and (is_same_tenant or heir.adopt)
