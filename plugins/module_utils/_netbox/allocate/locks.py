"""netbox-operator's Lease for a parent prefix. Berth needs it to take turns with the operator, or on an old NetBox."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager

from ..._core.kube import connection, lease
from ..._core.kube.kinds import LEASE
from ..._core.task.context import Context
from ..spec import Lock

SECONDS = 15  # The operator honours the stored duration, and a killed run blocks the parent for this long.
_RECORDS = "berth-netbox-records"


def lease_names(spellings: Iterable[str]) -> list[str]:
    """The operator names the Lease after the prefix as typed, so each spelling has one. Sorted, against deadlock."""
    names = {re.sub("[/:]", "-", spelling).lower() for spelling in spellings}
    valid = (f"0{name}" if name.startswith("-") else name for name in names if re.fullmatch("[-0-9a-f.]+", name))
    return sorted(set(valid))


def holding(context: Context, lock: Lock, spellings: Iterable[str]) -> AbstractContextManager[None]:
    return _holding(context, lock, lease_names(spellings))


def holding_records(context: Context, lock: Lock) -> AbstractContextManager[None]:
    """The turn to change a record on a NetBox without If-Match. One for all, as a record can have several parents."""
    return _holding(context, lock, [_RECORDS])


@contextmanager
def _holding(context: Context, lock: Lock, names: Iterable[str]) -> Iterator[None]:
    with ExitStack() as stack:
        if settings := json.loads(lock.connection):
            kube = context.connect(connection.resolve(settings))
            stack.enter_context(closing(kube.transport))
        else:
            kube = context.kube
        for name in names:
            stack.enter_context(lease.held(kube, LEASE.ref(lock.namespace, name), seconds=SECONDS, wait=lock.wait))
        yield
