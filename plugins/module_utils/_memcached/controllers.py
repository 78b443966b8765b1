"""Serve the memcached section of an OpenStackControlPlane, as openstack-operator does."""

from __future__ import annotations

from collections.abc import Sequence

from .._core import clock
from .._core.engine.controller import Controller
from .._core.engine.outcome import Outcome
from .._core.errors import BerthError, as_failure
from .._core.kube.kinds import SECRET, Kind, Obj, is_terminating, rule
from .._core.kube.settle import amend
from .._core.kube.writes import KubeWrite
from .._core.task.context import Context
from .control_plane.spec import spec_of
from .control_plane.status import condition_of, plan_status
from .definitions import WRITE
from .job import SetJob
from .kinds import CERTIFICATE, CONTROL_PLANE, ISSUER, MEMCACHED, VERSION, WHOLE_SET
from .observe import Snapshot, check_installed, observe
from .report import states_of
from .spec import Spec
from .workloads.health import Health


def serve(context: Context, kind: Kind, planes: Sequence[Obj]) -> list[Outcome]:
    """Read for all control planes at once, then serve them side by side."""
    alive = {index: plane for index, plane in enumerate(planes) if not is_terminating(plane)}
    specs: dict[int, Spec] = {}
    snapshots: dict[int, Snapshot] = {}
    errors: dict[int, BerthError] = {}
    try:
        versions = context.kube.find(map(VERSION.ref_of, alive.values()))
        for index, plane in alive.items():
            try:
                specs[index] = spec_of(plane, versions.get(VERSION.ref_of(plane)), context.installation)
            except Exception as error:
                errors[index] = as_failure(error)
        if specs:
            snapshots = dict(zip(specs, observe(context.kube, list(specs.values())), strict=True))
    except BerthError as error:
        errors = dict.fromkeys(alive, error)

    def work(index: int) -> Outcome:
        if index not in alive:
            return Outcome.absent()  # Its owner references take the set with it.
        if index in errors:
            return _refuse(context, planes[index], errors[index])
        return _serve_one(context, planes[index], specs[index], snapshots[index])

    return context.each(work, range(len(planes)))


def _serve_one(context: Context, plane: Obj, spec: Spec, snapshot: Snapshot) -> Outcome:
    try:
        check_installed(context.kube, snapshot.spec)
    except BerthError as error:
        return _refuse(context, plane, error)
    job = SetJob(context, spec, snapshot)
    job.run()
    outcome = job.result
    if outcome.traceback:
        return outcome  # After a bug it is not known how the instances are doing.
    states = states_of(job.draft)
    wanted = [*spec.invalid, *(instance.name for instance in spec.instances)]
    is_removed = spec.absent and not states
    condition = None if is_removed else condition_of(states, wanted)
    image = spec.instances[0].image if spec.instances else None
    return _write_status(context, plane, outcome, condition, image).warn(*job.warnings)


def _refuse(context: Context, plane: Obj, error: BerthError) -> Outcome:
    return _write_status(context, plane, Outcome.of(error), condition_of({WHOLE_SET: Health.of(error)}), None)


def _write_status(context: Context, plane: Obj, outcome: Outcome, condition: Obj | None, image: str | None) -> Outcome:
    """Report on the control plane, unless its spec has changed since it was served."""

    def plan(latest: Obj) -> list[KubeWrite]:
        if latest["metadata"].get("generation") != plane["metadata"].get("generation"):
            return []
        return plan_status(latest, outcome, condition, image, clock.now())

    _, written = amend(context, CONTROL_PLANE.ref_of(plane), plane, plan)
    return outcome.then(written)


CONTROLLERS: tuple[Controller, ...] = (
    Controller(
        versions=(CONTROL_PLANE,),
        serve=serve,
        rules=(
            rule(CONTROL_PLANE, "get"),
            rule(CONTROL_PLANE, "patch", subresource="status"),
            rule(CONTROL_PLANE, "update", subresource="finalizers"),
            *(rule(kind, *WRITE) for kind in (MEMCACHED, CERTIFICATE, SECRET)),
            *(rule(kind, "get", "list") for kind in (VERSION, ISSUER)),
        ),
        original="openstack-operator",
        leader_leases=("40ba705e.openstack.org",),
        retry_after=5.0,
        wakes_on=(MEMCACHED, VERSION, CERTIFICATE),
        opt_in=True,
        needs=("cryptography",),
    ),
)
