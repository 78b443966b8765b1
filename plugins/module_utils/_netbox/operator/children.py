"""IpAddress, Prefix and IpRange: each names one value and keeps its record in NetBox."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import InvalidInput
from ..._core.kube import events, merge, writes
from ..._core.kube.kinds import Obj, dig, is_terminating
from ..._core.kube.marks.ownership import controller_of
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..model import marks
from ..reasons import NetBoxReason
from ..spec import Claim
from . import records, status
from .pair import Pair, each
from .records import Removal
from .spec import Reader, custom_fields, preserves

# These say nothing about the record, so a resource that is ready stays so.
NO_ANSWER = frozenset(
    {
        Reason.UNREACHABLE,
        Reason.SERVER_ERROR,
        Reason.THROTTLED,
        Reason.UNAUTHORIZED,
        Reason.UNTRUSTED_SERVER,
        Reason.WRONG_SERVER,
        Reason.REPLY_TOO_SLOW,
        Reason.REPLY_TOO_LARGE,
    }
)


def _finalize(pair: Pair, child: Obj) -> list[KubeWrite]:
    """A child keeps its finalizer if it is preserved later on."""
    if preserves(child) or is_terminating(child):
        return []
    return writes.set_finalizer(pair.child_ref, child, pair.reader.family.finalizer, present=True)


def has_finalizer(obj: Obj | None, finalizer: str | None) -> bool:
    return finalizer in (dig(obj, "metadata", "finalizers") or ())


def _annotate(pair: Pair, fields: Obj, child: Obj) -> list[KubeWrite]:
    family = pair.reader.family
    if family.annotation in (child["metadata"].get("annotations") or ()) and pair.reader.written(child) == fields:
        return []
    patch = {"metadata": {"annotations": {family.annotation: merge.compact(fields)}}}
    return [KubeWrite("patch", pair.child_ref, child, patch)]


def report(pair: Pair, url: str) -> None:
    """Write what became of the child's record."""
    child, family = pair.child, pair.reader.family
    if child is None or is_terminating(child):
        return
    if pair.problem:
        if not (pair.problem.reason in NO_ANSWER and status.is_ready(child)):
            pair.report_problem(pair.child_ref, child, status.not_done(family, "Reserve", pair.problem.msg))
        return
    if pair.record is None:
        return
    pair.write(pair.child_ref, partial(_annotate, pair, custom_fields(child)))
    is_news = pair.child and pair.report(pair.child_ref, child, status.reserved(family, pair.record, url))
    if is_news and marks.is_cut(f"{pair.namespace}/{pair.name}", dig(child, "spec", "description") or ""):
        message = f"NetBox has only the first {marks.LONGEST} characters of the name and description"
        events.emit(pair.context, family.child, child, family.truncated, message, warning=True)


def undo_strays(context: Context, pairs: Sequence[Pair]) -> None:
    """Release what this pass has just created for a resource that another pass let go of meanwhile."""
    records.release(context, [removal for pair in pairs if (removal := _stray(pair))])


def _stray(pair: Pair) -> Removal | None:
    progress, child = pair.progress, pair.child
    if progress is None or not progress.created or progress.claim.preserve:
        return None
    if child and not is_terminating(child):
        return None
    claim = pair.reader.removal({"metadata": {"namespace": pair.namespace, "name": pair.name}}, *progress.claim.hashes)
    if child:
        return Removal(pair, claim, None, pair.child_ref, child["metadata"]["uid"])
    return Removal(pair, claim, None, pair.claim_ref if pair.asked else pair.child_ref, None)


def _let_go(pair: Pair) -> None:
    family = pair.reader.family
    if pair.problem and pair.child:
        pair.report(pair.child_ref, pair.child, status.not_done(family, "Delete", pair.problem.msg))
        return
    pair.unfinalize(pair.child_ref, family.finalizer)
    if pair.child and pair.child["metadata"].get("finalizers") and not pair.problem:
        pair.report(pair.child_ref, pair.child, status.deleting(family))


def _release(context: Context, pairs: Sequence[Pair]) -> None:
    removals = []
    for pair in pairs:
        with pair.guarded():
            if (child := pair.child) and not preserves(child):
                with suppress(InvalidInput):  # A child that names no value never had a record.
                    claim = pair.reader.removal(child, *pair.reader.hashes(child))
                    removals.append(Removal(pair, claim, child, pair.child_ref, child["metadata"]["uid"]))
    records.release(context, removals)
    each(pairs, _let_go)


def _keep(context: Context, pairs: Sequence[Pair], url: str) -> None:
    wanted: dict[Pair, Claim] = {}

    def prepare(pair: Pair) -> None:
        if pair.child:
            pair.write(pair.child_ref, partial(_finalize, pair))
        if pair.child and not (pair.problem or is_terminating(pair.child)):
            wanted[pair] = pair.reader.child(pair.child, None)

    each(pairs, prepare)
    records.obtain(context, {pair: wanted[pair] for pair in pairs if pair in wanted}, wait=0)
    each(pairs, lambda pair: report(pair, url))
    undo_strays(context, pairs)


def _is_claimed(reader: Reader, child: Obj) -> bool:
    owner, claim = controller_of(child) or {}, reader.family.claim
    named = (owner.get("apiVersion"), owner.get("kind"), owner.get("name"))
    return named == (claim.api_version, claim.name, child["metadata"]["name"])


def serve(context: Context, reader: Reader, children: Sequence[Obj], url: str) -> list[Outcome]:
    """A claim's child is served in the claim's pass, until it is deleted."""
    pairs, going, unclaimed = [], [], []
    for child in children:
        ref = reader.family.child.ref_of(child)
        pair = Pair(context, reader, ref.namespace, ref.name, child=child)
        pairs.append(pair)
        if is_terminating(child):
            if has_finalizer(child, reader.family.finalizer):
                going.append(pair)
        elif not _is_claimed(reader, child):
            unclaimed.append(pair)
        elif not status.is_ready(child):
            pair.fail(Outcome(Status.WAITING, NetBoxReason.CLAIM_NOT_READY, f"It is served with {pair.claim_ref}."))
    _release(context, going)
    _keep(context, unclaimed, url)
    return [pair.outcome(absent=is_terminating(child)) for pair, child in zip(pairs, children, strict=True)]
