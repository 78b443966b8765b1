"""IpAddressClaim, PrefixClaim and IpRangeClaim: the record comes first, then the child that names it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from ..._core.engine.outcome import Outcome
from ..._core.errors import BerthError, Waiting
from ..._core.kube import merge
from ..._core.kube.kinds import Obj, dig, is_terminating
from ..._core.kube.marks.ownership import controller_of, reference_to
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..model.kinds import PREFIX
from ..model.parents import network_of
from ..model.records import Record
from ..reasons import NetBoxReason
from ..spec import Claim
from . import children as resource_children
from . import records
from . import status as resource_status
from .children import NO_ANSWER, has_finalizer
from .kinds import ALLOCATING, NO_PARENT
from .pair import Pair, each
from .records import Removal
from .spec import Reader, custom_fields, preserves, spec_of
from .status import ResourceStatus

LEASE_WAIT = 20  # Outlasts the Lease of a killed run of Berth's. A longer wait would hold up the other kinds.
_COPIED = ("description", "comments", "preserveInNetbox")
# A claim that is refused for one of these has no record.
_NOTHING_WRITTEN = frozenset(
    {
        Reason.INVALID_INPUT,
        Reason.LOCK_TIMEOUT,
        Reason.NOT_OWNED,
        NetBoxReason.EXHAUSTED,
        NetBoxReason.HASH_COLLISION,
        NetBoxReason.PARENT_AMBIGUOUS,
        NetBoxReason.PARENT_NOT_FOUND,
        NetBoxReason.SITE_AMBIGUOUS,
        NetBoxReason.SITE_NOT_FOUND,
        NetBoxReason.TENANT_AMBIGUOUS,
        NetBoxReason.TENANT_NOT_FOUND,
    }
)


def _selected_labels(pair: Pair, claim: Obj) -> Obj:
    """The run's ``label_selector`` must find the child too, or nothing would release it."""
    words = re.findall(r"[\w./-]+", pair.context.params.get("label_selector") or "")
    return {key: value for key, value in (claim["metadata"].get("labels") or {}).items() if key in words}


def _child_spec(pair: Pair, claim: Obj, key: str) -> Obj:
    spec = spec_of(claim)
    copied = {name: spec.get(name) or None for name in _COPIED} | {"preserveInNetbox": preserves(claim) or None}
    site = {"site": spec["site"]} if pair.reader.family.record is PREFIX and spec.get("site") else {}
    return copied | site | {"customFields": custom_fields(claim) | {pair.reader.hash_field: key}}


def _new_child(pair: Pair, claim: Obj, record: Record, existing: Obj | None) -> list[KubeWrite]:
    if existing:
        return []
    family = pair.reader.family
    spec = _child_spec(pair, claim, pair.reader.claim_hash(claim)) | {"tenant": spec_of(claim).get("tenant") or None}
    spec |= {field: record.row[name] for field, name in zip(family.value_fields, record.kind.value_fields, strict=True)}
    metadata = {
        "labels": _selected_labels(pair, claim) or None,
        "annotations": {family.annotation: merge.compact(spec["customFields"])},
        "finalizers": None if preserves(claim) else [family.finalizer],
        "ownerReferences": [reference_to(family.claim, claim)],
    }
    return [KubeWrite("create", pair.child_ref, body=merge.without_nulls({"metadata": metadata, "spec": spec}))]


def _is_foreign(pair: Pair, child: Obj) -> bool:
    """A reference to an earlier claim of this name, as a backup has, is not foreign."""
    owner = controller_of(child)
    return bool(owner and (owner["kind"], owner["name"]) != (pair.claim_ref.kind.name, pair.name))


def _controls(claim: Obj, child: Obj) -> bool:
    return bool(dig(controller_of(child), "uid") == claim["metadata"]["uid"])


def _refusal(pair: Pair, claim: Obj, child: Obj) -> BerthError | None:
    """Why an edit of the claim cannot be carried over to its child."""
    if pair.asked is None or not _controls(claim, child):
        return None
    return pair.reader.changed(pair.asked, claim, child)


def _follow(pair: Pair, claim: Obj, child: Obj) -> list[KubeWrite]:
    """Adopt the child, and copy to it what may change. It keeps its value."""
    if is_terminating(child):
        raise Waiting(Reason.TERMINATING, f"{pair.child_ref} is still being deleted.")
    if _is_foreign(pair, child):
        raise BerthError(Reason.NOT_OWNED, f"{pair.child_ref} is controlled by another object. Choose another name.")
    patch = merge.difference(child, {"metadata": _followed_metadata(pair, claim, child)})
    if spec := _spec_changes(pair, claim, child):
        patch["spec"] = spec
    return [KubeWrite("patch", pair.child_ref, child, patch)] if patch else []


