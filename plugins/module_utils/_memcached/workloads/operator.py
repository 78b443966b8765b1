"""The operator backend: a Memcached resource for each instance, which infra-operator turns into pods."""

from __future__ import annotations

from ..._core.errors import InvalidInput
from ..._core.kube.kinds import Obj, dig
from ..draft import Draft, replacing
from ..kinds import PLAIN_PORT
from ..spec import Access, Instance
from .units import resources_as_stored

IMAGE = "quay.io/podified-antelope-centos9/openstack-memcached:current-podified"


def admit(draft: Draft, instance: Instance) -> None:
    """Refuse what infra-operator cannot do, or would wait on for ever."""
    field, own = f"instances.{instance.name}", instance.own
    if instance.plain_port is False:
        raise InvalidInput(f"{field}.plain_port is false, but infra-operator always opens it. Use backend: native.")
    if own.server and not (own.ca or draft.spec.shared_bundle in draft.live):
        raise InvalidInput(f"{field} needs a ca_secret beside its server_secret with the operator backend.")
    if own.server and instance.verifies and not own.client:
        raise InvalidInput(f"{field} needs a client_secret for its verify_mode with the operator backend.")
    if instance.tolerations or any(each is not None for each in instance.ids):
        raise InvalidInput(f"{field} has ids or tolerations, which a Memcached cannot have. Use backend: native.")
    has_tls = own.server or draft.spec.tls
    expects_plain_port = instance.plain_port or draft.spec.controller
    if has_tls and not expects_plain_port:
        draft.warnings.append(
            f"infra-operator keeps the plain port {PLAIN_PORT} open beside TLS, whatever the verify mode. "
            "Use backend: native to close it, or set plain_port: true to accept it."
        )


def _present(**fields: object) -> Obj:
    return {key: value for key, value in fields.items() if value}


def ensure(draft: Draft, instance: Instance, access: Access) -> None:
    """List the write of the instance's Memcached, whose whole spec is Berth's."""
    ref = draft.spec.workload(instance)
    mtls = _present(sslVerifyMode=instance.verify_mode, authCertSecret=_present(secretName=access.client_secret))
    spec = _present(
        replicas=instance.replicas,
        containerImage=instance.image or IMAGE,
        cacheSize=instance.cache_size,
        maxConn=instance.max_connections,
        nodeSelector=dict(instance.node_selector),
        resources=instance.resources,
        topologyRef=_present(name=instance.topology),
        tls=_present(secretName=access.server_secret, caBundleSecretName=access.ca_secret, mtls=mtls),
    )
    draft.ensure(ref, {"metadata": {"annotations": access.annotations}, "spec": spec}, instance.name, _fit)


def _fit(wanted: Obj, stored: Obj | None) -> Obj:
    resources = resources_as_stored(wanted["spec"].get("resources", {}), dig(stored, "spec", "resources"))
    return wanted | {"spec": replacing(dig(stored, "spec"), wanted["spec"] | _present(resources=resources))}
