"""Keep the outputs' stage from stopping the removal of a tenant that has no outputs.

Cluster roles and lists of tags that are older than that stage do not know it, and must go on working.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..._core.engine.stage import Section
from ..._core.errors import BerthError, NotConfigured
from ..._core.reasons import Reason
from ..._core.task.context import Context
from ..._outputs.api import ADVICE, are_hidden
from ..._outputs.stage import OUTPUTS, SECTION
from .. import belongings
from ..sections import OFFBOARD
from ..tenant_run import TenantRun
from .departure import Departure


def check_visible(context: Context, departure: Departure, sections: Collection[Section]) -> None:
    """Raise if the inventory gives the tenant outputs, and the account cannot show them to be gone."""
    if SECTION not in sections or not are_hidden(context):
        return
    if SECTION in departure.run.tenant.items:
        raise BerthError(Reason.FORBIDDEN, f"This account may not list ConfigMaps, so it cannot remove them. {ADVICE}")
    if departure.has_objects:
        departure.run.warn(f"This account may not list ConfigMaps, so outputs that a tenant has would stay. {ADVICE}")


def by_stages(
    context: Context, runs: Sequence[TenantRun], stages: Collection[str]
) -> list[tuple[Sequence[TenantRun], Collection[str]]]:
    """The leaving tenants, with the stages for each group. Tags that leave out the outputs stop only who has some."""
    names_stages = OFFBOARD in stages and len(stages) > 1
    if not runs or not names_stages or OUTPUTS.name in stages:
        return [(runs, stages)]
    try:
        holders = set(belongings.in_cluster(context, [SECTION]))
    except NotConfigured:
        holders = set()
    except BerthError:
        return [(runs, stages)]  # Any of them may have outputs.
    stopped = [run for run in runs if run.tenant.name in holders]
    others = [run for run in runs if run.tenant.name not in holders]
    return [(stopped, stages), (others, (*stages, OUTPUTS.name))]
