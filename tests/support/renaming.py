"""A tenant with everything that has a name, its renamed inventory, and what must stay the same."""

import json
import re

from tests.support.fleet import COLLECTIONS, serve

TENANT = "berth.infra/tenant"


def add_whole(fleet, short="old", **overrides):
    """Onboard a tenant whose NetBox tenant is named after it, with protection, outputs and pool records."""
    name = fleet.add(short, tenant_protected=True, tenant_outputs={"api": "${netbox_addresses.api.ip}"})
    variables = fleet.hosts[name]
    variables["tenant_netbox_defaults"] = {"tenant": name, "create_tenant": True}
    variables["tenant_pools"] = {"nodes": {"addresses": ["${netbox_prefixes.pods.prefix}"], "record_in_netbox": True}}
    variables |= overrides
    assert not (result := fleet.serve(name))["failed"], result["msg"]
    return name


def renamed(fleet, old, new, **changes):
    """The host's variables under its new name, as templates with `inventory_hostname` give them to NetBox."""
    variables = fleet.hosts[old] | {"tenant_previous_name": old}
    if "tenant_netbox_defaults" in variables:
        variables["tenant_netbox_defaults"] = {"tenant": new, "create_tenant": True}
    return {key: value for key, value in (variables | changes).items() if value is not None}


def onboard(fleet, name, variables, *, via=None, **options):
    return serve({name: variables}, fleet.connection(**via or {}), **options)[name]


def objects(fleet, *tenants):
    """The whole of every object that has one of these tenants' marks, by path."""
    selector = f"{TENANT} in ({','.join(tenants)})"
    return {
        f"{collection}/{obj['metadata']['name']}": obj
        for collection in COLLECTIONS
        for obj in fleet.management.items(collection, labelSelector=selector)
    }


def rows(fleet, namespace):
    """The claims' and the pools' records, by URL."""
    of_pools = fleet.lab.netbox.items("ipam/ip-addresses/", description__isw=f"Berth pool {namespace}/")
    return {row["url"]: row for row in (*fleet.rows(namespace), *of_pools)}


def versions(fleet, namespace, *tenants):
    """What any write would change."""
    return fleet.objects(*tenants), {url: row["last_updated"] for url, row in rows(fleet, namespace).items()}


def substance(fleet, namespace, *tenants):
    """All but the marks: each object with its uid, keys and tokens, and each record's id and value."""
    found = {url: (row["display"], row["description"]) for url, row in rows(fleet, namespace).items()}
    for path, obj in objects(fleet, *tenants).items():
        if not path.endswith("-berth-name"):
            metadata = obj.pop("metadata")
            obj.pop("status", None)
            found[path] = json.dumps([metadata["uid"], metadata.get("generation"), obj], sort_keys=True)
    return found


def names_in_marks(fleet, namespace, *tenants):
    """The tenants that the objects' and the records' marks name."""
    comments = " ".join(row["comments"] for row in rows(fleet, namespace).values())
    of_objects = {obj["metadata"]["labels"][TENANT] for obj in objects(fleet, *tenants).values()}
    return of_objects | set(re.findall(r" (?:tenant|for|renaming-from)=(\S+)", comments))


def addresses(result):
    claims = ("netbox_addresses", "netbox_prefixes", "netbox_ranges", "pool_claims")
    keys = ("id", "address", "prefix", "start_address")
    return {
        (section, name): [item.get(key) for key in keys]
        for section in claims
        for name, item in result.get(section, {}).items()
    }
