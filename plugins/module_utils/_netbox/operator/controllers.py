"""netbox-operator's custom resources, served by the allocator of the direct modules."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ..._core.engine.controller import Controller
from ..._core.engine.outcome import Outcome
from ..._core.kube import balancers, events
from ..._core.kube.kinds import LEASE, Kind, Obj, rule
from ..._core.netbox.client import NetBox
from ..._core.task.context import Context
from . import children, claims
from .kinds import FAMILIES, LEADER_LEASE, OPERATOR, Family
from .spec import Reader

_Pass = Callable[[Context, Reader, Sequence[Obj], str], list[Outcome]]


def _serve(family: Family, work: _Pass, context: Context, kind: Kind, resources: Sequence[Obj]) -> list[Outcome]:
    netbox = context.shared(NetBox)
    return work(context, Reader(family, context.installation, netbox.hash_field), resources, netbox.url)


def _controllers(family: Family) -> tuple[Controller, Controller]:
    claim, child = family.claim, family.child
    child_rules = (
        rule(child, "get", "list", "patch"),
        rule(child, "patch", subresource="status"),
        events.RULE,
        balancers.RULE,
    )
    claim_rules = (
        *child_rules,
        rule(child, "create", "delete"),
        rule(claim, "get", "list", "patch"),
        rule(claim, "patch", subresource="status"),
        # Clusters that enforce owner references, such as OpenShift, want this for blockOwnerDeletion.
        rule(claim, "update", subresource="finalizers"),
        rule(LEASE, "get", "create", "patch"),
    )
    make = partial(
        Controller, original=OPERATOR, leader_leases=(LEADER_LEASE,), retry_after=2.0, needs=("pynetbox", "netaddr")
    )
    return (
        make((claim,), partial(_serve, family, claims.serve), claim_rules, wakes_on=(child,)),
        make((child,), partial(_serve, family, children.serve), child_rules),
    )


_PAIRS = [_controllers(family) for family in FAMILIES]
CONTROLLERS: tuple[Controller, ...] = tuple(controller for pair in _PAIRS for controller in pair)


def partners(named: Sequence[Controller]) -> list[Controller]:
    """A claim's pass keeps its child and the child's pass releases it, so neither kind is served alone."""
    return [controller for pair in _PAIRS if any(one in named for one in pair) for controller in pair]
