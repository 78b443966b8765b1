"""Compact definitions of the pool kinds, and the rights that working on them takes."""

from __future__ import annotations

from .._core.kube import balancers, leaders
from .._core.kube.definitions import definition
from .._core.kube.kinds import LEASE, Obj, rule
from . import kinds
from .kinds import ADDRESS_VERSIONS, CLAIM_VERSIONS, CLUSTER_VERSIONS, POOL_KINDS, is_prefix_pool

_CLAIM, _ADDRESS, _CLUSTER = CLAIM_VERSIONS[0], ADDRESS_VERSIONS[0], CLUSTER_VERSIONS[0]
_POOL_REF = {"Pool Name": ".spec.poolRef.name", "Pool Kind": ".spec.poolRef.kind"}
_COUNTS = {name.title(): f".status.ipAddresses.{name}" for name in ("total", "free", "used")}
_RANGES = {False: {"Addresses": ".spec.addresses"}, True: {"Prefixes": ".spec.prefixes"}}
_MOVED = {kinds.CLUSTERCTL: "", kinds.MOVE: ""}
_MOVED_WITH_ADDRESSES = {kinds.CLUSTERCTL: "", kinds.MOVE_HIERARCHY: ""}

DEFINITIONS: tuple[Obj, ...] = (
    *(
        definition(kind, columns=_RANGES[is_prefix_pool(kind)] | _COUNTS, labels=_MOVED_WITH_ADDRESSES)
        for kind in POOL_KINDS
    ),
    definition(_CLAIM, also_served=("v1beta1",), columns=_POOL_REF, labels=_MOVED),
    definition(
        _ADDRESS,
        also_served=("v1beta1",),
        status=False,
        columns={"Address": ".spec.address"} | _POOL_REF,
        labels=_MOVED,
    ),
)

SWEEP_RULES: tuple[Obj, ...] = (
    leaders.RULE,
    balancers.RULE,
    rule(_ADDRESS, "list", "patch", "delete"),
    rule(_CLAIM, "get", "list"),
)
ALLOCATION_RULES: tuple[Obj, ...] = (
    *SWEEP_RULES,
    rule(_ADDRESS, "create"),
    rule(_CLAIM, "patch"),
    rule(_CLAIM, "patch", subresource="status"),
    *(rule(kind, "get", "list") for kind in (*POOL_KINDS, _CLUSTER)),
    # Some clusters ask for these before they accept an owner reference that blocks deletion.
    *(rule(kind, "update", subresource="finalizers") for kind in (*POOL_KINDS, _CLAIM)),
    rule(LEASE, "get", "create", "patch"),
)
RULES: tuple[Obj, ...] = (
    *ALLOCATION_RULES,
    rule(_ADDRESS, "watch"),  # Without it, a large pool is listed twice for a new claim.
    rule(_CLAIM, "create", "delete"),
    *(rule(kind, "create", "patch", "delete") for kind in POOL_KINDS),
    *(rule(kind, "patch", subresource="status") for kind in POOL_KINDS),
)
