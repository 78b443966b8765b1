"""The manager account and its rights in the target cluster, under the names that Argo CD gives them. Pure.

Several registrations can share an account, and several accounts a binding. So each registration
notes its scopes on the account, and nothing goes while another one needs it.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..._core.errors import BerthError
from ..._core.kube import merge, ownership
from ..._core.kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING, SERVICE_ACCOUNT, Obj, Ref, dig
from ..._core.kube.settle import Live
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..spec import EVERYWHERE

ACCOUNT = "argocd-manager"
MARK = {ownership.COMPONENT: "argocd-manager"}
_HOLDER = "berth.infra/holder-"


def role_ref(scope: str) -> Ref:
    return (CLUSTER_ROLE if scope == EVERYWHERE else ROLE).ref(scope, f"{ACCOUNT}-role")


def binding_ref(scope: str) -> Ref:
    return (CLUSTER_ROLE_BINDING if scope == EVERYWHERE else ROLE_BINDING).ref(scope, f"{ACCOUNT}-role-binding")


def role_reference(scope: str) -> Obj:
    """A binding's ``roleRef``."""
    return {"apiGroup": ROLE.group, "kind": role_ref(scope).kind.name, "name": role_ref(scope).name}


def grant_refs(scopes: Iterable[str]) -> list[Ref]:
    return [ref for scope in sorted(scopes) for ref in (role_ref(scope), binding_ref(scope))]


def rules(scope: str) -> list[Obj]:
    resources = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
    return [resources, {"nonResourceURLs": ["*"], "verbs": ["*"]}] if scope == EVERYWHERE else [resources]


def is_marked(obj: Obj | None) -> bool:
    """Whether Berth made or adopted it."""
    return MARK.items() <= (dig(obj, "metadata", "labels") or {}).items()


def _write(ref: Ref, live: Obj | None, wanted: Obj, *, mark: bool) -> list[KubeWrite]:
    if mark or live is None:
        wanted = {**wanted, "metadata": wanted.get("metadata", {}) | {"labels": MARK}}
    if live is None:
        return [KubeWrite("create", ref, body=wanted)]
    patch = merge.difference(live, wanted)
    return [KubeWrite("patch", ref, live, patch)] if patch else []


@dataclass(frozen=True)
class Manager:
    """One registration's share of the account."""

    system_namespace: str
    holder: str
    adopt: bool = False

    @property
    def ref(self) -> Ref:
        return SERVICE_ACCOUNT.ref(self.system_namespace, ACCOUNT)

    def _holders(self, live: Live) -> dict[str, set[str]]:
        notes = (dig(live.get(self.ref), "metadata", "annotations") or {}).items()
        return {key.removeprefix(_HOLDER): set(text.split(",")) for key, text in notes if key.startswith(_HOLDER)}

    def held(self, live: Live) -> set[str]:
        return self._holders(live).get(self.holder, set())

    def held_by_others(self, live: Live) -> set[str]:
        return {scope for holder, scopes in self._holders(live).items() if holder != self.holder for scope in scopes}

    def owns_account(self, live: Live) -> bool:
        return self.adopt or is_marked(live.get(self.ref))

    def note(self, scopes: Iterable[str], live: Live) -> list[KubeWrite]:
        """Make the account if need be, and note on it the scopes in which this registration has grants."""
        wanted = {"metadata": {"annotations": {f"{_HOLDER}{self.holder}": ",".join(sorted(scopes)) or None}}}
        return _write(self.ref, live.get(self.ref), wanted, mark=self.adopt)

    def _others_in(self, binding: Obj | None) -> list[Obj]:
        ours = ("ServiceAccount", self.system_namespace, ACCOUNT)
        subjects = dig(binding, "subjects") or ()
        return [each for each in subjects if (each["kind"], each.get("namespace"), each["name"]) != ours]

    def _is_bound(self, binding: Obj | None) -> bool:
        return len(self._others_in(binding)) < len(dig(binding, "subjects") or ())

    def grant(self, scope: str, live: Live) -> list[KubeWrite]:
        """A role that someone else made keeps its rules, which may have been narrowed on purpose."""
        role, binding = live.get(role_ref(scope)), live.get(binding_ref(scope))
        steps = []
        if role is None or self.adopt or is_marked(role):
            steps += _role_steps(scope, role)
        target = role_reference(scope)
        wanted: Obj = {}
        if not self._is_bound(binding):
            if binding and binding.get("roleRef") != target:
                msg = f"{binding_ref(scope)} in the target cluster binds another role. Delete or rename it."
                raise BerthError(Reason.NOT_OWNED, msg)
            subject = {"kind": "ServiceAccount", "name": ACCOUNT, "namespace": self.system_namespace}
            wanted = {"roleRef": target, "subjects": [*self._others_in(binding), subject]}
        return steps + _write(binding_ref(scope), binding, wanted, mark=self.adopt)

    def revoke(self, scope: str, live: Live, *, as_itself: bool = False) -> list[KubeWrite]:
        """Withdraw a grant. The manager cannot delete both role and binding, so it leaves one to garbage collection."""
        role, binding = live.get(role_ref(scope)), live.get(binding_ref(scope))
        if scope in self.held_by_others(live) or (binding and not (self.owns_account(live) or is_marked(binding))):
            return []
        if others := self._others_in(binding):
            return (
                [KubeWrite("patch", binding_ref(scope), binding, {"subjects": others})]
                if self._is_bound(binding)
                else []
            )
        steps = [KubeWrite("delete", binding_ref(scope), binding)] if binding else []
        if not (role and (self.adopt or is_marked(role))):
            return steps
        if as_itself and binding:
            owners = [ownership.reference_to(binding_ref(scope).kind, binding, controller=False)]
            return _write(role_ref(scope), role, {"metadata": {"ownerReferences": owners}}, mark=False) + steps
        return [*steps, KubeWrite("delete", role_ref(scope), role)]

    def goes_with_us(self, live: Live) -> bool:
        return self.owns_account(live) and not self.held_by_others(live)

    def leave(self, live: Live) -> list[KubeWrite]:
        """Delete the account, or only this registration's note if the account is not its alone."""
        account = live.get(self.ref)
        if account is None:
            return []
        return [KubeWrite("delete", self.ref, account)] if self.goes_with_us(live) else self.note((), live)


def _role_steps(scope: str, role: Obj | None) -> list[KubeWrite]:
    """Rules are compared exactly, because a field that someone adds to a rule narrows it."""
    if is_marked(role) and dig(role, "rules") == rules(scope):
        return []
    body = {"metadata": {"labels": MARK}, "rules": rules(scope)}
    return [KubeWrite("patch" if role else "create", role_ref(scope), role, body)]
