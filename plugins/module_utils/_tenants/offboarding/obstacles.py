"""Look first: note all that would stop a tenant's removal, so that a refused offboarding has changed nothing."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..._argocd.backends.rest import url_of as argocd_url
from ..._argocd.stage import ARGOCD
from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.stage import Section
from ..._core.errors import BerthError, NotConfigured, RequestFailed
from ..._core.home import NO_CLUSTER
from ..._core.kube.client import Kube
from ..._core.kube.kinds import SECRET, Kind, Ref, rule
from ..._core.task.context import Context
from ..._ingress.kinds import TENANT_CONTROL_PLANE
from ..._netbox import tenancy
from ..._netbox.allocate import decision
from ..._netbox.allocate.checks import use
from ..._netbox.model import marks
from ..._netbox.model.records import Record
from ..._pools.kinds import CLUSTER_VERSIONS
from .. import belongings, homes, pool_records, protection
from ..homes import live
from ..reasons import TenantReason
from ..tenant_run import for_all
from . import outputs, renames
from .departure import Departure

_CLUSTER_KINDS = (CLUSTER_VERSIONS, (TENANT_CONTROL_PLANE,))
RULES = tuple(rule(versions[0], "list") for versions in _CLUSTER_KINDS)


def look(context: Context, departures: Sequence[Departure], sections: Sequence[Section]) -> None:
    """Note each obstacle to removing these sections as a failure of its tenant. Sends no write."""
    releases = any(not section.in_cluster for section in sections)
    renames.look(context, departures)
    for departure in departures:
        with departure.run.guarded("tenant_protected"):
            _check_protection(departure)
        with departure.run.guarded("tenant_connection"):
            _check_home(departure, releases=releases)
        with departure.run.guarded(""):
            _check_netbox(context, departure, releases=releases)
        with departure.run.guarded("tenant_outputs"):
            outputs.check_visible(context, departure, sections)
        _check_registration(context, departure, sections)
    pool_records.look(context, departures, releases=releases)
    _check_clusters(context, departures)
    for section in sections:
        if section.in_cluster:
            _check_objects(context, departures, section)
    if releases:
        _check_values(context, departures)
    for departure in departures:
        is_clear = departure.run.status == Status.ABSENT
        departure.run.trace("nothing stands in the way" if is_clear else "nothing is removed, because of the above")


def _check_protection(departure: Departure) -> None:
    marked = [str(SECRET.ref_of(secret)) for secret in departure.protection_marks]
    for record in live([*departure.division.own, *departure.division.doubtful]):
        if record.mark and record.mark.protected:
            marked.append(f"the mark on {record} in NetBox")
    if refusal := protection.refusal(departure.run.tenant, marked):
        raise refusal


def _check_home(departure: Departure, *, releases: bool) -> None:
    """Raise unless this is the tenant's cluster, or the tenant needs none."""
    run, tenant, error = departure.run, departure.run.tenant, departure.cluster_error
    if error and not isinstance(error, NotConfigured):
        raise error
    doubtful = live(departure.division.doubtful)
    if not releases:  # A record with no home is in danger only from a run that releases.
        doubtful = [record for record in doubtful if record.home]
    if doubtful:
        raise homes.wrong_cluster(doubtful, departure.evidence)
    if elsewhere := live(departure.division.elsewhere):
        is_namesake = tenant.listed and not tenant.uses_netbox and departure.has_objects
        if not (departure.own or is_namesake):
            raise homes.wrong_cluster(elsewhere, departure.evidence)
        run.warn(f"{homes.named(elsewhere)} stay in NetBox, as another cluster has a tenant {tenant.name} too.")
    if error and tenant.uses_cluster:
        raise error
    lacks_its_objects = tenant.uses_cluster and not departure.has_objects
    names_no_cluster = {record.home for record in departure.own} == {NO_CLUSTER}
    if releases and lacks_its_objects and names_no_cluster:
        run.warn(f"This cluster has nothing of {tenant.name}'s. NetBox names no other, so its values are released.")
    if error:
        run.warn("No Kubernetes cluster is configured, so none was searched for tenants' objects.")


def _check_netbox(context: Context, departure: Departure, *, releases: bool) -> None:
    """Raise if values are to be released, and NetBox cannot show which."""
    run, error = departure.run, departure.netbox_error
    if error is None:
        if releases:
            _check_unmarked(departure, belongings.in_netbox(context).unmarked)
        return
    if isinstance(error, NotConfigured) and not run.tenant.uses_netbox:
        if releases:
            run.warn("No NetBox is configured, so none was searched for tenants' objects.")
        return
    if releases:
        raise error
    run.warn(f"NetBox could not say whether this is the tenant's cluster. {error.msg}")


