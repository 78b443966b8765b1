"""Decide which kinds are Berth's to serve just now."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .._core.engine.controller import Controller
from .._core.errors import InvalidInput, RequestFailed
from .._core.kube import leaders
from .._core.kube.client import Kube
from .._core.kube.kinds import Kind
from .._core.reasons import Reason
from .spec import Spec


@dataclass(frozen=True)
class Target:
    """A controller, and the version of its kind that the cluster has."""

    controller: Controller
    kind: Kind


@dataclass(frozen=True)
class Skipped:
    kind: str
    reason: str
    msg: str


@dataclass(frozen=True)
class Survey:
    targets: tuple[Target, ...]
    skipped: tuple[Skipped, ...]


def installed(kube: Kube, versions: Iterable[Kind]) -> list[Kind]:
    """Each of these kinds that the cluster has, in the first of its versions that it serves."""
    found: dict[tuple[str, str], Kind] = {}
    for kind in versions:
        if (kind.group, kind.plural) not in found and kube.serves(kind):
            found[kind.group, kind.plural] = kind
    return list(found.values())


def survey(kube: Kube, spec: Spec) -> Survey:
    candidates, skipped = [], []
    for controller in spec.controllers:
        kind = controller.versions[0]
        if spec.namespaces and not kind.namespaced and controller not in spec.named:
            msg = f"{kind.name} is in no namespace. Name it in kinds to serve it along with namespaces."
            skipped.append(Skipped(kind.name, Reason.CLUSTER_SCOPED, msg))
        elif found := installed(kube, controller.versions):
            candidates.append(Target(controller, found[0]))
        else:
            skipped.append(Skipped(kind.name, Reason.NOT_INSTALLED, f"The cluster has no {kind.plural}.{kind.group}."))
    holders = leaders.running(kube, (name for target in candidates for name in target.controller.leader_leases))
    targets = []
    for target in candidates:
        if lease := next((name for name in target.controller.leader_leases if name in holders), None):
            msg = f"Left to {target.controller.original}, which is running: {holders[lease]} holds the Lease {lease}."
            skipped.append(Skipped(target.kind.name, Reason.ORIGINAL_RUNNING, msg))
        else:
            targets.append(target)
    return Survey(tuple(targets), tuple(skipped))


def try_list(kube: Kube, kind: Kind, namespace: str | None, selector: str | None = None) -> RequestFailed | None:
    """How the server would refuse this list. Next to nothing is read."""
    try:
        next(kube.pages(kind, namespace, selector=selector, fields="metadata.name=none", metadata_only=True), None)
    except RequestFailed as error:
        return error
    return None


def check_selector(kube: Kube, spec: Spec, targets: Iterable[Target]) -> None:
    """The server is the judge of a selector's syntax."""
    if spec.selector and (target := next(iter(targets), None)):
        error = try_list(kube, target.kind, min(spec.namespaces, default=None), spec.selector)
        if error and error.status == 400:
            raise InvalidInput(f"label_selector is not valid; write it like tier=gold,env!=test. {error.msg}")
