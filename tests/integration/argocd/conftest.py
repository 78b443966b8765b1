import pytest

from tests.support.argocd import ARGOCD_DEFINITIONS, Argo, fresh_namespace, tenant  # noqa: F401  # A fixture.
from tests.support.argocd_stand_in import TOKEN, stand_in
from tests.support.installed import install_definitions


@pytest.fixture(scope="session")
def with_applications(management):
    install_definitions(management, ARGOCD_DEFINITIONS[:2])
    return management


@pytest.fixture(params=["secret", "rest"])
def argo(request, with_applications):
    namespace = fresh_namespace(with_applications)
    with stand_in(with_applications, namespace) as url:
        yield Argo(with_applications, namespace, request.param, url, TOKEN)
    with_applications.delete(f"/api/v1/namespaces/{namespace}")
