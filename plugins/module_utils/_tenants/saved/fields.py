"""A write's fields, in the form in which a preview and a real run agree.

Left out is what only reports or keeps order, such as a status or a finalizer. Blanked is what only a real run
can know: uids, times and the digests of new keys. A field that is blanked still counts as written.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..._argocd.note import Note
from ..._core.engine.outcome import Change
from ..._memcached.kinds import TLS_DIGEST
from ..._netbox.model import marks
from ..._pools.kinds import PENDING, PREDECESSOR

Fields = dict[str, Any]
"""Each value that is no mapping, by its dotted path."""

HOME_NAMESPACE = "mark.home.namespace"
_PENDING = f"metadata.annotations.{PENDING}"
_BOOKKEEPING = ("metadata.finalizers", "metadata.ownerReferences", _PENDING, f"metadata.annotations.{PREDECESSOR}")
_UID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"
_ONLY_A_REAL_RUN_KNOWS = re.compile(f"{_UID}|{_TIME}")
_DIGEST_BYTES = 8


def of(side: Mapping[str, Any] | None) -> Fields:
    """One side of a change."""
    whole = dict(side or {})
    if isinstance(whole.get("status"), Mapping):  # A Kubernetes object's. NetBox's is a word that users set.
        del whole["status"]
    if isinstance(whole.get("comments"), str):
        whole |= _split_comments(whole["comments"])
    if isinstance(whole.get("record"), str):  # The note on an Argo CD entry, which is mostly about the token.
        note = Note.load(whole.pop("record"))
        whole["ca_digest"] = (note and note.ca_digest) or None
    return {path: value for path, value in flattened(whole) if path not in _BOOKKEEPING}


def flattened(mapping: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{above}{key}.")
        elif value is not None:
            yield f"{above}{key}", value


def _split_comments(comments: str) -> Fields:
    """A NetBox record's comments as text and mark, since one run may edit several words of the mark in turn."""
    mark = marks.Mark.find(comments)
    if mark is None:
        return {}
    words = vars(mark) | {"until": mark.until and "set", "home": mark.home and vars(mark.home)}
    return {"comments": marks.comment_text(comments), "mark": words}


def edits(change: Change) -> dict[str, tuple[Any, Any]]:
    """The value before and after, of each field that differs."""
    before, after = of(change.before), of(change.after)
    pairs = {path: (before.get(path), after.get(path)) for path in sorted({*before, *after})}
    return {path: (old, new) for path, (old, new) in pairs.items() if old != new}


def is_routine(change: Change) -> bool:
    """Whether a plan need not show it: it changes nothing that anyone has asked for or been told.

    These are the steps of an allocation that is not settled yet, a status, and the uid of a new namespace in a mark.
    """
    if change.is_interim:
        return True
    if change.before is None:
        return False
    if change.after is None:
        return _PENDING in dict(flattened(change.before))
    if change.after.keys() == {"status"} and isinstance(change.after["status"], Mapping):
        return True
    return edits(change).keys() == {HOME_NAMESPACE}


def blanked(path: str, value: Any) -> str:
    """The value as text, without what only a real run knows."""
    if value and path.endswith(TLS_DIGEST):
        return "a digest"
    return _ONLY_A_REAL_RUN_KNOWS.sub("", as_text(value))


def as_text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)


def digest(text: str) -> str:
    """A plan holds these in place of values, which are long, and may be nobody else's business."""
    return hashlib.blake2b(text.encode(), digest_size=_DIGEST_BYTES).hexdigest()
