"""The role's part in ``record_in_netbox``: tell the pools what the inventory lists, and offboard their records."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from .._core.engine.outcome import Outcome, Status
from .._core.engine.stage import Section
from .._core.errors import BerthError, NotConfigured
from .._core.task.context import Context
from .._netbox.model.kinds import PREFIX
from .._pool_records.inventory import Listing, inventory_of
from .._pool_records.model import ownership
from .._pool_records.serve import leaving
from .._pool_records.stage import POOLS
from .._pools.kinds import Key
from . import protection
from .offboarding.departure import Departure
from .onboarding import claim_renames
from .tenant import Item
from .tenant_run import TenantRun

_POOLS, _CLAIMS = POOLS.sections


def tell(context: Context, runs: Sequence[TenantRun], selected: Sequence[Section]) -> None:
    """Name the tenants whose pools and claims are served next, and the sections that the tags select."""
    inventory = inventory_of(context)
    inventory.tenants = {run.tenant.name: _listing(run) for run in runs}
    inventory.leaves_out_netbox = all(section.in_cluster for section in selected)


def tell_reader(context: Context, reading: Context) -> None:
    """``reading`` only learns the values of pools and claims, which do not wait for their records."""
    inventory = inventory_of(reading)
    inventory.tenants = inventory_of(context).tenants
    inventory.leaves_out_netbox = True


def _listing(run: TenantRun) -> Listing:
    tenant = run.tenant
    if tenant.absent:
        return Listing(move=tenant.move)
    pools = frozenset(item.name.strip() for item in tenant.items.get(_POOLS, ()) if not item.is_absent)
    claims = dict(_claim(item) for item in tenant.items.get(_CLAIMS, ()) if not item.is_absent)
    claims |= {previous: _claim(item)[1] for item, previous in claim_renames.renamed(tenant)}
    return Listing(claims, pools, tenant.move, tenant.protected, partial(_claimed_prefixes, run))


def _claim(item: Item) -> tuple[Key, str | None]:
    pool = str(item.options.get("pool")).strip()
    return (str(item.options["namespace"]).strip(), item.name.strip()), None if "${" in pool else pool


def _claimed_prefixes(run: TenantRun) -> list[tuple[str, str | None]]:
    claims = (named.outcome for named in run.outcomes if named.section and named.section.netbox_kind == PREFIX.name)
    ready = (outcome.values for outcome in claims if outcome.status == Status.READY)
    return [(values["prefix"], values["vrf"]) for values in ready if values.get("prefix")]


def look(context: Context, departures: Sequence[Departure], *, releases: bool) -> None:
    """Note what would stop the removal of these tenants' records. Sends no write."""
    concerned = [departure for departure in departures if _may_have_records(departure)]
    without_netbox = [departure for departure in concerned if isinstance(departure.netbox_error, NotConfigured)]
    if releases and without_netbox:
        _check_need_of_netbox(context, without_netbox)
    asked = [departure for departure in concerned if departure.netbox_error is None]
    if not asked:
        return
    try:
        found = leaving.by_tenant(context)
    except Exception as error:
        for departure in asked if releases else ():
            departure.run.note(_POOLS.variable, Outcome.of(error))
        return
    for departure in asked:
        if records := found.get(departure.run.tenant.name):
            with departure.run.guarded(_POOLS.variable):
                departure.pool_records = _of_this_cluster(departure, records)


def _may_have_records(departure: Departure) -> bool:
    """Whether NetBox may have records to which none of the tenant's objects leads. Others cost no request here."""
    tenant = departure.run.tenant
    pools = tenant.items.get(_POOLS, ())
    if not tenant.listed or any(item.options.get("record_in_netbox") for item in pools):
        return True
    own_pools = {item.name for item in pools}
    standing = {(owned.namespace, owned.name) for owned in departure.objects.get(_CLAIMS, ())}
    claims = map(_claim, tenant.items.get(_CLAIMS, ()))
    return any(pool not in own_pools and key not in standing for key, pool in claims)


def _check_need_of_netbox(context: Context, departures: Sequence[Departure]) -> None:
    refs = {each: [owned.removal.ref for owned in each.objects.get(_POOLS, ())] for each in departures}
    try:
        recorded = leaving.recorded_pools(context, [ref for own in refs.values() for ref in own])
    except BerthError:
        return  # The pools' own check reads them too, and reports this.
    for departure, own in refs.items():
        for ref in recorded.intersection(own):
            msg = f"{ref} has records in NetBox. Set netbox_url in tenant_connection, or export NETBOX_URL."
            departure.run.note(_POOLS.variable, Outcome.of(NotConfigured(msg)))


def _of_this_cluster(departure: Departure, found: leaving.Found) -> leaving.Found:
    """Those that this run may remove. Raises if they are protected, or show that the tenant lives elsewhere."""
    tenant, identity = departure.run.tenant, departure.identity
    here = [pair for pair in found if tenant.move or ownership.is_here(pair[0], identity)]
    elsewhere = [pair for pair in found if pair not in here]
    of_own_pools = [record for record, mark in elsewhere if mark.tenant == tenant.name]
    lives_here = here or departure.has_objects or departure.own
    if of_own_pools and not lives_here:
        raise ownership.wrong_cluster(of_own_pools, identity)
    own_marks = [(record, mark) for record, mark in here if mark.tenant == tenant.name]
    marked = [f"the mark on {record} in NetBox" for record, mark in own_marks if mark.protected]
    if marked and not tenant.protected and (refusal := protection.refusal(tenant, marked)):
        raise refusal
    return here


def remove(context: Context, departures: Sequence[Departure]) -> None:
    """Remove the records that the pools' and claims' own removal has left. Call it before NetBox's values go."""
    concerned = {departure.run.tenant.name: departure for departure in departures if departure.pool_records}
    if not concerned:
        return
    try:
        for tenant, field, outcome in _removed(context, concerned):
            concerned[tenant].run.note(field, outcome)
    except Exception as error:
        for departure in concerned.values():
            departure.run.note(_POOLS.variable, Outcome.of(error))


def _removed(context: Context, departures: dict[str, Departure]) -> Iterator[tuple[str, str, Outcome]]:
    left = leaving.by_tenant(context)
    records = {}
    for tenant, departure in departures.items():
        pools = {mark.pool for _, mark in departure.pool_records}
        records[tenant] = [(record, mark) for record, mark in left.get(tenant, ()) if mark.pool in pools]
    for tenant, pool, outcome in leaving.remove(context, records):
        yield tenant, f"{_POOLS.key} {pool.name}", outcome
