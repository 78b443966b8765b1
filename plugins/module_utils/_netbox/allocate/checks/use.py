"""Check that nothing still uses a value that is about to be released: a LoadBalancer, or a claim inside a prefix."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...._core import addresses
from ...._core.addresses import Index
from ...._core.errors import BerthError, NotConfigured
from ...._core.home import Home, Identity
from ...._core.kube import balancers
from ...._core.kube.names import possible_namespaces
from ...._core.libraries import optional
from ...._core.netbox.client import NetBox
from ...._core.reasons import Reason
from ...._core.task.context import Context
from ...model import marks
from ...model.kinds import IP_KINDS, PREFIX
from ...model.records import Record, RecordFinder, losers
from ...reasons import NetBoxReason
from ...spec import Claim
from ..decision import whose

with optional():
    from netaddr import IPRange

_MOST_NAMED = 10


@dataclass(eq=False)
class Release:
    """A claim's value that is to go back to NetBox, and what was found about it."""

    claim: Claim
    record: Record
    obstacles: list[BerthError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    goes_later: bool = False
    """It is a prefix around others of the batch. It may go once a fresh look shows that they are gone."""

    @property
    def refusal(self) -> BerthError | None:
        if not self.obstacles:
            return None
        return BerthError(self.obstacles[0].reason, " ".join(obstacle.msg for obstacle in self.obstacles))

    @property
    def begins_hold(self) -> bool:
        """Otherwise the value is deleted, at once or because its hold has ended."""
        return bool(self.claim.release_after) and self.record.state != marks.HELD

    @property
    def namespaces(self) -> set[str]:
        """Where a Service may use the value."""
        of_record = str(self.record.claim or self.claim.label).partition("/")[0]
        of_tenant = [self.claim.tenancy.namespace] if self.claim.tenancy else []
        return possible_namespaces([self.claim.namespace, of_record, *of_tenant])

    @property
    def unproven_home(self) -> Home | None:
        """The record's cluster, unless the tenant role has shown it to be the connected one."""
        home, tenancy = self.record.home, self.claim.tenancy
        if home is None or not home.is_cluster:
            return None
        return None if tenancy and home in tenancy.proven else home

    @property
    def needs_cluster(self) -> bool:
        """Whether the claim is known to have a cluster. Otherwise one in the environment may be unrelated."""
        return bool(self.unproven_home or self.claim.in_cluster)


def check(context: Context, releases: Sequence[Release]) -> None:
    """Add the obstacles and warnings to each. The number of requests does not grow with the releases."""
    for release in releases:
        _check_alone(context, release)
    if unforced := [release for release in releases if not release.claim.force]:
        try:
            _check_cluster(context, unforced)
        except BerthError as error:
            for release in unforced:
                _note_unchecked(release, error)
    _check_contents(context, [release for release in releases if release.record.kind.is_ip])


def _check_alone(context: Context, release: Release) -> None:
    """The obstacles that the claim and its record show without a request."""
    claim, record = release.claim, release.record
    if claim.release_obstacle and record.kind.is_ip and (obstacle := claim.release_obstacle(record.span)):
        release.obstacles.append(obstacle)
    if release.begins_hold and not context.shared(NetBox).honours_if_match:
        # Without If-Match, freeing an expired hold could delete a value that its claim has just taken back.
        msg = f"{record} can only be held safely on NetBox 4.6 or later. Upgrade, or set release_after: none."
        release.obstacles.append(BerthError(NetBoxReason.NETBOX_TOO_OLD, msg))
    if claim.tenancy and claim.tenancy.in_doubt and record.home is None and not claim.force:
        way_out = "Use the kubeconfig of the tenant's management cluster, or set tenant_move: true."
        msg = f"{record} stays: it has no home, and no cluster has shown any of the tenant's objects. {way_out}"
        release.obstacles.append(BerthError(Reason.WRONG_CLUSTER, msg))


_Going = dict[tuple[str, int], Release]
"""Records that are being released, by kind and id."""


def _previewed(context: Context) -> _Going:
    """What this task would have released so far. In check mode it is still in NetBox."""
    return {}


def _key(record: Record) -> tuple[str, int]:
    return record.kind.name, record.id


def _check_contents(context: Context, releases: Sequence[Release]) -> None:
    """Keep each prefix that has claims inside it: if it went to someone else, it would take them along."""
    index = _claims_within(context, [release.record for release in releases if release.record.kind is PREFIX])
    going = context.shared(_previewed) if context.check else {}
    # Inner values first, so that a prefix can go together with those inside it.
    for release in sorted(releases, key=lambda release: (release.record.kind is PREFIX, release.record.span.size)):
        inside = [other for other in index.overlapping(release.record.span) if _lies_inside(other, release.record)]
        staying = [other for other in inside if _outlasts(other, going.get(_key(other)), release)]
        if staying:
            release.obstacles.append(_occupied(release.record, staying))
        release.goes_later = not context.check and any(_key(other) in going for other in inside)
        if not release.obstacles:
            going[_key(release.record)] = release


def _claims_within(context: Context, prefixes: Sequence[Record]) -> Index[Record]:
    """The claims' records in these prefixes, without those that lost a race or await confirmation."""
    cidrs = [prefix.row["prefix"] for prefix in prefixes]
    kinds = IP_KINDS if cidrs else ()
    reported = []
    for records in context.map(lambda kind: RecordFinder(context, kind).hashed_within(cidrs), kinds):
        lost = losers(records)
        reported += [record for record in records if record.id not in lost and not record.unconfirmed]
    return Index(reported, lambda record: record.span)


def _lies_inside(other: Record, prefix: Record) -> bool:
    if prefix.kind is not PREFIX or other.vrf_id != prefix.vrf_id or other.span not in prefix.span:
        return False
    return not (other.kind is PREFIX and other.span == prefix.span)


def _outlasts(inner: Record, releasing: Release | None, outer: Release) -> bool:
    """Whether a value would still be someone's once the prefix around it is free. ``releasing`` gives it up now.

    A prefix may be held around held values, because it is checked again before it is freed.
    """
    if releasing is None:
        return not (inner.state == marks.HELD and outer.begins_hold)
    if releasing.claim.part_of != outer.claim.part_of:
        return True  # The other tenant's removal may yet be refused.
    return releasing.begins_hold and not outer.begins_hold


def _kept(record: Record) -> str:
    if record.mark and record.mark.preserve:
        return " (preserved)"
    return " (held)" if record.state == marks.HELD else ""


def _occupied(prefix: Record, inside: Sequence[Record]) -> BerthError:
    named = [f"{record} of {whose(record)}{_kept(record)}" for record in inside[:_MOST_NAMED]]
    rest = f" and {len(inside) - _MOST_NAMED} more" if len(inside) > _MOST_NAMED else ""
    way_out = (
        "Release those claims first, or give the prefix preserve_in_netbox: true, or release_after if they are held."
    )
    return BerthError(Reason.IN_USE, f"The prefix {prefix} still holds {'; '.join(named)}{rest}. {way_out}")


def _check_cluster(context: Context, releases: Sequence[Release]) -> None:
    namespaces = {namespace for release in releases for namespace in release.namespaces}
    elsewhere = _of_other_clusters(context, releases, namespaces)
    uses = balancers.uses(context.kube, namespaces)
    by_namespace: dict[str, list[balancers.Use]] = defaultdict(list, uses or {})
    for release in releases:
        nearby = (use for namespace in sorted(release.namespaces) for use in by_namespace[namespace])
        if release in elsewhere:
            release.obstacles.append(elsewhere[release])
        elif not release.record.kind.is_ip:
            continue
        elif uses is None:
            release.warnings.append(balancers.UNREAD)
        elif found := [use for use in nearby if _span_of(use) in release.record.span]:
            release.obstacles.append(balancers.in_use(found))


def _span_of(use: balancers.Use) -> IPRange:
    return addresses.between(str(use.address), str(use.address))


def _of_other_clusters(
    context: Context, releases: Sequence[Release], namespaces: set[str]
) -> dict[Release, BerthError]:
    """The releases whose home is not the connected cluster. Its Services say nothing about their values."""
    homes = {release: home for release in releases if (home := release.unproven_home)}
    if not homes:
        return {}
    identity = Identity.read(context.kube, namespaces)
    return {
        release: _wrong_cluster(release, home, f"{identity.server} is another")
        for release, home in homes.items()
        if not identity.is_home(home)
    }


def _wrong_cluster(release: Release, home: Home, instead: str) -> BerthError:
    way_out = "Export that cluster's KUBECONFIG, or set force: true."
    msg = f"Only {home.describe()} can show that {release.record} is not in use, and {instead}. {way_out}"
    return BerthError(Reason.WRONG_CLUSTER, msg)


def _note_unchecked(release: Release, error: BerthError) -> None:
    """The cluster could not be asked. That stops the release only if the claim is known to have one."""
    if isinstance(error, NotConfigured) and (home := release.unproven_home):
        release.obstacles.append(_wrong_cluster(release, home, "no cluster is given"))
    elif release.needs_cluster:
        msg = f"{release.record} stays, as the cluster did not show that no LoadBalancer uses it: {error.msg}"
        release.obstacles.append(BerthError(error.reason, msg))
    elif not isinstance(error, NotConfigured):
        release.warnings.append(f"Values were released without a look at LoadBalancer Services: {error.msg}")
