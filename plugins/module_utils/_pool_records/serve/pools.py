"""Serve pools with their records: first what must precede a pool's own writes, then the pool, then its records.

A lost address is restored before its pool is created, as the provider knows nothing of NetBox. Records go before the
annotation or the pool that leads to them. So the next run finishes whatever a killed one leaves.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import BerthError
from ..._core.kube.kinds import Kind, Obj, Ref, dig, is_terminating
from ..._core.libraries import optional
from ..._core.task.context import Context
from ..._pools.cluster.client import IpamClient
from ..._pools.model import addresses, layout
from ..._pools.serve import pools
from ..._pools.spec import PoolSpec
from ..inventory import inventory_of
from ..model.view import Fate, Goal, Target, View
from ..spec import ANNOTATION, RecordedPool, is_recorded
from . import targets
from .servers import Servers
from .settle import Settled, settle

with optional():
    from netaddr import IPSet

_EXCLUDED = "excludedAddresses"
_MOST_NAMED = 5
ServePools = Callable[[Context, Kind, Sequence[Obj]], Sequence[Outcome]]


@dataclass
class _Item:
    """A pool that is recorded, or is to be."""

    spec: PoolSpec
    stored: Obj | None
    target: Target
    before: Settled
    after: Settled | None = None


def converge(context: Context, specs: Sequence[PoolSpec]) -> list[Outcome]:
    """Serve a module's items. Where no pool is recorded, this costs no request."""
    client = IpamClient(context)
    stored = pools.all_pools(client, specs)
    found = {index: target for index, spec in enumerate(specs) if (target := _target(context, spec, stored))}
    if not found:
        return pools.converge(client, specs, stored)

    servers = context.shared(Servers)
    before = settle(servers, list(found.values()), restoring=True)
    items = {
        index: _Item(specs[index], stored.get(target.ref), target, before[target.ref])
        for index, target in found.items()
    }
    completed = {index: _completed(context, item) for index, item in items.items()}
    served = {index: spec for index, spec in (dict(enumerate(specs)) | completed).items() if spec}
    outcomes = dict(zip(served, pools.converge(client, list(served.values()), stored), strict=True))
    _settle_afterwards(servers, [(item, outcomes[index]) for index, item in items.items() if index in outcomes])
    for index, item in items.items():
        outcomes[index] = _reported(context, item, outcomes.get(index))
    return [outcomes[index] for index in range(len(specs))]


def _target(context: Context, spec: PoolSpec, stored: Mapping[Ref, Obj]) -> Target | None:
    """What is to become of the item's records. None if it has none, or the pool of its name is someone else's."""
    pool, owner = stored.get(spec.ref), spec.owner
    if owner is None or not (isinstance(spec, RecordedPool) or is_recorded(spec.ref, pool)):
        return None
    if pool and not owner.owns(pool) and not ((spec.adopt or owner.adopts(pool)) and spec.wanted):
        return None
    tenant = owner.tenant or targets.tenant_of(pool)
    listing = inventory_of(context).of(tenant)
    move = listing.move or (isinstance(spec, RecordedPool) and spec.move)
    if spec.wanted is None:
        return Target(spec.ref, Goal.REMOVE, tenant, move=move, former_uid=dig(pool, "metadata", "uid"))
    if not isinstance(spec, RecordedPool):
        return Target(spec.ref, Goal.FORGET, tenant)
    is_protected = listing.protected if context.mode.by_role else _is_stored_as_protected(spec.ref, pool)
    return Target(
        ref=spec.ref,
        goal=Goal.MIRROR,
        tenant=tenant,
        recording=replace(spec.recording, protected=is_protected),
        layout=spec.layout,
        move=move,
        adopt=spec.adopt,
        create_tenant=spec.create_tenant,
        restores=not (pool and is_terminating(pool)),
    )


def _is_stored_as_protected(ref: Ref, pool: Obj | None) -> bool:
    """Protection is the role's to decide, so a task leaves it as it is."""
    try:
        return pool is not None and targets.of_stored(ref, pool).recording.protected
    except BerthError:
        return False


