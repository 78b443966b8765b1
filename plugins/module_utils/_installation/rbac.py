"""Cluster roles with the least rights that Berth needs, and an account that has them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from .._core.engine.outcome import Outcome
from .._core.kube import writes
from .._core.kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, NAMESPACE, Obj, Ref
from .._core.kube.marks.ownership import Owner
from .._core.kube.settle import Live, settle
from .._core.task.context import Context


def condensed(rules: Iterable[Obj]) -> list[Obj]:
    """The same rights in one sorted rule for each resource, which a reviewer can read."""
    verbs: dict[tuple[str, str], set[str]] = defaultdict(set)
    for rule in rules:
        for group in rule["apiGroups"]:
            for resource in rule["resources"]:
                verbs[group, resource].update(rule["verbs"])
    return [
        {"apiGroups": [group], "resources": [resource], "verbs": sorted(verbs[group, resource])}
        for group, resource in sorted(verbs)
    ]


def install(context: Context, roles: Mapping[str, Iterable[Obj]], account: Ref | None) -> Outcome:
    """Make these roles, and bind them to the account, which is made with its namespace if it is missing."""
    suffix = "" if context.installation == "default" else f"-{context.installation.lower()}"
    wanted: dict[Ref, Obj] = {}
    for name, rules in roles.items():
        role = CLUSTER_ROLE.ref(None, name + suffix)
        wanted[role] = {"rules": condensed(rules)}
        if account:
            wanted[CLUSTER_ROLE_BINDING.ref(None, role.name)] = {
                "roleRef": {"apiGroup": CLUSTER_ROLE.group, "kind": CLUSTER_ROLE.name, "name": role.name},
                "subjects": [{"kind": account.kind.name, "name": account.name, "namespace": account.namespace}],
            }
    if_missing = [NAMESPACE.ref(None, account.namespace), account] if account else []
    owner = Owner(context.installation, "installation", "rbac")

    def plan(live: Live) -> list[writes.KubeWrite]:
        todo: dict[Ref, Obj] = {ref: {} for ref in if_missing if not live.get(ref)} | wanted
        return [write for ref, body in todo.items() for write in writes.ensure(ref, body, live.get(ref), owner)]

    observed = context.kube.find([*if_missing, *wanted])
    return settle(context, "cluster roles", observed, plan, lambda live: Outcome.ready())
