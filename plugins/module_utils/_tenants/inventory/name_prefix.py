"""``tenant_name_prefix``: objects get the tenant's name before their own, and results keep the inventory's names."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..._core.engine.outcome import Outcome
from ..._core.engine.stage import Section
from ..._core.task.options import Params, as_dict


@dataclass(frozen=True)
class NamePrefix:
    text: str = ""
    """Empty for a tenant without the setting."""

    def added(self, section: Section, options: Params, own_pools: Collection[str], field: str) -> Params:
        """An item's options, with the prefix on its name, on its instances, and on a pool of the tenant's own."""
        if not self.text:
            return options
        prefixed: dict[str, Any] = {}
        if section.by_name:
            prefixed["name"] = f"{self.text}{options['name']}"
        if section.key == "pool_claims" and (pool := str(options.get("pool")).strip()) in own_pools:
            prefixed["pool"] = f"{self.text}{pool}"
        if section.key == "memcached" and "instances" in options:
            instances = as_dict(options["instances"], f"{field}.instances")
            prefixed["instances"] = {f"{self.text}{name}": instance for name, instance in instances.items()}
        return {**options, **prefixed}

    def removed(self, outcome: Outcome) -> Outcome:
        """An item's outcome, with its instances under the names that the inventory gives them."""
        instances = outcome.values.get("instances")
        if not (self.text and isinstance(instances, Mapping)):
            return outcome
        as_listed = {name.removeprefix(self.text): instance for name, instance in instances.items()}
        return replace(outcome, values={**outcome.values, "instances": as_listed})
