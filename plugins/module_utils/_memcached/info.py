"""Describe the sets that exist, from their marks alone."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping

from .._core.engine.outcome import Status
from .._core.errors import BerthError
from .._core.kube import names, ownership
from .._core.kube.kinds import SECRET, SERVICE, Obj, Ref, dig
from .._core.kube.ownership import Owner
from .._core.kube.shapes import Required, check_shape
from .._core.reasons import Reason
from .._core.task.context import Context
from .._core.task.options import Options
from .._core.task.report import Result
from . import report, shapes
from .draft import Access
from .kinds import ACCESS, COMPONENT, INSTANCE, MEMCACHED, STATEFUL_SET
from .observe import kinds_in
from .reasons import MemcachedReason
from .tls import trust
from .workloads.health import Health, health, image_of

OPTIONS: Options = {"name": {"type": "str"}, "namespace": {"type": "str"}, "part_of": {"type": "str"}}
_UNFINISHED = Health(Status.WAITING, MemcachedReason.NO_WORKLOAD, "it has no workload yet. Run memcached_set again.")
_LISTED_REPLICAS = 1000
_SECRET_NAME = re.compile("[-.a-z0-9]{1,253}")
_ACCESS = {"tls_port": int, "plain_port": int, "verify_mode": Required(str)} | dict.fromkeys(
    ("server_secret", "client_secret", "ca_secret"), _SECRET_NAME
)
_Workloads = dict[Ref, Access | BerthError]


def _access(ref: Ref, workload: Obj) -> Access:
    try:
        stored = json.loads(workload["metadata"]["annotations"][ACCESS])
        check_shape(stored, _ACCESS, ref)
        return Access(*(stored[name] for name in Access._fields))
    except (KeyError, ValueError, RecursionError, BerthError):
        raise BerthError(
            MemcachedReason.UNREADABLE_MARK, f"{ref} has lost its {ACCESS}. Run memcached_set again."
        ) from None


def _checked(ref: Ref, workload: Obj) -> Access:
    """The workload's access, if all that is read of it can be."""
    shapes.check(ref, workload)
    if dig(workload, "spec", "replicas") not in range(_LISTED_REPLICAS + 1):
        raise BerthError(
            Reason.MALFORMED, f"{ref} has no spec.replicas from 0 to {_LISTED_REPLICAS}. Run memcached_set again."
        )
    return _access(ref, workload)


def _instance(ref: Ref, state: Health, access: Access, objects: Mapping[Ref, Obj]) -> Obj:
    workload = objects[ref]
    hosts = report.hosts(ref.namespace, ref.name, workload["spec"]["replicas"])
    families = dig(objects.get(SERVICE.ref(ref.namespace, ref.name)), "spec", "ipFamilies") or ["IPv4"]
    operators_list = dig(workload, "status", "serverListWithInet") or [""]
    form = "inet6:[{}]:{}" if families[0] == "IPv6" or operators_list[0].startswith("inet6") else "inet:{}:{}"
    port = access.tls_port if access.verify_mode == "Require" else access.plain_port or access.tls_port
    more = {"image": image_of(ref.kind, workload), "servers_with_inet": [form.format(host, port) for host in hosts]}
    return report.described(state, hosts, access) | more


def _set(objects: Mapping[Ref, Obj], workloads: _Workloads, secrets: Mapping[Ref, Obj]) -> Obj:
    """A workload that cannot be read fails its own set, and no other."""
    first, marked = next(iter(objects.items()))
    own = {ref: workloads[ref] for ref in sorted(objects) if ref in workloads}
    accesses = {ref: each for ref, each in own.items() if isinstance(each, Access)}
    named = filter(None, (obj["metadata"]["labels"].get(INSTANCE) for obj in objects.values()))
    states = dict.fromkeys(named, _UNFINISHED)
    for ref, each in own.items():
        states[ref.name] = health(ref.kind, objects[ref]) if isinstance(each, Access) else Health.of(each)
    outcome = report.summary(states or {"": _UNFINISHED})
    pairs = map(secrets.get, report.secrets_of(first.namespace, accesses.values()))
    return {
        "name": dig(marked, "metadata", "annotations", ownership.ITEM),
        "namespace": first.namespace,
        "part_of": marked["metadata"]["labels"].get(ownership.TENANT),
        "status": str(outcome.status),
        "reason": str(outcome.reason),
        "msg": outcome.msg,
        "backend": next(("operator" if ref.kind == MEMCACHED else "native" for ref in own), None),
        "instances": {ref.name: _instance(ref, states[ref.name], each, objects) for ref, each in accesses.items()},
        "certificates_expire_at": report.earliest_expiry(pairs),
        "ca_rotation": next(filter(None, map(trust.phase_of, objects.values())), None),
    }


def _workloads(found: Mapping[Ref, Obj]) -> _Workloads:
    workloads: _Workloads = {}
    for ref in (ref for ref in found if ref.kind in (STATEFUL_SET, MEMCACHED)):
        try:
            workloads[ref] = _checked(ref, found[ref])
        except BerthError as error:
            workloads[ref] = error
    return workloads


def run(context: Context) -> Result:
    params, kube = context.params, context.kube
    namespace = params["namespace"] and names.dns_label(params["namespace"], "namespace")
    selector = ownership.selector(context.installation, COMPONENT)
    if params["part_of"]:
        selector += f",{ownership.TENANT}={names.label_value(params['part_of'], 'part_of')}"
    sets: dict[tuple[str, str], dict[Ref, Obj]] = defaultdict(dict)
    for kind in kinds_in(kube):
        for obj in kube.list(kind, namespace, selector=selector):
            owner, ref = Owner.of(obj), kind.ref_of(obj)
            if owner and owner.item == (params["name"] or owner.item).strip():
                sets[ref.namespace, owner.item][ref] = obj
    found = {ref: obj for objects in sets.values() for ref, obj in objects.items()}
    workloads = _workloads(found)
    accesses = {ref: each for ref, each in workloads.items() if isinstance(each, Access)}
    pairs = (secret for ref, access in accesses.items() for secret in report.secrets_of(ref.namespace, [access]))
    secrets = {ref: obj for ref, obj in found.items() if ref.kind == SECRET}
    secrets |= kube.find((ref for ref in pairs if ref not in secrets), likely=selector)
    described = [_set(sets[key], workloads, secrets) for key in sorted(sets)]
    unreadable = [each.msg for each in workloads.values() if isinstance(each, BerthError)]
    return {"changed": False, "sets": described} | ({"warnings": unreadable} if unreadable else {})
