"""Argo CD's clusters through its REST API, and the options that lead there."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from ..._core.errors import BerthError, InvalidInput, RequestFailed, Waiting
from ..._core.http.endpoint import Endpoint, server_url
from ..._core.http.transport import Transport
from ..._core.kube.kinds import Obj, dig
from ..._core.kube.shapes import Required, check_shape
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..._core.task.options import Options, Params, from_environment
from ..._core.text_files import read_file
from ..entry import Entry, pruned, stored_config
from ..plan.applications import Application
from ..reasons import ArgoCDReason
from .base import Backend

ARGOCD_OPTIONS: Options = {
    "argocd_url": {"type": "str"},
    "argocd_token": {"type": "str", "no_log": True},
    "argocd_validate_certs": {"type": "bool", "default": True},
    "argocd_ca_cert": {"type": "path"},
}
_CLUSTERS = "/api/v1/clusters"
_APPLICATIONS = "/api/v1/applications"
_CLUSTER = {
    "server": Required(str),
    "name": str,
    "namespaces": [str],
    "labels": {str: str},
    "annotations": {str: str},
    "config": {"tlsClientConfig": dict},
}
_SHAPES = {_CLUSTERS: _CLUSTER, _APPLICATIONS: {"metadata": Required({"name": Required(str)})}}


def url_of(params: Params) -> str | None:
    """Argo CD's address if the task has one. As for its own client, a bare host means HTTPS."""
    given = params.get("argocd_url") or from_environment("ARGOCD_URL", "ARGOCD_SERVER")
    if not given:
        return None
    url = server_url(given if "://" in given else f"https://{given.strip()}", "argocd_url")
    return re.sub(r"(?<!/)/api(/v1)?$", "", url)


def connect(context: Context) -> Transport:
    params = context.params
    token = params.get("argocd_token") or from_environment("ARGOCD_AUTH_TOKEN")
    if not token:
        raise InvalidInput(
            f"Argo CD's REST API at {url_of(params)} needs argocd_token or ARGOCD_AUTH_TOKEN. "
            "To do without that API, unset argocd_url, ARGOCD_URL and ARGOCD_SERVER."
        )
    ca_file = params.get("argocd_ca_cert") or from_environment("ARGOCD_CA_CERT")
    ca = ca_file and read_file(ca_file, "argocd_ca_cert").strip()
    insecure = params.get("argocd_validate_certs") is False
    return context.transport(Endpoint(url_of(params) or "", ca=ca or None, insecure=insecure, token=token.strip()))


def _entry_of(cluster: Obj) -> Entry:
    config = pruned(cluster.get("config"))
    tls = config.get("tlsClientConfig", {})
    tls.pop("caData", None)  # Only older releases show it.
    return Entry(
        name=cluster.get("name") or "",
        server=cluster["server"].rstrip("/"),
        project=cluster.get("project") or None,
        shard=None if cluster.get("shard") is None else int(cluster["shard"]),
        namespaces=tuple(sorted(set(cluster.get("namespaces") or ()))),
        cluster_resources=bool(cluster.get("clusterResources")),
        labels=cluster.get("labels") or {},
        annotations=cluster.get("annotations") or {},
        config=pruned(config),
        connection_state=dig(cluster, "info", "connectionState", "status") or None,
    )


def _body(entry: Entry) -> Obj:
    return {
        "name": entry.name,
        "server": entry.server,
        "project": entry.project or "",
        "shard": entry.shard,
        "namespaces": list(entry.namespaces),
        "clusterResources": entry.cluster_resources,
        "labels": dict(entry.labels),
        "annotations": dict(entry.annotations),
        "config": stored_config(entry),
    }


def _outdated(entry: Entry) -> RequestFailed:
    return RequestFailed(409, f"{entry} keeps being changed by someone else.")


