"""Serve the memcached section of an OpenStackControlPlane, as openstack-operator does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from .._core import clock
from .._core.engine.controller import Controller
from .._core.engine.outcome import Outcome, Status
from .._core.errors import BerthError, InvalidInput, Waiting, as_failure
from .._core.kube import writes
from .._core.kube.kinds import SECRET, Kind, Obj, Ref, dig, is_terminating, rule
from .._core.kube.ownership import Owner, reference_to
from .._core.kube.settle import amend
from .._core.task.context import Context
from .._core.task.options import validate
from . import shapes
from .apply import Applied, apply, check_installed
from .definitions import WRITE
from .kinds import CERTIFICATE, COMPONENT, CONTROL_PLANE, ISSUER, MEMCACHED, VERSION
from .observe import View, observe
from .options import TLS_OPTIONS, parse_instance, parse_tls
from .reasons import MemcachedReason
from .report import report, states_of, troubled
from .spec import Instance, Spec, Tls
from .workloads.health import Health

CONDITION = "OpenStackControlPlaneMemcachedReady"
_IMAGE = "infraMemcachedImage"
_SUBJECT = "OpenStackControlPlane Memcached"


def _image(ref: Ref, version: Obj | None) -> str | None:
    shapes.check(ref, version)
    conditions = dig(version, "status", "conditions") or ()
    if not any(c["type"] == "Initialized" and c["status"] == "True" for c in conditions):
        return None
    image: str | None = dig(version, "spec", "customContainerImages", _IMAGE)
    return image or dig(version, "status", "containerImages", _IMAGE)


def _tls(plane: Obj) -> Tls | None:
    level = dig(plane, "spec", "tls", "podLevel") or {}
    if not level.get("enabled", True):
        return None
    custom = dig(level, "internal", "ca", "customIssuer")
    given = {
        "issuer": custom or "rootca-internal",
        "duration": dig(level, "internal", "cert", "duration") or "43800h",
        "renew_before": dig(level, "internal", "cert", "renewBefore"),
        "ca_duration": dig(level, "internal", "ca", "duration"),
    }
    return replace(parse_tls(validate(TLS_OPTIONS, given), plane["metadata"]["namespace"]), issuer_optional=not custom)


def _instance(plane: Obj, name: str, template: Obj, image: str, *, set_has_tls: bool) -> Instance:
    topology = template.get("topologyRef") or plane["spec"].get("topologyRef") or {}
    if topology.get("namespace") not in (None, "", plane["metadata"]["namespace"]):
        raise InvalidInput(f"topologyRef names namespace {topology['namespace']}; use the control plane's own.")
    resources = dict(template.get("resources") or {})
    claims = {"claims": resources.pop("claims")} if "claims" in resources else {}
    own = {
        "server_secret": dig(template, "tls", "secretName"),
        "client_secret": dig(template, "tls", "mtls", "authCertSecret", "secretName"),
        "ca_secret": dig(template, "tls", "caBundleSecretName"),
    }
    options = {
        "replicas": template.get("replicas"),
        "cache_size": template.get("cacheSize", 9932),
        "max_connections": template.get("maxConn", 8192),
        "verify_mode": dig(template, "tls", "mtls", "sslVerifyMode"),
        "node_selector": template.get("nodeSelector"),
        "resources": resources,
    } | ({} if set_has_tls else own)
    inherited = {"image": image, "node_selector": plane["spec"].get("nodeSelector"), "topology": topology.get("name")}
    instance = parse_instance(name, options, inherited, set_has_tls=set_has_tls)
    return replace(instance, resources=instance.resources | claims)


def spec_of(plane: Obj, image: str | None, installation: str) -> Spec:
    shapes.check(CONTROL_PLANE.ref_of(plane), plane)
    namespace, name = plane["metadata"]["namespace"], plane["metadata"]["name"]
    owner = Owner(installation, COMPONENT, f"{CONTROL_PLANE.name}/{name}")
    spec = Spec(
        namespace,
        name,
        owner,
        MemcachedReason.DISABLED,
        backend="operator",
        controller=reference_to(CONTROL_PLANE, plane),
    )
    section = dig(plane, "spec", "memcached")
    if section is None or not section.get("enabled", True):
        return spec
    if not image:
        raise Waiting(
            MemcachedReason.VERSION_PENDING, f"{VERSION.ref(namespace, name)} has not yet given a memcached image."
        )
    tls, instances, invalid = _tls(plane), [], {}
    for key, template in sorted((section.get("templates") or {}).items()):
        try:
            shapes.check_template(key, template or {})
            instances.append(_instance(plane, key, template or {}, image, set_has_tls=tls is not None))
        except BerthError as error:
            invalid[key] = error
    bundle = SECRET.ref(namespace, "combined-ca-bundle")
    return replace(spec, absent=None, instances=tuple(instances), tls=tls, invalid=invalid, shared_bundle=bundle)


def condition_of(states: Mapping[str, Health], wanted: Sequence[str] = ()) -> Obj:
    """The set's condition, in the original's words, misspelling included."""
    unready = troubled(states)
    if failures := [(name, state) for name, state in unready if state.status == Status.FAILED]:
        said = ",".join(f"{n}{'' if n in wanted else '(deleted)'}({s.msg})" if n else s.msg for n, s in failures)
        message = f"{_SUBJECT} error occured {said}"
        return {"status": "False", "reason": "Error", "severity": "Warning", "message": message}
    if worst := next((state.condition for _, state in unready if state.condition), None):
        taken = {key: worst[key] for key in ("status", "reason", "severity") if worst.get(key)}
        return taken | {"message": f"Memcached: {worst.get('message', '')}"}
    if unready:
        return {"status": "False", "reason": "Requested", "severity": "Info", "message": f"{_SUBJECT} in progress"}
    return {"status": "True", "reason": "Ready", "message": f"{_SUBJECT} completed"}


def _conditions(stored: list[Obj], condition: Obj | None, now: datetime) -> list[Obj]:
    """Ready first and the rest by type. The time moves when any other field does."""
    others = [other for other in stored if other["type"] != CONDITION]
    if condition is None:
        return others
    ours = {"type": CONDITION} | condition
    if any(ours | {"lastTransitionTime": old.get("lastTransitionTime")} == old for old in stored):
        return stored
    ours["lastTransitionTime"] = clock.stamp(now)
    return sorted([*others, ours], key=lambda each: (each["type"] != "Ready", each["type"]))


def _record(context: Context, plane: Obj, outcome: Outcome, condition: Obj | None, image: str | None) -> Outcome:
    """Write our two status fields. The image is reported only once every instance runs it."""
    ref = CONTROL_PLANE.ref_of(plane)

    def plan(now: Obj) -> list[writes.KubeWrite]:
        if now["metadata"].get("generation") != plane["metadata"].get("generation"):
            return []
        shapes.check_status(ref, now)
        stored = dig(now, "status", "conditions") or []
        conditions = _conditions(stored, condition, clock.now())
        fields: Obj = {} if conditions == stored else {"conditions": conditions}
        if outcome.status in (Status.READY, Status.ABSENT) and image != dig(now, "status", "containerImages", _IMAGE):
            fields["containerImages"] = {_IMAGE: image}
        return writes.set_status(ref, now, fields)

    _, written = amend(context, ref, plane, plan)
    return outcome.then(written)


def _refuse(context: Context, plane: Obj, error: BerthError) -> Outcome:
    return _record(context, plane, Outcome.of(error), condition_of({"": Health.of(error)}), None)


def _serve_one(context: Context, plane: Obj, spec: Spec, view: View) -> Outcome:
    def finish(applied: Applied) -> Outcome:
        outcome, states = report(applied, check=context.check), states_of(applied)
        wanted = [*spec.invalid, *(instance.name for instance in spec.instances)]
        condition = None if spec.absent and not states else condition_of(states, wanted)
        return _record(context, plane, outcome, condition, next((each.image for each in spec.instances), None))

    try:
        check_installed(context.kube, view.spec)
    except BerthError as error:
        return _refuse(context, plane, error)
    return apply(context.kube, spec, view, finish)


def serve(context: Context, kind: Kind, planes: Sequence[Obj]) -> list[Outcome]:
    """A terminating control plane needs nothing: its owner references take the set with it."""
    specs: dict[int, Spec] = {}
    errors: dict[int, BerthError] = {}
    alive = {index: plane for index, plane in enumerate(planes) if not is_terminating(plane)}
    try:
        versions = context.kube.find(map(VERSION.ref_of, alive.values()))
        for index, plane in alive.items():
            version = VERSION.ref_of(plane)
            try:
                specs[index] = spec_of(plane, _image(version, versions.get(version)), context.installation)
            except Exception as error:
                errors[index] = as_failure(error)
        views = dict(zip(specs, observe(context.kube, list(specs.values())), strict=True)) if specs else {}
    except BerthError as error:
        errors = dict.fromkeys(alive, error)

    def work(index: int) -> Outcome:
        if index in errors:
            return _refuse(context, planes[index], errors[index])
        return _serve_one(context, planes[index], specs[index], views[index]) if index in alive else Outcome.absent()

    return context.each(work, range(len(planes)))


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
