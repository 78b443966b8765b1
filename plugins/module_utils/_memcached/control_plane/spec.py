"""From the memcached section of an OpenStackControlPlane to a set's spec. Pure."""

from __future__ import annotations

from dataclasses import replace

from ..._core.errors import BerthError, InvalidInput, Waiting
from ..._core.kube.kinds import SECRET, Obj, dig, is_true
from ..._core.kube.marks.ownership import Owner, reference_to
from ..._core.task.options import validate
from .. import shapes
from ..kinds import COMPONENT, CONTROL_PLANE, IMAGE_KEY, VERSION
from ..options import TLS_OPTIONS, parse_instance, parse_tls
from ..reasons import MemcachedReason
from ..spec import Instance, Spec, Tls


def spec_of(plane: Obj, version: Obj | None, installation: str) -> Spec:
    """``version`` is the OpenStackVersion of the same name. A template that cannot be read fails alone."""
    version_ref = VERSION.ref_of(plane)
    shapes.check(version_ref, version)
    shapes.check(CONTROL_PLANE.ref_of(plane), plane)
    namespace, name = plane["metadata"]["namespace"], plane["metadata"]["name"]
    spec = Spec(
        namespace,
        name,
        Owner(installation, COMPONENT, f"{CONTROL_PLANE.name}/{name}"),
        absent=MemcachedReason.DISABLED,
        backend="operator",
        controller=reference_to(CONTROL_PLANE, plane),
    )
    section = dig(plane, "spec", "memcached")
    if section is None or not section.get("enabled", True):
        return spec
    image = _image(version)
    if not image:
        raise Waiting(MemcachedReason.VERSION_PENDING, f"{version_ref} has not yet given a memcached image.")
    tls = _tls(plane)
    instances, invalid = [], {}
    for key, template in sorted((section.get("templates") or {}).items()):
        try:
            shapes.check_template(key, template or {})
            instances.append(_instance(plane, key, template or {}, image, set_has_tls=tls is not None))
        except BerthError as error:
            invalid[key] = error
    bundle = SECRET.ref(namespace, "combined-ca-bundle")
    return replace(spec, absent=None, instances=tuple(instances), tls=tls, invalid=invalid, shared_bundle=bundle)


def _image(version: Obj | None) -> str | None:
    if not is_true(version, "Initialized"):
        return None
    custom: str | None = dig(version, "spec", "customContainerImages", IMAGE_KEY)
    return custom or dig(version, "status", "containerImages", IMAGE_KEY)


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
    tls = parse_tls(validate(TLS_OPTIONS, given), plane["metadata"]["namespace"])
    return replace(tls, issuer_optional=not custom)


def _instance(plane: Obj, name: str, template: Obj, image: str, *, set_has_tls: bool) -> Instance:
    topology = template.get("topologyRef") or plane["spec"].get("topologyRef") or {}
    if topology.get("namespace") not in (None, "", plane["metadata"]["namespace"]):
        raise InvalidInput(f"topologyRef names namespace {topology['namespace']}; use the control plane's own.")
    resources = dict(template.get("resources") or {})
    claims = {"claims": resources.pop("claims")} if "claims" in resources else {}
    options = {
        "replicas": template.get("replicas"),
        "cache_size": template.get("cacheSize", 9932),
        "max_connections": template.get("maxConn", 8192),
        "verify_mode": dig(template, "tls", "mtls", "sslVerifyMode"),
        "node_selector": template.get("nodeSelector"),
        "resources": resources,
    }
    if not set_has_tls:
        options["server_secret"] = dig(template, "tls", "secretName")
        options["client_secret"] = dig(template, "tls", "mtls", "authCertSecret", "secretName")
        options["ca_secret"] = dig(template, "tls", "caBundleSecretName")
    inherited = {"image": image, "node_selector": plane["spec"].get("nodeSelector"), "topology": topology.get("name")}
    instance = parse_instance(name, options, inherited, set_has_tls=set_has_tls)
    return replace(instance, resources=instance.resources | claims)
