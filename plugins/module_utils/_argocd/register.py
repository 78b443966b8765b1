"""Bring one cluster into Argo CD: prepare the target, store the entry, then withdraw what it replaced."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from .._core import clock
from .._core.engine.outcome import Outcome
from .._core.errors import BerthError, RequestFailed
from .._core.kube.kinds import Obj, dig
from .._core.kube.kubeconfig import Endpoint
from .._core.reasons import Reason
from .._core.task.context import Context
from . import adoption, plan
from .backends.store import Store
from .entry import Entry, ca_digest, config_for, values_of
from .journal import Again, Journal
from .reasons import ArgoCDReason
from .record import RECORD, Record
from .remove import clean_as_manager, warn_of_remains
from .spec import EVERYWHERE, Spec, scopes_of
from .target import tokens
from .target.account import ACCOUNT, Manager, binding_ref, grant_refs, is_marked, role_ref, role_reference, rules
from .target.tokens import Token, TokenSecret
from .target.visit import Target


class Registration:
    """One spec's run. ``entry``, ``record`` and ``manager`` are those of the attempt under way."""

    entry: Entry | None
    record: Record
    manager: Manager

    def __init__(self, context: Context, store: Store, spec: Spec, admin: Endpoint) -> None:
        self.context, self.store, self.spec, self.admin = context, store, spec, admin
        self.scopes = scopes_of(spec.namespaces)
        self.known = store.related(spec, admin.server)
        self.journal = Journal.begin(spec, self.known)
        self.floor = 0
        """The oldest generation of token that will do. Fixed once, so that starting over does not rotate twice."""
        self.rotate = spec.rotate_token
        self.refused = False

    def run(self) -> Outcome:
        return self.journal.run(self._attempt, self._reread, server=self.admin.server)

    def _reread(self) -> None:
        self.known = self.store.reread(self.known, self.admin.server)

    def _attempt(self) -> Outcome:
        spec, server = self.spec, self.admin.server
        self.entry, extras, adopt = plan.match(spec, server, self.known)
        if self.entry:
            self.entry.check_not_terminating()
        self._guard(extras)
        holder = plan.holder_for(spec, self.store.place, self.entry)
        self.record = (self.entry and self.entry.record) or Record(holder, spec.system_namespace)
        self.manager = Manager(spec.system_namespace, holder, adopt)
        if self.rotate and self.entry and self.entry.listed:
            self.floor = self.record.generation + 1
        self.rotate = False
        works, intact = self._probe()
        if intact and self.entry and not self.journal.changes:  # An overtaken attempt may have left a token behind.
            self._store(self.record, self.entry.config)
        else:
            with Target(self.context, self.admin, self.journal) as target:
                self._repair(target, works=works)
        for extra in extras:
            self.store.write(extra, None, self.journal)
            if not plan.is_ours(spec, extra):
                self.journal.warnings.append(f"{extra} is deleted, as it was a second entry for this cluster.")
        if self.entry and self.entry.connection_state == "Failed" and not self.journal.changes:
            self.journal.warnings.append(f"{self.entry} is in order, but Argo CD's last connection to it failed.")
        return Outcome.ready(**values_of(self.entry) if self.entry else {})

    def _guard(self, extras: Sequence[Entry]) -> None:
        for entry in filter(None, (self.entry, *extras)):
            if entry.server != self.admin.server:
                self.store.guard(self.spec, entry, "move", self.journal)
            elif entry.name != self.spec.name:
                self.store.guard(self.spec, entry, "rename", self.journal)

    def _store(self, record: Record, config: Obj, *, listed: bool = True) -> None:
        wanted = replace(plan.wanted(self.spec, self.admin.server, self.entry, record, config), listed=listed)
        self._write(wanted, record)

    def _write(self, wanted: Entry, record: Record) -> None:
        if self.entry and not plan.is_ours(self.spec, self.entry) and plan.is_ours(self.spec, wanted):
            self.journal.warnings += adoption.losses(self.entry, wanted)
        stored = self.store.write(self.entry, wanted, self.journal)
        self.known = [*(entry for entry in self.known if entry is not self.entry), *filter(None, [stored])]
        self.entry, self.record = stored, record

    @property
    def _token_is_current(self) -> bool:
        """Whether the stored token is the one wanted, as far as the entry can tell."""
        record = self.record
        return bool(
            self.entry
            and record.account_uid
            and self.entry.connects_like(self.admin)
            and (record.system_namespace, record.lifetime)
            == (self.spec.system_namespace, self.spec.token_lifetime or 0)
            and record.generation >= self.floor
            and not record.is_due(clock.now())
        )

    def _probe(self) -> tuple[bool, bool]:
        """Whether Argo CD's token works, and whether the target needs nothing.

        Reading its own role with that token shows token, binding and rules in one request. The token
        goes only where it has been going: an edited kubeconfig must not be a way to collect it.
        """
        entry = self.entry
        if not (entry and entry.endpoint and self._token_is_current):
            return False, False
        secret = tokens.secret_of(entry.token)
        with Target(self.context, entry.endpoint, self.journal) as target:
            try:
                for scope in sorted(self.scopes):
                    role = target.get(role_ref(scope))
                    if dig(role, "rules") != rules(scope) or (self.manager.adopt and not is_marked(role)):
                        return True, False
                # A revoked token is honoured for some seconds more, so look at its Secret where that is allowed.
                if not secret or (self.scopes & {EVERYWHERE, secret.namespace} and not target.get(secret)):
                    return False, False
            except RequestFailed as error:
                if error.status not in (401, 403):
                    raise
                return error.status == 403 and target.accepts(Token(entry.token or "")), False
        return True, entry.namespaces == self.spec.namespaces and not self.record.unfinished

    def _repair(self, target: Target, *, works: bool) -> None:
        old, before, manager = self.entry, self.record, self.manager
        target.read([manager.ref, *grant_refs(self.scopes)])
        secrets = target.token_secrets(manager)
        if self.context.check and self.context.mode.exact:
            self._check_namespaces(target)
        if self.store.can_reserve:
            self._announce(new_token=not works)
        granted = self.scopes | self._earlier_scopes(target)
        target.apply(lambda live: manager.note(granted | manager.held(live), live))
        secret, secrets = self._token_secret(target, secrets)
        self._warn_of_reset_rules(target)
        for scope in sorted(self.scopes):
            target.apply_in(scope, manager.grant)
        self._warn_of_borrowed_rights(target)
        record, config = self._credentials(target, secret, works=works)

        retired = [each for each in tokens.held_by(manager, secrets) if each.generation < secret.generation]
        surplus = manager.held(target.live) - self.scopes
        former = before.system_namespaces - {manager.system_namespace}
        unfinished = sorted(former | ({manager.system_namespace} if retired or surplus else set()))
        self._store(replace(record, unfinished=unfinished), config)
        if unfinished:
            target.delete(retired)
            self._warn_of_withdrawn_rights(target, surplus)
            target.revoke(manager, surplus)
            target.apply(partial(manager.note, self.scopes))
            for namespace in sorted(former):
                target.release(Manager(namespace, manager.holder), ())
            self._store(replace(record, unfinished=[]), config)
        if old and old != self.entry and not self.context.check:
            self._after_replacing(target, old, secret)

    def _check_namespaces(self, target: Target) -> None:
        """Only a write finds a namespace missing, and check mode sends none."""
        place = self.store.place
        if self.entry is None and place != self.spec.namespace and self.store.is_missing:
            raise BerthError(Reason.NAMESPACE_MISSING, f"Namespace {place} does not exist. Create it first.")
        unseen = {ref.namespace for ref, obj in target.live.items() if obj is None}
        target.check_namespaces(unseen - {""})

    def _announce(self, *, new_token: bool) -> None:
        """Note on the entry that the target is about to gain something, so that later runs find it if this one dies."""
        entry = self.entry
        if entry is None:
            self._store(self.record, {}, listed=False)
        elif entry.listed and entry.record and (new_token or entry.namespaces != self.spec.namespaces):
            record = replace(self.record, unfinished=sorted({*self.record.unfinished, self.spec.system_namespace}))
            self._write(replace(entry, annotations={**entry.annotations, RECORD: record.dump()}), record)

    def _earlier_scopes(self, target: Target) -> frozenset[str]:
        """Where grants from before may be, if the account has no note of them."""
        if self.manager.held(target.live):
            return frozenset()
        listed = scopes_of(self.entry.namespaces) if self.entry and self.entry.listed else frozenset()
        return listed | {EVERYWHERE} if self.manager.adopt and target.live[self.manager.ref] else listed

    def _preferred(self, target: Target) -> list[str]:
        """Names of the Secrets that Argo CD's token may be from. After its own rotation the account lists it."""
        named = tokens.secret_of(self.entry.token) if self.entry else None
        if named:
            return [named.name] if named.namespace == self.manager.system_namespace else []
        listed = dig(target.live[self.manager.ref], "secrets") or ()
        return [self.record.token_secret, *(each.get("name", "") for each in listed)]

    def _token_secret(self, target: Target, secrets: list[TokenSecret]) -> tuple[TokenSecret, list[TokenSecret]]:
        """The Secret to take the token from, made if need be, and all Secrets as they then are."""
        manager, preferred = self.manager, self._preferred(target)
        if manager.adopt and not self.record.account_uid and not tokens.held_by(manager, secrets):
            unheld = (secret for secret in secrets if secret.long_lived and not secret.holder)
            if found := tokens.newest(unheld, preferred):
                secrets = [
                    *(secret for secret in secrets if secret is not found),
                    target.put(tokens.adopt(manager, found)),
                ]
        long_lived = self.spec.token_lifetime is None
        last = tokens.newest(tokens.held_by(manager, secrets), preferred)
        if last and last.generation >= max(self.floor, self.record.generation) and last.long_lived == long_lived:
            return last, secrets
        generation = max(self.floor, self.record.generation + 1, last.generation + 1 if last else 0)
        return target.put(tokens.create(manager, secrets, generation, long_lived=long_lived)), secrets

    def _credentials(self, target: Target, secret: TokenSecret, *, works: bool) -> tuple[Record, Obj]:
        """The record and config to store: those of the entry as long as its token is good."""
        entry, record = self.entry, self.record
        uid = dig(target.live[self.manager.ref], "metadata", "uid") or "pending"
        same = (record.account_uid, record.generation) == (uid, secret.generation)
        held = same and self._token_is_current and secret.ref.name in self._preferred(target)
        if entry and held and (works or (entry.secret is None and self._hidden_token_works(target, secret))):
            return record, entry.config
        token = Token("pending") if self.context.check else self._issue(target, secret)
        record = replace(
            record,
            system_namespace=self.manager.system_namespace,
            account_uid=uid,
            ca_digest=ca_digest(self.admin),
            token_secret=secret.ref.name,
            generation=secret.generation,
            lifetime=self.spec.token_lifetime or 0,
            expires_at=token.expires_at,
            renew_at=token.renew_at,
        )
        return record, config_for(self.admin, token.value)

    def _hidden_token_works(self, target: Target, secret: TokenSecret) -> bool:
        """The REST API keeps its token to itself, but a long-lived one can be read from its Secret."""
        if self.record.expires_at:
            return True
        token = target.stored_token(secret, wait=False)
        return bool(token and target.accepts(token))

    def _issue(self, target: Target, secret: TokenSecret) -> Token:
        """A token that the cluster has been seen to accept."""
        token = target.stored_token(secret, wait=True) if secret.long_lived else None
        token = token or target.request_token(
            self.manager, secret, self.spec.token_lifetime or tokens.FALLBACK_LIFETIME
        )
        if target.accepts(token):
            return token
        error = BerthError(
            ArgoCDReason.TOKEN_REJECTED,
            f"{self.admin.server} does not accept the tokens of its own service account {ACCOUNT}. "
            "Use a kubeconfig that leads to the API server itself, not to a proxy with logins of its own.",
        )
        if self.refused:  # Also a brand-new token fails, so Argo CD keeps what it has.
            target.delete([secret])
            raise error
        self.refused, self.floor = True, secret.generation + 1
        raise Again(error)

    def _warn_of_reset_rules(self, target: Target) -> None:
        for scope in sorted(self.scopes):
            role = target.live[role_ref(scope)]
            if self.manager.adopt and role and not is_marked(role) and role.get("rules") != rules(scope):
                self.journal.warnings.append(
                    f"{self.spec.name}: adopting {role_ref(scope)} in the target cluster replaces its own rules "
                    "with the right to do anything."
                )

    def _warn_of_withdrawn_rights(self, target: Target, scopes: Iterable[str]) -> None:
        for scope in sorted(scopes):
            target.read(grant_refs([scope]))
            if not is_marked(target.live[binding_ref(scope)]) and self.manager.revoke(scope, target.live):
                self.journal.warnings.append(
                    f"{self.spec.name}: the adopted account loses its rights from {binding_ref(scope)} "
                    "in the target cluster, which namespaces does not cover."
                )

    def _warn_of_borrowed_rights(self, target: Target) -> None:
        manager, live = self.manager, target.live
        subject = f"{self.spec.name}: {manager.ref} in the target cluster"
        if any(dig(live[role_ref(scope)], "rules") != rules(scope) for scope in self.scopes):
            self.journal.warnings.append(f"{subject} has a role with rules of its own. adopt: true would reset them.")
        if any(dig(live[binding_ref(scope)], "roleRef") != role_reference(scope) for scope in self.scopes):
            self.journal.warnings.append(f"{subject} is bound to another role. Delete that binding to get Berth's.")
        if self.spec.namespaces and (not manager.owns_account(live) or manager.held_by_others(live) - self.scopes):
            self.journal.warnings.append(
                f"{subject} is also used by others, so its token may reach beyond namespaces. "
                "Choose another system_namespace."
            )

    def _after_replacing(self, target: Target, old: Entry, secret: TokenSecret) -> None:
        if old.secret is None and target.get(secret.ref) is None:  # The REST API let a write overtake a rotation.
            raise Again(BerthError(Reason.CONFLICT, f"The token of {old} keeps being rotated by someone else."))
        was, now = old.record, self.record
        moved = old.listed and old.server != self.admin.server
        if moved and was and was.account_uid != now.account_uid and was.ca_digest != now.ca_digest:  # Another cluster.
            manager = Manager(was.system_namespace, was.holder)
            if plan.is_ours(self.spec, old):
                clean_as_manager(self.context, old, manager, self.journal)
            else:
                warn_of_remains(old, manager, self.journal, "Berth does not use the token of someone else's entry.")
