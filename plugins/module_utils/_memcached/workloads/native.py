"""The native backend: a StatefulSet, its headless Service and a disruption budget for each instance.

Names, port names and selectors are infra-operator's, so either can take over from the other.
"""

from __future__ import annotations

from ..._core.errors import BerthError, Waiting
from ..._core.kube.kinds import SECRET, SERVICE, Obj, Ref, dig
from ..._core.kube.marks.ownership import MOVING, controller_of
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..draft import Draft
from ..kinds import BUDGET, BUNDLE_KEY, MEMCACHED, NATIVE_KINDS, STATEFUL_SET, TLS_DIGEST, TOPOLOGY
from ..reasons import MemcachedReason
from ..spec import Access, Ids, Instance
from ..tls import pki
from .pods import server_of
from .units import resources_as_stored

IMAGE = "docker.io/library/memcached:1.6-alpine"
USER = 11211
ID_FIELDS = ("runAsUser", "runAsGroup", "fsGroup")
_MOUNTS = "/etc/memcached"
_VERIFY_MODES = {"Request": 1, "Require": 2}


def admit(draft: Draft, instance: Instance) -> None:
    """Keep off a name that infra-operator works on."""
    ref = MEMCACHED.ref(draft.spec.namespace, instance.name)
    if ref in draft.owned:
        draft.writes += draft.removal(ref)
    elif ref in draft.live:
        raise BerthError(
            Reason.NOT_OWNED,
            f"{ref} exists, and its operator runs this name. Use backend: operator, "
            f"or delete it with --cascade=orphan and set adopt: true. See {MOVING}.",
        )
    workload = draft.live.get(draft.spec.workload(instance))
    operator_runs_pods = workload is not None and dig(controller_of(workload), "kind") == MEMCACHED.name
    if ref in draft.live or operator_runs_pods:
        raise Waiting(Reason.TERMINATING, f"{ref} and its pods must be gone before the native backend starts.")
    _refuse_namesakes(draft, instance)
    if instance.plain_port and instance.verify_mode == "Require":
        draft.warnings.append(f"{instance.name} has plain_port on, so clients can go round verify_mode Require.")


def _refuse_namesakes(draft: Draft, instance: Instance) -> None:
    """Raise for another application's object of this name. Adoption would take it from that application."""
    for kind in NATIVE_KINDS:
        ref = kind.ref(draft.spec.namespace, instance.name)
        if ref not in draft.live:
            continue
        adopting = (draft.spec.adopt or draft.spec.owner.adopts(draft.live[ref])) and ref not in draft.owned
        has_fixed_selector = kind == STATEFUL_SET
        if (adopting or has_fixed_selector) and not _is_for(draft, instance, ref):
            raise BerthError(
                Reason.NOT_OWNED, f"{ref} is made for other pods and cannot be adopted. Choose another name."
            )


def _is_for(draft: Draft, instance: Instance, ref: Ref) -> bool:
    """Whether the object is one that a cache of this name would have."""
    spec = draft.live[ref].get("spec") or {}
    if ref.kind == STATEFUL_SET:
        return bool(spec.get("selector") == {"matchLabels": _selector(instance.name)})
    if ref.kind == SERVICE and spec.get("clusterIP") != "None":
        return False
    selector = spec.get("selector") if ref.kind == SERVICE else dig(spec, "selector", "matchLabels")
    return bool(selector and selector.items() <= _pod_labels(draft, instance).items())


def _pod_labels(draft: Draft, instance: Instance) -> dict[str, str]:
    return _selector(instance.name) | {"memcached/name": instance.name, "memcached/namespace": draft.spec.namespace}


def _selector(name: str) -> dict[str, str]:
    return {"app": name, "service": name, "cr": name, "owner": "infra-operator"}


def _ports(access: Access) -> dict[str, int]:
    ports = {"memcached-tls": access.tls_port, "memcached": access.plain_port}
    return {name: port for name, port in ports.items() if port}


