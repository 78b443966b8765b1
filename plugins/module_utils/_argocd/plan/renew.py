"""Plan the renewal of a stored token and nothing else. All that it needs is on the entry, not in the spec. Pure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from ..._core.engine.outcome import Outcome
from ..._core.engine.plan import Plan, Stale, Steps
from ..._core.errors import BerthError
from ..._core.http.endpoint import Endpoint
from ..._core.kube.kinds import dig
from ..backends.steps import EntryWrite
from ..entry import Entry, ca_digest, values_of, with_token
from ..note import NOTE, Note
from ..reasons import ArgoCDReason
from ..sources import Admin, server_of
from ..spec import Source, Spec
from ..target import tokens
from ..target.account import Manager
from ..target.steps import ConfirmReplaced, GetToken
from ..target.tokens import Token, TokenSecret
from .matching import is_ours
from .snapshot import Progress, Snapshot


def registered(spec: Spec, entries: Sequence[Entry]) -> Entry | None:
    """The item's entry, whatever name and server the spec now gives it."""
    own = [entry for entry in entries if entry.listed and is_ours(spec, entry)]
    return min(own, key=str, default=None)


def is_due(entry: Entry | None, moment: datetime) -> bool:
    return bool(entry and entry.note and entry.note.is_due(moment))


def sources_for(spec: Spec, entry: Entry) -> list[Source]:
    """The kubeconfigs that may lead to the entry's cluster: first the one that it was registered from."""
    stored = entry.note.source if entry.note else None
    if stored and spec.source and spec.source.secret == stored.secret:
        return [replace(stored, trusted=spec.source.trusted)]
    return [source for source in (stored, spec.source) if source]


def plan_renewal(spec: Spec, admins: Sequence[Admin], snapshot: Snapshot, progress: Progress) -> Plan:
    """Yield the one write that gives Argo CD a new token of the same lifetime, if the stored one is due."""
    entry = registered(spec, snapshot.entries)
    if entry is None:
        return Outcome.absent()
    note = entry.note
    if note is None:
        return Outcome.ready(**values_of(entry))
    was_revoked_meanwhile = note.generation < (progress.oldest_generation or 0)
    if not (note.is_due(snapshot.due_at) or was_revoked_meanwhile):
        return Outcome.ready(**values_of(entry))

    entry.check_not_terminating()
    login = _login(entry, note, admins)
    manager = Manager(note.system_namespace, note.registration_id)
    secret = yield from _token_secret(entry, note, manager, login, snapshot)
    token: Token | None = yield GetToken(login, manager, secret, note.lifetime or tokens.FALLBACK_LIFETIME)
    if token is None:
        raise _blocked(entry, "the cluster does not accept a new one")
    renewed = snapshot.stored = yield EntryWrite(entry, _renewed(entry, note, login, secret, token))
    try:
        yield ConfirmReplaced(login, entry, secret)
    except Stale:
        progress.oldest_generation = secret.generation + 1
        raise
    return Outcome.ready(**values_of(renewed))


def _blocked(entry: Entry, cause: str) -> BerthError:
    return BerthError(
        ArgoCDReason.RENEWAL_BLOCKED,
        f"The token of {entry} ends at {entry.noted_expiry} and cannot be renewed, as {cause}. "
        "Apply the pending changes before then.",
    )


def _login(entry: Entry, note: Note, admins: Sequence[Admin]) -> Endpoint:
    """A way into the entry's cluster. Where no kubeconfig was ever stored, Argo CD's own token may have to do."""
    for admin in admins:
        if isinstance(admin, Endpoint) and server_of(admin) == entry.server:
            if entry.is_from_rest and ca_digest(admin) != note.ca_digest:
                raise _blocked(entry, "its kubeconfig has another CA now")  # The API needs the CA with every token.
            return admin
    may_renew_itself = not entry.namespaces or note.system_namespace in entry.namespaces
    if note.source is None and may_renew_itself and entry.endpoint:
        return entry.endpoint
    for admin in admins:
        if isinstance(admin, BerthError):
            raise admin
    raise _blocked(entry, "no kubeconfig leads to that server")


def _token_secret(
    entry: Entry, note: Note, manager: Manager, login: Endpoint, snapshot: Snapshot
) -> Steps[TokenSecret]:
    """The Secret that the token lives and dies with. A new account or Secret would be a repair, not a renewal."""
    target = snapshot.target(login)
    account = yield from target.get(manager.ref)
    if dig(account, "metadata", "uid") != note.account_uid:
        raise _blocked(entry, f"its {manager.ref} was deleted")
    yield from target.read_secrets(manager.system_namespace)
    own = tokens.belonging_to(manager, target.secrets(manager.system_namespace))
    in_use = tokens.secret_of(entry.token)
    secret = tokens.newest(
        (each for each in own if each.long_lived == (not note.lifetime)),
        [in_use.name if in_use else note.token_secret],
    )
    if secret is None or secret.generation < note.generation:
        raise _blocked(entry, "it was revoked")
    return secret


def _renewed(entry: Entry, note: Note, login: Endpoint, secret: TokenSecret, token: Token) -> Entry:
    note = replace(
        note,
        token_secret=secret.ref.name,
        generation=secret.generation,
        expires_at=token.expires_at,
        renew_at=token.renew_at,
    )
    annotations = {**entry.annotations, NOTE: note.dump()}
    return replace(entry, annotations=annotations, config=with_token(entry, login, token.value))
