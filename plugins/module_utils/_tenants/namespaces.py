"""A tenant's namespace: made if it is missing, and removed only if Berth made it and nothing else is in it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from .._core import ownership, steps
from .._core.context import Context
from .._core.errors import RequestFailed, Waiting
from .._core.kinds import NAMESPACE, Kind, Obj, Ref, is_terminating, rule
from .._core.kube import Kube
from .._core.outcome import Outcome
from .._core.ownership import Owner
from .._core.settle import Live, settle
from .tenant import Tenant

COMPONENT = "namespace"
RULES = (rule(NAMESPACE, "get", "list", "create", "delete"),)
# What Kubernetes puts into every namespace, or derives from other objects.
_GIVEN = {
    ("serviceaccounts", "default"),
    ("configmaps", "kube-root-ca.crt"),
    ("configmaps", "openshift-service-ca.crt"),
}
_DERIVED = ("events", "endpoints", "leases")


def ensure(context: Context, tenants: Sequence[Tenant]) -> list[Outcome]:
    try:
        observed = context.kube.find(NAMESPACE.ref(None, tenant.namespace) for tenant in tenants)
    except RequestFailed as error:
        if error.status != 403:
            raise
        return [Outcome.ready()] * len(tenants)  # An account confined to namespaces that someone else has made.

    def plan(tenant: Tenant, live: Live) -> list[steps.Step]:
        ref = NAMESPACE.ref(None, tenant.namespace)
        if (namespace := live.get(ref)) is None:
            return steps.ensure(ref, {}, None, Owner(context.installation, COMPONENT, ref.name, tenant.name))
        if is_terminating(namespace):
            raise Waiting("NamespaceTerminating", f"{ref} is still being deleted.")
        return []

    return context.each(lambda t: settle(context.kube, observed, partial(plan, t), lambda _: Outcome.ready()), tenants)


def owned(context: Context) -> dict[str, list[Obj]]:
    """The namespaces that Berth made, by tenant."""
    found = defaultdict(list)
    for obj in context.kube.list(NAMESPACE, selector=ownership.selector(context.installation, COMPONENT)):
        if (owner := Owner.of(obj)) and owner.tenant and not is_terminating(obj):
            found[owner.tenant].append(obj)
    return found


def remove(context: Context, tenants: Collection[str]) -> list[tuple[str, Outcome]]:
    """Deleting a namespace deletes all that is in it, so one with anything of someone else's stays."""
    made = [(tenant, obj) for tenant, objs in owned(context).items() if tenant in tenants for obj in objs]
    if not made:
        return []
    try:
        obstacles = _obstacles(context, {obj["metadata"]["name"] for _, obj in made}, tenants)
    except RequestFailed as error:
        obstacles = {obj["metadata"]["name"]: f"cannot be shown to be empty ({error.msg})" for _, obj in made}

    def delete(namespace: Obj) -> Outcome:
        ref, owner = NAMESPACE.ref_of(namespace), Owner.of(namespace)
        if ref.name in obstacles or owner is None:
            return Outcome.absent().warn(f"{ref} stays, as it {obstacles.get(ref.name)}.")
        observed = {ref: namespace}
        return settle(context.kube, observed, lambda live: steps.remove(ref, live.get(ref), owner), _absent)

    return list(zip((tenant for tenant, _ in made), context.each(delete, [obj for _, obj in made]), strict=True))


def _absent(live: Live) -> Outcome:
    return Outcome.absent()


def _obstacles(context: Context, namespaces: set[str], leaving: Collection[str]) -> dict[str, str]:
    def is_foreign(kind: Kind, obj: Obj) -> bool:
        owner, metadata = Owner.of(obj), obj["metadata"]
        if is_terminating(obj):
            return False  # Its finalizers keep the namespace for as long as they need it.
        if owner and owner.installation == context.installation and owner.tenant in leaving:
            return False
        dependent = any(reference.get("controller") for reference in metadata.get("ownerReferences", ()))
        return not (dependent or (kind.plural, metadata["name"]) in _GIVEN)

    def foreign(kind: Kind) -> list[Ref]:
        found = context.kube.list_in(kind, namespaces, metadata_only=True)
        return [kind.ref_of(obj) for obj in found if is_foreign(kind, obj)]

    found = context.map(foreign, list(_namespaced_kinds(context.kube)))
    return {ref.namespace: f"holds {ref}, which is not the tenant's" for refs in found for ref in refs}


def _namespaced_kinds(kube: Kube) -> Iterator[Kind]:
    groups = kube.transport.request("GET", "/apis")["groups"]
    seen: set[tuple[str, str]] = set()
    for group, version in [("", "v1"), *((g["name"], v["version"]) for g in groups for v in g["versions"])]:
        for resource in kube.transport.request("GET", Kind(group, version, "", "").root)["resources"]:
            stored = resource["namespaced"] and {"list", "delete"} <= set(resource["verbs"])
            if stored and resource["name"] not in _DERIVED and (group, resource["name"]) not in seen:
                seen.add((group, resource["name"]))
                yield Kind(group, version, resource["name"], resource["kind"])
