import pytest

from ansible_collections.berth.infra.plugins.module_utils._memcached.definitions import RULES
from tests.support.memcached import Place, cluster_with_kinds


@pytest.fixture(scope="session")
def least_rights(management):
    return management.account("memcached-sets", list(RULES))


@pytest.fixture
def place(management, namespace, least_rights):
    return Place(management, namespace, least_rights, backend="native")


@pytest.fixture(scope="module", params=["compact", "upstream"])
def with_kinds(request, lab):
    upstream = request.getfixturevalue("upstream_crds") if request.param == "upstream" else None
    with cluster_with_kinds(lab, upstream) as cluster:
        yield cluster
