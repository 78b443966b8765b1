"""Notice an edit of ``tenant_namespace``. It is part of every item's identity, so each would be made a second time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..._core.engine.capability import Owned
from ..._core.errors import BerthError
from ..._core.reasons import Reason
from ..._netbox.model.kinds import RecordKind
from ..._netbox.model.records import Record
from ..._netbox.options import hashes_under
from ..._netbox.spec import Claim
from ..homes import labels_of, namespace_of
from ..reasons import TenantReason
from ..tenant import Item, Tenant

FormerNamespaces = Mapping[tuple[RecordKind, str], str]
"""By a claim's kind and label: the label that its record still has."""


def of_claims(claims: Sequence[Claim], records: Sequence[Record]) -> FormerNamespaces:
    """The claims that follow their record from another namespace. Raises for one whose ``on_change`` forbids it."""
    listed = labels_of(claims)
    served = {(record.kind, record.claim) for record in records}
    unlisted = [record for record in records if (record.kind, record.claim) not in listed]
    by_name = {(record.kind, _name(record)): record for record in unlisted}
    former = {}
    for claim in claims:
        names = [(alias.kind, alias.name) for alias in claim.aliases]
        namesakes = [by_name[name] for name in names if name in by_name]
        if not (claim.content and namesakes):
            continue
        record = namesakes[0]
        has_own = any((alias.kind, alias.label) in served for alias in claim.aliases)
        half_replaced = claim.on_change == "replace" and record.home is not None
        if has_own and not half_replaced:
            continue
        if claim.on_change == "refuse":
            raise _claim_changed(claim, record)
        former[claim.kind, claim.label] = str(record.claim)
    return former


def _name(record: Record) -> str:
    return str(record.claim).partition("/")[2]


def _claim_changed(claim: Claim, record: Record) -> BerthError:
    namespace = namespace_of(record)
    msg = (
        f"The {claim.kind.name} claim {claim.name} already holds {record} under the namespace {namespace}, and would "
        f"get a second value under {claim.namespace}. Put {namespace} back, or give each NetBox claim "
        "on_change: keep to take its value along, or on_change: replace for a new one."
    )
    return BerthError(Reason.CLAIM_CHANGED, msg)


def with_former_namespace(claim: Claim, former: FormerNamespaces) -> Claim:
    """The claim, with its name in the former namespace as its earlier name.

    That has no hashes, so its record is found by name, and ``on_change`` decides what becomes of it.
    """
    if (claim.kind, claim.label) not in former:
        return claim
    namespace, _, name = former[claim.kind, claim.label].partition("/")
    return replace(claim, previous=replace(claim, namespace=namespace, name=name, hashes=(), previous=None))


def with_former_netbox_tenant(claim: Claim, tenant: Tenant) -> Claim:
    """The claim, knowing the hashes that it had while its NetBox tenant was named after the tenant's old name."""
    netbox_tenant = (claim.content and claim.content.tenant) or ""
    old_names = sorted({tenant.named_after, tenant.previous_name or tenant.name} - {tenant.name})
    if not (old_names and claim.hashes and tenant.name in netbox_tenant):
        return claim
    former = tuple(key for old in old_names for key in hashes_under(claim, netbox_tenant.replace(tenant.name, old)))
    return replace(claim, hashes=(*claim.hashes, *former), former_hashes=former)


def check_items(items: Sequence[Item], found: Sequence[Owned[Any]]) -> None:
    """Raise if an item exists in another namespace, and not in its own. Objects cannot change their namespace."""
    existing = {(owned.namespace, owned.name) for owned in found}
    elsewhere = {owned.name: owned.namespace for owned in found if owned.namespace}
    for item in items:
        namespace = item.options["namespace"]
        if item.is_absent or (namespace, item.name) in existing or item.name not in elsewhere:
            continue
        former = elsewhere[item.name]
        msg = (
            f"{item.field} exists in the namespace {former}, and would be made again in {namespace}. "
            f"Put {former} back, or give the item namespace: {former} to leave it there, or offboard the tenant with "
            "--skip-tags netbox first."
        )
        raise BerthError(TenantReason.NAMESPACE_CHANGED, msg)
