"""``tenant_adopt``: notice an original controller that still has a hold on an item, without an owner reference.

netbox-operator and Arlon tie a record or an entry to a resource of theirs, and delete it with that resource.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from ipaddress import ip_interface
from typing import Any, NamedTuple

from ..._argocd.definitions import ARLON_LEASE, REGISTRATION
from ..._argocd.spec import Spec as Registration
from ..._core import addresses
from ..._core.errors import NotConfigured, RequestFailed, Waiting
from ..._core.kube import leaders
from ..._core.kube.kinds import Kind, Obj, Ref, dig, rule
from ..._core.kube.marks.ownership import MOVING
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..._netbox.model.kinds import PREFIX
from ..._netbox.operator.kinds import FAMILIES, LEADER_LEASE, OPERATOR, Family
from ..._netbox.spec import Claim
from ..._pools.kinds import PROVIDER, PROVIDER_LEASE
from ..._pools.spec import PoolSpec

RULES = tuple(rule(kind, "list") for kind in (REGISTRATION, *(family.child for family in FAMILIES)))
_FAMILY_OF = {family.record: family for family in FAMILIES}


class _Original(NamedTuple):
    name: str
    lease: str


_OPERATOR, _ARLON = _Original(OPERATOR, LEADER_LEASE), _Original("Arlon", ARLON_LEASE)


class Originals:
    """Reads each kind once for all tenants, and only if one of them adopts something that it could name."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._resources: dict[Kind, dict[str, Ref] | None] = {}

    def hold_on(self, spec: Any) -> str | None:
        """What the plan must say of adopting this item. Raises if it is to be left to a running controller."""
        try:
            if isinstance(spec, Claim) and (family := _FAMILY_OF.get(spec.kind)):
                resources = self._indexed(family.child, lambda child: _keys_of_child(family, child))
                return self._judge(_OPERATOR, family.child, resources, _keys_of_claim(spec))
            if isinstance(spec, Registration):
                return self._judge(_ARLON, REGISTRATION, self._indexed(REGISTRATION, _cluster_name), [spec.name])
            if isinstance(spec, PoolSpec) and PROVIDER_LEASE in self._leases:
                return f"{PROVIDER} is running, and goes on serving its claims"
        except NotConfigured:  # Without a cluster there is no controller.
            pass
        return None

    def _judge(self, original: _Original, kind: Kind, resources: dict[str, Ref] | None, keys: list[str]) -> str | None:
        if resources is None:
            hold = f"no {kind.name} may be listed until berth.infra.setup has run, so one may name it"
        elif resource := next((resources[key] for key in keys if key in resources), None):
            hold = f"{resource} still names it, and deleting that can delete it"
        else:
            return None
        if original.lease in self._leases:
            raise Waiting(Reason.CONTROLLER_OWNS, f"Left to {original.name}, which is running: {hold}. See {MOVING}.")
        return hold

    @cached_property
    def _leases(self) -> set[str]:
        held = leaders.held_leases(self._context.kube, (LEADER_LEASE, ARLON_LEASE, PROVIDER_LEASE))
        return {lease.ref.name for lease in held if not lease.doubt}

    def _indexed(self, kind: Kind, keys_of: Callable[[Obj], Iterator[str]]) -> dict[str, Ref] | None:
        """The kind's resources, by what they name. None if this account may not list them."""
        if kind not in self._resources:
            kube = self._context.kube
            try:
                found = kube.list(kind) if kube.serves(kind) else ()
                self._resources[kind] = {key: kind.ref_of(obj) for obj in found for key in keys_of(obj)}
            except RequestFailed as error:
                if not kube.lacks_right(error, kind, "list"):
                    raise
                self._resources[kind] = None
        return self._resources[kind]


def _keys_of_claim(claim: Claim) -> list[str]:
    """Its name, and its value if it has one in the global table, which is the only one that the operator knows."""
    if claim.value is None or claim.vrf not in (None, "global"):
        return [claim.label]
    length = f"/{addresses.prefix_length(claim.value)}" if claim.kind is PREFIX else ""
    return [claim.label, f"{ip_interface(str(claim.value[0])).ip}{length}"]


def _keys_of_child(family: Family, child: Obj) -> Iterator[str]:
    yield f"{child['metadata']['namespace']}/{child['metadata']['name']}"
    try:
        value = ip_interface(str(dig(child, "spec", family.value_fields[0])))
    except ValueError:
        return
    yield str(value if family.record is PREFIX else value.ip)


def _cluster_name(registration: Obj) -> Iterator[str]:
    yield str(dig(registration, "spec", "clusterName") or registration["metadata"]["name"])
