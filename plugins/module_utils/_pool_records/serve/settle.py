"""Bring the records of a batch of pools to their goals. Each address that needs a write is a job of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..._core.engine.driver import drive
from ..._core.engine.job import Budget, Job
from ..._core.engine.outcome import Change, Outcome, Status
from ..._core.engine.plan import PLAN_AGAIN, Plan, Write
from ..._core.errors import BerthError, RequestFailed
from ..._core.kube.kinds import Ref
from ..._core.libraries import optional
from ..._core.netbox.releases import Feature
from ..._core.reasons import Reason
from ..._netbox.reasons import NetBoxReason
from ..._pools.kinds import Key
from .. import plan
from ..inventory import inventory_of
from ..model.view import Goal, Target, View
from ..writes import CreateRecord, DeleteRecord, InCluster, UpdateRecord
from . import netbox_tenants, observe
from .servers import Servers

with optional():
    from netaddr import IPAddress

_MOST_SHOWN = 3


@dataclass
class Settled:
    """What became of one pool's records."""

    view: View | None = None
    """The latest. None if the records could not be read, or are not this cluster's."""
    whole: Outcome = field(default_factory=Outcome.ready)
    """What concerns no single address."""
    parts: list[tuple[Sequence[Key], Outcome]] = field(default_factory=list)
    """For each address that needed something, the claims that it concerns and its outcome."""

    @property
    def outcomes(self) -> list[Outcome]:
        return [self.whole, *(outcome for _, outcome in self.parts)]

    @property
    def changes(self) -> list[Change]:
        return [change for outcome in self.outcomes for change in outcome.changes]

    @property
    def failure(self) -> Outcome | None:
        """One outcome for all that failed, without changes."""
        failed = [outcome for outcome in self.outcomes if outcome.status in (Status.FAILED, Status.WAITING)]
        if not failed:
            return None
        messages = list(dict.fromkeys(outcome.msg for outcome in failed))
        more = [f"There are {len(messages) - _MOST_SHOWN} more errors."] if len(messages) > _MOST_SHOWN else []
        return replace(failed[0], msg=" ".join([*messages[:_MOST_SHOWN], *more]), changes=(), values={})

    @property
    def warnings(self) -> list[str]:
        return [warning for outcome in self.outcomes for warning in outcome.warnings]


class _AddressJob(Job):
    budget = Budget(setbacks=8)

    def __init__(self, servers: Servers, view: View, ip: IPAddress) -> None:
        super().__init__(f"Record of {ip} in {view.target.ref}", servers)
        self.target, self.ip, self.keys = view.target, ip, view.keys_at(ip)

    @property
    def has_created(self) -> bool:
        return any(isinstance(sent.write, CreateRecord) for sent in self.sent)

    def starts_over(self, write: Write, error: RequestFailed) -> bool:
        """NetBox can answer 403 for a record that has just gone, so only a second one is a missing permission."""
        may_be_gone = error.reason == Reason.FORBIDDEN and isinstance(write, UpdateRecord | DeleteRecord)
        return error.stale or (may_be_gone and not self.setbacks)

    @property
    def changes(self) -> list[Change]:
        """A write whose reply was lost counts only if the address got where it should."""
        has_failed = self.outcome is None or self.outcome.status == Status.FAILED
        return [sent.change for sent in self.sent if not (sent.doubt and has_failed)]


def settle(
    servers: Servers, targets: Sequence[Target], *, restoring: bool = False, just_read: observe.Views | None = None
) -> dict[Ref, Settled]:
    """With ``restoring``, a pool that is to be mirrored gets only its lost addresses, and NetBox no record."""
    if not targets:
        return {}
    try:
        views = just_read or observe.read(servers, targets)
    except BerthError as error:
        return {target.ref: Settled(whole=Outcome.of(error)) for target in targets}
    return _Settlement(servers, targets, views, restoring=restoring).run()


def _too_old() -> BerthError:
    """Without If-Match, a stalled run could delete the record of an address that has been given out again."""
    msg = "record_in_netbox is safe only on NetBox 4.6 or later. Upgrade, or leave it out."
    return BerthError(NetBoxReason.NETBOX_TOO_OLD, msg)


class _Settlement:
    def __init__(self, servers: Servers, targets: Sequence[Target], views: observe.Views, *, restoring: bool) -> None:
        self._servers, self._restoring = servers, restoring
        self._reads_only = inventory_of(servers.context).leaves_out_netbox
        self._unused: observe.Views | None = views
        self._settled: dict[Ref, Settled] = {}
        for target in targets:
            view = views[target.ref]
            if target.goal is Goal.MIRROR and servers.netbox.lacks(Feature.IF_MATCH):
                view = _too_old()
            if isinstance(view, BerthError):
                self._settled[target.ref] = Settled(whole=Outcome.of(view))
            else:
                self._settled[target.ref] = Settled(replace(view, target=target))

    def run(self) -> dict[Ref, Settled]:
        if not self._reads_only:
            self._resolve_tenants()
        sound = [each.view for each in self._settled.values() if each.view and each.whole.status == Status.READY]
        self._unused = {view.target.ref: view for view in sound}
        jobs = [job for view in sound for job in self._jobs_for(view)]
        drive(self._servers.context, jobs, self._plan_round)
        for job in jobs:
            self._settled[job.target.ref].parts.append((job.keys, job.result))
        return self._settled

    def _resolve_tenants(self) -> None:
        targets = [each.view.target for each in self._settled.values() if each.view]
        mirrored = [target for target in targets if target.goal is Goal.MIRROR]
        for ref, outcome in netbox_tenants.resolve(self._servers, mirrored).items():
            self._settled[ref].whole = replace(outcome, values={})

    def _jobs_for(self, view: View) -> list[_AddressJob]:
        return [_AddressJob(self._servers, view, ip) for ip in plan.addresses_of(view) if self._decide(view, ip)]

    def _decide(self, view: View, ip: IPAddress, *, is_own_work: bool = False) -> plan.Decision:
        decision = plan.decide(view, ip, self._servers.cluster.address_kind, is_own_work=is_own_work)
        if self._restoring and view.target.goal is Goal.MIRROR and not isinstance(decision, InCluster):
            return None
        return decision

    def _plan_round(self, pending: Sequence[_AddressJob]) -> list[tuple[Job, Plan]]:
        targets = list({job.target.ref: job.target for job in pending}.values())
        views, self._unused = self._unused or observe.read(self._servers, targets), None
        for ref, view in views.items():
            if isinstance(view, View):
                self._settled[ref].view = view
        return [(job, self._plan(job, views[job.target.ref])) for job in pending]

    def _plan(self, job: _AddressJob, view: View | BerthError) -> Plan:
        decision = view if isinstance(view, BerthError) else self._decide(view, job.ip, is_own_work=job.has_created)
        if decision is None:
            return Outcome.ready()
        if isinstance(decision, BerthError):
            return Outcome.of(decision)
        if self._reads_only and not isinstance(decision, InCluster):
            warning = f"The records of {job.target.ref} in NetBox are left for a run whose tags include netbox."
            return Outcome.ready().warn(warning)
        yield decision
        return PLAN_AGAIN