def _followed_metadata(pair: Pair, claim: Obj, child: Obj) -> Obj:
    metadata: Obj = {"labels": _selected_labels(pair, claim)}
    if not _controls(claim, child):
        others = child["metadata"].get("ownerReferences") or ()
        kept = [other for other in others if not other.get("controller") and other["uid"] != claim["metadata"]["uid"]]
        metadata["ownerReferences"] = [reference_to(pair.claim_ref.kind, claim), *kept]
    finalizer = pair.reader.family.finalizer
    if not (preserves(claim) or has_finalizer(child, finalizer)):
        metadata["finalizers"] = [*(child["metadata"].get("finalizers") or ()), finalizer]
    return metadata


def _spec_changes(pair: Pair, claim: Obj, child: Obj) -> Obj:
    """After an edit that is refused, the child keeps its hash and its NetBox tenant."""
    have, is_refused = spec_of(child), _refusal(pair, claim, child) is not None
    key = custom_fields(child)[pair.reader.hash_field] if is_refused else pair.reader.claim_hash(claim)
    spec = _child_spec(pair, claim, key)
    spec["customFields"] = dict.fromkeys(custom_fields(child)) | spec["customFields"]
    if not (is_refused or have.get("tenant")):
        spec["tenant"] = spec_of(claim).get("tenant") or None

    def differs(name: str) -> bool:
        return (merge.merged(have.get(name), spec[name]) or None) != (have.get(name) or None)

    return {name: spec[name] for name in filter(differs, spec)}


def _finalize(pair: Pair, claim: Obj) -> list[KubeWrite]:
    have = claim["metadata"].get("finalizers") or []
    needed = (pair.reader.family.claim_finalizer, None if pair.child else ALLOCATING)
    added = [finalizer for finalizer in needed if finalizer and finalizer not in have]
    if is_terminating(claim) or not added:
        return []
    return [KubeWrite("patch", pair.claim_ref, claim, {"metadata": {"finalizers": [*have, *added]}})]


def _prepare(pair: Pair, claim: Obj) -> Claim | None:
    """The claim to serve in NetBox, once the objects are such that their deletion would release it."""
    if pair.child:
        pair.write(pair.child_ref, partial(_follow, pair, claim))
    if not pair.problem:
        pair.write(pair.claim_ref, partial(_finalize, pair))
    if pair.problem or pair.claim is None or is_terminating(pair.claim):
        return None
    return pair.reader.child(pair.child, pair.asked) if pair.child else pair.asked


def _parent(pair: Pair, claim: Obj) -> str | None:
    if parent := dig(claim, "spec", "parentPrefix"):
        return str(parent)
    progress, record = pair.progress, pair.record
    if progress is None or record is None:
        return None
    if progress.parent:
        return network_of(progress.parent)
    return dig(claim, "status", "parentPrefix") or (record.mark and record.mark.parent) or NO_PARENT


def _status(pair: Pair, claim: Obj) -> ResourceStatus:
    family, child = pair.reader.family, pair.child
    if pair.problem or child is None:
        has_child = bool(child and not is_terminating(child) and not _is_foreign(pair, child))
        error = pair.problem.msg if pair.problem else "It was deleted."
        status = resource_status.unserved(family, error, has_child=has_child)
    else:
        status = resource_status.served(family, child, pair.reader.value(child)[0])
    parent = _parent(pair, claim) if family.record is PREFIX and pair.asked else None
    return resource_status.with_parent(status, parent) if parent else status


def _finish_child(pair: Pair, claim: Obj, url: str) -> None:
    progress, record, problem = pair.progress, pair.record, pair.problem
    if progress is None:
        return
    if record and progress.claim.value is None:
        pair.write(pair.child_ref, partial(_new_child, pair, claim, record))
        if pair.child and (_is_foreign(pair, pair.child) or pair.reader.value(pair.child)[0] != record.span):
            raise Waiting(NetBoxReason.CHANGED, f"{pair.child_ref} appeared during the pass.")
    is_anothers = problem is not None and problem.reason in (Reason.NOT_OWNED, NetBoxReason.VALUE_TAKEN)
    if is_anothers and pair.child and not dig(pair.child, "status", "id"):
        pair.write(pair.child_ref, partial(_drop_unserved, pair))
    else:
        resource_children.report(pair, url)


def _drop_unserved(pair: Pair, child: Obj) -> list[KubeWrite]:
    """The value that was picked for this child was never its own, so the claim picks again."""
    return [] if dig(child, "status", "id") else [KubeWrite("delete", pair.child_ref, child)]


def _has_no_record(pair: Pair) -> bool:
    return pair.problem is not None and pair.problem.reason in _NOTHING_WRITTEN and not pair.has_created


