"""The role's part in a pool claim's ``previous_name``. Pure.

A tenant's claims can be served in several batches, so only the role sees all that contradict each other.
"""

from __future__ import annotations

from collections import Counter

from ..._core.engine.outcome import Outcome
from ..._pools.kinds import Key
from ..._pools.plan import rename
from ..sections import SECTIONS
from ..tenant import Item, Tenant
from ..tenant_run import TenantRun

CLAIMS = next(section for section in SECTIONS if section.key == "pool_claims")


def _key(item: Item, name: object) -> Key:
    return str(item.options["namespace"]).strip(), str(name).strip()


def renamed(tenant: Tenant) -> list[tuple[Item, Key]]:
    """The tenant's wanted claims that have a previous name, each with the claim of that name."""
    wanted = (item for item in tenant.items.get(CLAIMS, ()) if not item.is_absent)
    return [(item, _key(item, name)) for item in wanted if (name := item.options.get("previous_name"))]


def check(run: TenantRun) -> None:
    """Note each previous name that the tenant still lists, or gives to several claims."""
    renames = renamed(run.tenant)
    if not renames:
        return
    listed = {_key(item, item.name): item for item in run.tenant.items[CLAIMS]}
    asked = Counter(previous for _, previous in renames)
    for item, previous in renames:
        if listed.get(previous, item) is not item:
            run.note(item.field, Outcome.of(rename.still_listed(previous[1])))
        elif asked[previous] > 1:
            run.note(item.field, Outcome.of(rename.named_twice(previous[1])))


def heir_of(tenant: Tenant, claim: Key) -> Item | None:
    """The item whose previous name means this claim, even if it leaves out ``tenant_name_prefix`` by mistake."""
    for item, (namespace, name) in renamed(tenant):
        if claim in ((namespace, name), (namespace, f"{tenant.name_prefix.text}{name}")):
            return item
    return None
