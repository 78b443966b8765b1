"""The memcached capability."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._core.engine.capability import Capability, Owned
from .._core.engine.outcome import Outcome
from .._core.kube.marks import ownership, served_by
from .._core.kube.marks.ownership import Owner
from .._core.task.context import Context
from .job import RENEWALS_ONLY, SetJob
from .kinds import COMPONENT
from .observe import Snapshot, check_installed, kinds_in, observe, observe_stored
from .options import OPTIONS, parse
from .report import RETURNS
from .spec import Spec


def converge(context: Context, specs: Sequence[Spec]) -> list[Outcome]:
    """Read for all sets at once, then serve them side by side."""

    def converge_one(pair: tuple[Spec, Snapshot]) -> Outcome:
        spec, snapshot = pair
        check_installed(context.kube, snapshot.spec)
        job = SetJob(context, spec, snapshot)
        job.run()
        return job.result

    snapshots = observe(context.kube, specs)
    return context.each(converge_one, list(zip(specs, snapshots, strict=True)))


def maintain(context: Context, specs: Sequence[Spec]) -> list[Outcome]:
    """Renew the certificates that are due, and roll the pods that mount a renewed one."""

    def maintain_one(pair: tuple[Spec, Snapshot]) -> Outcome:
        job = SetJob(context, *pair, RENEWALS_ONLY)
        job.run()
        outcome = job.result
        return replace(outcome, values={**outcome.values, "image_match": None})  # No image was asked for.

    snapshots = observe_stored(context.kube, specs)
    return context.each(maintain_one, list(zip(specs, snapshots, strict=True)))


def as_planned(spec: Spec, values: Mapping[str, Any]) -> Spec:
    return replace(spec, planned_rotation=values.get("ca_rotation"))


def owned(context: Context) -> list[Owned[Spec]]:
    """Every tenant's sets. Any one object is enough to find a set, so what a killed run left is found too."""
    selector = ownership.selector(context.installation, COMPONENT)
    found: dict[tuple[str, Owner], Owned[Spec]] = {}
    marks: dict[tuple[str, Owner], set[str | None]] = defaultdict(set)
    for kind in kinds_in(context.kube):
        for obj in context.kube.list(kind, selector=selector, metadata_only=True):
            namespace, owner = obj["metadata"]["namespace"], Owner.of(obj)
            if owner and owner.tenant:
                removal = Spec(namespace, owner.item, owner)
                marks[namespace, owner].add(served_by.of(obj))
                is_roles = served_by.is_role_alone(marks[namespace, owner])
                found[namespace, owner] = Owned(owner.tenant, namespace, owner.item, removal, is_roles=is_roles)
    return list(found.values())


SETS = Capability(
    plural="sets",
    options=OPTIONS,
    required=("name", "namespace"),
    parse=parse,
    identity=lambda spec: spec.title,
    converge=converge,
    returns=RETURNS,
    owned=owned,
    needs=("cryptography",),
    as_planned=as_planned,
    maintain=maintain,
)
