"""Argo CD's token for one cluster: whether the stored one will do, and where a new one comes from. Pure."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

from ..._core.engine.plan import Stale, Steps
from ..._core.errors import BerthError, RequestFailed
from ..._core.http.endpoint import Endpoint
from ..._core.kube.kinds import Obj, dig
from ..entry import Entry, ca_digest, config_for
from ..note import Note
from ..reasons import ArgoCDReason
from ..spec import EVERYWHERE, Spec
from ..target import tokens
from ..target.account import ACCOUNT, Manager, is_marked, role_ref, rules
from ..target.snapshot import Target
from ..target.steps import GetToken, TryStoredToken, TryToken
from ..target.tokens import Token, TokenSecret
from .snapshot import Progress, Snapshot


class Health(Enum):
    """What a look at the target with Argo CD's own token shows."""

    INTACT = auto()
    TOKEN_WORKS = auto()
    """But the account's rights have not been seen to be in order."""
    NO_TOKEN = auto()
    """The entry shows no token, or one that is revoked or no longer the one wanted."""


@dataclass(frozen=True)
class Credentials:
    """The token of ``entry``, which is None for a new cluster."""

    spec: Spec
    admin: Endpoint
    manager: Manager
    entry: Entry | None
    note: Note
    snapshot: Snapshot
    progress: Progress

    def probe(self) -> Steps[Health]:
        """Try the stored token, and only where it has been going: an edited kubeconfig must not collect it."""
        if self.snapshot.has_new_token:
            return Health.TOKEN_WORKS
        endpoint = self.entry.endpoint if self.entry else None
        if endpoint is None or not self._is_current:
            return Health.NO_TOKEN
        try:
            return (yield from self._look(self.snapshot.target(endpoint)))
        except RequestFailed as error:
            if error.status == 401:
                return Health.NO_TOKEN
            if error.status != 403:
                raise
        is_accepted = yield TryToken(endpoint, Token(endpoint.token or ""))
        return Health.TOKEN_WORKS if is_accepted else Health.NO_TOKEN

    def _look(self, target: Target) -> Steps[Health]:
        """Reading its own role with the token shows token, binding and rules in one request."""
        scopes = self.spec.scopes
        for scope in sorted(scopes):
            role = yield from target.get(role_ref(scope))
            if dig(role, "rules") != rules(scope):
                return Health.TOKEN_WORKS
            if self.manager.adopt and not is_marked(role):
                return Health.TOKEN_WORKS
        ref = tokens.secret_of(target.endpoint.token)
        if ref is None:
            return Health.NO_TOKEN
        # A revoked token is honoured for some seconds more, so look at its Secret where that is allowed.
        may_read_secret = EVERYWHERE in scopes or ref.namespace in scopes
        if may_read_secret and not (yield from target.get(ref)):
            return Health.NO_TOKEN
        return Health.INTACT

    def choose_secret(self, target: Target) -> Steps[TokenSecret]:
        """The Secret to take the token from: the registration's newest if that will do, or else a new one."""
        manager = self.manager
        yield from self._adopt_secret(target)
        secrets = target.secrets(manager.system_namespace)
        newest = tokens.newest(tokens.belonging_to(manager, secrets), self._likely_secrets(target))
        long_lived = self.spec.token_lifetime is None
        oldest_allowed = max(self._oldest_generation, self.note.generation)
        if newest and newest.generation >= oldest_allowed and newest.long_lived == long_lived:
            return newest
        last_used = max(self.note.generation, newest.generation if newest else 0)
        generation = max(self._oldest_generation, last_used + 1)
        return (yield from target.put_secret(tokens.create(manager, secrets, generation, long_lived=long_lived)))

    def _adopt_secret(self, target: Target) -> Steps[None]:
        """Mark the Secret of the token that an adopted entry has been using."""
        manager = self.manager
        secrets = target.secrets(manager.system_namespace)
        if not manager.adopt or self.note.account_uid or tokens.belonging_to(manager, secrets):
            return
        unmarked = [secret for secret in secrets if secret.long_lived and not secret.registration_id]
        if secret := tokens.newest(unmarked, self._likely_secrets(target)):
            yield from target.put_secret(tokens.adopt(manager, secret))

    def provide(self, target: Target, secret: TokenSecret, health: Health) -> Steps[tuple[Note, Obj]]:
        """The note and the config to store: those of the entry as long as its token is good."""
        account_uid = dig(target.live[self.manager.ref], "metadata", "uid") or tokens.PENDING
        entry = self.entry
        if entry and self._is_from(target, secret, account_uid) and (yield from self._works(entry, secret, health)):
            return self.note, entry.config
        token = yield from self._new_token(target, secret)
        note = replace(
            self.note,
            system_namespace=self.manager.system_namespace,
            account_uid=account_uid,
            ca_digest=ca_digest(self.admin),
            token_secret=secret.ref.name,
            generation=secret.generation,
            lifetime=self.spec.token_lifetime or 0,
            expires_at=token.expires_at,
            renew_at=token.renew_at,
        )
        return note, config_for(self.admin, token.value)

    def _is_from(self, target: Target, secret: TokenSecret, account_uid: str) -> bool:
        """Whether the stored token is current, and is of this account and this Secret."""
        if (self.note.account_uid, self.note.generation) != (account_uid, secret.generation):
            return False
        return self._is_current and secret.ref.name in self._likely_secrets(target)

    def _works(self, entry: Entry, secret: TokenSecret, health: Health) -> Steps[bool]:
        """The REST API keeps its token from the probe, but a long-lived one can be read from its Secret."""
        if health != Health.NO_TOKEN:
            return True
        if not entry.is_from_rest:
            return False
        if self.note.expires_at:
            return True
        is_accepted: bool = yield TryStoredToken(self.admin, secret)
        return is_accepted

    def _new_token(self, target: Target, secret: TokenSecret) -> Steps[Token]:
        """A token that the target accepts. After one rejection the plan starts over, and makes a new Secret."""
        lifetime = self.spec.token_lifetime or tokens.FALLBACK_LIFETIME
        token: Token | None = yield GetToken(self.admin, self.manager, secret, lifetime)
        if token:
            self.snapshot.has_new_token = True
            return token
        error = BerthError(
            ArgoCDReason.TOKEN_REJECTED,
            f"{self.admin.server} does not accept the tokens of its own service account {ACCOUNT}. "
            "Use a kubeconfig that leads to the API server itself, not to a proxy with logins of its own.",
        )
        if self.progress.was_token_rejected:  # A brand-new token fails too, so Argo CD keeps what it has.
            yield from target.delete_secrets([secret])
            raise error
        self.progress.was_token_rejected = True
        self.progress.oldest_generation = secret.generation + 1
        raise Stale(error)

    @property
    def _oldest_generation(self) -> int:
        return self.progress.oldest_generation or 0

    @property
    def _is_current(self) -> bool:
        """Whether the stored token is the one wanted, as far as the entry can tell."""
        note, spec = self.note, self.spec
        return bool(
            self.entry
            and note.account_uid
            and self.entry.connects_like(self.admin)
            and note.system_namespace == spec.system_namespace
            and note.lifetime == (spec.token_lifetime or 0)
            and note.generation >= self._oldest_generation
            and not note.is_due(self.snapshot.due_at)
        )

    def _likely_secrets(self, target: Target) -> list[str]:
        """Names of the Secrets that the stored token may be from. After Argo CD's own rotation the account lists it."""
        named = tokens.secret_of(self.entry.token) if self.entry else None
        if named:
            return [named.name] if named.namespace == self.manager.system_namespace else []
        listed = dig(target.live[self.manager.ref], "secrets") or ()
        return [self.note.token_secret, *(each.get("name", "") for each in listed)]
