"""Plan a cluster's registration: prepare the target, store the entry, then withdraw what it replaced. Pure."""

from __future__ import annotations

from dataclasses import replace

from ..._core import clock
from ..._core.engine.outcome import Outcome
from ..._core.engine.plan import Plan, Steps, Warn
from ..._core.http.endpoint import Endpoint
from ..._core.kube.kinds import SECRET, Obj, dig
from ..backends.steps import EntryWrite, ExpectNamespace, refuse_if_in_use
from ..entry import Entry, values_of
from ..note import NOTE, Note
from ..spec import EVERYWHERE, Spec, scopes_of
from ..target import rights, tokens
from ..target.account import Manager, grant_refs
from ..target.steps import ConfirmReplaced, ExpectNamespaces
from ..target.tokens import TokenSecret
from . import adoption, matching
from .applications import Action
from .credentials import Credentials, Health
from .matching import is_ours
from .remove import clean_with_own_token
from .snapshot import Progress, Snapshot


def plan_registration(spec: Spec, admin: Endpoint, snapshot: Snapshot, progress: Progress) -> Plan:
    """Yield the steps that leave Argo CD with one entry for the cluster, and that entry with a working token."""
    return (yield from _Registration(spec, admin, snapshot, progress).plan())


class _Registration:
    """``old`` is the cluster's entry as it was read, and ``entry`` what the plan has made of it so far."""

    def __init__(self, spec: Spec, admin: Endpoint, snapshot: Snapshot, progress: Progress) -> None:
        self.spec, self.admin, self.snapshot, self.progress = spec, admin, snapshot, progress
        self.old, self.extras, adopt = matching.match(spec, admin.server, snapshot.entries)
        registration_id = matching.registration_id(spec, snapshot.location, self.old)
        self.manager = Manager(spec.system_namespace, registration_id, adopt)
        self.target = snapshot.target(admin)

    @property
    def entry(self) -> Entry | None:
        return self.snapshot.stored or self.old

    @property
    def note(self) -> Note:
        if self.entry and self.entry.note:
            return self.entry.note
        return Note(self.manager.registration_id, self.spec.system_namespace)

    def plan(self) -> Plan:
        yield from self._refuse_obstacles()
        if self.progress.oldest_generation is None:
            self.progress.oldest_generation = yield from self._oldest_generation()
        credentials = Credentials(
            self.spec, self.admin, self.manager, self.entry, self.note, self.snapshot, self.progress
        )
        health = yield from credentials.probe()
        if self.entry and health == Health.INTACT and not self._has_work_in_target(self.entry):
            yield from self._store(self.note, self.entry.config)
        else:
            yield from self._repair(credentials, health)
        yield from self._delete_extras()
        return (yield from self._report())

    def _refuse_obstacles(self) -> Steps[None]:
        if self.old is None:
            return
        self.old.check_not_terminating()
        for entry in (self.old, *self.extras):
            if entry.server != self.admin.server:
                yield from refuse_if_in_use(self.spec, entry, Action.MOVE)
            elif entry.name != self.spec.name:
                yield from refuse_if_in_use(self.spec, entry, Action.RENAME)

    def _oldest_generation(self) -> Steps[int]:
        if not (self.spec.rotate_token and self.old and self.old.listed):
            return 0
        if self.snapshot.is_planned and (yield from self._has_rotated_since_plan()):
            return 0
        return self.note.generation + 1

    def _has_rotated_since_plan(self) -> Steps[bool]:
        """A saved plan asks for one rotation, however often it is applied."""
        note = self.note
        yield from self.target.read_secrets(note.system_namespace)
        secret = self.target.live.get(SECRET.ref(note.system_namespace, note.token_secret))
        return str(dig(secret, "metadata", "creationTimestamp") or "") > clock.stamp(self.snapshot.due_at)

    def _has_work_in_target(self, entry: Entry) -> bool:
        """Whether there may be something that the probe cannot see, such as a token from an overtaken round."""
        return entry.namespaces != self.spec.namespaces or bool(self.note.unfinished) or self.progress.has_written

    def _repair(self, credentials: Credentials, health: Health) -> Steps[None]:
        """Add to the target before Argo CD changes, and take away only afterwards, so that Argo CD is never cut off."""
        target, manager = self.target, self.manager
        yield from self._read_target()
        if self.snapshot.can_reserve:
            yield from self._announce(health)

        yield from target.apply(manager.set_scopes(self.spec.scopes | self._earlier_scopes(), target.live))
        secret = yield from credentials.choose_secret(target)
        yield from rights.grant(target, manager, self.spec)
        note, config = yield from credentials.provide(target, secret, health)

        unfinished = self._namespaces_to_tidy(secret)
        yield from self._store(replace(note, unfinished=unfinished), config)
        if unfinished:
            yield from self._withdraw(secret)
            yield from self._store(replace(note, unfinished=[]), config)
        yield from self._leave_old_cluster(secret)

    def _read_target(self) -> Steps[None]:
        yield from self.target.read([self.manager.ref, *grant_refs(self.spec.scopes)])
        yield from self.target.read_secrets(self.manager.system_namespace)
        if self.entry is None and self.snapshot.location != self.spec.namespace:
            yield ExpectNamespace()
        unseen = {ref.namespace for ref, obj in self.target.live.items() if obj is None}
        yield ExpectNamespaces(self.admin, sorted(unseen - {""}))

    def _announce(self, health: Health) -> Steps[None]:
        """Note on the entry that the target is about to gain something, so that later runs find it if this one dies."""
        entry = self.entry
        if entry is None:
            yield from self._store(self.note, {}, listed=False)
            return
        gains = health == Health.NO_TOKEN or entry.namespaces != self.spec.namespaces
        if gains and entry.listed and entry.note:
            note = replace(entry.note, unfinished=sorted({*entry.note.unfinished, self.spec.system_namespace}))
            yield from self._write(replace(entry, annotations={**entry.annotations, NOTE: note.dump()}))

    def _earlier_scopes(self) -> set[str]:
        """Where the registration may have grants from before. The account says, or failing that the entry."""
        live = self.target.live
        if scopes := self.manager.scopes(live):
            return scopes
        if self.entry and self.entry.listed:
            scopes |= scopes_of(self.entry.namespaces)
        if self.manager.adopt and live[self.manager.ref]:
            scopes.add(EVERYWHERE)
        return scopes

    def _retired_secrets(self, current: TokenSecret) -> list[TokenSecret]:
        own = tokens.belonging_to(self.manager, self.target.secrets(self.manager.system_namespace))
        return [secret for secret in own if secret.generation < current.generation]

    def _namespaces_to_tidy(self, current: TokenSecret) -> list[str]:
        """The system namespaces in which an account has tokens or grants that Argo CD is about to stop using."""
        here = self.manager.system_namespace
        namespaces = self.note.system_namespaces - {here}
        if self._retired_secrets(current) or self.manager.scopes(self.target.live) - self.spec.scopes:
            namespaces.add(here)
        return sorted(namespaces)

    def _withdraw(self, current: TokenSecret) -> Steps[None]:
        yield from self.target.delete_secrets(self._retired_secrets(current))
        yield from rights.narrow(self.target, self.manager, self.spec)
        yield from rights.release_former_accounts(self.target, self.manager, self.note)

    def _leave_old_cluster(self, current: TokenSecret) -> Steps[None]:
        """If the entry now leads to another cluster, clean the one that it led to."""
        old = self.old
        if old is None or old == self.entry:
            return
        yield ConfirmReplaced(self.admin, old, current)
        if old.note and self._is_another_cluster(old, old.note):
            manager = Manager(old.note.system_namespace, old.note.registration_id)
            yield from clean_with_own_token(self.spec, old, manager, self.snapshot)

    def _is_another_cluster(self, old: Entry, was: Note) -> bool:
        """A new address alone may lead to the same cluster."""
        if not old.listed or old.server == self.admin.server:
            return False
        return was.account_uid != self.note.account_uid and was.ca_digest != self.note.ca_digest

    def _delete_extras(self) -> Steps[None]:
        for extra in self.extras:
            yield EntryWrite(extra, None)
            if not is_ours(self.spec, extra):
                yield Warn(f"{extra} is deleted, as it was a second entry for this cluster.")

    def _report(self) -> Steps[Outcome]:
        entry = self.entry
        if entry is None:
            return Outcome.ready()
        if entry.connection_state == "Failed" and not self.progress.has_written:
            yield Warn(f"{entry} is in order, but Argo CD's last connection to it failed.")
        return Outcome.ready(**values_of(entry))

    def _store(self, note: Note, config: Obj, *, listed: bool = True) -> Steps[None]:
        wanted = matching.wanted(self.spec, self.admin.server, self.entry, note, config)
        yield from self._write(replace(wanted, listed=listed))

    def _write(self, wanted: Entry) -> Steps[None]:
        entry = self.entry
        if entry == wanted:
            return
        if entry and not is_ours(self.spec, entry) and is_ours(self.spec, wanted):
            for loss in adoption.losses(entry, wanted):
                yield Warn(loss)
        self.snapshot.stored = yield EntryWrite(entry, wanted)
