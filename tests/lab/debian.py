"""Programs from Debian's packages, unpacked into a folder. Nothing is installed on the machine."""

import os
import shutil
import tempfile
from pathlib import Path

from tests.lab import programs
from tests.lab.common import LabError, run


def unpack(pins: str, root: Path) -> None:
    """Use package lists and archives of our own, so that the machine's stay as they are."""
    if not shutil.which("apt-get"):
        raise LabError(f"the programs of {pins} come from Debian packages, and this machine has no apt-get")
    with tempfile.TemporaryDirectory(prefix="berth-lab-apt-") as folder:
        os.chmod(folder, 0o755)  # apt downloads as an unprivileged user.
        for name in ("lists", "archives"):
            Path(folder, name, "partial").mkdir(parents=True)
        apt = ("apt-get", "-qq", "-o", f"Dir::State::lists={folder}/lists", "-o", f"Dir::Cache={folder}")
        run(*apt, "update")
        download = ("install", "--download-only", "--reinstall", "--no-install-recommends", "-o", "Debug::NoLocking=1")
        run(*apt, *download, *programs.pins(pins))
        for package in Path(folder).glob("archives/*.deb"):
            run("dpkg-deb", "--extract", package, root)
