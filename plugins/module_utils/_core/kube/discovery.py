"""Which kinds a cluster has, from its own discovery documents.

An API server answers a request for an unknown kind with a plain 404, just as a gateway does that has lost its
route. So a kind counts as missing only when a document that the server did send leaves it out.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from typing import Any

from ..errors import RequestFailed
from ..http.transport import Transport
from .kinds import Kind, Obj, dig


class Discovery:
    """Remembers what it has read, so that requests do not grow with items."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._resources: dict[str, list[Obj]] = {}
        self._versions: dict[str, list[str]] = {}
        self._lock = threading.Lock()  # Threads that meet missing kinds at once share one read of the index.

    def resources(self, kind: Kind) -> list[Obj]:
        """The resources in the kind's group version, without subresources."""
        known = self._resources.get(kind.root)
        return self._read_resources(kind) if known is None else known

    def has(self, kind: Kind) -> bool:
        """Whether this version of the kind is installed."""
        return _has(self.resources(kind), kind)

    def as_served(self, kind: Kind) -> Kind:
        """The kind as it is, until that version turns out to be missing. Then the newest of its older ones."""
        if not (kind.older and self._was_missed(kind)):
            return kind
        index = _index(kind)
        with self._lock:
            if index not in self._versions:
                self._versions[index] = self._read_versions(index)
            known = self._versions[index]
        versions = (kind._replace(version=version) for version in kind.older)
        return next((each for each in versions if each.api_version in known and self.has(each)), kind)

    def _was_missed(self, kind: Kind) -> bool:
        resources, versions = self._resources.get(kind.root), self._versions.get(_index(kind))
        if resources is not None:
            return not _has(resources, kind)
        return versions is not None and kind.api_version not in versions

    def deletable_kinds(self) -> Iterator[Kind]:
        """Each kind that lives in namespaces and goes with them, in the first version that has it."""
        seen: set[tuple[str, str]] = set()
        for api_version in ("v1", *self._read_versions("/apis")):
            group, _, version = api_version.rpartition("/")
            for resource in self._read_resources(Kind(group, version, "", "")):
                if _goes_with_namespace(resource) and (group, resource["name"]) not in seen:
                    seen.add((group, resource["name"]))
                    yield Kind(group, version, resource["name"], resource["kind"])

    def lacks(self, kind: Kind) -> bool:
        """Whether the kind is not installed, which explains a 404. A kind that was seen is looked up anew."""
        known = self._resources.get(kind.root)
        if known is not None and not _has(known, kind):
            return True
        return self._lacks_version(kind) or not _has(self._read_resources(kind), kind)

    def saw(self, kind: Kind) -> None:
        """The server has answered for this kind, so any earlier word of its absence is out of date."""
        resources, versions = self._resources.get(kind.root), self._versions.get(_index(kind))
        if resources is not None and not _has(resources, kind):
            self._resources.pop(kind.root, None)
        if versions is not None and kind.api_version not in versions:
            self._versions.pop(_index(kind), None)

    def _read_resources(self, kind: Kind) -> list[Obj]:
        try:
            answer = self._transport.request("GET", kind.root)
        except RequestFailed as error:
            if error.status != 404:
                raise
            if not self._lacks_version(kind):
                raise self._transport.wrong_server(f"GET {kind.root}") from None
            answer = {"kind": "APIResourceList"}
        entries = dig(answer, "resources") or []
        if dig(answer, "kind") != "APIResourceList" or not _all_have(entries, name=str, kind=str, namespaced=bool):
            raise self._transport.wrong_server(f"GET {kind.root}")
        self._resources[kind.root] = resources = [entry for entry in entries if "/" not in entry["name"]]
        return resources

    def _lacks_version(self, kind: Kind) -> bool:
        """Whether the cluster lacks the kind's group version. One that was seen is looked up anew."""
        index = _index(kind)
        with self._lock:
            versions = self._versions.get(index)
            if versions is None or kind.api_version in versions:
                self._versions[index] = versions = self._read_versions(index)
        return kind.api_version not in versions

    def _read_versions(self, index: str) -> list[str]:
        try:
            versions = _versions_in(self._transport.request("GET", index))
        except RequestFailed as error:
            if error.status != 404:
                raise
            versions = []
        if not versions or not all(isinstance(version, str) for version in versions):
            raise self._transport.wrong_server(f"GET {index}")
        return versions


def _index(kind: Kind) -> str:
    return "/apis" if kind.group else "/api"


def _goes_with_namespace(resource: Obj) -> bool:
    return bool(resource["namespaced"]) and {"list", "delete"} <= set(resource.get("verbs") or ())


def _has(resources: list[Obj], kind: Kind) -> bool:
    return any(resource["name"] == kind.plural for resource in resources)


def _all_have(entries: Any, **fields: type) -> bool:
    """Whether it is a list whose entries all have these fields, of these types."""
    if not isinstance(entries, list):
        return False
    return all(isinstance(dig(entry, name), wanted) for entry in entries for name, wanted in fields.items())


def _versions_in(index: Any) -> list[Any]:
    """The group versions in the answer to /api or /apis; none if it is something else."""
    if dig(index, "kind") == "APIVersions" and isinstance(index.get("versions"), list):
        return list(index["versions"])
    if dig(index, "kind") == "APIGroupList" and _all_have(index.get("groups"), versions=list):
        return [dig(version, "groupVersion") for group in index["groups"] for version in group["versions"]]
    return []
