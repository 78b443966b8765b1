"""A rename among the systems and settings around it. These tenants need no NetBox."""

from datetime import timedelta

from ansible_collections.berth.infra.plugins.module_utils._core import clock
from ansible_collections.berth.infra.plugins.module_utils._installation.api import RULES
from tests.support import site
from tests.support.argocd_stand_in import TOKEN, stand_in
from tests.support.fleet import serve
from tests.support.renaming import TENANT

INGRESS = {"hostname": "acme.k8s.example.test:443", "service": {"name": "acme"}}
CERTIFICATES = "/apis/cert-manager.io/v1/namespaces/acme/certificates"


def with_entry_only(fleet, **options):
    name = fleet.add("old")
    return name, {"tenant_argocd": fleet.hosts[name]["tenant_argocd"] | options}


def test_an_entry_behind_argo_cds_api_is_renamed_with_its_token_kept(fleet, management):
    (old, variables), new = with_entry_only(fleet, argocd_namespace=None), f"{fleet.prefix}-new"
    with stand_in(management, fleet.argocd) as url:
        connection = {"kubeconfig": management.config(), "argocd_url": url, "argocd_token": TOKEN}
        assert serve({old: variables}, connection)[old]["status"] == "ready"
        before = fleet.registration(old)
        for check in (True, False):
            result = serve({new: variables}, connection, tenant_previous_name=old, check=check)[new]
            assert result["status"] == "ready" and not result["argocd"]["changed"], result["msg"]
    assert fleet.registration(old) == before and fleet.objects(old) == {}


def test_a_token_is_renewed_while_the_rename_awaits_its_review(fleet, management, monkeypatch):
    (old, variables), new = with_entry_only(fleet, token_lifetime=86400), f"{fleet.prefix}-new"
    connection = {"kubeconfig": management.config()}
    serve({old: variables}, connection)
    before, later = fleet.registration(old), clock.now() + timedelta(hours=13)
    monkeypatch.setattr(clock, "now", lambda: later)

    result = serve({new: variables}, connection, tenant_previous_name=old, tenant_maintain_only=True)[new]

    assert result["reason"] == "ChangesPending", result["msg"]
    assert fleet.registration(old)["config"]["bearerToken"] != before["config"]["bearerToken"]
    assert fleet.objects(new) == {}


def test_a_copy_of_a_note_in_another_namespace_stops_no_tenant(fleet, management):
    name, connection = fleet.add_small("acme", tenant_netbox_addresses=None), {"kubeconfig": management.config()}
    serve(fleet.hosts, connection)
    labels = {"berth.infra/installation": "default", "berth.infra/component": "name", TENANT: f"{name}-new"}
    annotations = {"berth.infra/item": name, "berth.infra/renaming-from": name}
    secret = {"metadata": {"name": "copy", "labels": labels, "annotations": annotations}}

    management.post(f"/api/v1/namespaces/{fleet.argocd}/secrets", secret)
    assert serve(fleet.hosts, connection)[name]["status"] == "ready"
    management.post(f"/api/v1/namespaces/{name}/secrets", secret)
    assert serve(fleet.hosts, connection)[name]["reason"] == "RenameUnfinished"


def test_the_playbook_does_not_offboard_a_name_that_a_listed_host_is_taking(fleet):
    fleet.add_small("new", tenant_previous_name=f"{fleet.prefix}-old")
    assert "is not offboarded" in fleet.run("offboard", rc=2, offboard_tenants=f"{fleet.prefix}-old").output


def test_a_rename_meets_an_earlier_role_a_certificate_and_a_standing_cluster(lab):
    with lab.scratch_cluster() as cluster:
        site.add_definition(cluster, "cert-manager.io", "v1", "Certificate")
        earlier = [
            rule | {"verbs": [verb for verb in rule["verbs"] if (verb, rule["resources"]) != ("patch", ["namespaces"])]}
            for rule in RULES
        ]
        accounts = {"earlier": cluster.account("earlier", earlier), "current": cluster.account("current", list(RULES))}

        def onboard(name, account, **variables):
            return serve({name: {"tenant_ingress": INGRESS}}, {"kubeconfig": accounts[account]}, **variables)[name]

        assert not onboard("acme", "earlier")["failed"]
        labels = {"berth.infra/installation": "default", "berth.infra/component": "memcached", TENANT: "acme"}
        spec = {"secretName": "cert", "secretTemplate": {"labels": labels}}
        certificate = {"apiVersion": "cert-manager.io/v1", "kind": "Certificate", "spec": spec}
        cluster.post(CERTIFICATES, certificate | {"metadata": {"name": "cert", "labels": labels}})

        refused = onboard("globex", "earlier", tenant_previous_name="acme")
        assert (refused["reason"], refused["changed"]) == ("Forbidden", False) and "setup" in refused["msg"]
        assert not (result := onboard("globex", "current", tenant_previous_name="acme"))["failed"], result["msg"]
        assert cluster.get("/api/v1/namespaces/acme")["metadata"]["labels"][TENANT] == "globex"
        renamed = spec | {"secretTemplate": {"labels": labels | {TENANT: "globex"}}}
        assert cluster.get(f"{CERTIFICATES}/cert")["spec"] == renamed

        site.add_definition(cluster, "cluster.x-k8s.io", "v1beta2", "Cluster")
        standing = {"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "metadata": {"name": "acme"}}
        cluster.post("/apis/cluster.x-k8s.io/v1beta2/namespaces/acme/clusters", standing)
        assert onboard("globex", "current", tenant_state="absent", _berth_unlisted=True)["reason"] == "ClusterExists"
