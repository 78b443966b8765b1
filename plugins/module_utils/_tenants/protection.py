"""Store ``tenant_protected`` in the cluster, so that it holds when the inventory is lost or mistyped.

The mark is an empty Secret: every role that Berth has installed may write Secrets, and not each may change a namespace.
"""

from __future__ import annotations

from collections.abc import Sequence

from .._core.engine.outcome import Outcome
from .._core.errors import BerthError
from .._core.kube import writes
from .._core.kube.kinds import SECRET, Obj, Ref
from .._core.kube.marks.ownership import Owner
from .._core.kube.settle import Live, settle
from .._core.reasons import Reason
from .._core.task.context import Context
from . import mark_secrets
from .mark_secrets import MarkSecrets
from .namespaces import delete_marked
from .reasons import TenantReason
from .tenant import Tenant

COMPONENT = mark_secrets.PROTECTION


def _ref(tenant: Tenant, secrets: MarkSecrets) -> Ref:
    """A mark that exists keeps its name, whatever the tenant is called by now."""
    marked = [ref for ref in secrets.of(tenant.name, COMPONENT) if ref.namespace == tenant.namespace]
    return marked[0] if marked else mark_secrets.ref(tenant.namespace, tenant.named_after, "protected")


def _owner(context: Context, tenant: str) -> Owner:
    return Owner(context.installation, COMPONENT, tenant, tenant)


def converge(context: Context, secrets: MarkSecrets, tenants: Sequence[Tenant]) -> list[Outcome]:
    """Give the protected tenants a mark, and take it from the others."""
    try:
        observed = secrets.found
    except BerthError as error:
        return [_unstored(Outcome.of(error)) if tenant.protected else Outcome.ready() for tenant in tenants]

    def one(tenant: Tenant) -> Outcome:
        ref, owner = _ref(tenant, secrets), _owner(context, tenant.name)
        if not tenant.protected and ref not in observed:
            return Outcome.ready()

        def plan(live: Live) -> list[writes.KubeWrite]:
            if tenant.protected:
                return writes.ensure(ref, {}, live.get(ref), owner)
            return writes.remove(ref, live.get(ref), owner)

        return _unstored(settle(context, str(ref), observed, plan, lambda live: Outcome.ready()))

    return context.each(one, tenants)


def _unstored(outcome: Outcome) -> Outcome:
    """Turn a missing right into a warning. A role of the user's own may have none on Secrets."""
    if outcome.reason != Reason.FORBIDDEN:
        return outcome
    advice = "Give the account the cluster role that berth.infra.setup makes."
    return Outcome.ready().warn(f"tenant_protected could not be stored in the cluster. {advice} {outcome.msg}")


def remove(context: Context, mark: Obj) -> Outcome:
    return delete_marked(context, SECRET.ref_of(mark), mark)


def refusal(tenant: Tenant, marked: Sequence[str]) -> BerthError | None:
    """Why protection forbids the tenant's removal, if it does.

    ``marked`` names what carries the stored mark. It counts only if the inventory does not list the tenant.
    """
    if tenant.protected:
        return BerthError(TenantReason.PROTECTED, "This tenant is protected. Set it to false to offboard the tenant.")
    if tenant.listed or not marked:
        return None
    way_out = "Check -i. To offboard the tenant, list it in the inventory with tenant_protected: false."
    return BerthError(
        TenantReason.PROTECTED, f"The inventory does not list this tenant, and {marked[0]} protects it. {way_out}"
    )
