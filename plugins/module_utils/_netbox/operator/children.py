"""IpAddress, Prefix and IpRange: each names one value and keeps its record in NetBox."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import TOO_LARGE, TOO_SLOW, InvalidInput
from ..._core.kube import events, merge, writes
from ..._core.kube.kinds import Obj, dig, is_terminating
from ..._core.kube.ownership import controller_of
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..model import marks
from ..reasons import NetBoxReason
from ..spec import Claim
from . import records, status
from .pair import Pair, each
from .records import Release
from .spec import Reader, custom_fields, preserves

# These say nothing about the record, so a resource that is ready stays so.
UNASKED = (
    "Unreachable",
    "ServerError",
    "Throttled",
    "Unauthorized",
    "UntrustedServer",
    "WrongServer",
    TOO_SLOW,
    TOO_LARGE,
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
    return [
        KubeWrite(
            "patch", pair.child_ref, child, {"metadata": {"annotations": {family.annotation: merge.compact(fields)}}}
        )
    ]


def report(pair: Pair, url: str) -> None:
    """Write what became of the child's record."""
    child, family, job = pair.child, pair.reader.family, pair.job
    if child is None or is_terminating(child):
        return
    if pair.problem:
        if not (pair.problem.reason in UNASKED and status.is_ready(child)):
            failed = status.not_done(family, "Reserve", pair.problem.msg)
            if pair.report(pair.child_ref, child, failed) and pair.problem.reason == Reason.LOCK_TIMEOUT:
                events.emit(
                    pair.context, family.child, child, "FailedToLockParentPrefix", pair.problem.msg, warning=True
                )
    elif job and job.record:
        pair.write(pair.child_ref, lambda obj: _annotate(pair, custom_fields(child), obj))
        written = pair.child and pair.report(pair.child_ref, child, status.reserved(family, job.record, url))
        if written and len(f"{job.claim.label} // {dig(child, 'spec', 'description') or ''}") > marks.LONGEST:
            message = f"NetBox has only the first {marks.LONGEST} characters of the name and description"
            events.emit(pair.context, family.child, child, family.truncated, message, warning=True)


def undo_strays(context: Context, pairs: Sequence[Pair]) -> None:
    """Release what this pass has just created for a resource that another pass let go of meanwhile."""
    strays = []
    for pair in pairs:
        job, child = pair.job, pair.child
        if not (job and job.created) or job.claim.preserve or (child and not is_terminating(child)):
            continue
        removal = pair.reader.removal({"metadata": {"namespace": pair.namespace, "name": pair.name}}, *job.claim.hashes)
        if child:
            strays.append(Release(pair, removal, None, pair.child_ref, child["metadata"]["uid"]))
        else:
            strays.append(Release(pair, removal, None, pair.claim_ref if pair.asked else pair.child_ref, None))
    records.release(context, strays)


def _let_go(pair: Pair) -> None:
    family = pair.reader.family
    if pair.problem and pair.child:
        pair.report(pair.child_ref, pair.child, status.not_done(family, "Delete", pair.problem.msg))
        return
    pair.unfinalize(pair.child_ref, family.finalizer)
    if pair.child and pair.child["metadata"].get("finalizers") and not pair.problem:
        pair.report(pair.child_ref, pair.child, status.deleting(family))


def _release(context: Context, pairs: Sequence[Pair]) -> None:
    releases = []
    for pair in pairs:
        with pair.guarded():
            if (child := pair.child) and not preserves(child):
                with suppress(InvalidInput):  # A child that names no value never had a record.
                    removal = pair.reader.removal(child, *pair.reader.hashes(child))
                    releases.append(Release(pair, removal, child, pair.child_ref, child["metadata"]["uid"]))
    records.release(context, releases)
    each(pairs, _let_go)


def _keep(context: Context, pairs: Sequence[Pair], url: str) -> None:
    wanted: dict[Pair, Claim] = {}

    def prepare(pair: Pair) -> None:
        if pair.child:
            pair.write(pair.child_ref, lambda child: _finalize(pair, child))
        if pair.child and not (pair.problem or is_terminating(pair.child)):
            wanted[pair] = pair.reader.child(pair.child, None)

    each(pairs, prepare)
    records.hold(context, {pair: wanted[pair] for pair in pairs if pair in wanted}, wait=0)
    each(pairs, lambda pair: report(pair, url))
    undo_strays(context, pairs)


def _is_claimed(reader: Reader, child: Obj) -> bool:
    owner, claim = controller_of(child) or {}, reader.family.claim
    named = (owner.get("apiVersion"), owner.get("kind"), owner.get("name"))
    return named == (claim.api_version, claim.name, child["metadata"]["name"])


def serve(context: Context, reader: Reader, children: Sequence[Obj], url: str) -> list[Outcome]:
    """A claim's child is served in the claim's pass, until it is deleted."""
    pairs = [Pair(context, reader, *reader.family.child.ref_of(child)[1:], child=child) for child in children]

    def those(test: Callable[[Obj], bool]) -> list[Pair]:
        return [pair for pair, child in zip(pairs, children, strict=True) if test(child)]

    _release(context, those(lambda child: is_terminating(child) and has_finalizer(child, reader.family.finalizer)))
    _keep(context, those(lambda child: not is_terminating(child) and not _is_claimed(reader, child)), url)
    for pair in those(lambda c: not is_terminating(c) and _is_claimed(reader, c) and not status.is_ready(c)):
        pair.fail(Outcome(Status.WAITING, NetBoxReason.CLAIM_NOT_READY, f"It is served with {pair.claim_ref}."))
    return [pair.outcome(absent=is_terminating(child)) for pair, child in zip(pairs, children, strict=True)]
