"""The manager's tokens, and the Secrets in the target cluster that they live and die with. Pure.

Each such Secret carries its registration's id and a generation, in annotations that Argo CD copies when it
rotates a token itself. Runs that overlap pick the same newest Secret, and one is deleted only
after Argo CD has been given a later generation. That is why no order of events leaves a dead token.
"""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from ..._core import clock
from ..._core.errors import BerthError
from ..._core.kube.kinds import SECRET, Obj, Ref, dig
from ..._core.kube.shapes import Required, check_shape
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..reasons import ArgoCDReason
from .account import ACCOUNT, MARK, Manager

FALLBACK_LIFETIME = 365 * 24 * 3600
PENDING = "pending"
"""In a preview, stands for what only the real run can learn."""
_REGISTRATION = "berth.infra/holder"
_GENERATION = "berth.infra/generation"
_ACCOUNT_NAME = "kubernetes.io/service-account.name"
_JWT = re.compile(r"[\w-]{8,4096}\.[\w-]{8,8192}\.[\w-]{8,4096}", re.ASCII)
_TOKEN_REQUEST = {"status": Required({"token": Required(_JWT), "expirationTimestamp": Required(str)})}


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    expires_at: str = ""
    renew_at: str = ""

    @classmethod
    def stored(cls, data: str) -> Token:
        """From a Secret's base64."""
        try:
            value = base64.b64decode(data).decode("ascii")
        except ValueError:
            value = ""
        check_shape({"token": value}, {"token": _JWT}, "The manager's token Secret")
        return cls(value)

    @classmethod
    def requested(cls, answer: Obj, now: datetime) -> Token:
        """Due at half its life, by the server's word, as a server may grant less than was asked."""
        check_shape(answer, _TOKEN_REQUEST, "The target cluster's TokenRequest")
        status = answer["status"]
        try:
            ends = datetime.fromisoformat(status["expirationTimestamp"]).astimezone(UTC)
        except (ValueError, OverflowError):
            msg = "The target cluster's TokenRequest has no valid expirationTimestamp. Check its API server."
            raise BerthError(Reason.MALFORMED, msg) from None
        if ends <= now:
            msg = "The target cluster gave a token that has already expired. Check its clock, and this machine's."
            raise BerthError(ArgoCDReason.TOKEN_REJECTED, msg)
        return cls(status["token"], clock.stamp(ends), clock.stamp(now + (ends - now) / 2))


def _claims(token: str | None) -> Obj:
    with suppress(ValueError, IndexError, RecursionError):
        claims = json.loads(base64.urlsafe_b64decode((token or "").split(".")[1] + "=="))
        return claims if isinstance(claims, dict) else {}
    return {}


def secret_of(token: str | None) -> Ref | None:
    """The Secret whose deletion revokes this token, by the token's own unverified word."""
    claims = _claims(token)
    legacy = "kubernetes.io/serviceaccount"
    namespace = claims.get(f"{legacy}/namespace") or dig(claims, "kubernetes.io", "namespace")
    name = claims.get(f"{legacy}/secret.name") or dig(claims, "kubernetes.io", "secret", "name")
    named = all(isinstance(part, str) and part and part.isprintable() for part in (namespace, name))
    return SECRET.ref(namespace, name) if named else None


def expiry_of(token: str | None) -> str | None:
    with suppress(KeyError, TypeError, ValueError, OverflowError, OSError):
        return clock.stamp(datetime.fromtimestamp(_claims(token)["exp"], UTC))
    return None


class TokenSecret(NamedTuple):
    obj: Obj
    registration_id: str | None
    generation: int
    long_lived: bool
    """Of the type that a token controller fills, as opposed to an empty Secret that tokens are bound to."""

    @classmethod
    def of(cls, obj: Obj) -> TokenSecret:
        annotations = dig(obj, "metadata", "annotations") or {}
        generation = annotations.get(_GENERATION, "")
        number = int(generation) if re.fullmatch("[0-9]{1,18}", generation) else 0
        return cls(obj, annotations.get(_REGISTRATION), number, annotations.get(_ACCOUNT_NAME) == ACCOUNT)

    @property
    def ref(self) -> Ref:
        return SECRET.ref_of(self.obj)

    def belongs_to(self, manager: Manager) -> bool:
        return self.registration_id == manager.registration_id

    def is_marked_like(self, other: TokenSecret) -> bool:
        return self._replace(obj=other.obj) == other


def belonging_to(manager: Manager, secrets: Iterable[TokenSecret]) -> list[TokenSecret]:
    return [secret for secret in secrets if secret.belongs_to(manager)]


def newest(secrets: Iterable[TokenSecret], preferred: Sequence[str]) -> TokenSecret | None:
    """Of the last generation, the one whose name comes first in ``preferred``."""

    def rank(secret: TokenSecret) -> tuple[int, int, str]:
        name = secret.ref.name
        return -secret.generation, preferred.index(name) if name in preferred else len(preferred), name

    return min(secrets, key=rank, default=None)


def _annotations(manager: Manager, generation: int) -> dict[str, str]:
    return {_REGISTRATION: manager.registration_id, _GENERATION: str(generation)}


def adopt(manager: Manager, secret: TokenSecret) -> KubeWrite:
    body = {"metadata": {"labels": MARK, "annotations": _annotations(manager, 0)}}
    return KubeWrite("patch", secret.ref, secret.obj, body)


def create(manager: Manager, secrets: Sequence[TokenSecret], generation: int, *, long_lived: bool) -> KubeWrite:
    """A new token Secret. Its name follows from what is there, so that two runs collide instead of making two."""
    name = f"{ACCOUNT}-long-lived-token"
    is_taken = any(secret.ref.name == name for secret in secrets)
    if is_taken or not long_lived or belonging_to(manager, secrets):
        name = f"{ACCOUNT}-{manager.registration_id}-{generation}"
    annotations = _annotations(manager, generation)
    if long_lived:
        annotations[_ACCOUNT_NAME] = ACCOUNT
    body = {
        "metadata": {"labels": MARK, "annotations": annotations},
        "type": "kubernetes.io/service-account-token" if long_lived else "Opaque",
    }
    return KubeWrite("create", SECRET.ref(manager.system_namespace, name), body=body)
