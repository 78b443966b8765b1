"""The control-plane ingress capability, and the smallest example of one.

``options.py`` parses an item into a ``Spec``, ``observe.py`` reads a snapshot for the whole batch, ``plan.py`` lists
an item's writes, and ``report.py`` and ``warnings.py`` say how it went. Only ``observe.py`` reads from the server,
and only the core's ``settle`` writes to it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from .._core.engine.capability import Capability, Owned
from .._core.engine.outcome import Outcome
from .._core.kube.marks import served_by
from .._core.kube.marks.ownership import Owner
from .._core.kube.settle import Live, settle
from .._core.task.context import Context
from . import warnings
from .observe import Snapshot, forecast_for, marked_routes, observe
from .options import OPTIONS, parse
from .plan import plan
from .report import RETURNS, report
from .spec import Route, Spec


def converge(context: Context, specs: Sequence[Spec]) -> list[Outcome]:
    """Read for all items at once, then serve them side by side."""
    snapshot = observe(context.kube, specs)
    outcomes = context.each(partial(_converge_one, context, snapshot), specs)
    for indexes in _by_entrance(specs):
        if len(indexes) > 1:
            first, second = indexes[:2]
            outcomes[second] = outcomes[second].warn(warnings.about_twins(specs[first], specs[second]))
    return outcomes


def _converge_one(context: Context, snapshot: Snapshot, spec: Spec) -> Outcome:
    snapshot.check_readable(spec.kind)
    if spec.route is None:
        return _remove(context, snapshot, spec)
    return _ensure(context, snapshot, snapshot.with_owner_uid(spec), spec.route)


def _remove(context: Context, snapshot: Snapshot, spec: Spec) -> Outcome:
    outcome = settle(context, str(spec.ref), snapshot.live, partial(plan, spec), partial(report, spec))
    return outcome.warn(*warnings.about_unread(snapshot.unreadable))


def _ensure(context: Context, snapshot: Snapshot, spec: Spec, route: Route) -> Outcome:
    forecast = forecast_for(context, snapshot, spec, route)
    side_effects = list(warnings.about_write(spec, snapshot.live))

    def report_with_class(live: Live) -> Outcome:
        return report(spec, live).warn(*warnings.about_class(spec, live.get(spec.ref), "ingress_class_name", forecast))

    outcome = settle(context, str(spec.ref), snapshot.live, partial(plan, spec), report_with_class)
    if outcome.changes:
        outcome = outcome.warn(*side_effects)
    return outcome.warn(*forecast.warnings, *warnings.about_port(spec, route))


def _by_entrance(specs: Sequence[Spec]) -> list[list[int]]:
    """The items' indexes, grouped by host name and by the way in."""
    groups: dict[object, list[int]] = defaultdict(list)
    for index, spec in enumerate(specs):
        if route := spec.route:
            groups[spec.kind, route.host, route.class_name, route.entry_points, route.parents].append(index)
    return list(groups.values())


def owned(context: Context) -> list[Owned[Spec]]:
    """Every tenant's routes. A name that a killed run left under two kinds counts once: its removal covers both."""
    found: dict[object, Owned[Spec]] = {}
    for ref, obj in marked_routes(context.kube, context.installation):
        owner = Owner.of(obj)
        if owner and owner.tenant:
            removal = Spec(ref.namespace, ref.name, owner, ref.kind)
            owned = Owned(owner.tenant, ref.namespace, ref.name, removal, is_roles=served_by.is_roles(obj))
            found[ref.namespace, ref.name, owner] = owned
    return list(found.values())


INGRESSES = Capability(
    plural="ingresses",
    options=OPTIONS,
    required=("name", "namespace"),
    parse=parse,
    identity=lambda spec: f"Ingress {spec.namespace}/{spec.name}",
    converge=converge,
    returns=RETURNS,
    owned=owned,
)
