"""The pools' stage as the registry has it: with records in NetBox wherever a pool asks for them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from .._core.engine.capability import Capability
from .._core.engine.controller import Controller
from .._pools import kinds, stage
from . import api
from .discover import DISCOVERER
from .serve import claims, pools

_CAPABILITIES: dict[str, Capability[Any]] = {"pools": api.POOLS, "pool_claims": api.CLAIMS}


def _recording(controller: Controller) -> Controller:
    if controller.versions == kinds.CLAIM_VERSIONS:
        return replace(controller, serve=claims.serve_resources)
    return replace(controller, serve=partial(pools.serve_resources, controller.serve))


POOLS = replace(
    stage.POOLS,
    sections=tuple(replace(section, capability=_CAPABILITIES[section.key]) for section in stage.POOLS.sections),
    controllers=tuple(map(_recording, stage.POOLS.controllers)),
    discoverer=DISCOVERER,
)
