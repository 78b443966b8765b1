"""What a plan may ask of a target. Each step names the login, as an ``Endpoint``, with which it is made."""

from __future__ import annotations

import time
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from ..._core import clock
from ..._core.engine.outcome import Change
from ..._core.engine.plan import Read, Stale
from ..._core.errors import BerthError, RequestFailed, Waiting
from ..._core.http.endpoint import Endpoint
from ..._core.kube.kinds import NAMESPACE, Obj, Ref, dig
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..entry import Entry
from ..reasons import ArgoCDReason
from ..servers import Servers
from . import tokens
from .account import Manager
from .client import TargetKube
from .tokens import Token, TokenSecret

FILL_WAIT = 1.0
"""Seconds that a token controller gets. A running one needs a few milliseconds."""
NO_ANSWER = (Reason.UNREACHABLE, Reason.SERVER_ERROR, Reason.THROTTLED)
"""A target that fails like this is often still being built, so its item waits."""
_LOGIN_REFUSED = (302, 303, 307, 401, 403)


@dataclass(frozen=True)
class TargetWrite:
    """A write in a target, whose change says which target it is."""

    endpoint: Endpoint
    write: KubeWrite

    def send(self, servers: Servers) -> Obj | None:
        return self.write.send(servers.target(self.endpoint))

    def predict(self, servers: Servers) -> Obj | None:
        return self.write.predicted

    def describe(self) -> Change:
        change = self.write.describe()
        return replace(change, title=f"{change.title} in {self.endpoint.server}")


@dataclass(frozen=True)
class _TargetRead(Read):
    endpoint: Endpoint

    def fetch(self, servers: Servers) -> Any:
        try:
            return self._ask(servers, servers.target(self.endpoint))
        except BerthError as error:
            if error.reason in NO_ANSWER:
                raise Waiting(ArgoCDReason.TARGET_UNREACHABLE, error.msg) from None
            raise

    @abstractmethod
    def _ask(self, servers: Servers, kube: TargetKube) -> Any: ...


@dataclass(frozen=True)
class Get(_TargetRead):
    ref: Ref

    def _ask(self, servers: Servers, kube: TargetKube) -> Obj | None:
        return kube.get(self.ref)


@dataclass(frozen=True)
class ListSecrets(_TargetRead):
    """Their metadata only."""

    namespace: str

    def _ask(self, servers: Servers, kube: TargetKube) -> list[Obj]:
        return list(kube.secrets_in(self.namespace))


@dataclass(frozen=True)
class TakeTurn(_TargetRead):
    """The object, read once no other item of the task is changing it. The others then wait for ``EndTurn``."""

    ref: Ref
    uid: str

    def _ask(self, servers: Servers, kube: TargetKube) -> Obj | None:
        servers.take_turn(self.uid)
        return kube.get(self.ref)


class EndTurn(Read):
    def fetch(self, servers: Servers) -> None:
        servers.end_turn()


@dataclass(frozen=True)
class ExpectNamespaces(_TargetRead):
    """Fail as a write into these namespaces would. Only an exact preview asks: a real write finds out."""

    names: Sequence[str]

    def _ask(self, servers: Servers, kube: TargetKube) -> None:
        if not (servers.mode.check and servers.mode.exact):
            return
        for name in self.names:
            if kube.get(NAMESPACE.ref(None, name)) is None:
                msg = f"In the target cluster: Namespace {name} does not exist. Create it first."
                raise BerthError(Reason.NAMESPACE_MISSING, msg)


@dataclass(frozen=True)
class TryToken(_TargetRead):
    """Whether the target accepts the token."""

    token: Token

    def _ask(self, servers: Servers, kube: TargetKube) -> bool:
        return _accepts(servers, self.endpoint, self.token)


@dataclass(frozen=True)
class TryStoredToken(_TargetRead):
    """Whether the Secret holds a token that the target accepts."""

    secret: TokenSecret

    def _ask(self, servers: Servers, kube: TargetKube) -> bool:
        token = _stored_token(kube, self.secret, wait=0)
        return token is not None and _accepts(servers, self.endpoint, token)


@dataclass(frozen=True)
class GetToken(_TargetRead):
    """A token that ends with the Secret and that the target has accepted, or None if it rejected the token.

    A preview gets the token that the Secret holds, as Argo CD may have it already, or else a placeholder.
    """

    manager: Manager
    secret: TokenSecret
    lifetime: int
    """In seconds, for a token that has to be requested."""

    def _ask(self, servers: Servers, kube: TargetKube) -> Token | None:
        if servers.mode.check:
            is_stored = self.secret.long_lived and dig(self.secret.obj, "metadata", "uid")
            return (_stored_token(kube, self.secret, wait=0) if is_stored else None) or Token(tokens.PENDING)
        token = _stored_token(kube, self.secret, wait=FILL_WAIT) if self.secret.long_lived else None
        if token is None:
            token = self._request(kube)
        return token if _accepts(servers, self.endpoint, token) else None

    def _request(self, kube: TargetKube) -> Token:
        """Nothing is stored, so asking twice is safe."""
        metadata = self.secret.obj["metadata"]
        bound = {"apiVersion": "v1", "kind": "Secret", "name": metadata["name"], "uid": metadata["uid"]}
        body = {"spec": {"expirationSeconds": self.lifetime, "boundObjectRef": bound}}
        try:
            answer = kube.transport.request("POST", f"{self.manager.ref.path}/token", body, is_read=True)
        except RequestFailed as error:
            if error.status in (404, 409):
                raise Stale(error) from None
            raise
        return Token.requested(answer, clock.now())


@dataclass(frozen=True)
class ConfirmReplaced(_TargetRead):
    """Start over unless the token that has replaced the old entry's is still good. A preview has replaced none.

    The REST API has no conditional write, so there the new entry may have overwritten a rival's rotation.
    """

    old: Entry
    secret: TokenSecret

    def _ask(self, servers: Servers, kube: TargetKube) -> None:
        if servers.mode.check:
            return
        if self.old.is_from_rest and kube.get(self.secret.ref) is None:
            raise Stale(BerthError(Reason.CONFLICT, f"The token of {self.old} keeps being rotated by someone else."))


def _stored_token(kube: TargetKube, secret: TokenSecret, *, wait: float) -> Token | None:
    """The token that a controller puts into the Secret within ``wait`` seconds."""
    deadline, pause = time.monotonic() + wait, 0.01
    while obj := kube.get(secret.ref):
        if data := dig(obj, "data", "token"):
            return Token.stored(data)
        if (left := deadline - time.monotonic()) <= 0:
            return None
        time.sleep(min(pause, left))
        pause *= 3
    raise Stale(BerthError(Reason.CONFLICT, f"{secret.ref} keeps being deleted in the target cluster."))


def _accepts(servers: Servers, route: Endpoint, token: Token) -> bool:
    """Whether the API server answers the token's bearer, on a connection where no certificate can vouch for it.

    Every account may read ``/api``, and Argo CD must. So a 403 is a proxy's way to refuse a login.
    """
    plain = Endpoint(route.server, route.ca, route.insecure, route.tls_server_name, proxy=route.proxy, of_tenant=True)
    with closing(servers.connect(replace(plain, token=token.value))) as transport:
        try:
            return bool(dig(transport.request("GET", "/api"), "kind") == "APIVersions")
        except RequestFailed as error:
            if error.status in _LOGIN_REFUSED:
                return False
            raise
