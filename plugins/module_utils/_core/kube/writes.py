"""A write to a Kubernetes object, and the pure functions that plan one from what is wanted and what is there."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..engine.explanation import Path
from ..engine.outcome import Change
from ..errors import BerthError, RequestFailed, Waiting
from ..reasons import Reason
from ..task.redaction import HIDDEN
from . import admission, merge
from .client import Kube
from .explaining import METADATA
from .kinds import SECRET, Obj, Ref, dig, is_terminating
from .marks import served_by
from .marks.ownership import MOVING, Owner, controller_of, left_to_controller, not_owned

FIELDS = "berth.infra/fields"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"  # It repeats a Secret's data.
_NOT_SHOWN = (FIELDS, admission.ADMITTED, _LAST_APPLIED)

Fit = Callable[[Obj, Obj | None], Obj]
"""Gives what is wanted in the terms of the stored object, such as its spelling of a quantity."""


@dataclass(frozen=True)
class KubeWrite:
    """One write. ``seen`` is the version that justifies it; the server refuses it for any other."""

    verb: Literal["create", "patch", "status", "delete"]
    ref: Ref
    seen: Obj | None = None
    body: Obj | None = None
    alterations: Callable[[Obj], admission.Notes] | None = field(default=None, compare=False, repr=False)
    """Where the server's answer falls short of what is wanted, if admission is allowed to alter this write."""

    @property
    def predicted(self) -> Obj | None:
        """The object after this step, but for what the server fills in."""
        if self.verb == "delete":
            return None
        result: Obj = merge.merged(self.seen or {"metadata": {}}, self.body)
        result["metadata"] = {**result["metadata"], "name": self.ref.name, "namespace": self.ref.namespace}
        return result

    def send(self, kube: Kube) -> Obj | None:
        """The object afterwards, or None if it is gone."""
        body, seen = self.body or {}, self.seen or {}
        if self.verb == "create":
            return self._noted(kube, kube.create(self.ref, body))
        if self.verb == "delete":
            return kube.delete(self.ref, seen)
        if self.verb == "status":
            return kube.patch(self.ref, seen, body, subresource="status")
        return self._noted(kube, kube.patch(self.ref, seen, body))

    def _noted(self, kube: Kube, stored: Obj) -> Obj:
        """The object, with a note of what admission has altered."""
        if self.alterations is None:
            return stored
        notes = self.alterations(stored)
        if notes != admission.notes_on(stored):
            with suppress(RequestFailed):  # The write is made. Without its note, the next run only makes it again.
                return kube.annotate(self.ref, stored, admission.as_annotations(notes))
        return stored

    def predict(self, kube: Kube) -> Obj | None:
        return self.predicted

    def describe(self) -> Change:
        with_status = self.verb == "status"
        before, after = _shown(self.seen, with_status), _shown(self.predicted, with_status)
        if self.ref.kind == SECRET:
            old = dig(before, "data") or {}
            if after and "data" in after:
                new = after["data"].items()
                after["data"] = {key: HIDDEN if old.get(key) == data else f"{HIDDEN} (new)" for key, data in new}
            if before and old:
                before["data"] = dict.fromkeys(old, HIDDEN)
        return Change(str(self.ref), before, after)


def _shown(obj: Obj | None, with_status: bool) -> Obj | None:
    if obj is None:
        return None
    if with_status:
        return {"status": obj.get("status")}
    metadata = {key: obj["metadata"].get(key) for key in ("labels", "annotations", "ownerReferences", "finalizers")}
    metadata["annotations"] = {k: v for k, v in (metadata["annotations"] or {}).items() if k not in _NOT_SHOWN}
    body = {key: value for key, value in obj.items() if key not in ("apiVersion", "kind", "status", "stringData")}
    return body | {"metadata": {key: value for key, value in metadata.items() if value}}


def as_given(wanted: Obj, stored: Obj | None) -> Obj:
    return wanted


