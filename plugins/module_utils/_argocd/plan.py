"""Which of Argo CD's entries a spec means, and what that entry should hold. Pure."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from .._core.errors import BerthError
from .._core.kube import ownership
from .._core.kube.kinds import Obj
from .._core.kube.merge import compact
from .._core.reasons import Reason
from . import adoption
from .entry import Entry
from .reasons import ArgoCDReason
from .record import RECORD, Record
from .spec import Spec


class Match(NamedTuple):
    entry: Entry | None
    """The entry to keep."""
    extras: Sequence[Entry]
    """Further entries for the same cluster, which go once that one is in place."""
    adopt: bool


def is_ours(spec: Spec, entry: Entry) -> bool:
    return spec.owner.owns(entry.marks)


def _may_take(spec: Spec, entry: Entry, server: str) -> bool:
    made_by_arlon = entry.owner is None and (entry.name, entry.server) == (spec.name, server)
    return spec.adopt or is_ours(spec, entry) or (spec.inherit and made_by_arlon)


def match(spec: Spec, server: str, entries: Sequence[Entry]) -> Match:
    """Argo CD tells clusters apart by server and Applications often by name, so neither may be doubled."""
    same = [entry for entry in entries if entry.server == server or is_ours(spec, entry)]
    for entry in same:
        if not _may_take(spec, entry, server):
            whose = f"belongs to {entry.owner}" if entry.owner else "was not made by Berth"
            raise BerthError(Reason.NOT_OWNED, f"{entry} exists and {whose}. Set adopt: true to take it over.")
    for entry in entries:
        if entry.name == spec.name and entry.listed and entry not in same:
            if same or not spec.adopt:
                fix = "Choose another name" + ("." if same else ", or set adopt: true to move it to this server.")
                raise BerthError(ArgoCDReason.NAME_TAKEN, f"{entry} has this name already. {fix}")
            same = [entry]
    for entry in same:
        if not is_ours(spec, entry):
            adoption.refuse_if_controlled(entry)
            adoption.refuse_other_scope(spec, entry)
    same.sort(key=lambda entry: (entry.server != server, not entry.listed, not is_ours(spec, entry), str(entry)))
    adopt = spec.adopt or not all(is_ours(spec, entry) for entry in same)
    return Match(same[0] if same else None, same[1:], adopt)


def to_remove(spec: Spec, server: str | None, entries: Sequence[Entry]) -> list[Entry]:
    """Someone else's entry goes only with ``adopt``, and by its name only if no kubeconfig says which server is meant.

    A resource's name and server prove nothing: anyone can write them into a kubeconfig that does not work.
    """
    if ours := [entry for entry in entries if is_ours(spec, entry)]:
        return ours
    if not spec.adopt:
        return []
    taken = [entry for entry in entries if (entry.server == server if server else entry.name == spec.name)]
    for entry in taken:
        adoption.refuse_if_controlled(entry)
    if len({entry.server for entry in taken}) > 1:
        raise BerthError(
            ArgoCDReason.NAME_TAKEN, f"Argo CD has {len(taken)} clusters named {spec.name}. Give the kubeconfig."
        )
    return taken


def holder_for(spec: Spec, argocd: str, entry: Entry | None) -> str:
    """Derived, so that runs which have not met agree; then stored, so that it outlives a change of backend."""
    if entry and entry.record:
        return entry.record.holder
    return hashlib.sha256(compact([spec.owner.installation, spec.owner.item, argocd]).encode()).hexdigest()[:10]


def _kept(have: Mapping[str, str], kind: str, managed: Sequence[str]) -> dict[str, str]:
    return {key: value for key, value in have.items() if f"{kind}:{key}" not in managed}


def wanted(spec: Spec, server: str, old: Entry | None, record: Record, config: Obj) -> Entry:
    """The entry for this spec. What others have set on ``old`` stays."""
    base = old or Entry(spec.name, server)
    before = base.record.managed if base.record else []
    optional = {"project": spec.project, "shard": spec.shard}
    source = spec.source
    record = replace(
        record,
        namespace=spec.namespace or "",
        kubeconfig_secret=list(source.secret) if source and source.secret else [],
        context=(source.context or "") if source and source.secret else "",
        managed=[
            *(f"annotation:{key}" for key in sorted(spec.annotations)),
            *(f"label:{key}" for key in sorted(spec.labels)),
            *(name for name, value in optional.items() if value is not None),
        ],
    )
    labels = _kept(base.labels, "label", before)
    if not is_ours(spec, base):
        labels.pop(ownership.TENANT, None)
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
            RECORD: record.dump(),
        },
        config=config,
    )
