"""``tenant_netbox_defaults``: options for all NetBox sections, of which each kind takes those that it has."""

from __future__ import annotations

from ..._core.engine.stage import Section
from ..._core.errors import InvalidInput
from ..._core.task.options import Options, Params, given, validate
from ..._netbox.stage import NETBOX

VARIABLE = "tenant_netbox_defaults"
_OPTIONS: Options = {name: option for section in NETBOX.sections for name, option in section.capability.options.items()}
_OF_ONE_CLAIM = ("name", "part_of", "previous_name", "address", "prefix", "start_address")
_PARENTS = {"parent_prefix", "parent_range", "parent_prefix_selector"}
_FOR_POOL_RECORDS = {"tenant": "netbox_tenant", "create_tenant": "create_tenant", "vrf": "netbox_vrf"}


def read(raw: Params) -> Params:
    """The defaults that have a value. A wrong one is named here, and not once for each claim."""
    defaults = given(_OPTIONS, raw, f"{VARIABLE}.")
    for name in _OF_ONE_CLAIM:
        if name in defaults:
            raise InvalidInput(f"{VARIABLE}.{name} would be the same for all claims. Leave it out.")
    without_references = {name: value for name, value in defaults.items() if "${" not in str(value)}
    validate(_OPTIONS, without_references, f"{VARIABLE}.")
    return defaults


def for_item(defaults: Params, section: Section, own: Params) -> Params:
    """The defaults for an item with these options of its own. A parent of any form replaces the default one."""
    if own.get("record_in_netbox") and section.key == "pools":
        return {option: defaults[name] for name, option in _FOR_POOL_RECORDS.items() if name in defaults}
    if section.in_cluster:
        return {}
    replaced = _PARENTS if _PARENTS.intersection(own) else set()
    return {name: defaults[name] for name in defaults if name in section.capability.options and name not in replaced}