def ensure(
    ref: Ref,
    wanted: Obj,
    live: Obj | None,
    owner: Owner,
    *,
    adopt: bool = False,
    fit: Fit = as_given,
    alterable: Collection[Path] = METADATA,
) -> list[KubeWrite]:
    """The step, if one is needed, that makes ``live`` hold ``wanted`` and the owner's marks.

    Fields that an earlier run set and ``wanted`` lacks are removed. Finalizers and owner references
    are added to those that are there. An object that the wanted controller already controls is ours.
    ``alterable`` are the parts in which the cluster's admission has the last word.
    """
    metadata = dict(wanted.get("metadata", {}))
    references, finalizers = metadata.pop("ownerReferences", None) or [], metadata.pop("finalizers", None) or []
    if live:
        _check_takeable(ref, live, owner, references, adopt=adopt)
        if owner.owns(live) and (marked := Owner.of(live)):
            owner = replace(owner, tenant=owner.tenant or marked.tenant)
    metadata["labels"] = (metadata.get("labels") or {}) | owner.labels
    metadata["annotations"] = (metadata.get("annotations") or {}) | owner.annotations
    wanted = {**wanted, "metadata": metadata}
    fitted = {**fit(wanted, live), "metadata": metadata}
    metadata["annotations"][FIELDS] = merge.compact(merge.shape(fitted))
    metadata["labels"][served_by.LABEL] = owner.served_by(live)  # Not in the shape, or a task would drop it.
    have = (live or {}).get("metadata", {})
    uids = {reference["uid"] for reference in have.get("ownerReferences", ())}
    if added := [reference for reference in references if reference["uid"] not in uids]:
        metadata["ownerReferences"] = [*have.get("ownerReferences", ()), *added]
    if added := [finalizer for finalizer in finalizers if finalizer not in have.get("finalizers", ())]:
        metadata["finalizers"] = [*have.get("finalizers", ()), *added]

    def alterations(stored: Obj) -> admission.Notes:
        lacking = merge.difference(stored, fit(wanted, stored), last_shape(stored))
        return admission.alterations(stored, lacking, alterable)

    if live is None:
        return [KubeWrite("create", ref, None, merge.without_nulls(fitted), alterations)]
    is_reshaped = dig(have, "annotations", FIELDS) != metadata["annotations"][FIELDS]
    difference = merge.difference(live, fitted, last_shape(live) if is_reshaped else None)
    patch = admission.without_admitted(live, difference, alterable)
    return [KubeWrite("patch", ref, live, patch, alterations)] if patch else []


def _check_takeable(ref: Ref, live: Obj, owner: Owner, references: list[Obj], *, adopt: bool) -> None:
    ours, theirs = controller_of({"metadata": {"ownerReferences": references}}), controller_of(live)
    same_controller = bool(ours and theirs and ours["uid"] == theirs["uid"])
    if theirs and not same_controller and (ours or not owner.owns(live)):
        if owner.adopts(live):
            raise left_to_controller(ref, theirs)
        raise BerthError(
            Reason.NOT_OWNED,
            f"{ref} is controlled by {theirs['kind']} {theirs['name']}, and Berth does not adopt such an object. "
            f"Choose another name, or remove that owner reference. See {MOVING}.",
        )
    if not (adopt or same_controller or owner.owns(live) or owner.adopts(live)):
        raise not_owned(ref, live)
    if is_terminating(live):
        raise Waiting(Reason.TERMINATING, f"{ref} is still being deleted.")


def last_shape(live: Obj) -> Any:
    try:
        return json.loads(dig(live, "metadata", "annotations", FIELDS) or "{}")
    except (ValueError, RecursionError):
        return None


def remove(ref: Ref, live: Obj | None, owner: Owner) -> list[KubeWrite]:
    """The step that deletes the object, if it is there and is the owner's."""
    return [KubeWrite("delete", ref, live)] if live and owner.owns(live) and not is_terminating(live) else []


def set_finalizer(ref: Ref, live: Obj, finalizer: str, *, present: bool) -> list[KubeWrite]:
    have = live["metadata"].get("finalizers") or []
    if (finalizer in have) == present:
        return []
    finalizers = [*have, finalizer] if present else [other for other in have if other != finalizer]
    return [KubeWrite("patch", ref, live, {"metadata": {"finalizers": finalizers}})]


def set_status(ref: Ref, live: Obj, fields: Obj) -> list[KubeWrite]:
    """The step that sets these status fields and no others. None removes a field."""
    have = live.get("status") or {}
    same = merge.merged(have, fields) == have
    return [] if same else [KubeWrite("status", ref, live, {"status": fields})]
