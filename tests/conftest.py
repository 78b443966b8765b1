"""Fixtures over the lab. A test that asks for none of them never touches it."""

import os
import secrets
import shutil

import pytest

from tests.lab import Lab, debian, environment, programs
from tests.lab.common import CHECKOUT

pytest_plugins = ["tests.support.fleet", "tests.support.installed", "tests.support.older_netbox"]
pytest.register_assert_rewrite("tests.support.plan_tables")


@pytest.fixture(scope="session", autouse=True)
def _without_own_connections():
    """Code that runs inside pytest must not find the user's own cluster or NetBox, nor use a proxy for loopback."""
    with pytest.MonkeyPatch.context() as patch:
        for name in environment.connection_settings():
            patch.delenv(name)
        patch.setenv("KUBECONFIG", os.devnull)
        for name in ("no_proxy", "NO_PROXY"):
            patch.setenv(name, ",".join(filter(None, [os.environ.get(name), "127.0.0.1", "localhost"])))
        yield


@pytest.fixture(scope="session")
def lab():
    return Lab.up()


@pytest.fixture(scope="session")
def management(lab):
    return lab.management


@pytest.fixture(scope="session")
def netbox(lab):
    return lab.netbox


@pytest.fixture(scope="session")
def upstream_crds():
    folder = CHECKOUT.parent / "shared" / "crds"
    if not folder.is_dir():
        pytest.skip(f"the upstream resource definitions are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def node(request):
    if os.geteuid() != 0:
        pytest.skip("a node that runs pods needs root")
    with request.getfixturevalue("lab").node() as running:
        yield running


@pytest.fixture(scope="session")
def monitoring():
    if not shutil.which("apt-get"):
        pytest.skip("promtool and the push gateway come from Debian packages")
    root = programs.installed("monitoring", lambda root: debian.unpack("monitoring", root))
    return lambda name: root / "usr/bin" / name


@pytest.fixture
def unique():
    return f"t{secrets.token_hex(5)}"


@pytest.fixture
def namespace(management):
    name = f"ns{secrets.token_hex(5)}"
    management.post("/api/v1/namespaces", {"metadata": {"name": name}})
    yield name
    management.remove_namespace(name)


@pytest.fixture
def network(lab):
    return lab.network
