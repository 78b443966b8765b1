"""What a capability gets besides its specs: the mode, the clients and a way to work side by side."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar, cast

from ..engine import write_log
from ..engine.outcome import Change, Outcome
from ..errors import InvalidInput
from ..http.endpoint import Endpoint
from ..http.transport import Transport
from ..kube import connection, names
from ..kube.client import Kube
from ..logins.logins import Logins
from .options import Options, Params, from_environment
from .redaction import Secrets

T = TypeVar("T")
R = TypeVar("R")

COMMON_OPTIONS: Options = {
    "installation": {"type": "str"},
    "request_timeout": {"type": "int", "default": 30},
    "concurrency": {"type": "int", "default": 16},
}
_PROGRESS_EVERY = 10.0


@dataclass(frozen=True)
class Mode:
    check: bool = False
    diff: bool = False
    say: Callable[[str], None] = lambda line: None
    exact: bool = False
    """No earlier task makes what is missing, so check mode fails wherever the real run would."""
    trace: Callable[[str], None] | None = None
    """Where the lines for ``-vvv`` go, if anyone is listening."""
    as_of: datetime | None = None
    """The moment at which renewals are judged, in place of now. A plan and the run that applies it share one."""
    gate: Callable[[Change], None] | None = None
    """Asked before each write is sent. What it raises reaches the planner as a server's refusal would."""
    by_role: bool = False
    """The ``tenant`` role is at work, so what is served gets its mark."""


class Context:
    """One task's surroundings. ``params`` are its top-level options, already checked."""

    def __init__(self, params: Params, mode: Mode, secrets: Secrets | None = None) -> None:
        self.params = params
        self.mode = mode
        self.secrets = secrets or Secrets()
        installation = params["installation"] or from_environment("BERTH_INSTALLATION") or "default"
        self.installation = names.label_value(installation, "installation")
        self.timeout: int = params["request_timeout"]
        self.concurrency: int = params["concurrency"]
        if self.timeout < 1:
            raise InvalidInput("request_timeout must be at least 1 (second).")
        if not 1 <= self.concurrency <= 256:
            raise InvalidInput("concurrency must be from 1 to 256.")
        self.tenants: set[str] = set()
        """The names, earlier ones too, of the tenants that the role serves with this context."""
        self._shared: dict[object, Any] = {}
        self._origin: Context | None = None
        self._lock = threading.RLock()
        self._last_said = time.monotonic()

    @property
    def check(self) -> bool:
        return self.mode.check

    def shared(self, make: Callable[[Context], T]) -> T:
        """``make(self)``, called once for the whole task. Clients are kept this way."""
        with self._lock:
            if make not in self._shared:
                self._shared[make] = make(self)
            return cast(T, self._shared[make])

    def lasting(self, make: Callable[[Context], T]) -> T:
        """Like ``shared``, and also shared with each ``fresh`` context. Connections are kept this way."""
        return self._origin.lasting(make) if self._origin else self.shared(make)

    @property
    def kube(self) -> Kube:
        """The cluster that the task's connection options name."""
        return self.shared(_task_cluster)

    def fresh(self) -> Context:
        """A context that shares this one's connections and remembers nothing else, for a long run's passes."""
        other = Context(self.params, self.mode, self.secrets)
        other._origin = self
        return other

    def transport(self, endpoint: Endpoint) -> Transport:
        trace = self.trace if self.mode.trace else None
        logins = self.lasting(_logins)
        return Transport(endpoint, self.secrets, logins, timeout=self.timeout, read_only=self.check, trace=trace)

    def connect(self, endpoint: Endpoint) -> Kube:
        return Kube(self.transport(endpoint))

    def progress(self, line: str) -> None:
        """Show a sign of life, if the task has been silent for a while."""
        if time.monotonic() - self._last_said >= _PROGRESS_EVERY:
            self._last_said = time.monotonic()
            self.mode.say(self.secrets.scrub(line))

    def trace(self, line: str) -> None:
        """Note a request or a decision for ``-vvv``."""
        if self.mode.trace:
            self.mode.trace(self.secrets.scrub(line))

    def map(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """``work`` on each item, ``concurrency`` at a time, with the results in the items' order."""
        if len(items) <= 1:
            return [work(item) for item in items]
        results: list[R] = []
        caller = copy_context()  # It holds the caller's log of writes.
        with ThreadPoolExecutor(min(self.concurrency, len(items))) as pool:
            for result in pool.map(lambda item: caller.copy().run(work, item), items):
                results.append(result)
                self.progress(f"{len(results)} of {len(items)} done")
        return results

    def each(self, work: Callable[[T], Outcome], items: Sequence[T]) -> list[Outcome]:
        """Like ``map``, where one item's exception is that item's outcome, after its writes, and stops no other."""

        def guarded(item: T) -> Outcome:
            with write_log.logged() as log:
                try:
                    return work(item)
                except Exception as error:
                    return Outcome.of(error).after(write_log.changes(log))

        return self.map(guarded, items)


def _logins(context: Context) -> Logins:
    return Logins(context.secrets, context.timeout, context.mode.say)


def _task_cluster(context: Context) -> Kube:
    transport = context.lasting(_task_transport)
    return Kube(transport, remembers=context.mode.by_role, spread=context.map, tenants=context.tenants)


def _task_transport(context: Context) -> Transport:
    return context.transport(connection.resolve(context.params))
