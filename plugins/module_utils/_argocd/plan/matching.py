"""Which of Argo CD's entries a spec means, and what that entry should hold. Pure."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._core.errors import BerthError
from ..._core.kube.kinds import Obj
from ..._core.kube.marks import ownership, served_by
from ..._core.kube.merge import compact
from ..._core.reasons import Reason
from ..entry import Entry
from ..note import NOTE, Note
from ..reasons import ArgoCDReason
from ..spec import Spec
from . import adoption


class Match(NamedTuple):
    entry: Entry | None
    """The entry to keep."""
    extras: Sequence[Entry]
    """Further entries for the same cluster, which go once that one is in place."""
    adopt: bool


def is_ours(spec: Spec, entry: Entry) -> bool:
    return spec.owner.owns(entry.marks)


def match(spec: Spec, server: str, entries: Sequence[Entry]) -> Match:
    """The entries that stand for the spec's cluster. Raises if one of them may not be taken.

    Argo CD tells clusters apart by server and Applications often by name, so neither may be doubled.
    """
    same = [entry for entry in entries if entry.server == server or is_ours(spec, entry)]
    for entry in same:
        _refuse_unless_takeable(spec, server, entry)
    namesakes = [entry for entry in entries if entry.name == spec.name and entry.listed and entry not in same]
    for entry in namesakes:
        if same:
            raise _name_taken(entry, "Choose another name.")
        if not spec.adopt:
            raise _name_taken(entry, "Choose another name, or set adopt: true to move it to this server.")
        same = [entry]
    foreign = [entry for entry in same if not is_ours(spec, entry)]
    for entry in foreign:
        adoption.leave_if_controlled(spec, entry)
        adoption.refuse_if_controlled(entry)
        adoption.refuse_other_scope(spec, entry)
    same.sort(key=lambda entry: (entry.server != server, not entry.listed, not is_ours(spec, entry), str(entry)))
    return Match(same[0] if same else None, same[1:], adopt=spec.adopt or bool(foreign))


def _refuse_unless_takeable(spec: Spec, server: str, entry: Entry) -> None:
    if spec.adopt or is_ours(spec, entry) or spec.owner.adopts(entry.marks):
        return
    made_by_arlon = entry.owner is None and (entry.name, entry.server) == (spec.name, server)
    if spec.inherit and made_by_arlon:
        return
    whose = f"belongs to {entry.owner}" if entry.owner else "was not made by Berth"
    raise BerthError(Reason.NOT_OWNED, f"{entry} exists and {whose}. Set adopt: true to take it over.")


def _name_taken(entry: Entry, fix: str) -> BerthError:
    return BerthError(ArgoCDReason.NAME_TAKEN, f"{entry} has this name already. {fix}")


def to_remove(spec: Spec, server: str | None, entries: Sequence[Entry]) -> list[Entry]:
    """The entries that a removal deletes.

    Someone else's goes only with ``adopt``, and by its name only if no kubeconfig says which server is meant.
    A resource's name and server prove nothing: anyone can write them into a kubeconfig that does not work.
    """
    if ours := [entry for entry in entries if is_ours(spec, entry)]:
        return ours
    if not spec.adopt:
        return []
    if server:
        taken = [entry for entry in entries if entry.server == server]
    else:
        taken = [entry for entry in entries if entry.name == spec.name]
    for entry in taken:
        adoption.refuse_if_controlled(entry)
    if len({entry.server for entry in taken}) > 1:
        raise BerthError(
            ArgoCDReason.NAME_TAKEN, f"Argo CD has {len(taken)} clusters named {spec.name}. Give the kubeconfig."
        )
    return taken


def registration_id(spec: Spec, location: str, entry: Entry | None) -> str:
    """What names the registration in its target.

    It is derived, so that runs which have not met agree; then stored, so that it outlives a change of backend.
    """
    if entry and entry.note:
        return entry.note.registration_id
    return hashlib.sha256(compact([spec.owner.installation, spec.owner.item, location]).encode()).hexdigest()[:10]


def _kept(have: Mapping[str, str], prefix: str, managed: Sequence[str]) -> dict[str, str]:
    return {key: value for key, value in have.items() if f"{prefix}:{key}" not in managed}


def wanted(spec: Spec, server: str, old: Entry | None, note: Note, config: Obj) -> Entry:
    """The entry for this spec. What others have set on ``old`` stays."""
    base = old or Entry(spec.name, server)
    if stored := {key: base.annotations[key] for key in spec.kept_annotations if key in base.annotations}:
        spec = replace(spec, annotations={**spec.annotations, **stored})
    before = base.note.managed if base.note else []
    labels = _kept(base.labels, "label", before)
    if not is_ours(spec, base):
        labels.pop(ownership.TENANT, None)
        labels.pop(served_by.LABEL, None)
    if mark := spec.owner.served_by(base.marks):
        labels[served_by.LABEL] = mark
    return Entry(
        name=spec.name,
        server=server,
        project=spec.project if spec.project or "project" in before else base.project,
        shard=spec.shard if spec.shard is not None or "shard" in before else base.shard,
        namespaces=spec.namespaces,
        cluster_resources=spec.cluster_resources,
        labels={**labels, **spec.labels, **spec.owner.labels},
        annotations={
            **_kept(base.annotations, "annotation", before),
            **spec.annotations,
            **spec.owner.annotations,
            NOTE: _with_options(note, spec).dump(),
        },
        config=config,
    )


def _with_options(note: Note, spec: Spec) -> Note:
    """The note with what later runs must know of this task's options."""
    optional = {"project": spec.project, "shard": spec.shard}
    managed = [
        *(f"annotation:{key}" for key in sorted(spec.annotations)),
        *(f"label:{key}" for key in sorted(spec.labels)),
        *(name for name, value in optional.items() if value is not None),
    ]
    note = replace(note, namespace=spec.namespace or "", managed=managed, kubeconfig_secret=[], context="")
    if spec.source and spec.source.secret:
        return replace(note, kubeconfig_secret=list(spec.source.secret), context=spec.source.context or "")
    return note
