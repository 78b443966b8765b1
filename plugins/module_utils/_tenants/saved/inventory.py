"""What a tenant's variables asked for when its plan was made, and how they differ now.

Writes alone cannot show an edit that was taken back: nothing is left to write, just as when the plan has been applied.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..._core.engine.stage import Section
from ..sections import STAGES
from ..tenant import Item, Tenant
from . import fields

Settings = Mapping[str, Any]
OptionDigests = Mapping[str, Mapping[str, str]]
"""By an item's place in the inventory, and by option."""

_TAGS = "tags"
_STATE = "tenant_state"
# They say how to get there, and not where to. A kubeconfig holds credentials, which may be renewed.
_OF_NO_CONSEQUENCE = ("part_of", "wait", "wait_timeout", "lock", "cluster_kubeconfig")


def settings(tenant: Tenant, stages: Collection[str]) -> Settings:
    """The settings that decide what a run does, under their users' names. Those that are not set are left out."""
    hold = tenant.release_after
    named = {
        _STATE: "absent" if tenant.absent else "present",
        "tenant_namespace": not tenant.absent and tenant.namespace,
        "tenant_previous_name": tenant.previous_name,
        "tenant_named_after": tenant.given_named_after,
        "tenant_protected": tenant.protected,
        "tenant_move": tenant.move,
        "tenant_adopt": tenant.adopt and not tenant.absent,
        "tenant_prune": tenant.prune,
        "tenant_maintain_only": tenant.maintain_only,
        "tenant_release_after": hold and f"{hold.total_seconds():.0f}s",
        "offboard_force": tenant.force,
        _TAGS: set(stages) != set(STAGES) and (",".join(stages) or "none"),
    }
    return {name: value for name, value in named.items() if value}


def option_digests(tenant: Tenant) -> OptionDigests:
    """An absent tenant has none: its marks say what it has."""
    if tenant.absent:
        return {}
    digests: dict[str, Mapping[str, str]] = {}
    for section in sorted(tenant.sections, key=lambda section: section.key):
        items = tenant.items.get(section, ())
        digests |= {item.field: _of_item(section, item) for item in items} or {section.variable: {}}
    return digests


def _of_item(section: Section, item: Item) -> dict[str, str]:
    secret = [name for name, option in section.capability.options.items() if option.get("no_log")]
    options = {name: value for name, value in item.options.items() if name not in (*_OF_NO_CONSEQUENCE, *secret)}
    return {path: fields.digest(fields.as_text(value)) for path, value in fields.flattened(options)}


def setting_differences(planned: Settings, now: Settings) -> Iterator[tuple[str, str]]:
    """Each variable that differs, and how."""
    if planned.get(_STATE) != now[_STATE]:
        does = "offboards" if planned.get(_STATE) == "absent" else "onboards"
        yield _STATE, f"The plan {does} this tenant, and this run would do the opposite."
        return
    for name in dict.fromkeys((*planned, *now)):
        then, today = planned.get(name), now.get(name)
        if then == today:
            continue
        if name == _TAGS:
            yield "", f"The plan's tags select the stages {then or 'all'}, and this run's select {today or 'all'}."
        else:
            yield name, f"It was {_shown(then)} for the plan, and is {_shown(today)} now."


def _shown(value: Any) -> str:
    return "not set" if value is None else fields.as_text(value)


def option_differences(planned: OptionDigests, now: OptionDigests) -> Iterator[tuple[str, str]]:
    """Each item that differs, and how."""
    for place in dict.fromkeys((*planned, *now)):
        if place not in now:
            yield place, "The inventory had this for the plan, and no longer has it."
        elif place not in planned:
            yield place, "The inventory has got this since the plan."
        elif planned[place] != now[place]:
            then, today = planned[place], now[place]
            options = sorted(name for name in {*then, *today} if then.get(name) != today.get(name))
            yield place, f"The inventory has changed since the plan, in {', '.join(options)}."
