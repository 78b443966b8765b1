"""Notice that one of the original controllers is running, by the Lease that its leader renews."""

from __future__ import annotations

from collections.abc import Iterable

from . import clock
from .errors import RequestFailed
from .kinds import LEASE, rule
from .kube import Kube
from .lease import holder_of

RULE = rule(LEASE, "list")


def running(kube: Kube, lease_names: Iterable[str]) -> dict[str, str]:
    """The holder of each of these Leases that is held now, in whatever namespace.

    An empty answer proves nothing: leader election can be off, and the account may lack ``RULE``.
    """
    names = set(lease_names)
    if not names:
        return {}
    # Every node has a Lease too, and a field selector cannot name more than one object.
    fields = f"metadata.name={min(names)}" if len(names) == 1 else "metadata.namespace!=kube-node-lease"
    try:
        leases = [lease for lease in kube.list(LEASE, fields=fields) if lease["metadata"]["name"] in names]
    except RequestFailed as error:
        if error.status != 403:
            raise
        return {}
    now = clock.now()
    return {lease["metadata"]["name"]: holder for lease in leases if (holder := holder_of(lease, now))}
