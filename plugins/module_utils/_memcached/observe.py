"""Read what many sets have in the cluster, with one list for each kind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from .._core.errors import BerthError
from .._core.kube.client import Kube
from .._core.kube.kinds import SECRET, Kind, Obj, Ref, dig, is_terminating
from .._core.kube.marks import ownership
from .._core.kube.marks.ownership import Owner, controller_of
from .._core.reasons import Reason
from .kinds import (
    CERTIFICATE,
    COMPONENT,
    CONSTRAINTS,
    INSTANCE,
    MEMCACHED,
    NATIVE_KINDS,
    STATEFUL_SET,
    TOPOLOGY,
    WHOLE_SET,
)
from .spec import Spec, certificate_refs
from .workloads.stored_access import stored_access


@dataclass(frozen=True)
class Snapshot:
    """One set's part of the cluster."""

    spec: Spec
    """With the backend, the issuer and the tenant decided."""
    live: Mapping[Ref, Obj]
    owned: Mapping[Ref, str]
    """What the set owns, each with its instance's name; ``WHOLE_SET`` for what the instances share."""
    assigns_ids: bool = False
    """Whether the cluster gives pods their user and group, as OpenShift does."""

    @property
    def workloads(self) -> list[Ref]:
        """The StatefulSets or Memcacheds that the set has, unless they are being deleted."""
        kind = MEMCACHED if self.spec.uses_operator else STATEFUL_SET
        return sorted(ref for ref in self.owned if ref.kind == kind and not is_terminating(self.live[ref]))


def observe(kube: Kube, specs: Sequence[Spec]) -> list[Snapshot]:
    """A snapshot for each spec. The Secrets that a set has made come from one list, so its CA and they agree."""
    selector = ownership.selector(specs[0].owner.installation, COMPONENT)
    namespaces = {spec.namespace for spec in specs}
    kinds = kinds_in(kube, native=not all(spec.controller for spec in specs))
    # Any Memcached may be in a set's way, and those that openstack-operator made have no marks.
    found = kube.list_kinds_in({kind: None if kind == MEMCACHED else selector for kind in kinds}, namespaces)

    groups = _by_set(found)
    sets = []
    for given in specs:
        members = groups[given.namespace, given.owner.item] | groups[given.namespace, dig(given.controller, "uid")]
        spec = _decided(given, members, has_operator=MEMCACHED in kinds)
        sets.append((spec, members, list(_needed(spec, members))))

    unseen = {ref for _, _, needed in sets for ref in needed} - found.keys()
    may_exist = [ref for ref in unseen if ref.kind != MEMCACHED and (ref.kind in kinds or kube.serves(ref.kind))]
    found |= kube.find(may_exist, likely=selector)

    has_native_pods = any(spec.instances and not spec.uses_operator for spec, _, _ in sets)
    assigns_ids = has_native_pods and kube.serves(CONSTRAINTS)
    snapshots = []
    for spec, members, needed in sets:
        others = {ref: found[ref] for ref in needed if ref in found}
        snapshots.append(replace(_snapshot(spec, members | others), assigns_ids=assigns_ids))
    return snapshots


def observe_stored(kube: Kube, specs: Sequence[Spec]) -> list[Snapshot]:
    """A snapshot of what each set has, whatever its spec lists, with the Secrets that its workloads name."""
    bare = [Spec(spec.namespace, spec.name, spec.owner) for spec in specs]
    snapshots = observe(kube, bare)
    named = [[ref for ref in _named_secrets(snapshot) if ref not in snapshot.live] for snapshot in snapshots]
    found = kube.find({ref for refs in named for ref in refs})
    completed = []
    for given, snapshot, refs in zip(specs, snapshots, named, strict=True):
        live = {**snapshot.live, **{ref: found[ref] for ref in refs if ref in found}}
        completed.append(Snapshot(replace(snapshot.spec, tls=given.tls), live, snapshot.owned))
    return completed


def _named_secrets(snapshot: Snapshot) -> Iterator[Ref]:
    for ref in snapshot.workloads:
        with suppress(BerthError):  # The planner reports it.
            access = stored_access(ref, snapshot.live[ref])
            names = (access.server_secret, access.client_secret, access.ca_secret)
            yield from (SECRET.ref(ref.namespace, name) for name in names if name)


def kinds_in(kube: Kube, *, native: bool = True) -> list[Kind]:
    """The kinds that a set can own in this cluster."""
    installed = [kind for kind in (MEMCACHED, CERTIFICATE) if kube.serves(kind)]
    return [SECRET, *NATIVE_KINDS, *installed] if native else [SECRET, *installed]


def check_installed(kube: Kube, spec: Spec) -> None:
    """Raise if the cluster lacks an operator that the set relies on."""
    if spec.instances and spec.uses_operator and not kube.serves(MEMCACHED):
        msg = "The cluster has no Memcached kind. Install infra-operator, or go native."
        raise BerthError(Reason.KIND_NOT_INSTALLED, msg)
    if spec.issuer and not kube.serves(CERTIFICATE):
        raise BerthError(Reason.KIND_NOT_INSTALLED, "The cluster has no cert-manager. Install it, or name no issuer.")


