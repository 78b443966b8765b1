"""Take turns through a Kubernetes Lease. A Lease saves retries; no guarantee rests on it."""

from __future__ import annotations

import os
import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from . import clock
from .errors import BerthError, RequestFailed
from .kinds import Obj, Ref, dig
from .kube import Kube


def holder_of(lease: Obj | None, now: datetime) -> str | None:
    """Who holds the Lease, unless it is free or has run out."""
    spec = dig(lease, "spec") or {}
    if not (spec.get("holderIdentity") and spec.get("renewTime")):
        return None
    ends = datetime.fromisoformat(spec["renewTime"]) + timedelta(seconds=spec.get("leaseDurationSeconds", 0))
    return str(spec["holderIdentity"]) if ends > now else None


class _Turn:
    def __init__(self, kube: Kube, ref: Ref, seconds: int, metadata: Obj | None = None) -> None:
        self.kube, self.ref, self.seconds, self.metadata = kube, ref, seconds, metadata or {}
        self.identity = f"berth-{os.getpid()}-{uuid.uuid4().hex[:12]}"
        self.over = threading.Event()

    def take(self, wait: float) -> None:
        deadline = time.monotonic() + wait
        while True:
            lease = self.kube.get(self.ref)
            holder = holder_of(lease, clock.now())
            if holder == self.identity or (holder is None and self._claim(lease)):
                return
            if time.monotonic() >= deadline:
                raise BerthError("LockTimeout", f"{self.ref} is still held by {holder or 'others'} after {wait:g} s.")
            time.sleep(random.uniform(0.05, 0.3))

    def _claim(self, lease: Obj | None) -> bool:
        now = clock.stamp(clock.now(), micro=True)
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
                    self.kube.patch(
                        self.ref, lease, {"spec": {"renewTime": clock.stamp(clock.now(), micro=True), **spec}}
                    )
                return

    def renew(self) -> None:
        while not self.over.wait(self.seconds / 3):
            self.update()


@contextmanager
def held(kube: Kube, ref: Ref, *, seconds: int, wait: float, metadata: Obj | None = None) -> Iterator[None]:
    """Hold the Lease, renewing it, and release it on every way out. Raises ``LockTimeout`` after ``wait``.

    ``metadata`` goes on a Lease that has to be created.
    """
    turn = _Turn(kube, ref, seconds, metadata)
    turn.take(wait)
    renewer = threading.Thread(target=turn.renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        turn.over.set()
        renewer.join()
        turn.update(holderIdentity="", leaseDurationSeconds=1, acquireTime=clock.stamp(clock.now(), micro=True))
