"""Remove unlisted items as an offboarding would: the cluster's side first, and children before their parents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from ..._core.addresses import Index
from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.stage import Section
from ..._core.errors import BerthError, NotConfigured, as_failure
from ..._core.home import Identity
from ..._core.task.context import Context
from ..._netbox.model.records import Record
from ..._netbox.spec import Claim, Tenancy
from .. import homes
from ..sections import REMOVAL_ORDER
from ..tenant_run import NamedOutcome, for_all
from . import uses
from .look import Look, Sighting
from .model import Unlisted


@dataclass(eq=False)
class Pruning:
    """One tenant's items that the rules let go, as a fresh look has shown them."""

    look: Look
    sighting: Sighting
    items: Sequence[Unlisted]
    kept: dict[Unlisted, str] = field(default_factory=dict)
    """Those that are left as they were, each with the cause."""
    stopped_at: str = ""

    @cached_property
    def division(self) -> homes.Division:
        return self.look.division(self.sighting)

    @cached_property
    def own(self) -> frozenset[Record]:
        return frozenset(self.division.own)

    @cached_property
    def identity(self) -> Identity | BerthError | None:
        return self.look.identity(self.sighting)

    @cached_property
    def typed_uses(self) -> Index[uses.Use]:
        return uses.by_items(self.sighting.run)

    @property
    def is_in_cluster(self) -> bool:
        return isinstance(self.identity, Identity) or self.sighting.tenant.uses_cluster


def prune(context: Context, prunings: Sequence[Pruning]) -> None:
    """A tenant stops at the first section that does not finish, so that nothing goes which that may still need."""
    for pruning in prunings:
        try:
            _check_home(pruning)
        except Exception as error:
            pruning.sighting.run.note("tenant_prune", Outcome.of(error))
            pruning.stopped_at = "not pruned while the tenant fails"
    removal = _Removal(context, prunings)
    for section in REMOVAL_ORDER:
        removal.remove(section)


def _check_home(pruning: Pruning) -> None:
    """Raise if NetBox says that the tenant lives in another cluster. This one may have a namesake's objects."""
    run = pruning.sighting.run
    is_admitted_here = pruning.sighting.admission.evidence is not None
    if is_admitted_here or all(section.in_cluster for section in run.tenant.sections):
        return
    try:
        division = pruning.division
    except BerthError as error:  # The tags leave NetBox out, or the tenant would have failed.
        if not isinstance(error, NotConfigured):
            run.warn(f"NetBox could not say whether this is the tenant's cluster. {error.msg}")
        return
    if (elsewhere := homes.live(division.elsewhere)) and not homes.live(division.own):
        raise homes.wrong_cluster(elsewhere, pruning.look.evidence(pruning.sighting))


class _Removal:
    def __init__(self, context: Context, prunings: Sequence[Pruning]) -> None:
        self._context, self._prunings = context, prunings

    def remove(self, section: Section) -> None:
        batch = []
        for pruning in self._prunings:
            of_section = [item for item in pruning.items if item.section is section]
            if pruning.stopped_at:
                pruning.kept |= dict.fromkeys(of_section, pruning.stopped_at)
            else:
                batch += [(pruning, item) for item in of_section]
        if not batch:
            return
        self._context.trace(f"{section.variable}: {len(batch)} to prune")
        outcomes: dict[Unlisted, Outcome] = {}
        specs: dict[Unlisted, Any] = {}
        for pruning, item in batch:
            try:
                specs[item] = self._spec(pruning, item)
            except Exception as error:
                outcomes[item] = Outcome.of(error)
        served = for_all(partial(section.capability.serve, self._context), list(specs.values()))
        outcomes |= zip(specs, served, strict=True)
        for pruning, item in batch:
            _note(pruning, item, outcomes[item])

    def _spec(self, pruning: Pruning, item: Unlisted) -> Any:
        """The spec that removes the item. Raises if something that only the role knows of forbids that."""
        if item.value_error:
            raise item.value_error
        spec = item.owned.removal if item.section.in_cluster else _release(pruning, item)
        if refusal := uses.refusal(item, pruning.typed_uses):
            raise refusal
        if item.records and pruning.is_in_cluster and (refusal := uses.refusal(item, self._pools_of(pruning))):
            raise refusal
        return spec

    def _pools_of(self, pruning: Pruning) -> Index[uses.Use]:
        if isinstance(self._pool_uses, BerthError):
            raise self._pool_uses
        return self._pool_uses[pruning.sighting.tenant.name]

    @cached_property
    def _pool_uses(self) -> dict[str, Index[uses.Use]] | BerthError:
        """Read once, when the cluster's side is done."""
        try:
            return uses.by_pools(self._context, [pruning.sighting.tenant for pruning in self._prunings])
        except Exception as error:
            return as_failure(error)


def _release(pruning: Pruning, item: Unlisted) -> Claim:
    """The claim that releases the item's records. Raises unless they are known to be this cluster's."""
    tenant, identity = pruning.sighting.tenant, pruning.identity
    if doubtful := [record for record in item.records if record not in pruning.own]:
        if isinstance(identity, BerthError) and not isinstance(identity, NotConfigured):
            raise identity
        raise homes.wrong_cluster(doubtful, pruning.look.evidence(pruning.sighting))
    home = identity.home(tenant.namespace) if isinstance(identity, Identity) else None
    proven = pruning.division.proven | ({home} if home else set())
    claim: Claim = item.owned.removal
    return replace(
        claim,
        release_after=tenant.release_after,
        in_cluster=pruning.is_in_cluster,
        tenancy=Tenancy(tenant.namespace, home, proven),
    )


def _note(pruning: Pruning, item: Unlisted, outcome: Outcome) -> None:
    pruning.sighting.run.add(NamedOutcome(f"pruning {item.path}", outcome, item.section, item.key, is_pruned=True))
    if outcome.status == Status.ABSENT:
        return
    pruning.stopped_at = pruning.stopped_at or f"not pruned until {item.path} is gone"
    if not outcome.changes:
        pruning.kept[item] = f"could not be pruned: {outcome.reason}"
