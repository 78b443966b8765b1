"""Read a tenant's references into its ``Wiring``, and refuse those that can never be resolved. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from ..._core.engine.stage import Section
from ..._core.errors import InvalidInput
from ..._core.limits import check_value
from ..._outputs.stage import SECTION as OUTPUTS
from ..._outputs.values import MAX_NAMES
from ..tenant import Item, Tenant
from . import order, own_prefix, paths, samples
from .nodes import Node, Role, Target, Wiring
from .syntax import BadReference, Filler, Reader, Reference, has_marker, holds_reference, plain, references_in

_OF_IDENTITY = ("name", "namespace", "previous_name", "scope", "state")
_FROM_THE_INVENTORY = (("name",), ("namespace",))


def is_needed(tenant: Tenant) -> bool:
    """Whether the tenant has outputs, anything like a reference, or a claim that must follow its pool."""
    if OUTPUTS in tenant.items or own_prefix.is_typed_in(tenant):
        return True
    return any(has_marker(item.options) for items in tenant.items.values() for item in items)


def plain_options(section: Section, item: Item) -> dict[str, Any]:
    """Those of the item's options that hold no reference, ready for its capability."""
    if not has_marker(item.options):
        return dict(item.options)
    return plain(Reader().options(section.capability.options, item.options, item.field))


def read(tenant: Tenant) -> tuple[Tenant, Wiring]:
    """The tenant with its items' names worked out, and its wiring. Raises ``BadReference``."""
    reader = Reader()
    nodes = [
        node for section, items in tenant.items.items() for item in items for node in _nodes(reader, section, item)
    ]
    sections: dict[str, dict[str, Node]] = {}
    for node in nodes:
        if node.role is not Role.CONFIG_MAP:
            sections.setdefault(node.section.key, {})[node.key] = node
    linker = _Linker(reader, sections, tenant.name_prefix.text)
    for node in nodes:
        linker.link(node)

    order.put_claims_after_pools(nodes)
    inner_claims = own_prefix.put_inner_claims_after_pools(nodes, linker.targets)
    reader.count("tenant_pools", len(inner_claims) * len(own_prefix.pools_of(nodes)))
    ordered = order.in_order([*nodes, *order.put_argocd_last(nodes)])
    wiring = Wiring(tuple(ordered), linker.targets, {}, inner_claims)
    wiring = replace(wiring, samples=sampled(wiring, samples.VARIANTS[0], tenant.name_prefix.text))
    return _with_items_of(tenant, nodes), wiring


@contextmanager
def _placed(field: str) -> Iterator[None]:
    try:
        yield
    except BadReference:
        raise
    except InvalidInput as error:
        raise BadReference(field, error.msg) from None


def _nodes(reader: Reader, section: Section, item: Item) -> list[Node]:
    with _placed(item.field):
        if section is OUTPUTS:
            return _output_nodes(reader, item)
        if not has_marker(item.options):
            return [Node(section, item, dict(item.options))]
        options = reader.options(section.capability.options, item.options, item.field)
    return [Node(section, item, options, references=list(references_in(options)))]


def _output_nodes(reader: Reader, item: Item) -> list[Node]:
    """A node for each output, so that one can wait alone, and one for the ConfigMap."""
    values = item.options["values"]
    if len(values) > MAX_NAMES:
        raise InvalidInput(f"There are {len(values):,} outputs; the limit is {MAX_NAMES}.")
    check_value(values, item.field)
    outputs = []
    for name, value in values.items():
        tree = reader.value(value, f"{item.field}.{name}")
        outputs.append(Node(OUTPUTS, item, {"value": tree}, Role.OUTPUT, name, list(references_in(tree))))
    options = {name: value for name, value in item.options.items() if name != "values"}
    return [*outputs, Node(OUTPUTS, item, options, Role.CONFIG_MAP, needs=list(outputs))]


def _with_items_of(tenant: Tenant, nodes: Sequence[Node]) -> Tenant:
    items: dict[Section, list[Item]] = {section: [] for section in tenant.items}
    for node in nodes:
        if node.role is not Role.OUTPUT:
            items[node.section].append(node.item)
    return replace(tenant, items={section: tuple(listed) for section, listed in items.items()})


