"""Read what Berth has stored on a site, and put it back on another as a restore from a backup would."""

import base64
import hashlib
import json
from pathlib import Path

import yaml

from tests.lab.cluster import ALL_GROUPS
from tests.support import eventually

DATA = Path(__file__).with_name("data")
DEFINITION = "CustomResourceDefinition"
_FIRST = (DEFINITION, "Namespace", "ServiceAccount")
_SERVERS_OWN = ("resourceVersion", "creationTimestamp", "generation", "managedFields")
_TOKEN_SECRET = "kubernetes.io/service-account-token"
_RECORD_FIELDS = (
    *("address", "prefix", "start_address", "end_address", "dns_name", "mark_populated"),
    *("description", "comments", "custom_fields"),
)


def _collections(cluster):
    for group in (
        group for root in ("/api", "/apis") for group in cluster.send("GET", root, headers=ALL_GROUPS)["items"]
    ):
        name = group["metadata"].get("name")
        newest = {
            kind["resource"]: version["version"]
            for version in reversed(group["versions"])
            for kind in version.get("resources", [])
            if "create" in kind["verbs"] and "list" in kind["verbs"]
        }
        yield from (f"{f'/apis/{name}' if name else '/api'}/{version}/{kind}" for kind, version in newest.items())


def objects(cluster):
    """Every object that has one of Berth's labels, by kind, namespace and name."""
    found = {}
    for listing in map(cluster.get, _collections(cluster)):
        for item in listing["items"]:
            if any(label.startswith("berth.infra/") for label in item["metadata"].get("labels", ())):
                obj = {"apiVersion": listing["apiVersion"], "kind": listing["kind"].removesuffix("List")} | item
                found[obj["kind"], obj["metadata"].get("namespace", ""), obj["metadata"]["name"]] = _portable(obj)
    return found


def _portable(obj):
    """Without what the server adds, and with a Secret's data as text."""
    for key in _SERVERS_OWN:
        obj["metadata"].pop(key, None)
    if not obj["apiVersion"].startswith("ipam."):
        obj.pop("status", None)
    if obj["kind"] == "Secret" and (data := obj.pop("data", None)) and obj["type"] != _TOKEN_SECRET:
        obj["stringData"] = {key: base64.b64decode(value).decode() for key, value in data.items()}
    return obj


def records(site):
    """The site's NetBox records, by id, in the form that creates them."""
    return {
        f"{path}{record['id']}": {key: record[key] for key in _RECORD_FIELDS if key in record}
        | {"status": record["status"]["value"]}
        for path, record in site.records()
    }


def particulars(site):
    """The values that belong to one start of the target cluster, by the placeholder that stands for them."""
    values = {f"<server of {tenant}>": server for tenant, server in site.servers.items()}
    values["<CA>"] = base64.b64encode(site.target.ca_pem.encode()).decode()
    values["<CA digest>"] = hashlib.sha256(site.target.ca_pem.encode()).hexdigest()[:16]
    for secret in site.target.items("/api/v1/secrets", fieldSelector=f"type={_TOKEN_SECRET}"):
        path = "/api/v1/namespaces/{namespace}/secrets/{name}".format(**secret["metadata"])
        token = eventually(lambda path=path: site.target.get(path).get("data", {}).get("token"))
        values[f"<token in {secret['metadata']['namespace']}>"] = base64.b64decode(token).decode()
    return values


def replaced(value, replacements):
    text = json.dumps(value)
    for old, new in replacements.items():
        text = text.replace(old, new)
    return json.loads(text)


def restore(site, release):
    """Give an empty site what this release stored, and return the results that it reported for it."""
    data = {path.stem: yaml.load(path.read_text(), yaml.CSafeLoader) for path in (DATA / release).glob("*.yml")}
    replacements = {}
    _create_all(site.target, data["target"], replacements)
    replacements |= particulars(site)
    _create_all(site.management, data["definitions"] + data["management"], replacements)
    for path, stored in data["netbox"].items():
        site.lab.netbox.post(path, stored)
    return replaced(data["results"], replacements)


def _create_all(cluster, stored, replacements):
    """Owners before what they own. Each new uid is added to `replacements`."""

    def rank(obj):
        return obj["kind"] not in _FIRST, obj["kind"] != "Namespace", len(obj["metadata"].get("ownerReferences", ()))

    for obj in sorted(stored, key=rank):
        old_uid = obj["metadata"].pop("uid")
        replacements[old_uid] = _create(cluster, replaced(obj, replacements))["metadata"]["uid"]


def _create(cluster, obj):
    eventually(lambda: cluster._kind(obj["apiVersion"], obj["kind"]))
    path = cluster.path(obj)
    made = cluster.post(path.rpartition("/")[0], obj)
    if "status" in obj:
        cluster.patch(f"{path}/status", {"status": obj["status"]})
    return made
