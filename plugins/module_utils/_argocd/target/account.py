"""The manager account and its rights in the target cluster, under the names that Argo CD gives them. Pure.

Several registrations can share an account, and several accounts a binding. So each registration
lists its scopes on the account, and nothing goes while another one needs it.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..._core.errors import BerthError
from ..._core.kube import merge
from ..._core.kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING, SERVICE_ACCOUNT, Obj, Ref, dig
from ..._core.kube.marks import ownership
from ..._core.kube.settle import Live
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..spec import EVERYWHERE

ACCOUNT = "argocd-manager"
MARK = {ownership.COMPONENT: "argocd-manager"}
_SCOPES = "berth.infra/holder-"
"""With a registration's id after it, the account's annotation that lists that registration's scopes."""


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
    """The write, if one is needed, that gives the object these fields. A new object always gets the mark."""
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
    registration_id: str
    adopt: bool = False

    @property
    def ref(self) -> Ref:
        return SERVICE_ACCOUNT.ref(self.system_namespace, ACCOUNT)

    def _scopes_by_registration(self, live: Live) -> dict[str, set[str]]:
        annotations = dig(live.get(self.ref), "metadata", "annotations") or {}
        ours = {key: text for key, text in annotations.items() if key.startswith(_SCOPES)}
        return {key.removeprefix(_SCOPES): set(text.split(",")) for key, text in ours.items()}

    def scopes(self, live: Live) -> set[str]:
        """Where this registration has grants, by the account's word."""
        return self._scopes_by_registration(live).get(self.registration_id, set())

    def scopes_of_others(self, live: Live) -> set[str]:
        others = self._scopes_by_registration(live)
        others.pop(self.registration_id, None)
        return set().union(*others.values())

    def owns_account(self, live: Live) -> bool:
        return self.adopt or is_marked(live.get(self.ref))

    def set_scopes(self, scopes: Iterable[str], live: Live) -> list[KubeWrite]:
        """Make the account if need be, and list on it the scopes in which this registration has grants."""
        wanted = {"metadata": {"annotations": {f"{_SCOPES}{self.registration_id}": ",".join(sorted(scopes)) or None}}}
        return _write(self.ref, live.get(self.ref), wanted, mark=self.adopt)

    def _others_in(self, binding: Obj | None) -> list[Obj]:
        ours = ("ServiceAccount", self.system_namespace, ACCOUNT)
        subjects = dig(binding, "subjects") or ()
        return [each for each in subjects if (each["kind"], each.get("namespace"), each["name"]) != ours]

    def _is_bound(self, binding: Obj | None) -> bool:
        return len(self._others_in(binding)) < len(dig(binding, "subjects") or ())

    def grant(self, scope: str, live: Live) -> list[KubeWrite]:
        """Bind the account to the role. One that someone else made keeps its rules, which may be narrow on purpose."""
        role, binding = live.get(role_ref(scope)), live.get(binding_ref(scope))
        writes = []
        if role is None or self.adopt or is_marked(role):
            writes += _role_writes(scope, role)
        wanted: Obj = {}
        if not self._is_bound(binding):
            if binding and binding.get("roleRef") != role_reference(scope):
                msg = f"{binding_ref(scope)} in the target cluster binds another role. Delete or rename it."
                raise BerthError(Reason.NOT_OWNED, msg)
            subject = {"kind": "ServiceAccount", "name": ACCOUNT, "namespace": self.system_namespace}
            wanted = {"roleRef": role_reference(scope), "subjects": [*self._others_in(binding), subject]}
        return writes + _write(binding_ref(scope), binding, wanted, mark=self.adopt)

    def revoke(self, scope: str, live: Live, *, as_itself: bool = False) -> list[KubeWrite]:
        """Withdraw a grant. The manager cannot delete both role and binding, so it leaves one to garbage collection."""
        role, binding = live.get(role_ref(scope)), live.get(binding_ref(scope))
        if scope in self.scopes_of_others(live):
            return []
        if binding and not (self.owns_account(live) or is_marked(binding)):
            return []
        if others := self._others_in(binding):
            if not self._is_bound(binding):
                return []
            return [KubeWrite("patch", binding_ref(scope), binding, {"subjects": others})]
        writes = [KubeWrite("delete", binding_ref(scope), binding)] if binding else []
        if not (role and (self.adopt or is_marked(role))):
            return writes
        if as_itself and binding:
            owners = [ownership.reference_to(binding_ref(scope).kind, binding, controller=False)]
            return _write(role_ref(scope), role, {"metadata": {"ownerReferences": owners}}, mark=False) + writes
        if as_itself and _is_left_to_collector(scope, role):
            return []
        return [*writes, KubeWrite("delete", role_ref(scope), role)]

    def is_last_user(self, live: Live) -> bool:
        """Whether the account goes with this registration."""
        return self.owns_account(live) and not self.scopes_of_others(live)

    def leave(self, live: Live) -> list[KubeWrite]:
        """Delete the account, or only this registration's scopes if the account is not its alone."""
        account = live.get(self.ref)
        if account is None:
            return []
        if self.is_last_user(live):
            return [KubeWrite("delete", self.ref, account)]
        return self.set_scopes((), live)


def _is_left_to_collector(scope: str, role: Obj) -> bool:
    """Whether the role already goes with its binding."""
    owners = dig(role, "metadata", "ownerReferences") or ()
    return any(owner.get("name") == binding_ref(scope).name for owner in owners)


def _role_writes(scope: str, role: Obj | None) -> list[KubeWrite]:
    """Rules are compared exactly, because a field that someone adds to a rule narrows it."""
    if is_marked(role) and dig(role, "rules") == rules(scope):
        return []
    body = {"metadata": {"labels": MARK}, "rules": rules(scope)}
    return [KubeWrite("patch" if role else "create", role_ref(scope), role, body)]
