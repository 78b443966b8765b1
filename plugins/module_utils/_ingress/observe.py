"""Read what a batch of ingresses depends on, in a few requests for each kind."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from .._core.errors import BerthError, InvalidInput, RequestFailed, Waiting
from .._core.kube.client import Kube
from .._core.kube.kinds import Kind, Obj, Ref, dig
from .._core.kube.marks import ownership
from .._core.reasons import Reason
from .._core.task.context import Context
from .kinds import CLASS_ANNOTATION, COMPONENT, GATEWAY, INGRESS, INGRESS_CLASS, ROUTE_KINDS
from .reasons import IngressReason
from .spec import Route, Spec

_DEFAULT_CLASS = "ingressclass.kubernetes.io/is-default-class"
_OwnerKinds = Mapping[tuple[str, str], Kind | BerthError]


@dataclass(frozen=True)
class Snapshot:
    """The batch's part of the cluster. What could not be read is kept as an error, for only the items that need it."""

    live: Mapping[Ref, Obj]
    unreadable: Mapping[Kind, RequestFailed]
    owner_kinds: _OwnerKinds
    """The kinds that the ``owner`` option names, by API version and name."""

    def check_readable(self, kind: Kind) -> None:
        if kind in self.unreadable:
            raise self.unreadable[kind]

    def with_owner_uid(self, spec: Spec) -> Spec:
        """The spec, with the uid of an owner that was given only by name."""
        reference = spec.reference
        if reference is None or reference["uid"]:
            return spec
        kind = self.owner_kinds[reference["apiVersion"], reference["kind"]]
        if isinstance(kind, BerthError):
            raise kind
        self.check_readable(kind)
        ref = kind.ref(spec.namespace, reference["name"])
        if ref not in self.live:
            raise Waiting(IngressReason.OWNER_MISSING, f"The owner, {ref}, does not exist yet.")
        return replace(spec, reference=reference | {"uid": self.live[ref]["metadata"]["uid"]})


def observe(kube: Kube, specs: Sequence[Spec]) -> Snapshot:
    """Read each item's name under every kind of route, and the Gateways and owners that the items name."""
    wanted = {kind: {kind.ref(spec.namespace, spec.name) for spec in specs} for kind in ROUTE_KINDS}
    routes = [spec.route for spec in specs if spec.route]
    wanted[GATEWAY] = {parent.gateway for route in routes for parent in route.parents}
    owner_kinds: dict[tuple[str, str], Kind | BerthError] = {}
    for spec in specs:
        if spec.reference is None or spec.reference["uid"]:
            continue
        key = (spec.reference["apiVersion"], spec.reference["kind"])
        if key not in owner_kinds:
            owner_kinds[key] = _owner_kind(kube, *key)
        if isinstance(owner_kind := owner_kinds[key], Kind):
            wanted.setdefault(owner_kind, set()).add(owner_kind.ref(spec.namespace, spec.reference["name"]))

    live: dict[Ref, Obj] = {}
    unreadable: dict[Kind, RequestFailed] = {}
    removes = any(spec.route is None for spec in specs)
    for kind, refs in wanted.items():
        try:
            live |= kube.find(refs)
        except RequestFailed as error:
            if _is_missing_kind(kube, kind, error):
                continue
            if _stops_batch(kube, kind, error, removes=removes):
                raise
            unreadable[kind] = error
    return Snapshot(live, unreadable, owner_kinds)


def _owner_kind(kube: Kube, api_version: str, name: str) -> Kind | BerthError:
    try:
        kind = kube.kind_named(api_version, name)
    except RequestFailed as error:
        return error
    return kind or InvalidInput(f"owner.kind: the cluster has no {name} in {api_version}.")


def _is_missing_kind(kube: Kube, kind: Kind, error: RequestFailed) -> bool:
    """Whether a 403 is about a kind that the cluster does not have. The server checks rights first."""
    return error.status == 403 and not kube.serves(kind)


def _stops_batch(kube: Kube, kind: Kind, error: RequestFailed, *, removes: bool) -> bool:
    """Whether a failed read fails every item, and not only those that need this kind."""
    if error.status != 403:
        return kind in (*ROUTE_KINDS, GATEWAY)
    if removes and kind in ROUTE_KINDS:
        # A passing refusal may hide a route that is to be removed.
        return not any(kube.lacks_right(error, kind, verb) for verb in ("get", "list"))
    return False


def marked_routes(kube: Kube, installation: str) -> Iterator[tuple[Ref, Obj]]:
    """The metadata of every route that this installation has made."""
    selector = ownership.selector(installation, COMPONENT)
    for kind in ROUTE_KINDS:
        try:
            for obj in kube.list(kind, selector=selector, metadata_only=True):
                yield kind.ref_of(obj), obj
        except RequestFailed as error:
            if not _is_missing_kind(kube, kind, error):
                raise


@dataclass(frozen=True)
class Forecast:
    """What the server would make of a new route. A real run learns that from its write, so there this is empty."""

    warnings: tuple[str, ...] = ()
    gets_default_class: bool | None = False
    """None if this account may not find out."""


def forecast_for(context: Context, snapshot: Snapshot, spec: Spec, route: Route) -> Forecast:
    """In check mode, read what only the route's creation would show."""
    if not context.check or spec.ref in snapshot.live:
        return Forecast()
    if spec.kind == INGRESS:
        has_class = route.class_name or route.annotations.get(CLASS_ANNOTATION)
        return Forecast() if has_class else Forecast(gets_default_class=context.shared(_has_default_class))
    if context.kube.serves(spec.kind):
        return Forecast()
    msg = f"The cluster has no {spec.kind.name} yet. Install the proxy's definitions first."
    if context.mode.exact:
        raise BerthError(Reason.KIND_NOT_INSTALLED, msg)
    return Forecast(warnings=(msg,))


def _has_default_class(context: Context) -> bool | None:
    try:
        classes = list(context.kube.list(INGRESS_CLASS, metadata_only=True))
    except RequestFailed as error:
        if error.status != 403:
            raise
        return None
    return any(dig(each, "metadata", "annotations", _DEFAULT_CLASS) == "true" for each in classes)
