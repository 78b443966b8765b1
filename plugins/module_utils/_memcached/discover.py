"""How caches become options: a set by its marks, and a namespace's unmarked Memcached resources as one set."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import pairwise
from typing import Any

from .._core.engine.finds import Discoverer, Find, about_controller, cluster_named_by, without_defaults
from .._core.engine.reader import Reader
from .._core.errors import BerthError, as_failure
from .._core.kube import merge
from .._core.kube.kinds import SECRET, Obj, Ref, dig, is_terminating
from .._core.kube.marks import ownership
from .._core.kube.marks.ownership import Owner, controller_of
from .._core.libraries import require
from .._core.reasons import Reason
from .._core.task.options import Params, as_dict, validate
from . import shapes
from .kinds import CERTIFICATE, COMPONENT, MEMCACHED, STATEFUL_SET, TOPOLOGY
from .options import INSTANCE_OPTIONS, TLS_OPTIONS, memory_for, parse_tls
from .spec import Access, SecretNames, Spec, Tls, certificate_refs
from .tls import pki, timings
from .workloads import native, operator
from .workloads.pods import server_of
from .workloads.stored_access import stored_access
from .workloads.units import resources_as_stored

_TIMINGS = ("duration", "renew_before", "ca_duration", "ca_overlap")
_OTHER_MAKE = (
    "It runs memcached, with no marks and no Memcached resource to tell its settings. "
    "Write tenant_memcached by hand: see docs/reference/memcached.md."
)


@dataclass(frozen=True)
class Seen:
    workloads: Mapping[Ref, Obj]
    parts: Mapping[Ref, Obj]
    """The sets' marked Secrets and Certificates."""
    topologies: Mapping[str, Sequence[Obj]]
    """By namespace."""
    has_operator: bool


def _finds(reader: Reader) -> Iterator[Find]:
    marked = f"{ownership.COMPONENT}={COMPONENT}"
    topologies = defaultdict(list)
    for topology in reader.all(TOPOLOGY):
        topologies[topology["metadata"]["namespace"]].append(topology)
    seen = Seen(
        workloads={kind.ref_of(obj): obj for kind in (MEMCACHED, STATEFUL_SET) for obj in reader.all(kind)},
        parts={kind.ref_of(obj): obj for kind in (SECRET, CERTIFICATE) for obj in reader.all(kind, selector=marked)},
        topologies=topologies,
        has_operator=reader.serves(MEMCACHED),
    )
    for find in set_finds(seen):
        is_hidden = not all(reader.has_seen(kind, find.namespace) for kind in (SECRET, CERTIFICATE))
        if is_hidden and find.owner and _has_own_secrets(find.options):
            yield replace(find, options=None, doubts=("Its Secrets or Certificates could not be read.",))
        else:
            yield find


def _has_own_secrets(options: Params | None) -> bool:
    return any("server_secret" in instance for instance in (dig(options, "instances") or {}).values())


def set_finds(seen: Seen) -> Iterator[Find]:
    sets: dict[tuple[str, Owner | None, str | None], list[Ref]] = defaultdict(list)
    for ref, workload in seen.workloads.items():
        owner = Owner.of(workload)
        is_operators = dig(controller_of(workload), "kind") == MEMCACHED.name
        if is_terminating(workload) or is_operators:
            continue
        if owner and owner.component == COMPONENT:
            sets[ref.namespace, owner, None].append(ref)
        elif ref.kind == MEMCACHED:
            sets[ref.namespace, None, cluster_named_by(workload)].append(ref)
        elif _runs_memcached(workload) and MEMCACHED.ref(ref.namespace, ref.name) not in seen.workloads:
            yield Find("memcached", str(ref), ref.namespace, "", None, doubts=(_OTHER_MAKE,))
    for (namespace, owner, cluster), members in sets.items():
        # One that is controlled cannot be adopted yet, and in the same set it would hold up the others.
        refs = [ref for ref in members if not about_controller(seen.workloads[ref])] or members
        for ref in (ref for ref in members if ref not in refs):
            doubt = about_controller(seen.workloads[ref])
            yield Find("memcached", str(ref), namespace, "", None, cluster=cluster, doubts=doubt)
        title = ", ".join(map(str, refs))
        find = Find("memcached", title, namespace, owner.item if owner else "", None, owner, cluster=cluster)
        try:
            options = _set_options(Spec(namespace, owner.item, owner), refs, seen) if owner else _unmarked(refs, seen)
        except Exception as error:  # A compact definition stores anything, and one tenant's object stops no other.
            yield replace(find, doubts=(as_failure(error).msg,))
            continue
        doubts = dict.fromkeys(doubt for ref in refs for doubt in about_controller(seen.workloads[ref]))
        yield replace(find, options=options, doubts=tuple(doubts))


