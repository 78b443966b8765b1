"""The oldest ansible-core gets the collection from a built archive, and the newest from a git URL."""

import pytest

from tests.integration.install import environments


@pytest.fixture(scope="session")
def oldest(tmp_path_factory):
    return environments.from_archive(environments.libraries("oldest"), tmp_path_factory.mktemp("oldest"))


@pytest.fixture(scope="session")
def newest(tmp_path_factory):
    return environments.from_git(environments.libraries("newest"), tmp_path_factory.mktemp("newest"))


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return environments.from_wheel(environments.libraries("newest"), tmp_path_factory.mktemp("wheel"))


@pytest.fixture(params=["oldest", "newest"])
def ansible(request):
    return request.getfixturevalue(request.param)
