"""The Kubernetes API on plain dicts.

Every read is consistent: none allows a cached answer. And only the API server's own word counts: an answer of any
other form, such as a gateway's 404 or its sign-on page, is ``WrongServer`` and never "absent", "empty" or "done".
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..engine import write_log
from ..errors import RequestFailed, Waiting
from ..http.transport import JSON, Transport
from ..reasons import Reason
from .discovery import Discovery
from .kinds import EVENT, LEASE, NAMESPACE, SECRET, Kind, Obj, Ref, dig
from .marks.ownership import ITEM, TENANT, tenant_selectors
from .merge import merged
from .sightings import Sightings

PAGE = 500
_SMALL_PAGE = 50  # So many of the largest objects that a cluster can store still fit into one reply.
_MAX_PAGES = 10_000
_MAX_TENANT_PAGES = 100
_FEW = 4  # Up to this many objects of one kind are read by name; more are picked from a list.
_SMALL_PART = 32  # For a tenth of a cluster's namespaces, a list for each costs more than it saves.
_PART = 3  # Up to a third of them are worth asking for by their tenants' labels.
_METADATA = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
_ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_EVENTS = ("ADDED", "MODIFIED", "DELETED", "BOOKMARK")

Spread = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
"""Does the work for each item, perhaps for several at a time, and gives the results in order."""


def _in_turn(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return [work(item) for item in items]


class _Absent(Exception):
    """The server's own word that what was asked for is not there."""


