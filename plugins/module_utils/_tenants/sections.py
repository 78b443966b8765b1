"""The sections of a tenant, and the capability that serves each. This is where capabilities are composed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._argocd.api import ARGOCD_OPTIONS, CLUSTERS
from .._core.engine.capability import Capability
from .._core.kube.connection import KUBE_OPTIONS
from .._core.netbox.client import NETBOX_OPTIONS
from .._core.task.context import COMMON_OPTIONS
from .._core.task.options import Options
from .._ingress.api import INGRESSES
from .._memcached.api import SETS
from .._netbox.api import ADDRESSES, PREFIXES, RANGES
from .._netbox.model.kinds import ADDRESS, PREFIX, RANGE, Kind
from .._pools.api import CLAIMS, POOLS

CONNECTION_OPTIONS: Options = COMMON_OPTIONS | KUBE_OPTIONS | NETBOX_OPTIONS | ARGOCD_OPTIONS


@dataclass(frozen=True, eq=False)
class Section:
    key: str
    """The key in ``tenant_result``."""
    stage: str
    capability: Capability[Any]
    by_name: bool
    """Whether the variable maps names to items. Otherwise it is one item, named after the tenant."""
    netbox_kind: Kind | None = None

    @property
    def variable(self) -> str:
        return f"tenant_{self.key}"

    @property
    def in_cluster(self) -> bool:
        return self.stage != "netbox"


# In the order of onboarding: addresses come first, as they are used to build the tenant's cluster.
SECTIONS = (
    Section("netbox_addresses", "netbox", ADDRESSES, by_name=True, netbox_kind=ADDRESS),
    Section("netbox_prefixes", "netbox", PREFIXES, by_name=True, netbox_kind=PREFIX),
    Section("netbox_ranges", "netbox", RANGES, by_name=True, netbox_kind=RANGE),
    Section("pools", "pools", POOLS, by_name=True),
    Section("pool_claims", "pools", CLAIMS, by_name=True),
    Section("ingress", "ingress", INGRESSES, by_name=False),
    Section("argocd", "argocd", CLUSTERS, by_name=False),  # After the ingress, which may be its way in.
    Section("memcached", "memcached", SETS, by_name=False),
)
STAGES = (*dict.fromkeys(section.stage for section in SECTIONS), "offboard")
