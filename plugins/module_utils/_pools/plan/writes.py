"""The writes to IPAddresses and to a claim's status, and how a plan yields them. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..._core.engine.bulk import AfterOthers
from ..._core.engine.controller import with_condition
from ..._core.engine.plan import Steps
from ..._core.errors import BerthError
from ..._core.kube import merge
from ..._core.kube.kinds import Obj, Ref, dig, is_terminating
from ..._core.kube.marks import served_by
from ..._core.kube.marks.ownership import COMPONENT, INSTALLATION, TENANT, Owner, reference_to
from ..._core.kube.writes import KubeWrite, set_finalizer
from ..._core.libraries import optional
from .. import kinds
from ..cluster.client import IpamWrite
from ..model import addresses
from ..model.layout import Layout
from ..model.occupancy import Occupancy
from ..model.occupant import Occupant
from ..model.snapshot import Snapshot
from ..reasons import PoolReason
from ..spec import ClaimSpec

with optional():
    from netaddr import IPAddress

AFTER_COUNTS = AfterOthers()
"""A claim's plan yields this before its first write, so that its pool's counts are written first.

Once a released claim has gone, a later run no longer finds the pool, and could not correct them.
"""
_POOL_NOT_READY = (
    PoolReason.POOL_NOT_FOUND,
    PoolReason.POOL_PAUSED,
    PoolReason.POOL_TERMINATING,
    PoolReason.POOL_INVALID,
)


def applied(writes: Iterable[KubeWrite], obj: Obj | None = None) -> Steps[Obj]:
    """Yield these writes to one object, if there are any, and give it as it is afterwards. Empty if it is gone."""
    for write in writes:
        obj = yield IpamWrite(write)
    return obj or {}


def propose(snapshot: Snapshot, occupancy: Occupancy, claim: Obj, address: IPAddress) -> IpamWrite:
    """Create a pending IPAddress. It bears the claim's name, so a claim can never have two."""
    ref, metadata = snapshot.address_kind.ref(*kinds.key_of(claim)), _pending(snapshot, claim)
    return IpamWrite(_create(ref, occupancy.ref, occupancy.valid_layout, address, metadata))


def propose_successor(snapshot: Snapshot, claim: Obj, old: Occupant) -> IpamWrite:
    """Create a pending copy of the old IPAddress that names it. The holder keeps the prefix and gateway it was told."""
    ref, metadata = snapshot.address_kind.ref(*kinds.key_of(claim)), _pending(snapshot, claim)
    metadata["annotations"][kinds.PREDECESSOR] = old.key[1]
    spec = old.obj["spec"] | {"claimRef": {"name": ref.name}}
    return IpamWrite(KubeWrite("create", ref, body={"metadata": metadata, "spec": spec}))


def forget_predecessor(snapshot: Snapshot, occupant: Occupant) -> list[KubeWrite]:
    """The write, if any, that removes the mark of an earlier rename, which was cut off at its very end."""
    if not kinds.is_annotated(occupant.obj, kinds.PREDECESSOR):
        return []
    patch = {"metadata": {"annotations": {kinds.PREDECESSOR: None}}}
    return [KubeWrite("patch", snapshot.address_kind.ref(*occupant.key), occupant.obj, patch)]


def _pending(snapshot: Snapshot, claim: Obj) -> Obj:
    marks = {INSTALLATION: snapshot.installation, COMPONENT: kinds.ADDRESS_COMPONENT}
    return {
        "labels": marks | _labels(claim, TENANT, kinds.CLUSTER_NAME),
        "annotations": {kinds.PENDING: "true"},
        "ownerReferences": [reference_to(snapshot.claim_kind, claim)],
    }


def restore(ref: Ref, pool: Ref, layout: Layout, address: IPAddress, labels: Mapping[str, str]) -> KubeWrite:
    """Create an IPAddress with no owner. Berth and the provider both keep it for the claim of its name."""
    return _create(ref, pool, layout, address, {"labels": dict(labels), "annotations": {kinds.RESTORED: "true"}})


def restore_for_provider(snapshot: Snapshot, occupancy: Occupancy, spec: ClaimSpec, address: IPAddress) -> IpamWrite:
    """The provider takes no request, but adopts an IPAddress of the claim's name."""
    tenant = spec.owner.tenant if spec.owner else None
    labels = Owner(snapshot.installation, kinds.ADDRESS_COMPONENT, spec.key[1], tenant).labels
    ref = snapshot.address_kind.ref(*spec.key)
    return IpamWrite(restore(ref, occupancy.ref, occupancy.valid_layout, address, labels))


def _create(ref: Ref, pool: Ref, layout: Layout, address: IPAddress, metadata: Obj) -> KubeWrite:
    spec = {
        "claimRef": {"name": ref.name},
        "poolRef": kinds.pool_reference(pool),
        "address": addresses.text(address),
        "prefix": layout.prefix,
        "gateway": layout.gateway,
    }
    return KubeWrite("create", ref, body={"metadata": metadata, "spec": merge.without_nulls(spec)})