def _check_unmarked(departure: Departure, unmarked: Sequence[Record]) -> None:
    """Raise for a listed claim's record that lacks Berth's line, and warn of one that is likely the tenant's.

    Without that line, a record does not say whose it is or whether it is to be preserved. It is not released.
    """
    namespaces = departure.namespaces
    way_out = "Run onboard with the claim listed to restore the line, or release the claim with its module."
    listed = []
    for record in unmarked:
        if departure.evidence.has_hash_of(record):
            listed.append(record)
        elif homes.namespace_of(record) in namespaces and marks.described_by_berth(record.row["description"]):
            departure.run.warn(
                f"{record} of claim {record.claim} stays in NetBox: its comments lack Berth's line. {way_out}"
            )
    if listed:
        raise BerthError(
            TenantReason.MARK_MISSING, f"The comments of {homes.named(listed)} in NetBox lack Berth's line. {way_out}"
        )


def _check_registration(context: Context, departure: Departure, sections: Sequence[Section]) -> None:
    """Warn if the tenant's Argo CD may be one that is reached by its API. Nothing in the cluster tells of that."""
    [section], tenant = ARGOCD.sections, departure.run.tenant
    if section not in sections:
        return
    may_use_api = any("argocd_namespace" not in item.options for item in tenant.items.get(section, ()))
    lacks_only_entry = departure.has_objects and not departure.objects.get(section)
    if may_use_api and lacks_only_entry and not argocd_url(context.params):
        departure.run.warn(f"No Argo CD entry of {tenant.name} is in this cluster, and no argocd_url is given.")


def _check_clusters(context: Context, departures: Sequence[Departure]) -> None:
    """Look for each tenant's own cluster. While that stands, the tenant still needs all that it has."""
    asked = []
    for departure in departures:
        if departure.run.tenant.force:
            departure.run.trace("offboard_force overrides a standing cluster, Services and Applications")
        elif departure.identity and (departure.has_objects or departure.own or departure.pool_records):
            asked.append(departure)
    for versions in _CLUSTER_KINDS:
        outcomes = for_all(partial(_standing, context, versions), asked)
        for departure, outcome in zip(asked, outcomes, strict=True):
            departure.run.note("", outcome)


def _standing(context: Context, versions: Sequence[Kind], departures: Sequence[Departure]) -> list[Outcome]:
    found = _clusters(context.kube, versions, {name for departure in departures for name in departure.namespaces})
    if found is None:
        advice = "Run berth.infra.setup for the current cluster roles."
        warning = f"This account may not list {versions[0].name}s, so a standing one would go unnoticed. {advice}"
        return [Outcome.absent().warn(warning)] * len(departures)
    return [_cluster_exists(departure, found) for departure in departures]


def _clusters(kube: Kube, versions: Sequence[Kind], namespaces: set[str]) -> list[Ref] | None:
    """The clusters of this kind in these namespaces, or None if the account may not look."""
    kind = next((kind for kind in versions if kube.serves(kind)), None)
    if kind is None:
        return []
    try:
        return [kind.ref_of(obj) for obj in kube.list_in(kind, namespaces, metadata_only=True)]
    except RequestFailed as error:
        if not kube.lacks_right(error, kind, "list"):
            raise
        return None


def _cluster_exists(departure: Departure, clusters: Sequence[Ref]) -> Outcome:
    names = departure.names
    for ref in clusters:
        if ref.name in names and ref.namespace in departure.namespaces:
            msg = f"{ref} still exists. Delete it and wait until it is gone, or set offboard_force: true."
            return Outcome.of(BerthError(TenantReason.CLUSTER_EXISTS, msg))
    return Outcome.absent()


def _check_objects(context: Context, departures: Sequence[Departure], section: Section) -> None:
    if section.capability.obstacles is None:
        return
    batch = [(departure, owned) for departure in departures for owned in departure.removals(section)]
    outcomes = for_all(partial(section.capability.obstacles, context), [owned.removal for _, owned in batch])
    for (departure, owned), outcome in zip(batch, outcomes, strict=True):
        departure.run.note(f"{section.key} {owned.name}", outcome)


def _check_values(context: Context, departures: Sequence[Departure]) -> None:
    """Look for what still uses the NetBox values that would be released."""
    batch = []
    for departure in departures:
        for records in tenancy.by_claim(departure.own):
            claim = departure.claim_for(records)
            batch += [(departure, use.Release(claim, value)) for value in decision.decide(claim, records).releases]
    outcomes = for_all(partial(_uses, context), [release for _, release in batch])
    for (departure, release), outcome in zip(batch, outcomes, strict=True):
        departure.run.note(f"{release.claim.kind.name} claim {release.claim.name}", outcome)


def _uses(context: Context, releases: Sequence[use.Release]) -> list[Outcome]:
    use.check(context, releases)
    return [_verdict(release).warn(*release.warnings) for release in releases]


def _verdict(release: use.Release) -> Outcome:
    return Outcome.of(release.refusal) if release.refusal else Outcome.absent()
