"""docs/how-to/recover.md, for the example's one-line tenants. They come back in another cluster."""

import re
from contextlib import contextmanager

import pytest

from ansible_collections.berth.infra.plugins.module_utils._installation.api import DEFINITIONS
from tests.support import site
from tests.support.fleet import COLLECTIONS, IPAM
from tests.support.installed import install_definitions
from tests.support.one_line import one_liners
from tests.support.pools import GROUP
from tests.support.proxy import Proxy
from tests.support.reconcile import reconcile

LISTED, MACHINES = ("node-0", "node-1"), ("machine-a", "machine-b")
NETBOX_SECTIONS = ("netbox_addresses", "netbox_prefixes", "netbox_ranges")
SERVERS_OWN = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "ownerReferences")


class Story:
    """Tenants with listed claims and Machines' claims. Each gets an address that it would not get again by chance."""

    def __init__(self, tenants, new):
        self.tenants, self.names, self.old, self.new = tenants, tenants.names, tenants.lab.management, new
        self.netbox = tenants.lab.netbox
        self.list_claims(LISTED[1])
        self.onboard(self.old)
        for name in reversed(MACHINES):
            self.make_machines(self.old, name)
        self.list_claims(*LISTED)
        self.told = values(self.onboard(self.old))
        self.given, self.rows = self.addresses(self.old), self.netbox_rows()

    def list_claims(self, *names):
        self.tenants.variables["tenant_pool_claims"] = {name: {"pool": "nodes"} for name in names}

    def onboard(self, cluster, *, status="ready", via=None, **options):
        results = self.tenants.serve(via={"kubeconfig": cluster.config()} | (via or {}), **options)
        assert {result["status"] for result in results.values()} == {status}, [r["msg"] for r in results.values()]
        return results

    def make_machines(self, cluster, *names, too_early=False):
        """Make claims as an infrastructure provider does, and serve them. Too early, the pool may refuse."""
        pool = {"apiGroup": GROUP, "kind": "InClusterIPPool", "name": "nodes"}
        for tenant in self.names:
            for name in names:
                claim = {"apiVersion": f"{GROUP}/v1beta2", "kind": "IPAddressClaim", "spec": {"poolRef": pool}}
                cluster.apply(claim | {"metadata": {"name": name, "namespace": tenant}})
        result = self.reconcile(cluster)
        assert not result.get("failed") or (too_early and "set tenant_move: true" in result["msg"]), result["msg"]

    def reconcile(self, cluster):
        connection = {"netbox_url": self.netbox.url, "netbox_token": self.netbox.token, "request_timeout": 120}
        connection |= self.tenants.variables["tenant_connection"]
        kinds = ["IPAddressClaim", "InClusterIPPool"]
        return reconcile(cluster.config(), kinds=kinds, namespaces=self.names, **connection)

    def objects(self, cluster, plural):
        paths = (f"{IPAM}/v1beta2/namespaces/{tenant}/{plural}" for tenant in self.names)
        found = (obj for path in paths for obj in cluster.items(path))
        return {(obj["metadata"]["namespace"], obj["metadata"]["name"]): obj for obj in found}

    def addresses(self, cluster):
        return {key: address["spec"] for key, address in self.objects(cluster, "ipaddresses").items()}

    def bound(self, cluster):
        """The addresses that claims point at."""
        addresses, claims = self.addresses(cluster), self.objects(cluster, "ipaddressclaims")
        return {key: addresses[key[0], claim["status"]["addressRef"]["name"]] for key, claim in claims.items()}

    def netbox_rows(self, field="description"):
        kinds = ("ip-addresses", "prefixes", "ip-ranges")
        rows = (row for kind in kinds for row in self.netbox.items(f"ipam/{kind}/", tenant=self.names))
        return {(row["url"], row["display"]): row[field] for row in rows}

    def homes(self):
        return {re.search("home=([^/]+)", comments)[1] for comments in self.netbox_rows("comments").values()}

    def restore(self, *, keeps_owners):
        """Copy the tenants' objects with new uids and no status. Velero drops owners; clusterctl renews them."""
        uids = {}
        for namespace in (self.tenants.argocd, *self.names):
            for collection in COLLECTIONS:
                for obj in self._stored(collection, namespace):
                    metadata = {key: value for key, value in obj["metadata"].items() if key not in SERVERS_OWN}
                    if keeps_owners and (owners := obj["metadata"].get("ownerReferences")):
                        metadata["ownerReferences"] = [owner | {"uid": uids[owner["uid"]]} for owner in owners]
                    copy = self.new.post(
                        in_namespace(collection, namespace), obj | {"metadata": metadata, "status": {}}
                    )
                    uids[obj["metadata"]["uid"]] = copy["metadata"]["uid"]

    def _stored(self, collection, namespace):
        if collection.endswith("/namespaces"):
            return [self.old.get(f"{collection}/{namespace}")]
        found = self.old.items(in_namespace(collection, namespace))
        return [obj for obj in found if obj["metadata"]["name"] not in ("default", "kube-root-ca.crt")]


def in_namespace(collection, namespace):
    head, _, plural = collection.rpartition("/")
    return collection if plural == "namespaces" else f"{head}/namespaces/{namespace}/{plural}"


