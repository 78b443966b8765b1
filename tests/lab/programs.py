"""Install the lab's programs into the cache folder, once for each set of pinned versions."""

import asyncio
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.lab.common import LabError, cache_folder, digest, locked, run, say

PINS = Path(__file__).with_name("pins")


def pins(name: str) -> list[str]:
    lines = (line.strip() for line in (PINS / f"{name}.txt").read_text().splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def version(name: str) -> str:
    return next(pin.partition("==")[2] for pin in pins(name) if pin.startswith(f"{name}=="))


def installed(name: str, install: Callable[[Path], None], needs: str = "") -> Path:
    """Return the folder for a pin file, filling it first if no earlier call got to the end."""
    prefix = cache_folder() / f"{name}-{digest(' '.join(pins(name)) + needs)}"
    complete = prefix / ".complete"
    if not complete.exists():
        with locked(cache_folder() / f"{name}.lock", f"waiting for another process to install {name}"):
            if not complete.exists():
                say(f"installing {name} into {prefix}")
                shutil.rmtree(prefix, ignore_errors=True)
                install(prefix)
                complete.touch()
    return prefix


def conda(name: str) -> Path:
    return installed(name, lambda prefix: _link(_solve(pins(name)), prefix))


def clone(source: Path, prefix: Path) -> None:
    """Install the same packages elsewhere without the network. A copy would keep the old path built in."""
    import rattler

    _link([rattler.PrefixRecord.from_path(path) for path in source.glob("conda-meta/*.json")], prefix)


def netbox() -> Path:
    """A virtual environment with NetBox and gunicorn."""
    python = program("python3.13")

    def install(prefix: Path) -> None:
        uv = (sys.executable, "-m", "uv", "--no-config")
        run(*uv, "venv", "--python", python, prefix)
        run(*uv, "pip", "install", "--python", prefix / "bin/python", "--no-deps", "-r", PINS / "netbox.txt")

    return installed("netbox", install, needs=str(python))


def program(name: str) -> Path:
    for group in ("programs", "postgresql"):
        if os.access(path := conda(group) / "bin" / name, os.X_OK):
            return path
    raise LabError(f"the lab has no program called {name}; add its package to {PINS / 'programs.txt'}")


def _solve(specs: list[str]) -> list[Any]:
    import rattler  # Slow to import, and not needed once the cache is filled.

    gateway = rattler.Gateway(cache_dir=cache_folder() / "repodata")
    machine = rattler.VirtualPackage.detect()
    return asyncio.run(rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=machine))


def _link(records: list[Any], prefix: Path) -> None:
    import rattler

    asyncio.run(rattler.install(records, prefix, cache_dir=cache_folder() / "packages", show_progress=False))
