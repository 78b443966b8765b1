"""Give the manager its rights, withdraw them, and take a registration off the account. Pure."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ..._core.engine.plan import Steps, Warn
from ..._core.kube.kinds import Obj, dig
from ..._core.kube.settle import Live
from ..._core.kube.writes import KubeWrite
from ..note import Note
from ..spec import EVERYWHERE, Spec
from . import tokens
from .account import Manager, binding_ref, grant_refs, is_marked, role_ref, role_reference, rules
from .snapshot import Target
from .tokens import TokenSecret


def grant(target: Target, manager: Manager, spec: Spec) -> Steps[None]:
    """Give the account a role and a binding in each of the spec's scopes."""
    yield from _warn_of_reset_rules(target.live, manager, spec)
    for scope in sorted(spec.scopes):
        yield from target.apply_to_grant(scope, manager.grant)
    yield from _warn_of_borrowed_rights(target.live, manager, spec)


def _warn_of_reset_rules(live: Live, manager: Manager, spec: Spec) -> Steps[None]:
    if not manager.adopt:
        return
    for scope in sorted(spec.scopes):
        role = live[role_ref(scope)]
        if role and not is_marked(role) and role.get("rules") != rules(scope):
            yield Warn(
                f"{spec.name}: adopting {role_ref(scope)} in the target cluster replaces its own rules "
                "with the right to do anything."
            )


def _warn_of_borrowed_rights(live: Live, manager: Manager, spec: Spec) -> Steps[None]:
    subject = f"{spec.name}: {manager.ref} in the target cluster"
    if any(dig(live[role_ref(scope)], "rules") != rules(scope) for scope in spec.scopes):
        yield Warn(f"{subject} has a role with rules of its own. adopt: true would reset them.")
    if any(dig(live[binding_ref(scope)], "roleRef") != role_reference(scope) for scope in spec.scopes):
        yield Warn(f"{subject} is bound to another role. Delete that binding to get Berth's.")
    may_reach_further = not manager.owns_account(live) or manager.scopes_of_others(live) - spec.scopes
    if spec.namespaces and may_reach_further:
        yield Warn(
            f"{subject} is also used by others, so its token may reach beyond namespaces. "
            "Choose another system_namespace."
        )


def narrow(target: Target, manager: Manager, spec: Spec) -> Steps[None]:
    """Withdraw the registration's grants outside the spec's scopes, and then their mention on the account."""
    surplus = manager.scopes(target.live) - spec.scopes
    for scope in sorted(surplus):
        yield from target.read(grant_refs([scope]))
        binding = target.live[binding_ref(scope)]
        if binding and not is_marked(binding) and manager.revoke(scope, target.live):
            yield Warn(
                f"{spec.name}: the adopted account loses its rights from {binding_ref(scope)} "
                "in the target cluster, which namespaces does not cover."
            )
    yield from _revoke(target, manager, surplus)
    yield from target.apply(manager.set_scopes(spec.scopes, target.live))


def _revoke(target: Target, manager: Manager, scopes: Iterable[str]) -> Steps[None]:
    for scope in sorted(scopes):
        yield from target.read(grant_refs([scope]))
        yield from target.apply_to_grant(scope, manager.revoke)


def release(target: Target, manager: Manager, scopes: Collection[str] = ()) -> Steps[bool]:
    """As the admin, remove a registration's share of the account. False if this cluster has no trace of it.

    The account's mention of the registration goes last, so that a killed run can be finished.
    """
    account = yield from _account_to_leave(target, manager)
    if account is None:
        return False
    before = {manager.ref: account}
    secrets = yield from _secrets_to_delete(target, manager, before)
    yield from _revoke(target, manager, manager.scopes(before).union(scopes))
    yield from target.delete_secrets(secrets)
    yield from target.apply(manager.leave(target.live))
    return True


def release_former_accounts(target: Target, manager: Manager, note: Note) -> Steps[None]:
    """Release the accounts that the registration had in other system namespaces."""
    for namespace in sorted(note.system_namespaces - {manager.system_namespace}):
        yield from release(target, Manager(namespace, manager.registration_id))


def release_as_itself(target: Target, manager: Manager, scopes: Collection[str]) -> Steps[None]:
    """Do what ``release`` does, with the manager's own token.

    The grants go last: an API server honours a token for some seconds after its revocation, but a lost grant at once.
    """
    account = yield from _account_to_leave(target, manager)
    if account is None:
        return
    before = {manager.ref: account}
    granted = manager.scopes(before).union(scopes)
    secrets = yield from _secrets_to_delete(target, manager, before)
    yield from target.read(grant_refs(granted))
    yield from target.apply(manager.leave(target.live))
    yield from target.delete_secrets(secrets)

    def revoke(scope: str, live: Live) -> list[KubeWrite]:
        return manager.revoke(scope, {**live, **before}, as_itself=True)

    for scope in sorted(granted, key=lambda scope: (scope == EVERYWHERE, scope)):
        yield from target.apply_to_grant(scope, revoke)


def _account_to_leave(target: Target, manager: Manager) -> Steps[Obj | None]:
    """The account, if the registration has a share in it, or had one before this plan started over."""
    account = yield from target.get(manager.ref)
    if account and manager.scopes(target.live):
        target.accounts_to_leave[manager] = account
    elif account and manager.adopt:
        target.accounts_to_leave.setdefault(manager, account)
    return target.accounts_to_leave.get(manager)


def _secrets_to_delete(target: Target, manager: Manager, before: Live) -> Steps[list[TokenSecret]]:
    """The registration's token Secrets, and if the account goes too, all of the account's."""
    yield from target.read_secrets(manager.system_namespace)
    secrets = target.secrets(manager.system_namespace)
    if manager.is_last_user(before):
        return [secret for secret in secrets if secret.long_lived or secret.belongs_to(manager)]
    return tokens.belonging_to(manager, secrets)
