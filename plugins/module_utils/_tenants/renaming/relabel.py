"""The writes that move one thing's mark to the new name. Each is conditional, and changes nothing but the mark.

In check mode the clients are told each prediction, so that the rest of the preview sees the tenant as renamed.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ..._argocd import api as argocd
from ..._argocd.backends.base import Backend
from ..._argocd.backends.rest import RestBackend, connect
from ..._argocd.entry import Entry as ArgoCDEntry
from ..._argocd.entry import change
from ..._core.engine.driver import drive
from ..._core.engine.job import Job
from ..._core.engine.outcome import Change, Outcome, Status
from ..._core.engine.plan import Plan, Write
from ..._core.kube.kinds import Obj, Ref, dig
from ..._core.kube.marks.ownership import COMPONENT, ITEM, TENANT
from ..._core.kube.settle import amend
from ..._core.kube.writes import KubeWrite
from ..._core.task.context import Context
from ..._memcached.kinds import CERTIFICATE
from ..._netbox import tenancy
from ..._netbox.model.records import Record
from ..._pool_records.model.record import Entry as PoolRecord
from ..._pool_records.serve.servers import Servers
from ..._pool_records.writes import Content, UpdateRecord
from .. import belongings
from ..mark_secrets import PROTECTION, MarkSecrets

T = TypeVar("T")


def patch_for(ref: Ref, obj: Obj, new: str) -> Obj:
    patch: Obj = {"metadata": {"labels": {TENANT: new}}}
    if dig(obj, "metadata", "labels", COMPONENT) == PROTECTION:  # Its item is the tenant itself.
        patch["metadata"]["annotations"] = {ITEM: new}
    if ref.kind == CERTIFICATE:  # Or cert-manager would put the old name back on its Secret.
        patch["spec"] = {"secretTemplate": {"labels": {TENANT: new}}}
    return patch


def of_object(context: Context, secrets: MarkSecrets, ref: Ref, seen: Obj, old: str, new: str) -> Outcome:
    patch = patch_for(ref, seen, new)

    def plan(obj: Obj | None) -> list[KubeWrite]:
        has_old_name = dig(obj, "metadata", "labels", TENANT) == old
        return [KubeWrite("patch", ref, obj, patch)] if has_old_name else []

    # The tenant's first write may have taken over the Secret that holds its names.
    is_mark = ref in secrets.found
    result, outcome = amend(context, ref, secrets.found[ref] if is_mark else seen, plan)
    if is_mark:
        secrets.update({ref: result})
    if context.check:
        context.kube.assumed[seen["metadata"]["uid"]] = patch
    return outcome


def of_records(context: Context, changes: Mapping[Record, tenancy.Remark]) -> dict[Record, Outcome]:
    """Change NetBox claims' marks, also in what the run has read."""
    outcomes = tenancy.remark(context, changes)
    done = [record for record, outcome in outcomes.items() if outcome.status == Status.READY]
    if done:
        belongings.note_marks(context, {record: changes[record] for record in done})
    return outcomes


def of_pool_record(context: Context, seen: PoolRecord, old: str, new: str) -> Outcome:
    servers = context.shared(Servers)

    def write_for(record: PoolRecord) -> Write | None:
        if (mark := record.mark) is None:
            return None
        wanted = replace(mark, tenant=new) if mark.tenant == old else mark
        if mark.holder and mark.holder.tenant == old:
            wanted = replace(wanted, holder=replace(mark.holder, tenant=new))
        stored = Content.of(record, mark)
        return UpdateRecord(record, stored, replace(stored, mark=wanted)) if wanted != mark else None

    def read_again() -> list[PoolRecord]:
        return [
            record for record in servers.described_as([seen.mark.pool] if seen.mark else []) if record.id == seen.id
        ]

    return _settle(context, Job(str(seen), servers), seen, write_for, read_again)


@dataclass(frozen=True)
class _EntryWrite:
    old: ArgoCDEntry
    new: ArgoCDEntry

    def send(self, backend: Backend) -> None:
        backend.write(self.old, self.new)

    def predict(self, backend: Backend) -> None:
        return None

    def describe(self) -> Change:
        return change(self.old, self.new)


def of_entry(context: Context, seen: ArgoCDEntry, old: str, new: str) -> Outcome:
    """Through Argo CD's REST API, which is sent the labels as the only field to update."""
    backend = RestBackend(context.shared(connect))

    def write_for(entry: ArgoCDEntry) -> Write | None:
        renamed = replace(entry, labels={**entry.labels, TENANT: new})
        return _EntryWrite(entry, renamed) if entry.labels.get(TENANT) == old else None

    if context.check:
        context.shared(argocd.ApiListing).assumed_labels[seen.server] = {TENANT: new}
    return _settle(context, Job(str(seen), backend), seen, write_for, lambda: backend.reread([seen], None))


def _settle(
    context: Context, job: Job, seen: T, write_for: Callable[[T], Write | None], read_again: Callable[[], Sequence[T]]
) -> Outcome:
    """Make the one write that a thing needs. After a conflict or a lost reply it is read again."""

    def plan(found: Sequence[T]) -> Plan:
        for each in found:
            if write := write_for(each):
                yield write
        return Outcome.ready()

    def plan_round(_: Sequence[Any]) -> list[tuple[Job, Plan]]:
        return [(job, plan(read_again() if job.stopped_at else [seen]))]

    drive(context, [job], plan_round)
    return job.result
