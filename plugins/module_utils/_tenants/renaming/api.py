"""Rename the tenants that have ``tenant_previous_name``, before they are served like any other.

The first write notes that the rename is under way, and the last takes that back. In between, each name leads to only a
part of the tenant, so every other run refuses both. The note also tells half a rename from two separate tenants.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ..._core.engine.outcome import Change, Outcome, Status
from ..._core.errors import BerthError
from ..._core.kube.kinds import NAMESPACE, Obj, Ref
from ..._core.netbox.client import NetBox
from ..._core.netbox.releases import Feature
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..._memcached.kinds import CERTIFICATE
from ..._netbox.model.marks import Mark
from ..._netbox.model.records import Record
from ..._netbox.reasons import NetBoxReason
from .. import belongings
from ..mark_secrets import MarkSecrets
from ..reasons import TenantReason
from ..tenant import Tenant
from ..tenant_run import TenantRun
from . import notes, rehearsal, relabel
from .decision import Step, decide, example
from .inventory import VARIABLE
from .look import Finding, look

T = TypeVar("T")

Preview = Callable[[Context, Sequence[TenantRun]], None]
"""Onboards these tenants, rename included, without a preview of its own."""


def rename(
    context: Context, runs: Sequence[TenantRun], stages: Collection[str], secrets: MarkSecrets, preview: Preview | None
) -> None:
    """A tenant that is refused, or not finished, has that in its run, and so gets nothing else."""
    asking = [run for run in runs if run.tenant.previous_name and run.status == Status.READY]
    if not asking:
        return
    steps = {}
    for finding in look(context, asking, stages):
        with finding.run.guarded(VARIABLE):
            steps[finding] = decide(finding, stages)
            _tell(finding, steps[finding])
    due = [finding for finding, step in steps.items() if step is not Step.NONE]
    _check_right(context, due)
    _check_netbox(context, [finding for finding in due if steps[finding] is Step.START])
    if preview:
        _rehearse(context, [each.run for each in _going(due) if steps[each] is Step.START], preview)
    _Rename(context, _going(due), stages, secrets).carry_out()


def _going(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.run.status == Status.READY]


def _tell(finding: Finding, step: Step) -> None:
    run, previous = finding.run, finding.previous
    run.trace(f"its rename from {previous}: {'nothing to do' if step is Step.NONE else step.name.lower()}")
    if step is Step.NONE and finding.old.is_in_use:
        run.warn(
            f"The rename from {previous} is finished, so {example(finding.old)} stays with {previous}. "
            f"Replace {VARIABLE} with tenant_named_after: {run.tenant.named_after}."
        )


def _check_right(context: Context, findings: Sequence[Finding]) -> None:
    """The cluster role of an earlier release may change all of a tenant's objects but its namespace."""
    for finding in findings:
        with finding.run.guarded(VARIABLE):
            for ref in finding.old.objects:
                if ref.kind == NAMESPACE and not context.shared(_may_label_namespaces):
                    advice = "Run berth.infra.setup for the current cluster roles."
                    raise BerthError(Reason.FORBIDDEN, f"This account may not change the marks of {ref}. {advice}")


def _check_netbox(context: Context, findings: Sequence[Finding]) -> None:
    """Without If-Match, a run under the old name could write its mark back over the new one."""
    for finding in findings:
        with finding.run.guarded(VARIABLE):
            has_records = finding.old.records or finding.old.pool_records
            if has_records and context.shared(NetBox).lacks(Feature.IF_MATCH):
                msg = "A tenant with NetBox records can only be renamed safely on NetBox 4.6 or later. Upgrade first."
                raise BerthError(NetBoxReason.NETBOX_TOO_OLD, msg)


def _may_label_namespaces(context: Context) -> bool:
    return not context.kube.is_denied(NAMESPACE, "patch")


def _rehearse(context: Context, runs: Sequence[TenantRun], preview: Preview) -> None:
    if not runs:
        return
    reading = Context(context.params, replace(context.mode, check=True, exact=True, trace=None), context.secrets)
    copies = [replace(run, context=reading, outcomes=[], planned=None) for run in runs]
    preview(reading, copies)
    for run, copy in zip(runs, copies, strict=True):
        with run.guarded(VARIABLE):
            for objection in rehearsal.objections(copy):
                run.note(VARIABLE, Outcome.of(objection))


