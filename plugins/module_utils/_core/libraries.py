"""Third-party libraries: imported inside ``with optional():`` and checked with ``require`` before use."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from importlib.util import find_spec

from ansible.module_utils.basic import missing_required_lib

from .errors import BerthError
from .reasons import Reason

_PACKAGES = {"yaml": "PyYAML", "prometheus_client": "prometheus-client"}


def optional() -> suppress:
    """Let a file load without its libraries, so that the user gets Ansible's hint and no traceback."""
    return suppress(ImportError)


@cache
def require(*modules: str) -> None:
    """It imports nothing, since some libraries are needed only now and then and are slow to load."""
    for module in modules:
        if find_spec(module) is None:
            raise BerthError(Reason.MISSING_LIBRARY, missing_required_lib(_PACKAGES.get(module, module)))
