"""Free the expired holds of this installation and cluster, whether or not their tenants are still listed."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.engine.outcome import Outcome, Status
from .._core.errors import BerthError, NotConfigured
from .._core.home import Identity
from .._core.reasons import Reason
from .._core.task.context import Context
from .._netbox import tenancy
from .._netbox.allocate import plan
from .._netbox.model.records import Record as NetBoxRecord
from . import belongings
from .record import Entry, Record


def free_expired(context: Context, records: Sequence[Record]) -> list[Entry]:
    """A hold that cannot be freed is only a warning: the value stays out of use, and a later run tries again."""
    try:
        expired = _ours(context, _unwanted(tenancy.expired(context, belongings.in_netbox(context).marked), records))
        outcomes = tenancy.free(context, expired)
    except BerthError as error:
        unused = isinstance(error, NotConfigured) or error.reason == Reason.MISSING_LIBRARY
        return [] if unused else [Entry("", _left(Outcome.of(error)))]
    return [Entry(f"{record} of {plan.whose(record)}", _left(outcome)) for record, outcome in outcomes.items()]


def _left(outcome: Outcome) -> Outcome:
    if outcome.status != Status.FAILED:
        return outcome
    return Outcome.ready().after(outcome.changes).warn(f"Expired holds may be left in NetBox. {outcome.msg}")


def _unwanted(expired: Sequence[NetBoxRecord], records: Sequence[Record]) -> list[NetBoxRecord]:
    """A claim that this very run serves gets its value back, though it is late."""
    if not expired:
        return []
    claims = (claim for record in records if not record.tenant.absent for claim in record.claims if claim.content)
    wanted = {(alias.kind, key) for claim in claims for alias in claim.aliases for key in alias.hashes}
    return [record for record in expired if (record.kind, record.hash) not in wanted]


def _ours(context: Context, expired: Sequence[NetBoxRecord]) -> list[NetBoxRecord]:
    homes = {record: record.home for record in expired if record.home and record.home.is_cluster}
    anywhere = [record for record in expired if record not in homes]
    if not homes:
        return anywhere
    try:
        identity = Identity.read(context.kube, {str(record.claim).partition("/")[0] for record in homes})
    except NotConfigured:
        return anywhere
    return anywhere + [record for record, home in homes.items() if identity.is_home(home)]
