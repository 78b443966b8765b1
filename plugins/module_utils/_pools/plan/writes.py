"""The writes to IPAddresses and to a claim's status. Pure."""

from __future__ import annotations

from ..._core.engine.controller import with_condition
from ..._core.errors import BerthError
from ..._core.kube import merge, writes
from ..._core.kube.kinds import Obj, dig, is_terminating
from ..._core.kube.ownership import COMPONENT, INSTALLATION, TENANT, reference_to
from ..._core.kube.writes import KubeWrite
from .. import kinds
from ..model import addresses
from ..model.occupancy import Holder, Ledger
from ..model.snapshot import World
from ..reasons import PoolReason
from ..serve.job import Writes, applied

_POOL_NOT_READY = ("PoolNotFound", "PoolPaused", "PoolTerminating", "PoolInvalid")


def _labels(claim: Obj, *keys: str) -> dict[str, str]:
    labels = claim["metadata"].get("labels") or {}
    return {key: labels[key] for key in keys if key in labels}


def propose(world: World, ledger: Ledger, claim: Obj, first: int) -> KubeWrite:
    """Create a pending IPAddress. It bears the claim's name, so a claim can never have two."""
    key, layout = kinds.key_of(claim), ledger.valid_layout
    marks = {INSTALLATION: world.installation, COMPONENT: kinds.ADDRESS_COMPONENT}
    metadata = {
        "labels": marks | _labels(claim, TENANT, kinds.CLUSTER_NAME),
        "annotations": {kinds.PENDING: "true"},
        "ownerReferences": [reference_to(world.claim_kind, claim)],
    }
    spec = {
        "claimRef": {"name": key[1]},
        "poolRef": kinds.pool_reference(ledger.ref),
        "address": addresses.text(first),
        "prefix": layout.prefix,
        "gateway": layout.gateway,
    }
    return KubeWrite(
        "create", world.address_kind.ref(*key), body={"metadata": metadata, "spec": merge.without_nulls(spec)}
    )


def confirm(world: World, ledger: Ledger, claim: Obj, holder: Holder) -> list[KubeWrite]:
    """The one patch that confirms a pending IPAddress, or adopts one that was there before its claim."""
    have = holder.obj["metadata"]
    wanted = [] if holder.has_other_controller else [reference_to(world.claim_kind, claim)]
    wanted += [reference_to(ledger.ref.kind, ledger.pool, controller=False)] if ledger.pool else []
    owners = {(owner["kind"], owner["name"]): owner for owner in have.get("ownerReferences", ())}
    new = [owner for owner in wanted if dig(owners.get((owner["kind"], owner["name"])), "uid") != owner["uid"]]
    metadata = merge.difference(have, {"annotations": {kinds.PENDING: None}} if have.get("annotations") else {})
    if new:
        metadata["ownerReferences"] = list((owners | {(owner["kind"], owner["name"]): owner for owner in new}).values())
    if not kinds.has_finalizer(holder.obj, kinds.PROTECT_ADDRESS):
        metadata["finalizers"] = [*have.get("finalizers", ()), kinds.PROTECT_ADDRESS]
    # Offboarding finds an address without a claim by its tenant, which changes when the claim is adopted.
    labels = _labels(claim, kinds.CLUSTER_NAME) | (_labels(claim, TENANT) if world.made(holder) else {})
    if not merge.covers(have.get("labels"), labels):
        metadata["labels"] = labels
    return (
        [KubeWrite("patch", world.address_kind.ref(*holder.key), holder.obj, {"metadata": metadata})]
        if metadata
        else []
    )


def discard(world: World, holder: Holder) -> Writes[None]:
    """Remove the very version that was judged: a confirmation or adoption since then makes this fail."""
    ref = world.address_kind.ref(*holder.key)
    obj = yield from applied(writes.set_finalizer(ref, holder.obj, kinds.PROTECT_ADDRESS, present=False), holder.obj)
    if obj and not is_terminating(obj):
        yield KubeWrite("delete", ref, obj)


def bind(world: World, claim: Obj, *, fence: bool) -> list[KubeWrite]:
    """Point the claim at its address. ``fence`` writes in any case, which proves that the claim still stands."""
    stale = dig(_ready(claim), "status") not in (None, "True")
    if kinds.is_bound(claim) and not stale and not fence:
        return []
    condition = {"status": "True", "reason": "Ready", "message": "The address is allocated."}
    return [_status(world, claim, condition, {"addressRef": {"name": claim["metadata"]["name"]}})]


def explain(world: World, claim: Obj, error: BerthError) -> list[KubeWrite]:
    """Leave the cause on a claim that cannot be served, under the reasons that Cluster API defines."""
    fallback = "PoolNotReady" if error.reason in _POOL_NOT_READY else "AllocationFailed"
    reason = error.reason if error.reason == PoolReason.POOL_EXHAUSTED else fallback
    condition = {"status": "False", "reason": reason, "message": error.msg[:10_000]}
    return [] if merge.covers(_ready(claim), condition) else [_status(world, claim, condition, {})]


def _ready(claim: Obj) -> Obj | None:
    return next((found for found in _conditions(claim) if found["type"] == "Ready"), None)


def _conditions(claim: Obj, *path: str) -> list[Obj]:
    """The well-formed ones. A compact definition stores anything."""
    stored = dig(claim, "status", *path, "conditions")
    return [entry for entry in stored if dig(entry, "type")] if isinstance(stored, list) else []


def _status(world: World, claim: Obj, condition: Obj, fields: Obj) -> KubeWrite:
    def conditions(extra: Obj, *path: str) -> Obj:
        ready = {"type": "Ready", **condition, **extra}
        return {"conditions": with_condition(_conditions(claim, *path), ready, world.now)}

    generation = {"observedGeneration": claim["metadata"].get("generation", 1)}
    if world.claim_kind.version == "v1beta1":
        severity = {"severity": "Warning"} if condition["status"] == "False" else {}
        status = conditions(severity) | {"v1beta2": conditions(generation, "v1beta2")}
    else:
        status = conditions(generation)
    return KubeWrite("status", world.claim_kind.ref_of(claim), claim, {"status": fields | status})
