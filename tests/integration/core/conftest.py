import pytest

from ansible_collections.berth.infra.plugins.modules.control_plane_ingress import MODULE


@pytest.fixture
def run(management, namespace):
    """Runs the simplest module that uses the Kubernetes client."""

    def run(**args):
        defaults = {"name": "api", "namespace": namespace, "hostname": "a.example.test", "service": {"name": "api"}}
        return MODULE.execute({"kubeconfig": management.config(), **defaults, **args})

    return run
