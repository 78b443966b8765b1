"""Read one host's ``tenant_*`` variables."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from .._core.engine.capability import MAX_ITEMS
from .._core.engine.stage import Section
from .._core.errors import InvalidInput
from .._core.kube import names
from .._core.kube.kinds import dig
from .._core.task.options import Options, Params, as_dict, is_unset, validate
from .._netbox.options import hold_time
from .._outputs.stage import SECTION as OUTPUTS
from .inventory import netbox_defaults, spelling
from .inventory.name_prefix import NamePrefix
from .sections import CONNECTION_OPTIONS, SECTIONS, STAGE_OF

SETTINGS: Options = {
    "tenant_namespace": {"type": "str"},
    "tenant_state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "tenant_protected": {"type": "bool", "default": False},
    "tenant_adopt": {"type": "bool", "default": False},
    "tenant_move": {"type": "bool", "default": False},
    "tenant_release_after": {"type": "str"},
    "tenant_fail_on_waiting": {"type": "bool", "default": False},
    "tenant_prune": {"type": "bool", "default": False},
    "tenant_maintain_only": {"type": "bool", "default": False},
    "tenant_summary_only": {"type": "bool", "default": False},
    "tenant_name_prefix": {"type": "bool", "default": False},
    "tenant_previous_name": {"type": "str"},
    "tenant_named_after": {"type": "str"},
    "tenant_netbox_defaults": {"type": "dict"},
    "tenant_own_variables": {"type": "list", "elements": "str", "default": []},
    "tenant_connection": {"type": "dict", "options": CONNECTION_OPTIONS, "default": {}},
}
CONFLICT = "berth_conflict"
"""The inventory plugin sets it, to a message, on a host that stands for several clusters."""
_OF_THE_RUN = ("tenant_plan", "tenant_plan_out", "tenant_result")
VARIABLES = (*SETTINGS, *(section.variable for section in SECTIONS), *_OF_THE_RUN)
# The offboard playbook sets the second on a tenant that it had to add to the inventory.
_OF_OFFBOARDING: Options = {name: {"type": "bool", "default": False} for name in ("offboard_force", "_berth_unlisted")}
# The longest that one tenant's options may make the others wait, in seconds.
_LONGEST_WAIT = 3600
_LONGEST_REQUEST = 600


@dataclass(frozen=True)
class Item:
    name: str
    """What the servers know it by."""
    options: Params
    field: str
    """Where it stands in the inventory, for messages."""
    key: str
    """What the inventory and ``tenant_result`` know it by: its name without ``tenant_name_prefix``."""
    has_default_name: bool = False
    """Whether it is named after its tenant."""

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
    adopt: bool = False
    force: bool = False
    release_after: timedelta | None = None
    prune: bool = False
    maintain_only: bool = False
    sections: frozenset[Section] = frozenset()
    """The sections that it has, with those that are ``{}``. An unset variable, or empty text, is none."""
    name_prefix: NamePrefix = field(default_factory=NamePrefix)
    unknown_variables: tuple[str, ...] = ()
    """Its ``tenant_*`` variables that are not Berth's, and that ``tenant_own_variables`` does not list."""
    previous_name: str | None = None
    given_named_after: str | None = None
    takes_default_names: bool = False
    """Whether its namespace, or the name of any of its items, follows from ``named_after``."""

    @property
    def named_after(self) -> str:
        """What its objects' names are made from. A rename does not change that."""
        return self.given_named_after or self.previous_name or self.name

    @property
    def stored_named_after(self) -> str | None:
        """What the servers are to be told of it. None for a tenant that has neither variable."""
        return self.given_named_after or self.previous_name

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


def _check_seconds(seconds: int | None, field: str, longest: int) -> None:
    if seconds and seconds > longest:
        raise InvalidInput(f"{field} is {seconds}. Other tenants wait for this one, so use at most {longest}.")


def check_waits(params: Params) -> None:
    """``params`` are an item's checked options."""
    _check_seconds(params["wait_timeout"], "wait_timeout", _LONGEST_WAIT)
    _check_seconds(dig(params, "lock", "timeout"), "lock.timeout", _LONGEST_WAIT)


def _name_in(settings: Params, key: str) -> str | None:
    return names.label_value(settings[key], key) if settings[key] else None


