"""Find the NetBox tenants that pools name, and create those that they may, just as a NetBox claim does."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.engine.driver import drive
from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.plan import Plan
from ..._core.kube.kinds import Ref
from ..._netbox.allocate import tenants
from ..._netbox.allocate.job import ClaimJob, jobs_for
from ..._netbox.model.kinds import ADDRESS
from ..._netbox.spec import Claim
from ..model.view import Target
from .servers import Servers


def resolve(servers: Servers, targets: Sequence[Target]) -> dict[Ref, Outcome]:
    """Note the ids in ``servers``. Gives an outcome for each pool whose tenant was not known yet."""
    context = servers.context
    unknown = [target for target in targets if target.recording.netbox_tenant not in (None, *servers.tenant_ids)]
    if not unknown:
        return {}
    jobs, batches = jobs_for(context, [_stand_in(target, context.installation) for target in unknown])
    names = {job: str(target.recording.netbox_tenant) for job, target in zip(jobs, unknown, strict=True)}

    def plan(job: ClaimJob) -> Plan:
        body = yield from tenants.resolve(job.progress, {"tenant": names[job]})
        return Outcome.ready(id=body["tenant"])

    for batch in batches.values():
        drive(context, batch, lambda pending: [(job, plan(job)) for job in pending])
    for job in jobs:
        if job.outcome and job.outcome.status == Status.READY:
            servers.tenant_ids[names[job]] = job.outcome.values["id"]
    return {target.ref: job.result for job, target in zip(jobs, unknown, strict=True)}


def _stand_in(target: Target, installation: str) -> Claim:
    ref = target.ref
    return Claim(ADDRESS, ref.namespace, ref.name, installation, (), create_tenant=target.create_tenant)
