"""The control-plane ingress capability."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from .._core.engine.capability import Capability, Owned
from .._core.engine.outcome import Outcome
from .._core.errors import BerthError, RequestFailed
from .._core.kube import ownership
from .._core.kube.client import Kube
from .._core.kube.kinds import Kind, Obj, dig
from .._core.kube.settle import Live, settle
from .._core.reasons import Reason
from .._core.task.context import Context
from . import cautions
from .kinds import INGRESS, ROUTE_KINDS
from .observe import Observed, has_default_class, is_missing_kind, observe
from .plan import plan
from .spec import COMPONENT, OPTIONS, Spec, parse
from .status import report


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
    if spec.route is None:
        outcome = settle(context, str(spec.ref), seen.live, partial(plan, spec), partial(report, spec))
        if unread := [kind.name for kind in ROUTE_KINDS if kind in seen.refused]:
            return outcome.warn(f"This account may not read {' or '.join(unread)}, so none was removed.")
        return outcome

    def result(live: Live) -> Outcome:
        return report(spec, live).warn(*_about_class(context, spec, live.get(spec.ref)))

    always = [*_about_kind(context, seen, spec), *cautions.about_port(spec, spec.route)]
    if_written = list(cautions.about_write(spec, seen.live))
    outcome = settle(context, str(spec.ref), seen.live, partial(plan, spec), result)
    return outcome.warn(*(if_written if outcome.changes else ()), *always)


def _about_kind(context: Context, seen: Observed, spec: Spec) -> Iterator[str]:
    """Only a write finds a kind missing, and check mode sends none."""
    if not context.check or spec.kind == INGRESS or spec.ref in seen.live or context.kube.serves(spec.kind):
        return
    msg = f"The cluster has no {spec.kind.name} yet. Install the proxy's definitions first."
    if context.mode.exact:
        raise BerthError(Reason.KIND_NOT_INSTALLED, msg)
    yield msg


def _about_class(context: Context, spec: Spec, obj: Obj | None) -> Iterator[str]:
    """An Ingress that is only predicted has yet to get the default class."""
    for warning in cautions.about_class(spec, obj, "ingress_class_name"):
        gets_default = False if dig(obj, "metadata", "uid") else context.shared(has_default_class)
        if gets_default is None:
            yield f"{warning} A default IngressClass would do; the role that setup installs may look for one."
        elif not gets_default:
            yield warning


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