class _Linker:
    """Finds the node that each reference names."""

    def __init__(self, reader: Reader, sections: paths.Sections, name_prefix: str) -> None:
        self._reader, self._sections, self._name_prefix = reader, sections, name_prefix
        self.targets: dict[Reference, Target] = {}

    def link(self, node: Node) -> None:
        for name in _OF_IDENTITY:
            if node.references and holds_reference(node.options.get(name)):
                self._settle_identity(node, name)
        for reference in node.references:
            if node.item.is_absent:
                self._link_removal(node, reference)
            else:
                self._link_value(node, reference)

    def _target(self, reference: Reference) -> Target:
        if (target := paths.target_of(reference, self._sections)) is None:
            nodes = [node for named in self._sections.values() for node in named.values()]
            made_up = {node: _own_sample(node, samples.VARIANTS[0], self._name_prefix) for node in nodes}
            raise paths.unknown(reference, _shape(made_up))
        self._reader.count(reference.place, len(target.nodes) - 1)
        return target

    def _link_value(self, node: Node, reference: Reference) -> None:
        target = self._target(reference)
        present = tuple(source for source in target.nodes if not source.item.is_absent)
        if not (present or target.is_section):
            msg = f"{reference} has no value, as {target.nodes[0].field} has state: absent. Remove one of the two."
            raise BadReference(reference.place, msg)
        self.targets[reference] = target._replace(nodes=present)
        node.needs += present

    def _link_removal(self, node: Node, reference: Reference) -> None:
        """A removal needs no value. What it was built on goes after it, if that is to go too."""
        target = paths.target_of(reference, self._sections) or Target(())
        self._reader.count(reference.place, len(target.nodes))
        for source in target.nodes:
            if source.item.is_absent and source is not node:
                source.outlives.append(node)

    def _settle_identity(self, node: Node, option: str) -> None:
        """Admission, pruning and offboarding must know which thing an item is without asking a server."""
        value = Filler(partial(self._from_the_inventory, option)).fill(node.options[option])
        node.options[option] = value
        node.references = list(references_in(node.options))
        node.item = replace(node.item, name=str(node.options["name"]), options={**node.item.options, option: value})

    def _from_the_inventory(self, option: str, reference: Reference) -> Any:
        target = self._target(reference)
        source = target.nodes[0]
        if source.role is Role.ITEM and target.rest in _FROM_THE_INVENTORY:
            value = source.options[target.rest[0]]
            if not holds_reference(value):
                return value
        raise BadReference(
            reference.place,
            f"{reference} cannot stand in {option}, which must be known before the first write. "
            "Type the value in, or refer to a name or namespace that is typed in.",
        )


def _own_sample(node: Node, variant: int, name_prefix: str) -> Any:
    return node.options["value"] if node.role is Role.OUTPUT else samples.of(node, variant, name_prefix)


def _shape(made_up: Mapping[Node, Any]) -> dict[str, Any]:
    """The samples, in the form of ``tenant_result``."""
    shape: dict[str, Any] = {}
    for node, sample in made_up.items():
        if len(node.path) == 1:
            shape[node.section.key] = sample
        else:
            shape.setdefault(node.section.key, {})[node.key] = sample
    return shape


def sampled(wiring: Wiring, variant: int, name_prefix: str) -> dict[Node, Any]:
    """A sample of each output, and of each item that is referred to. Raises for a path that no sample has."""
    referred_to = {source for target in wiring.targets.values() for source in target.nodes}
    made_up = {node: samples.of(node, variant, name_prefix) for node in referred_to if node.role is Role.ITEM}
    filler = sample_filler(wiring, made_up, name_prefix)
    for node in wiring.having(Role.OUTPUT):
        made_up[node] = filler.fill(node.options["value"])
        with _placed(node.field):
            check_value(made_up[node], "Its value")
    return made_up


def sample_filler(wiring: Wiring, made_up: Mapping[Node, Any], name_prefix: str) -> Filler:
    def value_of(reference: Reference) -> Any:
        target = wiring.targets[reference]
        if target.is_section:
            return {node.key: made_up[node] for node in target.nodes}
        try:
            return paths.within(made_up[target.nodes[0]], target.rest, any_index=True)
        except LookupError:
            named = (node for node in wiring.nodes if node.role in (Role.ITEM, Role.OUTPUT))
            own = {node: _own_sample(node, samples.VARIANTS[0], name_prefix) for node in named}
            raise paths.unknown(reference, _shape({**own, **made_up})) from None

    return Filler(value_of)
