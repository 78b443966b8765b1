"""Describe the sets that exist, from their marks alone."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping

from .._core import names, ownership
from .._core.context import Context
from .._core.errors import BerthError
from .._core.kinds import SECRET, SERVICE, Obj, Ref, dig
from .._core.options import Options
from .._core.ownership import Owner
from .._core.report import Result
from . import report, trust
from .draft import Access
from .health import Health, health, image_of
from .kinds import ACCESS, COMPONENT, INSTANCE, MEMCACHED, STATEFUL_SET
from .observe import kinds_in

OPTIONS: Options = {"name": {"type": "str"}, "namespace": {"type": "str"}, "part_of": {"type": "str"}}
_UNFINISHED = Health("waiting", "NoWorkload", "it has no workload yet. Run memcached_set again.")


def _access(ref: Ref, workload: Obj) -> Access:
    try:
        stored = json.loads(workload["metadata"]["annotations"][ACCESS])
        return Access(*(stored[name] for name in Access._fields))
    except (KeyError, ValueError, TypeError):
        raise BerthError("UnreadableMark", f"{ref} has lost its {ACCESS}. Run memcached_set again.") from None


def _instance(ref: Ref, state: Health, access: Access, objects: Mapping[Ref, Obj]) -> Obj:
    workload = objects[ref]
    hosts = report.hosts(ref.namespace, ref.name, workload["spec"]["replicas"])
    families = dig(objects.get(SERVICE.ref(ref.namespace, ref.name)), "spec", "ipFamilies") or ["IPv4"]
    operators_list = dig(workload, "status", "serverListWithInet") or [""]
    form = "inet6:[{}]:{}" if families[0] == "IPv6" or operators_list[0].startswith("inet6") else "inet:{}:{}"
    port = access.tls_port if access.verify_mode == "Require" else access.plain_port or access.tls_port
    more = {"image": image_of(ref.kind, workload), "servers_with_inet": [form.format(host, port) for host in hosts]}
    return report.described(state, hosts, access) | more


def _set(objects: Mapping[Ref, Obj], accesses: Mapping[Ref, Access], secrets: Mapping[Ref, Obj]) -> Obj:
    first, marked = next(iter(objects.items()))
    named = filter(None, (obj["metadata"]["labels"].get(INSTANCE) for obj in objects.values()))
    workloads = {ref: accesses[ref] for ref in sorted(objects) if ref in accesses}
    states = dict.fromkeys(named, _UNFINISHED) | {ref.name: health(ref.kind, objects[ref]) for ref in workloads}
    outcome = report.summary(states or {"": _UNFINISHED})
    pairs = map(secrets.get, report.secrets_of(first.namespace, workloads.values()))
    return {
        "name": dig(marked, "metadata", "annotations", ownership.ITEM),
        "namespace": first.namespace,
        "part_of": marked["metadata"]["labels"].get(ownership.TENANT),
        "status": outcome.status,
        "reason": outcome.reason,
        "msg": outcome.msg,
        "backend": next(("operator" if ref.kind == MEMCACHED else "native" for ref in workloads), None),
        "instances": {ref.name: _instance(ref, states[ref.name], each, objects) for ref, each in workloads.items()},
        "certificates_expire_at": report.earliest_expiry(pairs),
        "ca_rotation": next(filter(None, map(trust.phase_of, objects.values())), None),
    }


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
    accesses = {ref: _access(ref, obj) for ref, obj in found.items() if ref.kind in (STATEFUL_SET, MEMCACHED)}
    pairs = (secret for ref, access in accesses.items() for secret in report.secrets_of(ref.namespace, [access]))
    secrets = {ref: obj for ref, obj in found.items() if ref.kind == SECRET}
    secrets |= kube.find((ref for ref in pairs if ref not in secrets), likely=selector)
    return {"changed": False, "sets": [_set(sets[key], accesses, secrets) for key in sorted(sets)]}