def values(results):
    """All that the tenants are told of their addresses."""
    return {
        (tenant, section, name): {key: value for key, value in item.items() if key != "changed"}
        for tenant, result in results.items()
        for section in (*NETBOX_SECTIONS, "pool_claims")
        for name, item in result[section].items()
    } | {(tenant, "outputs"): result["outputs"] for tenant, result in results.items()}


def uid_of(cluster):
    return cluster.get("/api/v1/namespaces/kube-system")["metadata"]["uid"]


@pytest.fixture(scope="module")
def new_cluster(prepared):
    with prepared.scratch_cluster() as cluster:
        install_definitions(cluster, DEFINITIONS)
        yield cluster


@contextmanager
def fleet_of(count, lab, new_cluster):
    with one_liners(lab, count) as tenants:
        yield Story(tenants, new_cluster)


def test_an_empty_cluster_gets_every_address_back(prepared, new_cluster):
    with fleet_of(2, prepared, new_cluster) as story:
        new, everyone = story.new, story.given.keys()
        refused = story.onboard(new, status="failed")
        assert {(result["reason"], result["changed"]) for result in refused.values()} == {("WrongCluster", False)}

        story.list_claims("added", *LISTED)
        preview = story.onboard(new, status="waiting", tenant_move=True, check=True)
        assert story.addresses(new) == {} and story.homes() == {uid_of(story.old)}
        moved = story.onboard(new, status="waiting", tenant_move=True, tenant_prune=True)
        assert story.told.items() <= values(moved).items() and values(preview) == values(moved)
        assert {result["argocd"]["status"] for result in moved.values()} == {"waiting"}
        assert story.homes() == {uid_of(new)} and story.rows.items() <= story.netbox_rows().items()

        story.make_machines(new, "a-new-machine")
        story.make_machines(new, MACHINES[0])
        bound = story.bound(new)
        assert {key: bound[key] for key in everyone if key[1] != MACHINES[1]}.items() <= story.given.items()
        taken = {address["address"] for key, address in bound.items() if key not in everyone}
        assert len(taken) == 4 and taken.isdisjoint(address["address"] for address in story.given.values())

        site.add_namespace(new, story.tenants.argocd)
        for name in story.names:
            secret = story.old.get(f"/api/v1/namespaces/{name}/secrets/{name}-kubeconfig")
            new.apply(secret | {"metadata": {"name": f"{name}-kubeconfig", "namespace": name}})
        waiting = story.onboard(new)
        assert [[item["name"] for item in result["unlisted"]] for result in waiting.values()] == [[MACHINES[1]]] * 2
        story.onboard(new, tenant_prune=True)
        assert story.addresses(new) == bound
        assert not any(MACHINES[1] in description for description in story.netbox_rows().values())
        assert not any(result["changed"] for result in story.onboard(new).values())
        assert {result["reason"] for result in story.onboard(story.old, status="failed").values()} == {"WrongCluster"}


@pytest.mark.parametrize(
    "keeps_owners", [pytest.param(False, id="velero"), pytest.param(True, id="clusterctl", marks=pytest.mark.soak)]
)
def test_a_backup_with_new_uids_and_no_status_changes_no_address(prepared, new_cluster, keeps_owners):
    with fleet_of(1, prepared, new_cluster) as story:
        story.restore(keeps_owners=keeps_owners)
        story.make_machines(story.old, "after-the-backup")
        given, rows = story.addresses(story.old), story.netbox_rows()

        moved = story.onboard(story.new, tenant_move=True)
        assert values(moved) == story.told and story.homes() == {uid_of(story.new)} and story.netbox_rows() == rows
        story.make_machines(story.new, "a-new-machine")
        story.make_machines(story.new, "after-the-backup")
        assert given.items() < story.bound(story.new).items()
        assert not any(result["changed"] or result.get("unlisted") for result in story.onboard(story.new).values())


@pytest.mark.soak
@pytest.mark.parametrize("server", ["cluster", "netbox"])
def test_a_recovery_that_is_killed_at_each_write_in_turn_is_finished(prepared, new_cluster, server):
    """Each run gets one write further. Between runs, reconcile meets a new Machine wherever there is a pool."""
    with fleet_of(1, prepared, new_cluster) as story, Proxy(story.new) as cluster, Proxy(story.netbox) as netbox:
        [name], dying = story.names, {"cluster": cluster, "netbox": netbox}[server]
        cluster.before = netbox.before = lambda _: 401 if len(dying.writes) > 1 else None
        via = {"kubeconfig": cluster.kubeconfig, "netbox_url": netbox.url}
        kills = 0
        while story.tenants.serve(via=via, tenant_move=True)[name]["failed"]:
            kills += 1
            assert kills < 60
            dying.clear()
            if story.new.get(f"{IPAM}/v1alpha2/namespaces/{name}/inclusterippools/nodes"):
                story.make_machines(story.new, f"new-{kills}", too_early=True)
        story.make_machines(story.new, *MACHINES)
        assert kills > 2 and story.given.items() <= story.bound(story.new).items()
        assert values(story.onboard(story.new, status="waiting")) == story.told
        assert story.homes() == {uid_of(story.new)} and story.rows.items() <= story.netbox_rows().items()
