"""Check that nothing still uses a value that is about to be released: a LoadBalancer, or a claim inside a prefix."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from .._core import balancers
from .._core.context import Context
from .._core.errors import BerthError, NotConfigured
from .._core.home import Home, Identity
from .kinds import KINDS, PREFIX
from .plan import whose
from .records import Record, Table
from .space import Index, Span
from .spec import Claim

_MOST_NAMED = 10


@dataclass(eq=False)
class Release:
    """A claim's value that is to go back to NetBox, and what was found about it."""

    claim: Claim
    record: Record
    obstacles: list[BerthError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def refusal(self) -> BerthError | None:
        if not self.obstacles:
            return None
        return BerthError(self.obstacles[0].reason, " ".join(obstacle.msg for obstacle in self.obstacles))

    @property
    def namespaces(self) -> set[str]:
        """Where a Service may use the value."""
        of_record = str(self.record.claim or self.claim.label).partition("/")[0]
        of_tenant = [self.claim.tenancy.namespace] if self.claim.tenancy else []
        return {self.claim.namespace, of_record, *of_tenant}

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
    if unforced := [release for release in releases if not release.claim.force]:
        try:
            _check_cluster(context, unforced)
        except BerthError as error:
            for release in unforced:
                _note_unchecked(release, error)
    if prefixes := [release for release in releases if release.record.kind is PREFIX]:
        _check_contents(context, prefixes)
    context.shared(_released).update(_key(release.record) for release in releases if not release.obstacles)


def _released(context: Context) -> set[tuple[str, int]]:
    """The records that this task has let go. In check mode they are still in NetBox."""
    return set()


def _key(record: Record) -> tuple[str, int]:
    return record.kind.name, record.id


def _check_contents(context: Context, releases: Sequence[Release]) -> None:
    """A prefix that went to someone else would take the claims inside it along."""
    cidrs = [release.record.row["prefix"] for release in releases]
    parts = context.map(lambda kind: Table(context, kind).hashed_within(cidrs), KINDS)
    index = Index((record for part in parts for record in part), lambda record: record.span)
    leaving = set(context.shared(_released)) if context.check else set()
    # Smallest first, so that a prefix can go together with those inside it.
    for release in sorted(releases, key=lambda release: release.record.span.size):
        inside = [record for record in index.overlapping(release.record.span) if _key(record) not in leaving]
        if staying := [record for record in inside if _stays_inside(release, record)]:
            release.obstacles.append(_occupied(release.record, staying))
        if not release.obstacles:
            leaving.add(_key(release.record))


def _stays_inside(release: Release, other: Record) -> bool:
    prefix, claim = release.record, release.claim
    if other.vrf_id != prefix.vrf_id or not prefix.span.holds(other.span):
        return False
    if other.kind is PREFIX and other.span == prefix.span:
        return False  # The prefix itself, or a twin.
    owner = (other.mark.installation, other.mark.tenant) if other.mark else None
    same_tenant = bool(claim.part_of) and owner == (claim.installation, claim.part_of)
    if claim.tenancy and claim.tenancy.leaving and same_tenant:
        return claim.tenancy.is_elsewhere(other.home)
    same_owner = prefix.mark is not None and owner == (prefix.mark.installation, prefix.mark.tenant)
    return not (other.is_dormant and same_owner)


def _occupied(prefix: Record, inside: Sequence[Record]) -> BerthError:
    named = [f"{record} of {whose(record)}" for record in inside[:_MOST_NAMED]]
    rest = f" and {len(inside) - _MOST_NAMED} more" if len(inside) > _MOST_NAMED else ""
    way_out = "Release those claims first, or keep the prefix with preserve_in_netbox: true."
    return BerthError("InUse", f"The prefix {prefix} still holds {'; '.join(named)}{rest}. {way_out}")


def _check_cluster(context: Context, releases: Sequence[Release]) -> None:
    namespaces = {namespace for release in releases for namespace in release.namespaces}
    strays = _strays(context, releases, namespaces)
    uses = balancers.uses(context.kube, namespaces)
    by_namespace: dict[str, list[balancers.Use]] = defaultdict(list, uses or {})
    for release in releases:
        nearby = (use for namespace in sorted(release.namespaces) for use in by_namespace[namespace])
        if release in strays:
            release.obstacles.append(strays[release])
        elif uses is None:
            release.warnings.append(balancers.UNREAD)
        elif found := [use for use in nearby if release.record.span.holds(_span_of(use))]:
            release.obstacles.append(balancers.in_use(found))


def _span_of(use: balancers.Use) -> Span:
    return Span(use.address.version, int(use.address), int(use.address))


def _strays(context: Context, releases: Sequence[Release], namespaces: set[str]) -> dict[Release, BerthError]:
    """Another cluster's Services say nothing about a value."""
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
    return BerthError("WrongCluster", msg)


def _note_unchecked(release: Release, error: BerthError) -> None:
    if isinstance(error, NotConfigured) and (home := release.unproven_home):
        release.obstacles.append(_wrong_cluster(release, home, "no cluster is given"))
    elif release.needs_cluster:
        msg = f"{release.record} stays, as the cluster did not show that no LoadBalancer uses it: {error.msg}"
        release.obstacles.append(BerthError(error.reason, msg))
    elif not isinstance(error, NotConfigured):
        release.warnings.append(f"Values were released without a look at LoadBalancer Services: {error.msg}")
