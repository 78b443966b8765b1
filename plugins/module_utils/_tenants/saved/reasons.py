"""Why a tenant gets less than a saved plan shows, besides ``PlanChanged``."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum

from ..._core.errors import BerthError
from ..._core.reasons import Reason


class PlanReason(StrEnum):
    NOT_IN_PLAN = "NotInPlan"
    PLAN_NOT_WRITTEN = "PlanNotWritten"
    PLAN_REFUSED = "PlanRefused"


def changed(difference: str) -> BerthError:
    return BerthError(Reason.PLAN_CHANGED, f"{difference} Make a new plan.")


def refused(cause: str) -> BerthError:
    return BerthError(PlanReason.PLAN_REFUSED, cause)


def some(names: Sequence[str], most: int = 10) -> str:
    """For a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
