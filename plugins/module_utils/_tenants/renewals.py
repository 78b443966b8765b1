"""Keep tenants' tokens and certificates alive, for items whose options cannot or may not be applied."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from .._core.engine.capability import Capability
from .._core.engine.outcome import Outcome
from .._core.engine.stage import Section
from .._core.errors import InvalidInput
from .._core.libraries import require
from .._core.task.context import Context
from .._core.task.options import Params
from .tenant_run import for_all

_IDENTITY = ("name", "namespace", "part_of")


def renew(context: Context, section: Section, items: Sequence[Params]) -> list[Outcome]:
    """An outcome for each item, given as raw options. It is ``absent`` if the item does not exist.

    Only the options that say which item is meant must be there and valid.
    """
    outcomes: dict[int, Outcome] = {}
    specs: dict[int, Any] = {}
    for index, options in enumerate(items):
        try:
            specs[index] = _read_leniently(context, section.capability, options)
        except Exception as error:
            outcomes[index] = Outcome.of(error)
    outcomes.update(zip(specs, renew_specs(context, section, list(specs.values())), strict=True))
    return [outcomes[index] for index in range(len(items))]


def renew_specs(context: Context, section: Section, specs: Sequence[Any]) -> Sequence[Outcome]:
    return for_all(partial(_maintain, context, section.capability), specs)


def _maintain(context: Context, capability: Capability[Any], specs: Sequence[Any]) -> Sequence[Outcome]:
    require(*capability.needs)
    if capability.maintain is None:
        raise TypeError(f"The {capability.plural} have nothing to renew.")
    return capability.maintain(context, specs)


def _read_leniently(context: Context, capability: Capability[Any], options: Params) -> Any:
    """The item's spec. Failing that, a removal's, which needs the fewest options, with each other one that is valid."""
    with suppress(InvalidInput):
        return capability.read(context, options)[1]
    usable = {name: options[name] for name in _IDENTITY if name in options} | {"state": "absent"}
    _, spec = capability.read(context, usable)
    for name, value in options.items():
        with suppress(InvalidInput):
            _, spec = capability.read(context, {name: value} | usable)
            usable.setdefault(name, value)
    return spec
