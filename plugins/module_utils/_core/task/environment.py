"""Ansible's ``environment`` keyword, for work that is done in Ansible's own process."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..errors import InvalidInput

Environment = Mapping[str, str]


def as_environment(given: Mapping[Any, Any]) -> dict[str, str]:
    """Names and values as text that a process can hold."""
    environment = {str(name): "" if value is None else str(value) for name, value in given.items()}
    for name, value in environment.items():
        if not name or "=" in name or "\0" in name + value:
            raise InvalidInput("environment has an empty name, a name with '=', or a NUL character. Correct it.")
    return environment


@contextmanager
def applied(environment: Environment) -> Iterator[None]:
    """Set these variables, and undo it: tenants, and the items of a loop, share a process."""
    before = {name: os.environ.get(name) for name in environment}
    try:
        os.environ.update(environment)
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
