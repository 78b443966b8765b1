"""The lookup ``berth.infra.tenant``."""

from __future__ import annotations

DOCUMENTATION = r"""
name: tenant
short_description: Read what a tenant holds
version_added: 1.0.0
description:
  - Reads a tenant's values from NetBox and the management cluster, in the shape of C(tenant_result). It writes nothing,
    and the inventory need not list the tenant. The result holds no secret, and its text is never templated.
  - A server that cannot be read is an error. So is a tenant that holds nothing, unless O(allow_missing) is set.
  - Many names in one call cost the same reads as one.
  - It connects by C(tenant_connection), or else by the environment of C(ansible-playbook). Each key of that
    variable, such as C(kubeconfig) or C(installation), can also be given as an option.
author: The Berth maintainers
options:
  _terms:
    description: The tenants' names.
    type: list
    elements: str
    required: true
  sections:
    description:
      - Read only these keys of the result, such as V(netbox_addresses) or V(outputs). That takes fewer rights.
      - Without it all are read, and a server that has no connection is left out with a warning.
    type: list
    elements: str
  allow_missing:
    description: Give a tenant that holds nothing the status V(absent), in place of an error.
    type: bool
    default: false
  name_prefix:
    description:
      - Whether the tenant has C(tenant_name_prefix), so that its name is left off the result's keys.
      - The default is that variable, if the inventory lists the tenant.
    type: bool
"""

EXAMPLES = r"""
- name: Claim an address for acme, as the tenant role would
  berth.infra.netbox_ip_claim: {name: api, namespace: acme, part_of: acme, parent_prefix: 10.20.0.0/22}

- name: Show acme's API address
  ansible.builtin.debug:
    msg: "{{ lookup('berth.infra.tenant', 'acme').netbox_addresses.api.ip }}"

- name: Read all tenants' outputs at once
  ansible.builtin.set_fact:
    held: "{{ query('berth.infra.tenant', groups.tenants, sections='outputs', allow_missing=true) }}"
"""

RETURN = r"""
_raw:
  description: One result for each name, in order. It has a key for each section in which the tenant holds something.
  type: list
  elements: dict
  contains:
    name: {description: The tenant's name., type: str}
    namespace: {description: The namespace that has most of its items., type: str}
    status: {description: "V(ready), V(waiting), V(failed) or V(absent): the worst of its items.", type: str}
    reason: {description: Why it is not ready., type: str}
    msg: {description: The same in words., type: str}
    others:
      description: Items whose place in the result another has, such as a second Ingress. Each has its C(section).
      type: list
      elements: dict
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ..module_utils._core.errors import BerthError, InvalidInput
from ..module_utils._core.kube import names
from ..module_utils._core.kube.merge import compact
from ..module_utils._core.task.context import Context, Mode
from ..module_utils._core.task.options import Options, Params, as_bool, as_dict, as_text, given, is_unset, validate
from ..module_utils._core.task.redaction import Secrets
from ..module_utils._core.task.report import Result
from ..module_utils._lookup.api import Holdings
from ..module_utils._tenants.inventory.name_prefix import NamePrefix
from ..module_utils._tenants.inventory.selection import GROUP
from ..module_utils._tenants.sections import CONNECTION_OPTIONS, SECTIONS
from ..plugin_utils._local_action import plain, tracer
from ..plugin_utils._text import as_data

_OPTIONS: Options = {
    "sections": {"type": "list", "elements": "str", "choices": [section.key for section in SECTIONS]},
    "allow_missing": {"type": "bool", "default": False},
    "name_prefix": {"type": "bool"},
}


class LookupModule(LookupBase):
    def run(self, terms: Sequence[Any], variables: Mapping[str, Any] | None = None, **kwargs: Any) -> list[Any]:
        secrets = Secrets()
        try:
            options = given(_OPTIONS | CONNECTION_OPTIONS, plain(kwargs, "The lookup's options"))
            tenants = list(_names(plain(terms, "The tenants' names")))
            results: list[Any] = as_data(_read(tenants, options, _Inventory(variables or {}, self._templar), secrets))
        except BerthError as error:
            raise AnsibleLookupError(f"{error.reason}: {secrets.scrub(error.msg)}") from None
        return results


class _Inventory:
    """What the inventory says of a tenant, if anything."""

    def __init__(self, variables: Mapping[str, Any], templar: Any) -> None:
        self._variables, self._templar = variables, templar
        self._tenants = list(variables.get("groups", {}).get(GROUP, ()))
        self._host = variables.get("inventory_hostname")

    def own(self, tenant: str, name: str) -> Any:
        """A listed tenant's variable. For the host that asks, those of the play count too."""
        if tenant == self._host:
            return self._of_play(name)
        if tenant not in self._tenants:
            return None
        return plain(self._variables["hostvars"][tenant].get(name), name)

    def _of_play(self, name: str) -> Any:
        return plain(self._templar.template(self._variables.get(name)), name)

    def named_after(self, tenant: str) -> Any:
        """The earlier name of a renamed tenant, which its objects keep."""
        return self.own(tenant, "tenant_named_after") or self.own(tenant, "tenant_previous_name")

    def connection(self, tenant: str) -> Params:
        """The tenant's own, or that of the host that asks. For an unlisted one, at last the first tenant's."""
        name = "tenant_connection"
        found = self.own(tenant, name) or self._of_play(name)
        if not found and self._tenants and tenant not in self._tenants:
            found = self.own(self._tenants[0], name)
        return given(CONNECTION_OPTIONS, as_dict(found or {}, name), f"{name}.")


def _names(terms: Sequence[Any]) -> Iterator[str]:
    if not terms:
        raise InvalidInput("Name a tenant, as in lookup('berth.infra.tenant', 'acme').")
    for term in terms:
        for name in term if isinstance(term, list) else [term]:
            if is_unset(name):
                raise InvalidInput("A tenant's name is empty.")
            yield names.label_value(as_text(name, "A tenant's name"), "A tenant's name")


def _read(tenants: Sequence[str], options: Params, inventory: _Inventory, secrets: Secrets) -> list[Result]:
    """The tenants that share a connection share its reads."""
    params = validate(_OPTIONS, {name: value for name, value in options.items() if name in _OPTIONS})
    overrides = {name: value for name, value in options.items() if name not in _OPTIONS}
    groups: dict[str, tuple[dict[str, Any], list[str]]] = {}
    for tenant in dict.fromkeys(tenants):
        connection = validate(CONNECTION_OPTIONS, {**inventory.connection(tenant), **overrides})
        groups.setdefault(compact(connection), (connection, []))[1].append(tenant)

    results = {}
    for connection, members in groups.values():
        context = Context(connection, Mode(check=True, trace=tracer(no_log=False)), secrets)
        holdings = Holdings(context, members, params["sections"] or None)
        for warning in holdings.warnings:
            Display().warning(warning)
        for tenant in members:
            stem = inventory.named_after(tenant) or holdings.named_after(tenant)
            prefix = NamePrefix(f"{stem}-" if _has_prefix(tenant, params, inventory) else "")
            results[tenant] = holdings.result(tenant, prefix, allow_missing=params["allow_missing"])
    return [results[tenant] for tenant in tenants]


def _has_prefix(tenant: str, params: Params, inventory: _Inventory) -> bool:
    if params["name_prefix"] is not None:
        return bool(params["name_prefix"])
    return as_bool(inventory.own(tenant, "tenant_name_prefix") or False, "tenant_name_prefix")