def _arguments(instance: Instance, access: Access) -> list[str]:
    arguments = ["-m", str(instance.cache_size), "-c", str(instance.max_connections)]
    arguments += ["-p", str(access.tls_port or access.plain_port)]
    if not access.tls_port:
        return arguments
    options = [f"ssl_chain_cert={_MOUNTS}/server/tls.crt", f"ssl_key={_MOUNTS}/server/tls.key"]
    if instance.verifies:
        options += [f"ssl_ca_cert={_MOUNTS}/trust/ca.crt", f"ssl_verify_mode={_VERIFY_MODES[access.verify_mode]}"]
    arguments.append("-Z")
    if access.plain_port:
        arguments += ["-l", f"*:{access.tls_port},notls:*:{access.plain_port}"]
    return [*arguments, "-o", ",".join(options)]


def _volumes(draft: Draft, instance: Instance, access: Access) -> tuple[list[Obj], str | None]:
    """What the server mounts, and a digest of just that: pods roll for nothing that they do not read."""
    sources = {}
    if access.server_secret:
        sources["server"] = access.server_secret, {"tls.crt": "tls.crt", "tls.key": "tls.key"}
    if access.ca_secret and instance.verifies:
        bundle = draft.predicted(SECRET.ref(draft.spec.namespace, access.ca_secret))
        bundle_key = BUNDLE_KEY if pki.entry(bundle, BUNDLE_KEY) else "ca.crt"
        sources["trust"] = access.ca_secret, {bundle_key: "ca.crt"}
    volumes = []
    for name, (secret, files) in sources.items():
        items = [{"key": key, "path": path} for key, path in files.items()]
        volumes.append({"name": name, "secret": {"secretName": secret, "items": items, "defaultMode": 0o440}})
    stored = draft.live.get(draft.spec.workload(instance))
    if stored and volumes == own_volumes(stored) and _was_renewed_after_plan(draft, access):
        return volumes, _digest_on(stored)
    contents = _contents(draft, volumes)
    return volumes, pki.digest(*contents) if contents else None


def _was_renewed_after_plan(draft: Draft, access: Access) -> bool:
    """Whether cert-manager or the user has renewed the server's certificate since the saved plan was made."""
    if not (draft.as_of and access.server_secret):
        return False
    secret = draft.predicted(SECRET.ref(draft.spec.namespace, access.server_secret))
    pair = pki.Pair.read(secret)
    if pair is None or dig(secret, "metadata", "annotations", TLS_DIGEST) == pair.digest:
        return False
    return pair.certificate.not_valid_before_utc >= draft.due_at.replace(microsecond=0)


def own_volumes(stateful_set: Obj) -> list[Obj]:
    """The volumes with certificates, without any that someone else has added."""
    volumes = dig(stateful_set, "spec", "template", "spec", "volumes") or ()
    return [volume for volume in volumes if volume["name"] in ("server", "trust") and "secret" in volume]


def _contents(draft: Draft, volumes: list[Obj]) -> list[bytes]:
    contents = []
    for volume in volumes:
        mounted = draft.predicted(SECRET.ref(draft.spec.namespace, volume["secret"]["secretName"]))
        contents += [pki.entry(mounted, item["key"]) for item in volume["secret"].get("items", ())]
    return contents


def _digest_on(stateful_set: Obj) -> str | None:
    digest: str | None = dig(stateful_set, "spec", "template", "metadata", "annotations", TLS_DIGEST)
    return digest


def roll_onto_certificates(draft: Draft, ref: Ref) -> None:
    """List the write that restarts the pods as they are, if what they mount has changed and is all there."""
    stored = draft.live[ref]
    contents = _contents(draft, own_volumes(stored))
    if not (contents and all(contents)) or _was_renewed_after_plan(draft, draft.access[ref.name]):
        return
    digest = pki.digest(*contents)
    if _digest_on(stored) not in (None, digest):
        patch = {"spec": {"template": {"metadata": {"annotations": {TLS_DIGEST: digest}}}}}
        draft.add(KubeWrite("patch", ref, stored, patch), ref.name)


