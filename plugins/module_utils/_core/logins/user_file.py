"""The kubeconfig file that holds a user's ``auth-provider``, which kubectl and other runs read and write too."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..http.deadline import Deadline
from ..http.endpoint import LoginPlugin
from ..kube.kubeconfig import parse
from ..libraries import optional
from ..text_files import read_file
from .credential import failure

with optional():
    import yaml

_PAUSE = 0.05


def provider_settings(plugin: LoginPlugin) -> Mapping[str, Any]:
    """The provider's ``config`` as it is now."""
    user = _user_in(_read(plugin.path), plugin) if plugin.path else plugin.user
    return user["auth-provider"].get("config") or {}


def save_provider_settings(plugin: LoginPlugin, changed: Mapping[str, str]) -> bool:
    """Whether they were saved. As with kubectl, the file loses its comments."""
    if not plugin.path or not os.access(plugin.path, os.W_OK):
        return False
    document = _read(plugin.path)
    _user_in(document, plugin)["auth-provider"]["config"].update(changed)
    try:
        _replace(os.path.realpath(plugin.path), yaml.safe_dump(document, sort_keys=False, allow_unicode=True))
    except OSError:
        return False
    return True


@contextmanager
def locked(plugin: LoginPlugin, deadline: Deadline) -> Iterator[None]:
    """Keep other runs from refreshing at the same time.

    The lock is on the folder, since the file is replaced. A killed run would leave kubectl's own ``.lock`` behind.
    """
    if not plugin.path:
        yield
        return
    folder = os.open(os.path.dirname(os.path.realpath(plugin.path)), os.O_RDONLY)
    try:
        while not _try_lock(folder):
            if time.monotonic() > deadline.at:
                raise failure(f"Another run did not finish its refresh of {plugin.path} {deadline.words}. Run again.")
            time.sleep(_PAUSE)
        yield
    finally:
        os.close(folder)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _read(path: str) -> Any:
    return parse(read_file(path, "kubeconfig"), "kubeconfig")


def _user_in(document: Any, plugin: LoginPlugin) -> Any:
    return next(entry["user"] for entry in document["users"] if str(entry["name"]) == plugin.name)


def _replace(path: str, text: str) -> None:
    """A reader sees the old file or the new one, never a part."""
    with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as folder:
        draft = shutil.copy(path, folder)  # For its permissions.
        with open(draft, "w", encoding="utf-8") as file:
            file.write(text)
        former = os.stat(path)
        os.chown(draft, former.st_uid, former.st_gid)
        os.replace(draft, path)
