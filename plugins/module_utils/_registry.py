"""The capabilities that Berth has. This is the one place that lists them, and that knows their order.

Tenant variables, tags, offboarding, the audit, ``setup`` and ``reconcile`` all follow from the list below.
"""

from __future__ import annotations

from ._argocd.stage import ARGOCD
from ._ingress.stage import INGRESS
from ._memcached.stage import MEMCACHED
from ._netbox.stage import NETBOX
from ._outputs.stage import OUTPUTS
from ._pool_records.stage import POOLS

# In the order of onboarding.
ALL_STAGES = (
    NETBOX,  # Addresses come first, as they are used to build the tenant's cluster.
    POOLS,
    INGRESS,
    OUTPUTS,  # Before Argo CD, whose entry carries them as annotations.
    ARGOCD,  # After the ingress, which may be its way in.
    MEMCACHED,
)

# Argo CD goes first: it may need the rest to clean the tenant's cluster.
IN_REMOVAL_ORDER = (ARGOCD, *(stage for stage in reversed(ALL_STAGES) if stage is not ARGOCD))

# ``reconcile`` serves and reports the ingress's kind last.
IN_RECONCILE_ORDER = (*(stage for stage in ALL_STAGES if stage is not INGRESS), INGRESS)
