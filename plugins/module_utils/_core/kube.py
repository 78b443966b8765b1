"""The Kubernetes API on plain dicts. Every read is consistent: none allows a cached answer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from .errors import RequestFailed, Waiting
from .kinds import Kind, Obj, Ref, dig
from .transport import JSON, Transport

PAGE = 500
_FEW = 4  # Up to this many objects of one kind are read by name; more are picked from a list.
_METADATA = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
_ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


class Kube:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._served: dict[str, frozenset[str]] = {}
        self._verified = False

    def _read(self, path: str, query: dict[str, Any] | None = None, accept: str = JSON) -> Obj | None:
        """None for 404, but only from a server that is known to be Kubernetes: a wrong URL is not "absent"."""
        try:
            answer: Obj = self.transport.request("GET", path, query=query, accept=accept)
        except RequestFailed as error:
            if error.status != 404:
                raise
            if not error.msg.endswith('" not found'):
                self._verify()
            self._verified = True
            return None
        self._verified = True
        return answer

    def _verify(self) -> None:
        if self._verified:
            return
        try:
            self.transport.request("GET", "/version")
        except RequestFailed as error:
            if error.status != 404:
                raise
            msg = f"{self.transport.endpoint.server} is not a Kubernetes API server. Check the URL."
            raise RequestFailed(404, msg, reason="WrongServer") from None
        self._verified = True

    def serves(self, kind: Kind) -> bool:
        """Whether this version of the kind is installed. Asked once for each group version."""
        if kind.root not in self._served:
            resources = (self._read(kind.root) or {}).get("resources", ())
            self._served[kind.root] = frozenset(resource["name"] for resource in resources)
        return kind.plural in self._served[kind.root]

    def kind_named(self, api_version: str, name: str) -> Kind | None:
        """The kind that a reference such as an owner reference names, if the cluster has it."""
        group, _, version = api_version.rpartition("/")
        for resource in (self._read(Kind(group, version, "", name).root) or {}).get("resources", ()):
            if resource["kind"] == name and "/" not in resource["name"]:
                return Kind(group, version, resource["name"], name, resource["namespaced"])
        return None

    def lacks_right(self, error: RequestFailed, kind: Kind, verb: str) -> bool:
        """Whether a refusal is the cluster's word that the account lacks this right across namespaces.

        A check is skipped only then. A 403 from a gateway or a passing fault must not let a removal through.
        """
        if error.status != 403:
            return False
        attributes = {"group": kind.group, "resource": kind.plural, "verb": verb}
        review = {"spec": {"resourceAttributes": attributes}}
        answer = self.transport.request("POST", _ACCESS_REVIEWS, review, is_read=True)
        return dig(answer, "status", "allowed") is False

    def get(self, ref: Ref) -> Obj | None:
        return self._read(ref.path)

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        selector: str | None = None,
        fields: str | None = None,
        metadata_only: bool = False,
    ) -> Iterator[Obj]:
        """The pages of one snapshot; none if the kind is not installed."""
        query: dict[str, Any] = {"limit": PAGE, "labelSelector": selector, "fieldSelector": fields}
        while page := self._read(kind.path(namespace), query, _METADATA if metadata_only else JSON):
            page["items"] = page.get("items") or []
            for item in page["items"]:
                item["metadata"].pop("managedFields", None)  # Often most of an object's size.
            yield page
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    def list(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        selector: str | None = None,
        fields: str | None = None,
        metadata_only: bool = False,
    ) -> Iterator[Obj]:
        for page in self.pages(kind, namespace, selector=selector, fields=fields, metadata_only=metadata_only):
            yield from page["items"]

    def watch(
        self, kind: Kind, namespace: str | None, since: str, seconds: int, *, selector: str | None = None
    ) -> Iterator[tuple[str, Obj]]:
        """The type and the metadata of each event after the version ``since``. Raises 410 if that is too old."""
        query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": since,
            "timeoutSeconds": seconds,
            "labelSelector": selector,
        }
        silence, accept = seconds + self.transport.timeout, _METADATA.replace("MetadataList", "Metadata")
        for event in self.transport.stream(kind.path(namespace), query, silence=silence, accept=accept):
            obj = event["object"]
            if event["type"] == "ERROR":
                raise RequestFailed(obj.get("code", 500), f"The watch on {kind.name} ended: {obj.get('message')}")
            yield event["type"], obj["metadata"]

    def list_in(
        self, kind: Kind, namespaces: Collection[str], *, selector: str | None = None, metadata_only: bool = False
    ) -> Iterator[Obj]:
        """The objects in these namespaces: from one cluster-wide list if there are many and that is allowed."""
        wanted = set(namespaces)
        if len(wanted) > _FEW:
            try:
                found = self.list(kind, selector=selector, metadata_only=metadata_only)
                yield from (obj for obj in found if obj["metadata"].get("namespace", "") in wanted)
                return
            except RequestFailed as error:
                if error.status != 403:
                    raise
        for namespace in sorted(wanted):
            yield from self.list(kind, namespace, selector=selector, metadata_only=metadata_only)

    def find(self, refs: Iterable[Ref], *, likely: str | None = None) -> dict[Ref, Obj]:
        """Those of these objects that exist, in a number of requests that does not grow with theirs.

        ``likely`` is a label selector that most of them match. It spares reading the bodies of
        unrelated objects, which matters for Secrets; those that do not match are still found.
        """
        by_kind: dict[Kind, set[Ref]] = defaultdict(set)
        for ref in refs:
            by_kind[ref.kind].add(ref)
        found: dict[Ref, Obj] = {}
        for kind, wanted in by_kind.items():
            if len(wanted) > _FEW:
                found |= (listed := self._pick(kind, wanted, selector=likely))
                wanted = wanted - listed.keys() if likely else set()
            if len(wanted) > _FEW:
                wanted = set(self._pick(kind, wanted, metadata_only=True))
            if len(wanted) > _FEW:
                found |= self._pick(kind, wanted)
            else:
                found |= {ref: obj for ref in wanted if (obj := self.get(ref))}
        return found

    def _pick(
        self, kind: Kind, wanted: set[Ref], *, selector: str | None = None, metadata_only: bool = False
    ) -> dict[Ref, Obj]:
        listed = self.list_in(kind, {ref.namespace for ref in wanted}, selector=selector, metadata_only=metadata_only)
        return {ref: obj for obj in listed if (ref := kind.ref_of(obj)) in wanted}

    def create(self, ref: Ref, body: Obj) -> Obj:
        kind = ref.kind
        place = {"name": ref.name} | ({"namespace": ref.namespace} if ref.namespace else {})
        body = {**body, "apiVersion": kind.api_version, "kind": kind.name, "metadata": body.get("metadata", {}) | place}
        try:
            created: Obj = self.transport.request("POST", kind.path(ref.namespace), body)
        except RequestFailed as error:
            if error.status == 403 and "being terminated" in error.msg:
                raise Waiting("NamespaceTerminating", f"Namespace {ref.namespace} is still being deleted.") from None
            if error.status == 404 and f'namespaces "{ref.namespace}"' in error.msg:
                msg = f"Namespace {ref.namespace} does not exist. Create it first."
                raise RequestFailed(404, msg, reason="NamespaceMissing") from None
            if error.status == 404:
                msg = (
                    f"The cluster has no {kind.name} in {kind.api_version}. Install its definition (berth.infra.setup)."
                )
                raise RequestFailed(404, msg, reason="KindNotInstalled") from None
            raise
        created["metadata"].pop("managedFields", None)
        return created

    def patch(self, ref: Ref, seen: Obj, patch: Obj, *, subresource: str = "") -> Obj:
        """Merge-patch the version ``seen``; if the object has changed since, the answer is 409."""
        metadata = patch.get("metadata", {}) | {"resourceVersion": seen["metadata"]["resourceVersion"]}
        path = f"{ref.path}/{subresource}" if subresource else ref.path
        body = {**patch, "metadata": metadata}
        patched: Obj = self.transport.request("PATCH", path, body, content_type="application/merge-patch+json")
        patched["metadata"].pop("managedFields", None)
        return patched

    def delete(self, ref: Ref, seen: Obj) -> Obj | None:
        """Delete the version ``seen``, else 409. Returns the object while finalizers hold it, otherwise None."""
        preconditions = {key: seen["metadata"][key] for key in ("uid", "resourceVersion")}
        body = {"preconditions": preconditions, "propagationPolicy": "Background"}
        answer: Obj = self.transport.request("DELETE", ref.path, body)
        return answer if answer.get("metadata", {}).get("finalizers") else None
