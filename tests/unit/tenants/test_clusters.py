"""Which Clusters and TenantControlPlanes are tenants."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._tenants.inventory.clusters import combine


def made(place, body=None, **metadata):
    namespace, name = place.split("/")
    return {"metadata": {"namespace": namespace, "name": name, "uid": place} | metadata} | (body or {})


def hosted(place, plane, kind="KamajiControlPlane", **metadata):
    return made(place, {"spec": {"controlPlaneRef": {"kind": kind, "name": plane}}}, **metadata)


GOING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}


@pytest.mark.parametrize(
    ("clusters", "planes", "tenants"),
    [
        ([made("n/b")], [made("n/a")], ["TenantControlPlane n/a", "Cluster n/b"]),
        ([made("n/a")], [made("n/a")], ["Cluster n/a"]),
        ([made("n/a")], [made("m/a")], ["TenantControlPlane m/a", "Cluster n/a"]),
        ([hosted("n/a", "cp")], [made("n/cp")], ["Cluster n/a"]),
        ([hosted("n/a", "cp")], [made("m/cp")], ["Cluster n/a", "TenantControlPlane m/cp"]),
        ([hosted("n/a", "cp", "KubeadmControlPlane")], [made("n/cp")], ["Cluster n/a", "TenantControlPlane n/cp"]),
        ([hosted("n/a", "cp", **GOING)], [made("n/cp"), made("n/b", **GOING)], []),
        ([made("n/a", {"spec": {"controlPlaneRef": "odd"}})], [], ["Cluster n/a"]),
    ],
)
def test_each_cluster_is_one_tenant(clusters, planes, tenants):
    assert [str(cluster) for cluster in combine(clusters, planes)] == tenants


def test_each_has_the_secret_of_its_controller():
    reported = {"status": {"kubeconfig": {"admin": {"secretName": "other"}}}}

    found = combine([made("n/a")], [made("n/b"), made("n/c", reported)])

    assert [cluster.kubeconfig_secret for cluster in found] == [
        {"name": "a-kubeconfig", "namespace": "n", "key": "value"},
        {"name": "b-admin-kubeconfig", "namespace": "n", "key": "admin.conf"},
        {"name": "other", "namespace": "n", "key": "admin.conf"},
    ]
