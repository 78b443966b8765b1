"""Read what many sets have in the cluster, with one list for each kind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from .._core.kube import ownership
from .._core.kube.client import Kube
from .._core.kube.kinds import SECRET, Kind, Obj, Ref, dig
from .._core.kube.ownership import Owner, controller_of
from .kinds import CERTIFICATE, COMPONENT, INSTANCE, MEMCACHED, NATIVE_KINDS, STATEFUL_SET, TOPOLOGY
from .spec import Instance, Spec, certificate_refs


@dataclass(frozen=True)
class View:
    """One set's part of the cluster."""

    spec: Spec
    """With the backend, the issuer and the tenant decided."""
    live: Mapping[Ref, Obj]
    held: Mapping[Ref, str]
    """What the set owns, each with its instance's name; "" for what the instances share."""


def kinds_in(kube: Kube, *, native: bool = True) -> list[Kind]:
    """The kinds that a set can own in this cluster."""
    return [SECRET, *(NATIVE_KINDS if native else ()), *filter(kube.serves, (MEMCACHED, CERTIFICATE))]


def written_refs(spec: Spec, instance: Instance) -> list[Ref]:
    """The objects that an instance is made of."""
    refs = [kind.ref(spec.namespace, instance.name) for kind in NATIVE_KINDS if spec.backend == "native"]
    for leaf in spec.leaves(instance):
        refs += [leaf.secret, leaf.certificate] if spec.tls and spec.tls.issuer else [leaf.secret]
    return refs if spec.backend == "native" else [*refs, spec.workload(instance)]


def _needed(spec: Spec, members: Collection[Ref]) -> Iterator[Ref]:
    for instance in spec.instances:
        yield from written_refs(spec, instance)
        yield MEMCACHED.ref(spec.namespace, instance.name)
        yield from (SECRET.ref(spec.namespace, name) for name in instance.own if name)
        if spec.adopt:
            yield from (leaf.certificate for leaf in spec.leaves(instance))
        if instance.topology and spec.backend == "native":
            yield TOPOLOGY.ref(spec.namespace, instance.topology)
    if spec.tls and any(map(spec.issues_for, spec.instances)):
        yield from (spec.bundle, spec.tls.issuer or spec.authority)
        if spec.tls.issuer_optional:
            yield spec.authority
    if spec.shared_bundle:
        yield spec.shared_bundle
    for _, certificate, secret in _plane_certificates(spec, members):
        yield from (certificate, secret)


def _plane_certificates(spec: Spec, members: Collection[Ref]) -> Iterator[tuple[str, Ref, Ref]]:
    """Where openstack-operator, which leaves no marks, would have put a control plane's certificates."""
    if spec.controller:
        names = {ref.name for ref in members if ref.kind == MEMCACHED} | {each.name for each in spec.instances}
        for name in sorted(names):
            yield from ((name, *certificate_refs(spec.namespace, name, suffix)) for suffix in ("svc", "mtls"))


def _held(spec: Spec, live: Mapping[Ref, Obj]) -> dict[Ref, str]:
    uid = dig(spec.controller, "uid")
    held = {}
    for ref, obj in live.items():
        controller = dig(controller_of(obj), "uid")
        if controller not in (None, uid):
            continue
        if ref.kind == MEMCACHED and uid in _owner_uids(obj):
            held[ref] = ref.name
        elif spec.owner.owns(obj):
            held[ref] = obj["metadata"]["labels"].get(INSTANCE, "")
    for name, certificate, secret in _plane_certificates(spec, list(held)):
        if certificate in live:
            ours = dig(controller_of(live[certificate]), "uid") == uid
        else:
            issued_as = dig(live.get(secret), "metadata", "annotations", "cert-manager.io/certificate-name")
            ours = issued_as == certificate.name and MEMCACHED.ref(spec.namespace, name) in held
        held |= {ref: name for ref in (certificate, secret) if ours and ref in live}
    return held


def _owner_uids(obj: Obj) -> list[str]:
    return [reference["uid"] for reference in obj["metadata"].get("ownerReferences", ())]


def _decided(spec: Spec, members: Mapping[Ref, Obj], *, has_operator: bool) -> Spec:
    """A set keeps its tenant, and under ``auto`` its backend: installing an operator moves no cache."""
    ours = {ref: obj for ref, obj in members.items() if spec.owner.owns(obj)}
    tenants = (obj["metadata"]["labels"].get(ownership.TENANT) for obj in ours.values())
    owner = replace(spec.owner, tenant=spec.owner.tenant or next(filter(None, tenants), None))
    kinds = {ref.kind for ref in ours}
    operator = MEMCACHED in kinds or (has_operator and STATEFUL_SET not in kinds)
    backend = ("operator" if operator else "native") if spec.backend == "auto" else spec.backend
    return replace(spec, owner=owner, backend=backend)


def _view(spec: Spec, live: Mapping[Ref, Obj]) -> View:
    held, tls = _held(spec, live), spec.tls
    if tls and tls.issuer_optional and tls.issuer not in live and all(ref.kind != CERTIFICATE for ref in held):
        spec = replace(spec, tls=replace(tls, issuer=None))
    return View(spec, live, held)


def observe(kube: Kube, specs: Sequence[Spec]) -> list[View]:
    """A view for each spec. The Secrets that a set has made come from one snapshot, so its CA and they agree."""
    selector = ownership.selector(specs[0].owner.installation, COMPONENT)
    namespaces = {spec.namespace for spec in specs}
    kinds = kinds_in(kube, native=not all(spec.controller for spec in specs))
    found: dict[Ref, Obj] = {}
    groups: dict[tuple[str, str], dict[Ref, Obj]] = defaultdict(dict)
    for kind in kinds:
        for obj in kube.list_in(kind, namespaces, selector=None if kind == MEMCACHED else selector):
            found[ref := kind.ref_of(obj)] = obj
            marked = Owner.of(obj)
            for key in [marked.item if marked else "", *(_owner_uids(obj) if kind == MEMCACHED else ())]:
                groups[ref.namespace, key][ref] = obj
    sets = []
    for spec in specs:
        members = groups[spec.namespace, spec.owner.item] | groups[spec.namespace, dig(spec.controller, "uid")]
        decided = _decided(spec, members, has_operator=MEMCACHED in kinds)
        sets.append((decided, members, list(_needed(decided, members))))
    missing = {ref for _, _, needed in sets for ref in needed if ref not in found and ref.kind != MEMCACHED}
    found |= kube.find((ref for ref in missing if ref.kind in kinds or kube.serves(ref.kind)), likely=selector)
    return [_view(spec, members | {r: found[r] for r in needed if r in found}) for spec, members, needed in sets]
