"""What the servers know of a tenant's names: the one that its objects have, and the one that it is leaving.

In the cluster this is an empty Secret, and in NetBox two words of each record's mark. Both are stored formats.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..._core.engine.outcome import Outcome
from ..._core.errors import BerthError
from ..._core.kube import writes
from ..._core.kube.kinds import SECRET, Obj, dig
from ..._core.kube.marks.ownership import Owner
from ..._core.kube.settle import Live, settle
from ..._core.task.context import Context
from ..._netbox.model.records import Record
from .. import homes, mark_secrets
from ..mark_secrets import NAME, MarkSecrets
from ..tenant import Tenant

RENAMING = "berth.infra/renaming-from"


@dataclass(frozen=True)
class Note:
    tenant: str
    namespace: str
    named_after: str
    renaming: str | None = None
    """The name that some of the tenant's marks may still have. None once the rename is finished."""


def of_secrets(secrets: Iterable[Obj]) -> list[Note]:
    notes = []
    for secret in secrets:
        owner, namespace = Owner.of(secret), dig(secret, "metadata", "namespace")
        if owner and owner.tenant and owner.component == NAME:
            notes.append(Note(owner.tenant, namespace, owner.item, dig(secret, "metadata", "annotations", RENAMING)))
    return notes


def of_records(records: Iterable[Record]) -> list[Note]:
    notes = []
    for record in records:
        mark = record.mark
        if mark and mark.tenant and mark.named_after:
            notes.append(Note(mark.tenant, homes.namespace_of(record), mark.named_after, mark.renaming))
    return notes


def store(context: Context, secrets: MarkSecrets, tenant: Tenant, renaming: str | None = None) -> Outcome:
    """Give the tenant its Secret, and delete any for another name. ``renaming`` also takes over that tenant's."""
    ref = mark_secrets.ref(tenant.namespace, tenant.named_after, "name")
    owner = Owner(context.installation, NAME, tenant.named_after, tenant.name)
    wanted = {"metadata": {"annotations": {RENAMING: renaming} if renaming else {}}}
    own = secrets.of(tenant.name, NAME)

    def plan(live: Live) -> list[writes.KubeWrite]:
        stored = live.get(ref)
        marked = Owner.of(stored) if stored else None
        is_inherited = bool(renaming and marked and marked.tenant == renaming)
        planned = writes.ensure(ref, wanted, stored, owner, adopt=is_inherited)
        for other, secret in own.items():
            if other != ref and (its_owner := Owner.of(secret)):
                planned += writes.remove(other, live.get(other), its_owner)
        return planned

    def keep(live: Live) -> Outcome:
        secrets.update({each: live.get(each) for each in (ref, *own)})
        return Outcome.ready()

    return settle(context, str(ref), secrets.found, plan, keep)


def converge(context: Context, secrets: MarkSecrets, tenants: Sequence[Tenant]) -> list[Outcome]:
    """Store what these tenants' objects are named after, so that dropping the variable is noticed."""
    try:
        _ = secrets.found
    except BerthError as error:
        warning = f"What the tenant's objects are named after could not be stored in a {SECRET.name}. {error.msg}"
        return [Outcome.ready().warn(warning)] * len(tenants)
    return context.each(lambda tenant: store(context, secrets, tenant), tenants)
