"""A tenant's sections, stages and connection options, as they follow from the registry."""

from __future__ import annotations

from .._core.engine.stage import Section, Stage
from .._core.kube.connection import KUBE_OPTIONS
from .._core.task.context import COMMON_OPTIONS
from .._core.task.options import Options
from .._registry import ALL_STAGES, IN_REMOVAL_ORDER

OFFBOARD = "offboard"
"""The stage that lets a run remove tenants. No section belongs to it."""

STAGE_OF: dict[Section, Stage] = {section: stage for stage in ALL_STAGES for section in stage.sections}
SECTIONS = tuple(STAGE_OF)
"""In the order of onboarding."""
TAGS = {stage.name: stage.tags for stage in ALL_STAGES} | {OFFBOARD: (OFFBOARD,)}
"""The tags that select each stage."""
STAGES = tuple(TAGS)


def _removal_order() -> tuple[Section, ...]:
    """The cluster's sections go before NetBox's, so that no value is released while an object may use it."""
    sections: list[Section] = []
    for stage in IN_REMOVAL_ORDER:
        sections += sorted(stage.sections, key=lambda section: section.is_parent)
    return tuple(sorted(sections, key=lambda section: not section.in_cluster))


def _connection_options() -> Options:
    options = COMMON_OPTIONS | KUBE_OPTIONS
    for stage in ALL_STAGES:
        options |= stage.connection_options
    return options


REMOVAL_ORDER = _removal_order()
CONNECTION_OPTIONS = _connection_options()
