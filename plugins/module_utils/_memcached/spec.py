"""A memcached set as the planner sees it, whether it came from a task or from a control plane."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from enum import StrEnum
from typing import NamedTuple

from .._core.errors import BerthError
from .._core.kube import merge
from .._core.kube.kinds import SECRET, Obj, Ref
from .._core.kube.marks.ownership import Owner
from .._core.reasons import Reason
from .kinds import ACCESS, CERTIFICATE, MEMCACHED, NATIVE_KINDS, STATEFUL_SET


class SecretNames(NamedTuple):
    server: str | None = None
    client: str | None = None
    ca: str | None = None


class Ids(NamedTuple):
    """Whom the pods run as, under the options' names. None leaves the choice to Berth, or to the cluster."""

    run_as_user: int | None = None
    run_as_group: int | None = None
    fs_group: int | None = None


class Access(NamedTuple):
    """What a client must know of an instance. It is reported, and stored on the workload, under these names."""

    tls_port: int | None
    plain_port: int | None
    verify_mode: str
    server_secret: str | None
    client_secret: str | None
    ca_secret: str | None

    @property
    def annotations(self) -> dict[str, str]:
        return {ACCESS: merge.compact(self._asdict())}


@dataclass(frozen=True)
class Instance:
    name: str
    replicas: int
    cache_size: int
    max_connections: int
    verify_mode: str | None
    plain_port: bool | None
    image: str | None
    node_selector: Mapping[str, str]
    topology: str | None
    resources: Obj
    own: SecretNames
    """Secrets that the user keeps. With a server Secret, the set issues nothing for this instance."""
    ids: Ids = Ids()  # noqa: RUF009  # A tuple.
    tolerations: tuple[Obj, ...] = ()

    @property
    def verifies(self) -> bool:
        return self.verify_mode in ("Request", "Require")


@dataclass(frozen=True)
class Tls:
    issuer: Ref | None
    """None means the built-in CA."""
    duration: timedelta
    renew_before: timedelta | None
    ca_duration: timedelta
    ca_overlap: timedelta
    cluster_domain: str
    issuer_optional: bool = False
    """Whether the built-in CA stands in where the issuer was never set up."""
    with_common_name: bool | None = None
    """None leaves it to the issuer's type, and to what a Certificate has."""

    @property
    def has_external_issuer(self) -> bool:
        """Only cert-manager's own issuers can be looked at: Berth has no rights to the kinds of others."""
        return self.issuer is not None and self.issuer.kind.group != CERTIFICATE.group


class Leaf(NamedTuple):
    """A certificate that the set issues."""

    instance: str
    certificate: Ref
    secret: Ref
    usage: str
    dns_names: list[str]


def certificate_refs(namespace: str, instance: str, suffix: str) -> tuple[Ref, Ref]:
    """The Certificate and its Secret, under openstack-operator's names."""
    return CERTIFICATE.ref(namespace, f"{instance}-{suffix}"), SECRET.ref(namespace, f"cert-{instance}-{suffix}")


@dataclass(frozen=True)
class Spec:
    """With no instances, everything that the set owns is removed."""

    namespace: str
    name: str
    owner: Owner
    absent: StrEnum | None = Reason.ABSENT
    """Why the set should not exist, as a reason; None if it should."""
    adopt: bool = False
    backend: str = "auto"
    instances: tuple[Instance, ...] = ()
    tls: Tls | None = None
    invalid: Mapping[str, BerthError] = field(default_factory=dict)
    """Instances that could not be read. Their objects are left as they are."""
    controller: Obj | None = None
    """The owner reference to a control plane."""
    shared_bundle: Ref | None = None
    """Another operator's CA bundle, which is only ever read."""
    planned_rotation: str | None = None
    """The phase at which a saved plan leaves a change of CA. It goes no further, though pods have rolled since."""

    @property
    def title(self) -> str:
        return f"Memcached set {self.namespace}/{self.name}"

    @property
    def uses_operator(self) -> bool:
        return self.backend == "operator"

    @property
    def issuer(self) -> Ref | None:
        return self.tls.issuer if self.tls else None

    @property
    def authority(self) -> Ref:
        """The Secret of the built-in CA."""
        return SECRET.ref(self.namespace, f"{self.name}-memcached-ca")

    @property
    def bundle(self) -> Ref:
        """The Secret with the CAs that clients trust."""
        return SECRET.ref(self.namespace, f"{self.name}-memcached-trust")

    def workload(self, instance: Instance) -> Ref:
        kind = MEMCACHED if self.uses_operator else STATEFUL_SET
        return kind.ref(self.namespace, instance.name)

    def parts(self, instance: Instance) -> list[Ref]:
        """The objects that an instance is made of."""
        certificates = []
        for leaf in self.leaves(instance):
            certificates.append(leaf.secret)
            if self.issuer:
                certificates.append(leaf.certificate)
        if self.uses_operator:
            return [*certificates, self.workload(instance)]
        return [*(kind.ref(self.namespace, instance.name) for kind in NATIVE_KINDS), *certificates]

    def issues_for(self, instance: Instance) -> bool:
        return self.tls is not None and not instance.own.server

    def leaves(self, instance: Instance) -> list[Leaf]:
        """The server's certificate, then the clients' if the instance asks for one."""
        if self.tls is None or instance.own.server:
            return []
        name = instance.name
        domains = [f"{self.namespace}.svc", f"{self.namespace}.svc.{self.tls.cluster_domain}"]
        hosts = sorted(f"{prefix}{name}.{domain}" for prefix in ("*.", "") for domain in domains)
        leaves = [Leaf(name, *certificate_refs(self.namespace, name, "svc"), "server auth", hosts)]
        if instance.verifies:
            clients = [f"*.{domain}" for domain in domains]
            leaves.append(Leaf(name, *certificate_refs(self.namespace, name, "mtls"), "client auth", clients))
        return leaves
