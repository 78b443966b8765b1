"""Tell whether the inventory lists something that a tenant holds. Pure.

An item is known by its name, which is never a reference, so one that waits or has failed counts as listed. So does one
with ``state: absent``: its own removal is under way.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from ..._core.engine.capability import Owned
from ..._core.engine.stage import Section
from ..._netbox.model.kinds import RecordKind
from ..._netbox.model.records import Record
from ..._netbox.spec import Claim
from .. import homes
from ..onboarding import claim_renames
from ..tenant import Item, Tenant
from ..tenant_run import TenantRun
from .model import LONGEST_NAME, Unlisted

_Place = tuple[str, str]
"""Namespace and name."""
_OF_A_POOL_CLAIM = ("IPAddressClaim", "IPAddress")


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _place(item: Item) -> _Place:
    is_global = _text(item.options.get("scope")).lower() == "cluster"
    return "" if is_global else _text(item.options.get("namespace")), _text(item.name)


def objects_without_item(section: Section, found: Sequence[Owned[Any]], items: Sequence[Item]) -> list[Owned[Any]]:
    """Those of a section's finds in the cluster that none of these items stands for."""
    if section.key == "argocd":
        return [owned for owned in found if not any(_means_entry(item, owned) for item in items)]
    places = set(map(_place, items))
    return [owned for owned in found if (owned.namespace, owned.name) not in places]


def _means_entry(item: Item, owned: Owned[Any]) -> bool:
    """Both backends can show one entry, so it is another only if both sides name a namespace, and these differ."""
    if _text(item.name) != owned.name:
        return False
    wanted, stored = _text(item.options.get("argocd_namespace")), owned.removal.argocd_namespace
    if not (wanted and stored) or "${" in wanted:
        return True
    return bool(wanted == stored)


def adopts(item: Item) -> bool:
    return _text(item.options.get("adopt")).lower() not in ("", "false", "no", "off", "n", "f", "0")


def may_have_renamed(run: TenantRun, section: Section) -> bool:
    """Whether a section's only item has just adopted objects. They may be those that seem to be another item's."""
    if section.by_name or not any(map(adopts, run.tenant.items.get(section, ()))):
        return False
    return any(named.section is section and named.outcome.changes for named in run.outcomes)


def without_just_restored(run: TenantRun, items: list[Unlisted]) -> list[Unlisted]:
    """Leave out the addresses that this very run has restored. Their claims have had no time to come back."""
    if not any(item.is_restored for item in items):
        return items
    made = {change.title for named in run.outcomes for change in named.outcome.changes if change.before is None}
    return [item for item in items if f"IPAddress {item.owned.namespace}/{item.owned.name}" not in made]


def without_just_renamed(run: TenantRun, found: list[Owned[Any]]) -> list[Owned[Any]]:
    """Leave out the pool claims that this run has renamed. Lists from before, and check mode's, still show them."""
    previous = {key for _, key in claim_renames.renamed(run.tenant)}
    if not previous:
        return found
    removed = {change.title for named in run.outcomes for change in named.outcome.changes if change.after is None}
    gone = {key for key in previous if {f"{kind} {'/'.join(key)}" for kind in _OF_A_POOL_CLAIM} & removed}
    return [owned for owned in found if (owned.namespace, owned.name) not in gone]


def records_without_claim(
    records: Iterable[Record],
    claims: Sequence[Claim],
    former_labels: Mapping[tuple[RecordKind, str], str],
) -> list[Record]:
    """The records in use that none of these claims stands for, under its present or an earlier name or namespace."""
    labels = homes.labels_of(claims) | {(kind, label) for (kind, _), label in former_labels.items()}
    others = [record for record in homes.live(records) if (record.kind, record.claim) not in labels]
    if not others:
        return []
    hashes = homes.hashes_of(claims)
    return [record for record in others if not _has_hash(record, hashes)]


def _has_hash(record: Record, hashes: Collection[tuple[RecordKind, str]]) -> bool:
    return any((record.kind, key) in hashes for key in (record.hash, record.mark and record.mark.key))


class Names:
    """How the items that one section of a tenant lists are named, to tell an unlisted one from them."""

    def __init__(self, tenant: Tenant, section: Section) -> None:
        self._tenant, self._section = tenant, section
        items = tenant.items.get(section, ()) if section.by_name else ()
        self._keys = {item.key for item in items}
        spellings = {name for item in items for name in (item.key, f"{tenant.named_after}-{item.key}")}
        self._other_spellings = spellings - {item.name for item in items}

    def unlisted(self, owned: Owned[Any]) -> Unlisted:
        return Unlisted(self._section, owned, self._key(owned), is_respelt=owned.name in self._other_spellings)

    def _key(self, owned: Owned[Any]) -> str:
        """The name that the inventory gave the item. It gets its namespace if it could be taken for another."""
        name = owned.name[:LONGEST_NAME]
        key = name.removeprefix(self._tenant.name_prefix.text) if self._section.by_name else name
        is_elsewhere = owned.namespace not in ("", self._tenant.namespace)
        if is_elsewhere or key in self._keys:
            return f"{owned.namespace or 'cluster'}/{name}"
        return key
