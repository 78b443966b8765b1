"""Read the small text files that hold connection settings: kubeconfigs, certificates and tokens."""

from __future__ import annotations

import os

from .errors import InvalidInput
from .limits import MIB

MAX_BYTES = 4 * MIB
_LONGEST_PATH_SHOWN = 200
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def read_file(path: str, name: str) -> str:
    """The file's text. ``name`` is the option that gave the path."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            return decode(file.read(MAX_BYTES + 1), name)
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{name}: cannot read {_shown(path)}: {getattr(error, 'strerror', 'not a path')}.") from None


def decode(data: bytes, name: str) -> str:
    """Text in any of the encodings that editors and PowerShell write."""
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{name} is larger than the limit of 4 MiB. Trim it with kubectl config view --minify.")
    try:
        return data.decode("utf-16" if data.startswith(_UTF_16_MARKS) else "utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def _shown(path: str) -> str:
    """The path, if it is a plausible one. Content that was given in its place may be a credential."""
    folder = os.path.dirname(os.path.expanduser(path))
    return path if os.path.isdir(folder) and len(path) < _LONGEST_PATH_SHOWN else "the file"
