"""What Berth notes on an entry, in one annotation. It holds no credential. It is stored, so keys never change."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

from .._core import clock
from .._core.kube.merge import compact
from .spec import SecretKey, Source

RECORD = "berth.infra/registration"


@dataclass(frozen=True)
class Record:
    holder: str = ""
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
    def load(cls, text: str | None) -> Record | None:
        """None also for a damaged record, which the next run then writes anew."""
        blank = vars(cls())
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            stored: dict[str, Any] = json.loads(text or "")
            known = {key: stored[key] for key, empty in blank.items() if isinstance(stored.get(key), type(empty))}
            texts = all(isinstance(part, str) for value in known.values() if isinstance(value, list) for part in value)
            record = cls(**known)
            if texts and record.holder.isalnum() and record.system_namespace and record._is_printable:
                return record
        return None

    @property
    def _is_printable(self) -> bool:
        """JSON can spell text that no URL can hold."""
        return all(name.isprintable() for name in (*self.system_namespaces, *self.kubeconfig_secret, self.namespace))

    def dump(self) -> str:
        return compact({each.name: value for each in fields(self) if (value := getattr(self, each.name))})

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
