"""Take turns through a Kubernetes Lease, by the server's clock. A Lease saves retries; no guarantee rests on it."""

from __future__ import annotations

import math
import os
import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from .. import clock
from ..errors import BerthError, RequestFailed
from ..reasons import Reason
from .client import Kube
from .kinds import Obj, Ref, dig

_MOST_SKEW = 300  # Seconds by which a holder's clock may lead the server's.
_LONGEST_DURATION = 3600
_LONGEST_NAME = 200


def holder_of(lease: Obj | None, now: datetime) -> str | None:
    """Who holds the Lease, unless it is free or has run out."""
    holder = dig(lease, "spec", "holderIdentity")
    if not holder or _age(lease, now) >= _duration(lease):
        return None
    return str(holder)[:_LONGEST_NAME]


def is_plausible(lease: Obj | None, now: datetime) -> bool:
    """Whether a real holder could have written its times. Others would keep it held long after anyone renews it."""
    return _age(lease, now) >= -_MOST_SKEW and _duration(lease) <= _LONGEST_DURATION


def _age(lease: Obj | None, now: datetime) -> float:
    """Seconds since its renewal."""
    try:
        return (now - datetime.fromisoformat(dig(lease, "spec", "renewTime") or "")).total_seconds()
    except ValueError:  # Never renewed, or in the year 0, which Kubernetes accepts.
        return math.inf


def _duration(lease: Obj | None) -> int:
    return dig(lease, "spec", "leaseDurationSeconds") or 0


class _Candidate:
    """One wish to hold a Lease, under an identity of its own."""

    def __init__(self, kube: Kube, ref: Ref, seconds: int, metadata: Obj | None = None) -> None:
        self.kube, self.ref, self.seconds, self.metadata = kube, ref, seconds, metadata or {}
        self.identity = f"berth-{os.getpid()}-{uuid.uuid4().hex[:12]}"
        self.done = threading.Event()

    def acquire(self, wait: float) -> None:
        deadline = time.monotonic() + wait
        while True:
            lease = self.kube.get(self.ref)
            now = self.kube.transport.clock.now()
            holder = holder_of(lease, now) if is_plausible(lease, now) else None
            if holder == self.identity:  # An earlier write was made, and its reply lost.
                return
            if holder is None and self._try_to_acquire(lease):
                return
            if time.monotonic() >= deadline:
                raise BerthError(
                    Reason.LOCK_TIMEOUT, f"{self.ref} is still held by {holder or 'others'} after {wait:g} s."
                )
            time.sleep(random.uniform(0.05, 0.3))

    def stamp(self) -> str:
        return clock.stamp(self.kube.transport.clock.now(), micro=True)

    def _try_to_acquire(self, lease: Obj | None) -> bool:
        now = self.stamp()
        spec = {
            "holderIdentity": self.identity,
            "leaseDurationSeconds": self.seconds,
            "acquireTime": now,
            "renewTime": now,
            "leaseTransitions": (dig(lease, "spec", "leaseTransitions") or 0) + 1 if lease else 0,
        }
        try:
            if lease:
                self.kube.patch(self.ref, lease, {"spec": spec})
            else:
                self.kube.create(self.ref, {"metadata": self.metadata, "spec": spec})
        except RequestFailed as error:
            if not error.stale:
                raise
            return False
        return True

    def update(self, **spec: object) -> None:
        """Write to the Lease if it is still ours. Should that fail, it runs out by itself."""
        for _ in range(3):
            with suppress(BerthError):
                lease = self.kube.get(self.ref)
                if lease and dig(lease, "spec", "holderIdentity") == self.identity:
                    self.kube.patch(self.ref, lease, {"spec": {"renewTime": self.stamp(), **spec}})
                return

    def renew(self) -> None:
        while not self.done.wait(self.seconds / 3):
            self.update()


@contextmanager
def held(kube: Kube, ref: Ref, *, seconds: int, wait: float, metadata: Obj | None = None) -> Iterator[None]:
    """Hold the Lease, renewing it, and release it on every way out. Raises ``LockTimeout`` after ``wait``.

    ``metadata`` goes on a Lease that has to be created.
    """
    candidate = _Candidate(kube, ref, seconds, metadata)
    candidate.acquire(wait)
    renewer = threading.Thread(target=candidate.renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        candidate.done.set()
        renewer.join()
        candidate.update(holderIdentity="", leaseDurationSeconds=1, acquireTime=candidate.stamp())
