"""Today's playbooks on a site that commit cc856d7 onboarded. capture.py says how its data was made."""

import json
import re
from copy import deepcopy

import pytest

from tests.support.discovery import discover, hosts_in
from tests.support.fleet import serve
from tests.support.netbox import least_token
from tests.support.proxy import Proxy
from tests.support.short_plan import plan_of_run
from tests.upgrade import stored
from tests.upgrade.site import ACCOUNT, INSTALLATION, NETBOX_ONLY, PRESERVING, PROTECTED, TENANTS, empty_site

RELEASE = "cc856d7"
EVERYONE = list(TENANTS)
# All that an upgrade may write.
NEW_WORDS = re.compile(r" (home=\S+|protected=true|served-by=role)")
NEW_LABELS = ("clusterctl.cluster.x-k8s.io", "berth.infra/served-by")
NEW_ANNOTATION = "berth.infra/timings"
NEW_OBJECT = ("Secret", PROTECTED, f"{PROTECTED}-berth-protected")


@pytest.fixture
def old(lab):
    """The site, and the results that the release reported for it."""
    with empty_site(lab) as site:
        yield site, stored.restore(site, RELEASE)


@pytest.fixture(params=["as the admin", "under the old cluster role"])
def site(request, old, tmp_path):
    site, _ = old
    if request.param == "under the old cluster role":
        site.management.delete(f"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/berth-reconcile-{INSTALLATION}")
        path = "/api/v1/namespaces/{}/serviceaccounts/{}/token".format(*ACCOUNT.split("/"))
        token = site.management.post(path, {"spec": {}})["status"]["token"]
        site.kubeconfig = tmp_path / "kubeconfig"
        site.kubeconfig.write_text(json.dumps(site.management.config(token=token)))
    return site


def is_admin(site):
    return site.kubeconfig == site.management.kubeconfig


def without_new_marks(obj):
    """Berth lists what it has set in the annotation `fields`, so the new marks leave that too."""

    def without(labels):
        return {key: value for key, value in labels.items() if not key.startswith(NEW_LABELS)}

    obj = deepcopy(obj)
    metadata = obj["metadata"]
    metadata["labels"] = without(metadata["labels"])
    if fields := json.loads(metadata.get("annotations", {}).get("berth.infra/fields", "{}")):
        labels = without(fields.setdefault("metadata", {}).get("labels", {}))
        fields["metadata"] |= {"labels": labels}
        for annotations in (metadata["annotations"], fields["metadata"].get("annotations", {})):
            annotations.pop(NEW_ANNOTATION, None)
        metadata["annotations"]["berth.infra/fields"] = fields
    return obj


def tenants_objects(site):
    """What tenants have in the management cluster and is not being deleted, without the new marks."""
    return {
        key: without_new_marks(obj)
        for key, obj in stored.objects(site.management).items()
        if "berth.infra/tenant" in obj["metadata"]["labels"] and "deletionTimestamp" not in obj["metadata"]
    }


def without_new_words(records):
    return {key: record | {"comments": NEW_WORDS.sub("", record["comments"])} for key, record in records.items()}


def of_tenant(tenant, objects):
    return {key: obj for key, obj in objects.items() if obj["metadata"]["labels"]["berth.infra/tenant"] == tenant}


def records_of(tenant, records):
    return {key: record for key, record in records.items() if f"tenant={tenant}" in record["comments"].split()}


def leaves(value, path=""):
    """A result's values by their paths, without what may differ: wording, and the ids that NetBox gives."""
    if not isinstance(value, dict | list):
        return {path: value}
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    kept = (leaves(entry, f"{path}/{key}") for key, entry in entries if key not in ("msg", "changed", "id"))
    return {path: leaf for found in kept for path, leaf in found.items()}


def offboard_everyone(site, listed):
    """The protected tenant stays whole while the others go, and goes once the inventory lifts its protection."""
    objects, records = tenants_objects(site), without_new_words(stored.records(site))
    [preserved] = [key for key, record in records.items() if "preserve=true" in record["comments"]]

    results = site.run("offboard", listed, rc=2, offboard_tenants=EVERYONE)

    reasons = {name: result["reason"] for name, result in results.items()}
    assert reasons == dict.fromkeys(EVERYONE, "Absent") | {PROTECTED: "Protected"}
    assert of_tenant(PROTECTED, tenants_objects(site)) == of_tenant(PROTECTED, objects)
    assert records_of(PROTECTED, without_new_words(stored.records(site))) == records_of(PROTECTED, records)

    results = site.run(
        "offboard", {PROTECTED: TENANTS[PROTECTED] | {"tenant_protected": False}}, offboard_tenants=PROTECTED
    )

    assert results[PROTECTED]["status"] == "absent"
    # The old role cannot show a namespace to be empty, so it leaves those that Berth made.
    namespaces = set() if is_admin(site) else {key for key in objects if key[0] == "Namespace"}
    assert set(tenants_objects(site)) == namespaces
    assert stored.objects(site.target) == {}
    [(key, record)] = stored.records(site).items()
    assert (key, record["address"]) == (preserved, records[preserved]["address"])
    assert "state=released" in record["comments"].split()


