"""Take tenants away. What they have is found by its marks, whatever the inventory says today."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from .._core.context import Context
from .._core.errors import BerthError, NotConfigured, Waiting
from .._core.outcome import Outcome
from . import namespaces
from .record import Entry, Record
from .sections import SECTIONS, Section

_Leaving = Mapping[str, Record]
# Argo CD goes first: it may refuse, and it may need the ingress to clean the tenant's cluster.
_IN_CLUSTER = sorted((s for s in reversed(SECTIONS) if s.in_cluster), key=lambda section: section.stage != "argocd")
_IN_NETBOX = [section for section in reversed(SECTIONS) if not section.in_cluster]


def offboard(context: Context, records: Sequence[Record], stages: Collection[str]) -> None:
    """A tenant stops at the first stage that does not finish, so no address is released while it may be in use."""
    for record in (record for record in records if record.tenant.protected):
        refusal = Outcome("failed", "Protected", "This tenant is protected. Set it to false to offboard the tenant.")
        record.entries.append(Entry("tenant_protected", refusal))

    def remove(section: Section, leaving: _Leaving) -> None:
        if "offboard" not in stages or (len(stages) > 1 and section.stage not in stages):
            missing = section.stage if "offboard" in stages else "offboard"
            raise Waiting("StageNotSelected", f"The tenant is to be removed, but this run's tags leave out {missing}.")
        _remove(context, section, leaving)

    for section in _IN_CLUSTER:
        _stage(records, partial(remove, section), in_cluster=True)
    _stage(records, partial(_remove_namespaces, context), in_cluster=True)
    for section in _IN_NETBOX:
        _stage(records, partial(remove, section), in_cluster=False)


def _stage(records: Sequence[Record], work: Callable[[_Leaving], None], *, in_cluster: bool) -> None:
    leaving = {record.tenant.name: record for record in records if record.status == "absent"}
    try:
        if leaving:
            work(leaving)
    except BerthError as error:
        for record in leaving.values():
            expected = any(section.in_cluster == in_cluster for section in record.tenant.items)
            unused = isinstance(error, NotConfigured) and not expected
            server = "Kubernetes cluster" if in_cluster else "NetBox"
            unasked = Outcome.absent().warn(f"No {server} is configured, so none was searched for tenants' objects.")
            record.entries.append(Entry("", unasked if unused else Outcome.of(error)))


def _remove(context: Context, section: Section, leaving: _Leaving) -> None:
    found = [owned for owned in section.capability.owned(context) if owned.tenant in leaving]
    outcomes = section.capability.serve(context, [owned.removal for owned in found])
    for owned, outcome in zip(found, outcomes, strict=True):
        leaving[owned.tenant].entries.append(Entry(f"{section.key} {owned.name}", outcome, section, owned.name))


def _remove_namespaces(context: Context, leaving: _Leaving) -> None:
    for tenant, outcome in namespaces.remove(context, leaving):
        leaving[tenant].entries.append(Entry("tenant_namespace", outcome))
