"""Check that addresses may be released: the cluster serves their claims and pools, and no LoadBalancer uses them."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..._core.errors import BerthError, Waiting
from ..._core.kube import balancers
from ..._core.kube.balancers import Use
from ..._core.libraries import optional
from ..._core.reasons import Reason
from ..kinds import Key
from ..model.occupant import Occupant
from ..model.snapshot import Evidence
from .client import IpamClient

with optional():
    from netaddr import IPAddress


def gather(client: IpamClient, leaving: Collection[Occupant], forced: Collection[Key] = ()) -> Evidence:
    """The evidence for these releases. A failed read stops only them, and a pending address needs none."""
    confirmed = [occupant for occupant in leaving if not occupant.is_pending]
    unforced = [occupant for occupant in confirmed if occupant.key not in forced]
    try:
        refusals = {occupant.key: error for occupant in confirmed if (error := _kind_not_served(client, occupant))}
        uses = balancers.uses(client.kube, {occupant.key[0] for occupant in unforced})
    except BerthError as failure:
        return Evidence({occupant.key: failure for occupant in confirmed})
    if uses is None:
        return Evidence(refusals, unchecked={occupant.key for occupant in unforced})
    for occupant in unforced:
        if its_uses := [use for use in uses.get(occupant.key[0], ()) if _is_use_of(occupant, use)]:
            refusals.setdefault(occupant.key, _in_use(its_uses))
    return Evidence(refusals)


def _kind_not_served(client: IpamClient, occupant: Occupant) -> BerthError | None:
    """Unless these kinds are served, a claim that stands or a pool's pause and grace period would go unseen."""
    if error := client.not_served(client.claim_kind):
        return error
    return client.not_served(occupant.pool.kind) if occupant.pool else None


def _is_use_of(occupant: Occupant, use: Use) -> bool:
    return occupant.slot is not None and IPAddress(int(use.address), use.address.version) in occupant.slot


def _in_use(uses: Sequence[Use]) -> BerthError:
    """A deleted Service keeps its address until its load balancer has let go, which takes no action of the user's."""
    if all(use.terminating for use in uses):
        msg = f"{'; '.join(map(str, uses))}, and is still being deleted. Run again once it is gone."
        return Waiting(Reason.IN_USE, msg)
    return balancers.in_use(uses)
