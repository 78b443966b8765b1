"""Describe the sets that exist, from their marks alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from .._core.engine.outcome import Status
from .._core.errors import BerthError
from .._core.kube import names
from .._core.kube.client import Kube
from .._core.kube.kinds import SECRET, SERVICE, Obj, Ref, dig
from .._core.kube.marks import ownership
from .._core.kube.marks.ownership import Owner
from .._core.task.context import Context
from .._core.task.options import Options
from .._core.task.report import Result
from . import report
from .kinds import COMPONENT, INSTANCE, MEMCACHED, STATEFUL_SET, WHOLE_SET
from .observe import kinds_in
from .reasons import MemcachedReason
from .spec import Access
from .tls import trust
from .workloads.health import Health, health, image_of
from .workloads.stored_access import stored_access

OPTIONS: Options = {"name": {"type": "str"}, "namespace": {"type": "str"}, "part_of": {"type": "str"}}
_UNFINISHED = Health(Status.WAITING, MemcachedReason.NO_WORKLOAD, "it has no workload yet. Run memcached_set again.")
_BACKENDS = {STATEFUL_SET: "native", MEMCACHED: "operator"}


def run(context: Context) -> Result:
    selector = ownership.selector(context.installation, COMPONENT)
    params = context.params
    namespace = params["namespace"] and names.dns_label(params["namespace"], "namespace")
    if params["part_of"]:
        selector += f",{ownership.TENANT}={names.label_value(params['part_of'], 'part_of')}"
    return read_sets(context.kube, selector, namespace, params["name"])


def read_sets(kube: Kube, selector: str, namespace: str | None = None, name: str | None = None) -> Result:
    """The module's result for the sets whose objects have these labels."""
    sets = _marked(kube, namespace, name, selector)
    found = {ref: obj for objects in sets.values() for ref, obj in objects.items()}

    accesses: dict[Ref, Access] = {}
    unreadable: dict[Ref, BerthError] = {}
    for ref in filter(_is_workload, found):
        try:
            accesses[ref] = stored_access(ref, found[ref])
        except BerthError as error:
            unreadable[ref] = error

    secrets = {ref: obj for ref, obj in found.items() if ref.kind == SECRET}
    mounted = [secret for ref, access in accesses.items() for secret in report.secrets_of(ref.namespace, [access])]
    secrets |= kube.find((ref for ref in mounted if ref not in secrets), likely=selector)

    result: Result = {
        "changed": False,
        "sets": [_set(sets[key], accesses, unreadable, secrets) for key in sorted(sets)],
    }
    if unreadable:
        result["warnings"] = [error.msg for error in unreadable.values()]
    return result


def _marked(
    kube: Kube, namespace: str | None, name: str | None, selector: str
) -> dict[tuple[str, str], dict[Ref, Obj]]:
    """Each set's objects, by its namespace and name."""
    sets: dict[tuple[str, str], dict[Ref, Obj]] = defaultdict(dict)
    for kind in kinds_in(kube):
        for obj in kube.list(kind, namespace, selector=selector):
            owner, ref = Owner.of(obj), kind.ref_of(obj)
            if owner and owner.item == (name or owner.item).strip():
                sets[ref.namespace, owner.item][ref] = obj
    return sets


def _is_workload(ref: Ref) -> bool:
    return ref.kind in _BACKENDS


def _set(
    objects: Mapping[Ref, Obj],
    accesses: Mapping[Ref, Access],
    unreadable: Mapping[Ref, BerthError],
    secrets: Mapping[Ref, Obj],
) -> Obj:
    """One set's entry in the result. A workload that cannot be read fails its own set, and no other."""
    first, marked = next(iter(objects.items()))
    workloads = sorted(filter(_is_workload, objects))
    readable = {ref: accesses[ref] for ref in workloads if ref in accesses}
    labelled = [obj["metadata"]["labels"].get(INSTANCE) for obj in objects.values()]
    states = {name: _UNFINISHED for name in labelled if name}
    for ref in workloads:
        states[ref.name] = health(ref.kind, objects[ref]) if ref in readable else Health.of(unreadable[ref])
    outcome = report.summary(states or {WHOLE_SET: _UNFINISHED})
    pairs = map(secrets.get, report.secrets_of(first.namespace, readable.values()))
    phases = map(trust.phase_of, objects.values())
    return {
        "name": dig(marked, "metadata", "annotations", ownership.ITEM),
        "namespace": first.namespace,
        "part_of": marked["metadata"]["labels"].get(ownership.TENANT),
        "status": str(outcome.status),
        "reason": str(outcome.reason),
        "msg": outcome.msg,
        "backend": _BACKENDS[workloads[0].kind] if workloads else None,
        "instances": {ref.name: _instance(ref, states[ref.name], access, objects) for ref, access in readable.items()},
        "certificates_expire_at": report.earliest_expiry(pairs),
        "ca_rotation": next(filter(None, phases), None),
    }


def _instance(ref: Ref, state: Health, access: Access, objects: Mapping[Ref, Obj]) -> Obj:
    workload = objects[ref]
    hosts = report.hosts(ref.namespace, ref.name, workload["spec"]["replicas"])
    form = "inet6:[{}]:{}" if _is_ipv6(ref, objects) else "inet:{}:{}"
    port = access.plain_port or access.tls_port
    if access.verify_mode == "Require":
        port = access.tls_port
    more = {"image": image_of(ref.kind, workload), "servers_with_inet": [form.format(host, port) for host in hosts]}
    return report.described(state, hosts, access) | more


def _is_ipv6(ref: Ref, objects: Mapping[Ref, Obj]) -> bool:
    """As the native backend's Service says, or infra-operator's own list of servers."""
    families = dig(objects.get(SERVICE.ref(ref.namespace, ref.name)), "spec", "ipFamilies") or ["IPv4"]
    servers = dig(objects[ref], "status", "serverListWithInet") or [""]
    return bool(families[0] == "IPv6" or servers[0].startswith("inet6"))
