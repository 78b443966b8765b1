"""What the setup playbook would have done, for tests that call modules directly."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube.connection import KUBE_OPTIONS
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import COMMON_OPTIONS, Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._installation import definitions


def install_definitions(cluster, wanted):
    context = Context(validate(COMMON_OPTIONS | KUBE_OPTIONS, {"kubeconfig": cluster.config()}), Mode())
    outcomes = definitions.install(context, wanted)
    assert [outcome.msg for outcome in outcomes if outcome.status != "ready"] == []


@pytest.fixture(scope="session")
def installed(management):
    """The management cluster, with Berth's compact definitions."""
    from ansible_collections.berth.infra.plugins.module_utils._installation.api import DEFINITIONS

    install_definitions(management, DEFINITIONS)
    return management
