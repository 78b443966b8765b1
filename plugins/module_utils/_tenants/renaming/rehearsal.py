"""Judge a preview of the whole renamed tenant, before its first mark is changed. Pure.

A template with ``inventory_hostname`` changes with the host's name, and only a preview shows what comes of that.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.engine.explanation import Action, OptionChange
from ..._core.engine.outcome import Status
from ..._core.errors import BerthError
from ..._core.reasons import Reason
from ..._netbox.stage import KINDS
from ..plan import text
from ..plan.build import plan_of
from ..plan.model import Entry
from ..reasons import TenantReason
from ..tenant_run import TenantRun

_IN_SERVICE = ("ingress", "argocd", "memcached")
"""An edit of these can cut a connection, replace a token or roll pods."""
_DESCRIPTIVE = ("labels", "annotations")
_MOST_SHOWN = 5
_WAY_OUT = (
    "Where a value is made from inventory_hostname, write the old name in its place. "
    "Make any other change in a run of its own, before or after the rename."
)


def objections(preview: TenantRun) -> Iterator[BerthError]:
    """Why the tenant is not renamed."""
    for named in preview.having(Status.FAILED):
        said = named.with_field(named.outcome.msg)
        yield BerthError(named.outcome.reason, f"Nothing was renamed, as this would fail afterwards: {said}")
    for named in preview.having(Status.WAITING):
        is_registered = bool(named.outcome.values.get("server"))
        if named.outcome.reason == Reason.SECRET_MISSING and is_registered:
            msg = f"Nothing was renamed, as Argo CD's token could no longer be renewed: {named.outcome.msg} {_WAY_OUT}"
            yield BerthError(TenantReason.RENAME_REFUSED, msg)
    if lines := [" ".join(text.line(entry).split()) for entry in plan_of(preview).changes if goes_too_far(entry)]:
        shown = "; ".join(lines[:_MOST_SHOWN]) + ("; and more" if len(lines) > _MOST_SHOWN else "")
        msg = f"Nothing was renamed, as this run would do more than that: {shown}. {_WAY_OUT}"
        yield BerthError(TenantReason.RENAME_REFUSED, msg)


def goes_too_far(entry: Entry) -> bool:
    """Whether it does more than renew something, or edit what only describes it."""
    if entry.action != Action.CHANGE:
        return True
    if entry.path in _IN_SERVICE:
        return not all(map(_is_descriptive, entry.changes))
    is_netbox_claim = entry.path.startswith("netbox_")
    return is_netbox_claim and any(change.option == kind.name for change in entry.changes for kind in KINDS)


def _is_descriptive(change: OptionChange) -> bool:
    return change.option.partition(".")[0] in _DESCRIPTIVE
