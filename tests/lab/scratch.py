"""Folders and forwarders for servers that last as long as one `with` block."""

import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.lab import forward
from tests.lab.common import write_private
from tests.lab.processes import Server, identity, stop_all


@contextmanager
def scratch_folder(home: Path, kind: str) -> Iterator[Path]:
    """A folder whose servers are stopped on the way out, or by `sweep` if this process is killed."""
    folder = home / "scratch" / f"{kind}-{secrets.token_hex(4)}"
    folder.mkdir(parents=True)
    write_private(folder / "owner", f"{os.getpid()} {identity(os.getpid())}")
    try:
        yield folder
    finally:
        discard(folder)


def discard(folder: Path) -> None:
    stop_all(folder)
    shutil.rmtree(folder, ignore_errors=True)


def sweep(home: Path) -> None:
    for owner in home.glob("scratch/*/owner"):
        try:
            pid, _, known_as = owner.read_text().partition(" ")
        except FileNotFoundError:
            continue
        if not pid or identity(int(pid)) != known_as:
            discard(owner.parent)


def start_forwarder(folder: Path, host: str, port: int, listen: list[int], namespace: str | None = None) -> list[int]:
    """Forward the loopback ports in `listen` (0 picks a free one) and return their numbers."""
    report = folder / "ports.json"
    task = {"host": host, "port": port, "listen": listen, "report": str(report), "namespace": namespace}
    server = Server(folder, "forwarder").start([sys.executable, "-I", forward.__file__, json.dumps(task)])
    server.wait_until(report.exists)
    return list(json.loads(report.read_text()))