def _has_news(pair: Pair, claim: Obj) -> bool:
    """Whether this pass has learnt something that the claim's status should show."""
    if pair.claim is None or is_terminating(pair.claim):
        return False
    if pair.problem:
        return not (pair.problem.reason in NO_ANSWER and resource_status.is_ready(claim) and pair.child)
    is_unpredictable = pair.progress is not None and pair.record is None  # Only check mode ends like that.
    return not is_unpredictable


def _finish(pair: Pair, claim: Obj, url: str, *, is_retry: bool) -> None:
    with pair.guarded():
        _finish_child(pair, claim, url)
        if pair.child and (refusal := _refusal(pair, claim, pair.child)):
            raise refusal
    # On a retry the finalizer stays, or one that fails only for real would gain and lose it on every pass.
    failed_for_real = is_retry and pair.progress is not None
    if pair.child or (_has_no_record(pair) and not failed_for_real):
        pair.unfinalize(pair.claim_ref, ALLOCATING)
    if _has_news(pair, claim):
        pair.report_problem(pair.claim_ref, claim, _status(pair, claim))


def _is_retry(pair: Pair, claim: Obj) -> bool:
    """Whether an earlier pass has left the claim without a child."""
    return not pair.child and bool(resource_status.condition(claim, pair.reader.family.assigned))


def _keep(context: Context, claims: dict[Pair, Obj], url: str) -> None:
    for pair, claim in claims.items():
        with pair.guarded():
            pair.asked = pair.reader.claim(claim)
    retries = {pair: pair.asked for pair, claim in claims.items() if pair.asked and _is_retry(pair, claim)}
    if retries and not context.check:
        records.preview(context, retries)

    prepared: dict[Pair, Claim | None] = {}

    def prepare(pair: Pair) -> None:
        prepared[pair] = _prepare(pair, claims[pair])

    def finish(pair: Pair) -> None:
        _finish(pair, claims[pair], url, is_retry=pair in retries)

    each([pair for pair in claims if not pair.problem], prepare)
    wanted = {pair: spec for pair in claims if (spec := prepared.get(pair))}
    # A Lease is waited for only once the claims on other parents are done.
    records.obtain(context, wanted, wait=0)
    locked_out = {pair: spec for pair, spec in wanted.items() if pair.is_locked_out}
    each([pair for pair in claims if pair not in locked_out], finish)
    for pair in locked_out:
        pair.problem = None
    records.obtain(context, locked_out, wait=LEASE_WAIT)
    each(list(locked_out), finish)
    resource_children.undo_strays(context, list(claims))


def _delete_child(pair: Pair, child: Obj) -> list[KubeWrite]:
    return [] if is_terminating(child) else [KubeWrite("delete", pair.child_ref, child)]


def _let_go(pair: Pair) -> None:
    """The garbage collector deletes the child, except that a range claim does so itself and waits."""
    finalizer = pair.reader.family.claim_finalizer
    if pair.problem:
        return
    pair.unfinalize(pair.claim_ref, ALLOCATING)
    if not (finalizer and has_finalizer(pair.claim, finalizer)):
        return
    if pair.child and not _is_foreign(pair, pair.child):
        pair.write(pair.child_ref, partial(_delete_child, pair))
        if pair.child:
            raise Waiting(Reason.TERMINATING, f"{pair.child_ref} is still being deleted.")
    pair.unfinalize(pair.claim_ref, finalizer)


def _remove(context: Context, claims: dict[Pair, Obj]) -> None:
    removals = []
    for pair, claim in claims.items():
        with pair.guarded():
            if has_finalizer(claim, ALLOCATING) and pair.child is None and not preserves(claim):
                releasing = pair.reader.removal(claim, pair.reader.claim_hash(claim))
                removals.append(Removal(pair, releasing, None, pair.claim_ref, claim["metadata"]["uid"]))
    records.release(context, removals)
    each(list(claims), _let_go)


def serve(context: Context, reader: Reader, claims: Sequence[Obj], url: str) -> list[Outcome]:
    refs = [reader.family.child.ref_of(claim) for claim in claims]
    children = context.kube.find(refs)
    pairs = {
        Pair(context, reader, ref.namespace, ref.name, claim, children.get(ref)): claim
        for ref, claim in zip(refs, claims, strict=True)
    }
    oldest_first = sorted(pairs.items(), key=lambda entry: entry[1]["metadata"]["creationTimestamp"])
    _remove(context, {pair: claim for pair, claim in oldest_first if is_terminating(claim)})
    _keep(context, {pair: claim for pair, claim in oldest_first if not is_terminating(claim)}, url)
    return [pair.outcome(absent=is_terminating(claim)) for pair, claim in pairs.items()]