def parse(host: str, variables: Mapping[str, Any]) -> Tenant:
    """The tenant that these variables describe. Only those that matter are read, as reading one templates it."""
    if CONFLICT in variables:
        raise InvalidInput(str(variables[CONFLICT]))
    options = SETTINGS | _OF_OFFBOARDING
    settings = validate(options, {key: variables[key] for key in options if key in variables})
    unknown_variables = spelling.unknown_variables(variables, VARIABLES, settings["tenant_own_variables"])
    name = names.label_value(host, "The tenant's host name")
    release_after = hold_time(settings["tenant_release_after"], "tenant_release_after")
    connection = settings["tenant_connection"]
    _check_seconds(connection["request_timeout"], "tenant_connection.request_timeout", _LONGEST_REQUEST)
    previous_name, given_named_after = (
        _name_in(settings, key) for key in ("tenant_previous_name", "tenant_named_after")
    )
    if previous_name == name:
        raise InvalidInput("tenant_previous_name is the host's own name. Give the host its new name, or remove it.")
    named_after = given_named_after or previous_name or name
    namespace = settings["tenant_namespace"] or named_after
    absent = settings["tenant_state"] == "absent"
    if not absent:
        namespace = names.dns_label(namespace, "tenant_namespace (by default the host's name)")
    for_netbox = {"release_after": settings["tenant_release_after"]} if release_after else {}
    if settings["tenant_netbox_defaults"]:
        for_netbox |= netbox_defaults.read(settings["tenant_netbox_defaults"])
    prefix = NamePrefix(f"{named_after}-" if settings["tenant_name_prefix"] else "")
    sections = _Filler(name, named_after, namespace, for_netbox, prefix).sections(variables, absent=absent)
    has_default_name = any(item.has_default_name for items in sections.values() for item in items or ())
    return Tenant(
        name=name,
        namespace=namespace,
        absent=absent,
        protected=settings["tenant_protected"],
        fail_on_waiting=settings["tenant_fail_on_waiting"],
        connection=connection,
        items={section: items or () for section, items in sections.items() if items != ()},
        listed=not settings["_berth_unlisted"],
        move=settings["tenant_move"],
        adopt=settings["tenant_adopt"],
        force=settings["offboard_force"],
        release_after=release_after,
        prune=settings["tenant_prune"],
        maintain_only=settings["tenant_maintain_only"],
        sections=frozenset(sections),
        name_prefix=prefix,
        unknown_variables=unknown_variables,
        previous_name=previous_name,
        given_named_after=given_named_after,
        takes_default_names=has_default_name or bool(prefix.text) or not settings["tenant_namespace"],
    )


@dataclass(frozen=True)
class _Filler:
    """Turns a tenant's sections into items, with the options that the role fills in."""

    tenant: str
    named_after: str
    namespace: str
    netbox_defaults: Params
    prefix: NamePrefix

    def sections(self, variables: Mapping[str, Any], *, absent: bool) -> dict[Section, tuple[Item, ...] | None]:
        """The items of each section that is given. None stands for an absent tenant's that cannot be read."""
        found: dict[Section, tuple[Item, ...] | None] = {}
        own_pools: Collection[str] = ()
        for section in SECTIONS:
            if section.variable not in variables:
                continue
            try:
                raw = variables[section.variable]
                if is_unset(raw):
                    continue
                value = as_dict(raw, section.variable)
                found[section] = self._items(section, value, own_pools)
                if section.key == "pools":
                    own_pools = value.keys()
            except InvalidInput:
                if not absent:
                    raise
                found[section] = None  # A section that no longer makes sense must not keep a tenant from leaving.
        return found

    def _items(self, section: Section, value: Params, own_pools: Collection[str]) -> tuple[Item, ...]:
        if len(value) > MAX_ITEMS:
            raise InvalidInput(f"{section.variable} has {len(value):,} entries; the limit is {MAX_ITEMS:,}.")
        if not value:
            return ()
        if not section.by_name:
            options = {"values": value} if section is OUTPUTS else value
            return (self._item(section, self.named_after, options, section.variable, own_pools),)
        items = []
        for key, entry in value.items():
            where = f"{section.variable}.{key}"
            items.append(self._item(section, key, as_dict(entry or {}, where), where, own_pools))
        return tuple(items)

    def _item(self, section: Section, key: str, raw: Params, where: str, own_pools: Collection[str]) -> Item:
        own = {option: entry for option, entry in raw.items() if not is_unset(entry)}
        for option in ("part_of", "name") if section.by_name else ("part_of",):
            if option in own:
                raise InvalidInput(f"{where}: the role sets {option}. Leave it out.")
        defaults = netbox_defaults.for_item(self.netbox_defaults, section, own)
        filled = {"name": key, "namespace": self.namespace, **defaults, **own, "part_of": self.tenant}
        options = self.prefix.added(section, filled, own_pools, where)
        return Item(
            str(options["name"]), options, where, key, has_default_name=not section.by_name and "name" not in own
        )
