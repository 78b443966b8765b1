"""Decide which kinds are Berth's to serve just now."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from .._core.engine.controller import Controller
from .._core.errors import InvalidInput, RequestFailed
from .._core.kube import leaders
from .._core.kube.client import Kube
from .._core.kube.kinds import Kind
from .._core.kube.leaders import HeldLease
from .._core.reasons import Reason
from .spec import Spec


@dataclass(frozen=True)
class ServedKind:
    """A controller, and the version of its kind that the cluster has."""

    controller: Controller
    kind: Kind


@dataclass(frozen=True)
class SkippedKind:
    kind: str
    reason: StrEnum
    msg: str


@dataclass(frozen=True)
class Selection:
    served: tuple[ServedKind, ...]
    skipped: tuple[SkippedKind, ...]
    warnings: tuple[str, ...]


def select_kinds(kube: Kube, spec: Spec) -> Selection:
    """Serve each kind that is asked for and installed, unless its original controller is running."""
    candidates, skipped = _candidates(kube, spec)
    leases = leaders.held_leases(kube, (name for each in candidates for name in each.controller.leader_leases))
    served, warnings = [], []
    for candidate in candidates:
        original = candidate.controller.original
        namesakes = [lease for lease in leases if lease.ref.name in candidate.controller.leader_leases]
        if believed := [lease for lease in namesakes if not lease.doubt]:
            skipped.append(_left_to(original, candidate.kind, believed[0]))
            continue
        served.append(candidate)
        if namesakes:  # Only one is named, so that forged Leases cannot crowd out other warnings.
            warnings.append(namesakes[0].warning(original))
    return Selection(tuple(served), tuple(skipped), tuple(warnings))


def _candidates(kube: Kube, spec: Spec) -> tuple[list[ServedKind], list[SkippedKind]]:
    """The kinds that could be served, and the others."""
    candidates, skipped = [], []
    for controller in spec.controllers:
        kind = controller.versions[0]
        if spec.namespaces and not kind.namespaced and controller not in spec.named:
            msg = f"{kind.name} is in no namespace. Name it in kinds to serve it along with namespaces."
            skipped.append(SkippedKind(kind.name, Reason.CLUSTER_SCOPED, msg))
        elif versions := installed(kube, controller.versions):
            candidates.append(ServedKind(controller, versions[0]))
        else:
            msg = f"The cluster has no {kind.plural}.{kind.group}."
            skipped.append(SkippedKind(kind.name, Reason.NOT_INSTALLED, msg))
    return candidates, skipped


def _left_to(original: str, kind: Kind, lease: HeldLease) -> SkippedKind:
    leader = f"{lease.holder} in namespace {lease.ref.namespace}"
    msg = f"Left to {original}, which is running: {leader} holds the Lease {lease.ref.name}."
    return SkippedKind(kind.name, Reason.ORIGINAL_RUNNING, msg)


def installed(kube: Kube, versions: Iterable[Kind]) -> list[Kind]:
    """Each of these kinds that the cluster has, in the first of its versions that it serves."""
    found: dict[tuple[str, str], Kind] = {}
    for kind in versions:
        if (kind.group, kind.plural) not in found and kube.serves(kind):
            found[kind.group, kind.plural] = kind
    return list(found.values())


def try_list(kube: Kube, kind: Kind, namespace: str | None, selector: str | None = None) -> RequestFailed | None:
    """How the server would refuse this list. Next to nothing is read."""
    try:
        next(kube.pages(kind, namespace, selector=selector, fields="metadata.name=none", metadata_only=True), None)
    except RequestFailed as error:
        return error
    return None


def check_selector(kube: Kube, spec: Spec, served: Sequence[ServedKind]) -> None:
    """Raise for a ``label_selector`` that the server does not understand."""
    if not (spec.selector and served):
        return
    error = try_list(kube, served[0].kind, min(spec.namespaces, default=None), spec.selector)
    if error and error.status == 400:
        raise InvalidInput(f"label_selector is not valid; write it like tier=gold,env!=test. {error.msg}")