class _Rename:
    """The writes. Each part is done only for the tenants that no earlier part has stopped."""

    def __init__(
        self, context: Context, findings: Sequence[Finding], stages: Collection[str], secrets: MarkSecrets
    ) -> None:
        self._context, self._findings, self._stages, self._secrets = context, findings, stages, secrets
        self._changes: dict[Finding, list[Change]] = defaultdict(list)
        self._troubles: dict[Finding, Outcome] = {}

    @property
    def _going(self) -> list[Finding]:
        return [finding for finding in self._findings if finding not in self._troubles]

    def carry_out(self) -> None:
        context = self._context
        self._note_in_cluster(is_finished=False)
        self._remark(lambda finding: finding.old.records, _begun)
        self._relabel(lambda finding: finding.old.pool_records, partial(relabel.of_pool_record, context))
        self._relabel(lambda finding: finding.old.entries, partial(relabel.of_entry, context))
        self._relabel(partial(_objects, certificates=True), self._relabel_object)
        self._relabel(partial(_objects, certificates=False), self._relabel_object)
        self._verify()
        self._remark(self._renamed_records, _finished)
        self._note_in_cluster(is_finished=True)
        for finding in self._findings:
            outcome = self._troubles.get(finding, Outcome.ready())
            finding.run.note(VARIABLE, replace(outcome, changes=()).after(self._changes[finding]))

    def _keep(self, finding: Finding, outcome: Outcome) -> None:
        self._changes[finding] += outcome.changes
        if outcome.status in (Status.FAILED, Status.WAITING):
            self._troubles.setdefault(finding, replace(outcome, msg=f"{outcome.msg} The next run goes on from here."))

    def _note_in_cluster(self, *, is_finished: bool) -> None:
        def store(finding: Finding) -> Outcome:
            renaming = None if is_finished else finding.previous
            return notes.store(self._context, self._secrets, finding.run.tenant, renaming)

        batch = [finding for finding in self._going if _is_noted_in_cluster(finding)]
        for finding, outcome in zip(batch, self._context.each(store, batch), strict=True):
            self._keep(finding, outcome)

    def _remark(self, records: Callable[[Finding], Sequence[Record]], change: Callable[[Tenant, Mark], Mark]) -> None:
        whose = {record: finding for finding in self._going for record in records(finding)}
        changes = {record: partial(change, finding.run.tenant) for record, finding in whose.items()}
        for record, outcome in relabel.of_records(self._context, changes).items():
            self._keep(whose[record], outcome)

    def _renamed_records(self, finding: Finding) -> list[Record]:
        own = {(record.kind, record.id) for record in (*finding.old.records, *finding.new.records)}
        stored = belongings.in_netbox(self._context).of(finding.run.tenant.name, ()) if own else ()
        return [record for record in stored if (record.kind, record.id) in own]

    def _relabel(self, things: Callable[[Finding], Sequence[T]], write: Callable[[T, str, str], Outcome]) -> None:
        def one(pair: tuple[Finding, T]) -> Outcome:
            finding, thing = pair
            if finding in self._troubles:
                return Outcome.ready()
            outcome = write(thing, finding.previous, finding.run.tenant.name)
            if outcome.status == Status.FAILED:  # Its other things would each wait for the same server.
                self._keep(finding, replace(outcome, changes=()))
            return outcome

        batch = [(finding, thing) for finding in self._going for thing in things(finding)]
        for (finding, _), outcome in zip(batch, self._context.each(one, batch), strict=True):
            self._keep(finding, outcome)

    def _relabel_object(self, found: tuple[Ref, Obj], old: str, new: str) -> Outcome:
        return relabel.of_object(self._context, self._secrets, *found, old, new)

    def _verify(self) -> None:
        """Have the servers show the old name to be gone: a run with the old inventory may have used it meanwhile."""
        going = self._going
        if self._context.check or not going:
            return
        fresh = look(self._context, [finding.run for finding in going], self._stages, is_fresh=True)
        for finding, now in zip(going, fresh, strict=True):
            now.old.records = [record for record in now.old.records if not record.unconfirmed]
            if now.unread:
                self._keep(finding, Outcome.of(now.unread))
            elif now.old.is_in_use:
                msg = f"{example(now.old)} has just been marked as {now.previous}'s. Stop what still uses that name."
                self._keep(finding, Outcome.of(BerthError(TenantReason.RENAME_UNFINISHED, msg)))


def _is_noted_in_cluster(finding: Finding) -> bool:
    """A tenant without a section in the cluster may have no namespace, so its records carry the note alone."""
    return finding.run.tenant.uses_cluster or not (finding.old.records or finding.new.records)


def _objects(finding: Finding, *, certificates: bool) -> list[tuple[Ref, Obj]]:
    """Certificates go first, as cert-manager copies their marks to their Secrets."""
    return [(ref, obj) for ref, obj in sorted(finding.old.objects.items()) if (ref.kind == CERTIFICATE) == certificates]


def _begun(tenant: Tenant, mark: Mark) -> Mark:
    return replace(mark, tenant=tenant.name, named_after=tenant.named_after, renaming=tenant.previous_name)


def _finished(tenant: Tenant, mark: Mark) -> Mark:
    return replace(mark, renaming=None)