def test_an_upgrade_writes_only_new_marks_and_only_once_and_its_tenants_can_be_offboarded(site, old):
    _, reported = old
    objects, records = tenants_objects(site), stored.records(site)
    if is_admin(site):
        site.run("setup", setup_service_account=ACCOUNT, setup_parts="definitions,rbac")

    first = site.run("onboard")

    assert leaves(reported).items() - leaves(first).items() == set()
    upgraded = tenants_objects(site)
    assert "stringData" not in upgraded.pop(NEW_OBJECT)
    assert upgraded == objects  # Pod templates, keys, certificates, tokens and uids included.
    assert site.target.requests() and site.target.writes() == []
    marked = stored.records(site)
    assert without_new_words(marked) == records
    assert all(" home=" in record["comments"] and " served-by=role" in record["comments"] for record in marked.values())
    assert [name for name, result in first.items() if "unlisted" in result] == []

    mark = site.management.mark()
    with Proxy(site.lab.netbox) as netbox:
        second = site.run("onboard", env={"NETBOX_URL": netbox.url})

    assert netbox.requests and site.management.requests(since=mark)
    assert netbox.writes == site.management.writes(since=mark) == site.target.writes() == []
    assert [name for name, result in second.items() if result["changed"]] == []

    offboard_everyone(site, listed={})  # The new marks say all that the inventory did.


def test_what_the_release_made_is_offboarded_with_no_onboarding_in_between(site, old):
    _, reported = old
    # Without the new marks, only the inventory knows who is protected, and who has no cluster.
    offboard_everyone(site, listed={name: TENANTS[name] for name in (PROTECTED, NETBOX_ONLY)})

    claims = {"tenant_netbox_addresses": TENANTS[PRESERVING]["tenant_netbox_addresses"]}
    back = site.run("onboard", {PRESERVING: claims | {"tenant_namespace": "old-clusters"}})[PRESERVING]

    assert back["netbox_addresses"]["api"]["address"] == reported[PRESERVING]["netbox_addresses"]["api"]["address"]


@pytest.mark.parametrize("site", ["under the old cluster role"], indirect=True)
def test_what_the_release_made_is_pruned_only_once_the_role_has_marked_it(site):
    netbox = {"netbox_url": site.lab.netbox.url, "netbox_token": least_token(site.lab.netbox)}
    connection = netbox | {"kubeconfig": str(site.kubeconfig), "installation": INSTALLATION}
    listed = TENANTS[PROTECTED]
    emptied = listed | {variable: {} for variable in listed if variable != "tenant_protected"}

    def prune():
        result = serve({PROTECTED: emptied}, connection, tenant_prune=True)[PROTECTED]
        assert result["status"] == "ready", result["msg"]
        return result

    unmarked = prune()
    assert [item["marked"] for item in unmarked["unlisted"]] == [False] * 9 and "removed" not in unmarked

    assert not serve({PROTECTED: listed}, connection)[PROTECTED]["failed"]
    marked = prune()

    assert [item["status"] for item in marked["removed"]] == ["absent"] * 9 and "unlisted" not in marked
    assert set(of_tenant(PROTECTED, tenants_objects(site))) == {("Namespace", "", PROTECTED), NEW_OBJECT}
    assert records_of(PROTECTED, stored.records(site)) == {}
    unseen = serve({PROTECTED: emptied}, connection, tenant_prune=True, tenant_outputs={})[PROTECTED]
    assert unseen["reason"] == "Forbidden" and "tenant_outputs" in unseen["msg"]


@pytest.mark.parametrize("site", ["under the old cluster role"], indirect=True)
def test_what_the_release_made_is_discovered_and_stays_as_it_is(site):
    netbox = {"netbox_url": site.lab.netbox.url, "netbox_token": least_token(site.lab.netbox)}
    connection = netbox | {"kubeconfig": str(site.kubeconfig), "installation": INSTALLATION}

    found = hosts_in(discover(connection))

    def sections(variables):
        return set(variables) - {"tenant_protected", "tenant_name_prefix"}  # The release stored no protection.

    assert {name: sections(own) for name, own in found.items()} == {name: sections(TENANTS[name]) for name in TENANTS}
    plan = plan_of_run(found, connection, check=True)
    assert [entry for tenant in plan.tenants for entry in tenant.entries] == []
    assert [trouble for tenant in plan.tenants for trouble in tenant.troubles if trouble.status == "failed"] == []