def _by_set(objects: Mapping[Ref, Obj]) -> dict[tuple[str, str], dict[Ref, Obj]]:
    """Group by namespace and the marked set's name. A Memcached also goes under the uid of each of its owners."""
    groups: dict[tuple[str, str], dict[Ref, Obj]] = defaultdict(dict)
    for ref, obj in objects.items():
        if marked := Owner.of(obj):
            groups[ref.namespace, marked.item][ref] = obj
        if ref.kind == MEMCACHED:
            for uid in _owner_uids(obj):
                groups[ref.namespace, uid][ref] = obj
    return groups


def _owner_uids(obj: Obj) -> list[str]:
    return [reference["uid"] for reference in obj["metadata"].get("ownerReferences", ())]


def _decided(spec: Spec, members: Mapping[Ref, Obj], *, has_operator: bool) -> Spec:
    """The spec, with the tenant and the backend that it leaves open taken from the set's objects."""
    ours = {ref: obj for ref, obj in members.items() if spec.owner.owns(obj)}
    marked_tenants = (obj["metadata"]["labels"].get(ownership.TENANT) for obj in ours.values())
    tenant = spec.owner.tenant or next(filter(None, marked_tenants), None)
    backend = _backend(spec, {ref.kind for ref in ours}, has_operator=has_operator)
    return replace(spec, owner=replace(spec.owner, tenant=tenant), backend=backend)


def _backend(spec: Spec, kinds: Collection[Kind], *, has_operator: bool) -> str:
    """Under ``auto`` a set keeps the backend that it has: installing an operator moves no cache."""
    if spec.backend != "auto":
        return spec.backend
    if MEMCACHED in kinds:
        return "operator"
    if STATEFUL_SET in kinds:
        return "native"
    return "operator" if has_operator else "native"


def _needed(spec: Spec, members: Collection[Ref]) -> Iterator[Ref]:
    """All that the planner may look at, whoever owns it."""
    for instance in spec.instances:
        yield from spec.parts(instance)
        yield MEMCACHED.ref(spec.namespace, instance.name)
        yield from (SECRET.ref(spec.namespace, name) for name in instance.own if name)
        if spec.adopt or spec.owner.adopts_unmarked:
            yield from (leaf.certificate for leaf in spec.leaves(instance))
        if instance.topology and not spec.uses_operator:
            yield TOPOLOGY.ref(spec.namespace, instance.topology)
    if spec.tls and any(map(spec.issues_for, spec.instances)):
        yield spec.bundle
        if not spec.tls.has_external_issuer:
            yield spec.issuer or spec.authority
        if spec.tls.issuer_optional:
            yield spec.authority
    if spec.shared_bundle:
        yield spec.shared_bundle
    for _, certificate, secret in _plane_certificates(spec, members):
        yield from (certificate, secret)


def _plane_certificates(spec: Spec, members: Collection[Ref]) -> Iterator[tuple[str, Ref, Ref]]:
    """Each instance, Certificate and Secret that openstack-operator, which leaves no marks, may have made."""
    if not spec.controller:
        return
    existing = {ref.name for ref in members if ref.kind == MEMCACHED}
    wanted = {instance.name for instance in spec.instances}
    for name in sorted(existing | wanted):
        for suffix in ("svc", "mtls"):
            yield name, *certificate_refs(spec.namespace, name, suffix)


def _snapshot(spec: Spec, live: Mapping[Ref, Obj]) -> Snapshot:
    """Where an optional issuer is missing and was never used, the built-in CA stands in."""
    owned = _owned(spec, live)
    if spec.tls and spec.tls.issuer_optional and spec.issuer not in live:
        was_used = any(ref.kind == CERTIFICATE for ref in owned)
        if not was_used:
            spec = replace(spec, tls=replace(spec.tls, issuer=None))
    return Snapshot(spec, live, owned)


def _owned(spec: Spec, live: Mapping[Ref, Obj]) -> dict[Ref, str]:
    """What has the set's marks or belongs to its control plane, unless another controller has taken it."""
    plane_uid = dig(spec.controller, "uid")
    owned = {}
    for ref, obj in live.items():
        if dig(controller_of(obj), "uid") not in (None, plane_uid):
            continue
        if ref.kind == MEMCACHED and plane_uid in _owner_uids(obj):
            owned[ref] = ref.name
        elif spec.owner.owns(obj):
            owned[ref] = obj["metadata"]["labels"].get(INSTANCE, WHOLE_SET)
    for name, certificate, secret in _plane_certificates(spec, list(owned)):
        if certificate in live:
            is_ours = dig(controller_of(live[certificate]), "uid") == plane_uid
        else:
            issued_as = dig(live.get(secret), "metadata", "annotations", "cert-manager.io/certificate-name")
            is_ours = issued_as == certificate.name and MEMCACHED.ref(spec.namespace, name) in owned
        if is_ours:
            owned |= {ref: name for ref in (certificate, secret) if ref in live}
    return owned
