"""One thing that a server shows a tenant to hold."""

from __future__ import annotations

from dataclasses import dataclass

from .._core.engine.outcome import Outcome


@dataclass(frozen=True)
class Found:
    tenant: str
    namespace: str
    """Empty for a global pool."""
    name: str
    outcome: Outcome
    """With the values that its module would return, as far as they are stored."""
