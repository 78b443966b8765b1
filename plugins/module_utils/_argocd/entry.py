"""A cluster as Argo CD knows it, in one form for both backends. Pure."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._core.engine.outcome import Change
from .._core.errors import BerthError, Waiting
from .._core.http.endpoint import Endpoint, server_url
from .._core.kube.kinds import Obj, dig, is_terminating
from .._core.kube.marks.ownership import Owner
from .._core.kube.shapes import check_shape
from .._core.reasons import Reason
from .._core.task.redaction import HIDDEN
from .note import NOTE, Note


@dataclass(frozen=True)
class Entry:
    name: str
    server: str
    project: str | None = None
    shard: int | None = None
    namespaces: tuple[str, ...] = ()
    cluster_resources: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    config: Obj = field(default_factory=dict, repr=False)
    """Without empty values. From the REST API it lacks the credentials and the CA."""
    listed: bool = True
    """False for a Secret that only reserves the name, and that Argo CD does not see."""
    secret: Obj | None = field(default=None, repr=False, compare=False)
    """The Secret behind the entry, if it was read as one."""
    connection_state: str | None = field(default=None, compare=False)

    @cached_property
    def note(self) -> Note | None:
        return Note.load(self.annotations.get(NOTE))

    @property
    def noted_expiry(self) -> str | None:
        """When the token that Berth stored ends, if it does."""
        return (self.note.expires_at or None) if self.note else None

    @property
    def marks(self) -> Obj:
        """The entry as the ownership functions read an object."""
        return {"metadata": {"labels": self.labels, "annotations": self.annotations}}

    @property
    def owner(self) -> Owner | None:
        return Owner.of(self.marks)

    @property
    def token(self) -> str | None:
        token = self.config.get("bearerToken")
        return token if isinstance(token, str) and token.isascii() and token.isprintable() else None

    @property
    def is_from_rest(self) -> bool:
        """Whether it was read through the REST API, which shows no credentials."""
        return self.secret is None

    @property
    def secret_name(self) -> str | None:
        name: str | None = dig(self.secret, "metadata", "name")
        return name

    @property
    def secret_namespace(self) -> str | None:
        namespace: str | None = dig(self.secret, "metadata", "namespace")
        return namespace

    def check_not_terminating(self) -> None:
        if self.secret and is_terminating(self.secret):
            finalizers = ", ".join(self.secret["metadata"].get("finalizers", ()))
            raise Waiting(Reason.TERMINATING, f"{self} is being deleted, and is held by {finalizers}.")

    @property
    def settings(self) -> Obj:
        """All that may be shown."""
        return {
            "name": self.name,
            "server": self.server,
            "project": self.project,
            "shard": self.shard,
            "namespaces": list(self.namespaces),
            "cluster_resources": self.cluster_resources,
            "labels": dict(self.labels),
            "annotations": {key: value for key, value in self.annotations.items() if key != NOTE},
        }

    def connects_like(self, endpoint: Endpoint) -> bool:
        """Whether Argo CD reaches the cluster as this kubeconfig does, with no credential but a token."""
        have = {key: value for key, value in self.config.items() if key != "bearerToken"}
        if self.is_from_rest:  # Only the note knows the CA.
            if not self.note or self.note.ca_digest != ca_digest(endpoint):
                return False
            have = pruned(have | {"tlsClientConfig": have.get("tlsClientConfig", {}) | _ca(endpoint)})
        return self.listed and self.server == endpoint.server and have == config_for(endpoint, None)

    @property
    def endpoint(self) -> Endpoint | None:
        """Argo CD's own way into the cluster, where that is a token."""
        tls = self.config.get("tlsClientConfig")
        tls = tls if isinstance(tls, dict) else {}
        try:
            check_shape(self.config, {"proxyUrl": str, "tlsClientConfig": {"serverName": str}}, self)
            server = server_url(self.server, "server")
            ca = base64.b64decode(tls.get("caData", "")).decode("ascii")
        except (BerthError, ValueError, TypeError):
            return None
        if not self.token:
            return None
        return Endpoint(
            server=server,
            ca=ca or None,
            insecure=bool(tls.get("insecure")),
            tls_server_name=tls.get("serverName"),
            proxy=self.config.get("proxyUrl"),
            token=self.token,
            of_tenant=True,
        )

    def __str__(self) -> str:
        title = f"Argo CD's cluster {self.name} at {self.server}"
        return f"{title} (Secret {self.secret_namespace}/{self.secret_name})" if self.secret else title


def values_of(entry: Entry) -> Obj:
    """What an item reports of its entry."""
    return {"server": entry.server, "secret": entry.secret_name, "token_expires_at": entry.noted_expiry}


def pruned(config: Any) -> Obj:
    """Argo CD writes some empty values and omits others, and none of them means anything."""
    if not isinstance(config, dict):
        return {}
    values = ((key, pruned(value) if isinstance(value, dict) else value) for key, value in config.items())
    return {key: value for key, value in values if value}


def _ca(endpoint: Endpoint) -> Obj:
    return {"caData": base64.b64encode((endpoint.ca or "").encode()).decode()}


def ca_digest(endpoint: Endpoint) -> str:
    return hashlib.sha256((endpoint.ca or "").encode()).hexdigest()[:16]


def config_for(endpoint: Endpoint, token: str | None) -> Obj:
    """The kubeconfig's route with the manager's token. Nothing of the kubeconfig's user is in it."""
    return pruned(
        {
            "bearerToken": token,
            "tlsClientConfig": {"insecure": endpoint.insecure, "serverName": endpoint.tls_server_name, **_ca(endpoint)},
            "proxyUrl": endpoint.proxy,
            "disableCompression": endpoint.disable_compression,
        }
    )


def with_token(entry: Entry, login: Endpoint, token: str) -> Obj:
    """The entry's config with another token. The REST API hides the CA, so there it is the login's."""
    config: Obj = entry.config | {"bearerToken": token}
    if entry.is_from_rest:
        config["tlsClientConfig"] = config.get("tlsClientConfig", {}) | _ca(login)
    return pruned(config)


def stored_config(entry: Entry) -> Obj:
    """``config`` as Argo CD writes it."""
    return entry.config | {"tlsClientConfig": {"insecure": False} | entry.config.get("tlsClientConfig", {})}


def change(old: Entry | None, new: Entry | None) -> Change:
    """What ``--diff`` shows of a write. Of the config it says only whether it is new."""
    name = next(entry.name for entry in (new, old) if entry)
    same_config = old and new and old.config == new.config
    after = _shown(new, HIDDEN if same_config else f"{HIDDEN} (new)")
    return Change(f"Argo CD cluster {name}", _shown(old, HIDDEN), after)


def _shown(entry: Entry | None, config: str) -> Obj | None:
    if entry is None:
        return None
    if not entry.listed:
        return {"reserved_for": entry.server}
    return pruned(entry.settings | {"record": entry.annotations.get(NOTE), "config": config})
