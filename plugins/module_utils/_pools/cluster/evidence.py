"""Check that addresses may be released: the cluster serves their claims and pools, and no LoadBalancer uses them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ..._core.errors import BerthError, Waiting
from ..._core.kube import balancers
from ..._core.kube.balancers import Use
from ..._core.reasons import Reason
from ..kinds import Key
from ..model import addresses
from ..model.occupancy import Holder
from .client import Store


@dataclass
class Evidence:
    refusals: dict[Key, BerthError] = field(default_factory=dict)
    """The addresses that must stay, and why."""
    unchecked: set[Key] = field(default_factory=set)
    """The addresses that go although the account may not list Services."""


def gather(store: Store, leaving: Sequence[Holder], forced: Collection[Key] = ()) -> Evidence:
    """Sends no request unless a confirmed address is leaving. A failed read stops only these releases."""
    confirmed = [holder for holder in leaving if not holder.pending]
    unforced = [holder for holder in confirmed if holder.key not in forced]
    try:
        unseen = {holder.key: missing for holder in confirmed if (missing := _missing_kind(store, holder))}
        uses = balancers.uses(store.kube, {holder.key[0] for holder in unforced})
    except BerthError as error:
        return Evidence({holder.key: error for holder in confirmed})
    if uses is None:
        return Evidence(unseen, {holder.key for holder in unforced})
    found = {holder.key: [use for use in uses.get(holder.key[0], ()) if _holds(holder, use)] for holder in unforced}
    return Evidence({key: _in_use(users) for key, users in found.items() if users} | unseen)


def _missing_kind(store: Store, holder: Holder) -> BerthError | None:
    """Unless these kinds are served, a claim that stands or a pool's pause and grace period would go unseen."""
    return store.missing(store.claim_kind) or (store.missing(holder.pool.kind) if holder.pool else None)


def _holds(holder: Holder, use: Use) -> bool:
    with suppress(ValueError):
        return holder.span is not None and holder.span.first <= addresses.number(str(use.address)) <= holder.span.last
    return False


def _in_use(uses: Sequence[Use]) -> BerthError:
    """A deleted Service keeps its address until its load balancer has let go, which takes no action of the user's."""
    if all(use.terminating for use in uses):
        return Waiting(
            Reason.IN_USE, f"{'; '.join(map(str, uses))}, and is still being deleted. Run again once it is gone."
        )
    return balancers.in_use(uses)
