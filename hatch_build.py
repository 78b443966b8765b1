"""Lay an editable install out as a collection, whatever the checkout's folder is called."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CollectionLinks(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            return
        collection = Path(self.root, ".dev/ansible_collections/berth/infra")
        collection.mkdir(parents=True, exist_ok=True)
        for name in self.build_config.target_config["only-include"]:
            link = collection / name
            link.unlink(missing_ok=True)
            link.symlink_to(Path("../../../..", name))
