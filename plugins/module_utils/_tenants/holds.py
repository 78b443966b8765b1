"""Free the expired holds of this installation and cluster, whether or not their tenants are still listed."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.engine.outcome import Outcome, Status
from .._core.errors import BerthError, NotConfigured
from .._core.home import Identity
from .._core.reasons import Reason
from .._core.task.context import Context
from .._netbox import tenancy
from .._netbox.allocate import decision
from .._netbox.model.records import Record
from . import belongings, homes
from .tenant_run import NamedOutcome, TenantRun


def free_expired(context: Context, runs: Sequence[TenantRun]) -> list[NamedOutcome]:
    """An outcome for each hold. A failure is only a warning: the value stays out of use until a later run."""
    try:
        expired = tenancy.expired(context, belongings.in_netbox(context).marked)
        due = _of_this_cluster(context, _unwanted(expired, runs))
        if expired:
            context.trace(
                f"expired holds: {len(expired)}, of which {len(due)} are this cluster's and wanted by no claim"
            )
        outcomes = tenancy.free(context, due)
    except BerthError as error:
        if isinstance(error, NotConfigured) or error.reason == Reason.MISSING_LIBRARY:
            return []  # This installation does not use NetBox.
        return [NamedOutcome("", _as_warning(Outcome.of(error)))]
    return [
        NamedOutcome(f"{held} of {decision.whose(held)}", _as_warning(outcome)) for held, outcome in outcomes.items()
    ]


def _as_warning(outcome: Outcome) -> Outcome:
    if outcome.status != Status.FAILED:
        return outcome
    return Outcome.ready().after(outcome.changes).warn(f"Expired holds may be left in NetBox. {outcome.msg}")


def _unwanted(expired: Sequence[Record], runs: Sequence[TenantRun]) -> list[Record]:
    """Those that no claim of this run asks for. Such a claim gets its value back, though it is late."""
    if not expired:
        return []
    claims = [claim for run in runs if not run.tenant.absent for claim in run.claims if claim.content]
    hashes = homes.hashes_of(claims)
    labels = homes.labels_of(claim for claim in claims if not claim.hashes)  # Their parent is a reference.
    unhashed = (record for record in expired if (record.kind, record.hash) not in hashes)
    return [record for record in unhashed if (record.kind, record.claim) not in labels]


def _of_this_cluster(context: Context, expired: Sequence[Record]) -> list[Record]:
    """Those whose home is the connected cluster, or no cluster."""
    home_of = {record: home for record in expired if (home := homes.cluster_of(record))}
    of_no_cluster = [record for record in expired if record not in home_of]
    if not home_of:
        return of_no_cluster
    try:
        identity = Identity.read(context.kube, set(map(homes.namespace_of, home_of)))
    except NotConfigured:
        return of_no_cluster
    return of_no_cluster + [record for record, home in home_of.items() if identity.is_home(home)]
