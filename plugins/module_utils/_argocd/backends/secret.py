"""Argo CD's clusters as Secrets in its namespace."""

from __future__ import annotations

import base64
import ipaddress
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from urllib.parse import urlsplit

from ..._core.errors import InvalidInput, RequestFailed
from ..._core.kube import merge
from ..._core.kube.client import Kube
from ..._core.kube.kinds import NAMESPACE, SECRET, Kind, Obj, dig
from ..._core.kube.marks import ownership
from ..._core.limits import check_value
from ..entry import Entry, pruned, stored_config
from ..plan.applications import Application
from ..spec import COMPONENT, LAST_APPLIED, MANAGED_BY, TYPE_LABEL
from .base import Backend

APPLICATION = Kind("argoproj.io", "v1alpha1", "applications", "Application")
_ARGOCD = "argocd.argoproj.io"


def secret_name(server: str) -> str:
    """The name that Argo CD would choose: the host, and the URL's 32-bit FNV-1a hash."""
    digest = 2166136261
    for byte in server.encode():
        digest = (digest ^ byte) * 16777619 % 2**32
    host = urlsplit(server).hostname or ""
    with suppress(ValueError):
        host = str(ipaddress.ip_address(host))
    return f"cluster-{re.sub('[^a-z0-9.-]', '-', host)[:220].rstrip('.')}-{digest}"


def _config(text: str) -> Obj:
    """Empty if it is damaged. Offboarding reads marked Secrets in all namespaces, so anyone may have written it."""
    try:
        config = json.loads(text)
        check_value(config, "config")
    except (ValueError, RecursionError, InvalidInput):
        return {}
    return pruned(config)


def entry_of(secret: Obj) -> Entry:
    metadata = secret["metadata"]
    data = {
        key: base64.b64decode(value or "").decode(errors="replace") for key, value in (secret.get("data") or {}).items()
    }
    labels = dict(metadata.get("labels") or {})
    annotations = metadata.get("annotations") or {}
    type_label = labels.pop(TYPE_LABEL, None)
    return Entry(
        name=data.get("name", ""),
        server=data.get("server", "").rstrip("/"),
        project=data.get("project") or None,
        shard=int(data["shard"]) if re.fullmatch("[0-9]{1,18}", data.get("shard", "")) else None,
        namespaces=tuple(sorted({part.strip() for part in data.get("namespaces", "").split(",")} - {""})),
        cluster_resources=data.get("clusterResources") == "true",
        listed=type_label == "cluster",
        labels=labels,
        annotations={key: value for key, value in annotations.items() if key not in (MANAGED_BY, LAST_APPLIED)},
        config=_config(data.get("config", "")),
        secret=secret,
    )


def _body(entry: Entry) -> Obj:
    data = {
        "name": entry.name,
        "server": entry.server,
        "project": entry.project,
        "shard": None if entry.shard is None else str(entry.shard),
        "namespaces": ",".join(entry.namespaces),
        "clusterResources": "true" if entry.cluster_resources else None,
        "config": merge.compact(stored_config(entry)) if entry.config else None,
    }
    return {
        "metadata": {
            "labels": {**entry.labels, TYPE_LABEL: "cluster" if entry.listed else None},
            # Without this annotation, deleting the cluster in Argo CD would leave the token behind.
            "annotations": {**entry.annotations, MANAGED_BY: _ARGOCD},
        },
        "data": {key: base64.b64encode(value.encode()).decode() if value else None for key, value in data.items()},
    }


def _as_stored(body: Obj, old: Entry) -> Obj:
    """The body, with the stored spelling of the values that mean the same. Others order their keys and names freely."""
    before = _body(old)["data"]
    same = [key for key in ("config", "namespaces") if before[key] and before[key] == body["data"][key]]
    return body | {"data": body["data"] | {key: dig(old.secret, "data", key) for key in same}}


class SecretBackend(Backend):
    name = "secret"
    can_reserve = True

    def __init__(self, kube: Kube, namespace: str) -> None:
        super().__init__(namespace)
        self._kube = kube
        self._servers: dict[str | None, str] = {}
        """The server in each Secret that has been read, by the Secret's name."""

    def _list(self) -> list[Entry]:
        # Reservations come first: one that is filled between the two lists is then seen twice, not missed.
        selectors = (f"{ownership.COMPONENT}={COMPONENT},{TYPE_LABEL}!=cluster", f"{TYPE_LABEL}=cluster")
        found: dict[str | None, Entry] = {}
        for selector in selectors:
            for secret in self._kube.list(SECRET, self.location, selector=selector):
                found[secret["metadata"]["name"]] = entry_of(secret)
        self._servers |= {name: entry.server for name, entry in found.items()}
        return list(found.values())

    @cached_property
    def is_missing(self) -> bool:
        try:
            return not self.entries and self._kube.get(NAMESPACE.ref(None, self.location)) is None
        except RequestFailed as error:
            if error.status != 403:
                raise
        return False

    def _name_for(self, server: str) -> str:
        """A Secret keeps its name when its cluster moves, so the usual name may be in use for another server."""
        name = usual = secret_name(server)
        number = 1
        while self._servers.get(name, server) != server:
            number += 1
            name = f"{usual}-{number}"
        return name

    def reread(self, known: Sequence[Entry], server: str | None) -> list[Entry]:
        names = {entry.secret_name for entry in known}
        if server:
            names.add(self._name_for(server))
        found = (self._kube.get(SECRET.ref(self.location, name)) for name in sorted(filter(None, names)))
        entries = [entry_of(secret) for secret in found if secret]
        self._servers |= {entry.secret_name: entry.server for entry in entries}
        return entries

    def _list_applications(self) -> list[Application]:
        """An Application in another namespace is this Argo CD's once its controller has said so."""
        try:
            return [
                Application.of(obj)
                for obj in self._kube.list(APPLICATION)
                if self.location in (obj["metadata"]["namespace"], dig(obj, "status", "controllerNamespace"))
            ]
        except RequestFailed as error:
            if not self._kube.lacks_right(error, APPLICATION, "list"):
                raise
        if not self._kube.serves(APPLICATION):
            return []
        self._doubts.append(
            f"This account may not list Applications outside {self.location}, so none there was checked. "
            "The role that setup installs may."
        )
        return [Application.of(obj) for obj in self._kube.list(APPLICATION, self.location)]

    def write(self, old: Entry | None, new: Entry | None) -> Entry | None:
        if old and old.secret:
            ref = SECRET.ref_of(old.secret)
            if new is None:
                remaining = self._kube.delete(ref, old.secret)
                return entry_of(remaining) if remaining else None
            patch = merge.difference(old.secret, _as_stored(_body(new), old), merge.shape(_body(old)))
            return entry_of(self._kube.patch(ref, old.secret, patch))
        if new is None:
            return None
        ref = SECRET.ref(self.location, self._name_for(new.server))
        return entry_of(self._kube.create(ref, merge.without_nulls(_body(new))))
