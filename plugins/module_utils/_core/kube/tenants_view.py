"""A client for finding what some tenants have anywhere in the cluster, with as few requests as will do."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import chain

from ..errors import RequestFailed
from .client import Kube
from .kinds import Kind, Obj
from .marks.ownership import TENANT, tenant_selectors
from .sightings import Sightings


class TenantsView(Kube):
    """Its lists have all objects of these tenants, and may lack any other.

    It asks the server only where ``earlier`` lists do not answer. An account that may not list across namespaces sees
    the tenants' own ``namespaces``.
    """

    def __init__(
        self, kube: Kube, tenants: Collection[str], namespaces: Collection[str], earlier: Sightings | None
    ) -> None:
        super().__init__(kube.transport)
        self._discovery = kube._discovery
        self.assumed = kube.assumed
        self._namespaces = sorted(namespaces)
        self._earlier = earlier or Sightings()
        named = tenant_selectors(tenants)
        self._of_tenants = named[0] if len(named) == 1 else TENANT  # For more than fit into one, all tenants' are read.

    def list(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        selector: str | None = None,
        fields: str | None = None,
        metadata_only: bool = False,
    ) -> Iterator[Obj]:
        if namespace or fields:
            return super().list(kind, namespace, selector=selector, fields=fields, metadata_only=metadata_only)
        try:
            return self._list_one(kind, None, selector, metadata_only=metadata_only)
        except RequestFailed as error:
            if error.status != 403:
                raise
            if not kind.namespaced and self.lacks_right(error, kind, "list"):
                return iter(())
        parts = [self._list_one(kind, each, selector, metadata_only=metadata_only) for each in self._namespaces]
        return chain(*parts)

    def _list_one(
        self, kind: Kind, namespace: str | None, selector: str | None, *, metadata_only: bool
    ) -> Iterator[Obj]:
        found = self._earlier.recall(kind, namespace, selector, is_whole=not metadata_only)
        if found is None:
            narrowed = ",".join(filter(None, (selector, self._of_tenants)))
            found = [*super().list(kind, namespace, selector=narrowed, metadata_only=metadata_only)]
        return iter(found)
