"""The engine is mostly tested on TenantControlPlanes, whose controller needs no server besides the cluster."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import TENANT_CONTROL_PLANE
from tests.support.ingress import define
from tests.support.pools import Yard
from tests.support.reconcile import least_account


@pytest.fixture(scope="session")
def account(management):
    define(management, TENANT_CONTROL_PLANE)
    return least_account(management, TENANT_CONTROL_PLANE.name)


@pytest.fixture
def scope(account, namespace):
    return {"kinds": [TENANT_CONTROL_PLANE.name], "namespaces": [namespace]}


@pytest.fixture(scope="session")
def everything(installed, account):
    """An account with the rights that the setup playbook gives for all kinds."""
    return least_account(installed)


@pytest.fixture
def yard(installed):
    with Yard(installed) as made:
        yield made
