"""Choose the controllers for the ``kinds`` option, and name the rights that they need."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.engine.controller import Controller
from .._core.errors import InvalidInput
from .._core.kube import leaders
from .._core.kube.kinds import Obj, rule
from .._core.task.options import suggest
from .._netbox.operator import controllers as netbox
from .._registry import IN_RECONCILE_ORDER

CONTROLLERS = tuple(controller for stage in IN_RECONCILE_ORDER for controller in stage.controllers)
DEFAULT = "default"


def chosen(kinds: Sequence[str] | None) -> list[Controller]:
    """The controllers for the ``kinds`` option, in the order in which they work."""
    named = [controller for word in kinds or [DEFAULT] for controller in _named(word.strip())]
    named += netbox.partners(named)
    return [controller for controller in CONTROLLERS if controller in named]


def _named(word: str) -> list[Controller]:
    """Case matters only where it must: NetBox's IpAddressClaim is not Cluster API's IPAddressClaim."""
    if word.lower() == DEFAULT:
        return [controller for controller in CONTROLLERS if not controller.opt_in]
    exact = [controller for controller in CONTROLLERS if controller.versions[0].name == word]
    found = exact or [controller for controller in CONTROLLERS if word.lower() in _spellings(controller)]
    if len(found) > 1:
        kinds = [controller.versions[0] for controller in found]
        names = " or ".join(f"{kind.plural}.{kind.group}" for kind in kinds)
        raise InvalidInput(f"kinds: {word[:80]!r} can mean two kinds. Write {names}.")
    if not found:
        known = [DEFAULT, *(controller.versions[0].name for controller in CONTROLLERS)]
        raise InvalidInput(f"kinds: Berth does not serve {word[:80]!r}. {suggest(word, known)}")
    return found


def _spellings(controller: Controller) -> set[str]:
    kind = controller.versions[0]
    return {name + suffix for name in (kind.name.lower(), kind.plural) for suffix in ("", f".{kind.group}")}


def rules(kinds: Sequence[str] | None = None) -> list[Obj]:
    """The least cluster-wide rights for serving these kinds; without any, for all, the opt-in ones included."""
    needed = [leaders.RULE]
    for controller in chosen(kinds) if kinds else CONTROLLERS:
        needed += [rule(kind, "get", "list", "watch") for kind in controller.versions]
        needed += [rule(kind, "list", "watch") for kind in controller.wakes_on]
        needed += controller.rules
    return [entry for index, entry in enumerate(needed) if entry not in needed[:index]]
