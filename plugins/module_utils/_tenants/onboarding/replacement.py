"""Keep a value that ``on_change: replace`` gives up for as long as a pool hands it out.

The claim is served before the pool that refers to it, and a pool that has given addresses refuses to move.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

from ..._core.addresses import Index
from ..._core.errors import BerthError
from ..._core.libraries import optional
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..._netbox.spec import Claim
from ..tenant import Tenant
from ..unlisted import uses

with optional():
    from netaddr import IPRange


class StoredPools:
    """These tenants' pools. They are read once for all, and only if a value is about to be released."""

    def __init__(self, context: Context, tenants: Sequence[Tenant]) -> None:
        self._context, self._tenants = context, tenants

    def guard(self, tenant: str, claim: Claim) -> Claim:
        """The claim, which now releases nothing that the tenant's pools use."""
        return replace(claim, release_obstacle=partial(self._obstacle, tenant))

    @cached_property
    def _uses(self) -> dict[str, Index[uses.Use]] | BerthError:
        try:
            return uses.by_pools(self._context, self._tenants)
        except BerthError as error:
            return error

    def _obstacle(self, tenant: str, span: IPRange) -> BerthError | None:
        if isinstance(self._uses, BerthError):
            return BerthError(self._uses.reason, f"The cluster did not show that no pool uses it: {self._uses.msg}")
        pools = sorted({use.user for use in self._uses[tenant].overlapping(span) if use.span in span})
        if not pools:
            return None
        msg = f"It was still in use by {', '.join(pools)}. The next run releases it, once the pool has moved."
        return BerthError(Reason.IN_USE, msg)
