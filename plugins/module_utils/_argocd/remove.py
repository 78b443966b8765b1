"""Take one cluster out of Argo CD. The entry goes last, as it is what leads a later run to the target."""

from __future__ import annotations

from dataclasses import replace

from .._core.engine.outcome import Outcome
from .._core.errors import BerthError, Bug, RequestFailed
from .._core.kube.kubeconfig import Endpoint
from .._core.task.context import Context
from . import plan
from .backends.store import Store
from .entry import Entry
from .journal import Journal
from .reasons import ArgoCDReason
from .spec import Spec, scopes_of
from .target.account import Manager
from .target.visit import Target


def clean_as_manager(context: Context, entry: Entry, manager: Manager, journal: Journal, why: str = "") -> None:
    """Clean the target with Argo CD's own token, or say what stays there."""
    if entry.endpoint:
        try:
            with Target(context, entry.endpoint, journal) as target:
                target.release(manager, scopes_of(entry.namespaces), as_itself=True)
            return
        except BerthError as error:
            why = f"{why} {error.msg}"
    warn_of_remains(entry, manager, journal, why or "Berth has no credentials for it.")


def warn_of_remains(entry: Entry, manager: Manager, journal: Journal, why: str) -> None:
    journal.warnings.append(f"{entry.name}: {manager.ref} and its rights may remain in {entry.server}. {why.strip()}")


class Removal:
    """``admin`` is the kubeconfig's endpoint, or the reason why there is none."""

    def __init__(self, context: Context, store: Store, spec: Spec, admin: Endpoint | BerthError | None) -> None:
        self.context, self.store, self.spec, self.admin = context, store, spec, admin
        self.server = admin.server if isinstance(admin, Endpoint) else None
        self.known = store.related(spec, self.server)
        self.journal = Journal.begin(spec, self.known)
        self.cleaned = False

    def run(self) -> Outcome:
        return self.journal.run(self._attempt, self._reread)

    def look(self) -> Outcome:
        """What would stop ``run``, from Argo CD alone."""

        def attempt() -> Outcome:
            self._removable()
            return Outcome.absent()

        return self.journal.run(attempt, self._reread)

    def _reread(self) -> None:
        self.known = self.store.reread(self.known, self.server)

    def _removable(self) -> list[Entry]:
        entries = plan.to_remove(self.spec, self.server, self.known)
        for entry in entries:
            if isinstance(self.admin, BerthError) and not plan.is_ours(self.spec, entry):
                raise self.admin  # The kubeconfig was to say which cluster is meant, and this may be a namesake.
            self.store.guard(self.spec, entry, "remove", self.journal)
        return entries

    def _attempt(self) -> Outcome:
        entries = self._removable()
        if isinstance(self.admin, (RequestFailed, Bug)):
            raise self.admin  # The kubeconfig may well be there, and without the entry no later run would look for it.
        if not self.cleaned:
            self._clean(entries[0] if entries else None)
            self.cleaned = True
        for entry in entries:
            self._delete(entry)
        if not entries:
            self._explain_nothing_found()
        return Outcome.absent(server=entries[0].server if entries else self.server)

    def _delete(self, entry: Entry) -> None:
        entry.check_not_terminating()
        held = self.store.write(entry, None, self.journal)
        if not plan.is_ours(self.spec, entry):
            self.journal.warnings.append(f"{entry} was not this item's, and is removed because of adopt: true.")
        if held:
            held.check_not_terminating()

    def _explain_nothing_found(self) -> None:
        self.journal.warnings += [f"{entry} is not this item's, so it stays." for entry in self.known]
        if self.store.is_missing:
            self.journal.warnings.append(
                f"{self.spec.name}: namespace {self.store.place} does not exist, so no Argo CD was searched. "
                "If there is one, set argocd_namespace or argocd_url."
            )

    def _clean(self, entry: Entry | None) -> None:
        """Remove the registration's share of the target, or warn of what stays there."""
        if entry is None:
            self._clean_without_entry()
            return
        ours = plan.is_ours(self.spec, entry)
        namespace = entry.record.system_namespace if entry.record else self.spec.system_namespace
        manager = Manager(namespace, plan.holder_for(self.spec, self.store.place, entry), self.spec.adopt)
        why = self.admin.msg if isinstance(self.admin, BerthError) else ""
        try:
            if isinstance(self.admin, Endpoint) and self._clean_as_admin(self.admin, entry, manager):
                return
        except BerthError as error:
            if entry.server == self.server and error.reason == ArgoCDReason.TARGET_UNREACHABLE:
                warn_of_remains(entry, manager, self.journal, error.msg)
                return
            if not ours:
                raise  # A kubeconfig that does not work gives no claim to someone else's entry.
            why = error.msg
        if ours:
            clean_as_manager(self.context, entry, manager, self.journal, why)
        else:
            warn_of_remains(entry, manager, self.journal, "Berth does not use the token of someone else's entry.")

    def _clean_as_admin(self, admin: Endpoint, entry: Entry, manager: Manager) -> bool:
        """False if the kubeconfig leads to another cluster than the entry."""
        same_server = entry.server == admin.server
        former = entry.record.system_namespaces - {manager.system_namespace} if entry.record else set()
        with Target(self.context, admin, self.journal) as target:
            for namespace in sorted(former):
                target.release(Manager(namespace, manager.holder), ())
            # At another address, only the note on the account shows that this is the same cluster.
            there = manager if same_server else replace(manager, adopt=False)
            return target.release(there, scopes_of(entry.namespaces)) or same_server

    def _clean_without_entry(self) -> None:
        """There may be what a killed run made. If that was an adoption, the entry that stays still needs it."""
        if not isinstance(self.admin, Endpoint) or any(entry.server == self.server for entry in self.known):
            return
        manager = Manager(self.spec.system_namespace, plan.holder_for(self.spec, self.store.place, None))
        try:
            with Target(self.context, self.admin, self.journal) as target:
                target.release(manager, ())
        except BerthError as error:
            if (
                self.journal.changes or error.reason != ArgoCDReason.TARGET_UNREACHABLE
            ):  # A cluster that is gone is no news.
                warn_of_remains(Entry(self.spec.name, self.admin.server), manager, self.journal, error.msg)
