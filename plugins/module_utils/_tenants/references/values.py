"""What one run has learned of a tenant's nodes, and so what each reference stands for just now. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..._core.engine.outcome import Outcome, Status
from ..._core.errors import Waiting
from ..._core.task.options import Params, as_bool
from ..reasons import TenantReason
from . import paths
from .nodes import Node, Wiring
from .syntax import Filler, Reference, holds_reference

UNKNOWN = "(known after apply)"
"""Stands in check mode for a value that only the real run learns, such as a new record's id."""
UNKNOWN_IN_LABEL = "known-after-apply"
_TEXTS = ("comments", "description")
_MAPPINGS_OF_TEXTS = ("annotations", "custom_fields", "labels")
_OF_A_CLAIM = ("address", "prefix", "start_address")
_MAY_BE_NULL = ("vrf", "gateway", "namespace", "secret", "held_until", "ca_rotation")


class Values:
    def __init__(self, wiring: Wiring, *, check: bool) -> None:
        self._wiring, self._check = wiring, check
        self._outcomes: dict[Node, Outcome] = {}
        self._known: dict[Node, Any] = {}
        self._causes: dict[Node, str] = {}
        """Why a node has no values, in words that name the item at the root of it."""
        self._filler = Filler(self._value_of)

    def learn(self, node: Node, outcome: Outcome) -> None:
        """Take note of what became of an item. Only one that is ready, or as good as ready, has values."""
        self._outcomes[node] = outcome
        if outcome.status == Status.READY or _has_new_value(node, outcome) or self._would_be_awaited(node, outcome):
            is_predicted = self._check and bool(outcome.changes)
            values = _with_unknowns(outcome.values) if is_predicted else outcome.values
            self._known[node] = {**values, "name": node.item.name}
        elif outcome.reason == TenantReason.KNOWN_AFTER_APPLY:
            self._known[node] = UNKNOWN
        else:
            self._causes.setdefault(node, f"{node} {_state(outcome)}")

    def learn_without_values(self, node: Node, outcome: Outcome) -> None:
        """Take note of a preview, whose values are not true yet."""
        self._outcomes[node] = outcome

    def learn_output(self, node: Node, value: Any) -> None:
        self._known[node] = value

    def miss(self, node: Node, cause: str) -> None:
        """Take note that a node has no values in this run."""
        self._causes[node] = cause

    def outcome_of(self, node: Node) -> Outcome | None:
        return self._outcomes.get(node)

    def known(self, nodes: Iterable[Node]) -> dict[str, Any]:
        """The values of those nodes that have any, by their keys."""
        return {node.key: self._known[node] for node in nodes if node in self._known}

    def cause(self, node: Node) -> str:
        return self._causes.get(node, f"{node} was not served")

    def fill(self, tree: Any) -> Any:
        """The tree with its values put in. Raises ``NotReady`` if one is missing."""
        return self._filler.fill(tree)

    def options(self, node: Node) -> dict[str, Any]:
        """The item's options, ready for its capability."""
        options: dict[str, Any] = self.fill(node.options)
        if not self._check:
            return options
        unknown = [name for name in options if holds_reference(node.options[name]) and UNKNOWN in str(options[name])]
        if decisive := [name for name in unknown if not _can_show(name, options[name])]:
            msg = f"It cannot be previewed, as its {' and '.join(decisive)} will be known only after apply."
            raise Waiting(TenantReason.KNOWN_AFTER_APPLY, msg)
        if "labels" in unknown:
            options["labels"] = {key: _in_label(value) for key, value in options["labels"].items()}
        return options

    def _would_be_awaited(self, node: Node, outcome: Outcome) -> bool:
        """Check mode does not wait. The real run would, and go on once the item that it has changed is ready."""
        is_starting = outcome.status == Status.WAITING and bool(outcome.changes)
        return self._check and is_starting and _waits(node.options)

    def _value_of(self, reference: Reference) -> Any:
        target = self._wiring.targets[reference]
        for node in target.nodes:
            if node not in self._known:
                raise NotReady(reference, self.cause(node))
        if target.is_section:
            return self.known(target.nodes)
        [node] = target.nodes
        try:
            return paths.within(self._known[node], target.rest)
        except LookupError:
            if self._is_still_unknown(node, target.rest[0]):
                return UNKNOWN
            raise NotReady(reference, f"{node} reports no {'.'.join(target.rest)} yet") from None

    def _is_still_unknown(self, node: Node, key: str) -> bool:
        values, outcome = self._known[node], self._outcomes.get(node)
        if values == UNKNOWN or (isinstance(values, Mapping) and values.get(key) == UNKNOWN):
            return True
        return outcome is not None and self._would_be_awaited(node, outcome)


class NotReady(Waiting):
    """``cause`` names the item at the root of it, however many others wait in between."""

    def __init__(self, waited_for: object, cause: str) -> None:
        super().__init__(TenantReason.INPUT_NOT_READY, f"It waits for {waited_for} and keeps what it has, as {cause}.")
        self.cause = cause


def _has_new_value(node: Node, outcome: Outcome) -> bool:
    """A NetBox claim may wait only to release the value that it replaces. Its users must move on before it can."""
    has_value = any(outcome.values.get(key) for key in _OF_A_CLAIM)
    return outcome.status == Status.WAITING and not node.section.in_cluster and has_value


def _can_show(option: str, value: Any) -> bool:
    """Whether the option is free text, in which ``UNKNOWN`` changes nothing else about the item."""
    return option in _TEXTS or (option in _MAPPINGS_OF_TEXTS and isinstance(value, Mapping))


def _waits(options: Params) -> bool:
    wait = options.get("wait")
    return wait is not None and not holds_reference(wait) and as_bool(wait, "wait")


def _with_unknowns(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: UNKNOWN if value is None and key not in _MAY_BE_NULL else value for key, value in values.items()}


def _in_label(value: Any) -> Any:
    return value.replace(UNKNOWN, UNKNOWN_IN_LABEL) if isinstance(value, str) else value


def _state(outcome: Outcome) -> str:
    if outcome.status == Status.ABSENT:
        return "is absent"
    return f"{'has failed' if outcome.status == Status.FAILED else 'is waiting'} ({outcome.reason})"
