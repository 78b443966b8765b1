"""What a stored pool asks of NetBox, and how the result is added to an item's outcome."""

from __future__ import annotations

from dataclasses import replace

from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import BerthError, NotConfigured
from ..._core.kube.kinds import Obj, Ref
from ..._core.kube.marks.ownership import Owner
from ..._core.netbox import connection
from ..._core.task.context import Context
from ..._pools.model import layout
from ..model.view import Goal, Target
from ..spec import Recording, recording_of


def of_stored(ref: Ref, pool: Obj) -> Target:
    """Raises if the pool or its annotation is not valid."""
    found = layout.of_pool(ref, pool)
    if isinstance(found, BerthError):
        raise found
    return Target(ref, Goal.MIRROR, tenant_of(pool), recording_of(ref, pool) or Recording(), found)


def tenant_of(pool: Obj | None) -> str | None:
    owner = Owner.of(pool) if pool else None
    return owner.tenant if owner else None


def why_left_to_others(context: Context, ref: Ref, pool: Obj) -> str | None:
    """A warning if this task is not the one to keep the pool's records. It then serves it as the provider would."""
    owner = Owner.of(pool)
    later = "The next run that keeps the pool brings NetBox up to date."
    if owner and owner.installation != context.installation:
        return f"{ref} is recorded in NetBox by the installation {owner.installation}, not by this one. {later}"
    if not has_netbox(context):
        return f"{ref} is recorded in NetBox, and this task has no netbox_url or NETBOX_URL. {later}"
    return None


def has_netbox(context: Context) -> bool:
    try:
        connection.url({"netbox_url": context.params.get("netbox_url")})
    except BerthError as error:
        return not isinstance(error, NotConfigured)
    return True


def failed(outcome: Outcome, failure: Outcome, said: str = "") -> Outcome:
    """The outcome with this failure in place of its success. A failure of its own goes first."""
    msg = f"{said} {failure.msg}".strip()
    if outcome.status == Status.FAILED:
        return outcome.warn(msg)
    return replace(outcome, status=failure.status, reason=failure.reason, msg=msg, traceback=failure.traceback)