def _runs_memcached(stateful_set: Obj) -> bool:
    containers = dig(stateful_set, "spec", "template", "spec", "containers") or ()
    return any("memcached" in container.get("image", "") for container in containers[:1])


def _unmarked(refs: Sequence[Ref], seen: Seen) -> Params:
    """The Secrets that these resources name stay in other hands."""
    instances = {}
    for ref in refs:
        shapes.check(ref, seen.workloads[ref])
        tls = dig(seen.workloads[ref], "spec", "tls")
        client = dig(tls, "mtls", "authCertSecret", "secretName")
        own = SecretNames(dig(tls, "secretName"), client, dig(tls, "caBundleSecretName"))
        instances[ref.name] = _instance(_of_resource(seen.workloads[ref]), own, plain_port=bool(own.server))
    return {"backend": "operator", "instances": instances}


def _set_options(spec: Spec, refs: Sequence[Ref], seen: Seen) -> Params:
    instances, issued = {}, []
    for ref in refs:
        workload = seen.workloads[ref]
        access = stored_access(ref, workload)
        own = SecretNames(access.server_secret, access.client_secret, access.ca_secret)
        certificate, secret = certificate_refs(ref.namespace, ref.name, "svc")
        if own.server == secret.name and (secret in seen.parts or certificate in seen.parts):
            issued.append(ref.name)
            own = SecretNames()
        settings = _of_resource(workload) if ref.kind == MEMCACHED else _of_stateful_set(ref, workload, access, seen)
        instances[ref.name] = _instance(settings, own, plain_port=bool(access.tls_port and access.plain_port))
    options: dict[str, Any] = {}
    if seen.has_operator:
        options["backend"] = "operator" if refs[0].kind == MEMCACHED else "native"
    if issued:
        options["tls"] = _tls(spec, issued, seen) or {"enabled": True}
    return options | {"instances": instances}


def _instance(settings: dict[str, Any], own: SecretNames, *, plain_port: bool) -> Params:
    secrets = {"server_secret": own.server, "client_secret": own.client, "ca_secret": own.ca}
    resources = _without_usual_memory(settings)
    options = settings | {"resources": resources, "plain_port": plain_port or None} | secrets
    return without_defaults(INSTANCE_OPTIONS, options)


def _without_usual_memory(settings: Params) -> Obj:
    """The requests and limits, without the memory that Berth works out by itself."""
    stored = {
        name: dict(as_dict(dig(settings, "resources", name) or {}, f"resources.{name}"))
        for name in ("requests", "limits")
    }
    usual = {"memory": memory_for(settings["cache_size"], settings["max_connections"])}
    spelt = resources_as_stored(dict.fromkeys(stored, usual), stored)
    if all(stored[name].get("memory") == spelt[name]["memory"] for name in stored):
        for amounts in stored.values():
            del amounts["memory"]
    return {name: amounts for name, amounts in stored.items() if amounts}


def _of_resource(memcached: Obj) -> dict[str, Any]:
    """A field that is missing has infra-operator's default."""
    spec = memcached.get("spec") or {}
    return {
        "replicas": spec.get("replicas"),
        "cache_size": _number(spec.get("cacheSize", 9932), "cacheSize"),
        "max_connections": _number(spec.get("maxConn", 8192), "maxConn"),
        "verify_mode": dig(spec, "tls", "mtls", "sslVerifyMode"),
        "image": None if spec.get("containerImage") == operator.IMAGE else spec.get("containerImage"),
        "node_selector": spec.get("nodeSelector"),
        "topology": dig(spec, "topologyRef", "name"),
        "resources": spec.get("resources"),
    }


