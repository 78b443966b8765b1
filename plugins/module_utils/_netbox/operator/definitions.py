"""Compact definitions of netbox-operator's kinds."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.kube.definitions import definition
from ..._core.kube.kinds import Obj
from .kinds import FAMILIES, Family

_SHORT_NAMES = {"IpAddress": "ipa", "Prefix": "px", "IpRange": "ipr"}


def _condition(name: str) -> dict[str, str]:
    return {name: f'.status.conditions[?(@.type=="{name}")].status'}


def _definitions(family: Family) -> Iterator[Obj]:
    name = family.child.name
    claimed = {name: f".status.{name[0].lower()}{name[1:]}"} | _condition(family.assigned) | _condition("Ready")
    held = {f"{field[0].upper()}{field[1:]}": f".spec.{field}" for field in family.value_fields}
    held |= _condition("Ready") | {"ID": ".status.id", "URL": ".status.url"}
    for kind, columns, suffix in ((family.claim, claimed, "c"), (family.child, held, "")):
        made = definition(kind, columns=columns)
        made["spec"]["names"]["shortNames"] = [_SHORT_NAMES[name] + suffix]
        yield made


DEFINITIONS: tuple[Obj, ...] = tuple(made for family in FAMILIES for made in _definitions(family))