def _completed(context: Context, item: _Item) -> PoolSpec | None:
    """The spec with what NetBox means for the pool. None if the pool must stay as it is."""
    spec, target, failure = item.spec, item.target, item.before.failure
    leaves_out_netbox = inventory_of(context).leaves_out_netbox
    if spec.wanted is None:
        return None if failure and not leaves_out_netbox else spec
    if target.goal is Goal.FORGET:
        stays = dig(item.stored, "metadata", "annotations", ANNOTATION) if failure or leaves_out_netbox else None
        return _with(spec, stays, _stored_exclusions(item) if stays else [])
    if failure and not is_recorded(spec.ref, item.stored):
        return None
    if failure or item.before.view is None:
        return _with(spec, dig(item.stored, "metadata", "annotations", ANNOTATION), _stored_exclusions(item))
    return _with(spec, target.recording.stored, _taken_by_others(item.before.view))


def _stored_exclusions(item: _Item) -> list[str]:
    """While NetBox cannot say which of them are still needed, all stay."""
    stored = dig(item.stored, "spec", _EXCLUDED)
    return [entry for entry in stored if isinstance(entry, str)] if isinstance(stored, list) else []


def _taken_by_others(view: View) -> list[str]:
    """What NetBox has for others, and the pool could still give out. As exclusions, it binds the provider too."""
    if not (view.foreign and view.target.layout):
        return []
    taken = IPSet(foreign.span for foreign in view.foreign) & view.target.layout.usable
    taken -= IPSet(occupant.slot for occupant in view.occupants if occupant.slot)
    return [addresses.range_text(run) for run in taken.iter_ipranges()]


def _with(spec: PoolSpec, annotation: str | None, excluded: Sequence[str]) -> PoolSpec:
    wanted = spec.wanted or {}
    metadata = wanted["metadata"] | {"annotations": wanted["metadata"]["annotations"] | {ANNOTATION: annotation}}
    if not excluded:
        return replace(spec, wanted=wanted | {"metadata": metadata})
    fields = wanted["spec"] | {_EXCLUDED: list(dict.fromkeys([*(wanted["spec"][_EXCLUDED] or ()), *excluded]))}
    found = layout.of_pool(spec.ref, {"spec": fields})
    if isinstance(found, BerthError):  # A stored exclusion is not valid, or is of another family.
        return _with(spec, annotation, [])
    return replace(spec, wanted={"metadata": metadata, "spec": fields}, layout=found)


def _settle_afterwards(servers: Servers, served: Sequence[tuple[_Item, Outcome]]) -> None:
    """Mirror the pools that are ready, and remove what another run has recorded for those that have just left."""
    mirrored, left, just_read = [], [], {}
    for item, outcome in served:
        if item.before.failure or outcome.status not in (Status.READY, Status.ABSENT):
            continue
        if item.target.goal is Goal.MIRROR:
            mirrored.append(item)
            if item.before.view and not (outcome.changes or item.before.changes):
                just_read[item.target.ref] = item.before.view
        elif outcome.changes:
            left.append(item)
    unchanged = [item for item in mirrored if item.target.ref in just_read]
    changed = [item for item in (*mirrored, *left) if item.target.ref not in just_read]
    settled = settle(servers, [item.target for item in unchanged], just_read=dict(just_read))
    settled |= settle(servers, [item.target for item in changed])
    for item in (*mirrored, *left):
        item.after = settled[item.target.ref]


def _reported(context: Context, item: _Item, served: Outcome | None) -> Outcome:
    ref, after = item.target.ref, item.after or Settled()
    outcome = served or pools.described(item.spec, Outcome.ready())
    outcome = replace(outcome, changes=(*item.before.changes, *outcome.changes, *after.changes))
    outcome = outcome.warn(*item.before.warnings, *after.warnings, *_notes(item, after.view))
    failure = item.before.failure or after.failure
    if failure is None:
        return outcome
    if served is None:
        return targets.failed(outcome, failure, _UNTOUCHED[item.target.goal] if item.stored else "")
    if inventory_of(context).leaves_out_netbox and item.before.view is None:
        return outcome.warn(f"The records of {ref} were not checked. {failure.msg}")
    return targets.failed(outcome, failure)


