"""The NetBox that the lab runs: the pinned package, or an older release that no package offers."""

import os
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.lab import programs
from tests.lab.common import Command, LabError

PEER = "BERTH_PEER_NETBOX"
"""Names a release's folder, with its libraries in ``venv`` as NetBox's upgrade.sh leaves them."""


@dataclass(frozen=True)
class Release:
    version: str
    gunicorn: Path
    manage: Command
    source: Path | None = None

    def variables(self, folder: Path) -> dict[str, str]:
        """What makes it read the configuration in a lab's folder."""
        variables = {"NETBOX_ROOT": str(folder)}
        if self.source:
            variables["NETBOX_CONFIGURATION"] = "configuration"
            variables["PYTHONPATH"] = os.pathsep.join([str(folder / "conf"), str(self.source)])
        return variables


def chosen() -> Release:
    if given := os.environ.get(PEER):
        return _unpacked(Path(given).absolute())
    prefix = programs.netbox()
    return Release(programs.version("netbox"), prefix / "bin/gunicorn", [prefix / "bin/netbox"])


def _unpacked(folder: Path) -> Release:
    source, tools = folder / "netbox", folder / "venv/bin"
    for needed in (source / "release.yaml", tools / "gunicorn"):
        if not needed.exists():
            raise LabError(f"{PEER} must name a NetBox release with its libraries installed, but {needed} is missing")
    version = yaml.safe_load((source / "release.yaml").read_text())["version"]
    return Release(version, tools / "gunicorn", [tools / "python", source / "manage.py"], source)
