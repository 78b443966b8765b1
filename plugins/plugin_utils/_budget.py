"""Bound the work of one template. A few characters of Jinja can ask for any amount of time or memory."""

from __future__ import annotations

import resource
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..module_utils._core.limits import MIB

CPU_SECONDS = 5
MEMORY = 512 * MIB
_MEMORY_IN_USE = Path("/proc/self/statm")


class OutOfTime(BaseException):
    """Not an ``Exception``, which Jinja and Ansible would catch and go on from."""


@contextmanager
def limited_time() -> Iterator[None]:
    """Count processor time, which neither a busy machine nor a slow lookup uses up, and spare Ansible's own alarm."""

    def interrupt(*_: object) -> None:
        raise OutOfTime

    before = signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


@contextmanager
def limited_memory() -> Iterator[None]:
    """Make Python raise ``MemoryError`` once this process has grown by ``MEMORY``. Only Linux can."""
    if not _MEMORY_IN_USE.exists():
        yield
        return
    data_pages = int(_MEMORY_IN_USE.read_bytes().split()[5])
    wanted = data_pages * resource.getpagesize() + MEMORY
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (wanted if soft == resource.RLIM_INFINITY else min(soft, wanted), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
