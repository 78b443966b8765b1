"""What tenants have in the cluster and in NetBox, found by their marks, whatever the inventory says today."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from .._core.engine.capability import Owned
from .._core.engine.stage import Section
from .._core.errors import BerthError, as_failure
from .._core.kube.kinds import SECRET
from .._core.kube.marks.ownership import INSTALLATION, TENANT
from .._core.kube.merge import compact
from .._core.netbox.connection import NETBOX_OPTIONS
from .._core.reasons import Reason
from .._core.task.context import Context
from .._netbox import tenancy
from .._netbox.model.records import Record
from .._netbox.stage import KINDS
from .._registry import ALL_STAGES
from . import namespaces
from .sections import SECTIONS
from .tenant import Tenant

Objects = Mapping[Section, list[Owned[Any]]]
"""One tenant's items in the cluster."""

# The mark of a protected tenant is a Secret.
_MARKED_KINDS = dict.fromkeys((SECRET, *(kind for stage in ALL_STAGES for kind in stage.marked_kinds)))


def in_cluster(context: Context, sections: Iterable[Section]) -> dict[str, Objects]:
    """Each tenant's items of these sections. A list that fails raises: it does not show that there are none."""
    found: dict[str, dict[Section, list[Owned[Any]]]] = defaultdict(lambda: defaultdict(list))
    for section in sections:
        for owned in section.capability.owned(context):
            found[owned.tenant][section].append(owned)
    return dict(found)


def in_netbox(context: Context) -> tenancy.Survey:
    """All tenants' records, read once in a run. If that fails, so does every later call, without another wait."""
    reader = context.shared(_NetBoxRead).reader
    found = reader.shared(_NetBoxRead).result
    if isinstance(found, BerthError):
        raise found
    return found


def note_marks(context: Context, changes: Mapping[Record, tenancy.Remark]) -> None:
    """Have the run's one read show marks that the run has changed since."""
    read = context.shared(_NetBoxRead).reader.shared(_NetBoxRead)
    read.result = tenancy.with_marks(context, in_netbox(context), changes)


def share_netbox_reads(contexts: Iterable[Context]) -> None:
    """Let the connections that differ only in their clusters read NetBox once between them."""
    first: dict[str, Context] = {}
    for context in contexts:
        settings = [context.installation, context.timeout, *(context.params[name] for name in NETBOX_OPTIONS)]
        context.shared(_NetBoxRead).reader = first.setdefault(compact(settings), context)


class _NetBoxRead:
    """Reads when first asked, not when made: ``Context.shared`` holds a lock that the reading threads need."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.reader = context
        """The context whose read counts for this one."""

    @cached_property
    def result(self) -> tenancy.Survey | BerthError:
        try:
            return tenancy.survey(self._context, KINDS)
        except Exception as error:
            return as_failure(error)


class VisibleObjects:
    """What an onboarding can see of its tenants' objects. It lists a kind only when asked, and then once.

    An account may lack the right to list a kind, so what is not seen may still be there.
    """

    def __init__(self, context: Context, tenants: Collection[Tenant]) -> None:
        self._context, self._tenants = context, tenants
        self._by_section: dict[Section, dict[str, Objects]] = {}
        self._is_confined = False

    def of(self, tenant: Tenant, section: Section) -> list[Owned[Any]]:
        if section not in self._by_section:
            self._by_section[section] = {}
            try:
                self._by_section[section] = in_cluster(self._context, [section])
            except BerthError as error:
                self._is_confined |= error.reason == Reason.FORBIDDEN
        return self._by_section[section].get(tenant.name, {}).get(section, [])

    def made_namespace(self, tenant: Tenant) -> bool:
        """Whether Berth made the tenant's present namespace for it."""
        return tenant.namespace in self._namespaces.get(tenant.name, ())

    def has_objects(self, tenant: Tenant) -> bool:
        """Whether the cluster shows anything with the tenant's marks."""
        if tenant.name in self._namespaces:
            return True
        if any(self.of(tenant, section) for section in SECTIONS if section.in_cluster):
            return True
        return self._is_confined and tenant.name in self._marked_in_own_namespaces

    @cached_property
    def _namespaces(self) -> dict[str, list[str]]:
        """The names of the namespaces that Berth made, by tenant."""
        try:
            made = namespaces.owned(self._context)
        except BerthError:
            return {}
        return {tenant: [obj["metadata"]["name"] for obj in objs] for tenant, objs in made.items()}

    @cached_property
    def _marked_in_own_namespaces(self) -> set[str]:
        """The tenants with marked objects in their namespaces, for an account that may not list across all."""
        selector = f"{INSTALLATION}={self._context.installation},{TENANT}"
        tenants: set[str] = set()
        for namespace in {tenant.namespace for tenant in self._tenants}:
            for kind in _MARKED_KINDS:
                with suppress(BerthError):
                    found = self._context.kube.list(kind, namespace, selector=selector, metadata_only=True)
                    tenants.update(obj["metadata"]["labels"][TENANT] for obj in found)
        return tenants
