"""Read one host's ``tenant_*`` variables."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from .._core import names
from .._core.errors import InvalidInput
from .._core.options import Options, Params, as_dict, is_unset, suggest, validate
from .sections import CONNECTION_OPTIONS, SECTIONS, Section

SETTINGS: Options = {
    "tenant_namespace": {"type": "str"},
    "tenant_state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "tenant_protected": {"type": "bool", "default": False},
    "tenant_fail_on_waiting": {"type": "bool", "default": False},
    "tenant_connection": {"type": "dict", "options": CONNECTION_OPTIONS, "default": {}},
}
VARIABLES = (*SETTINGS, *(section.variable for section in SECTIONS), "tenant_result")


@dataclass(frozen=True)
class Item:
    name: str
    options: Params
    field: str
    """Where it stands in the inventory, for messages."""


@dataclass(frozen=True)
class Tenant:
    name: str
    namespace: str
    absent: bool = False
    protected: bool = False
    fail_on_waiting: bool = False
    connection: Params = field(default_factory=dict, repr=False)
    items: Mapping[Section, tuple[Item, ...]] = field(default_factory=dict, repr=False)
    """The sections that are given. Those of an absent tenant are empty: its marks say what it has."""


@cache
def _misspelling(name: str) -> str | None:
    """A wrong name would leave its section unmanaged without a word, so the prefix is reserved."""
    if name in VARIABLES:
        return None
    if name.lower().startswith("tenant_") or difflib.get_close_matches(name, VARIABLES, n=1, cutoff=0.88):
        return f"{name} is not a tenant variable. {suggest(name, VARIABLES)} Give your own variables another prefix."
    return None


def _check_spelling(variables: Iterable[str]) -> None:
    if problems := [problem for name in variables if (problem := _misspelling(name))]:
        raise InvalidInput(" ".join(problems))


def parse(host: str, variables: Mapping[str, Any]) -> Tenant:
    """``variables`` may work out each value when it is asked for; only those that matter are."""
    _check_spelling(variables)
    name = names.label_value(host, "The tenant's host name")
    settings = validate(SETTINGS, {key: variables[key] for key in SETTINGS if key in variables})
    namespace = settings["tenant_namespace"] or name
    absent = settings["tenant_state"] == "absent"
    if not absent:
        namespace = names.dns_label(namespace, "tenant_namespace (by default the host's name)")
    items: dict[Section, tuple[Item, ...]] = {}
    for section in (section for section in SECTIONS if section.variable in variables):
        if absent:
            items[section] = ()
        elif not is_unset(value := variables[section.variable]):
            items[section] = _items(section, as_dict(value, section.variable), name, namespace)
    return Tenant(
        name=name,
        namespace=namespace,
        absent=absent,
        protected=settings["tenant_protected"],
        fail_on_waiting=settings["tenant_fail_on_waiting"],
        connection=settings["tenant_connection"],
        items=items,
    )


def _items(section: Section, value: Params, tenant: str, namespace: str) -> tuple[Item, ...]:
    def item(name: str, options: Params, where: str) -> Item:
        options = {key: entry for key, entry in options.items() if not is_unset(entry)}
        if "part_of" in options or (section.by_name and "name" in options):
            raise InvalidInput(f"{where}: the role sets {'part_of' if 'part_of' in options else 'name'}. Leave it out.")
        options = {"name": name, "namespace": namespace, **options, "part_of": tenant}
        return Item(str(options["name"]), options, where)

    if not section.by_name:
        return (item(tenant, value, section.variable),) if value else ()
    fields = {name: f"{section.variable}.{name}" for name in value}
    return tuple(item(name, as_dict(value[name] or {}, where), where) for name, where in fields.items())