def _explained(error: RequestFailed, entry: Entry) -> BerthError:
    """What the refusal to store an entry means.

    This is the one place that reads Argo CD's English. Its codes cannot tell these cases from others: a failed
    connection to the target has that of any internal error or refused login, and a rival's entry that of bad input.
    """
    if re.search("server version|the server has asked for the client to provide credentials", error.msg):
        return Waiting(ArgoCDReason.ARGOCD_CANNOT_CONNECT, f"Argo CD cannot connect to {entry.server}: {error.msg}")
    if error.status == 400 and "is different" in error.msg:
        return _outdated(entry)
    return error


class RestBackend(Backend):
    name = "rest"

    def __init__(self, transport: Transport, assumed_labels: Mapping[str, Mapping[str, str]] | None = None) -> None:
        super().__init__(transport.endpoint.server)
        self._assumed_labels = assumed_labels or {}
        self._transport = transport

    def _not_argocd(self, request: str) -> RequestFailed:
        msg = f"The answer of {self.location} to {request} is not that of Argo CD's API. Check argocd_url."
        return RequestFailed(502, msg, reason=Reason.WRONG_SERVER)

    def _request(self, shape: Obj, method: str, path: str, body: Obj | None = None, **query: Any) -> Obj:
        answer: Obj = self._transport.request(method, path, body, query=query)
        try:
            check_shape(answer, shape, self.location)
        except BerthError:
            raise self._not_argocd(f"{method} {path}") from None
        return answer

    def _items(self, path: str, **query: Any) -> list[Obj]:
        """Argo CD's own empty list has ``items: null``. A gateway's answer has no such key, and is not "none"."""
        answer = self._request({"items": [_SHAPES[path]]}, "GET", path, **query)
        if "items" not in answer:
            raise self._not_argocd(f"GET {path}")
        return answer["items"] or []

    def _list(self, server: str | None = None) -> list[Entry]:
        """Always the list: for a single cluster, "unknown" and "forbidden" are the same answer."""
        entries = map(_entry_of, self._items(_CLUSTERS, server=server))
        return [replace(each, labels={**each.labels, **self._assumed_labels.get(each.server, {})}) for each in entries]

    def reread(self, known: Sequence[Entry], server: str | None) -> list[Entry]:
        servers = {entry.server for entry in known} | {server}
        return [entry for each in sorted(filter(None, servers)) for entry in self._list(each)]

    def _list_applications(self) -> list[Application]:
        fields = "items.metadata.name,items.metadata.namespace,items.spec"
        return [Application.of(obj) for obj in self._items(_APPLICATIONS, fields=fields)]

    def _is_generated(self, application: Application) -> bool:
        """Owner references are not among the fields that a list can select, and a whole list can be huge."""
        found = self._items(_APPLICATIONS, name=application.name, appNamespace=application.namespace)
        return any(Application.of(obj).generated for obj in found)

    def write(self, old: Entry | None, new: Entry | None) -> Entry | None:
        # The API has no conditional write. Looking again just before is the nearest thing.
        if old and self._list(old.server) != [old]:
            raise _outdated(old)
        if new is None:
            self._delete(old)
            return None
        try:
            if old and old.server == new.server:
                return self._update(old, new)
            created = _entry_of(self._request(_CLUSTER, "POST", _CLUSTERS, _body(new)))
        except RequestFailed as error:
            raise _explained(error, new) from None
        self._delete(old)  # A server cannot be edited, so a move adds one entry and drops the other.
        return created

    def _update(self, old: Entry, new: Entry) -> Entry:
        """Field by field, since a whole update would erase the credentials that the API does not show."""
        before, after = _body(old), _body(new)
        fields = [field for field in after if after[field] != before[field]]
        return _entry_of(self._request(_CLUSTER, "PUT", _path(old), after, updatedFields=fields))

    def _delete(self, old: Entry | None) -> None:
        """Only the list shows that the entry is gone: a gateway can say ``{}`` too, and "unknown" is a 403."""
        if old is None:
            return
        failure = self._not_argocd(f"DELETE {_path(old)}")
        try:
            self._transport.request("DELETE", _path(old))
        except RequestFailed as error:
            if error.status not in (403, 404):
                raise
            failure = error
        if self._list(old.server):
            raise failure


def _path(entry: Entry) -> str:
    return f"{_CLUSTERS}/{quote(entry.server, safe='')}"
