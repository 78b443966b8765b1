import pytest

from tests.support.netbox_resources import Desk


@pytest.fixture
def desk(installed, netbox, network, namespace):
    return Desk(installed, netbox, network, namespace)


@pytest.fixture(scope="session")
def upstream_cluster(lab, upstream_crds):
    with lab.scratch_cluster(controllers=False) as cluster:
        cluster.install_crds(upstream_crds / "netbox-operator")
        yield cluster


@pytest.fixture(params=["compact", "upstream"])
def either_desk(request, netbox, network, unique):
    if request.param == "compact":
        return request.getfixturevalue("desk")
    cluster = request.getfixturevalue("upstream_cluster")
    cluster.post("/api/v1/namespaces", {"metadata": {"name": unique}})
    return Desk(cluster, netbox, network, unique)
