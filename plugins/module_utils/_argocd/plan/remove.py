"""Plan a cluster's removal. The entry goes last, as it is what leads a later run to the target. Pure."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._core.engine.outcome import Outcome
from ..._core.engine.plan import Plan, Steps, Warn
from ..._core.errors import BerthError, Bug, RequestFailed
from ..._core.http.endpoint import Endpoint
from ..backends.steps import EntryWrite, IsNamespaceMissing, refuse_if_in_use
from ..entry import Entry
from ..reasons import ArgoCDReason
from ..sources import Admin, server_of
from ..spec import Spec, scopes_of
from ..target import rights
from ..target.account import Manager
from . import matching
from .applications import Action
from .matching import is_ours
from .snapshot import Progress, Snapshot


def plan_removal(spec: Spec, admin: Admin, snapshot: Snapshot, progress: Progress) -> Plan:
    """Yield the steps that clean the target, as far as it can be reached, and then delete the entries."""
    entries = yield from _removable(spec, admin, snapshot)
    if isinstance(admin, (RequestFailed, Bug)):
        raise admin  # The kubeconfig may well be there, and without the entry no later run would look for it.

    if not progress.is_done_with_target:
        cleaning = _Cleaning(spec, admin, snapshot, progress)
        if entries:
            yield from cleaning.with_entry(entries[0])
        else:
            yield from cleaning.without_entry()
        progress.is_done_with_target = True

    if not entries:
        yield from _explain_nothing_found(spec, snapshot)
        return Outcome.absent(server=server_of(admin))
    for entry in entries:
        yield from _delete(spec, entry)
    return Outcome.absent(server=entries[0].server)


def plan_obstacles(spec: Spec, snapshot: Snapshot, progress: Progress) -> Plan:
    """Fail with what would stop the removal, as far as Argo CD alone shows it. It yields no write."""
    yield from _removable(spec, None, snapshot)
    return Outcome.absent()


def _removable(spec: Spec, admin: Admin, snapshot: Snapshot) -> Steps[list[Entry]]:
    entries = matching.to_remove(spec, server_of(admin), snapshot.entries)
    for entry in entries:
        if isinstance(admin, BerthError) and not is_ours(spec, entry):
            raise admin  # The kubeconfig was to say which cluster is meant, and this may be a namesake.
        yield from refuse_if_in_use(spec, entry, Action.REMOVE)
    return entries


@dataclass(frozen=True)
class _Cleaning:
    """Remove the registration's share of the target, or warn of what stays there."""

    spec: Spec
    admin: Admin
    snapshot: Snapshot
    progress: Progress

    def with_entry(self, entry: Entry) -> Steps[None]:
        """Use the admin's kubeconfig, and failing that Argo CD's own token."""
        spec, admin, progress = self.spec, self.admin, self.progress
        namespace = entry.note.system_namespace if entry.note else spec.system_namespace
        manager = Manager(namespace, matching.registration_id(spec, self.snapshot.location, entry), spec.adopt)
        if isinstance(admin, Endpoint) and not progress.admin_failure:
            try:
                if (yield from self._as_admin(admin, entry, manager)):
                    return
            except BerthError as error:
                if entry.server == admin.server and error.reason == ArgoCDReason.TARGET_UNREACHABLE:
                    yield _remains(entry, manager, error.msg)
                    return
                if not is_ours(spec, entry):
                    raise  # A kubeconfig that does not work gives no claim to someone else's entry.
                progress.admin_failure = error
        failure = admin if isinstance(admin, BerthError) else progress.admin_failure
        yield from clean_with_own_token(spec, entry, manager, self.snapshot, failure.msg if failure else "")

    def _as_admin(self, admin: Endpoint, entry: Entry, manager: Manager) -> Steps[bool]:
        """False if the kubeconfig leads to another cluster than the entry."""
        target, scopes = self.snapshot.target(admin), scopes_of(entry.namespaces)
        if entry.note:
            yield from rights.release_former_accounts(target, manager, entry.note)
        if entry.server == admin.server:
            yield from rights.release(target, manager, scopes)
            return True
        # At another address, only the account's mention of the registration shows that this is the same cluster.
        return (yield from rights.release(target, replace(manager, adopt=False), scopes))

    def without_entry(self) -> Steps[None]:
        """Remove what a killed registration may have made."""
        spec, admin = self.spec, self.admin
        if not isinstance(admin, Endpoint):
            return
        if any(entry.server == admin.server for entry in self.snapshot.entries):
            return  # If that was an adoption, the entry that stays still needs the account.
        manager = Manager(spec.system_namespace, matching.registration_id(spec, self.snapshot.location, None))
        try:
            yield from rights.release(self.snapshot.target(admin), manager)
        except BerthError as error:
            is_gone = error.reason == ArgoCDReason.TARGET_UNREACHABLE and not self.progress.has_written
            if not is_gone:
                yield _remains(Entry(spec.name, admin.server), manager, error.msg)


def clean_with_own_token(spec: Spec, entry: Entry, manager: Manager, snapshot: Snapshot, why: str = "") -> Steps[None]:
    """Clean the entry's cluster with the entry's token, or warn of what stays there. ``why`` opens that warning."""
    if not is_ours(spec, entry):
        yield _remains(entry, manager, "Berth does not use the token of someone else's entry.")
        return
    if entry.endpoint is None:
        yield _remains(entry, manager, why or "Berth has no credentials for it.")
        return
    try:
        yield from rights.release_as_itself(snapshot.target(entry.endpoint), manager, scopes_of(entry.namespaces))
    except BerthError as error:
        yield _remains(entry, manager, f"{why} {error.msg}")


def _remains(entry: Entry, manager: Manager, why: str) -> Warn:
    return Warn(f"{entry.name}: {manager.ref} and its rights may remain in {entry.server}. {why.strip()}")


def _delete(spec: Spec, entry: Entry) -> Steps[None]:
    entry.check_not_terminating()
    remaining: Entry | None = yield EntryWrite(entry, None)
    if not is_ours(spec, entry):
        yield Warn(f"{entry} was not this item's, and is removed because of adopt: true.")
    if remaining:
        remaining.check_not_terminating()


def _explain_nothing_found(spec: Spec, snapshot: Snapshot) -> Steps[None]:
    for entry in snapshot.entries:
        yield Warn(f"{entry} is not this item's, so it stays.")
    if (yield IsNamespaceMissing()):
        yield Warn(
            f"{spec.name}: namespace {snapshot.location} does not exist, so no Argo CD was searched. "
            "If there is one, set argocd_namespace or argocd_url."
        )