class Kube:
    def __init__(
        self,
        transport: Transport,
        *,
        remembers: bool = False,
        spread: Spread = _in_turn,
        tenants: Collection[str] = (),
    ) -> None:
        self.transport = transport
        self._spread = spread
        self._tenants = tenants
        self.sightings = Sightings() if remembers else None
        """What its lists have shown of tenants' objects. Its own reads never use that."""
        self._discovery = Discovery(transport)
        self._namespace_count = 0
        """Known once a list has shown that there is more than a page of them."""
        self.assumed: dict[str, Obj] = {}
        """For check mode, by an object's uid: a merge patch that reads show as if it had been made."""

    def serves(self, kind: Kind) -> bool:
        """Whether the kind is installed, in this or an older version. Asked once for each group version."""
        return self._discovery.has(kind) or self._discovery.as_served(kind) != kind

    def _as_served(self, ref: Ref) -> Ref:
        return ref._replace(kind=self._discovery.as_served(ref.kind))

    def kind_named(self, api_version: str, name: str) -> Kind | None:
        """The kind that a reference such as an owner reference names, if the cluster has it."""
        group, _, version = api_version.rpartition("/")
        for resource in self._discovery.resources(Kind(group, version, "", name)):
            if resource["kind"] == name:
                return Kind(group, version, resource["name"], name, resource["namespaced"])
        return None

    def deletable_kinds(self) -> Iterator[Kind]:
        """The kinds whose objects are deleted with their namespace."""
        return self._discovery.deletable_kinds()

    def lacks_right(self, error: RequestFailed, kind: Kind, verb: str) -> bool:
        """Whether a refusal is the cluster's word that the account lacks this right across namespaces.

        A check is skipped only then. A 403 from a gateway or a passing fault must not let a removal through.
        """
        return error.status == 403 and self.is_denied(kind, verb)

    def is_denied(self, kind: Kind, verb: str) -> bool:
        """Whether the cluster says that the account lacks this right across namespaces."""
        attributes = {"group": kind.group, "resource": kind.plural, "verb": verb}
        review = {"spec": {"resourceAttributes": attributes}}
        answer = self.transport.request("POST", _ACCESS_REVIEWS, review, is_read=True)
        return dig(answer, "status", "allowed") is False

    def get(self, ref: Ref) -> Obj | None:
        """The object, or None if the server says that there is none."""
        asked = self._as_served(ref)
        try:
            answer = self._read(asked.kind, asked.path, name=ref.name)
        except _Absent:
            return None if self._as_served(ref) == asked else self.get(ref)
        return self._as_assumed(self._object(answer, ref, f"GET {asked.path}"))

    def _as_assumed(self, obj: Obj) -> Obj:
        patch = self.assumed.get(str(obj["metadata"].get("uid")))
        return merged(obj, patch) if patch else obj

    def _read(self, kind: Kind, path: str, *, name: str = "", **options: Any) -> Any:
        """The answer to a GET. Raises ``_Absent`` for an object that is not there or a kind that is not installed."""
        for _ in range(2):  # The kind may have been installed between the 404 and the look at discovery.
            try:
                answer = self.transport.request("GET", path, **options)
            except RequestFailed as error:
                if error.status != 404:
                    raise
                if self._is_absent(error, kind, name):
                    raise _Absent from None
            else:
                self._discovery.saw(kind)
                return answer
        raise self.transport.wrong_server(f"GET {path}")

    def _is_absent(self, error: RequestFailed, kind: Kind, name: str) -> bool:
        """Whether a 404 is the server's own word that the object, or its whole kind, is not there."""
        return _names_missing(error, name) or self._discovery.lacks(kind)

    def _object(self, answer: Any, ref: Ref, request: str) -> Obj:
        """The answer, if it is the object that was asked for."""
        if dig(answer, "metadata", "name") != ref.name:
            raise self.transport.wrong_server(request)
        obj: Obj = answer
        obj["metadata"].pop("managedFields", None)  # Often most of an object's size.
        return obj

    def pages(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        selector: str | None = None,
        fields: str | None = None,
        metadata_only: bool = False,
    ) -> Iterator[Obj]:
        """The pages of one consistent list; none if the kind is not installed."""
        asked = self._discovery.as_served(kind)
        query: dict[str, Any] = {"limit": PAGE, "labelSelector": selector, "fieldSelector": fields}
        path, accept = asked.path(namespace), _METADATA if metadata_only else JSON
        most = _MAX_TENANT_PAGES if self.transport.endpoint.of_tenant else _MAX_PAGES
        for number in range(most):
            try:
                page = self._page(asked, path, query, accept)
            except _Absent:
                if number > 0:
                    raise self.transport.wrong_server(f"GET {path}") from None
                if self._discovery.as_served(kind) != asked:
                    yield from self.pages(
                        kind, namespace, selector=selector, fields=fields, metadata_only=metadata_only
                    )
                return
            if kind == NAMESPACE and isinstance(more := page["metadata"].get("remainingItemCount"), int):
                self._namespace_count = max(self._namespace_count, len(page["items"]) + more)
            yield page
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return
        raise self.transport.too_large(f"GET {path}", f"a list of more than {most} pages")

    def _page(self, kind: Kind, path: str, query: dict[str, Any], accept: str) -> Obj:
        """One page. If it is too large, ``query`` gets a smaller limit, for the later pages too."""
        try:
            page: Obj = self._read(kind, path, query=query, accept=accept)
        except RequestFailed as error:
            may_shrink = query["limit"] > _SMALL_PAGE and not self.transport.endpoint.of_tenant
            if error.reason != Reason.REPLY_TOO_LARGE or not may_shrink:
                raise
            query["limit"] = _SMALL_PAGE  # One tenant's huge objects must not close the list to all.
            return self._page(kind, path, query, accept)
        if not _is_page(page):
            raise self.transport.wrong_server(f"GET {path}")
        page["items"] = [self._as_assumed(item) for item in page["items"] or ()]
        for item in page["items"]:
            item["metadata"].pop("managedFields", None)
        return page

    def list(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        selector: str | None = None,
        fields: str | None = None,
        metadata_only: bool = False,
    ) -> Iterator[Obj]:
        pages = self.pages(kind, namespace, selector=selector, fields=fields, metadata_only=metadata_only)
        objects = (obj for page in pages for obj in page["items"])
        if self.sightings is None or fields:
            return objects
        return self.sightings.noting(objects, kind, namespace, selector, is_whole=not metadata_only)

    def list_with_version(self, kind: Kind, namespace: str | None) -> tuple[Sequence[Obj], str | None]:
        """All objects of the kind, and the version from which ``events`` can follow them."""
        pages = [*self.pages(kind, namespace)]
        objects = [obj for page in pages for obj in page["items"]]
        if self.sightings:
            objects = [*self.sightings.noting(objects, kind, namespace, None, is_whole=True)]
        return objects, pages[0]["metadata"].get("resourceVersion") if pages else None

    def watch(
        self, kind: Kind, namespace: str | None, since: str, seconds: int, *, selector: str | None = None
    ) -> Iterator[tuple[str, Obj]]:
        """Like ``events``, with only the objects' metadata."""
        accept = _METADATA.replace("MetadataList", "Metadata")
        for change, obj in self.events(kind, namespace, since, seconds, selector=selector, accept=accept):
            yield change, obj["metadata"]

    def events(
        self,
        kind: Kind,
        namespace: str | None,
        since: str,
        seconds: int,
        *,
        selector: str | None = None,
        accept: str = JSON,
    ) -> Generator[tuple[str, Obj], None, None]:
        """The type and the object of each event after the version ``since``. Raises 410 if that is too old.

        ``kubernetes.watch.Watch`` is not used: it buffers a line of any length, one deeply nested object ends it, and
        it takes a gateway's page for a watch without events.
        """
        query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": since,
            "timeoutSeconds": seconds,
            "labelSelector": selector,
        }
        path = self._discovery.as_served(kind).path(namespace)
        for event in self.transport.stream(path, query, seconds=seconds, accept=accept):
            change, obj = dig(event, "type"), dig(event, "object")
            if change == "ERROR" and isinstance(dig(obj, "code"), int):
                raise RequestFailed(obj["code"], f"The watch on {kind.name} ended: {obj.get('message')}")
            if change not in _EVENTS or not isinstance(dig(obj, "metadata", "resourceVersion"), str):
                raise self.transport.wrong_server(f"a watch on {path}")
            yield change, obj

    def list_in(
        self, kind: Kind, namespaces: Collection[str], *, selector: str | None = None, metadata_only: bool = False
    ) -> Iterator[Obj]:
        """The objects in these namespaces: from one cluster-wide list if that is cheaper, and is allowed."""
        wanted = set(namespaces)
        if self._is_listed_at_once(wanted):
            try:
                found = self.list(kind, selector=selector, metadata_only=metadata_only)
                yield from (obj for obj in found if obj["metadata"].get("namespace", "") in wanted)
                return
            except RequestFailed as error:
                if error.status != 403:
                    raise

        def read(namespace: str) -> Sequence[Obj]:
            return [*self.list(kind, namespace, selector=selector, metadata_only=metadata_only)]

        in_order = sorted(wanted)
        for namespace in in_order[:_FEW]:
            yield from read(namespace)
        if in_order[_FEW:] and self.serves(kind):  # Or each of them would be a 404.
            for objects in self._spread(read, in_order[_FEW:]):
                yield from objects

    def list_kinds_in(self, selectors: Mapping[Kind, str | None], namespaces: Collection[str]) -> dict[Ref, Obj]:
        """``list_in`` for each kind. With a selector, it may lack what is labelled for a tenant of another run."""

        def read(kind: Kind) -> dict[Ref, Obj]:
            selector = selectors[kind]
            if selector and (labelled := self._of_own_tenants(kind, namespaces, selector)) is not None:
                without_tenant = self.list_in(kind, namespaces, selector=f"{selector},!{TENANT}")
                return {kind.ref_of(obj): obj for obj in (*labelled, *without_tenant)}
            return {kind.ref_of(obj): obj for obj in self.list_in(kind, namespaces, selector=selector)}

        spread = self._spread if self._is_listed_at_once(namespaces) else _in_turn
        return {ref: obj for found in spread(read, [*selectors]) for ref, obj in found.items()}

    def _of_own_tenants(self, kind: Kind, namespaces: Collection[str], selector: str | None) -> Sequence[Obj] | None:
        """What the run's tenants have in these namespaces, by its label. None unless that is the cheapest way."""
        is_part = len(namespaces) * _PART < self._namespace_count
        if not (self._tenants and is_part and self._is_listed_at_once(namespaces)):
            return None
        narrowed = [",".join(filter(None, (selector, each))) for each in tenant_selectors(self._tenants)]
        try:
            found = [obj for each in narrowed for page in self.pages(kind, selector=each) for obj in page["items"]]
        except RequestFailed as error:
            if error.status != 403:
                raise
            return None
        if self.sightings:  # Only this run's tenants are ever looked for there.
            found = [*self.sightings.noting(found, kind, None, selector, is_whole=True)]
        return [obj for obj in found if obj["metadata"].get("namespace") in namespaces]

    def _is_listed_at_once(self, namespaces: Collection[str]) -> bool:
        """Whether one cluster-wide list is cheaper than one for each. For a small part of a cluster it is not."""
        is_small_part = len(namespaces) * _SMALL_PART < self._namespace_count
        return len(namespaces) > _FEW and not is_small_part

    def find(self, refs: Iterable[Ref], *, likely: str | None = None) -> dict[Ref, Obj]:
        """Those of these objects that exist, in a number of requests that does not grow with theirs, Secrets apart.

        ``likely`` is a label selector that most of them match. It spares reading the bodies of
        unrelated objects, which matters for Secrets; those that do not match are still found.
        """
        by_kind: dict[Kind, set[Ref]] = defaultdict(set)
        for ref in refs:
            by_kind[ref.kind].add(ref)
        found: dict[Ref, Obj] = {}
        for kind, wanted in by_kind.items():
            found |= self._find_of_kind(kind, wanted, likely)
        return found

    def _find_of_kind(self, kind: Kind, wanted: set[Ref], likely: str | None) -> dict[Ref, Obj]:
        if len(wanted) <= _FEW:
            return self._fetch(kind, wanted)
        if not likely:
            namespaces = {ref.namespace for ref in wanted}
            labelled = None if kind == SECRET else self._of_own_tenants(kind, namespaces, None)
            found = {ref: obj for obj in labelled or () if (ref := kind.ref_of(obj)) in wanted}
            return found | self._fetch(kind, wanted - found.keys())
        found = self._pick(kind, wanted, selector=likely)
        others = wanted - found.keys()
        if len(others) > _FEW:  # Mostly none of them exists, which their metadata is enough to show.
            others = set(self._pick(kind, others, metadata_only=True))
        return found | self._fetch(kind, others)

    def _fetch(self, kind: Kind, wanted: set[Ref]) -> dict[Ref, Obj]:
        """A few objects by name, or many from a list. No list has only the wanted Secrets, so those go by name."""
        if len(wanted) > _FEW and kind != SECRET:
            return self._pick(kind, wanted)
        return {ref: obj for ref in wanted if (obj := self.get(ref))}

    def _pick(
        self, kind: Kind, wanted: set[Ref], *, selector: str | None = None, metadata_only: bool = False
    ) -> dict[Ref, Obj]:
        listed = self.list_in(kind, {ref.namespace for ref in wanted}, selector=selector, metadata_only=metadata_only)
        return {ref: obj for obj in listed if (ref := kind.ref_of(obj)) in wanted}

    def create(self, ref: Ref, body: Obj) -> Obj:
        ref = self._as_served(ref)
        kind = ref.kind
        metadata = body.get("metadata", {}) | {"name": ref.name}
        if ref.namespace:
            metadata["namespace"] = ref.namespace
        body = {**body, "apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
        path = kind.path(ref.namespace)
        try:
            answer = self._write("POST", ref, path, body, body)
        except RequestFailed as error:
            if "NamespaceTerminating" in _causes(error):
                raise Waiting(
                    Reason.NAMESPACE_TERMINATING, f"Namespace {ref.namespace} is still being deleted."
                ) from None
            if error.status != 404:
                raise
            raise self._what_is_missing(error, ref, path) from None
        return self._object(answer, ref, f"POST {path}")

    def _what_is_missing(self, error: RequestFailed, ref: Ref, path: str) -> RequestFailed:
        """The explanation of a 404 to a create."""
        kind = ref.kind
        if _names_missing(error, ref.namespace):
            msg = f"Namespace {ref.namespace} does not exist. Create it first."
            return RequestFailed(404, msg, reason=Reason.NAMESPACE_MISSING)
        if self._discovery.lacks(kind):
            msg = f"The cluster has no {kind.name} in {kind.api_version}. Install its definition (berth.infra.setup)."
            return RequestFailed(404, msg, reason=Reason.KIND_NOT_INSTALLED)
        return self.transport.wrong_server(f"POST {path}")

    def patch(self, ref: Ref, seen: Obj, patch: Obj, *, subresource: str = "") -> Obj:
        """Merge-patch the version ``seen``; if the object has changed since, the answer is 409."""
        ref = self._as_served(ref)
        metadata = patch.get("metadata", {}) | self._preconditions(ref, seen, "resourceVersion")
        path = f"{ref.path}/{subresource}" if subresource else ref.path
        answer = self._change("PATCH", ref, path, {**patch, "metadata": metadata}, seen)
        return self._object(answer, ref, f"PATCH {path}")

    def annotate(self, ref: Ref, seen: Obj, annotations: Obj) -> Obj:
        """Set annotations on any version of the object ``seen``, whose controller may be writing its status."""
        ref = self._as_served(ref)
        metadata = {"annotations": annotations} | self._preconditions(ref, seen, "uid")
        answer = self._change("PATCH", ref, ref.path, {"metadata": metadata}, seen)
        return self._object(answer, ref, f"PATCH {ref.path}")

    def delete(self, ref: Ref, seen: Obj) -> Obj | None:
        """Delete the version ``seen``, else 409. Returns the object while finalizers hold it, otherwise None."""
        ref = self._as_served(ref)
        preconditions = self._preconditions(ref, seen, "uid", "resourceVersion")
        body = {"preconditions": preconditions, "propagationPolicy": "Background"}
        answer = self._change("DELETE", ref, ref.path, body, seen)
        if (dig(answer, "kind"), dig(answer, "status")) == ("Status", "Success"):
            return None
        obj = self._object(answer, ref, f"DELETE {ref.path}")
        return obj if obj["metadata"].get("finalizers") else None

    def _preconditions(self, ref: Ref, seen: Obj, *keys: str) -> Obj:
        """The metadata by which a write names the version ``seen``."""
        if not all(seen["metadata"].get(key) for key in keys):
            raise self.transport.wrong_server(f"GET {ref.path}")
        return {key: seen["metadata"][key] for key in keys}

    def _change(self, method: str, ref: Ref, path: str, body: Obj, seen: Obj) -> Any:
        """A write to an object that exists. A 404 comes out only if the object is really gone."""
        try:
            return self._write(method, ref, path, body, seen)
        except RequestFailed as error:
            if error.status == 404 and not self._is_absent(error, ref.kind, ref.name):
                raise self.transport.wrong_server(f"{method} {path}") from None
            raise

    def _write(self, method: str, ref: Ref, path: str, body: Obj, obj: Obj) -> Any:
        content_type = "application/merge-patch+json" if method == "PATCH" else JSON
        answer = self.transport.request(method, path, body, content_type=content_type, logged=False)
        if ref.kind not in (EVENT, LEASE):  # Notices and locks are no changes.
            item = dig(obj, "metadata", "annotations", ITEM) or ref.name
            write_log.note(method, str(ref), f"{ref.namespace}/{item}")
        return answer


def _names_missing(error: RequestFailed, name: str) -> bool:
    """Whether the server's Status says that the object of this name was not found."""
    said = error.server_status
    return bool(name) and dig(said, "reason") == "NotFound" and dig(said, "details", "name") == name


def _causes(error: RequestFailed) -> list[Any]:
    causes = dig(error.server_status, "details", "causes")
    return [dig(cause, "reason") for cause in causes] if isinstance(causes, list) else []


def _is_page(answer: Any) -> bool:
    if not (str(dig(answer, "kind")).endswith("List") and isinstance(answer.get("metadata"), dict)):
        return False
    if "items" not in answer or not isinstance(answer["metadata"].get("continue", ""), str):
        return False
    items = [] if answer["items"] is None else answer["items"]
    return isinstance(items, list) and all(isinstance(dig(item, "metadata", "name"), str) for item in items)
