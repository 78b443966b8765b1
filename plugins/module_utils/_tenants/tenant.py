"""Read one host's ``tenant_*`` variables."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import Any

from .._core.engine.capability import MAX_ITEMS
from .._core.engine.stage import Section
from .._core.errors import InvalidInput
from .._core.kube import names
from .._core.kube.kinds import dig
from .._core.task.options import Options, Params, as_dict, is_unset, suggest, validate
from .._netbox.options import hold_time
from .sections import CONNECTION_OPTIONS, SECTIONS, STAGE_OF

SETTINGS: Options = {
    "tenant_namespace": {"type": "str"},
    "tenant_state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "tenant_protected": {"type": "bool", "default": False},
    "tenant_move": {"type": "bool", "default": False},
    "tenant_release_after": {"type": "str"},
    "tenant_fail_on_waiting": {"type": "bool", "default": False},
    "tenant_connection": {"type": "dict", "options": CONNECTION_OPTIONS, "default": {}},
}
VARIABLES = (*SETTINGS, *(section.variable for section in SECTIONS), "tenant_result")
# The offboard playbook sets the second on a tenant that it had to add to the inventory.
_OF_OFFBOARDING: Options = {name: {"type": "bool", "default": False} for name in ("offboard_force", "_berth_unlisted")}
# The longest that one tenant's options may make the others wait, in seconds.
_LONGEST_WAIT = 3600
_LONGEST_REQUEST = 600


@dataclass(frozen=True)
class Item:
    name: str
    options: Params
    field: str
    """Where it stands in the inventory, for messages."""

    @property
    def is_absent(self) -> bool:
        return str(self.options.get("state")).strip().lower() == "absent"


@dataclass(frozen=True)
class Tenant:
    name: str
    namespace: str
    absent: bool = False
    protected: bool = False
    fail_on_waiting: bool = False
    connection: Params = field(default_factory=dict, repr=False)
    items: Mapping[Section, tuple[Item, ...]] = field(default_factory=dict, repr=False)
    """The sections that are given. Of an absent tenant they are only hints: its marks say what it has."""
    listed: bool = True
    """Whether the inventory has it. If not, its variables are only those of the group."""
    move: bool = False
    force: bool = False
    release_after: timedelta | None = None

    @property
    def stages(self) -> list[str]:
        """The stages in which it has items."""
        return list(dict.fromkeys(STAGE_OF[section].name for section, items in self.items.items() if items))

    @property
    def uses_cluster(self) -> bool:
        return any(section.in_cluster for section in self.items)

    @property
    def uses_netbox(self) -> bool:
        return any(not section.in_cluster for section in self.items)


@cache
def _misspelling(name: str) -> str | None:
    """Why this cannot be a variable of the user's own. A wrong name would silently leave a section unmanaged."""
    if name in VARIABLES:
        return None
    if name.lower().startswith("tenant_") or difflib.get_close_matches(name, VARIABLES, n=1, cutoff=0.88):
        return f"{name} is not a tenant variable. {suggest(name, VARIABLES)} Give your own variables another prefix."
    return None


def _check_spelling(variables: Iterable[str]) -> None:
    if problems := [problem for name in variables if (problem := _misspelling(name))]:
        raise InvalidInput(" ".join(problems))


def _check_seconds(seconds: int | None, field: str, longest: int) -> None:
    if seconds and seconds > longest:
        raise InvalidInput(f"{field} is {seconds}. Other tenants wait for this one, so use at most {longest}.")


def check_waits(params: Params) -> None:
    """``params`` are an item's checked options."""
    _check_seconds(params["wait_timeout"], "wait_timeout", _LONGEST_WAIT)
    _check_seconds(dig(params, "lock", "timeout"), "lock.timeout", _LONGEST_WAIT)


def parse(host: str, variables: Mapping[str, Any]) -> Tenant:
    """The tenant that these variables describe. Only those that matter are read, as reading one templates it."""
    _check_spelling(variables)
    name = names.label_value(host, "The tenant's host name")
    options = SETTINGS | _OF_OFFBOARDING
    settings = validate(options, {key: variables[key] for key in options if key in variables})
    release_after = hold_time(settings["tenant_release_after"], "tenant_release_after")
    connection = settings["tenant_connection"]
    _check_seconds(connection["request_timeout"], "tenant_connection.request_timeout", _LONGEST_REQUEST)
    namespace = settings["tenant_namespace"] or name
    absent = settings["tenant_state"] == "absent"
    if not absent:
        namespace = names.dns_label(namespace, "tenant_namespace (by default the host's name)")
    items: dict[Section, tuple[Item, ...]] = {}
    for section in SECTIONS:
        if section.variable not in variables:
            continue
        defaults = {"namespace": namespace}
        if release_after and not section.in_cluster:
            defaults["release_after"] = settings["tenant_release_after"]
        try:
            if found := _items(section, variables[section.variable], name, defaults):
                items[section] = found
        except InvalidInput:
            if not absent:
                raise
            items[section] = ()  # A section that no longer makes sense must not keep a tenant from leaving.
    return Tenant(
        name=name,
        namespace=namespace,
        absent=absent,
        protected=settings["tenant_protected"],
        fail_on_waiting=settings["tenant_fail_on_waiting"],
        connection=connection,
        items=items,
        listed=not settings["_berth_unlisted"],
        move=settings["tenant_move"],
        force=settings["offboard_force"],
        release_after=release_after,
    )


def _items(section: Section, raw: Any, tenant: str, defaults: Params) -> tuple[Item, ...]:
    """The items of one section's variable, with the options that the role fills in."""
    set_by_role = ("part_of", "name") if section.by_name else ("part_of",)

    def item(name: str, options: Params, where: str) -> Item:
        given = {key: entry for key, entry in options.items() if not is_unset(entry)}
        for key in set_by_role:
            if key in given:
                raise InvalidInput(f"{where}: the role sets {key}. Leave it out.")
        options = {"name": name, **defaults, **given, "part_of": tenant}
        return Item(str(options["name"]), options, where)

    value = {} if is_unset(raw) else as_dict(raw, section.variable)
    if len(value) > MAX_ITEMS:
        raise InvalidInput(f"{section.variable} has {len(value):,} entries; the limit is {MAX_ITEMS:,}.")
    if not value:
        return ()
    if not section.by_name:
        return (item(tenant, value, section.variable),)
    fields = {name: f"{section.variable}.{name}" for name in value}
    return tuple(item(name, as_dict(value[name] or {}, where), where) for name, where in fields.items())
