"""Take one cluster out of Argo CD. The entry goes last, as it is what leads a later run to the target."""

from __future__ import annotations

from dataclasses import replace

from .._core.context import Context
from .._core.errors import BerthError
from .._core.kubeconfig import Endpoint
from .._core.outcome import Outcome
from . import plan
from .entry import Entry
from .journal import Journal
from .manager import Manager
from .spec import Spec, scopes_of
from .store import Store
from .target import Target


def clean_as_manager(context: Context, entry: Entry, manager: Manager, journal: Journal, why: str = "") -> None:
    """Clean the target with Argo CD's own token, or say what stays there."""
    if entry.endpoint:
        try:
            with Target(context, entry.endpoint, journal) as target:
                target.release(manager, scopes_of(entry.namespaces), as_itself=True)
            return
        except BerthError as error:
            why = f"{why} {error.msg}"
    _warn(entry, manager, journal, why or "Berth has no credentials for it.")


def _warn(entry: Entry, manager: Manager, journal: Journal, why: str) -> None:
    journal.warnings.append(f"{entry.name}: {manager.ref} and its rights may remain in {entry.server}. {why.strip()}")


class Removal:
    """``admin`` is the kubeconfig's endpoint, or the reason why there is none."""

    def __init__(self, context: Context, store: Store, spec: Spec, admin: Endpoint | BerthError | None) -> None:
        self.context, self.store, self.spec, self.admin = context, store, spec, admin
        self.server = admin.server if isinstance(admin, Endpoint) else None
        self.journal = Journal()
        self.known = store.related(spec, self.server)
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
        if not self.cleaned:
            self._clean(entries[0] if entries else None)
            self.cleaned = True
        for entry in entries:
            self.store.write(entry, None, self.journal)
        if not entries:
            self.journal.warnings += [f"{entry} is not this item's, so it stays." for entry in self.known]
        return Outcome.absent(server=entries[0].server if entries else self.server)

    def _clean(self, entry: Entry | None) -> None:
        """With no entry there may still be what a killed run made, but an unreachable target is then no news."""
        spec = self.spec
        namespace = entry.record.system_namespace if entry and entry.record else spec.system_namespace
        adopt = bool(entry and (spec.adopt or not plan.is_ours(spec, entry)))
        manager = Manager(namespace, plan.holder_for(spec, self.store.place, entry), adopt)
        same_server = entry is None or entry.server == self.server
        why = self.admin.msg if isinstance(self.admin, BerthError) else ""
        if isinstance(self.admin, Endpoint):
            try:
                with Target(self.context, self.admin, self.journal) as target:
                    for other in sorted(entry.record.system_namespaces - {namespace}) if entry and entry.record else ():
                        target.release(Manager(other, manager.holder), ())
                    # At another address, only the note on the account shows that this is the same cluster.
                    there = manager if same_server else replace(manager, adopt=False)
                    if target.release(there, scopes_of(entry.namespaces) if entry else ()) or same_server:
                        return
            except BerthError as error:
                why = error.msg
                if entry and same_server and error.reason == "TargetUnreachable":
                    _warn(entry, manager, self.journal, why)
                    return
        if entry:
            clean_as_manager(self.context, entry, manager, self.journal, why)
