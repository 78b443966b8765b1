"""What Berth notes on an entry, in one annotation. It holds no credential. It is stored, so keys never change."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from .._core import clock
from .._core.kube.merge import compact
from .spec import SecretKey, Source

NOTE = "berth.infra/registration"
_STORED_AS = {"registration_id": "holder"}
"""The keys that differ from their field's name."""


@dataclass(frozen=True)
class Note:
    registration_id: str = ""
    """Names this registration in the target cluster, where several may share one account."""
    system_namespace: str = ""
    namespace: str = ""
    kubeconfig_secret: list[str] = field(default_factory=list)
    """Namespace, name and key."""
    context: str = ""
    managed: list[str] = field(default_factory=list)
    """The labels, annotations and optional fields that the task set, so that dropping one removes it."""
    unfinished: list[str] = field(default_factory=list)
    """System namespaces with tokens or grants that are still to be withdrawn."""

    # The REST API never shows credentials, so the rest describes the ones that were stored.
    account_uid: str = ""
    ca_digest: str = ""
    token_secret: str = ""
    generation: int = 0
    lifetime: int = 0
    expires_at: str = ""
    renew_at: str = ""

    @classmethod
    def load(cls, text: str | None) -> Note | None:
        """None also for a damaged note, which the next run then writes anew."""
        try:
            stored = json.loads(text or "")
        except (ValueError, RecursionError):
            return None
        if not isinstance(stored, dict):
            return None
        known: dict[str, Any] = {}
        for name, empty in vars(cls()).items():
            value = stored.get(_STORED_AS.get(name, name))
            if isinstance(value, type(empty)):
                known[name] = value
        note = cls(**known)
        return note if note._is_sound else None

    @property
    def _is_sound(self) -> bool:
        if not (self.registration_id.isalnum() and self.system_namespace):
            return False
        if not all(isinstance(part, str) for part in (*self.kubeconfig_secret, *self.managed, *self.unfinished)):
            return False
        names = (*self.system_namespaces, *self.kubeconfig_secret, self.namespace)
        return all(name.isprintable() for name in names)  # JSON can spell text that no URL can hold.

    def dump(self) -> str:
        return compact({_STORED_AS.get(name, name): value for name, value in vars(self).items() if value})

    @property
    def source(self) -> Source | None:
        """Never trusted: whoever can edit an entry must not gain a way to run programs beside Berth."""
        if len(self.kubeconfig_secret) != len(SecretKey._fields):
            return None
        return Source(secret=SecretKey(*self.kubeconfig_secret), context=self.context or None)

    @property
    def system_namespaces(self) -> set[str]:
        """Wherever the registration may have an account."""
        return {self.system_namespace, *self.unfinished}

    def is_due(self, now: datetime) -> bool:
        return bool(self.renew_at) and self.renew_at <= clock.stamp(now)
