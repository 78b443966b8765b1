"""Hold a claim to what a saved plan predicted for it: it gets that address, or fails with the difference. Pure."""

from __future__ import annotations

from ..._core.errors import BerthError
from ..._core.libraries import optional
from ..._core.reasons import Reason
from ..kinds import Key
from ..model.occupancy import Occupancy
from ..model.occupant import Occupant
from ..model.snapshot import Snapshot
from ..spec import ClaimSpec, Planned, Request
from . import refusals

with optional():
    from netaddr import IPAddress


def take(key: Key, planned: Planned, request: Request | None, snapshot: Snapshot, occupancy: Occupancy) -> IPAddress:
    """Set the planned slot aside. ``request`` is what the claim itself asks for."""
    layout, address = occupancy.valid_layout, planned.request.address
    if snapshot.provider and key not in occupancy.owed:
        raise _changed(planned, f"{refusals.running_provider(snapshot)} now chooses the addresses")
    if request and (request.address != address or request.length not in (None, layout.prefix)):
        raise _changed(planned, f"the claim now asks for {request}")
    if request is None and occupancy.owed.get(key, address) != address:
        raise _changed(planned, f"NetBox has {occupancy.owed[key]} for it")
    slot = layout.slot_at(address)
    if slot is None or planned.request.length != layout.prefix:
        raise _changed(planned, f"{occupancy.ref} no longer hands that out")
    if planned.gateway != layout.gateway:
        raise _other_gateway(planned, layout.gateway)
    if user := occupancy.user_of(slot, besides=key):
        raise _changed(planned, f"{user} has taken it")
    return occupancy.take(key, planned.request)


def why_not_held(spec: ClaimSpec, occupant: Occupant) -> BerthError | None:
    """How the claim's address differs from the planned one, if it does."""
    if spec.planned is None:
        return None
    if occupant.address != str(spec.planned.request):
        return _changed(spec.planned, f"it holds {occupant.address}")
    if occupant.values["gateway"] != spec.planned.gateway:
        return _other_gateway(spec.planned, occupant.values["gateway"])
    return None


def _other_gateway(planned: Planned, gateway: str | None) -> BerthError:
    return _changed(planned, f"its gateway is {gateway or 'unset'}, not {planned.gateway or 'unset'}")


def _changed(planned: Planned, difference: str) -> BerthError:
    msg = f"The plan gives this claim {planned.request}, but {difference}. Make a new plan."
    return BerthError(Reason.PLAN_CHANGED, msg)
