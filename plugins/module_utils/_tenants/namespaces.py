"""A tenant's namespace: made if it is missing, and removed only if Berth made it and nothing else is in it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from .._core.engine.outcome import Outcome
from .._core.errors import RequestFailed, Waiting
from .._core.kube import writes
from .._core.kube.kinds import NAMESPACE, Obj, Ref, dig, is_terminating, rule
from .._core.kube.marks import ownership
from .._core.kube.marks.ownership import Owner
from .._core.kube.settle import Live, settle
from .._core.reasons import Reason
from .._core.task.context import Context
from . import contents
from .tenant import Tenant

COMPONENT = "namespace"
RULES = (rule(NAMESPACE, "get", "list", "create", "patch", "delete"),)


def ensure(context: Context, tenants: Sequence[Tenant]) -> list[Outcome]:
    """Make each tenant's namespace if it is missing. An outcome has the ``uid``, where that can be read."""
    try:
        observed = context.kube.find(NAMESPACE.ref(None, tenant.namespace) for tenant in tenants)
    except RequestFailed as error:
        if error.status != 403:
            raise
        return [Outcome.ready()] * len(tenants)  # An account confined to namespaces that someone else has made.

    def plan(tenant: Tenant, live: Live) -> list[writes.KubeWrite]:
        ref = NAMESPACE.ref(None, tenant.namespace)
        if (namespace := live.get(ref)) is None:
            return writes.ensure(ref, {}, None, Owner(context.installation, COMPONENT, ref.name, tenant.name))
        if is_terminating(namespace):
            raise Waiting(Reason.NAMESPACE_TERMINATING, f"{ref} is still being deleted.")
        return []

    def report(tenant: Tenant, live: Live) -> Outcome:
        return Outcome.ready(uid=dig(live.get(NAMESPACE.ref(None, tenant.namespace)), "metadata", "uid"))

    def one(tenant: Tenant) -> Outcome:
        title = f"Namespace {tenant.namespace}"
        return settle(context, title, observed, partial(plan, tenant), partial(report, tenant))

    # Of the tenants that share a namespace, the first makes it. So a preview says what the real run does.
    makers: dict[str, Tenant] = {}
    for tenant in tenants:
        makers.setdefault(tenant.namespace, tenant)
    outcomes = dict(zip(makers, context.each(one, list(makers.values())), strict=True))
    shared = {namespace: replace(outcome, changes=()) for namespace, outcome in outcomes.items()}
    return [(outcomes if tenant is makers[tenant.namespace] else shared)[tenant.namespace] for tenant in tenants]


def owned(context: Context) -> dict[str, list[Obj]]:
    """The namespaces that Berth made, by tenant."""
    found = defaultdict(list)
    for obj in context.kube.list(NAMESPACE, selector=ownership.selector(context.installation, COMPONENT)):
        if (owner := Owner.of(obj)) and owner.tenant and not is_terminating(obj):
            found[owner.tenant].append(obj)
    return found


def remove(context: Context, leaving: Collection[str], made: Sequence[Obj]) -> list[Outcome]:
    """Delete these namespaces. That deletes all in them, so one that holds more than the ``leaving`` tenants' stays."""
    names = {namespace["metadata"]["name"] for namespace in made}
    try:
        foreign = contents.foreign_objects(context, names, leaving)
        obstacles = {ref.namespace: f"holds {ref}, which is not the tenant's" for ref in foreign}
    except RequestFailed as error:
        obstacles = dict.fromkeys(names, f"cannot be shown to be empty ({error.msg})")

    def one(namespace: Obj) -> Outcome:
        ref = NAMESPACE.ref_of(namespace)
        if ref.name in obstacles:
            return Outcome.absent().warn(f"{ref} stays, as it {obstacles[ref.name]}.")
        return delete_marked(context, ref, namespace)

    return context.each(one, made)


def delete_marked(context: Context, ref: Ref, seen: Obj) -> Outcome:
    """Delete an object that was found by its marks, unless it has got other marks since."""
    owner = Owner.of(seen)

    def plan(live: Live) -> list[writes.KubeWrite]:
        return writes.remove(ref, live.get(ref), owner) if owner else []

    return settle(context, str(ref), {ref: seen}, plan, lambda live: Outcome.absent())
