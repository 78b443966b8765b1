"""The ingress and gateway sections of Kamaji's TenantControlPlane, served by the planner of the direct module."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from functools import partial

from .._core.engine.controller import Controller
from .._core.engine.outcome import Outcome
from .._core.errors import BerthError, RequestFailed
from .._core.kube.kinds import Kind, Obj, Ref, dig, rule
from .._core.kube.settle import Live, settle
from .._core.task.context import Context
from . import warnings
from .control_plane.plan import plan_control_plane
from .control_plane.spec import CLASS_FIELD, SECTIONS, spec_of
from .kinds import GATEWAY, INGRESS, TENANT_CONTROL_PLANE, TLS_ROUTE
from .observe import Forecast, Snapshot
from .report import report


def serve(context: Context, kind: Kind, planes: Sequence[Obj]) -> list[Outcome]:
    """Read all the routes at once, then serve the control planes side by side."""
    snapshot = _observe(context, kind, planes)
    return context.each(partial(_serve_one, context, kind, snapshot), planes)


def _observe(context: Context, kind: Kind, planes: Sequence[Obj]) -> Snapshot:
    """A role from before Berth served gateways may not read them. That fails only the control planes that use one."""
    live = context.kube.find(map(INGRESS.ref_of, planes))
    gateways = {ref for plane in planes for ref in _gateways(kind.ref_of(plane), plane, context.installation)}
    try:
        live |= context.kube.find([*map(TLS_ROUTE.ref_of, planes), *gateways])
    except RequestFailed as error:
        if error.status != 403:
            raise
        return Snapshot(live, {TLS_ROUTE: error}, {})
    return Snapshot(live, {}, {})


def _gateways(ref: Ref, plane: Obj, installation: str) -> list[Ref]:
    if SECTIONS[TLS_ROUTE].spec_in(plane) is None:
        return []
    try:
        spec = spec_of(ref, plane, installation)
    except BerthError:  # The planner reports it.
        return []
    parents = spec.route.parents if spec and spec.route else ()
    return [parent.gateway for parent in parents if parent.gateway.kind == GATEWAY]


def _serve_one(context: Context, kind: Kind, snapshot: Snapshot, plane: Obj) -> Outcome:
    for route_kind, section in SECTIONS.items():
        if section.spec_in(plane) is not None or section.status_in(plane) is not None:
            snapshot.check_readable(route_kind)
    ref = kind.ref_of(plane)
    before: Live = ChainMap({ref: plane}, snapshot.live)  # type: ignore[arg-type]  # Nothing writes to it.

    def report_with_warnings(live: Live) -> Outcome:
        spec = spec_of(ref, live.get(ref), context.installation)
        if spec is None or spec.route is None:
            return Outcome.absent()
        outcome = report(spec, live)
        route = live.get(spec.ref)
        if route == before.get(spec.ref):
            return outcome  # A pass with nothing to do stays small, however many resources there are.
        outcome = outcome.warn(*warnings.about_write(spec, before))
        if not dig(route, "metadata", "uid"):
            return outcome  # One that is only predicted has yet to get the default class.
        return outcome.warn(*warnings.about_class(spec, route, CLASS_FIELD, Forecast()))

    plan = partial(plan_control_plane, ref, context.installation)
    return settle(context, str(ref), before, plan, report_with_warnings)


CONTROLLERS: tuple[Controller, ...] = (
    Controller(
        versions=(TENANT_CONTROL_PLANE,),
        serve=serve,
        rules=(
            rule(TENANT_CONTROL_PLANE, "get"),
            rule(TENANT_CONTROL_PLANE, "patch", subresource="status"),
            # Clusters that enforce owner references, such as OpenShift, want this for blockOwnerDeletion.
            rule(TENANT_CONTROL_PLANE, "update", subresource="finalizers"),
            *(rule(kind, "get", "list", "create", "patch", "delete") for kind in SECTIONS),
            rule(GATEWAY, "get", "list"),
        ),
        original="Kamaji",
        leader_leases=("kamaji.clastix.io",),
        retry_after=10,
        wakes_on=tuple(SECTIONS),
        opt_in=True,
        independent=True,
    ),
)
