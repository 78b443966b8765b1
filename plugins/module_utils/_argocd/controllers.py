"""Serve Arlon's ClusterRegistrations. Unlike in Arlon, no state is final."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from .._core.engine.controller import Controller
from .._core.engine.outcome import Outcome, Status
from .._core.errors import BerthError
from .._core.kube import names, writes
from .._core.kube.kinds import Kind, Obj, Ref, dig, is_terminating, rule
from .._core.kube.marks.ownership import Owner
from .._core.kube.settle import amend
from .._core.reasons import Reason
from .._core.task.context import Context
from .._core.task.options import as_text
from .api import CLUSTERS
from .definitions import ARLON_LEASE, REGISTRATION, RULES
from .spec import COMPONENT, SecretKey, Source, Spec, cluster_name, secret_key

FINALIZER = "clusterregistration.core.arlon.io"
FORCE = "berth.infra/force"
_PASSING = (Reason.UNREACHABLE, Reason.SERVER_ERROR, Reason.THROTTLED, Reason.CONFLICT)


def spec_of(context: Context, obj: Obj) -> Spec:
    """A resource that is being deleted needs no valid spec: its entry is found by its mark."""
    ref, present = REGISTRATION.ref_of(obj), not is_terminating(obj)

    def field(name: str, check: Callable[[str, str], str], default: str = "") -> str:
        return check(as_text(dig(obj, "spec", name) or default, f"spec.{name}"), f"spec.{name}")

    namespace = context.params.get("argocd_namespace")
    spec = Spec(
        name=ref.name,
        owner=Owner(context.installation, COMPONENT, str(ref)),
        argocd_namespace=namespace and names.dns_label(namespace, "argocd_namespace"),
        present=present,
        namespace=ref.namespace,
        force=dig(obj, "metadata", "annotations", FORCE) == "true",
        inherit=True,
    )
    try:
        name, key = field("kubeconfigSecretName", names.dns_name), field("kubeconfigSecretKeyName", secret_key)
        source = Source(secret=SecretKey(ref.namespace, name, key))
        return replace(spec, name=field("clusterName", cluster_name, ref.name), source=source)
    except BerthError:
        if present:
            raise
        return spec


def status_of(outcome: Outcome) -> Obj:
    if outcome.status == Status.READY:
        return {"state": "complete", "message": f"Registered with Argo CD as {outcome.values['server']}."}
    passing = outcome.status == Status.WAITING or outcome.reason in _PASSING
    return {"state": "retrying" if passing else "error", "message": f"{outcome.reason}: {outcome.msg}"}


@dataclass
class _Resource:
    """One resource on its way through a pass. ``obj`` is None once it is gone."""

    context: Context
    ref: Ref
    obj: Obj | None
    outcome: Outcome
    spec: Spec | None = None

    def _write(self, plan: Callable[[Obj], list[writes.KubeWrite]]) -> bool:
        """Write to the resource unless it is gone. A failure becomes the outcome, and gives False."""
        self.obj, written = amend(self.context, self.ref, self.obj, lambda obj: plan(obj) if obj else [])
        self.outcome = self.outcome.then(written)
        return written.status == Status.READY

    def begin(self) -> None:
        """Set ``spec`` if there is work. The finalizer comes first, so that no entry outlives its resource."""

        def add_finalizer(obj: Obj) -> list[writes.KubeWrite]:
            spec_of(self.context, obj)  # An invalid resource gets no finalizer.
            return [] if is_terminating(obj) else writes.set_finalizer(self.ref, obj, FINALIZER, present=True)

        if self._write(add_finalizer) and self.obj and FINALIZER in self.obj["metadata"].get("finalizers", ()):
            self.spec = spec_of(self.context, self.obj)

    def finish(self) -> Outcome:
        try:
            self._undo_if_deleted()
        except Exception as error:
            return Outcome.of(error).after(self.outcome.changes)
        if self.outcome.status == Status.ABSENT:
            self._write(lambda obj: writes.set_finalizer(self.ref, obj, FINALIZER, present=False))
        else:
            status = status_of(self.outcome)
            status["message"] = self.context.secrets.scrub(status["message"])
            self._write(lambda obj: writes.set_status(self.ref, obj, status))
        return self.outcome

    def _undo_if_deleted(self) -> None:
        """Another pass may have let the resource go while this one was registering it."""
        if self.context.check or not (self.spec and self.spec.present and self.outcome.changes):
            return
        now = self.context.kube.get(self.ref)
        self.obj = now if dig(now, "metadata", "uid") == dig(self.obj, "metadata", "uid") else None
        if now is None or is_terminating(now):
            (removed,) = CLUSTERS.serve(self.context, [replace(self.spec, present=False)])
            self.outcome = removed.after(self.outcome.changes)


def serve(context: Context, kind: Kind, objects: Sequence[Obj]) -> list[Outcome]:
    resources = [_Resource(context, kind.ref_of(obj), obj, Outcome.absent()) for obj in objects]
    context.map(_Resource.begin, resources)
    active = [(resource, resource.spec) for resource in resources if resource.spec]
    for (resource, _), outcome in zip(active, CLUSTERS.serve(context, [spec for _, spec in active]), strict=True):
        resource.outcome = outcome.after(resource.outcome.changes)
    return context.each(_Resource.finish, resources)


CONTROLLERS: tuple[Controller, ...] = (
    Controller(
        versions=(REGISTRATION,),
        serve=serve,
        rules=(*RULES, rule(REGISTRATION, "get", "patch"), rule(REGISTRATION, "patch", subresource="status")),
        original="Arlon",
        leader_leases=(ARLON_LEASE,),
        retry_after=10.0,
        independent=True,
    ),
)
