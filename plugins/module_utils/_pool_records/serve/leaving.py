"""Find and remove what NetBox still has of leaving tenants' pools, where no pool or claim leads to it any more.

That is so after the loss of a cluster, after an offboarding that left NetBox out, and after a killed one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from ..._core.engine.outcome import Outcome
from ..._core.kube.kinds import Ref
from ..._core.kube.marks.ownership import Owner
from ..._core.task.context import Context
from ..._pools import kinds
from ..inventory import inventory_of
from ..model.record import Entry, PoolMark
from ..model.view import Goal, Target
from ..spec import is_recorded
from . import targets
from .servers import Servers
from .settle import settle

Found = Sequence[tuple[Entry, PoolMark]]


def by_tenant(context: Context) -> dict[str, Found]:
    """This installation's records: each under its pool's tenant, and under its claim's if that is another."""
    found = defaultdict(list)
    for record in context.shared(Servers).described_as(None):
        mark = record.mark
        if mark and mark.installation == context.installation:
            for tenant in {mark.tenant, mark.holder.tenant if mark.holder else None} - {None}:
                found[str(tenant)].append((record, mark))
    return dict(found)


def recorded_pools(context: Context, refs: Collection[Ref]) -> set[Ref]:
    """Those of these pools that ask for records."""
    return {ref for ref, pool in context.shared(Servers).cluster.find(refs).items() if is_recorded(ref, pool)}


def remove(context: Context, records: Mapping[str, Found]) -> Iterator[tuple[str, Ref, Outcome]]:
    """Remove these tenants' records, as far as the cluster shows them to be released. Gives each pool's outcome."""
    servers = context.shared(Servers)
    own: dict[Ref, Target] = {}
    guests: dict[Ref, dict[kinds.Key, Owner]] = defaultdict(dict)
    for tenant, found in records.items():
        for _, mark in found:
            if mark.tenant == tenant:
                own[mark.pool] = Target(mark.pool, Goal.REMOVE, tenant, move=inventory_of(context).of(tenant).move)
            elif mark.holder:
                claim = mark.holder.key
                guests[mark.pool][claim] = Owner(context.installation, kinds.CLAIM_COMPONENT, claim[1], tenant)
    stored = servers.cluster.find([*own, *guests])
    found_targets = [target for ref, target in own.items() if ref not in stored]
    for ref in guests.keys() & stored.keys() - own.keys():
        released = guests[ref]
        host = targets.tenant_of(stored[ref])
        found_targets.append(Target(ref, Goal.RELEASE, host, only=frozenset(released), released=released))

    for ref, settled in settle(servers, found_targets).items():
        tenants = [own[ref].tenant] if ref in own else dict.fromkeys(owner.tenant for owner in guests[ref].values())
        changes = settled.changes
        for name in tenants:
            yield str(name), ref, (settled.failure or Outcome.absent()).after(changes)
            changes = []
