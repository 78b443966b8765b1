"""Find what stays and still uses an unlisted item's address, though no reference ties the two together.

The capabilities check LoadBalancers and claims inside a prefix themselves. This adds what only the role can know.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from ipaddress import ip_interface
from typing import Any, NamedTuple

from ..._core import addresses
from ..._core.addresses import Index
from ..._core.engine.stage import Section
from ..._core.errors import BerthError, RequestFailed
from ..._core.kube.kinds import Obj, Ref, dig
from ..._core.kube.marks.ownership import TENANT
from ..._core.libraries import optional
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..._pools.cluster.client import IpamClient
from ..._pools.kinds import POOL_KINDS
from ..tenant import Tenant
from ..tenant_run import TenantRun
from .model import Unlisted
from .values import POOL_CLAIMS, POOLS

with optional():
    from netaddr import IPRange

_ADDRESS = re.compile(
    r"(?<![\w.])(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7})(?:/\d{1,3})?(?!\w|\.\w)", re.IGNORECASE
)
_PARENTS = ("parent_prefix", "parent_range")
_OF_A_POOL = ("addresses", "prefixes", "gateway")
_NOT_READ = ("cluster_kubeconfig",)  # Its server is in the item's result.
_MOST_NAMED = 5


class Use(NamedTuple):
    user: str
    span: IPRange


def spans_in(value: Any) -> Iterator[IPRange]:
    """The addresses and networks in a value's texts. ``10.0.0.5/24`` is an address, and ``10.0.0.0/24`` a network."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list):
        for entry in value:
            yield from spans_in(entry)
    elif isinstance(value, str):
        for text in _ADDRESS.findall(value):
            with suppress(ValueError):
                yield _span(text)


def _span(text: str) -> IPRange:
    interface = ip_interface(text)
    if interface.ip == interface.network.network_address:
        return addresses.of_prefix(str(interface.network))
    return addresses.between(str(interface.ip), str(interface.ip))


def by_items(run: TenantRun) -> Index[Use]:
    """The addresses that are typed into the tenant's listed items. Pools are judged as they are stored."""
    found = []
    for section, items in run.tenant.items.items():
        for item in (item for item in items if not item.is_absent):
            used = [value for option, value in item.options.items() if _can_use(section, option)]
            found += [Use(item.field, span) for span in spans_in(used)]
    for named in run.outcomes:
        if named.section and not named.is_pruned:
            found += [Use(named.field, span) for span in spans_in(named.outcome.values.get("server"))]
    return index(found)


def _can_use(section: Section, option: str) -> bool:
    if not section.in_cluster:
        return option in _PARENTS
    return section not in (POOLS, POOL_CLAIMS) and option not in _NOT_READ


def by_pools(context: Context, tenants: Sequence[Tenant]) -> dict[str, Index[Use]]:
    """What the pools of each tenant, and all in its namespace, hand out. Those pruned in check mode are left out."""
    by_namespace: dict[str, list[Use]] = defaultdict(list)
    by_label: dict[str | None, list[Use]] = defaultdict(list)
    for ref, pool in _pools(IpamClient(context), {tenant.namespace for tenant in tenants}):
        found = [Use(str(ref), span) for span in spans_in([dig(pool, "spec", name) for name in _OF_A_POOL])]
        by_namespace[ref.namespace] += found
        by_label[dig(pool, "metadata", "labels", TENANT)] += found
    return {tenant.name: index(by_namespace[tenant.namespace] + by_label[tenant.name]) for tenant in tenants}


def _pools(client: IpamClient, namespaces: Collection[str]) -> Iterator[tuple[Ref, Obj]]:
    """All pools, or for an account that is confined to namespaces, those in these."""
    for kind in POOL_KINDS:
        try:
            yield from client.listed(kind).items()
        except RequestFailed as error:
            if not client.kube.lacks_right(error, kind, "list"):
                raise
            if kind.namespaced and client.kube.serves(kind):
                yield from client.listed(kind, namespaces).items()


def index(uses: Iterable[Use]) -> Index[Use]:
    return Index(uses, lambda use: use.span)


def refusal(item: Unlisted, uses: Index[Use]) -> BerthError | None:
    """Why the item must stay, if any of these uses lies inside its value."""
    users = sorted({use.user for span in _spans_of(item) for use in uses.overlapping(span) if use.span in span})
    if not users:
        return None
    way_out = "List the item again, or take its address out of there."
    return BerthError(Reason.IN_USE, f"{item.value} is still used by {', '.join(users[:_MOST_NAMED])}. {way_out}")


def _spans_of(item: Unlisted) -> list[IPRange]:
    """What the item gives up. A preserved record gives up nothing, and a pool is in use only through its claims."""
    if item.records:
        given_up = (record for record in item.records if not (record.mark and record.mark.preserve))
        return [record.span for record in given_up if record.kind.is_ip and not record.unconfirmed]
    if item.section is POOL_CLAIMS:
        return list(spans_in(item.value))
    return []
