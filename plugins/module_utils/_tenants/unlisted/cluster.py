"""What some tenants have in the cluster, from each capability's ``owned``, with few requests or none."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from ..._argocd import api as argocd
from ..._argocd.backends.rest import url_of as argocd_url
from ..._argocd.entry import Entry
from ..._core.engine.capability import Owned
from ..._core.engine.stage import Section
from ..._core.errors import BerthError, RequestFailed, as_failure
from ..._core.kube.client import Kube
from ..._core.kube.kinds import Kind
from ..._core.kube.names import possible_namespaces
from ..._core.kube.tenants_view import TenantsView
from ..._core.task.context import Context
from ..._outputs.stage import SECTION as OUTPUTS
from ..tenant import Tenant

T = TypeVar("T")
ByTenant = Mapping[str, Sequence[Owned[Any]]]


class _Unexcused(TenantsView):
    """A refused list stays an error. Offboarding does without the right to ConfigMaps; here they count as unread."""

    def lacks_right(self, error: RequestFailed, kind: Kind, verb: str) -> bool:
        return False


class Viewing(Context):
    """A task's context, with another client for its cluster."""

    def __init__(self, task: Context, kube: Kube) -> None:
        super().__init__(task.params, task.mode, task.secrets)
        self._task, self._kube = task, kube

    @property
    def kube(self) -> Kube:
        return self._kube

    def shared(self, make: Callable[[Context], T]) -> T:
        return self._task.shared(make)


def owned(
    context: Context, tenants: Sequence[Tenant], sections: Sequence[Section], *, is_fresh: bool
) -> dict[Section, ByTenant | BerthError]:
    """For each section, the tenants' items or why they could not be listed."""
    try:
        kube = context.kube
    except Exception as error:
        return dict.fromkeys(sections, as_failure(error))
    namespaces = possible_namespaces(tenant.namespace for tenant in tenants)
    # In a preview of a rename, the server still knows the objects by the old name.
    names = [name for tenant in tenants for name in (tenant.name, tenant.previous_name) if name]
    earlier = None if is_fresh else kube.sightings

    def of_section(section: Section) -> ByTenant | BerthError:
        view = _Unexcused if section is OUTPUTS else TenantsView
        viewing = Viewing(context, view(kube, names, namespaces, earlier))
        try:
            if section.key == "argocd":
                is_used = any(section in tenant.sections for tenant in tenants)
                return _by_tenant(argocd.owned_with(viewing, from_api(context, is_used=is_used, is_fresh=is_fresh)))
            return _by_tenant(section.capability.owned(viewing))
        except Exception as error:
            return as_failure(error)

    return dict(zip(sections, context.map(of_section, sections), strict=True))


def from_api(context: Context, *, is_used: bool, is_fresh: bool) -> Sequence[Entry]:
    """What Argo CD's REST API lists. It is asked only for an inventory that has its section, or names its URL."""
    listed = context.shared(argocd.ApiListing).entries
    if listed is not None and not is_fresh:
        return listed
    is_named = bool(context.params.get("argocd_url"))
    if argocd_url(context.params) and (is_used or is_named):
        return argocd.open_backend(context, None).entries
    return ()


def _by_tenant(found: Sequence[Owned[Any]]) -> ByTenant:
    by_tenant = defaultdict(list)
    for each in found:
        by_tenant[each.tenant].append(each)
    return by_tenant
