"""Reads and writes for pools and claims. In check mode a write is only remembered, and later reads show it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cached_property

from ..._core import clock
from ..._core.errors import BerthError, InvalidInput, RequestFailed
from ..._core.kube import leaders, names
from ..._core.kube.kinds import Kind, Obj, Ref, is_terminating
from ..._core.kube.writes import KubeWrite
from ..._core.reasons import Reason
from ..._core.task.context import Context
from .. import kinds
from ..kinds import Key
from ..reasons import PoolReason

_PROVIDER_WEBHOOKS = " and ".join(f"capi-ipam-in-cluster-{x}-webhook-configuration" for x in ("validating", "mutating"))


def _planned(context: Context) -> dict[Ref, Obj | None]:
    """Shared by the whole task, so that claims are predicted from pools that were only planned."""
    return {}


class Store:
    def __init__(self, context: Context, claim_kind: Kind | None = None) -> None:
        self.context, self.kube = context, context.kube
        self._planned = context.shared(_planned)
        self.claim_kind = claim_kind or self._served(kinds.CLAIM_VERSIONS)
        self.address_kind = kinds.ADDRESS_VERSIONS[kinds.CLAIM_VERSIONS.index(self.claim_kind)]

    def _served(self, versions: Sequence[Kind]) -> Kind:
        """The newest version is the stored one, which needs no conversion webhook."""
        return next((kind for kind in versions if self.kube.serves(kind)), versions[0])

    @cached_property
    def cluster_kind(self) -> Kind:
        return self._served(kinds.CLUSTER_VERSIONS)

    def now(self) -> datetime:
        """The server's time, which its Leases and deletion timestamps are on."""
        return self.kube.transport.clock.now()

    def provider_leases(self) -> list[leaders.HeldLease]:
        return leaders.held_leases(self.kube, [kinds.PROVIDER_LEASE])

    def missing(self, kind: Kind) -> BerthError | None:
        """The failure to report if the cluster does not serve this kind."""
        if self.kube.serves(kind):
            return None
        msg = f"The cluster has no {kind.name} in {kind.api_version}. Install its definition (berth.infra.setup)."
        return BerthError(Reason.KIND_NOT_INSTALLED, msg)

    def find(self, refs: Iterable[Ref]) -> dict[Ref, Obj]:
        wanted = {ref for ref in refs if _can_exist(ref)}
        found = self.kube.find(wanted - self._planned.keys())
        return found | {ref: obj for ref in wanted if (obj := self._planned.get(ref))}

    def find_named(self, kind: Kind, keys: Iterable[Key]) -> dict[Key, Obj]:
        return {(ref.namespace, ref.name): obj for ref, obj in self.find(kind.ref(*key) for key in keys).items()}

    def listed(self, kind: Kind, namespaces: Collection[str] | None = None) -> dict[Ref, Obj]:
        """All objects of the kind, in these namespaces or everywhere."""
        live = self.kube.list(kind) if namespaces is None else self.kube.list_in(kind, namespaces)
        found: dict[Ref, Obj | None] = {kind.ref_of(obj): obj for obj in live}
        for ref, obj in self._planned.items():
            if ref.kind == kind and (namespaces is None or ref.namespace in namespaces):
                found[ref] = obj
        return {ref: obj for ref, obj in found.items() if obj}

    def apply(self, step: KubeWrite) -> Obj | None:
        """The object after the step, or None if it is gone."""
        try:
            obj = self._predict(step) if self.context.check else step.send(self.kube)
        except RequestFailed as error:
            if "failed calling webhook" in error.msg or "conversion webhook" in error.msg:
                raise _dead_webhook(step.ref, error) from None
            raise
        if obj and is_terminating(obj) and not obj["metadata"].get("finalizers"):
            obj = None
        if self.context.check:
            self._planned[step.ref] = obj
        return obj

    def _predict(self, step: KubeWrite) -> Obj:
        if self.context.mode.exact and step.verb == "create" and (error := self.missing(step.ref.kind)):
            raise error
        obj, now = step.predicted or step.seen or {}, clock.stamp(self.now())
        filled = {"deletionTimestamp": now} if step.verb == "delete" else {"uid": "(new)", "creationTimestamp": now}
        return {**obj, "metadata": filled | obj["metadata"]}


def _can_exist(ref: Ref) -> bool:
    """A stored claim can name anything, and the server refuses to look some names up, which would fail the batch."""
    try:
        return names.dns_name(ref.name, "name") == ref.name
    except InvalidInput:
        return False


def _dead_webhook(ref: Ref, error: RequestFailed) -> BerthError:
    fix = (
        f"Start {kinds.PROVIDER}, or delete {_PROVIDER_WEBHOOKS}"
        if ref.kind in kinds.POOL_KINDS
        else "Start Cluster API's core controller, or remove its webhooks for this kind"
    )
    return BerthError(PoolReason.WEBHOOK_UNAVAILABLE, f"A webhook for {ref} does not answer. {fix}. {error.msg}")
