"""What the cluster makes of a write, when admission alters it: a policy that rewrites images, or raises requests.

Asking again would get the same again, for ever. So the object gets a note: for each field that was altered, a digest
of what Berth asked for and what was stored. While both stay as they were, that field is no difference. The note is
on the object, and no dry run is asked for, so that check mode and an account that only reads agree with a real run.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator

from ..engine.explanation import Difference, Path
from .explaining import METADATA
from .kinds import Obj, Ref, dig
from .merge import compact
from .names import PREFIX

ADMITTED = "berth.infra/admitted"

Notes = dict[str, str]
"""A digest for each dotted path."""

SPEC_AND_METADATA = (*METADATA, ("spec",))


def alterations(stored: Obj, patch: Obj, alterable: Collection[Path]) -> Notes:
    """The notes that would let ``stored`` stand, though ``patch`` is what it lacks."""
    found = {}
    for field in _fields(stored, patch):
        if field.is_under(alterable) and not field.path[-1].startswith(PREFIX):
            found[".".join(field.path)] = hashlib.sha256(compact([field.after, field.before]).encode()).hexdigest()[:16]
    return found


def _fields(stored: Obj, patch: Obj, above: Path = ()) -> Iterator[Difference]:
    """Each value that a merge patch replaces. A list is one value."""
    for key, wanted in patch.items():
        if isinstance(wanted, dict) and isinstance(stored.get(key), dict):
            yield from _fields(stored[key], wanted, (*above, key))
        else:
            yield Difference((*above, key), stored.get(key), wanted)


def without_admitted(stored: Obj, patch: Obj, alterable: Collection[Path]) -> Obj:
    """The patch, without the fields of which the cluster is known to make what is stored."""
    notes = notes_on(stored)
    if not notes:
        return patch
    admitted = {name for name, digest in alterations(stored, patch, alterable).items() if notes.get(name) == digest}
    return _without(patch, admitted)


def _without(patch: Obj, names: Collection[str], above: str = "") -> Obj:
    kept = {}
    for key, wanted in patch.items():
        if f"{above}{key}" in names:
            continue
        if not (isinstance(wanted, dict) and wanted):
            kept[key] = wanted
        elif rest := _without(wanted, names, f"{above}{key}."):
            kept[key] = rest
    return kept


def notes_on(obj: Obj | None) -> Notes:
    try:
        notes = json.loads(dig(obj, "metadata", "annotations", ADMITTED) or "{}")
    except (ValueError, RecursionError):
        return {}
    return notes if isinstance(notes, dict) else {}


def as_annotations(notes: Notes) -> dict[str, str | None]:
    return {ADMITTED: compact(notes) if notes else None}


def warnings(ref: Ref, before: Obj | None, after: Obj | None) -> Iterator[str]:
    """Tell of the fields that a write has found altered, and that were not before."""
    if names := sorted(notes_on(after).keys() - notes_on(before).keys()):
        yield (
            f"The cluster stores {', '.join(names)} of {ref} otherwise than Berth wrote it, as an admission policy "
            "does. Berth accepts that until either side changes. See docs/reference/clusters.md."
        )
