"""Run the NetBox modules as a user with the least permissions, and judge the results as NetBox's admin."""

import secrets
from dataclasses import replace
from functools import cache

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.netbox.connection import (
    NETBOX_ONLY_OPTIONS,
    NETBOX_OPTIONS,
)
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import COMMON_OPTIONS, Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.module import Module
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._netbox.api import ADDRESSES, PREFIXES, RANGES
from ansible_collections.berth.infra.plugins.module_utils._netbox.field import ensure_hash_field
from ansible_collections.berth.infra.plugins.modules import (
    netbox_claim_info,
    netbox_ip_claim,
    netbox_ip_range_claim,
    netbox_prefix_claim,
)
from tests.lab.common import locked

HASH = "netboxOperatorRestorationHash"
MODULES = {
    "address": netbox_ip_claim.MODULE,
    "prefix": netbox_prefix_claim.MODULE,
    "range": netbox_ip_range_claim.MODULE,
    "info": netbox_claim_info.MODULE,
}
KINDS = ("address", "prefix", "range")
KINDS_BY_RELEASE = (
    "address",
    "prefix",
    pytest.param("range", marks=pytest.mark.netbox_from((4, 6), "ranges need If-Match")),
)
PATHS = {"address": "ipam/ip-addresses/", "prefix": "ipam/prefixes/", "range": "ipam/ip-ranges/"}
TENANTS = "tenancy/tenants/"
VALUE = {"address": "address", "prefix": "prefix", "range": "start_address"}
AMOUNT = {"address": {}, "prefix": {"prefix_length": 29}, "range": {"size": 4}}
# As docs/reference/permissions.md gives them.
WRITTEN = ["ipam.ipaddress", "ipam.prefix", "ipam.iprange"]
NAMED = [
    "tenancy.tenant",
    "dcim.site",
    "extras.tag",
    "extras.customfield",
    "dcim.interface",
    "virtualization.vminterface",
]
PERMISSIONS = [
    {"object_types": WRITTEN, "actions": ["view", "add", "change", "delete"]},
    {"object_types": NAMED, "actions": ["view"]},
]
OPERATOR_SIGNATURE = " // managed by netbox-operator, please don't edit it in Netbox unless you know what you're doing"


def context_for(url, token, check=False, **params):
    raw = {"netbox_url": url, "netbox_token": token, **params}
    return Context(validate(COMMON_OPTIONS | NETBOX_OPTIONS, raw), Mode(check=check))


@cache
def least_token(netbox):
    """Also makes sure of the hash field. One account serves a lab, as making one is slow."""
    outcome = ensure_hash_field(context_for(netbox.url, netbox.token))
    assert outcome.status == "ready", outcome
    return _kept_token(netbox, "claims", PERMISSIONS)


def tenant_token(netbox):
    """Like `least_token`, and it may add tenants."""
    return _kept_token(netbox, "tenants", [*PERMISSIONS, {"object_types": ["tenancy.tenant"], "actions": ["add"]}])


def _kept_token(netbox, name, permissions):
    kept = netbox.folder / f"{name}.token"
    with locked(kept.with_suffix(".lock")):
        if not kept.exists():
            kept.write_text(netbox.account(f"{name}-{secrets.token_hex(4)}", permissions))
    return kept.read_text()


def planned_module(kind, planned):
    """The kind's module, with each claim bound to its values in `planned` as the role binds it to a saved plan's."""
    usual = {"address": ADDRESSES, "prefix": PREFIXES, "range": RANGES}[kind]
    bound = replace(usual, parse=lambda params: usual.as_planned(usual.parse(params), planned[params["name"]]))
    return Module.of(bound, NETBOX_ONLY_OPTIONS)


class Claims:
    """One test's claims, in a namespace of their own."""

    def __init__(self, netbox, network, namespace):
        self.netbox, self.network, self.namespace = netbox, network, namespace
        self.connection = {"netbox_url": netbox.url, "netbox_token": least_token(netbox), "request_timeout": 120}

    def parent(self, length=24, **fields):
        return self.netbox.post(PATHS["prefix"], {"prefix": self.network(length), **fields})["prefix"]

    def named(self, path, label="", **fields):
        """A tenant, site, tag or VRF with a name of its own."""
        name = f"{self.namespace}{label}"
        return self.netbox.post(path, {"name": name, "slug": name.lower(), **fields})

    def custom_field(self, type_name):
        """Make sure of the field test_<type>. All tests share these, as every field slows every request."""
        name = f"test_{type_name}"
        with locked(self.netbox.folder / "claims.lock"):
            if not self.netbox.items("extras/custom-fields/", name=name):
                limit = {"validation_maximum": 65535} if type_name == "integer" else {}
                field = {
                    "name": name,
                    "type": type_name,
                    "object_types": WRITTEN[:2] if type_name == "text" else WRITTEN[:1],
                }
                self.netbox.post("extras/custom-fields/", field | limit)

    def args(self, kind, **args):
        defaults = {} if kind == "info" else {"name": "a"} | AMOUNT[kind]
        return self.connection | {"namespace": self.namespace} | defaults | args

    def run(self, kind, check=False, diff=False, planned=None, **args):
        module = planned_module(kind, planned) if planned else MODULES[kind]
        return module.execute(self.args(kind, **args), Mode(check=check, diff=diff))

    def plan(self, kind, **args):
        """What check mode tells each claim, by its name. `run` takes that as `planned`."""
        return {entry["name"]: entry for entry in self.ok(kind, check=True, **args)["claims"]}

    def ok(self, kind, **args):
        result = self.run(kind, **args)
        assert not result.get("failed"), result
        return result

    def refused(self, kind, reason, **args):
        """The message of a claim that fails for this reason."""
        result = self.run(kind, **args)
        assert result.get("failed") and result["reason"] == reason, result
        return result["msg"]

    def records(self, kind, parent):
        query = {"within": parent} if kind == "prefix" else {"parent": parent}
        return self.netbox.items(PATHS[kind], ordering="id", **query)

    def tenants(self):
        """The slugs of the NetBox tenants whose names start with this test's namespace, by name."""
        found = self.netbox.items(TENANTS, name__isw=self.namespace, ordering="name")
        return {tenant["name"]: tenant["slug"] for tenant in found}

    def get(self, kind, result):
        return self.netbox.get(f"{PATHS[kind]}{result['id']}/")

    def edit(self, kind, result, **fields):
        return self.netbox.patch(f"{PATHS[kind]}{result['id']}/", fields)

    def context(self, **params):
        return context_for(self.netbox.url, self.connection["netbox_token"], request_timeout=120, **params)


@pytest.fixture(name="claims")
def claims_fixture(netbox, network, unique):
    return Claims(netbox, network, unique)
