"""An item that a tenant holds and its inventory no longer lists."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ..._core.engine.capability import Owned
from ..._core.engine.stage import Section
from ..._core.errors import BerthError
from ..._core.task.report import Result
from ..._netbox.model.records import Record

LONGEST_NAME = 253
"""Of any item. A longer one is from a mark that Berth did not write."""


@dataclass(frozen=True, eq=False)
class Unlisted:
    section: Section
    owned: Owned[Any] = field(repr=False)
    key: str
    """What the plan knows it by: the name that the inventory gave it, with its namespace where that is needed."""
    value: str = ""
    """Its address, or the like. Empty if it has none, or if that could not be read."""
    records: tuple[Record, ...] = field(default=(), repr=False)
    """Those of a NetBox claim."""
    is_respelt: bool = False
    """Whether it has a listed item's name, as that was before ``tenant_name_prefix`` was set or unset."""
    is_restored: bool = False
    """Whether it is an IPAddress that was restored from NetBox, and that no claim has taken."""
    value_error: BerthError | None = None
    """Why its value could not be read. It is then not known to be unused."""
    kept_because: str = ""
    """Why ``tenant_prune`` does not, or would not, remove it."""

    @property
    def path(self) -> str:
        return f"{self.section.key}.{self.key}" if self.section.by_name else self.section.key

    @property
    def label(self) -> str:
        """Its value. A section's only item has no name in its path, so that stands here."""
        return self.value if self.section.by_name else self.key

    def result(self) -> Result:
        """Its entry in ``tenant_result.unlisted``."""
        return {
            "section": self.section.key,
            "name": self.owned.name[:LONGEST_NAME],
            "namespace": self.owned.namespace or None,
            "value": self.value or None,
            "marked": self.owned.is_roles,
            "msg": self.kept_because,
        }