_UNTOUCHED = {
    Goal.MIRROR: "The pool stays as it is.",
    Goal.FORGET: "",
    Goal.REMOVE: "The pool stays until its records in NetBox are gone.",
}


def _notes(item: _Item, view: View | None) -> list[str]:
    """Tell of the addresses that no claim has, and that the pool still does not give out."""
    if view is None or item.target.goal is not Goal.MIRROR:
        return []
    notes = []
    restored = [occupant for occupant in view.occupants if occupant.is_restored and occupant.key not in view.claims]
    unclaimed = [f"{each.ip} ({'/'.join(each.key)})" for each in restored if not _is_listed(view, each.key)]
    if unclaimed:
        way_out = "Each waits for the claim of its name. tenant_prune, or state: absent for that claim, releases it."
        notes.append(f"{view.target.ref} has {_some(unclaimed)} from its records in NetBox. {way_out}")
    awaited = [(record, holder) for record, holder, fate in view.held_back if fate is Fate.AWAITED]
    kept = [f"{record} ({holder})" for record, holder in awaited if not view.is_listed(holder)]
    if kept:
        way_out = "Make each claim again, or give it state: absent."
        notes.append(f"NetBox keeps {_some(kept)} for claims that {view.target.ref} has lost. {way_out}")
    return notes


def _is_listed(view: View, claim: tuple[str, str]) -> bool:
    return view.inventory.of(view.target.tenant).wants(claim, view.target.ref)


def _some(names: Sequence[str]) -> str:
    shown, more = ", ".join(names[:_MOST_NAMED]), len(names) - _MOST_NAMED
    return f"{shown} and {more} more" if more > 0 else shown


def serve_resources(serve: ServePools, context: Context, kind: Kind, listed: Sequence[Obj]) -> list[Outcome]:
    """``reconcile``'s pass over pools as they stand. ``serve`` is the pass that knows nothing of NetBox."""
    stored = {kind.ref_of(pool): pool for pool in listed}
    found, skipped = _targets_of_resources(context, stored)
    settled = settle(context.shared(Servers), found) if found else {}
    # A deleted pool's finalizer stays until its records are gone.
    held = {ref for ref, result in settled.items() if result.failure and is_terminating(stored[ref])}
    served = [ref for ref in stored if ref not in held]
    outcomes = dict(zip(served, serve(context, kind, [stored[ref] for ref in served]), strict=True))
    for ref, result in settled.items():
        outcome = outcomes.get(ref, Outcome.ready()).after(result.changes).warn(*result.warnings)
        outcomes[ref] = targets.failed(outcome, result.failure) if result.failure else outcome
    for ref, warning in skipped.items():
        outcomes[ref] = outcomes[ref].warn(warning)
    return [outcomes[ref] for ref in stored]


def _targets_of_resources(context: Context, stored: Mapping[Ref, Obj]) -> tuple[list[Target], dict[Ref, str]]:
    """Also gives a warning for each recorded pool that gets none."""
    found, skipped = [], {}
    for ref, pool in stored.items():
        if not is_recorded(ref, pool):
            continue
        if warning := targets.why_left_to_others(context, ref, pool):
            skipped[ref] = warning
        elif is_terminating(pool):
            uid = pool["metadata"]["uid"]
            found.append(Target(ref, Goal.REMOVE, targets.tenant_of(pool), is_unasked=True, former_uid=uid))
        else:
            try:
                found.append(targets.of_stored(ref, pool))
            except BerthError as error:
                skipped[ref] = f"The records of {ref} in NetBox stay as they are. {error.msg}"
    return found, skipped
