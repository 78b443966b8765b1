"""Small things that every part of the lab needs: folders, locks, waiting, progress and one-off commands."""

import fcntl
import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

CHECKOUT = Path(__file__).resolve().parents[2]
Command = Sequence[str | Path]
T = TypeVar("T")


class LabError(Exception):
    """The lab could not do what was asked; the message says why."""


def cache_folder() -> Path:
    return Path(os.environ.get("BERTH_LAB_CACHE") or "~/.cache/berth-lab").expanduser().resolve()


def home_folder() -> Path:
    """State lives outside the checkout, so that linters and collection builds never meet its credentials."""
    default = cache_folder() / "instances" / f"{CHECKOUT.name}-{digest(str(CHECKOUT))}"
    return Path(os.environ.get("BERTH_LAB_HOME") or default).expanduser().resolve()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def say(message: str) -> None:
    sys.stderr.write(f"lab: {message}\n")
    sys.stderr.flush()


@contextmanager
def locked(path: Path, notice: str | None = None) -> Iterator[None]:
    """Hold a lock that the kernel gives back if the holder is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if notice:
                say(notice)
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def write_private(path: Path, text: str) -> Path:
    """Replace a file in one step, readable by its owner only."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    partial.touch(mode=0o600)
    partial.write_text(text)
    partial.replace(path)
    return path


def wait_for(probe: Callable[[], T | None], what: str, timeout: float = 240) -> T:
    """Poll until the probe gives something true, and return that."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise LabError(f"gave up after {timeout:g} s of waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.3)
    return result


def run(*argv: str | Path, **options: Any) -> str:
    """Run a command to its end and return what it printed."""
    done = subprocess.run([str(part) for part in argv], capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise LabError(f"{Path(argv[0]).name} exited with {done.returncode}:\n{(done.stdout + done.stderr)[-3000:]}")
    return str(done.stdout)


def server_environment(**extra: str) -> dict[str, str]:
    """Servers inherit nothing: no proxy, kubeconfig, database setting or ban on cached bytecode."""
    return {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8", **extra}