def placement(name: str, topology: Obj | None) -> Obj:
    """A Topology's placement for the instance of this name, or else a wish for one pod a node."""
    if topology is None:
        peers = {"matchExpressions": [{"key": "service", "operator": "In", "values": [name]}]}
        apart = {"weight": 100, "podAffinityTerm": {"labelSelector": peers, "topologyKey": "kubernetes.io/hostname"}}
        return {"affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [apart]}}}
    spec = topology.get("spec") or {}
    own_pods = {"labelSelector": {"matchLabels": _selector(name)}}
    spread = [own_pods | constraint for constraint in spec.get("topologySpreadConstraints") or ()]
    return {"affinity": spec.get("affinity") or None, "topologySpreadConstraints": spread or None}


def _placement(draft: Draft, instance: Instance) -> Obj:
    if instance.topology is None:
        return placement(instance.name, None)
    ref = TOPOLOGY.ref(draft.spec.namespace, instance.topology)
    if ref not in draft.live:
        raise Waiting(MemcachedReason.TOPOLOGY_MISSING, f"{ref} does not exist yet.")
    return placement(instance.name, draft.live[ref])


def _container(instance: Instance, access: Access, volumes: list[Obj]) -> Obj:
    ports = _ports(access)
    probe = {"tcpSocket": {"port": next(iter(ports))}, "timeoutSeconds": 5}
    return {
        "name": "memcached",
        "image": instance.image or IMAGE,
        "command": ["memcached"],
        "args": _arguments(instance, access),
        "ports": [{"name": name, "containerPort": port} for name, port in ports.items()],
        "resources": instance.resources,
        "readinessProbe": probe | {"periodSeconds": 5},
        "livenessProbe": probe | {"periodSeconds": 10, "initialDelaySeconds": 10},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [{"name": v["name"], "mountPath": f"{_MOUNTS}/{v['name']}", "readOnly": True} for v in volumes],
    }


def _ids(draft: Draft, instance: Instance) -> dict[str, int | None]:
    """OpenShift admits only the ids of the namespace's range, and fills them in if none are named.

    Pods that it has admitted with the usual ids keep them, because a change would empty the cache.
    """
    stored = draft.live.get(draft.spec.workload(instance))
    has_usual_user = dig(stored, "spec", "template", "spec", "securityContext", "runAsUser") == USER
    keeps_usual = has_usual_user and bool(dig(stored, "status", "replicas"))
    usual = None if draft.assigns_ids and not keeps_usual else USER
    return {name: usual if given is None else given for name, given in zip(ID_FIELDS, instance.ids, strict=True)}


def ids_of(pod: Obj) -> Ids:
    return Ids(*(dig(pod, "securityContext", name) for name in ID_FIELDS))


def _fit(wanted: Obj, stored: Obj | None) -> Obj:
    """The StatefulSet, with its resources in the stored spelling."""
    server = server_of(wanted)
    resources = resources_as_stored(server["resources"], server_of(stored).get("resources"))
    if resources == server["resources"]:
        return wanted
    pod = wanted["spec"]["template"]["spec"] | {"containers": [server | {"resources": resources}]}
    template = wanted["spec"]["template"] | {"spec": pod}
    return wanted | {"spec": wanted["spec"] | {"template": template}}


def _stateful_set(draft: Draft, instance: Instance, access: Access) -> Obj:
    volumes, digest = _volumes(draft, instance, access)
    pod = _placement(draft, instance) | {
        "containers": [_container(instance, access, volumes)],
        "volumes": volumes or None,
        "nodeSelector": dict(instance.node_selector) or None,
        "tolerations": list(instance.tolerations) or None,
        "automountServiceAccountToken": False,
        "securityContext": {
            "runAsNonRoot": True,
            **_ids(draft, instance),
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    labels = _pod_labels(draft, instance)
    return {
        "metadata": {"annotations": access.annotations},
        "spec": {
            "replicas": instance.replicas,
            "serviceName": instance.name,
            "selector": {"matchLabels": _selector(instance.name)},
            "template": {"metadata": {"labels": labels, "annotations": {TLS_DIGEST: digest}}, "spec": pod},
        },
    }


def ensure(draft: Draft, instance: Instance, access: Access) -> None:
    """List the writes of the instance's three objects."""
    name, namespace = instance.name, draft.spec.namespace
    service = {
        "clusterIP": "None",
        "selector": {"app": name, "service": name},
        "ports": [{"name": port_name, "port": port} for port_name, port in _ports(access).items()],
    }
    stateful_set = _stateful_set(draft, instance, access)
    budget = {"maxUnavailable": 1, "selector": {"matchLabels": _selector(name)}}
    draft.ensure(SERVICE.ref(namespace, name), {"spec": service}, name)
    draft.ensure(STATEFUL_SET.ref(namespace, name), stateful_set, name, _fit)
    draft.ensure(BUDGET.ref(namespace, name), {"spec": budget}, name)
