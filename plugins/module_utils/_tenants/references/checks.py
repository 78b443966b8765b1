"""Check a tenant's items before anything is written, also those whose options hold references."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from ..._core.engine.outcome import Outcome
from ..._core.engine.stage import Section
from ..._core.errors import BerthError, InvalidInput
from ..._core.task.options import Params, as_dict, validate
from ..._netbox.spec import Claim, Content
from ..._outputs.stage import SECTION as OUTPUTS
from ..onboarding import claim_renames
from ..tenant import Item, check_waits
from ..tenant_run import TenantRun
from . import own_prefix, samples, wiring
from .nodes import Node, Role, Wiring
from .order import ARGOCD_ENTRY
from .syntax import BadReference, Filler, plain, references_in

_OF_THE_HASH = {*own_prefix.PARENTS, "parent_prefix_selector", "tenant", "size", "prefix_length", "prefix"}


def read_items(run: TenantRun) -> None:
    """Note each item that is wrong, and keep the NetBox claims and the wiring in the run."""
    if run.tenant.absent:
        _read_hints(run)
        return
    if wiring.is_needed(run.tenant):
        _read_wired(run)
    else:
        for section, items in run.tenant.items.items():
            for item in items:
                with run.guarded(item.field):
                    _keep(run, section, item, _spec(run, section, item.options))
    claim_renames.check(run)


def _read_hints(run: TenantRun) -> None:
    """A leaving tenant's marks say what it has, so neither a bad item nor a bad reference keeps it from leaving."""
    with suppress(BerthError):
        if wiring.is_needed(run.tenant):
            run.tenant, run.wiring = wiring.read(run.tenant)
    for section, items in run.tenant.items.items():
        for item in items:
            with suppress(BerthError):
                options = wiring.plain_options(section, item)
                is_outline = not section.in_cluster and len(options) < len(item.options)
                _keep(run, section, item, _outline(run, section, item) if is_outline else _spec(run, section, options))


def _read_wired(run: TenantRun) -> None:
    try:
        run.tenant, run.wiring = wiring.read(run.tenant)
    except BadReference as error:
        run.note(error.place, Outcome.of(error))
        return
    checker = _Checker(run, run.wiring)
    for node in run.wiring.nodes:
        if node.role in (Role.ITEM, Role.CONFIG_MAP):
            try:
                checker.check(node)
            except Exception as error:
                run.note(error.place if isinstance(error, BadReference) else node.field, Outcome.of(error))
        if run.is_traced and node.references and node.role is not Role.ANNOTATIONS:
            run.trace(f"{node.field} refers to {', '.join(map(str, node.references))}")


def _spec(run: TenantRun, section: Section, options: Params) -> Any:
    params, spec = run.read(section, options)
    check_waits(params)
    return spec


def _keep(run: TenantRun, section: Section, item: Item, spec: Any) -> None:
    if not section.in_cluster:
        run.claims.append(spec)
    if not run.is_traced:
        return
    # Say whose an item is, if the lines about it will not name the tenant, as in a shared namespace.
    identity = section.capability.identity(spec)
    if run.tenant.name not in identity.replace("/", " ").replace("-outputs", "").split():
        run.trace(f"{item.field} names: {identity}")


def _outline(run: TenantRun, section: Section, item: Item) -> Claim:
    """A claim without the options that hold references: enough to know its records by their label."""
    options = wiring.plain_options(section, item)
    claim: Claim = _spec(run, section, options | {"state": "absent"})
    if _OF_THE_HASH.intersection(item.options).difference(options):
        claim = replace(claim, hashes=(), previous=claim.previous and replace(claim.previous, hashes=()))
    return claim if item.is_absent else replace(claim, content=Content())


class _Checker:
    """Tries each item with samples in the place of its references."""

    def __init__(self, run: TenantRun, wired: Wiring) -> None:
        self._run, self._wiring = run, wired
        self._name_prefix = run.tenant.name_prefix.text
        self._filler = wiring.sample_filler(wired, wired.samples, self._name_prefix)

    @cached_property
    def _other_filler(self) -> Filler:
        made_up = wiring.sampled(self._wiring, samples.VARIANTS[1], self._name_prefix)
        return wiring.sample_filler(self._wiring, made_up, self._name_prefix)

    def check(self, node: Node) -> None:
        run, section, item = self._run, node.section, node.item
        if node.role is Role.CONFIG_MAP:
            values = {output.output: self._wiring.samples[output] for output in node.needs}
            _keep(run, section, item, _spec(run, section, node.options | {"values": values}))
            return
        if section is ARGOCD_ENTRY and not item.is_absent:
            self._check_annotations(node)
        if node.references and not item.is_absent:
            spec = self._try_samples(node)
        else:
            spec = _spec(run, section, plain(node.options) if node.references else node.options)
        if spec and node in self._wiring.inner_claims:
            self._check_room(node, spec)
        if node.references and not section.in_cluster:
            spec = _outline(run, section, item)
        if spec:
            _keep(run, section, item, spec)

    def _try_samples(self, node: Node) -> Any:
        """The spec with the first samples, if they fit. Raises an error only if it does not depend on what is put in.

        That is so when two tries with different values, or with none, end in the same words.
        """
        errors = Counter[str]()
        try:
            return _spec(self._run, node.section, self._filler.fill(node.options))
        except BadReference:
            raise
        except InvalidInput as error:
            errors[error.msg] += 1
        validate(node.section.capability.options, plain(node.options))
        for options in (self._other_filler.fill(node.options), plain(node.options)):
            try:
                _spec(self._run, node.section, options)
            except InvalidInput as error:
                errors[error.msg] += 1
            else:
                return None
        msg, count = errors.most_common(1)[0]
        if count > 1:
            raise InvalidInput(msg)
        return None

    def _check_room(self, node: Node, claim: Claim) -> None:
        """Raise if a pool hands out all of the claim's parent."""
        pools = own_prefix.surely_covering(node, self._pools, self._wiring.targets)
        fill = partial(self._if_known_before, node)
        layouts = {pool: own_prefix.layout_of(self._run.context, pool, fill) for pool in pools}
        if covering := own_prefix.covering(claim, {pool: layout for pool, layout in layouts.items() if layout}):
            own_prefix.kept_back(claim, covering)

    @cached_property
    def _pools(self) -> list[Node]:
        return own_prefix.pools_of(self._wiring.nodes)

    def _if_known_before(self, node: Node, tree: Any) -> Any:
        """The tree with samples, or None if the run will not know its values when it serves this node."""
        targets = (self._wiring.targets[reference] for reference in references_in(tree))
        if any(source.turn >= node.turn for target in targets for source in target.nodes):
            return None
        with suppress(BadReference):  # The pool's own check reports it.
            return self._filler.fill(tree)
        return None

    def _check_annotations(self, entry: Node) -> None:
        if OUTPUTS not in self._run.tenant.items or not entry.options.get("annotations"):
            return
        own = as_dict(self._filler.fill(entry.options["annotations"]), "annotations")
        for output in self._wiring.having(Role.OUTPUT):
            if output.output in own:
                raise BadReference(
                    f"{entry.field}.annotations.{output.output}",
                    f"{output.field} is published as an annotation of this name. Remove or rename one of the two.",
                )