def confirm(snapshot: Snapshot, occupancy: Occupancy, claim: Obj, occupant: Occupant) -> list[KubeWrite]:
    """The one patch that confirms a pending IPAddress, or adopts one that was there before its claim."""
    have = occupant.obj["metadata"]
    metadata: Obj = {}
    passing = [kinds.PENDING, kinds.RESTORED]
    if occupancy.predecessor_of(occupant) is None:
        passing.append(kinds.PREDECESSOR)
    if outgrown := [name for name in passing if kinds.is_annotated(occupant.obj, name)]:
        metadata["annotations"] = dict.fromkeys(outgrown)
    if owners := _new_owners(snapshot, occupancy, claim, occupant):
        metadata["ownerReferences"] = owners
    if not kinds.has_finalizer(occupant.obj, kinds.PROTECT_ADDRESS):
        metadata["finalizers"] = [*have.get("finalizers", ()), kinds.PROTECT_ADDRESS]
    labels = _labels(claim, kinds.CLUSTER_NAME)
    if snapshot.berth_made(occupant):
        # Offboarding finds an address without a claim by its tenant, which changes when the claim is adopted.
        labels |= _labels(claim, TENANT)
    if not merge.covers(have.get("labels"), labels):
        metadata["labels"] = labels
    if served_by.of(occupant.obj):  # From now on its claim says who serves it.
        metadata["labels"] = {**metadata.get("labels", {}), served_by.LABEL: None}
    if not metadata:
        return []
    return [KubeWrite("patch", snapshot.address_kind.ref(*occupant.key), occupant.obj, {"metadata": metadata})]


def _new_owners(snapshot: Snapshot, occupancy: Occupancy, claim: Obj, occupant: Occupant) -> list[Obj] | None:
    """The address's owner references with its claim and its pool among them. None if it has them already."""
    wanted = []
    if not occupant.has_other_controller:
        wanted.append(reference_to(snapshot.claim_kind, claim))
    if occupancy.pool:
        wanted.append(reference_to(occupancy.ref.kind, occupancy.pool, controller=False))
    have = {(owner["kind"], owner["name"]): owner for owner in occupant.obj["metadata"].get("ownerReferences", ())}
    new = {}
    for owner in wanted:
        key = owner["kind"], owner["name"]
        if dig(have.get(key), "uid") != owner["uid"]:
            new[key] = owner
    return list((have | new).values()) if new else None


def _labels(claim: Obj, *keys: str) -> dict[str, str]:
    labels = claim["metadata"].get("labels") or {}
    return {key: labels[key] for key in keys if key in labels}


def discard(snapshot: Snapshot, occupant: Occupant) -> Steps[None]:
    """Remove the very version that was judged: a confirmation or adoption since then makes this fail."""
    ref = snapshot.address_kind.ref(*occupant.key)
    obj = yield from applied(set_finalizer(ref, occupant.obj, kinds.PROTECT_ADDRESS, present=False), occupant.obj)
    if obj and not is_terminating(obj):
        yield IpamWrite(KubeWrite("delete", ref, obj))


def bind(snapshot: Snapshot, claim: Obj, *, fence: bool) -> list[KubeWrite]:
    """Point the claim at its address. ``fence`` writes in any case, which proves that the claim still stands."""
    shows_failure = dig(_ready_condition(claim), "status") not in (None, "True")
    if kinds.is_bound(claim) and not shows_failure and not fence:
        return []
    condition = {"status": "True", "reason": "Ready", "message": "The address is allocated."}
    return [_status(snapshot, claim, condition, {"addressRef": {"name": claim["metadata"]["name"]}})]


def explain(snapshot: Snapshot, claim: Obj, error: BerthError) -> list[KubeWrite]:
    """Leave the cause on a claim that cannot be served."""
    condition = {"status": "False", "reason": _condition_reason(error), "message": error.msg[:10_000]}
    if merge.covers(_ready_condition(claim), condition):
        return []
    return [_status(snapshot, claim, condition, {})]


def _condition_reason(error: BerthError) -> str:
    """One of the reasons that Cluster API defines."""
    if error.reason == PoolReason.POOL_EXHAUSTED:
        return "PoolExhausted"
    return "PoolNotReady" if error.reason in _POOL_NOT_READY else "AllocationFailed"


def _ready_condition(claim: Obj) -> Obj | None:
    return next((condition for condition in _conditions(claim) if condition["type"] == "Ready"), None)


def _conditions(claim: Obj, *path: str) -> list[Obj]:
    """The well-formed ones. A compact definition stores anything."""
    stored = dig(claim, "status", *path, "conditions")
    if not isinstance(stored, list):
        return []
    return [condition for condition in stored if dig(condition, "type")]


def _status(snapshot: Snapshot, claim: Obj, condition: Obj, fields: Obj) -> KubeWrite:
    """Set these fields and the Ready condition. ``v1beta1`` keeps conditions in both its own form and the newer one."""

    def conditions(extra: Obj, *path: str) -> Obj:
        ready = {"type": "Ready", **condition, **extra}
        return {"conditions": with_condition(_conditions(claim, *path), ready, snapshot.now)}

    generation = {"observedGeneration": claim["metadata"].get("generation", 1)}
    if snapshot.claim_kind.version == "v1beta1":
        severity = {"severity": "Warning"} if condition["status"] == "False" else {}
        status = conditions(severity) | {"v1beta2": conditions(generation, "v1beta2")}
    else:
        status = conditions(generation)
    return KubeWrite("status", snapshot.claim_kind.ref_of(claim), claim, {"status": fields | status})
