"""Load Berth's code from Python's bytecode cache.

Ansible's loader compiles a collection's files anew in every run, which takes Berth about a second.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

_OWN_CODE = __name__.replace("plugin_utils._bytecode", "module_utils.")


class _Finder:
    """Gives files to Python's own loader. Folders, and all that is not Berth's, are left to Ansible's."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not (name.startswith(_OWN_CODE) and path):
            return None
        file = Path(next(iter(path)), f"{name.rpartition('.')[2]}.py")
        return spec_from_file_location(name, file) if file.is_file() else None


def use_cache() -> None:
    sys.meta_path.insert(0, _Finder())
