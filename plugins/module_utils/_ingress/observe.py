"""Read what a batch of ingresses depends on, in a few requests for each kind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._core.errors import BerthError, InvalidInput, RequestFailed, Waiting
from .._core.kube.client import Kube
from .._core.kube.kinds import Kind, Obj, Ref, dig
from .._core.task.context import Context
from .kinds import GATEWAY, INGRESS_CLASS, ROUTE_KINDS
from .reasons import IngressReason
from .spec import Spec

_DEFAULT_CLASS = "ingressclass.kubernetes.io/is-default-class"


@dataclass(frozen=True)
class Observed:
    live: dict[Ref, Obj]
    refused: dict[Kind, RequestFailed]
    """Installed kinds that this account may not read. That only stops the items which need them."""
    owner_kinds: dict[tuple[str, str], Kind | BerthError | None]
    """An error stands for a kind that could not be looked up. That only stops the items which name it."""

    def with_owner_uid(self, spec: Spec) -> Spec:
        reference = spec.reference
        if reference is None or reference["uid"]:
            return spec
        kind = self.owner_kinds[reference["apiVersion"], reference["kind"]]
        if isinstance(kind, BerthError):
            raise kind
        if kind is None:
            raise InvalidInput(f"owner.kind: the cluster has no {reference['kind']} in {reference['apiVersion']}.")
        if kind in self.refused:
            raise self.refused[kind]
        ref = kind.ref(spec.namespace, reference["name"])
        if ref not in self.live:
            raise Waiting(IngressReason.OWNER_MISSING, f"The owner, {ref}, does not exist yet.")
        return replace(spec, reference=reference | {"uid": self.live[ref]["metadata"]["uid"]})


def is_missing_kind(kube: Kube, kind: Kind, error: RequestFailed) -> bool:
    """The server checks rights first, so it also answers 403 for a kind that it does not have."""
    return error.status == 403 and not kube.serves(kind)


def _lacks_right(kube: Kube, kind: Kind, error: RequestFailed) -> bool:
    return any(kube.lacks_right(error, kind, verb) for verb in ("get", "list"))


def has_default_class(context: Context) -> bool | None:
    """None if this account may not find out."""
    try:
        classes = list(context.kube.list(INGRESS_CLASS, metadata_only=True))
    except RequestFailed as error:
        if error.status != 403:
            raise
        return None
    return any(dig(each, "metadata", "annotations", _DEFAULT_CLASS) == "true" for each in classes)


def _owner_kind(kube: Kube, api_version: str, name: str) -> Kind | BerthError | None:
    try:
        return kube.kind_named(api_version, name)
    except RequestFailed as error:
        return error


def observe(kube: Kube, specs: Sequence[Spec]) -> Observed:
    wanted = {kind: {kind.ref(spec.namespace, spec.name) for spec in specs} for kind in ROUTE_KINDS}
    wanted[GATEWAY] = {parent.gateway for spec in specs if spec.route for parent in spec.route.parents}
    seen = Observed({}, {}, {})
    for spec in specs:
        if spec.reference and not spec.reference["uid"]:
            key = (spec.reference["apiVersion"], spec.reference["kind"])
            if key not in seen.owner_kinds:
                seen.owner_kinds[key] = _owner_kind(kube, *key)
            if isinstance(owner_kind := seen.owner_kinds[key], Kind):
                wanted.setdefault(owner_kind, set()).add(owner_kind.ref(spec.namespace, spec.reference["name"]))
    removes = any(spec.route is None for spec in specs)
    for kind, refs in wanted.items():
        try:
            seen.live.update(kube.find(refs))
        except RequestFailed as error:
            if error.status != 403 and kind in (*ROUTE_KINDS, GATEWAY):
                raise
            if is_missing_kind(kube, kind, error):
                continue
            if kind in ROUTE_KINDS and removes and not _lacks_right(kube, kind, error):
                raise  # The refusal was a passing one, and there may be a route to remove behind it.
            seen.refused[kind] = error
    return seen
