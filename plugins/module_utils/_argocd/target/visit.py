"""One visit to a tenant cluster, over one connection: reading, writing and token requests."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import cast

from ..._core import clock
from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import BerthError, RequestFailed, Waiting
from ..._core.http.transport import Transport
from ..._core.kube.kinds import NAMESPACE, Obj, Ref, dig, is_terminating
from ..._core.kube.kubeconfig import Endpoint
from ..._core.kube.settle import Live, settle
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..journal import Again, Journal, Reported
from ..reasons import ArgoCDReason
from ..spec import EVERYWHERE
from . import tokens
from .account import Manager, binding_ref, grant_refs
from .budget import MeteredTransport
from .client import TargetKube
from .tokens import Token, TokenSecret

FILL_WAIT = 1.0
"""Seconds that a token controller gets. A running one needs a few milliseconds."""
_LOGIN_REFUSED = (302, 303, 307, 401, 403)


@contextmanager
def _patiently() -> Iterator[None]:
    """A tenant cluster that does not answer is often still being built."""
    try:
        yield
    except BerthError as error:
        if error.reason not in (Reason.UNREACHABLE, Reason.SERVER_ERROR, Reason.THROTTLED):
            raise
        raise Waiting(ArgoCDReason.TARGET_UNREACHABLE, error.msg) from None


def _turns(context: Context) -> dict[str, threading.Lock]:
    return {}


class Target:
    def __init__(self, context: Context, endpoint: Endpoint, journal: Journal) -> None:
        self.live: dict[Ref, Obj | None] = {}
        self._context, self._endpoint, self._journal = context, endpoint, journal
        self._kube = TargetKube(self._transport(endpoint))

    def _transport(self, endpoint: Endpoint) -> Transport:
        return cast(Transport, MeteredTransport(self._context.transport(endpoint), self._journal.budget))

    def __enter__(self) -> Target:
        return self

    def __exit__(self, *_: object) -> None:
        self._kube.transport.close()

    def get(self, ref: Ref) -> Obj | None:
        with _patiently():
            obj = self._kube.get(ref)
        self.live[ref] = obj
        return obj

    def read(self, refs: Iterable[Ref]) -> None:
        for ref in refs:
            if ref not in self.live:
                self.get(ref)

    def check_namespaces(self, names: Iterable[str]) -> None:
        """Fail as a write into these namespaces would."""
        for name in sorted(names):
            if self.get(NAMESPACE.ref(None, name)) is None:
                msg = f"In the target cluster: Namespace {name} does not exist. Create it first."
                raise BerthError(Reason.NAMESPACE_MISSING, msg)

    def token_secrets(self, manager: Manager) -> list[TokenSecret]:
        with _patiently():
            found = list(self._kube.secrets_in(manager.system_namespace))
        return [TokenSecret.of(obj) for obj in found if not is_terminating(obj)]

    def apply(self, plan: Callable[[Live], Sequence[KubeWrite]]) -> None:
        def keep(live: Live) -> Outcome:
            self.live = dict(live)
            return Outcome.ready()

        outcome = settle(self._context, self._endpoint.server, self.live, plan, keep, self._kube)
        self._journal.changes += [replace(c, title=f"{c.title} in {self._endpoint.server}") for c in outcome.changes]
        if outcome.traceback:
            raise Reported(replace(outcome, changes=()))
        if outcome.status != Status.READY:
            with _patiently():
                failure = Waiting if outcome.status == Status.WAITING else BerthError
                raise failure(outcome.reason, f"In the target cluster: {outcome.msg}")

    def apply_in(self, scope: str, plan: Callable[[str, Live], Sequence[KubeWrite]]) -> None:
        """Grant or revoke. Items whose accounts share a binding take turns, or most would run out of retries."""
        ref = binding_ref(scope)
        self.apply(lambda live: [] if live.get(ref) else plan(scope, live))
        if (binding := self.live[ref]) and plan(scope, self.live):
            with self._context.shared(_turns).setdefault(binding["metadata"]["uid"], threading.Lock()):
                self.get(ref)
                self.apply(partial(plan, scope))

    def put(self, step: KubeWrite) -> TokenSecret:
        """Create or mark a token Secret. If a rival got there first, the choice of Secret has to be made anew."""
        self.live[step.ref] = step.seen
        self.apply(lambda live: [step] if live.get(step.ref) is step.seen else [])
        if (result := self.live[step.ref]) and TokenSecret.of(result)[1:] == TokenSecret.of(step.predicted or {})[1:]:
            return TokenSecret.of(result)
        raise Again(BerthError(Reason.CONFLICT, f"{step.ref} in the target cluster is in use by someone else."))

    def delete(self, secrets: Sequence[TokenSecret]) -> None:
        def plan(live: Live) -> list[KubeWrite]:
            now = ((secret, live.get(secret.ref)) for secret in secrets)
            same = ((old, obj) for old, obj in now if dig(obj, "metadata", "uid") == dig(old.obj, "metadata", "uid"))
            return [KubeWrite("delete", secret.ref, obj) for secret, obj in same if obj]

        self.live |= {secret.ref: secret.obj for secret in secrets}
        self.apply(plan)

    def revoke(self, manager: Manager, scopes: Iterable[str]) -> None:
        for scope in sorted(scopes):
            self.read(grant_refs([scope]))
            self.apply_in(scope, manager.revoke)

    def release(self, manager: Manager, scopes: Iterable[str], *, as_itself: bool = False) -> bool:
        """Remove a registration's share of the account. False if this cluster has no trace of it."""
        if self.get(manager.ref) is None or not (manager.adopt or manager.held(self.live)):
            return False
        scopes = manager.held(self.live) | set(scopes)
        secrets = self.token_secrets(manager)
        if manager.goes_with_us(self.live):
            secrets = [secret for secret in secrets if secret.long_lived or secret.holder == manager.holder]
        else:
            secrets = tokens.held_by(manager, secrets)
        if not as_itself:  # The note on the account goes last, so that a killed run can be finished.
            self.revoke(manager, scopes)
            self.delete(secrets)
            self.apply(manager.leave)
            return True
        # An API server honours a token for some seconds after its revocation, but a lost grant at once.
        self.read(grant_refs(scopes))
        account = {manager.ref: self.live[manager.ref]}
        self.apply(manager.leave)
        self.delete(secrets)
        self.live |= account
        for scope in sorted(scopes, key=lambda scope: scope == EVERYWHERE):
            self.apply_in(scope, partial(manager.revoke, as_itself=True))
        return True

    def stored_token(self, secret: TokenSecret, *, wait: bool) -> Token | None:
        """The token that a controller has put into the Secret."""
        deadline, pause = time.monotonic() + (FILL_WAIT if wait else 0), 0.01
        while obj := self.get(secret.ref):
            if data := dig(obj, "data", "token"):
                return Token.stored(data)
            if (left := deadline - time.monotonic()) <= 0:
                return None
            time.sleep(min(pause, left))
            pause *= 3
        raise Again(BerthError(Reason.CONFLICT, f"{secret.ref} keeps being deleted in the target cluster."))

    def request_token(self, manager: Manager, secret: TokenSecret, lifetime: int) -> Token:
        """A token that ends with its lifetime or with the Secret. Nothing is stored, so asking twice is safe."""
        bound = {"apiVersion": "v1", "kind": "Secret", "name": secret.ref.name, "uid": secret.obj["metadata"]["uid"]}
        body = {"spec": {"expirationSeconds": lifetime, "boundObjectRef": bound}}
        with _patiently():
            try:
                answer = self._kube.transport.request("POST", f"{manager.ref.path}/token", body, is_read=True)
            except RequestFailed as error:
                if error.status in (404, 409):
                    raise Again(error) from None
                raise
        return Token.requested(answer, clock.now())

    def accepts(self, token: Token) -> bool:
        """Whether the API server answers the token's bearer, on a connection where no certificate can vouch for it.

        Every account may read ``/api``, and Argo CD must. So a 403 is a proxy's way to refuse a login.
        """
        route = self._endpoint
        plain = Endpoint(
            route.server, route.ca, route.insecure, route.tls_server_name, proxy=route.proxy, of_tenant=True
        )
        with _patiently(), closing(self._transport(replace(plain, token=token.value))) as transport:
            try:
                return bool(dig(transport.request("GET", "/api"), "kind") == "APIVersions")
            except RequestFailed as error:
                if error.status not in _LOGIN_REFUSED:
                    raise
        return False
