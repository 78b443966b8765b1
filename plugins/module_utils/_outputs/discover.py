"""How a tenant's ConfigMap becomes outputs. A reference is not stored, so each output is the text that it gave."""

from __future__ import annotations

from collections.abc import Iterator

from .._core.engine.finds import Discoverer, Find, set_by_berth
from .._core.engine.reader import Reader
from .._core.kube.kinds import is_terminating
from .._core.kube.marks import ownership
from .._core.kube.marks.ownership import Owner
from .spec import COMPONENT, CONFIG_MAP


def _finds(reader: Reader) -> Iterator[Find]:
    for config_map in reader.all(CONFIG_MAP, selector=f"{ownership.COMPONENT}={COMPONENT}"):
        ref, owner = CONFIG_MAP.ref_of(config_map), Owner.of(config_map)
        if owner and not is_terminating(config_map):
            yield Find(
                "outputs", str(ref), ref.namespace, owner.item, {"values": set_by_berth(config_map, "data")}, owner
            )


DISCOVERER = Discoverer(_finds)
