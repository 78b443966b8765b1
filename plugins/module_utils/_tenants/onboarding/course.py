"""One tenant's way through the waves: what it asks of each batch, and what it makes of the answers."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ..._core.engine.outcome import Outcome, Status
from ..._core.engine.stage import Section
from ..._core.errors import InvalidInput
from ..._netbox.spec import Claim, Restriction
from ..._pools.model.layout import Layout
from ..references import own_prefix
from ..references.nodes import Node, Role, Turn, Wiring, reachable
from ..references.order import ARGOCD_ENTRY
from ..references.outputs import Outputs
from ..references.syntax import BadReference, plain
from ..references.values import NotReady, Values
from ..sections import STAGE_OF
from ..tenant import Item
from ..tenant_run import NamedOutcome, TenantRun
from .admission import Admission
from .batches import Request
from .replacement import StoredPools


def report(run: TenantRun, section: Section, item: Item, outcome: Outcome) -> NamedOutcome:
    """Add an item's outcome to its run, under the name that the inventory gives it."""
    if item.key != item.name:
        outcome = replace(outcome, values={**outcome.values, "name": item.name})
    name = item.key if section.by_name else item.name
    named = NamedOutcome(item.field, run.tenant.name_prefix.removed(outcome), section, name)
    run.add(named)
    return named


