import pytest

from tests.integration.awx.jobs import Controller


@pytest.fixture
def awx(fleet):
    controller = Controller(fleet)
    yield controller
    for job in controller.jobs:
        job.cancel()