def _of_stateful_set(ref: Ref, stateful_set: Obj, access: Access, seen: Seen) -> dict[str, Any]:
    pod = stateful_set["spec"]["template"]["spec"]
    container = server_of(stateful_set)
    arguments = container.get("args") or []
    follows = dict(pairwise(arguments))
    return {
        "replicas": stateful_set["spec"]["replicas"],
        "cache_size": _number(follows.get("-m"), "argument -m"),
        "max_connections": _number(follows.get("-c"), "argument -c"),
        "verify_mode": None if access.verify_mode == "None" else access.verify_mode,
        "image": None if container["image"] == native.IMAGE else container["image"],
        "node_selector": pod.get("nodeSelector"),
        "topology": _topology(ref, pod, seen),
        "resources": container.get("resources"),
        "tolerations": pod.get("tolerations"),
        **{option: None if value == native.USER else value for option, value in native.ids_of(pod)._asdict().items()},
    }


def _number(value: object, field: str) -> int:
    text = str(value)
    if not (text.isascii() and text.isdigit() and len(text) <= 10):
        raise BerthError(Reason.MALFORMED, f"Its {field} is not a number.")
    return int(text)


def _topology(ref: Ref, pod: Obj, seen: Seen) -> str | None:
    """The Topology's name is not stored, so it is the one that gives the pods the placement that they have."""
    stored = {key: pod.get(key) for key in ("affinity", "topologySpreadConstraints")}
    if merge.covers(stored, native.placement(ref.name, None)) and not stored["topologySpreadConstraints"]:
        return None
    for topology in seen.topologies.get(ref.namespace, ()):
        shapes.check(TOPOLOGY.ref_of(topology), topology)
        if merge.covers(stored, native.placement(ref.name, topology)):
            return str(topology["metadata"]["name"])
    raise BerthError(Reason.MALFORMED, f"No Topology gives the placement that {ref} has, and a run would replace it.")


def _tls(spec: Spec, issued: Sequence[str], seen: Seen) -> Params:
    require("cryptography")
    certificate_ref, secret_ref = certificate_refs(spec.namespace, issued[0], "svc")
    certificate, leaf = dig(seen.parts.get(certificate_ref), "spec"), pki.Pair.read(seen.parts.get(secret_ref))
    usual = parse_tls(validate(TLS_OPTIONS, {}), spec.namespace)
    stored = timings.stored(seen.parts.get(spec.bundle)) or _inferred(spec, leaf, seen, has_issuer=bool(certificate))
    options = {name: _span(getattr(stored, name)) for name in _TIMINGS if getattr(stored, name) != getattr(usual, name)}
    if certificate:
        shapes.check(certificate_ref, seen.parts[certificate_ref])
        options |= _of_certificate(certificate, spec.namespace, usual)
    names = dig(certificate, "dnsNames") or (leaf.dns_names if leaf else ())
    start = f"{issued[0]}.{spec.namespace}.svc."
    options["cluster_domain"] = next((name.removeprefix(start) for name in names if name.startswith(start)), None)
    return without_defaults(TLS_OPTIONS, options)


def _inferred(spec: Spec, leaf: pki.Pair | None, seen: Seen, *, has_issuer: bool) -> Tls:
    """For a set from before its timings were stored. An issuer's Certificate says more than its result."""
    authority = pki.Pair.read(seen.parts.get(spec.authority))
    return timings.inferred([authority] if authority else [], [leaf] if leaf and not has_issuer else [], None)


def _of_certificate(certificate: Obj, namespace: str, usual: Tls) -> dict[str, Any]:
    given = {"duration": certificate.get("duration"), "renew_before": certificate.get("renewBefore")}
    asked = parse_tls(validate(TLS_OPTIONS, given), namespace)
    return {
        "issuer": dig(certificate, "issuerRef", "name"),
        "issuer_kind": dig(certificate, "issuerRef", "kind"),
        "issuer_group": dig(certificate, "issuerRef", "group"),
        "duration": None if asked.duration == usual.duration else _span(asked.duration),
        "renew_before": _span(asked.renew_before),
    }


def _span(value: timedelta | None) -> str | None:
    """In the largest unit that it is a whole number of."""
    if value is None:
        return None
    seconds = int(value.total_seconds())
    unit, size = next((unit, size) for unit, size in (("h", 3600), ("m", 60), ("s", 1)) if seconds % size == 0)
    return f"{seconds // size}{unit}"


DISCOVERER = Discoverer(_finds)
