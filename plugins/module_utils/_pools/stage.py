"""What the pools' package offers to the registry."""

from __future__ import annotations

from .._core.engine.stage import Section, Stage
from .._core.task.options import Params
from . import api
from .controllers import CONTROLLERS
from .definitions import DEFINITIONS, RULES
from .discover import DISCOVERER
from .explain import explain_claim, explain_pool
from .kinds import CLAIM_VERSIONS, POOL_KINDS


def _size(pool: Params) -> str | None:
    return f"{pool['counts']['total']} addresses" if pool["counts"] else None


POOLS = Stage(
    "pools",
    sections=(
        Section("pools", api.POOLS, "ip_pool", shows=_size, entry="pool", is_parent=True, explain=explain_pool),
        Section(
            "pool_claims",
            api.CLAIMS,
            "ip_pool_claim",
            shows=lambda claim: claim["address"],
            entry="claim",
            explain=explain_claim,
            planned=("namespace", "address", "ip", "prefix_length", "gateway"),
        ),
    ),
    other_tags=("addresses",),
    rules=RULES,
    definitions=DEFINITIONS,
    controllers=CONTROLLERS,
    discoverer=DISCOVERER,
    marked_kinds=(*CLAIM_VERSIONS, *(kind for kind in POOL_KINDS if kind.namespaced)),
    has_finalizers=True,
)