class Course:
    """For a tenant with references or outputs. What it needs of the stages that the tags leave out is only read."""

    def __init__(self, admission: Admission, wiring: Wiring, selected: Collection[Section], pools: StoredPools) -> None:
        self.admission, self._run, self._wiring, self._selected = admission, admission.run, wiring, selected
        self._stored_pools = pools
        self._under_pools = reachable(own_prefix.pools_of(wiring.nodes), lambda node: node.needs)
        self._values = Values(wiring, check=self._run.context.check)
        self._outputs = Outputs(wiring, self._values, self._run.context.secrets)
        self._due_outputs: deque[Node] = deque()
        self._entry: NamedOutcome | None = None
        self._layouts: dict[Turn, Mapping[Node, Layout]] = {}
        self.turns: dict[Turn, list[Node]] = defaultdict(list)
        for node in wiring.wanted_for(selected):
            if node.section.in_cluster and admission.cluster_sections and not admission.has_namespace:
                continue
            if node.role is Role.OUTPUT:
                self._due_outputs.append(node)
            else:
                self.turns[node.turn].append(node)

    def is_read(self, node: Node) -> bool:
        return node.section not in self._selected

    def request(self, node: Node) -> Request | None:
        """What to ask of the node's capability. Raises if its input is not ready, and is None if nothing is to do."""
        self._work_out_outputs(node.turn)
        self._check_outlived(node)
        if node.role is Role.ANNOTATIONS and not self._is_ready(node.needs[0]):
            return None
        return Request(self.admission, replace(node.item, options=self._options(node)), self._adjustment(node))

    def _options(self, node: Node) -> Mapping[str, Any]:
        if node.role is Role.CONFIG_MAP:
            return self._outputs.config_map_options(node)
        options = plain(node.options) if node.item.is_absent else self._values.options(node)
        is_second_look = node.role is Role.ANNOTATIONS and not self._run.context.check
        if node.section is ARGOCD_ENTRY and (is_second_look or self.is_read(node)):
            options["rotate_token"] = False
        return options

    def _adjustment(self, node: Node) -> Callable[[Any], Any] | None:
        if node.section is ARGOCD_ENTRY:
            return self._outputs.as_they_stand if self.is_read(node) else self._outputs.annotated
        return None if node.section.in_cluster else partial(self._beside_pools, node)

    def _beside_pools(self, node: Node, claim: Claim) -> Claim:
        if node in self._under_pools:
            claim = self._stored_pools.guard(self._run.tenant.name, claim)
        if node in self._wiring.inner_claims:
            claim = self._within_what_is_kept_back(node, claim)
        return claim

    def _work_out_outputs(self, before: Turn) -> None:
        while self._due_outputs and self._due_outputs[0].turn < before:
            node = self._due_outputs.popleft()
            with self._run.guarded(node.field):
                self._run.note(node.field, self._outputs.work_out(node))

    def _is_ready(self, node: Node) -> bool:
        outcome = self._values.outcome_of(node)
        return outcome is not None and outcome.status == Status.READY

    def _check_outlived(self, node: Node) -> None:
        """Raise unless all that was built on an item is gone, so that the item may go."""
        for user in node.outlives:
            outcome = self._values.outcome_of(user)
            if outcome is None or outcome.status != Status.ABSENT:
                raise NotReady(f"the removal of {user}", self._values.cause(user))

    def _within_what_is_kept_back(self, node: Node, claim: Claim) -> Claim:
        """The claim, restricted to what the tenant's pools leave of its parent."""
        if node.turn not in self._layouts:
            self._layouts[node.turn] = self._known_layouts()
        layouts = self._layouts[node.turn]
        covering = own_prefix.covering(claim, layouts)
        for pool in own_prefix.pools_of(node.needs):
            outcome = self._values.outcome_of(pool)
            is_settled = outcome is not None and outcome.status == Status.READY
            if pool not in layouts or (pool in covering and not is_settled):
                raise NotReady(f"{pool}, which may hand out its parent,", self._values.cause(pool))
        if not covering:
            return claim
        spans = tuple(own_prefix.kept_back(claim, covering).iter_ipranges())
        pools = " and ".join(pool.key for pool in covering)
        return replace(claim, restriction=Restriction(spans, f"what the pool {pools} keeps back"))

    def _known_layouts(self) -> dict[Node, Layout]:
        pools = own_prefix.pools_of(self._wiring.nodes)
        layouts = {pool: own_prefix.layout_of(self._run.context, pool, self._if_known) for pool in pools}
        return {pool: layout for pool, layout in layouts.items() if layout}

    def _if_known(self, tree: Any) -> Any:
        try:
            return self._values.fill(tree)
        except (NotReady, InvalidInput):
            return None

    def withhold(self, node: Node, error: Exception) -> Outcome:
        """The outcome of an item that could not be asked for."""
        if isinstance(error, NotReady):
            self._values.miss(node, error.cause)
        elif isinstance(error, BadReference):
            error = InvalidInput(f"{error.place.removeprefix(f'{node.field}.')}: {error.msg}")
        return Outcome.of(error, **dict.fromkeys(node.section.capability.returns))

    def finish(self, node: Node, outcome: Outcome) -> None:
        """Report an item that was served or withheld, and let others refer to it."""
        if node.role is Role.CONFIG_MAP:
            outcome = self._outputs.reported(outcome)
        if node.role is Role.ANNOTATIONS and self._entry:
            outcome = self._after_first_look(self._entry, outcome)
        named = report(self._run, node.section, node.item, outcome)
        self._values.learn(node, named.outcome)
        if node.section is ARGOCD_ENTRY:
            self._entry = named

    def _after_first_look(self, first: NamedOutcome, second: Outcome) -> Outcome:
        """One outcome for an entry that was served twice. A second preview starts from the same state as the first."""
        self._run.outcomes = [named for named in self._run.outcomes if named is not first]
        if self._run.context.check:
            return second
        return second.after(first.outcome.changes).warn(*first.outcome.warnings)

    def finish_read(self, node: Node, preview: Outcome) -> None:
        """Let others refer to an item that was only read, if the server holds what the preview shows."""
        stage = STAGE_OF[node.section].name
        if preview.status == Status.FAILED:
            self._values.miss(node, f"{node} could not be read: {preview.msg.rstrip('.')}")
            self._values.learn(node, preview)
        elif self._is_stored(node, preview):
            stored = replace(preview, changes=(), warnings=())
            self._values.learn(node, self._run.tenant.name_prefix.removed(stored))
            if stored.status == Status.READY:
                report(self._run, node.section, node.item, stored)
        else:
            self._values.miss(node, f"{node} has a change due, and this run's tags leave out {stage}")
            if preview.status == Status.READY:
                self._values.learn_without_values(node, preview)

    def _is_stored(self, node: Node, preview: Outcome) -> bool:
        if not preview.changes:
            return True
        if preview.status == Status.ABSENT:
            return False
        if node.section.in_cluster:
            return node.section.explain(preview, node.item.options).is_marks_only
        # A record's value does not depend on its description or its marks.
        division = self.admission.division
        records = (record for record in (*division.own, *division.doubtful) if not record.is_dormant)
        stored = {(record.kind.name, record.id) for record in records if not record.unconfirmed}
        return (node.section.netbox_kind, preview.values.get("id")) in stored
