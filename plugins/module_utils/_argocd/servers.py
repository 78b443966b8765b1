"""The servers that one item's steps are given: its Argo CD, and its target."""

from __future__ import annotations

import threading
from typing import cast

from .._core.http.endpoint import Endpoint
from .._core.http.transport import Transport
from .._core.task.context import Context
from .backends.base import Backend
from .target.client import TargetKube
from .target.quota import MeteredTransport, Quota


def _turns(context: Context) -> dict[str, threading.Lock]:
    return {}


class Servers:
    """Keeps one connection for each login to a target, until ``close``. All of them draw on one quota."""

    def __init__(self, context: Context, argocd: Backend, quota: Quota) -> None:
        self.argocd = argocd
        self.mode = context.mode
        self._context = context
        self._quota = quota
        self._connections: list[tuple[Endpoint, TargetKube]] = []
        self._turn: threading.Lock | None = None

    def target(self, endpoint: Endpoint) -> TargetKube:
        for known, kube in self._connections:
            if known == endpoint:
                return kube
        kube = TargetKube(self.connect(endpoint))
        self._connections.append((endpoint, kube))
        return kube

    def connect(self, endpoint: Endpoint) -> Transport:
        """A new connection to a target, which the caller must close."""
        return cast(Transport, MeteredTransport(self._context.transport(endpoint), self._quota))

    def take_turn(self, uid: str) -> None:
        """Wait until no other item of the task is changing the object with this uid."""
        self.end_turn()
        self._turn = self._context.shared(_turns).setdefault(uid, threading.Lock())
        self._turn.acquire()

    def end_turn(self) -> None:
        if self._turn:
            self._turn.release()
            self._turn = None

    def close(self) -> None:
        self.end_turn()
        for _, kube in self._connections:
            kube.transport.close()
        self._connections.clear()
