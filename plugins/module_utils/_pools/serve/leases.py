"""After a collision, runs take turns through a Lease for the pool. It only saves retries: no guarantee rests on it."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress

from ..._core.errors import BerthError
from ..._core.kube import lease
from ..._core.kube.kinds import LEASE, Obj, Ref
from ..._core.kube.marks.ownership import reference_to
from ..._core.task.context import Context
from ..model.occupancy import Occupancy

LEASE_SECONDS = 15
_MOST_LEASES = 4
_PATIENCE = 60.0  # For all of a batch's Leases together: a tenant can hold the one in its namespace.


class PoolLeases:
    """The Leases of one batch. Each is asked for once, and failing to get it stops nothing."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._held = ExitStack()
        self._asked: set[Ref] = set()
        self._patience = _PATIENCE

    def take(self, pools: Iterable[Occupancy]) -> None:
        if self._context.check:
            return
        for occupancy in sorted(pools, key=lambda occupancy: occupancy.ref):
            if occupancy.pool and occupancy.ref not in self._asked and len(self._asked) < _MOST_LEASES:
                self._take(occupancy.ref, occupancy.pool)

    def release(self) -> None:
        self._held.close()

    def _take(self, ref: Ref, pool: Obj) -> None:
        self._asked.add(ref)
        owner = reference_to(ref.kind, pool, controller=False) | {"blockOwnerDeletion": False}
        metadata = {"ownerReferences": [owner]}
        started, wait = time.monotonic(), max(0.0, self._patience)
        with suppress(BerthError):
            turn = lease.held(self._context.kube, _lease_of(ref), seconds=LEASE_SECONDS, wait=wait, metadata=metadata)
            self._held.enter_context(turn)
        self._patience -= time.monotonic() - started


def _lease_of(pool: Ref) -> Ref:
    digest = hashlib.sha256(str(pool).encode()).hexdigest()[:16]
    return LEASE.ref(pool.namespace or "default", f"berth-pool-{digest}")
