"""The ingress section of Kamaji's TenantControlPlane, served by the planner of the direct module."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._core.engine.controller import Controller
from .._core.engine.outcome import Outcome
from .._core.kube.kinds import Kind, Obj, dig, rule
from .._core.kube.settle import Live, settle
from .._core.task.context import Context
from . import warnings
from .control_plane.plan import plan_control_plane
from .control_plane.spec import CLASS_FIELD, spec_of
from .kinds import INGRESS, TENANT_CONTROL_PLANE
from .observe import Forecast
from .report import report


def serve(context: Context, kind: Kind, planes: Sequence[Obj]) -> list[Outcome]:
    """Read all the Ingresses at once, then serve the control planes side by side."""
    ingresses = context.kube.find(map(INGRESS.ref_of, planes))
    return context.each(partial(_serve_one, context, kind, ingresses), planes)


def _serve_one(context: Context, kind: Kind, ingresses: Live, plane: Obj) -> Outcome:
    ref, ingress_ref = kind.ref_of(plane), INGRESS.ref_of(plane)
    before = {ref: plane, ingress_ref: ingresses.get(ingress_ref)}

    def report_with_warnings(live: Live) -> Outcome:
        spec = spec_of(ref, live.get(ref), context.installation)
        if spec is None or spec.route is None:
            return Outcome.absent()
        outcome = report(spec, live)
        ingress = live.get(ingress_ref)
        if ingress == before[ingress_ref]:
            return outcome  # A pass with nothing to do stays small, however many resources there are.
        outcome = outcome.warn(*warnings.about_write(spec, ingresses))
        if not dig(ingress, "metadata", "uid"):
            return outcome  # One that is only predicted has yet to get the default class.
        return outcome.warn(*warnings.about_class(spec, ingress, CLASS_FIELD, Forecast()))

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
            rule(INGRESS, "get", "list", "create", "patch", "delete"),
        ),
        original="Kamaji",
        leader_leases=("kamaji.clastix.io",),
        retry_after=10,
        wakes_on=(INGRESS,),
        opt_in=True,
        independent=True,
    ),
)
