"""The control-plane ingress capability."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from .._core import ownership
from .._core.capability import Capability, Owned
from .._core.context import Context
from .._core.errors import RequestFailed
from .._core.kinds import Kind, Obj
from .._core.kube import Kube
from .._core.outcome import Outcome
from .._core.settle import settle
from .kinds import INGRESS, ROUTE_KINDS
from .observe import Observed, is_missing_kind, observe
from .plan import plan
from .spec import COMPONENT, OPTIONS, Spec, parse
from .status import cautions, report


def converge(context: Context, specs: Sequence[Spec]) -> list[Outcome]:
    seen = observe(context.kube, specs)
    outcomes = context.each(partial(_converge_one, context, seen), specs)
    for indexes in _by_entrance(specs):
        if len(indexes) > 1:
            first, second = (specs[index].ref for index in indexes[:2])
            warning = f"{first} and {second} have the same hostname, so the proxy will serve only one of them."
            outcomes[indexes[1]] = outcomes[indexes[1]].warn(warning)
    return outcomes


def _converge_one(context: Context, seen: Observed, spec: Spec) -> Outcome:
    if spec.kind in seen.refused:
        raise seen.refused[spec.kind]
    spec = seen.with_owner_uid(spec)
    outcome = settle(context.kube, seen.live, partial(plan, spec), partial(report, spec))
    if outcome.changes:
        outcome = outcome.warn(*cautions(spec, seen.live))
    if spec.route is None and (unread := [kind.name for kind in ROUTE_KINDS if kind in seen.refused]):
        outcome = outcome.warn(f"This account may not read {' or '.join(unread)}, so none was removed.")
    if context.check and outcome.changes and spec.route and spec.kind != INGRESS and not context.kube.serves(spec.kind):
        outcome = outcome.warn(f"The cluster has no {spec.kind.name} yet. Install the proxy's definitions first.")
    return outcome


def _by_entrance(specs: Sequence[Spec]) -> list[list[int]]:
    """The items' indexes, grouped by host name and by the way in."""
    groups: dict[object, list[int]] = defaultdict(list)
    for index, spec in enumerate(specs):
        if route := spec.route:
            groups[spec.kind, route.host, route.class_name, route.entry_points, route.parents].append(index)
    return list(groups.values())


def _marked(kube: Kube, kind: Kind, installation: str) -> Iterator[Obj]:
    try:
        yield from kube.list(kind, selector=ownership.selector(installation, COMPONENT), metadata_only=True)
    except RequestFailed as error:
        if not is_missing_kind(kube, kind, error):
            raise


def owned(context: Context) -> list[Owned[Spec]]:
    """One entry for each name, even if a killed run left it under two kinds: its removal covers all."""
    found: dict[object, Owned[Spec]] = {}
    for kind in ROUTE_KINDS:
        for obj in _marked(context.kube, kind, context.installation):
            ref, owner = kind.ref_of(obj), ownership.Owner.of(obj)
            if owner and owner.tenant:
                removal = Spec(ref.namespace, ref.name, owner, kind)
                found[ref.namespace, ref.name, owner] = Owned(owner.tenant, ref.namespace, ref.name, removal)
    return list(found.values())


INGRESSES = Capability(
    plural="ingresses",
    options=OPTIONS,
    required=("name", "namespace"),
    parse=parse,
    identity=lambda spec: f"Ingress {spec.namespace}/{spec.name}",
    converge=converge,
    returns=("namespace", "kind", "host", "endpoint", "addresses", "load_balancer"),
    owned=owned,
)
